import { setTimeout as sleep } from 'node:timers/promises';
import type { ResultIdentity } from '../model/build-result.ts';
import { formatClusterId } from '../model/cluster.ts';
import { definitionId } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import type { Status } from '../model/result.ts';
import { describeMissingWorker } from '../model/workers.ts';
import { splitIntoBatches } from '../store/commands.ts';
import type { Database } from '../store/database.ts';
import { type TargetId } from '../store/layout.ts';
import { readClusterPools } from '../store/registry.ts';
import type { DesiredTarget } from '../store/targets.ts';
import { isAnswered, readTargets, type Target } from '../store/targets.ts';
import { findUnservedPools } from '../store/workers.ts';

export interface WaitOptions {
  /** How long to wait for workers before failing with Timeout. The default is 5 minutes. */
  timeoutMs?: number;
  /** Ends the wait with Cancelled. What was stored stays stored. */
  signal?: AbortSignal;
}

export interface ProgressOptions extends WaitOptions {
  /** It is called while the call waits for workers, with how many of its targets have answered. */
  onProgress?: (done: number, total: number) => void;
}

const DEFAULT_TIMEOUT_MS = 300_000;
const MAX_PAUSE_MS = 200;
/** How many pending targets are read at once. */
const WINDOW = 1000;

/** What a call still waits for. */
interface Awaited {
  description: string;
  findPools: () => Promise<Iterable<string>>;
}

async function describeTimeout(db: Database, { description, findPools }: Awaited, timeoutMs: number): Promise<string> {
  const [pool] = await findUnservedPools(db, await findPools());
  const advice = pool ? describeMissingWorker(pool) : 'is a worker running, with the same Redis and prefix?';
  return `no result for ${description} within ${timeoutMs / 1000} s: ${advice}`;
}

/** Asks until there is an answer: often at first, and never so often that the asking loads Redis. */
export async function poll<T>(
  db: Database,
  { timeoutMs = DEFAULT_TIMEOUT_MS, signal }: WaitOptions,
  findAwaited: () => Awaited,
  ask: () => Promise<T | undefined>,
): Promise<T> {
  const started = performance.now();
  for (;;) {
    if (signal?.aborted) throw new MoonsieveError('Cancelled', 'the wait was cancelled', { cause: signal.reason });
    const asked = performance.now();
    const answer = await ask();
    if (answer !== undefined) return answer;
    const now = performance.now();
    if (now - started >= timeoutMs) {
      throw new MoonsieveError('Timeout', await describeTimeout(db, findAwaited(), timeoutMs));
    }
    await sleep(Math.min(Math.max((now - started) / 50, (now - asked) * 4, 2), MAX_PAUSE_MS));
  }
}

const describeTarget = ({ definition, cluster }: TargetId): string => `${definition} on ${cluster}`;

/** Reads the results of some targets, either whole or as summaries. */
export type ReadResults<T> = (db: Database, ids: readonly TargetId[]) => Promise<T[]>;

/** Returns the results of `targets`, in their order, once a run has answered each one's request or a later one. */
export function awaitResults<T extends ResultIdentity & { status: Status }>(
  db: Database,
  targets: readonly DesiredTarget[],
  readResults: ReadResults<T>,
  options: ProgressOptions,
): Promise<T[]> {
  // Workers answer a cluster at a time, so in this order most windows are answered whole or not at all.
  const byCluster = [...groupBy(targets, ({ cluster }) => cluster).values()].flat();
  const pending = new Map(byCluster.map((target) => [describeTarget(target), target]));
  const settled = new Map<string, T>();
  const findAwaited = (): Awaited => ({
    description: `${pending.keys().next().value}${pending.size > 1 ? ` and ${pending.size - 1} more` : ''}`,
    findPools: async () =>
      (
        await readClusterPools(
          db,
          Array.from(pending.values(), ({ cluster }) => cluster),
        )
      ).values(),
  });

  /** Collects the results of the targets that are answered, and moves the others to the end of the line. */
  async function collect(window: readonly DesiredTarget[]): Promise<void> {
    const current = new Map((await readTargets(db, window)).map((it) => [describeTarget(it), it]));
    const answered: Target[] = [];
    const served = await readClusterPools(
      db,
      window.map(({ cluster }) => cluster),
    );
    for (const asked of window) {
      const label = describeTarget(asked);
      const target = current.get(label);
      if (!target && !asked.desired.removing) {
        throw new MoonsieveError('Cancelled', `${label} is gone: the cluster was removed, or Redis lost its data`);
      }
      pending.delete(label);
      if (target) pending.set(label, asked);
      // No worker serves a cluster whose labels cannot be read, and its result says so.
      if (target && (isAnswered(target, asked.desired.request) || !served.has(target.cluster))) answered.push(target);
    }
    for (const result of await readResults(db, answered)) {
      // A newer submit came between the two reads.
      if (result.status === 'Provisioning' || result.status === 'Removing') continue;
      const label = describeTarget({ definition: definitionId(result), cluster: formatClusterId(result.cluster) });
      settled.set(label, result);
      pending.delete(label);
    }
  }

  return poll(db, options, findAwaited, async () => {
    // Reading all that is pending each time would cost the square of the fleet.
    for (const window of splitIntoBatches([...pending.values()], WINDOW)) {
      const before = pending.size;
      await collect(window);
      if (pending.size === before) break;
    }
    options.onProgress?.(targets.length - pending.size, targets.length);
    return pending.size > 0 ? undefined : targets.flatMap((target) => settled.get(describeTarget(target)) ?? []);
  });
}
