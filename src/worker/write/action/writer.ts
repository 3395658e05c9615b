import { randomBytes } from 'node:crypto';
import { carryOut } from '../../../actions/carry-out.ts';
import { chooseMatches, chooseNamed } from '../../../actions/choose.ts';
import { stepOf } from '../../../actions/report.ts';
import type { Acting } from '../../../actions/requests.ts';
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
import { parseClusterId } from '../../../model/cluster.ts';
import { definitionId } from '../../../model/definition.ts';
import { MoonsieveError } from '../../../model/errors.ts';
import type { Failure } from '../../../model/result.ts';
import { toFailure } from '../../../model/status.ts';
import { maskContent } from '../../../secrets/masking.ts';
import { createActionSaver, readAction } from '../../../store/actions.ts';
import type { LockHolder } from '../../../store/write-lock.ts';
import { checkLostWorkers } from '../../jobs/context.ts';
import { requireWrites, type WriteOutcome, type Writer } from '../writer.ts';
import { type ActionRun, recorded, reportCompleted, reportDoneUpstream, unrecorded } from './outcome.ts';
import { createRejudge, selectMatches } from './selection.ts';

/** An Update that loses a race with another writer was refused, so it can read the object and try again. */
const MAX_RACES = 5;

/** An API server gives times to the second. */
const CLOCK_RESOLUTION_MS = 1000;

/** Returns the milliseconds between the submit and this run. Tokens are microseconds on Redis' clock. */
const measureAge = ({ token, target }: LockHolder): number => (token - target.desired.request) / 1000;

function requireAllowed(what: 'user' | 'group', name: string, allowed: readonly string[] = []): void {
  if (allowed.some((it) => (it.endsWith('*') ? name.startsWith(it.slice(0, -1)) : name === it))) return;
  const why = `this worker may not act as the ${what} ${JSON.stringify(name)}: add it to --impersonate-${what}s`;
  throw new MoonsieveError('Forbidden', `nothing was sent, because ${why}`);
}

/** The cluster, as whoever the Action says is acting. Throws Forbidden unless the operator allows all of that identity. */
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

async function choose(run: ActionRun, api: ClusterApi): Promise<ActionRow[] | Failure> {
  const { context, definition } = run;
  const { operation } = run.definition.writes;
  const submitted = operation.verb === 'Create' ? undefined : await findSubmitTime(run, api);
  if ('template' in operation || 'address' in operation) {
    return [await chooseNamed(api, operation, submitted, context.signal)];
  }
  await context.engine.check(definition.spec, listWriteScripts(definition.writes));
  const outcome = await selectMatches(run, api);
  return 'reason' in outcome ? outcome : chooseMatches(definition.spec, run.definition.writes, outcome, submitted);
}

function actingOf(run: ActionRun, api: ClusterApi, { id, frozen }: ActionRecord, resumed: boolean): Acting {
  const { engine, signal, onPrint } = run.context;
  const print = (text: string): void => onPrint(definitionId(run.definition), run.cluster, text);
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
  run: ActionRun,
  api: ClusterApi,
  record: ActionRecord,
  save: SaveActionRecord,
  resumed = false,
): Promise<WriteOutcome> {
  const { operation } = run.definition.writes;
  const settled = record.rows.map(isSettled);
  record.request = run.lockHolder?.target.desired.request;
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

async function begin(run: ActionRun, api: ClusterApi, save: SaveActionRecord): Promise<WriteOutcome> {
  const { operation } = run.definition.writes;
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

function edited({ definition }: ActionRun, { frozen }: ActionRecord): Failure {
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
    if (record && record.hash !== definition.hash) return unrecorded(run, edited(run, record));
    if (record?.rows.every(isSettled)) return reportCompleted(run, record);
    if (operation.verb === 'Invalid') {
      const message = `spec.actionType ${JSON.stringify(operation.actionType)} is not one of Create, Update, Delete`;
      return unrecorded(run, { reason: 'Invalid', message });
    }
    const lapse =
      !record && lockHolder && checkActionAge(definition.document, measureAge(lockHolder), 'submit it again to run it');
    if (lapse) return { ...unrecorded(run, lapse), final: true };

    let api: ClusterApi;
    try {
      requireWrites(context);
      const lost = checkLostWorkers(context.workersLost);
      if (lost) throw new MoonsieveError(lost.reason, lost.message);
      api = connectAs(run);
    } catch (error) {
      return record && !run.dryRun ? recorded(run, record, toFailure(error)) : unrecorded(run, toFailure(error));
    }
    const save: SaveActionRecord = lockHolder
      ? createActionSaver(context.db, lockHolder, record)
      : async (): Promise<void> => {};
    return record ? advance(run, api, record, save, true) : begin(run, api, save);
  },

  /** An Action is never undone, and its record stays. */
  remove: async () => ({}),
};
