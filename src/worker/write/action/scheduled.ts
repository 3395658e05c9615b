import { toPendingRow } from '../../../actions/choose-objects.ts';
import { executeAction, isInterruption } from '../../../actions/execute.ts';
import { checkBlastRadius } from '../../../guard/matches.ts';
import { type ActionRecord, findFailure, getActionType } from '../../../model/action.ts';
import {
  cutRunShort,
  describeRecordedRun,
  isOpen,
  type PastRun,
  type ScheduledRecord,
} from '../../../model/history.ts';
import type { Failure } from '../../../model/result.ts';
import type { Schedule } from '../../../model/schedule.ts';
import { createActionSaver, markEnded, readAction } from '../../../store/actions.ts';
import { planHistory, readPastRuns } from '../../../store/history.ts';
import type { ScheduleRecord } from '../../../store/records.ts';
import { readScheduleState } from '../../../store/scheduled-actions.ts';
import type { LockHolder } from '../../../store/write-lock.ts';
import type { WriteOutcome } from '../writer.ts';
import { checkDeadline, deriveRunId, findDueAfter, findRunTime, passRun, renewSchedule } from './due-time.ts';
import { type ActionRun, describeEndedRun, isResumable } from './outcome.ts';
import { reportSchedule, type Turn } from './scheduled-outcome.ts';
import { createActionContext } from './session.ts';
import { requireWait, selectAndTime, type TimedSelection } from './waiting.ts';

// A scheduled Action takes a turn at each due time, and on its interval in between. In every turn it selects. It then
// continues the run that has not ended, or else begins the one that is due, if any. So runs never overlap.
//
// A run's record is saved before its first write, and its due time passes in the transaction that saves its result. A worker
// that finds the record therefore continues that run, and one that finds none knows that nothing was sent.

/** What every step of one turn needs. */
interface TurnContext {
  run: ActionRun;
  schedule: Schedule;
  lockHolder: LockHolder;
  state: ScheduleRecord;
  /** The Action's record as the turn found it. */
  stored: ActionRecord | undefined;
}

/** Makes the writes that are still open in `record`. */
async function writeRows(
  { run, lockHolder, stored }: TurnContext,
  selection: TimedSelection,
  record: ActionRecord,
): Promise<void> {
  const action = createActionContext(selection.session, record, record === stored);
  const recheckMatch = requireWait(selection, action.recheckMatch);
  await executeAction({ ...action, recheckMatch }, record, createActionSaver(run.context.db, lockHolder, stored));
  run.context.signal.throwIfAborted();
}

/** Goes on with a run that has its record. The run ends unless it was interrupted and there is time to try again. */
async function continueRun(
  context: TurnContext,
  selection: TimedSelection | Failure,
  record: ScheduledRecord,
): Promise<Turn> {
  const { run, schedule, state } = context;
  const obstacle = 'reason' in selection ? selection : undefined;
  if (!('reason' in selection)) await writeRows(context, selection, record);
  const now = run.context.db.now();
  const failure = findFailure(record, true, obstacle);
  const nextDue = findDueAfter(state, schedule, Date.parse(record.scheduled.time)) ?? now;
  const isRetried = nextDue > now && isResumable(record, now) && (!obstacle || isInterruption(obstacle.reason));
  return { selection, record, current: describeEndedRun(run, record, failure), hasEnded: !isRetried };
}

async function beginRun(
  context: TurnContext,
  selection: TimedSelection | Failure,
  runTime: number,
  began: number,
): Promise<Turn> {
  const { run, schedule, lockHolder } = context;
  const { hash, writes } = run.definition;
  const id = deriveRunId(lockHolder.target, runTime);
  const [time, scheduledTime] = [new Date(began).toISOString(), new Date(runTime).toISOString()];
  const refuse = (failure: Failure, hasEnded = true): Turn => ({
    selection,
    current: describeEndedRun(run, { id, time, scheduledTime }, failure),
    hasEnded,
  });
  const late = checkDeadline(schedule, runTime, began);
  if (late) return refuse(late);
  if ('reason' in selection) return refuse(selection, !isInterruption(selection.reason));
  const rows = selection.ready.map(toPendingRow);
  const breach = checkBlastRadius(run.definition, rows, selection.outcome);
  if (breach) return refuse(breach);
  const scheduled = {
    time: scheduledTime,
    actionType: getActionType(writes.operation),
    generation: context.state.generation,
  };
  return continueRun(context, selection, { id, hash, frozen: time, changed: time, scheduled, rows });
}

/** Takes one turn of a scheduled Action. */
export async function followSchedule(
  run: ActionRun,
  schedule: Schedule,
  lockHolder: LockHolder,
): Promise<WriteOutcome> {
  const { db } = run.context;
  const { target } = lockHolder;
  const [saved, stored] = await Promise.all([readScheduleState(db, target), readAction(db, target)]);
  const earlier = saved.schedule ? undefined : await readEarlierRuns(run, lockHolder, stored);
  const state = renewSchedule(saved.schedule ?? { lastRun: earlier?.lastRun }, schedule, target.desired.generation);
  const context = { run, schedule, lockHolder, state, stored };

  const began = db.now();
  let turn: Turn;
  if (!isOpen(stored)) {
    const runTime = findRunTime(state, schedule, began);
    const selection = await selectAndTime(run, saved, runTime);
    turn = runTime === undefined ? { selection } : await beginRun(context, selection, runTime, began);
  } else if (stored.scheduled.generation === state.generation) {
    turn = await continueRun(context, await selectAndTime(run, saved, Date.parse(stored.scheduled.time)), stored);
  } else {
    const { record, run: current } = cutRunShort(stored);
    turn = { selection: await selectAndTime(run, saved), record, current, hasEnded: true };
  }

  const { current, record, hasEnded } = turn;
  const after = current && hasEnded ? passRun(state, schedule, current) : state;
  // A run that has a record and has not ended is read from that record, and is not in the history yet.
  // The attempts that fail before a run has a record share one entry, however many due times pass, and the run replaces it.
  const attemptsId = deriveRunId(target, state.due ?? 0);
  const entry = current && (hasEnded ? current : record ? undefined : { ...current, id: attemptsId });
  const runs = [...(earlier?.unlisted ?? []), ...(entry ? [entry] : [])];
  const commands = [
    db.layout.target(target).schedule.set(after),
    ...(hasEnded && isOpen(record) ? markEnded(db.layout, target, record) : []),
    ...(after.due !== state.due ? [db.layout.history(target).field(attemptsId).delete()] : []),
    ...(runs.length > 0 ? await planHistory(db, target, runs) : []),
  ];
  return { ...reportSchedule(run, schedule, after, turn, record ?? stored), commands };
}

/**
 * Reads what is known of a target that has not taken a turn yet: its last scheduled run, as after a restore, and the run
 * that it made without a schedule, if only the record that is about to be replaced tells of that.
 */
async function readEarlierRuns(
  { context }: ActionRun,
  { target }: LockHolder,
  stored: ActionRecord | undefined,
): Promise<{ lastRun?: ScheduleRecord['lastRun']; unlisted: PastRun[] }> {
  const runs = await readPastRuns(context.db, target);
  const unlisted =
    stored && !stored.scheduled && !runs.some(({ id }) => id === stored.id) ? [describeRecordedRun(stored)] : [];
  const last = runs.find(({ scheduledTime }) => scheduledTime);
  if (!last) return { unlisted };
  const { items: _items, ...lastRun } = last;
  return { lastRun, unlisted };
}
