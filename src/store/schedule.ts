import { setTimeout as sleep } from 'node:timers/promises';
import { type Command, splitIntoBatches } from './commands.ts';
import type { Database } from './database.ts';
import type { Layout } from './layout.ts';
import { toTime } from './overdue.ts';

// These functions tell workers when a cluster needs attention: by its due time, or because a client has asked.

/** If the job that a claim leads to is lost, the cluster falls due again after this long. */
const CLAIM_MS = 30_000;
const CLAIMS_AT_ONCE = 2000;
const POLL_MS = 250;

/**
 * Returns the clusters that are due, and postpones them. The caller enqueues a job for each. Every worker calls this, and of
 * those that read the same clusters at once only one gets them.
 */
export async function claimDueClusters(db: Database): Promise<string[]> {
  const [due] = await db.read(db.layout.due.listDue(db.now(), CLAIMS_AT_ONCE));
  const [first] = due;
  if (!first) return [];
  const clusters = due.map(({ member }) => member);
  const writes = splitIntoBatches(clusters).map((batch) => db.layout.due.postpone(batch, db.now() + CLAIM_MS));
  const [isClaimed] = await db.commit([{ guards: [first.unchanged], writes }]);
  return isClaimed ? clusters : [];
}

/**
 * Call this before reading a cluster's targets. It returns the function that sets when the cluster is next due, with
 * Infinity for never. That function does nothing if something else has set the time meanwhile, because whatever did so
 * has also enqueued a job, which will know better.
 */
export async function beginReschedule(db: Database, cluster: string): Promise<(due: number) => Promise<void>> {
  const [unchanged] = await db.read(db.layout.due.guardTime(cluster));
  return async (due) => {
    const writes = Number.isFinite(due) ? [db.layout.due.set([cluster], due)] : unschedule(db.layout, cluster);
    await db.commit([{ guards: [unchanged], writes }]);
  };
}

/** Makes the next tick enqueue the cluster's `reconcile` job, which alone works out when the cluster is due. */
export async function markDue(db: Database, cluster: string): Promise<void> {
  await db.commit([{ guards: [], writes: [db.layout.due.set([cluster], db.now())] }]);
}

/** Makes the cluster due, and makes its running jobs read their state again. */
export function requestAttention(layout: Layout, cluster: string, token: number): Command[] {
  return [layout.due.set([cluster], toTime(token)), layout.requested.field(cluster).set(token)];
}

export function unschedule(layout: Layout, cluster: string): Command[] {
  return [layout.due.remove(cluster), layout.requested.field(cluster).delete()];
}

/** Waits a moment, and returns the token of the last request that a client made of the cluster, or 0 if there is none. */
export type RequestPoll = (cluster: string) => Promise<number>;

/** All who ask within that moment share one read, so a thousand watched clusters cost about as much as one. */
export function createRequestPoll(db: Database): RequestPoll {
  let pending: { clusters: string[]; tokens: Promise<(number | undefined)[]> } | undefined;
  async function readSoon(clusters: readonly string[]): Promise<(number | undefined)[]> {
    await sleep(POLL_MS);
    pending = undefined;
    return (await db.readEach(splitIntoBatches(clusters).map((batch) => db.layout.requested.getMany(batch)))).flat();
  }
  return async (cluster) => {
    const clusters = pending?.clusters ?? [];
    pending ??= { clusters, tokens: readSoon(clusters) };
    const index = clusters.push(cluster) - 1;
    return (await pending.tokens)[index] ?? 0;
  };
}
