import type { Reason } from './errors.ts';
import type { JsonObject } from './json.ts';
import type { KubeObject, ObjectRef } from './object.ts';
import type { Script } from './origin.ts';
import type { Failure, Owner, Result } from './result.ts';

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
  /** A scheduled Action writes to an object only once it has matched for this long, and in this many runs in a row. */
  matchedForMs?: number;
  occurrenceThreshold?: number;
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

/**
 * The record that an Action ran on a cluster, or may have. It is stored apart from the result, and outlives it. Each run of
 * a scheduled Action replaces the record of the run before.
 */
export interface ActionRecord {
  /** The id of the run. The writes carry it in their field manager, so an object can show that one of them arrived. */
  id: string;
  hash: string;
  /** `frozen` is when the objects were chosen, and `changed` is when a row last changed. Both are in RFC 3339. */
  frozen: string;
  changed: string;
  /** The token of the submit that last sent a request. It is absent in a record that was restored. */
  request?: number;
  /** Only a scheduled run has this. `time` is when it was due, in RFC 3339. */
  scheduled?: {
    time: string;
    actionType: string;
    /** The run may be continued for as long as its target has this generation. It is absent in a record that was restored. */
    generation?: number;
    /** The run is in the history, and is never continued. */
    ended?: true;
  };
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

/** An object that matches a scheduled Action, and that a later run will write to if it goes on matching. */
export interface WaitingObject extends ObjectRef {
  uid?: string;
  /** It has matched since this time, in RFC 3339. */
  since: string;
  /** Under an `occurrenceThreshold`, this is the number of runs in a row in which it has matched. */
  occurrences?: number;
  /** The due time of the run that will write to it. It is absent while the Action is suspended. */
  until?: string;
}

/** Where a scheduled Action stands on one cluster. The times are in RFC 3339. */
export interface ScheduleStatus {
  cron: string;
  timeZone: string;
  suspended?: true;
  /** When the last run began. It is absent before the first. */
  lastRunTime?: string;
  /** It is absent while the Action is suspended, and is in the past while a run is due and cannot be completed. */
  nextRunTime?: string;
  /** The number of objects that wait for a run. It is absent, and never 0, if the selection has failed. */
  waitingCount?: number;
}

/** A Kubernetes condition. An Action has one. */
export interface ActionCondition {
  type: 'Completed';
  status: 'True' | 'False' | 'Unknown';
  reason: string;
  message: string;
  lastTransitionTime: string;
}

/** This begins the warning of an Action that had completed before it was submitted. */
export const NOTHING_SENT = 'nothing was sent, because';

export function hadAlreadyRun({ warnings = [] }: Pick<Result, 'warnings'>): boolean {
  return warnings.some((warning) => warning.startsWith(NOTHING_SENT));
}

/** Says that a submit sent nothing because the Action `id` had completed at `time`, and how to run it again. */
export function describeEarlierRun(id: string, time: string): string {
  const advice = `to run it again, give it a new name, or first run \`moonsieve remove ${id} --forget\``;
  return `${NOTHING_SENT} it already ran on this cluster at ${time}: ${advice}`;
}

/** Whether an object needs no further write. */
export function isSettled({ outcome }: ActionItem): boolean {
  return outcome === 'Succeeded' || outcome === 'Skipped';
}

/**
 * Whether the Action has completed, or may have written something. Until then the cluster is untouched, and the Action
 * may be edited or tried afresh.
 */
export function hasRun({ rows, scheduled }: ActionRecord): boolean {
  if (scheduled) return true;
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

/**
 * Returns the Action's failure, or undefined once every row is settled. An Unknown row is reported ahead of a Failed
 * one, because "failed" would suggest that nothing was written. `obstacle` is the failure that kept this run from
 * continuing.
 */
export function findFailure(
  { rows }: Pick<ActionRecord, 'rows'>,
  onMatches: boolean,
  obstacle?: Failure,
): Failure | undefined {
  if (rows.every(isSettled)) return undefined;
  const listRows = (outcome: ActionRow['outcome']): ActionRow[] => rows.filter((row) => row.outcome === outcome);
  const [worst] = [...listRows('Unknown'), ...listRows('Failed')];
  const { reason = 'Internal', message: cause } = worst ?? obstacle ?? {};
  const message = worst && obstacle ? `${cause}; and since then ${obstacle.message}` : (cause ?? 'the run stopped');
  if (!onMatches) return { reason, message };
  return { reason, message: `${listRows('Succeeded').length} of ${rows.length} objects were written: ${message}` };
}
