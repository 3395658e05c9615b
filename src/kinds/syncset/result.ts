import { prunesOnRemoval } from '../../guard/targets.ts';
import { type InventoryRow, rowKey, rowToObjectRef, toObjectStatus } from '../../model/inventory.ts';
import type { JsonObject } from '../../model/json.ts';
import type { Result } from '../../model/result.ts';
import type {
  InventoryEntry,
  SyncCondition,
  SyncProgress,
  SyncSetInstance,
  SyncStatus,
} from '../../model/sync-status.ts';

// This file derives the fields that only a SyncSet's result has from its stored progress: the inventory in cli-utils'
// form, and Hive's SyncSetInstance.

const REASONS = {
  ApplySuccess: 'ApplySucceeded',
  ApplyFailure: 'ApplyFailed',
  DeletionFailed: 'DeletionFailed',
  UnknownObject: 'UnknownObjectFound',
};

const APPLY_CONDITIONS = { Succeeded: 'ApplySuccess', Failed: 'ApplyFailure' } as const;

function findConditionType({ strategy, actuation, reconcile }: InventoryRow): SyncCondition['type'] | undefined {
  if (strategy === 'Apply')
    return actuation === 'Succeeded' || actuation === 'Failed' ? APPLY_CONDITIONS[actuation] : undefined;
  return actuation === 'Failed' || actuation === 'Skipped' || reconcile === 'Timeout' ? 'DeletionFailed' : undefined;
}

function buildInstanceStatus(progress: SyncProgress, provisioned: boolean): SyncSetInstance['status'] {
  const { inventory, hash, patches, unknown, probed: lastProbeTime, changed: lastTransitionTime } = progress;
  const buildConditions = (type: SyncCondition['type'] | undefined, message?: string): SyncCondition[] =>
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
  const toSyncStatus = (row: InventoryRow): SyncStatus => ({
    ...rowToObjectRef(row),
    resource: row.resource,
    hash,
    conditions: buildConditions(findConditionType(row), row.message),
  });
  const mapped = new Set(progress.mapped);
  return {
    resources: inventory.objects.filter((row) => !mapped.has(rowKey(row))).map(toSyncStatus),
    patches: patches.map(({ outcome, message, ...ref }) => ({
      ...ref,
      hash,
      conditions: buildConditions(outcome && APPLY_CONDITIONS[outcome], message),
    })),
    secretReferences: inventory.objects.filter((row) => mapped.has(rowKey(row))).map(toSyncStatus),
    conditions: buildConditions(unknown === undefined ? undefined : 'UnknownObject', unknown),
    applied: provisioned && !progress.closed,
  };
}

function describeRow(row: InventoryRow): InventoryEntry {
  const { version, resource, message } = row;
  return { ...toObjectStatus(row), version, resource, ...(message && { message }) };
}

/**
 * Adds `inventory`, `localInventory` and `syncSetInstance` to a result. They are never stored, so they cannot disagree
 * with the progress.
 */
export function addSyncStatus(result: Result, document: JsonObject, progress: SyncProgress | undefined): Result {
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
        ? buildInstanceStatus(progress, status === 'Provisioned')
        : { resources: [], patches: [], secretReferences: [], conditions: [], applied: false },
    },
  };
}
