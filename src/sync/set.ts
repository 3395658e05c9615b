import type { ForeignObject, PruningSet } from '../guard/prune.ts';
import type { PatchType } from '../kube/objects.ts';
import type { FieldValidation } from '../model/field-validation.ts';
import type { Actuation, Inventory } from '../model/inventory.ts';
import type { KubeObject, ObjectRef } from '../model/object.ts';
import type { Failure } from '../model/result.ts';
import type { Readiness } from '../readiness/conditions.ts';

export interface Patch extends ObjectRef {
  patchType: PatchType;
  /** JSON or YAML text. */
  patch: string;
}

/**
 * What to do with an existing object that no set owns: apply to it but never delete it, own it like any other, or fail.
 * An object that another set owns is never touched.
 */
export type Adoption = 'AdoptAndKeep' | 'AdoptIfNoInventory' | 'MustMatch';

/** What is wanted on one cluster. */
export interface DesiredSet extends PruningSet {
  /** The value of `config.k8s.io/owning-inventory`. It must be the same for as long as the set exists. */
  owner: string;
  /** Must change whenever `objects` or `patches` do. */
  hash: string;
  /** Rendered, with the mapped Secrets. */
  objects: readonly KubeObject[];
  patches: readonly Patch[];
  /** What the same set applies to another cluster. A set that has any is not empty. */
  elsewhere?: readonly KubeObject[];
  /** The set may write only within one namespace, so that namespace on a cluster-scoped object is a fault and is not dropped. */
  confined?: boolean;
  /** Upsert gives up what leaves the set, and Sync deletes it. */
  mode: 'Upsert' | 'Sync';
  behavior: 'Apply' | 'CreateOnly' | 'CreateOrUpdate';
  /** AdoptAndKeep by default. */
  adoption?: Adoption;
  /** Whether objects must become ready. CRDs and deletions are waited for in any case. */
  wait?: boolean;
  /** For all the waiting of one sync. 5 minutes by default. */
  timeoutMs?: number;
  /** Some of the content came from a Secret, so messages leave out the server's words about any object. */
  confidential?: boolean;
  fieldValidation?: FieldValidation;
}

/** For a cluster that several targets of one set write to, each with content that was rendered for it. */
export interface Sharing {
  /** The target that this sync is for. */
  target: string;
  /** Tells what another target renders for an object. `None` if it no longer wants the object. */
  compare(other: string, ref: ObjectRef): Promise<'Same' | 'Different' | 'None'>;
}

export interface SyncHooks {
  /** Stores the inventory, before writes and at the end. Calls never overlap. If it throws, `sync` writes no more and throws that. */
  save(inventory: Inventory): Promise<void>;
  /** Awaited just before each write is sent. If it throws, `sync` writes no more and throws that. */
  confirm?: () => Promise<void>;
  /** With `wait`: a verdict for each live object, in order, or undefined to leave that one to the kstatus rules. */
  health?: (objects: KubeObject[]) => Promise<(Readiness | undefined)[]>;
  /** Lists the objects of other sets that deleting a Namespace or a CRD would delete too. */
  findForeign?: (container: KubeObject) => Promise<ForeignObject[]>;
  /** Lists the UIDs that another inventory of the same set still wants. Those objects are never pruned or released. */
  listShared?: () => Promise<string[]>;
  sharing?: Sharing;
  /** Syncs the rest of the set, once this part is applied and ready. This part is pruned only if that is Done. */
  syncRest?: (inventory: Inventory) => Promise<SyncResult['state']>;
  /** The server checks every write and stores none. Nothing is saved or waited for. */
  dryRun?: boolean;
  signal: AbortSignal;
  /** Epoch milliseconds. */
  now?: () => number;
}

/** What was done about one object or patch, or would be. */
export interface Step extends ObjectRef {
  /**
   * Apply: not known yet to be a Create, an Update or Unchanged. Release: left on the cluster, and no longer the set's.
   * Forget: dropped from the inventory, because it is someone else's or was never applied.
   */
  action: 'Apply' | 'Create' | 'Update' | 'Unchanged' | 'Patch' | 'Delete' | 'Release' | 'Forget';
  outcome: Actuation;
  /** The position in `patches`, for a Patch. */
  patch?: number;
  /** Only when this step fails the sync, which one that succeeded does if its object fails to become ready. */
  reason?: Failure['reason'];
  message?: string;
}

export interface SyncResult {
  /** As last saved. */
  inventory: Inventory;
  /** In a dry run, what would have been saved. */
  planned?: Inventory;
  /** Applies, then patches, then prunes. For an invalid set, only what is at fault; an unknown kind has the reason KindNotServed. */
  steps: Step[];
  /** On Waiting, call again in a second or two with this inventory: what has been applied is not applied again. */
  state: 'Done' | 'Waiting' | 'Failed';
  failure?: Failure;
}
