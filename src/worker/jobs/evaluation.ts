import type { EvaluationOptions, SelectOptions } from '../../engine/engine.ts';
import { createEvaluation, type Evaluation } from '../../engine/evaluation.ts';
import { type ResultIdentity, toResultIdentity } from '../../model/build-result.ts';
import { parseClusterId } from '../../model/cluster.ts';
import { type Definition, type DefinitionIdentity, definitionId } from '../../model/definition.ts';
import type { Failure, Outcome } from '../../model/result.ts';
import { readsCluster } from '../../model/selection.ts';
import type { Source } from '../../model/source.ts';
import { readLabels } from '../../store/registry.ts';
import { toFolderEvaluation } from '../folders/evaluation.ts';
import type { JobContext } from './context.ts';
import { checkRoom } from './full-redis.ts';

// How a job calls the engine: within one of the worker's concurrency slots, and with prints and progress sent to the worker.

const SLOW_REQUEST_MS = 1000;

/** Returns the same source, which calls `onSlow` whenever it takes long over one request. */
function reportSlowRequests(source: Source, onSlow: () => void): Source {
  async function timeRequest<T>(request: Promise<T>): Promise<T> {
    const timer = setTimeout(onSlow, SLOW_REQUEST_MS);
    try {
      return await request;
    } finally {
      clearTimeout(timer);
    }
  }
  const { readLogs } = source;
  return {
    readLogs: readLogs && ((query, signal) => timeRequest(readLogs(query, signal))),
    serverVersion: (signal) => timeRequest(source.serverVersion(signal)),
    list: (query, signal) => ({
      [Symbol.asyncIterator]: () => {
        const pages = source.list(query, signal)[Symbol.asyncIterator]();
        return { next: () => timeRequest(pages.next()), return: pages.return?.bind(pages) };
      },
    }),
  };
}

/** Returns the options that tie a call to the engine to this job. `definitions` are in the order of that call. */
export function toEngineOptions(
  context: JobContext,
  cluster: string,
  definitions: readonly DefinitionIdentity[],
): SelectOptions {
  const ids = definitions.map((definition) => definitionId(definition));
  return {
    now: new Date(context.db.now()),
    signal: context.signal,
    onProgress: context.onObjects,
    onPrint: (index, text) => context.onPrint(ids[index] ?? '', cluster, text),
  };
}

/** Returns the cluster as scripts see it. One that is not registered has no labels. */
export async function describeCluster({ db }: JobContext, cluster: string): Promise<SelectOptions['cluster']> {
  return { name: cluster, labels: (await readLabels(db, cluster)) ?? {} };
}

/** It reads Redis only if a script asks for the cluster. */
async function describeClusterIfRead(
  context: JobContext,
  cluster: string,
  definitions: readonly Definition[],
): Promise<SelectOptions['cluster']> {
  return definitions.some(({ spec }) => readsCluster(spec)) ? describeCluster(context, cluster) : undefined;
}

export interface ClusterEvaluationOptions
  extends Pick<EvaluationOptions, 'trackChanges' | 'onEvaluation' | 'abandonSignals'> {
  source?: Source;
}

/**
 * Evaluates definitions that impersonate the same user, once this worker has room for one more run. They share their
 * lists, which come from the folder that stands for the cluster, or else from `source`, or else from the cluster.
 * While Redis is full they fail, and nothing is listed.
 */
export async function evaluateOnCluster(
  context: JobContext,
  cluster: string,
  definitions: readonly Definition[],
  { source, ...given }: ClusterEvaluationOptions = {},
): Promise<Evaluation[]> {
  const ref = parseClusterId(cluster);
  const identify = (index: number): ResultIdentity => toResultIdentity(definitions[index] as Definition, ref);
  const failAll = (failure: Failure): Evaluation[] => {
    const failed = definitions.map((_, index) => createEvaluation(identify(index), failure));
    for (const [index, evaluation] of failed.entries()) given.onEvaluation?.(index, evaluation);
    return failed;
  };
  const noRoom = await checkRoom(context.db);
  if (noRoom) return failAll(noRoom);
  const described = await describeClusterIfRead(context, cluster, definitions);
  const { onSlow, onDone } = await context.acquireSlot();
  const options = { ...toEngineOptions(context, cluster, definitions), ...given, cluster: described, onSlow };
  try {
    const files = context.folders.get(cluster)?.content;
    if (!files) {
      const objects = source ?? context.clusters.connect(ref, definitions[0]?.impersonate);
      return await context.engine.evaluate(definitions, ref, reportSlowRequests(objects, onSlow), options);
    }
    if ('reason' in files) return failAll(files);
    const evaluations: Evaluation[] = [];
    const onEvaluation = (index: number, evaluation: Evaluation): void => {
      evaluations[index] = toFolderEvaluation(
        identify(index),
        (definitions[index] as Definition).spec,
        evaluation,
        files,
      );
      given.onEvaluation?.(index, evaluations[index]);
    };
    await context.engine.evaluate(definitions, ref, files, { ...options, trackChanges: false, onEvaluation });
    return evaluations;
  } finally {
    onDone?.();
  }
}

/** Runs only the selections of definitions that write. The outcomes are in their order. */
export async function runWriteSelections(
  context: JobContext,
  cluster: string,
  runs: readonly { definition: Definition }[],
  source: Source,
  keepListed = false,
): Promise<Outcome[]> {
  const definitions = runs.map(({ definition }) => definition);
  const specs = definitions.map(({ spec }) => spec);
  const described = await describeClusterIfRead(context, cluster, definitions);
  const { onSlow, onDone } = await context.acquireSlot();
  const options = { ...toEngineOptions(context, cluster, definitions), cluster: described, keepListed, onSlow };
  return context.engine.select(specs, source, options).finally(onDone);
}
