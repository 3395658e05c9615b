import { clusterIdSchema } from '../model/cluster.ts';
import { type Definition, definitionId, readingOnly } from '../model/definition.ts';
import { hasReason } from '../model/errors.ts';
import type { Result } from '../model/result.ts';
import { validate } from '../model/validate.ts';
import type { DryRun } from '../queue/payloads.ts';
import type { Link } from './link.ts';
import { poll, type WaitOptions } from './waiting.ts';

/** Runs a definition once, on a worker, and leaves nothing in Redis. */
export async function select(
  link: Link,
  definition: Definition,
  name: string,
  options: WaitOptions,
  dryRun?: DryRun,
): Promise<Result> {
  const cluster = validate(clusterIdSchema, name, undefined, ['cluster']);
  if (!dryRun) readingOnly(definition);
  const id = await link.produce((producer) => producer.addSelect(cluster, definition, dryRun));
  // Workers clear away a job that this fails to remove.
  const forget = (): Promise<void> => link.produce((producer) => producer.removeSelect(id)).catch(() => {});
  try {
    const awaited = (): string => `${definitionId(definition)} on ${cluster}`;
    const result = await poll(options, awaited, () => link.produce((producer) => producer.selectResult(id)));
    await forget();
    return result;
  } catch (error) {
    if (!hasReason(error, 'RedisUnavailable')) await forget();
    throw error;
  }
}
