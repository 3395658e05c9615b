import { type ActionItem, type ActionRecord, type ActionRow, findFailure, isSettled } from './action.ts';
import type { ChangeEvent } from './change-events.ts';
import type { ClusterRef } from './cluster.ts';
import type { Reason } from './errors.ts';
import { compareText } from './json.ts';
import type { Failure } from './result.ts';

// An Action's history says what each of its runs did to which object.

/** One run of an Action on one cluster. The times are in RFC 3339. */
export interface HistoryEntry {
  /** The run's events have it as `run`, and its writes have the field manager `moonsieve-action-ID`. */
  id: string;
  cluster: ClusterRef;
  /** When the run began. */
  time: string;
  /** For a scheduled run, this is when it was due. */
  scheduledTime?: string;
  /** The hash of the definition that ran. */
  hash: string;
  /** It is absent only for a run that is known from its record alone. */
  actionType?: string;
  /** An Unfinished run is still writing, or waits to be continued. */
  outcome: 'Succeeded' | 'Failed' | 'Unfinished';
  reason?: Reason;
  failureMessage?: string;
  /** It is empty if nothing was due to be written, or if the run was refused before it had chosen its objects. */
  items: ActionItem[];
}

/** A run as it is stored, under the key of its cluster. */
export type PastRun = Omit<HistoryEntry, 'cluster'>;

export function listItems(rows: readonly ActionRow[]): ActionItem[] {
  return rows.map(({ resourceVersion: _version, owner: _owner, ...item }) => item);
}

/** Describes a run by its record alone, which does not say whether a worker has given it up. */
export function describeRecordedRun({ id, frozen, scheduled, hash, rows }: ActionRecord): PastRun {
  return {
    id,
    time: frozen,
    ...(scheduled && { scheduledTime: scheduled.time, actionType: scheduled.actionType }),
    hash,
    outcome: rows.every(isSettled) ? 'Succeeded' : 'Unfinished',
    items: listItems(rows),
  };
}

export function toRunOutcome(failure: Failure | undefined): Pick<PastRun, 'outcome' | 'reason' | 'failureMessage'> {
  return failure
    ? { outcome: 'Failed', reason: failure.reason, failureMessage: failure.message }
    : { outcome: 'Succeeded' };
}

export type ScheduledRecord = ActionRecord & Required<Pick<ActionRecord, 'scheduled'>>;

/** Whether a record is that of a scheduled run which has not ended. */
export function isOpen(record: ActionRecord | undefined): record is ScheduledRecord {
  return record?.scheduled !== undefined && !record.scheduled.ended;
}

/** Ends a run without another write. An object whose write may have been sent stays Unknown, and fails the run. */
export function cutRunShort(stored: ScheduledRecord): { record: ScheduledRecord; run: PastRun } {
  const message = 'the Action was edited, suspended, removed or restored before the run got to it';
  const rows = stored.rows.map(
    (row): ActionRow => (row.outcome === 'Pending' ? { ...row, outcome: 'Skipped', message } : row),
  );
  const record = { ...stored, rows };
  return { record, run: { ...describeRecordedRun(record), ...toRunOutcome(findFailure(record, true)) } };
}

/** Returns what the event of a scheduled run says of it. A run that neither wrote nor failed is no event. */
export function toRunEvent(run: PastRun): Pick<ChangeEvent, 'action' | 'run'> {
  const { id, actionType = '', items, reason } = run;
  if (!reason && !hasWritten(run)) return {};
  return { run: id, action: items.length > 0 ? { actionType, items } : undefined };
}

/** Whether a run changed an object, or may have. */
export function hasWritten({ items }: Pick<PastRun, 'items'>): boolean {
  return items.some(({ outcome }) => outcome === 'Succeeded' || outcome === 'Unknown');
}

export function sortNewestFirst<Run extends PastRun>(runs: readonly Run[]): Run[] {
  return runs.toSorted((a, b) => compareText(b.time, a.time) || compareText(a.id, b.id));
}
