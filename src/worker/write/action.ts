import { randomBytes } from 'node:crypto';
import { carryOut, hasLapsed, isInterruption } from '../../actions/carry-out.ts';
import { chooseMatches, chooseNamed } from '../../actions/choose.ts';
import { conditionOf, failureIn, listItems, resultIn, stepOf } from '../../actions/report.ts';
import type { Acting } from '../../actions/requests.ts';
import { checkActionAge } from '../../guard/targets.ts';
import type { ClusterApi } from '../../kube/clusters.ts';
import {
  type ActionRecord,
  type ActionRow,
  type ActionWrites,
  describeEarlierRun,
  getActionType,
  isSettled,
  type SaveActionRecord,
} from '../../model/action.ts';
import { definitionId } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { hashParts } from '../../model/hash.ts';
import { objectKey } from '../../model/object.ts';
import type { Failure } from '../../model/result.ts';
import { toFailure } from '../../model/status.ts';
import { listWriteScripts } from '../../model/writes.ts';
import { maskContent } from '../../secrets/masking.ts';
import { createActionSaver, readAction } from '../../store/actions.ts';
import type { LockHolder } from '../../store/write-lock.ts';
import { checkLostWorkers } from '../jobs/context.ts';
import { connectAs } from './action-identity.ts';
import { createRejudge, selectForWrite } from './selection.ts';
import { requireWrites, type WriteOutcome, type WriteRun, type Writer } from './writer.ts';

/** An Update that loses a race with another writer was refused, so it can read the object and try again. */
const MAX_RACES = 5;

/** An API server gives times to the second. */
const CLOCK_RESOLUTION_MS = 1000;

/** Returns the milliseconds between the submit and this run. Tokens are microseconds on Redis' clock. */
const measureAge = ({ token, target }: LockHolder): number => (token - target.desired.request) / 1000;

const writesOf = ({ definition }: WriteRun): ActionWrites => definition.writes as ActionWrites;

/** What can be said without a record. */
function unrecorded(run: WriteRun, failure?: Failure): WriteOutcome {
  const conditions = [conditionOf(writesOf(run).operation, failure, new Date().toISOString())];
  return { failure, final: !isInterruption(failure?.reason), fields: run.dryRun && failure ? {} : { conditions } };
}

