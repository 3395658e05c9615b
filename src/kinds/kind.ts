import type { ResultIdentity } from '../model/build-result.ts';
import type { TrackedObject } from '../model/inventory.ts';
import type { JsonObject } from '../model/json.ts';
import type { Script } from '../model/origin.ts';
import type { Result } from '../model/result.ts';
import type { Writes } from '../model/writes.ts';
import type { SpecReader } from './common-fields.ts';

// This is the interface that each kind of definition implements, in src/kinds/NAME/kind.ts. registry.ts lists the
// kinds.

/** One group and kind of YAML document: moonsieve's own, or another project's that means the same. */
export interface DocumentType {
  group: string;
  kind: string;
  /** It is absent when layouts are told apart by their shape, whatever the version says. */
  version?: string;
  read: SpecReader;
  /** Rewrites the document before its nulls are dropped, for a type that gives some of them a meaning. */
  fillBlanks?: (document: JsonObject) => JsonObject;
}

/** What the store holds for one definition on one cluster, beside its result. */
export interface StoredContext {
  document: JsonObject;
  /** What runs have saved about their writes to the cluster. Its shape is the kind's own. */
  progress?: object;
  /** The result is of the current spec, but the definition was submitted again and no run has answered that yet. */
  resubmitted: boolean;
}

/** How the store combines the progress of a kind that tracks the objects that it wrote. */
export interface InventoryRules {
  /** Returns the progress with `objects` added to it, or undefined if it tracks all of them already. */
  adopt(progress: object | undefined, objects: readonly TrackedObject[], hash: string): object | undefined;
  /** Returns the progress that a restore leaves when both the snapshot and Redis have one. */
  merge(saved: object, stored: object): object;
}

/**
 * Everything that the store, the client and the workers need to know about one kind of definition. `W` is the type of
 * the `writes` that its documents are read into, if they write.
 */
export interface Kind<W extends Writes = Writes> {
  /** The documents that are read as this kind. */
  documents: readonly DocumentType[];
  /** The queue whose job runs it. A `write` job takes the target's write lock first. */
  queue: 'reconcile' | 'write';
  /**
   * It is present if the kind happens once on each cluster, or once for each due time, and keeps a record of that. A restore never replaces such a
   * definition, and `remove --forget` erases the record.
   */
  runOnce?: {
    /** Returns the result that a restore gives it if it had not finished when the snapshot was taken. */
    buildInterruptedResult(identity: ResultIdentity): Result;
  };
  /** Every definition of it may read the labels of its cluster, and so runs again when they change. */
  readsClusterLabels: boolean;
  /** Whether it deletes its objects from a cluster that stops being a target. */
  prunesOnRemoval(document: JsonObject): boolean;
  /** Whether it runs only on the clusters that it had when it was submitted, whatever labels say later. */
  pinsTargets(document: JsonObject): boolean;
  /** Adds the fields of a result that are worked out when it is read, and never stored. */
  presentResult(result: Result, stored: StoredContext): Result;
  /** Lists the scripts in `writes`. They are checked with the selection's scripts, and hashed by their text alone. */
  listWriteScripts?(writes: W): Script[];
  /** The fields of `spec` that stay readable when a definition is encrypted. None of them may repeat a Secret's value. */
  outlineFields: readonly string[];
  /** Reads a `spec` that has only the `outlineFields`. A kind needs this only if its usual reader would refuse that. */
  readOutline?: SpecReader;
  /** It is present if the kind's progress is an inventory of the objects that it wrote. */
  inventory?: InventoryRules;
}
