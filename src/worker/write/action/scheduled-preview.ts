import { toPendingRow } from '../../../actions/choose-objects.ts';
import { executeAction } from '../../../actions/execute.ts';
import { findPlanFailure, toPlanStep } from '../../../actions/report.ts';
import { type ActionRow, MATCH_LIMIT } from '../../../model/action.ts';
import { definitionId } from '../../../model/definition.ts';
import { listWaiting } from '../../../model/match-clocks.ts';
import type { PlanStep } from '../../../model/result.ts';
import type { Schedule } from '../../../model/schedule.ts';
import { readScheduleState } from '../../../store/scheduled-actions.ts';
import type { WriteOutcome } from '../writer.ts';
import { renewSchedule } from './due-time.ts';
import type { ActionRun } from './outcome.ts';
import { toScheduleStatus } from './scheduled-outcome.ts';
import { createActionContext } from './session.ts';
import { forecastRefusal, selectAndTime } from './waiting.ts';

/**
 * The dry run of a scheduled Action. Its plan has every object that matches now, each with the time of the run that would
 * write to it if the Action were submitted now. It fails if one of those runs would be over its blast radius.
 */
export async function previewSchedule(run: ActionRun, schedule: Schedule): Promise<WriteOutcome> {
  const { context, definition, cluster } = run;
  const { hash, writes } = definition;
  const saved = await readScheduleState(context.db, { definition: definitionId(definition), cluster });
  const now = context.db.now();
  const state = renewSchedule(saved.schedule ?? {}, schedule, now * 1000);
  const selection = await selectAndTime(run, saved);
  if ('reason' in selection) return { failure: selection };
  const waiting = listWaiting(selection.matches, selection.clocks, writes, { schedule, due: state.due });
  const refusal = forecastRefusal(selection, waiting);

  const pending = new Map(selection.matches.map((object) => [object.match.uid, toPendingRow(object)]));
  const rows = waiting.map(({ uid }) => pending.get(uid) as ActionRow);
  const time = new Date(now).toISOString();
  // The server checks as many writes as one run can make, and any others stay Pending.
  const record = { id: 'dry-run', hash, frozen: time, changed: time, rows: rows.slice(0, MATCH_LIMIT.max) };
  if (!refusal) await executeAction(createActionContext(selection.session, record, false), record, async () => {});
  context.signal.throwIfAborted();
  const plan = waiting.map(({ until }, index): PlanStep => {
    const step = toPlanStep(writes.operation, (record.rows[index] ?? rows[index]) as ActionRow);
    return until ? { ...step, time: until } : step;
  });
  const {
    answer: { excepted },
    warnings,
  } = selection.outcome;
  return {
    failure: refusal ? { reason: 'LimitExceeded', message: refusal } : findPlanFailure(plan),
    fields: {
      plan,
      schedule: { ...toScheduleStatus(schedule, state), waitingCount: waiting.length },
      ...(excepted && { excepted }),
      ...(warnings && { warnings }),
    },
  };
}
