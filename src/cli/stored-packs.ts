import type { Client } from '../client/index.ts';
import { definitionId } from '../model/definition.ts';
import { hasReason } from '../model/errors.ts';

// `submit PACK` stores the pack's policies one by one, and nothing of the pack itself. This file lets `status` and
// `remove` take the pack's name too.

export interface StoredPack {
  /** The ids of the stored Selections that have the names of its policies, and no namespace. */
  ids: string[];
  /** The names of its other policies. */
  missing: string[];
}

/** Returns the id under which a bundled policy is stored. */
export const toPolicyId = (name: string): string => definitionId({ kind: 'Selection', name });

/** Returns undefined if `name` is no pack's, if a stored definition has that name, or if none of its policies is stored. */
export async function findStoredPack(client: Client, name: string): Promise<StoredPack | undefined> {
  const { listPackNames, listPacks } = await import('../files/bundled-policies.ts');
  if (!listPackNames().includes(name)) return undefined;
  const stored = await client.definitions();
  if (stored.some((it) => it.name === name)) return undefined;
  const names = new Set(stored.filter((it) => it.kind === 'Selection' && !it.namespace).map((it) => it.name));
  const policies = listPacks().get(name)?.policies.toSorted() ?? [];
  const ids = policies.filter((it) => names.has(it)).map(toPolicyId);
  return ids.length > 0 ? { ids, missing: policies.filter((it) => !names.has(it)) } : undefined;
}

/**
 * Makes one call for each of the pack's Selections, and joins their results. They may run on different clusters, so
 * UnknownCluster is thrown only if every call fails with it.
 */
export async function callForEachPolicy<T>(
  { ids }: Pick<StoredPack, 'ids'>,
  call: (id: string) => Promise<T[]>,
): Promise<T[]> {
  const outcomes = await Promise.allSettled(ids.map(call));
  const errors = outcomes.flatMap((it): unknown[] => (it.status === 'rejected' ? [it.reason] : []));
  const fault = errors.length === ids.length ? errors[0] : undefined;
  const error = errors.find((it) => !hasReason(it, 'UnknownCluster')) ?? fault;
  if (error) throw error;
  return outcomes.flatMap((it) => (it.status === 'fulfilled' ? it.value : []));
}
