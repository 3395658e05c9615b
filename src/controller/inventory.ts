import type { ResultSummary } from '../client/index.ts';
import { formatClusterId } from '../model/cluster.ts';
import { groupBy } from '../model/group-by.ts';
import { rowKey, type TrackedObject } from '../model/inventory.ts';
import { compareText } from '../model/json.ts';
import type { ResourceStatus } from './resource.ts';

// An inventory lists the objects that a SyncSet has applied to a cluster and may later prune. The resource's status
// keeps a copy of it, so that the set can still prune after Redis has lost its data.

/** The objects that a SyncSet tracks, by cluster id. A cluster with no objects has no entry. */
export type Inventories = Map<string, TrackedObject[]>;

export function readInventories({ inventory = [] }: ResourceStatus): Inventories {
  return new Map(inventory.flatMap(({ clusters, objects }) => clusters.map((cluster) => [cluster, objects] as const)));
}

/**
 * Returns the inventories as the status stores them. Without UIDs most clusters have the same list, which is written
 * once.
 */
export function groupInventories(inventories: Inventories): NonNullable<ResourceStatus['inventory']> {
  const sorted = [...inventories].sort(([a], [b]) => compareText(a, b));
  return [...groupBy(sorted, ([, objects]) => JSON.stringify(objects)).values()].map((group) => ({
    clusters: group.map(([cluster]) => cluster),
    objects: group[0][1],
  }));
}

/** Sorts the rows, and drops duplicates and UIDs. */
function normalizeInventory(rows: readonly TrackedObject[]): TrackedObject[] {
  return [...new Map(rows.map((row) => [rowKey(row), row]))]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, { group, version, kind, resource, namespace, name }]) => {
      return { group, version, kind, resource, ...(namespace && { namespace }), name };
    });
}

/**
 * Updates the inventories `kept` in the status with those in Redis. An object that Redis does not list was either
 * pruned or lost. It counts as pruned only on the clusters in `delivered`, whose kept inventory Redis is known to have
 * received. This function also adds to `delivered` each cluster for which Redis lists all that is kept.
 */
export function mergeInventories(
  kept: Inventories,
  summaries: readonly ResultSummary[],
  delivered: Set<string>,
): Inventories {
  if (summaries.length === 0) delivered.clear();
  const merged: Inventories = new Map([...kept].filter(([cluster]) => !delivered.has(cluster)));
  for (const { cluster, inventory = [] } of summaries) {
    const id = formatClusterId(cluster);
    const unconfirmed = merged.get(id) ?? [];
    const listed = new Set(inventory.map(rowKey));
    if (unconfirmed.every((row) => listed.has(rowKey(row)))) delivered.add(id);
    const rows = normalizeInventory([...unconfirmed, ...inventory]);
    if (rows.length > 0) merged.set(id, rows);
  }
  return merged;
}
