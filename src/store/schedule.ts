import type { Command, Database } from './database.ts';
import type { Keys } from './keys.ts';

/** If the job that a claim leads to is lost, the cluster falls due again after this long. */
const CLAIM_MS = 30_000;
const CLAIM_BATCH = 2000;

/** Takes the clusters that are due. The caller enqueues a job for each. */
export async function claimDue(db: Database): Promise<string[]> {
  const now = Date.now();
  const [clusters] = await db.read<[string[]]>([
    'ZRANGEBYSCORE',
    db.keys.due,
    '-inf',
    String(now),
    'LIMIT',
    '0',
    String(CLAIM_BATCH),
  ]);
  const writes = clusters.map((cluster) => ['ZADD', db.keys.due, 'XX', String(now + CLAIM_MS), cluster]);
  if (writes.length > 0) await db.commit([{ guards: [], writes }]);
  return clusters;
}

/**
 * Call before reading a cluster's targets. The function that it returns sets when the cluster is next due (Infinity for
 * never), unless something else has set that since: whatever did has also enqueued a job, which will know better.
 */
export async function holdSchedule(db: Database, cluster: string): Promise<(due: number) => Promise<void>> {
  const read = ['ZSCORE', db.keys.due, cluster];
  const [held] = await db.read<[string | null]>(read);
  return async (due) => {
    const writes = Number.isFinite(due) ? [['ZADD', db.keys.due, String(due), cluster]] : unschedule(db.keys, cluster);
    await db.commit([{ guards: [[read, held]], writes }]);
  };
}

/** Has the next tick enqueue the cluster's `reconcile` job, which alone works out when the cluster is due. */
export async function markDue(db: Database, cluster: string): Promise<void> {
  await db.commit([{ guards: [], writes: [['ZADD', db.keys.due, String(Date.now()), cluster]] }]);
}

export function unschedule(keys: Keys, cluster: string): Command[] {
  return [
    ['ZREM', keys.due, cluster],
    ['HDEL', keys.requested, cluster],
  ];
}
