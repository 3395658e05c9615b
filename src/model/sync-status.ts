import type { Inventory, InventoryRow, ObjectStatus } from './inventory.ts';
import type { ObjectRef } from './object.ts';

// These are the progress that a SyncSet stores for each cluster, and the status types that its result is given in.

/** The progress of a SyncSet on a cluster. Only the inventories decide anything: the rest is for `syncSetInstance`. */
export interface SyncProgress {
  inventory: Inventory;
  /** What `deploymentType: Local` has put in the management cluster for this target. */
  local?: Inventory;
  /** The hash of the content that was last tried. */
  hash: string;
  /** The `objectKey` of each Secret that a mapping made. */
  mapped: string[];
  /** A patch that has not run has no `outcome`. */
  patches: (ObjectRef & { outcome?: 'Succeeded' | 'Failed'; message?: string })[];
  /** Why the cluster could not resolve some of the objects. */
  unknown?: string;
  /** The set's `when` matched nothing. */
  closed?: true;
  /**
   * `probed` is the time of the last run, and `changed` that of the last run that ended differently from the one before
   * it. Both are in RFC 3339.
   */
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

/** One object in a result's `inventory`: cli-utils' ObjectStatus, with the object's version, resource and message. */
export type InventoryEntry = ObjectStatus & Pick<InventoryRow, 'version' | 'resource' | 'message'>;
