import { hasLapsed, isInterruption } from '../../../actions/carry-out.ts';
import { conditionOf, failureIn, listItems, resultIn } from '../../../actions/report.ts';
import { type ActionRecord, type ActionWrites, describeEarlierRun, getActionType } from '../../../model/action.ts';
import { definitionId } from '../../../model/definition.ts';
import { hashParts } from '../../../model/hash.ts';
import { objectKey } from '../../../model/object.ts';
import type { Failure } from '../../../model/result.ts';
import type { WriteOutcome, WriteRun } from '../writer.ts';

export type ActionRun = WriteRun<ActionWrites>;

/** What can be said without a record. */
export function unrecorded(run: ActionRun, failure?: Failure): WriteOutcome {
  const conditions = [conditionOf(run.definition.writes.operation, failure, new Date().toISOString())];
  return { failure, final: !isInterruption(failure?.reason), fields: run.dryRun && failure ? {} : { conditions } };
}

export function recorded(run: ActionRun, record: ActionRecord, obstacle?: Failure): WriteOutcome {
  const { operation } = run.definition.writes;
  const { hash, changed, rows } = record;
  const failure = failureIn(operation, record, obstacle);
  const answer = rows.flatMap((row) => [objectKey(row), row.outcome]);
  const done = { observedHash: hash, resultHash: hashParts([hash, ...answer]), lastSuccessTime: changed };
  const resumable = rows.some(({ outcome, reason }) => outcome === 'Pending' || isInterruption(reason));
  const breached = rows.some(({ reason }) => reason === 'LimitExceeded');
  return {
    failure,
    action: { actionType: getActionType(operation), items: listItems(rows) },
    final: !resumable || breached || hasLapsed(record),
    fields: {
      conditions: [conditionOf(operation, failure, changed)],
      result: resultIn(operation, record),
      ...(!failure && done),
    },
  };
}

/** Reports a completed Action. Unless its worker died just before reporting it, the submit was a repeat. */
export function reportCompleted(run: ActionRun, record: ActionRecord): WriteOutcome {
  const outcome = recorded(run, record);
  if (run.lockHolder && record.request === run.lockHolder.target.desired.request) return outcome;
  const warnings = [describeEarlierRun(definitionId(run.definition), record.changed)];
  return { ...outcome, action: undefined, fields: { ...outcome.fields, warnings } };
}

export function reportDoneUpstream(run: ActionRun): WriteOutcome {
  const outcome = unrecorded(run);
  const warnings = [
    'nothing was sent, because its own status says that it has completed: take the status out to run it',
  ];
  return { ...outcome, fields: { ...outcome.fields, warnings } };
}
