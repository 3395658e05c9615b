import { randomBytes } from 'node:crypto';
import { chooseMatches, chooseNamed } from '../../../actions/choose-objects.ts';
import { executeAction } from '../../../actions/execute.ts';
import { skipUnmatched, skipUnplannedRows } from '../../../actions/keep-to-plan.ts';
import { findPlanFailure, toPlanStep } from '../../../actions/report.ts';
import { checkActionAge } from '../../../guard/targets.ts';
import {
  type ActionRecord,
  type ActionRow,
  actsOnMatches,
  isSettled,
  type SaveActionRecord,
} from '../../../model/action.ts';
import { toFailure } from '../../../model/build-result.ts';
import { definitionId } from '../../../model/definition.ts';
import type { Failure, Match } from '../../../model/result.ts';
import { maskContent } from '../../../secrets/masking.ts';
import { createActionSaver, readAction } from '../../../store/actions.ts';
import { planHistory } from '../../../store/history.ts';
import type { LockHolder } from '../../../store/write-lock.ts';
import type { WriteOutcome } from '../writer.ts';
import {
  type ActionOutcome,
  type ActionRun,
  describeEndedRun,
  reportCompleted,
  reportDoneUpstream,
  reportRecord,
  reportWithoutRecord,
} from './outcome.ts';
import { selectAfresh } from './selection.ts';
import { type ActionSession, createActionContext, openSession, toClusterTime } from './session.ts';

// This file runs an Action that has no schedule. It reads the Action's record to see whether it has already run on the
// cluster, and then starts or resumes its writes.

/** An Update that loses a race with another writer has written nothing, so it reads the object and tries again. */
const MAX_UPDATE_ATTEMPTS = 5;

const createRunId = (): string => randomBytes(8).toString('hex');

/** Returns the milliseconds between the submit and this run. Tokens are microseconds on Redis' clock. */
const measureAge = ({ token, target }: LockHolder): number => (token - target.desired.request) / 1000;

/** Returns a row for each object that the Action will write to, the matches that Exceptions spare, and the selection's warnings. */
async function chooseObjects(
  session: ActionSession,
): Promise<{ rows: ActionRow[]; excepted?: Match[]; warnings?: string[] } | Failure> {
  const { run, api } = session;
  const { context, definition, lockHolder, plan } = run;
  const { operation } = run.definition.writes;
  const request = operation.verb === 'Create' ? undefined : lockHolder?.target.desired.request;
  const submitted = request === undefined ? undefined : await toClusterTime(session, request / 1000);
  if ('template' in operation || 'address' in operation) {
    return { rows: [await chooseNamed(api, operation, submitted, context.signal, plan)] };
  }
  const outcome = await selectAfresh(run, api);
  if ('reason' in outcome) return outcome;
  const rows = chooseMatches(definition.spec, run.definition.writes, outcome, submitted);
  return {
    rows: plan ? [...rows, ...skipUnmatched(plan, rows, outcome)] : rows,
    excepted: outcome.answer.excepted,
    warnings: outcome.warnings,
  };
}

/**
 * Makes `save` mask the whole content of the server's answer. The answer to an encrypted Action repeats what was sent,
 * perhaps in a field that is not known to hold Secret values.
 */
function withholdContent(save: SaveActionRecord): SaveActionRecord {
  return (record, indexes, when) => {
    record.object &&= maskContent(record.object);
    return save(record, indexes, when);
  };
}

/** Makes the writes that are still open in `record`, and reports them. */
async function continueAction(
  session: ActionSession,
  record: ActionRecord,
  save: SaveActionRecord,
  resumed = false,
): Promise<ActionOutcome> {
  const { run } = session;
  const { operation } = run.definition.writes;
  const settled = record.rows.map((row) => resumed && isSettled(row));
  const request = run.lockHolder?.target.desired.request;
  const retriesRefusals = request === undefined || request !== record.request;
  record.request = request;
  await executeAction(
    { ...createActionContext(session, record, resumed), retriesRefusals },
    record,
    run.definition.confidential ? withholdContent(save) : save,
  );
  run.context.signal.throwIfAborted();
  if (!run.dryRun) return { ...reportRecord(run, record), keepsExcepted: resumed };
  const plan = record.rows.filter((_, index) => !settled[index]).map((row) => toPlanStep(operation, row));
  return { failure: findPlanFailure(plan), fields: { plan, result: record.object } };
}

