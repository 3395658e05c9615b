import { prunesOnRemoval } from '../../guard/targets.ts';
import { type Inventory, type InventoryRow, rowKey, type TrackedObject } from '../../model/inventory.ts';
import type { SyncProgress } from '../../model/sync-status.ts';
import type { SyncSetWrites } from '../../model/writes.ts';
import type { Kind } from '../kind.ts';
import { fillBlankSetMetadata } from '../manifests.ts';
import { addSyncStatus } from './result.ts';
import { readHiveSyncSet, readSelectorSyncSet, readSyncSet } from './schema.ts';

/** Adds a Pending row for each object that the inventory lacks. Returns undefined if it lacks none. */
function adoptObjects(
  progress: SyncProgress | undefined,
  objects: readonly TrackedObject[],
  hash: string,
): SyncProgress | undefined {
  const missing = new Map(objects.map((object) => [rowKey(object), object]));
  for (const row of progress?.inventory.objects ?? []) missing.delete(rowKey(row));
  if (missing.size === 0) return undefined;
  const now = new Date().toISOString();
  const base = progress ?? { inventory: { objects: [] }, hash, mapped: [], patches: [], probed: now, changed: now };
  const added = [...missing.values()].map(
    (row): InventoryRow => ({ ...row, strategy: 'Apply', actuation: 'Pending', reconcile: 'Pending' }),
  );
  return { ...base, inventory: { ...base.inventory, objects: [...base.inventory.objects, ...added] } };
}

/** Whatever either inventory tracks stays tracked. Where both have an object, the stored row is the newer one. */
function mergeInventories(saved: SyncProgress, stored: SyncProgress): SyncProgress {
  const merge = (part: 'inventory' | 'local'): Inventory => {
    const rows = [saved, stored].flatMap((progress) => progress[part]?.objects ?? []);
    return { objects: [...new Map(rows.map((row) => [rowKey(row), row])).values()], patched: stored[part]?.patched };
  };
  return { ...stored, inventory: merge('inventory'), local: (saved.local ?? stored.local) && merge('local') };
}

/** A SyncSet keeps manifests applied on a cluster, and tracks them in an inventory so that it can prune them. */
export const syncSetKind: Kind<SyncSetWrites> = {
  documents: [
    { group: 'moonsieve.dev', version: 'v1', kind: 'SyncSet', read: readSyncSet },
    { group: 'hive.openshift.io', kind: 'SyncSet', read: readHiveSyncSet },
    { group: 'hive.openshift.io', kind: 'SelectorSyncSet', read: readSelectorSyncSet },
  ].map((type) => ({ ...type, fillBlanks: fillBlankSetMetadata })),
  queue: 'write',
  readsClusterLabels: true,
  prunesOnRemoval,
  pinsTargets: () => false,
  presentResult: (result, { document, progress }) =>
    addSyncStatus(result, document, progress as SyncProgress | undefined),
  listWriteScripts: ({ health = [] }) => health.map(({ script }) => script),
  outlineFields: [
    'allowPrune',
    'applyBehavior',
    'clusterDeploymentRefs',
    'clusterDeploymentSelector',
    'clusters',
    'clusterSelector',
    'interval',
    'inventoryPolicy',
    'resourceApplyMode',
    'timeout',
    'wait',
  ],
  inventory: { adopt: adoptObjects, merge: mergeInventories },
};
