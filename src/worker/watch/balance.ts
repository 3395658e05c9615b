import { DEFAULT_POOL } from '../../model/workers.ts';
import type { Consumer, HandOverPlan } from '../../queue/consumer.ts';
import { readWorkers } from '../../store/workers.ts';
import type { WorkerServices } from '../handlers.ts';

// A watch job never ends, so a new worker would get none. Each worker therefore compares its watched clusters with those of
// the others in its pool, and hands over what it has above its share.

/** Each worker that gains clusters is starting about this many at most, which paces their lists. */
const STARTING_AT_ONCE = 24;
/** A worker that has been silent for this long may be dead, and is given nothing. */
const MAX_SILENCE_MS = 5000;

const sum = (numbers: readonly number[]): number => numbers.reduce((a, b) => a + b, 0);

/**
 * Returns what the worker at `position` is to hand over, if anything. `counts` has each worker's watched clusters, in an
 * order that all agree on, and may be a few seconds old. `total` is the queue's own count, which is exact.
 */
export function planHandOver(counts: readonly number[], position: number, total: number): HandOverPlan | undefined {
  const own = counts[position] ?? 0;
  const [low, high] = [Math.floor(total / counts.length), Math.ceil(total / counts.length)];
  const givers = counts.filter((count) => count > high).length;
  const takers = counts.filter((count) => count < high).length;
  if (own > high && takers > 0) {
    return { count: own - high, limit: high, atOnce: Math.ceil(STARTING_AT_ONCE * Math.min(takers / givers, 2)) };
  }
  // With 4, 4, 4 and 1, nobody is above the share. The first two then give one each, once the counts have settled.
  if (own !== high || givers > 0 || sum(counts) !== total) return undefined;
  const lacking = sum(counts.map((count) => Math.max(low - count, 0)));
  const earlierGivers = counts.slice(0, position).filter((count) => count === high).length;
  return earlierGivers < lacking ? { count: 1, limit: low, atOnce: 1 } : undefined;
}

/** Hands over some of this worker's watched clusters, if it has more than its share. */
export async function balanceWatches(services: WorkerServices, consumer: Consumer): Promise<void> {
  const { id, settings, connection, db, producer } = services;
  if (consumer.activeJobs < 2) return;
  const workers = (await readWorkers(db)).filter(
    ({ pool = DEFAULT_POOL, lastSeenTime }) =>
      pool === settings.pool && db.now() - Date.parse(lastSeenTime) < MAX_SILENCE_MS,
  );
  const position = workers.findIndex((worker) => worker.id === id);
  if (position < 0 || workers.length < 2) return;
  const { waiting, active } = await connection.call(() => producer.readBacklog('watch', settings.pool));
  const counts = workers.map(({ jobs }, index) => (index === position ? consumer.activeJobs : (jobs.watch ?? 0)));
  const plan = planHandOver(counts, position, waiting + active);
  // A full Redis refuses the offers, so nothing moves while the next worker could save no result.
  if (plan) await connection.call(() => consumer.handOver(plan));
}
