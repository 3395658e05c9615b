import { clusterIdSchema } from '../model/cluster.ts';
import { type Definition, definitionId, requireReadOnly } from '../model/definition.ts';
import { hasReason } from '../model/errors.ts';
import type { ActionPlan } from '../model/plan.ts';
import type { Result } from '../model/result.ts';
import { validate } from '../model/validate.ts';
import { buildSelectPayload, type DryRunMode } from '../queue/payloads.ts';
import { requireRoom } from '../store/database.ts';
import { resolvePool } from '../store/registry.ts';
import type { FleetConnection } from './connection.ts';
import { poll, type WaitOptions } from './waiting.ts';

/** Runs a definition once, on a worker, and leaves nothing in Redis. `exceptions` apply as if they had been submitted. */
export async function select(
  fleet: FleetConnection,
  definition: Definition,
  name: string,
  options: WaitOptions,
  { dryRun, exceptions, plan }: { dryRun?: DryRunMode; exceptions?: readonly Definition[]; plan?: ActionPlan } = {},
): Promise<Result> {
  const cluster = validate(clusterIdSchema, name, undefined, ['cluster']);
  if (!dryRun) requireReadOnly(definition);
  const { db } = fleet;
  const [pool] = await Promise.all([resolvePool(db, cluster), requireRoom(db)]);
  const job = await fleet.produce((producer) =>
    producer.addSelect(pool, buildSelectPayload(cluster, definition, dryRun, exceptions, plan)),
  );
  // Workers clear away a job that this fails to remove.
  const removeJob = (): Promise<void> => fleet.produce((producer) => producer.removeSelect(job)).catch(() => {});
  try {
    const awaited = { description: `${definitionId(definition)} on ${cluster}`, findPools: async () => [pool] };
    const result = await poll(
      db,
      options,
      () => awaited,
      () => fleet.produce((producer) => producer.readSelectResult(job)),
    );
    await removeJob();
    return result;
  } catch (error) {
    if (!hasReason(error, 'RedisUnavailable')) await removeJob();
    throw error;
  }
}
