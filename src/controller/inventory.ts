import type { Result } from '../client/index.ts';
import { formatClusterId } from '../model/cluster.ts';
import { groupBy } from '../model/groups.ts';
import { rowKey, type TrackedObject } from '../model/inventory.ts';
import { compareText } from '../model/json.ts';
import type { ResourceStatus } from './resource.ts';

/** What a SyncSet tracks, by cluster id. No list is empty. */
export type Inventories = Map<string, TrackedObject[]>;

export function inventoriesIn({ inventory = [] }: ResourceStatus): Inventories {
  return new Map(inventory.flatMap(({ clusters, objects }) => clusters.map((cluster) => [cluster, objects] as const)));
}

/** Without UIDs the clusters of a set mostly have the same list, which is then written once. */
export function groupInventories(inventories: Inventories): NonNullable<ResourceStatus['inventory']> {
  const sorted = [...inventories].sort(([a], [b]) => compareText(a, b));
  return [...groupBy(sorted, ([, objects]) => JSON.stringify(objects)).values()].map((group) => ({
    clusters: group.map(([cluster]) => cluster),
    objects: group[0][1],
  }));
}

function distinct(rows: readonly TrackedObject[]): TrackedObject[] {
  return [...new Map(rows.map((row) => [rowKey(row), row]))]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, { group, version, kind, resource, namespace, name }]) => {
      return { group, version, kind, resource, ...(namespace && { namespace }), name };
    });
}

/**
 * Brings what was kept up to date. An object that Redis does not list was either pruned or lost, and it is taken as
 * pruned only on the clusters in `handed`: those whose kept inventory Redis is known to have had. Updates `handed`.
 */
export function mergeInventories(kept: Inventories, results: readonly Result[], handed: Set<string>): Inventories {
  if (results.length === 0) handed.clear();
  const merged: Inventories = new Map([...kept].filter(([cluster]) => !handed.has(cluster)));
  for (const { cluster, inventory = [] } of results) {
    const id = formatClusterId(cluster);
    const unconfirmed = merged.get(id);
    if (!unconfirmed) handed.add(id);
    const rows = distinct([...(unconfirmed ?? []), ...inventory]);
    if (rows.length > 0) merged.set(id, rows);
  }
  return merged;
}