function recorded(run: WriteRun, record: ActionRecord, obstacle?: Failure): WriteOutcome {
  const { operation } = writesOf(run);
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
function reportCompleted(run: WriteRun, record: ActionRecord): WriteOutcome {
  const outcome = recorded(run, record);
  if (run.claim && record.request === run.claim.target.desired.request) return outcome;
  const warnings = [describeEarlierRun(definitionId(run.definition), record.changed)];
  return { ...outcome, action: undefined, fields: { ...outcome.fields, warnings } };
}

function reportDoneUpstream(run: WriteRun): WriteOutcome {
  const outcome = unrecorded(run);
  const warnings = [
    'nothing was sent, because its own status says that it has completed: take the status out to run it',
  ];
  return { ...outcome, fields: { ...outcome.fields, warnings } };
}

/**
 * Returns the time of the submit by the cluster's clock, which is the one that stamps objects. Returns nothing for a run
 * that follows its submit at once.
 */
async function findSubmitTime({ claim, context }: WriteRun, api: ClusterApi): Promise<number | undefined> {
  if (!claim || measureAge(claim) < CLOCK_RESOLUTION_MS) return undefined;
  const now = claim.token / 1000;
  const skew = ((await api.readClock(context.signal)) ?? now) - now;
  const clocksAgree = Math.abs(skew) < 2 * CLOCK_RESOLUTION_MS;
  return now - measureAge(claim) + (clocksAgree ? 0 : skew + CLOCK_RESOLUTION_MS);
}

async function choose(run: WriteRun, api: ClusterApi): Promise<ActionRow[] | Failure> {
  const { context, definition } = run;
  const { operation } = writesOf(run);
  const submitted = operation.verb === 'Create' ? undefined : await findSubmitTime(run, api);
  if ('template' in operation || 'address' in operation) {
    return [await chooseNamed(api, operation, submitted, context.signal)];
  }
  await context.engine.check(definition.spec, listWriteScripts(definition.writes));
  const outcome = await selectForWrite(run, api);
  return 'reason' in outcome ? outcome : chooseMatches(definition.spec, writesOf(run), outcome, submitted);
}

function actingOf(run: WriteRun, api: ClusterApi, { id, frozen }: ActionRecord, resumed: boolean): Acting {
  const { engine, signal, onPrint } = run.context;
  const print = (text: string): void => onPrint(definitionId(run.definition), run.cluster, text);
  return {
    api,
    operation: writesOf(run).operation,
    options: {
      fieldManager: `moonsieve-action-${id}`,
      fieldValidation: run.definition.fieldValidation,
      ...(run.definition.confidential && { confidential: true }),
      dryRun: run.dryRun,
      signal,
    },
    resumed,
    judgeAgain: createRejudge(run, api),
    transform: (script, object) => engine.transform(script, object, { now: new Date(frozen), signal, onPrint: print }),
  };
}

/** The answer to an encrypted Action repeats what was sent, perhaps in a field that the masker does not know. */
function withholdContent(save: SaveActionRecord): SaveActionRecord {
  return (record, indexes, when) => {
    record.object &&= maskContent(record.object);
    return save(record, indexes, when);
  };
}

async function advance(
  run: WriteRun,
  api: ClusterApi,
  record: ActionRecord,
  save: SaveActionRecord,
  resumed = false,
): Promise<WriteOutcome> {
  const { operation } = writesOf(run);
  const settled = record.rows.map(isSettled);
  record.request = run.claim?.target.desired.request;
  await carryOut(
    actingOf(run, api, record, resumed),
    record,
    run.definition.confidential ? withholdContent(save) : save,
  );
  run.context.signal.throwIfAborted();
  if (!run.dryRun) return recorded(run, record);
  const plan = record.rows.filter((_, index) => !settled[index]).map((row) => stepOf(operation, row));
  const [refused] = plan.filter(({ outcome }) => outcome === 'Failed');
  const failure = refused && { reason: refused.reason ?? 'Internal', message: refused.message ?? '' };
  return { failure, fields: { plan, result: record.object } };
}

async function begin(run: WriteRun, api: ClusterApi, save: SaveActionRecord): Promise<WriteOutcome> {
  const { operation } = writesOf(run);
  const races = operation.verb === 'Update' && !operation.template.metadata?.resourceVersion;
  for (let tries = 1; ; tries++) {
    const frozen = new Date().toISOString();
    const rows = await choose(run, api).catch(toFailure);
    run.context.signal.throwIfAborted();
    if (!Array.isArray(rows)) return unrecorded(run, rows);
    const record = { id: randomBytes(8).toString('hex'), hash: run.definition.hash, frozen, changed: frozen, rows };
    const outcome = await advance(run, api, record, save);
    if (!races || outcome.failure?.reason !== 'Conflict' || tries === MAX_RACES) return outcome;
  }
}

function edited({ definition }: WriteRun, { frozen }: ActionRecord): Failure {
  const id = definitionId(definition);
  return {
    reason: 'Conflict',
    message: `nothing was written, because another version of ${id} ran on this cluster at ${frozen}: give this one a new name, or first run \`moonsieve remove ${id} --forget\``,
  };
}

export const actionWriter: Writer = {
  async apply(run) {
    const { context, cluster, definition, claim } = run;
    const { operation } = writesOf(run);
    const record = await readAction(context.db, { definition: definitionId(definition), cluster });
    if (operation.verb === 'Done') return record ? reportCompleted(run, record) : reportDoneUpstream(run);
    if (record && record.hash !== definition.hash) return unrecorded(run, edited(run, record));
    if (record?.rows.every(isSettled)) return reportCompleted(run, record);
    if (operation.verb === 'Invalid') {
      const message = `spec.actionType ${JSON.stringify(operation.actionType)} is not one of Create, Update, Delete`;
      return unrecorded(run, { reason: 'Invalid', message });
    }
    const lapse =
      !record && claim && checkActionAge(definition.document, measureAge(claim), 'submit it again to run it');
    if (lapse) return { ...unrecorded(run, lapse), final: true };

    let api: ClusterApi;
    try {
      requireWrites(context);
      const lost = checkLostWorkers(context.workersLost);
      if (lost) throw new MoonsieveError(lost.reason, lost.message);
      api = connectAs(run, writesOf(run));
    } catch (error) {
      return record && !run.dryRun ? recorded(run, record, toFailure(error)) : unrecorded(run, toFailure(error));
    }
    const save: SaveActionRecord = claim ? createActionSaver(context.db, claim, record) : async (): Promise<void> => {};
    return record ? advance(run, api, record, save, true) : begin(run, api, save);
  },

  /** An Action is never undone, and its record stays. */
  remove: async () => ({}),
};
