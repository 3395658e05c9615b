import { randomBytes } from 'node:crypto';
import { carryOut, hasLapsed, isInterruption, type Save } from '../../apply/actions/carry-out.ts';
import { chooseMatches, chooseNamed } from '../../apply/actions/choose.ts';
import { conditionOf, failureIn, resultIn, stepOf } from '../../apply/actions/report.ts';
import type { Acting } from '../../apply/actions/requests.ts';
import type { ClusterApi } from '../../kube/clusters.ts';
import { type ActionRecord, type ActionRow, type ActionWrites, isSettled } from '../../model/action.ts';
import { definitionId } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { hashParts } from '../../model/hash.ts';
import { objectKey } from '../../model/object.ts';
import type { Failure, Outcome } from '../../model/result.ts';
import { failureOf } from '../../model/status.ts';
import { writeScriptsOf } from '../../model/writes.ts';
import { actionSaver, readAction } from '../../store/actions.ts';
import { lostWorkerFailure } from '../context.ts';
import { evaluate } from '../evaluation.ts';
import { connectAs } from './action-identity.ts';
import { requireWrites, type WriteOutcome, type WriteRun, type Writer } from './writer.ts';

/** An Update that loses a race with another writer was refused, so it can read the object and try again. */
const MAX_RACES = 5;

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
    final: !resumable || breached || hasLapsed(record),
    fields: {
      conditions: [conditionOf(operation, failure, changed)],
      result: resultIn(operation, record),
      ...(!failure && done),
    },
  };
}

async function choose(run: WriteRun, api: ClusterApi): Promise<ActionRow[] | Failure> {
  const { context, cluster, definition } = run;
  const { operation } = writesOf(run);
  if ('template' in operation || 'address' in operation) return [await chooseNamed(api, operation, context.signal)];
  await context.engine.check(definition.spec, writeScriptsOf(definition.writes));
  const outcome = (await evaluate(context, cluster, [{ definition }], api, true))[0] as Outcome;
  return 'reason' in outcome ? outcome : chooseMatches(writesOf(run), outcome);
}

function actingOf(run: WriteRun, api: ClusterApi, { id, frozen }: ActionRecord): Acting {
  const { engine, signal, onPrint } = run.context;
  const print = (text: string): void => onPrint(definitionId(run.definition), run.cluster, text);
  return {
    api,
    operation: writesOf(run).operation,
    options: { fieldManager: `moonsieve-action-${id}`, dryRun: run.dryRun, signal },
    transform: (script, object) => engine.transform(script, object, { now: new Date(frozen), signal, onPrint: print }),
  };
}

async function advance(run: WriteRun, api: ClusterApi, record: ActionRecord, save: Save): Promise<WriteOutcome> {
  const { operation } = writesOf(run);
  const settled = record.rows.map(isSettled);
  await carryOut(actingOf(run, api, record), record, save);
  run.context.signal.throwIfAborted();
  if (!run.dryRun) return recorded(run, record);
  const plan = record.rows.filter((_, index) => !settled[index]).map((row) => stepOf(operation, row));
  const [refused] = plan.filter(({ outcome }) => outcome === 'Failed');
  const failure = refused && { reason: refused.reason ?? 'Internal', message: refused.message ?? '' };
  return { failure, fields: { plan, result: record.object } };
}

async function begin(run: WriteRun, api: ClusterApi, save: Save): Promise<WriteOutcome> {
  const { operation } = writesOf(run);
  const races = operation.verb === 'Update' && !operation.template.metadata?.resourceVersion;
  for (let tries = 1; ; tries++) {
    const frozen = new Date().toISOString();
    const rows = await choose(run, api).catch(failureOf);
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
    if (operation.verb === 'Done') return record ? recorded(run, record) : unrecorded(run);
    if (record && record.hash !== definition.hash) return unrecorded(run, edited(run, record));
    if (record?.rows.every(isSettled)) return recorded(run, record);
    if (operation.verb === 'Invalid') {
      const message = `spec.actionType ${JSON.stringify(operation.actionType)} is not one of Create, Update, Delete`;
      return unrecorded(run, { reason: 'Invalid', message });
    }

    let api: ClusterApi;
    try {
      requireWrites(context);
      const lost = lostWorkerFailure(context.workersLost);
      if (lost) throw new MoonsieveError(lost.reason, lost.message);
      api = connectAs(run, writesOf(run));
    } catch (error) {
      return record && !run.dryRun ? recorded(run, record, failureOf(error)) : unrecorded(run, failureOf(error));
    }
    const save: Save = claim ? actionSaver(context.db, claim, record) : async (): Promise<void> => {};
    return record ? advance(run, api, record, save) : begin(run, api, save);
  },

  /** An Action is never undone, and its record stays. */
  remove: async () => ({}),
};
