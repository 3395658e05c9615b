import { createHash, createHmac } from 'node:crypto';
import { MoonsieveError } from '../../../model/errors.ts';
import { compareText, isJsonObject } from '../../../model/json.ts';
import { describeObject, type KubeObject } from '../../../model/object.ts';
import type { SourceRef } from '../../../model/writes.ts';
import type { JobContext } from '../../jobs/context.ts';

/** Reads a ConfigMap or Secret of the management cluster, with the worker's own rights. */
export async function readSource({ clusters, writing, signal }: JobContext, ref: SourceRef): Promise<KubeObject> {
  if (!writing?.sourceNamespaces.includes(ref.namespace)) {
    throw new MoonsieveError(
      'Forbidden',
      `this worker may not read ${describeObject(ref)}: add ${ref.namespace} to its --source-namespaces`,
    );
  }
  const source = await (await clusters.management()).get({ apiVersion: 'v1', ...ref }, signal);
  if (source) return source;
  throw new MoonsieveError('NotFound', `the management cluster has no ${describeObject(ref)}`);
}

/** A map of strings, such as `data`, by key. */
export function entriesOf(map: unknown): [key: string, value: string][] {
  return Object.entries(isJsonObject(map) ? (map as Record<string, string>) : {}).sort(([a], [b]) => compareText(a, b));
}

/**
 * Stands for `content` in a hash. A Secret's is keyed with its uid, which is never stored, so that whoever reads Redis
 * cannot test guesses of a value.
 */
export function digestOf({ kind, metadata }: KubeObject, content: unknown): string {
  const digest = kind === 'Secret' ? createHmac('sha256', metadata?.uid ?? '') : createHash('sha256');
  return digest.update(JSON.stringify(content)).digest('base64');
}
