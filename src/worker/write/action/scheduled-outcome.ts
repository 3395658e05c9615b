import { buildCondition, buildResultField } from '../../../actions/report.ts';
import type { ActionCondition, ActionRecord, ScheduleStatus } from '../../../model/action.ts';
import { hashParts } from '../../../model/hash.ts';
import { type PastRun, toRunEvent } from '../../../model/history.ts';
import { listWaiting } from '../../../model/match-clocks.ts';
import { objectKey } from '../../../model/object.ts';
import type { Failure, Result } from '../../../model/result.ts';
import type { Schedule } from '../../../model/schedule.ts';
import type { ScheduleRecord } from '../../../store/records.ts';
import type { WriteOutcome } from '../writer.ts';
import { findDueAfter } from './due-time.ts';
import type { ActionRun } from './outcome.ts';
import { forecastRefusal, type TimedSelection } from './waiting.ts';

// This file builds the result of a scheduled Action: its last run, its next, and the objects that wait.

const MAX_LISTED_WAITING = 1000;

/** What one turn of a scheduled Action found and did. */
export interface Turn {
  selection: TimedSelection | Failure;
  /** The run that the turn began or continued, and its record if it got as far as choosing objects. */
  current?: PastRun;
  record?: ActionRecord;
  /** No later turn will take that run up again. */
  hasEnded?: boolean;
}

export function toScheduleStatus(
  { cron, timeZone, suspend }: Schedule,
  { due, lastRun }: ScheduleRecord,
): ScheduleStatus {
  return {
    cron,
    timeZone,
    ...(suspend && { suspended: true }),
    ...(lastRun && { lastRunTime: lastRun.time }),
    ...(due !== undefined && { nextRunTime: new Date(due).toISOString() }),
  };
}

function toRunFailure(run: ScheduleRecord['lastRun']): Failure | undefined {
  return run?.reason && { reason: run.reason, message: run.failureMessage ?? '' };
}

function buildRunCondition(run: ActionRun, shown: ScheduleRecord['lastRun'], generation: number): ActionCondition {
  if (shown) return buildCondition(run.definition.writes.operation, toRunFailure(shown), shown.time);
  const lastTransitionTime = new Date(generation / 1000).toISOString();
  return {
    type: 'Completed',
    status: 'False',
    reason: 'NotRunYet',
    message: 'No run has been due yet.',
    lastTransitionTime,
  };
}

/** Returns what the selection says of the objects that the turn did not write to. */
function describeWaiting(
  selection: TimedSelection,
  schedule: Schedule,
  due: number | undefined,
  current: PastRun | undefined,
): Pick<Result, 'waiting' | 'excepted' | 'warnings'> {
  const { session, matches, clocks, outcome } = selection;
  const done = new Set(current?.items.flatMap((item) => (item.outcome === 'Succeeded' ? item.uid : [])));
  const left = matches.filter(({ match }) => !done.has(match.uid));
  const waiting = listWaiting(left, clocks, session.run.definition.writes, { schedule, due });
  const warnings = [...(outcome.warnings ?? []), forecastRefusal(selection, waiting) ?? []].flat();
  const { excepted } = outcome.answer;
  return { waiting, ...(excepted && { excepted }), ...(warnings.length > 0 && { warnings }) };
}

/**
 * Reports a turn. `state` is as the turn leaves it, and `record` is the Action's latest. The result is Failed if the turn's
 * run or selection failed, and otherwise if the last run did, until the next run or an edit.
 */
export function reportSchedule(
  run: ActionRun,
  schedule: Schedule,
  state: ScheduleRecord,
  { selection, current, hasEnded }: Turn,
  record: ActionRecord | undefined,
): WriteOutcome {
  const { hash, writes } = run.definition;
  const shown = current ?? state.lastRun;
  const obstacle = 'reason' in selection ? selection : undefined;
  const verdict = current || shown?.hash === hash ? toRunFailure(shown) : undefined;
  const failure =
    current && verdict ? { ...(verdict.message === obstacle?.message && obstacle), ...verdict } : (obstacle ?? verdict);
  const isRetried = current !== undefined && !hasEnded;
  const nextDue = isRetried
    ? findDueAfter(state, schedule, Date.parse(current.scheduledTime ?? current.time))
    : state.due;

  const rows = record && record.id === shown?.id ? record.rows : [];
  const { waiting, ...found } =
    'reason' in selection ? { waiting: undefined } : describeWaiting(selection, schedule, nextDue, current);
  const answer = rows.flatMap((row) => [objectKey(row), row.outcome]);
  return {
    failure,
    isVerdict: !obstacle && !isRetried,
    dueBy: nextDue,
    ...(current && hasEnded && toRunEvent(current)),
    fields: {
      conditions: [buildRunCondition(run, shown, state.generation)],
      result: buildResultField(writes.operation, { rows }),
      schedule: { ...toScheduleStatus(schedule, state), ...(waiting && { waitingCount: waiting.length }) },
      ...(waiting && { waiting: waiting.slice(0, MAX_LISTED_WAITING) }),
      ...found,
      ...(!failure && { observedHash: hash, resultHash: hashParts([hash, ...answer]) }),
    },
  };
}
