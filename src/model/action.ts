import type { Reason } from './errors.ts';
import type { JsonObject } from './json.ts';
import type { KubeObject, ObjectRef } from './object.ts';
import type { Script } from './origin.ts';
import type { Owner } from './result.ts';

// These types describe what an Action does, and the record that it keeps of having run on a cluster.

export const ACTION_TYPES = ['Create', 'Update', 'Delete', 'Patch'] as const;

/** How many matches an Action may write to by default, and the highest limit that it may set. */
export const MATCH_LIMIT = { default: 1000, max: 10_000 };

export interface DeleteOptions {
  gracePeriodSeconds?: number;
  propagationPolicy?: 'Background' | 'Foreground' | 'Orphan';
}

/** One object, as kubectl would name it. */
export interface ObjectAddress {
  resource: string;
  namespace?: string;
  name: string;
}

/** `Invalid` is a ManagedClusterAction's unknown actionType, and `Done` one whose status says that it has completed. */
export type ActionOperation =
  | { verb: 'Create' | 'Update'; template: KubeObject }
  | { verb: 'Delete'; address: ObjectAddress; deletion?: DeleteOptions }
  | { verb: 'Patch'; address: ObjectAddress; patchType: 'strategic' | 'merge' | 'json'; patch: string }
  | { verb: 'DeleteMatches'; deletion?: DeleteOptions }
  | { verb: 'TransformMatches'; transform: Script }
  | { verb: 'Invalid'; actionType: string }
  | { verb: 'Done' };

/** What an Action writes. It is covered by `hash`, so a field at its default must be absent. */
export interface ActionWrites {
  type: 'Action';
  operation: ActionOperation;
  /** The user and groups to impersonate. The submitter names them, and the worker's operator has to allow them. */
  identity?: { user: string; groups: string[] };
  maxCount?: number;
  maxPercentage?: number;
  /** The indexes of the selectors in a `resourcePolicySet` that say `optional: true`. */
  optionalSelectors?: number[];
}

/** What became of the write to one object. */
export interface ActionItem extends ObjectRef {
  uid?: string;
  /** `Unknown` means that the request may have been sent. `Skipped` means that there was nothing left to do. */
  outcome: 'Pending' | 'Unknown' | 'Succeeded' | 'Skipped' | 'Failed';
  reason?: Reason;
  message?: string;
}

export interface ActionRow extends ActionItem {
  /** The object's resourceVersion when it was chosen. */
  resourceVersion?: string;
  /** An Exception for this workload, even one that arrives after the object was chosen, covers the object too. */
  owner?: Owner;
}

/** The record that an Action ran on a cluster, or may have. It is stored apart from the result, and outlives it. */
export interface ActionRecord {
  /** A random id. The writes carry it in their field manager, so an object can show that one of them arrived. */
  id: string;
  hash: string;
  /** `frozen` is when the objects were chosen, and `changed` is when a row last changed. Both are in RFC 3339. */
  frozen: string;
  changed: string;
  /** The token of the submit that last sent a request. It is absent in a record that was restored. */
  request?: number;
  /** The server's answer with Secret values masked, if the Action names one object. */
  object?: JsonObject;
  rows: ActionRow[];
}

/**
 * Saves a record whose rows at `indexes` have changed: `before` a batch of requests, `after` it, and at the `end` of the
 * run. It throws Cancelled once a later run has the write lock, and before a batch also if the Action has been edited or
 * removed. If it throws, nothing more may be written.
 */
export type SaveActionRecord = (
  record: ActionRecord,
  indexes: number[],
  when: 'before' | 'after' | 'end',
) => Promise<void>;

/** A Kubernetes condition. An Action has one. */
export interface ActionCondition {
  type: 'Completed';
  status: 'True' | 'False' | 'Unknown';
  reason: string;
  message: string;
  lastTransitionTime: string;
}

/** Says that a submit sent nothing because the Action `id` had completed at `time`, and how to run it again. */
export function describeEarlierRun(id: string, time: string): string {
  const advice = `to run it again, give it a new name, or first run \`moonsieve remove ${id} --forget\``;
  return `nothing was sent, because it already ran on this cluster at ${time}: ${advice}`;
}

/** Whether an object needs no further write. */
export function isSettled({ outcome }: ActionItem): boolean {
  return outcome === 'Succeeded' || outcome === 'Skipped';
}

/**
 * Whether the Action has completed, or may have written something. Until then the cluster is untouched, and the Action
 * may be edited or tried afresh.
 */
export function hasRun({ rows }: ActionRecord): boolean {
  return rows.every(isSettled) || rows.some(({ outcome }) => outcome === 'Succeeded' || outcome === 'Unknown');
}

export function actsOnMatches(
  operation: ActionOperation,
): operation is Extract<ActionOperation, { verb: `${string}Matches` }> {
  return operation.verb === 'DeleteMatches' || operation.verb === 'TransformMatches';
}

export function getActionType(operation: ActionOperation): string {
  if (operation.verb === 'Invalid') return operation.actionType;
  if (operation.verb === 'DeleteMatches') return 'Delete';
  return operation.verb === 'TransformMatches' ? 'Update' : operation.verb;
}
