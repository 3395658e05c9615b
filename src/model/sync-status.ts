import { prunesOnRemoval } from './guard/targets.ts';
import { type Inventory, type InventoryRow, type ObjectStatus, objectStatusOf, refOfRow, rowKey } from './inventory.ts';
import type { JsonObject } from './json.ts';
import type { ObjectRef } from './object.ts';
import type { Result } from './result.ts';

/** The progress of a SyncSet on a cluster. Only the inventories decide anything: the rest is for `syncSetInstance`. */
export interface SyncProgress {
  inventory: Inventory;
  /** What `deploymentType: Local` has put in the management cluster for this target. */
  local?: Inventory;
  /** Of the content that was last tried. */
  hash: string;
  /** The `objectKey` of each Secret that a mapping made. */
  mapped: string[];
  /** A patch that has not run has no `outcome`. */
  patches: (ObjectRef & { outcome?: 'Succeeded' | 'Failed'; message?: string })[];
  /** Why the cluster could not resolve some of the objects. */
  unknown?: string;
  /** The gate matched nothing. */
  closed?: true;
  /** RFC 3339: the last run, and the last one that ended differently from the one before it. */
  probed: string;
  changed: string;
}

interface SyncCondition {
  type: 'ApplySuccess' | 'ApplyFailure' | 'DeletionFailed' | 'UnknownObject';
  status: 'True';
  lastProbeTime: string;
  lastTransitionTime: string;
  reason: string;
  message?: string;
}

interface SyncStatus extends ObjectRef {
  resource?: string;
  hash: string;
  conditions: SyncCondition[];
}

/** The spec and status of Hive's SyncSetInstance. */
export interface SyncSetInstance {
  spec: {
    clusterDeploymentRef: { name: string };
    syncSetRef?: { name: string };
    selectorSyncSetRef?: { name: string };
    resourceApplyMode: 'Upsert' | 'Sync';
    syncSetHash: string;
  };
  status: {
    resources: SyncStatus[];
    patches: SyncStatus[];
    secretReferences: SyncStatus[];
    conditions: SyncCondition[];
    applied: boolean;
  };
}

/** cli-utils' ObjectStatus, how the object is served, and why it was skipped, has failed or is waited for. */
export type InventoryEntry = ObjectStatus & Pick<InventoryRow, 'version' | 'resource' | 'message'>;

const REASONS = {
  ApplySuccess: 'ApplySucceeded',
  ApplyFailure: 'ApplyFailed',
  DeletionFailed: 'DeletionFailed',
  UnknownObject: 'UnknownObjectFound',
};

const APPLY_CONDITIONS = { Succeeded: 'ApplySuccess', Failed: 'ApplyFailure' } as const;

function conditionType({ strategy, actuation, reconcile }: InventoryRow): SyncCondition['type'] | undefined {
  if (strategy === 'Apply')
    return actuation === 'Succeeded' || actuation === 'Failed' ? APPLY_CONDITIONS[actuation] : undefined;
  return actuation === 'Failed' || actuation === 'Skipped' || reconcile === 'Timeout' ? 'DeletionFailed' : undefined;
}

function statusOf(progress: SyncProgress, provisioned: boolean): SyncSetInstance['status'] {
  const { inventory, hash, patches, unknown, probed: lastProbeTime, changed: lastTransitionTime } = progress;
  const conditions = (type: SyncCondition['type'] | undefined, message?: string): SyncCondition[] =>
    type
      ? [
          {
            type,
            status: 'True',
            lastProbeTime,
            lastTransitionTime,
            reason: REASONS[type],
            ...(message && { message }),
          },
        ]
      : [];
  const ofRow = (row: InventoryRow): SyncStatus => ({
    ...refOfRow(row),
    resource: row.resource,
    hash,
    conditions: conditions(conditionType(row), row.message),
  });
  const mapped = new Set(progress.mapped);
  return {
    resources: inventory.objects.filter((row) => !mapped.has(rowKey(row))).map(ofRow),
    patches: patches.map(({ outcome, message, ...ref }) => ({
      ...ref,
      hash,
      conditions: conditions(outcome && APPLY_CONDITIONS[outcome], message),
    })),
    secretReferences: inventory.objects.filter((row) => mapped.has(rowKey(row))).map(ofRow),
    conditions: conditions(unknown === undefined ? undefined : 'UnknownObject', unknown),
    applied: provisioned && !progress.closed,
  };
}

function describeRow(row: InventoryRow): InventoryEntry {
  const { version, resource, message } = row;
  return { ...objectStatusOf(row), version, resource, ...(message && { message }) };
}

/** Adds the upstream shapes to a SyncSet's result. They are never stored, so they cannot disagree with the inventory. */
export function withSyncStatus(result: Result, document: JsonObject, progress: SyncProgress | undefined): Result {
  const { kind, name, cluster, hash, status } = result;
  return {
    ...result,
    inventory: (progress?.inventory.objects ?? []).map(describeRow),
    ...(progress?.local && { localInventory: progress.local.objects.map(describeRow) }),
    syncSetInstance: {
      spec: {
        clusterDeploymentRef: { name: cluster.name },
        [kind === 'SelectorSyncSet' ? 'selectorSyncSetRef' : 'syncSetRef']: { name },
        resourceApplyMode: prunesOnRemoval(document) ? 'Sync' : 'Upsert',
        syncSetHash: hash,
      },
      status: progress
        ? statusOf(progress, status === 'Provisioned')
        : { resources: [], patches: [], secretReferences: [], conditions: [], applied: false },
    },
  };
}
