import { setTimeout as sleep } from 'node:timers/promises';
import { MoonsieveError } from '../../model/errors.ts';
import type { Result } from '../../model/result.ts';
import { describeMissingWorker } from '../../model/workers.ts';
import type { JobDelivery } from '../../queue/consumer.ts';
import type { Producer } from '../../queue/producer.ts';
import type { Connection } from '../../store/connection.ts';
import type { Database } from '../../store/database.ts';
import { resolvePool } from '../../store/registry.ts';
import { readWorkers } from '../../store/workers.ts';

// A program that adds `select` jobs itself need not know about pools. A worker that gets a job for another pool's cluster
// passes it on, and returns that pool's answer as its own.

const POLL_MS = 200;

interface RelayServices {
  connection: Connection;
  db: Database;
  producer: Producer;
  settings: { pool: string };
}

/** Returns the other pool's result, or undefined if the cluster is this worker's to serve. */
export async function relayToPool(
  { connection, db, producer, settings }: RelayServices,
  { data, signal, freeSlot }: JobDelivery,
  cluster: string,
): Promise<Result | undefined> {
  const pool = await resolvePool(db, cluster);
  if (pool === settings.pool) return undefined;
  freeSlot();
  const job = await connection.call(() => producer.addSelect(pool, data));
  try {
    for (;;) {
      const result = await connection.call(() => producer.readSelectResult(job));
      if (result) return result;
      if (!(await readWorkers(db)).some((worker) => (worker.pool ?? '') === pool)) {
        throw new MoonsieveError('Unreachable', `${cluster} cannot be reached, because ${describeMissingWorker(pool)}`);
      }
      await sleep(POLL_MS, undefined, { signal });
    }
  } finally {
    // The pool's workers clear away a job that this fails to remove.
    await connection.call(() => producer.removeSelect(job)).catch(() => {});
  }
}
