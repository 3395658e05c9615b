import { isAlive, residentMb, socketsOf } from './processes.ts';
import { CLUSTERS, type Rig, WORKERS } from './rig.ts';

const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);

/**
 * At its cluster's next reconcile, each running watch job gets a successor, which BullMQ keeps under a key of its own. Until
 * then, and until the trend has its first sample, the fleet is still starting, and its levels are no baseline.
 */
export async function checkStarted({ redis }: Rig) {
  if ((await redis.listKeys('*:store:trend')).length === 0) return ['the trend has no sample'];
  const { length } = await redis.listKeys('*:watch:dn:*');
  return length === CLUSTERS.length ? [] : [`${length} of ${CLUSTERS.length} watch jobs have a successor`];
}

/** What the workers and Redis hold now. */
export async function measureLevels({ workers, redis, sandboxes }: Rig) {
  const children = workers.flatMap((worker) => worker.sandboxes());
  const metrics = await Promise.all(workers.map((worker) => worker.metrics()));
  const keys = await redis.listKeys('*');
  const storeKeys = keys.filter((key) => key.includes(':store:')).length;
  return {
    memoryMb: sum([...workers, ...children].map(({ pid }) => residentMb(pid))),
    oldestWorkerHeapMb: Math.round(Number(/^nodejs_heap_size_used_bytes (\S+)/m.exec(metrics[0]!)?.[1]) / 2 ** 20),
    sockets: sum(workers.map(({ pid }) => socketsOf(pid))),
    sandboxes: children.length,
    orphans: [...sandboxes.values()].filter((it) => isAlive(it) && !children.some(({ pid }) => pid === it.pid)).length,
    watchJobs: sum(metrics.map((text) => Number(/active_jobs\{queue="watch"\} (\d+)/.exec(text)?.[1]))),
    storeKeys,
    queueKeys: keys.length - storeKeys,
  };
}

export type Levels = Awaited<ReturnType<typeof measureLevels>>;

/** The margins are for jobs and connections in passing, and for garbage that has not been collected. */
export function checkLevels(before: Levels, after: Levels) {
  const bounds: Levels = {
    memoryMb: before.memoryMb * 1.5,
    oldestWorkerHeapMb: before.oldestWorkerHeapMb * 1.5 + 20,
    sockets: before.sockets + 20,
    sandboxes: WORKERS * 2,
    orphans: 0,
    watchJobs: CLUSTERS.length,
    storeKeys: before.storeKeys,
    queueKeys: before.queueKeys + 20,
  };
  return (Object.keys(bounds) as (keyof Levels)[])
    .filter((name) => !(after[name] <= bounds[name]))
    .map((name) => `${name} went from ${before[name]} to ${after[name]}, and may be ${bounds[name]}`);
}
