import type { ForeignObject, PruningSet } from '../guard/prune.ts';
import type { PatchType } from '../kube/objects.ts';
import type { FieldValidation } from '../model/field-validation.ts';
import type { Actuation, Inventory } from '../model/inventory.ts';
import type { KubeObject, ObjectRef } from '../model/object.ts';
import type { Failure } from '../model/result.ts';
import type { Readiness } from '../readiness/conditions.ts';

// `sync` makes one cluster match a set, which is the manifests and patches of one SyncSet: it applies them, waits for them,
// and prunes what has left the set. These are its inputs, hooks and results.
//
// A set can span two clusters: its target, and the management cluster, which gets its `deploymentType: Local` content. Then
// `sync` runs once for each, and several targets of the set may write to the one management cluster.

export interface DesiredPatch extends ObjectRef {
  patchType: PatchType;
  /** JSON or YAML text. */
  patch: string;
}

/**
 * What to do with an existing object that no set owns. AdoptAndKeep applies to it but never deletes it, AdoptIfNoInventory
 * owns it like any other, and MustMatch fails. An object that another set owns is never touched.
 */
export type InventoryPolicy = 'AdoptAndKeep' | 'AdoptIfNoInventory' | 'MustMatch';

/** The desired state of one set on one cluster. */
export interface DesiredSet extends PruningSet {
  /** The value of `config.k8s.io/owning-inventory`. It must be the same for as long as the set exists. */
  owner: string;
  /** It must change whenever `objects` or `patches` do. */
  hash: string;
  /** The manifests, with their templates rendered. The Secrets that the set copies from the management cluster are among them. */
  objects: readonly KubeObject[];
  patches: readonly DesiredPatch[];
  /** The objects that the same set applies to another cluster. A set that has any does not count as empty. */
  objectsOnOtherCluster?: readonly KubeObject[];
  /**
   * The set may write only within one namespace. A cluster-scoped object that names a namespace is then refused,
   * whereas otherwise its namespace is ignored.
   */
  confined?: boolean;
  /** When an object leaves the set, Upsert leaves it on the cluster and Sync deletes it. */
  mode: 'Upsert' | 'Sync';
  /** This is Hive's `applyBehavior`. Apply merges as kubectl does, CreateOrUpdate sends a JSON merge patch, and CreateOnly never updates. */
  behavior: 'Apply' | 'CreateOnly' | 'CreateOrUpdate';
  /** The default is AdoptAndKeep. */
  adoption?: InventoryPolicy;
  /** Whether objects must become ready. CRDs and deletions are waited for in any case. */
  wait?: boolean;
  /** How long the set may wait for readiness and deletions in total. The default is 5 minutes. */
  timeoutMs?: number;
  /** Some of the content came from a Secret, so messages leave out the API server's error text, which may quote it. */
  confidential?: boolean;
  fieldValidation?: FieldValidation;
}

/**
 * Settles who writes an object when several targets of one set write to the same cluster, each with its own rendered
 * content.
 */
export interface TargetSharing {
  /** The target that this sync is for. */
  target: string;
  /**
   * Compares what another target renders for an object with what this one does. Returns `None` if the other no longer
   * renders it.
   */
  compare(other: string, ref: ObjectRef): Promise<'Same' | 'Different' | 'None'>;
}

export interface SyncHooks {
  /** Stores the inventory, before writes and at the end. Calls never overlap. If it throws, `sync` writes no more and throws that. */
  save(inventory: Inventory): Promise<void>;
  /** It is awaited just before each write is sent. If it throws, `sync` writes no more and throws that. */
  confirm?: () => Promise<void>;
  /**
   * It is used with `wait`. Returns the readiness of each live object in order, with undefined for one that is left to
   * the kstatus rules.
   */
  health?: (objects: KubeObject[]) => Promise<(Readiness | undefined)[]>;
  /** Lists the objects of other sets that deleting a Namespace or a CRD would delete too. */
  findForeign?: (namespaceOrCrd: KubeObject) => Promise<ForeignObject[]>;
  /**
   * Lists the UIDs that another inventory of the same set still desires. Those objects are never pruned or released.
   */
  listShared?: () => Promise<string[]>;
  sharing?: TargetSharing;
  /**
   * Syncs the set on its other cluster, once the objects here are applied and ready. Nothing is pruned here unless it
   * returns Done.
   */
  syncOtherCluster?: (inventory: Inventory) => Promise<SyncResult['state']>;
  /** The server checks every write and stores none. Nothing is saved or waited for. */
  dryRun?: boolean;
  signal: AbortSignal;
  /** Returns the time in epoch milliseconds. */
  now?: () => number;
}

/** What was done about one object or patch, or would be. */
export interface SyncStep extends ObjectRef {
  /**
   * `Apply` is not yet known to be a Create, an Update or Unchanged. `Release` leaves the object on the cluster, no
   * longer owned by the set. `Forget` drops it from the inventory, because it is someone else's or was never applied.
   */
  action: 'Apply' | 'Create' | 'Update' | 'Unchanged' | 'Patch' | 'Delete' | 'Release' | 'Forget';
  outcome: Actuation;
  /** A Patch has this, its index in `patches`. */
  patch?: number;
  /**
   * It is present only if this step fails the sync. Even a successful write has one if its object never becomes ready.
   */
  reason?: Failure['reason'];
  message?: string;
}

export interface SyncResult {
  /** The inventory as it was last saved. */
  inventory: Inventory;
  /** In a dry run, this is the inventory that would have been saved. */
  planned?: Inventory;
  /**
   * The applies come first, then the patches, then the prunes. An invalid set has steps only for what is at fault, and
   * an unknown kind has the reason KindNotServed.
   */
  steps: SyncStep[];
  /**
   * After Waiting, call `sync` again in a second or two with this inventory. What has been applied is not applied
   * again.
   */
  state: 'Done' | 'Waiting' | 'Failed';
  failure?: Failure;
}
