import { setTimeout as sleep } from 'node:timers/promises';
import { untilAborted } from '../../async/cancellation.ts';
import type { Evaluation } from '../../engine/evaluation.ts';
import type { ClusterApi } from '../../kube/clusters.ts';
import type { Definition } from '../../model/definition.ts';
import type { ListQuery, Source } from '../../model/source.ts';
import type { JobContext } from '../jobs/context.ts';
import { evaluateOnCluster } from '../jobs/evaluation.ts';

// Each watched selection decides for itself when to run in full. Those that ask at the same moment share their lists, and
// each gets its evaluation as soon as that is complete.

/** Timers that were set for the same moment fire within this time of each other. */
const GATHER_MS = 5;
const PROBE_MS = 1000;

export interface TimedEvaluation {
  evaluation: Evaluation;
  /** The store's fencing token, which was taken before the lists were read. */
  token: number;
  /** When it had its turn among the worker's runs, by `performance.now()`. */
  started: number;
}

interface EvaluationRequest {
  definition: Definition;
  signal: AbortSignal;
  resolve: (evaluation: TimedEvaluation) => void;
  reject: (error: unknown) => void;
}

/** Throws if the cluster refuses the watch. A watch that it accepts may say nothing, so this takes a moment. */
async function probeWatch(api: ClusterApi, query: ListQuery, resourceVersion = ''): Promise<void> {
  const signal = AbortSignal.timeout(PROBE_MS);
  try {
    for await (const _ of api.watch(query, resourceVersion, signal)) return;
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

/** Returns the cluster as a source in which a list fails if it cannot be watched. */
export function requireWatchableLists(api: ClusterApi): Source {
  return {
    serverVersion: (signal) => api.serverVersion(signal),
    async *list(query, signal) {
      let isProbed = false;
      for await (const page of api.list(query, signal)) {
        if (!isProbed) await probeWatch(api, query, page.resourceVersion);
        isProbed = true;
        yield page;
      }
    },
  };
}

/** Evaluates definitions from new lists of one source. */
export class Evaluator {
  readonly #context: JobContext;
  readonly #cluster: string;
  readonly #source: Source;
  readonly #gathered: EvaluationRequest[] = [];

  constructor(context: JobContext, cluster: string, source: Source) {
    this.#context = context;
    this.#cluster = cluster;
    this.#source = source;
  }

  /** Rejects if `signal` aborts, which stops this definition alone, or if Redis fails. */
  evaluate(definition: Definition, signal: AbortSignal): Promise<TimedEvaluation> {
    const evaluation = new Promise<TimedEvaluation>((resolve, reject) => {
      if (this.#gathered.push({ definition, signal, resolve, reject }) === 1) void this.#evaluateGathered();
    });
    return untilAborted(evaluation, signal);
  }

  async #evaluateGathered(): Promise<void> {
    await sleep(GATHER_MS);
    const requests = this.#gathered.splice(0).filter(({ signal }) => !signal.aborted);
    if (requests.length === 0) return;
    try {
      await this.#evaluateTogether(requests);
    } catch (error) {
      for (const { reject } of requests) reject(error);
    }
  }

  async #evaluateTogether(requests: readonly EvaluationRequest[]): Promise<void> {
    const token = await this.#context.db.token();
    let started = performance.now();
    const acquireSlot: JobContext['acquireSlot'] = async () => {
      const slot = await this.#context.acquireSlot();
      started = performance.now();
      return slot;
    };
    const definitions = requests.map(({ definition }) => definition);
    await evaluateOnCluster({ ...this.#context, acquireSlot }, this.#cluster, definitions, {
      source: this.#source,
      trackChanges: true,
      abandonSignals: requests.map(({ signal }) => signal),
      onEvaluation: (index, evaluation) => requests[index]?.resolve({ evaluation, token, started }),
    });
  }
}
