import { randomBytes } from 'node:crypto';
import { chooseMatches, chooseNamed } from '../../../actions/choose-objects.ts';
import { executeAction } from '../../../actions/execute.ts';
import { toPlanStep } from '../../../actions/report.ts';
import type { ActionContext } from '../../../actions/requests.ts';
import { readClusterFacts } from '../../../engine/cluster-facts.ts';
import type { TransformOptions } from '../../../engine/transform.ts';
import { checkActionAge } from '../../../guard/targets.ts';
import { listWriteScripts } from '../../../kinds/registry.ts';
import type { ClusterApi } from '../../../kube/clusters.ts';
import {
  type ActionRecord,
  type ActionRow,
  type ActionWrites,
  isSettled,
  type SaveActionRecord,
} from '../../../model/action.ts';
import { toFailure } from '../../../model/build-result.ts';
import { parseClusterId } from '../../../model/cluster.ts';
import { definitionId } from '../../../model/definition.ts';
import { hasReason, MoonsieveError } from '../../../model/errors.ts';
import type { Failure, Match } from '../../../model/result.ts';
import { readsCluster } from '../../../model/selection.ts';
import { maskContent } from '../../../secrets/masking.ts';
import { createActionSaver, readAction } from '../../../store/actions.ts';
import type { LockHolder } from '../../../store/write-lock.ts';
import { checkLostWorkers } from '../../jobs/context.ts';
import { describeCluster } from '../../jobs/evaluation.ts';
import { requireWrites, type WriteOutcome, type Writer } from '../writer.ts';
import { addExceptions, createExceptionCheck } from './exceptions.ts';
import { type ActionRun, reportCompleted, reportDoneUpstream, reportRecord, reportWithoutRecord } from './outcome.ts';
import { createMatchRecheck, selectMatches } from './selection.ts';

// This is the writer of Actions. It reads the Action's record to see whether it has already run on the cluster, and
// then starts or resumes its writes.

/** An Update that loses a race with another writer has written nothing, so it reads the object and tries again. */
const MAX_UPDATE_ATTEMPTS = 5;

/** An API server gives times to the second. */
const CLOCK_RESOLUTION_MS = 1000;

/** Returns the milliseconds between the submit and this run. Tokens are microseconds on Redis' clock. */
const measureAge = ({ token, target }: LockHolder): number => (token - target.desired.request) / 1000;

function requireAllowed(what: 'user' | 'group', name: string, allowed: readonly string[] = []): void {
  if (allowed.some((it) => (it.endsWith('*') ? name.startsWith(it.slice(0, -1)) : name === it))) return;
  const why = `this worker may not act as the ${what} ${JSON.stringify(name)}: add it to --impersonate-${what}s`;
  throw new MoonsieveError('Forbidden', `nothing was sent, because ${why}`);
}

/**
 * Connects to the cluster as the user that the Action names, if any. Throws Forbidden unless the operator allows the
 * worker to impersonate that user and all of its groups.
 */
function connectAs({ context, cluster, definition }: ActionRun): ClusterApi {
  const { clusters, writing } = context;
  const { identity } = definition.writes;
  if (!identity) return clusters.connect(parseClusterId(cluster), definition.impersonate);
  requireAllowed('user', identity.user, writing?.impersonateUsers);
  for (const group of identity.groups) requireAllowed('group', group, writing?.impersonateGroups);
  return clusters.connect(parseClusterId(cluster), identity.user, identity.groups);
}

/**
 * Returns the time of the submit by the cluster's clock, which is the one that stamps objects. Returns nothing for a run
 * that follows its submit at once.
 */
async function findSubmitTime({ lockHolder, context }: ActionRun, api: ClusterApi): Promise<number | undefined> {
  if (!lockHolder || measureAge(lockHolder) < CLOCK_RESOLUTION_MS) return undefined;
  const now = lockHolder.token / 1000;
  const skew = ((await api.readClock(context.signal)) ?? now) - now;
  const clocksAgree = Math.abs(skew) < 2 * CLOCK_RESOLUTION_MS;
  return now - measureAge(lockHolder) + (clocksAgree ? 0 : skew + CLOCK_RESOLUTION_MS);
}

/** Returns a row for each object that the Action will write to, the matches that Exceptions spare, and the selection's warnings. */
async function chooseObjects(
  run: ActionRun,
  api: ClusterApi,
): Promise<{ rows: ActionRow[]; excepted?: Match[]; warnings?: string[] } | Failure> {
  const { context, definition } = run;
  const { operation } = run.definition.writes;
  const submitted = operation.verb === 'Create' ? undefined : await findSubmitTime(run, api);
  if ('template' in operation || 'address' in operation) {
    return { rows: [await chooseNamed(api, operation, submitted, context.signal)] };
  }
  await context.engine.check(definition.spec, listWriteScripts(definition.writes));
  const outcome = await selectMatches(run, api);
  if ('reason' in outcome) return outcome;
  // An Action reports nothing that its scripts said, since that may quote an encrypted definition.
  const excepted = outcome.answer.excepted?.map(({ message: _message, resource: _resource, ...match }) => match);
  return {
    rows: chooseMatches(definition.spec, run.definition.writes, outcome, submitted),
    excepted,
    warnings: outcome.warnings,
  };
}