/** Takes up the record of an earlier run, which may have chosen its objects under another plan or none. */
async function resumeAction(
  session: ActionSession,
  record: ActionRecord,
  save: SaveActionRecord,
): Promise<ActionOutcome> {
  const { run, api } = session;
  if (!run.plan || !actsOnMatches(run.definition.writes.operation)) return continueAction(session, record, save, true);
  // This selection only counts what the plan leaves out. Each write makes its own, and reports it if that fails.
  const selection = await selectAfresh(run, api).catch(toFailure);
  await save(record, skipUnplannedRows(record, run.plan), 'before');
  const outcome = await continueAction(session, record, save, true);
  const warnings = 'reason' in selection ? undefined : selection.warnings;
  return { ...outcome, fields: { ...outcome.fields, ...(warnings && { warnings }) } };
}

/** Starts an Action that has no record on this cluster yet. */
async function startAction(session: ActionSession, save: SaveActionRecord): Promise<ActionOutcome> {
  const { run } = session;
  const { operation } = run.definition.writes;
  const retriesConflicts = operation.verb === 'Update' && !operation.template.metadata?.resourceVersion;
  for (let tries = 1; ; tries++) {
    const frozen = new Date(run.context.db.now()).toISOString();
    const chosen = await chooseObjects(session).catch(toFailure);
    run.context.signal.throwIfAborted();
    if ('reason' in chosen) return reportWithoutRecord(run, chosen);
    const { rows, excepted, warnings } = chosen;
    const record = { id: createRunId(), hash: run.definition.hash, frozen, changed: frozen, rows };
    const outcome = await continueAction(session, record, save);
    if (retriesConflicts && outcome.failure?.reason === 'Conflict' && tries < MAX_UPDATE_ATTEMPTS) continue;
    return { ...outcome, fields: { ...outcome.fields, ...(excepted && { excepted }), ...(warnings && { warnings }) } };
  }
}

/** Returns the failure of an Action that was edited after it had run, or that ran on a schedule. */
function describeEditConflict({ definition }: ActionRun, { frozen }: ActionRecord): Failure {
  const id = definitionId(definition);
  return {
    reason: 'Conflict',
    message: `nothing was written, because another version of ${id} ran on this cluster at ${frozen}: give this one a new name, or first run \`moonsieve remove ${id} --forget\``,
  };
}

async function tryAction(run: ActionRun): Promise<ActionOutcome> {
  const { context, cluster, definition, lockHolder } = run;
  const { operation } = run.definition.writes;
  const record = await readAction(context.db, { definition: definitionId(definition), cluster });
  if (operation.verb === 'Done') return record ? reportCompleted(run, record) : reportDoneUpstream(run);
  if (record && (record.hash !== definition.hash || record.scheduled))
    return reportWithoutRecord(run, describeEditConflict(run, record));
  if (record?.rows.every(isSettled)) return reportCompleted(run, record);
  if (operation.verb === 'Invalid') {
    const message = `spec.actionType ${JSON.stringify(operation.actionType)} is not one of Create, Update, Delete`;
    return reportWithoutRecord(run, { reason: 'Invalid', message });
  }
  const expiry =
    !record && lockHolder && checkActionAge(definition.document, measureAge(lockHolder), 'submit it again to run it');
  if (expiry) return { ...reportWithoutRecord(run, expiry), final: true };

  const session = await openSession(run);
  if ('reason' in session)
    return record && !run.dryRun ? reportRecord(run, record, session) : reportWithoutRecord(run, session);
  const save: SaveActionRecord = lockHolder
    ? createActionSaver(context.db, lockHolder, record)
    : async (): Promise<void> => {};
  return record ? resumeAction(session, record, save) : startAction(session, save);
}

/** Starts or resumes the Action. If no worker will try it again, the run enters the history, unless it was no run at all. */
export async function runOnce(run: ActionRun): Promise<WriteOutcome> {
  const { record, ...outcome } = await tryAction(run);
  const { context, lockHolder } = run;
  if (!lockHolder || !outcome.final || !(record ?? outcome.failure)) return outcome;
  const time = new Date(context.db.now()).toISOString();
  const pastRun = describeEndedRun(run, record ?? { id: createRunId(), time }, outcome.failure);
  return { ...outcome, run: pastRun.id, commands: await planHistory(context.db, lockHolder.target, [pastRun]) };
}
