import { setTimeout as sleep } from 'node:timers/promises';
import { type Database, inBatches } from './database.ts';

const POLL_MS = 250;

/** Gives, after a short while, a mark that changes whenever a client changes what is wanted on the cluster. */
export type RequestPoll = (cluster: string) => Promise<string | null | undefined>;

/** All who ask within that while share one read, so a thousand watched clusters cost about as much as one. */
export function createRequestPoll(db: Database): RequestPoll {
  let pending: { clusters: string[]; marks: Promise<(string | null)[]> } | undefined;
  async function readSoon(clusters: readonly string[]): Promise<(string | null)[]> {
    await sleep(POLL_MS);
    pending = undefined;
    const reads = inBatches(clusters).map((batch) => ['HMGET', db.keys.requested, ...batch]);
    return (await db.read<(string | null)[][]>(...reads)).flat();
  }
  return async (cluster) => {
    const clusters = pending?.clusters ?? [];
    pending ??= { clusters, marks: readSoon(clusters) };
    const index = clusters.push(cluster) - 1;
    return (await pending.marks)[index];
  };
}