function createActionContext(
  run: ActionRun,
  api: ClusterApi,
  { id, frozen }: ActionRecord,
  resumed: boolean,
): ActionContext {
  const { engine, signal, onPrint } = run.context;
  const print = (text: string): void => onPrint(definitionId(run.definition), run.cluster, text);
  let facts: Promise<TransformOptions['cluster']> | undefined;
  const readFacts = async (): NonNullable<typeof facts> =>
    readClusterFacts(api, await describeCluster(run.context, run.cluster), signal);
  return {
    api,
    operation: run.definition.writes.operation,
    options: {
      fieldManager: `moonsieve-action-${id}`,
      fieldValidation: run.definition.fieldValidation,
      ...(run.definition.confidential && { confidential: true }),
      dryRun: run.dryRun,
      signal,
    },
    resumed,
    recheckMatch: createMatchRecheck(run, api),
    findException: createExceptionCheck(run, api),
    now: () => run.context.db.now(),
    async transform(script, object) {
      if (readsCluster(run.definition.spec, [script])) facts ??= readFacts();
      return engine.transform(script, object, { now: new Date(frozen), cluster: await facts, signal, onPrint: print });
    },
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
  run: ActionRun,
  api: ClusterApi,
  record: ActionRecord,
  save: SaveActionRecord,
  resumed = false,
): Promise<WriteOutcome> {
  const { operation } = run.definition.writes;
  const settled = record.rows.map(isSettled);
  record.request = run.lockHolder?.target.desired.request;
  await executeAction(
    createActionContext(run, api, record, resumed),
    record,
    run.definition.confidential ? withholdContent(save) : save,
  );
  run.context.signal.throwIfAborted();
  if (!run.dryRun) return { ...reportRecord(run, record), keepsExcepted: resumed };
  const plan = record.rows.filter((_, index) => !settled[index]).map((row) => toPlanStep(operation, row));
  const [refused] = plan.filter(({ outcome }) => outcome === 'Failed');
  const failure = refused && { reason: refused.reason ?? 'Internal', message: refused.message ?? '' };
  return { failure, fields: { plan, result: record.object } };
}

/** Starts an Action that has no record on this cluster yet. */
async function startAction(run: ActionRun, api: ClusterApi, save: SaveActionRecord): Promise<WriteOutcome> {
  const { operation } = run.definition.writes;
  const retriesConflicts = operation.verb === 'Update' && !operation.template.metadata?.resourceVersion;
  for (let tries = 1; ; tries++) {
    const frozen = new Date(run.context.db.now()).toISOString();
    const chosen = await chooseObjects(run, api).catch(toFailure);
    run.context.signal.throwIfAborted();
    if ('reason' in chosen) return reportWithoutRecord(run, chosen);
    const { rows, excepted, warnings } = chosen;
    const record = { id: randomBytes(8).toString('hex'), hash: run.definition.hash, frozen, changed: frozen, rows };
    const outcome = await continueAction(run, api, record, save);
    if (retriesConflicts && outcome.failure?.reason === 'Conflict' && tries < MAX_UPDATE_ATTEMPTS) continue;
    return { ...outcome, fields: { ...outcome.fields, ...(excepted && { excepted }), ...(warnings && { warnings }) } };
  }
}

/** Returns the failure of an Action that was edited after it had run. */
function describeEditConflict({ definition }: ActionRun, { frozen }: ActionRecord): Failure {
  const id = definitionId(definition);
  return {
    reason: 'Conflict',
    message: `nothing was written, because another version of ${id} ran on this cluster at ${frozen}: give this one a new name, or first run \`moonsieve remove ${id} --forget\``,
  };
}

export const actionWriter: Writer<ActionWrites> = {
  // Only the Action's record knows what the lost workers had sent, and the result has to say that.
  checksLostWorkers: true,

  async apply(run) {
    const { context, cluster, definition, lockHolder } = run;
    const { operation } = run.definition.writes;
    const record = await readAction(context.db, { definition: definitionId(definition), cluster });
    if (operation.verb === 'Done') return record ? reportCompleted(run, record) : reportDoneUpstream(run);
    if (record && record.hash !== definition.hash) return reportWithoutRecord(run, describeEditConflict(run, record));
    if (record?.rows.every(isSettled)) return reportCompleted(run, record);
    if (operation.verb === 'Invalid') {
      const message = `spec.actionType ${JSON.stringify(operation.actionType)} is not one of Create, Update, Delete`;
      return reportWithoutRecord(run, { reason: 'Invalid', message });
    }
    const expiry =
      !record && lockHolder && checkActionAge(definition.document, measureAge(lockHolder), 'submit it again to run it');
    if (expiry) return { ...reportWithoutRecord(run, expiry), final: true };

    let api: ClusterApi;
    let covered: ActionRun;
    try {
      requireWrites(context);
      const lost = checkLostWorkers(context.workersLost);
      if (lost) throw new MoonsieveError(lost.reason, lost.message);
      api = connectAs(run);
      covered = await addExceptions(run);
    } catch (error) {
      if (hasReason(error, 'RedisUnavailable')) throw error;
      return record && !run.dryRun
        ? reportRecord(run, record, toFailure(error))
        : reportWithoutRecord(run, toFailure(error));
    }
    const save: SaveActionRecord = lockHolder
      ? createActionSaver(context.db, lockHolder, record)
      : async (): Promise<void> => {};
    return record ? continueAction(covered, api, record, save, true) : startAction(covered, api, save);
  },

  /** An Action is never undone, and its record stays. */
  remove: async () => ({}),
};
