import type { TrackedObject } from '../model/inventory.ts';
import type { JsonObject } from '../model/json.ts';
import type { Result } from '../model/result.ts';
import type { ResultIdentity } from '../model/status.ts';
import type { SpecReader } from './envelope.ts';

/** One group and kind of YAML document: moonsieve's own, or another project's that means the same. */
export interface DocumentType {
  group: string;
  kind: string;
  /** It is absent when layouts are told apart by their shape, whatever the version says. */
  version?: string;
  read: SpecReader;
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

/** Everything that the store, the client and the workers need to know about one kind of definition. */
export interface Kind {
  /** The documents that are read as this kind. */
  documents: readonly DocumentType[];
  /** The queue whose job runs it. A `write` job takes the target's write lock first. */
  queue: 'reconcile' | 'write';
  /**
   * It is present if the kind happens once on each cluster and keeps a record of that. A restore never replaces such a
   * definition, and `remove --forget` erases the record.
   */
  runOnce?: {
    /** Returns the result that a restore gives it if it had not finished when the snapshot was taken. */
    buildInterruptedResult(identity: ResultIdentity): Result;
  };
  /** It may read the labels of its cluster, so it runs again when they change. */
  readsClusterLabels: boolean;
  /** Whether it deletes its objects from a cluster that stops being a target. */
  prunesOnRemoval(document: JsonObject): boolean;
  /** Whether it runs only on the clusters that it had when it was submitted, whatever labels say later. */
  pinsTargets(document: JsonObject): boolean;
  /** Adds the fields of a result that are worked out when it is read, and never stored. */
  presentResult(result: Result, stored: StoredContext): Result;
  inventory?: InventoryRules;
}
