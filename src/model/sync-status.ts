import type { Inventory, InventoryRow, ObjectStatus } from './inventory.ts';
import type { ObjectRef } from './object.ts';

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

export interface SyncCondition {
  type: 'ApplySuccess' | 'ApplyFailure' | 'DeletionFailed' | 'UnknownObject';
  status: 'True';
  lastProbeTime: string;
  lastTransitionTime: string;
  reason: string;
  message?: string;
}

export interface SyncStatus extends ObjectRef {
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
