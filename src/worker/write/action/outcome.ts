import { hasExpired, isInterruption } from '../../../actions/execute.ts';
import { buildCondition, buildResultField } from '../../../actions/report.ts';
import {
  type ActionRecord,
  type ActionWrites,
  actsOnMatches,
  describeEarlierRun,
  findFailure,
  getActionType,
  NOTHING_SENT,
} from '../../../model/action.ts';
import { definitionId } from '../../../model/definition.ts';
import { hashParts } from '../../../model/hash.ts';
import { describeRecordedRun, listItems, type PastRun, toRunOutcome } from '../../../model/history.ts';
import { objectKey } from '../../../model/object.ts';
import type { Failure } from '../../../model/result.ts';
import type { WriteOutcome, WriteRun } from '../writer.ts';

// This file builds the outcome that the Action writer returns to the write job.

export type ActionRun = WriteRun<ActionWrites>;

export interface ActionOutcome extends WriteOutcome {
  /** The record of the run that it reports. It is absent if no objects were chosen, or if an earlier submit's run had ended. */
  record?: ActionRecord;
}

/** Describes a run for the history, from its record or, if it was refused before it had one, from its id and times. */
export function describeEndedRun(
  { definition }: ActionRun,
  source: ActionRecord | Pick<PastRun, 'id' | 'time' | 'scheduledTime'>,
  failure: Failure | undefined,
): PastRun {
  return {
    actionType: getActionType(definition.writes.operation),
    ...('rows' in source ? describeRecordedRun(source) : { ...source, hash: definition.hash, items: [] }),
    ...toRunOutcome(failure),
  };
}

/** Whether a later attempt may write to objects that the run has not settled. */
export function isResumable(record: ActionRecord, now: number): boolean {
  const { rows } = record;
  const isOpen = rows.some(({ outcome, reason }) => outcome === 'Pending' || isInterruption(reason));
  return isOpen && !rows.some(({ reason }) => reason === 'LimitExceeded') && !hasExpired(record, now);
}

/** Reports an Action without reference to a record, as when it failed before it chose any object. */
export function reportWithoutRecord(run: ActionRun, failure?: Failure): WriteOutcome {
  const conditions = [
    buildCondition(run.definition.writes.operation, failure, new Date(run.context.db.now()).toISOString()),
  ];
  return { failure, final: !isInterruption(failure?.reason), fields: run.dryRun && failure ? {} : { conditions } };
}

/** Reports what the record says. `obstacle` is the failure that kept this run from continuing it. */
export function reportRecord(run: ActionRun, record: ActionRecord, obstacle?: Failure): ActionOutcome {
  const { operation } = run.definition.writes;
  const { hash, changed, rows } = record;
  const failure = findFailure(record, actsOnMatches(operation), obstacle);
  const answer = rows.flatMap((row) => [objectKey(row), row.outcome]);
  const done = { observedHash: hash, resultHash: hashParts([hash, ...answer]), lastSuccessTime: changed };
  return {
    record,
    failure,
    action: { actionType: getActionType(operation), items: listItems(rows) },
    keepsExcepted: true,
    final: !isResumable(record, run.context.db.now()),
    fields: {
      conditions: [buildCondition(operation, failure, changed)],
      result: buildResultField(operation, record),
      ...(!failure && done),
    },
  };
}

/**
 * Reports an Action whose record was already complete. That gets a warning that nothing was sent, unless the record is
 * of this very submit, whose worker died just before reporting it.
 */
export function reportCompleted(run: ActionRun, record: ActionRecord): ActionOutcome {
  const outcome = reportRecord(run, record);
  if (run.lockHolder && record.request === run.lockHolder.target.desired.request) return outcome;
  const warnings = [describeEarlierRun(definitionId(run.definition), record.changed)];
  return { ...outcome, record: undefined, action: undefined, fields: { ...outcome.fields, warnings } };
}

/** Reports a ManagedClusterAction whose own `status` says that it has completed. */
export function reportDoneUpstream(run: ActionRun): WriteOutcome {
  const outcome = reportWithoutRecord(run);
  const warnings = [`${NOTHING_SENT} its own status says that it has completed: take the status out to run it`];
  return { ...outcome, fields: { ...outcome.fields, warnings } };
}
