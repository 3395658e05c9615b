import { getKind } from '../../kinds/registry.ts';
import { toResultIdentity } from '../../model/build-result.ts';
import { parseClusterId } from '../../model/cluster.ts';
import type { ActionPlan } from '../../model/plan.ts';
import type { Failure, Result } from '../../model/result.ts';
import { dateMatches } from '../../model/since.ts';
import { readPlan } from '../../store/action-plans.ts';
import { readDefinitions } from '../../store/definitions.ts';
import { createCoverageFinder, followsExceptions, readExceptions } from '../../store/exceptions.ts';
import { type TargetId } from '../../store/layout.ts';
import { NEVER } from '../../store/records.ts';
import { expireTargets, type FinishedRun } from '../../store/runs.ts';
import { markDue } from '../../store/schedule.ts';
import { isAnswered, isRemoved, readTargets, type Target } from '../../store/targets.ts';
import { acquireWriteLock } from '../../store/write-lock.ts';
import {
  type Assignment,
  getDueTime,
  isReadable,
  needsWriteJob,
  parseAssignments,
  readAssignments,
} from '../jobs/assignments.ts';
import type { JobContext } from '../jobs/context.ts';
import { computeNextRunTime, saveResults } from '../jobs/finished-runs.ts';
import { checkRoom } from '../jobs/full-redis.ts';
import type { WriteOutcome } from './writer.ts';
import { buildWriteResult, findWriter, runWriter } from './writers.ts';

// The `write` job runs the definitions that write to one cluster. It is the same for every kind: it takes the target's
// write lock, hands the run to the kind's writer, and saves the outcome as a result.

/** After this long on one target, the job makes room for another cluster's. */
const SLOW_MS = 5000;

const isDue = (it: Assignment, now: number): boolean => needsWriteJob(it) && getDueTime(it) <= now;

/**
 * Returns true if the previous failure should stay on show while the run waits. Otherwise a set that never becomes
 * ready would show its failure only for the moment between two waits.
 */
function keepsShowingFailure(target: Target, previous: Result | undefined): true | undefined {
  const shown = isAnswered(target) && (!target.state?.waiting || target.state.failing);
  return (shown && (previous?.reason === 'Timeout' || previous?.reason === 'NotReady')) || undefined;
}

/** Describes to the store what result a writer's outcome gives, and when the target is due again. */
function describeFinishedRun(
  { target, record, coverage }: Assignment,
  token: number,
  outcome: WriteOutcome,
  keepRemovedMs: number,
): FinishedRun {
  const { desired, state, cluster } = target;
  return {
    target,
    token,
    cadence: record,
    impersonate: record.impersonate,
    writes: true,
    exceptions: coverage?.hash,
    report: { action: outcome.action, run: outcome.run },
    commands: outcome.commands,
    conclude(previous, now) {
      if (outcome.waitMs !== undefined)
        return { due: now + outcome.waitMs, failing: keepsShowingFailure(target, previous) };
      const result = buildWriteResult(
        toResultIdentity(record, parseClusterId(cluster)),
        outcome,
        Boolean(desired.removing),
        previous,
      );
      if (result.status === 'Removed') return { result, due: now + keepRemovedMs };
      if (!result.reason) result.lastSuccessTime ??= new Date(now).toISOString();
      else if (!outcome.isVerdict)
        result.attempts = 1 + (state?.generation === desired.generation ? (previous?.attempts ?? 0) : 0);
      // A failure that kept the writer from running, such as a full Redis, changes nothing about the runs.
      if (record.schedule && !result.schedule && previous?.schedule && state?.generation === desired.generation) {
        const { conditions, result: lastItems, schedule } = previous;
        Object.assign(result, { conditions, result: lastItems, schedule: { ...schedule, waitingCount: undefined } });
      }
      const next = computeNextRunTime(outcome.isVerdict ? {} : result, cluster, now, record.intervalMs);
      return {
        result: dateMatches(result, previous, now),
        due: outcome.final ? NEVER : Math.min(next, outcome.dueBy ?? next),
      };
    },
  };
}

/** Returns the plan that an Action must keep to, if it has one, or the failure of one that should have a plan and has none. */
async function findPlan(
  { db }: JobContext,
  { target, record }: Assignment,
): Promise<{ plan?: ActionPlan; failure?: Failure }> {
  if (!getKind(record).runOnce || target.desired.removing) return {};
  const found = await readPlan(db, target);
  if (found.plan || found.failure || !record.planned) return found;
  const why = `${target.definition} was submitted with a plan, and ${target.cluster} was not among its targets then`;
  return { failure: { reason: 'Conflict', message: `nothing was written, because ${why}: submit it again` } };
}

/** Runs one target if it is still due. It is read again, because the targets before it may have taken long. */
async function writeTarget(context: JobContext, id: TargetId, keepRemovedMs: number): Promise<void> {
  const { db } = context;
  const started = performance.now();
  const token = await db.token();
  const [target] = await readTargets(db, [id]);
  const record = (await readDefinitions(db, [id.definition])).get(id.definition);
  if (!target || !record || !isReadable({ target, record })) return;
  const exceptions = followsExceptions(record) ? await readExceptions(db) : undefined;
  const coverage = exceptions && createCoverageFinder(exceptions, db.now())(record, target);
  if (!isDue({ target, record, coverage }, db.now())) return;
  if (isRemoved(target)) return expireTargets(db, [target]);
  const lock = await acquireWriteLock(db, target, token);
  if (!lock) return;

  const { progress, save, confirm } = lock;
  const workersLost = findWriter(record)?.checksLostWorkers ? 0 : context.workersLost;
  const { runnables, failed: runs } = parseAssignments([{ target, record, coverage }], token, workersLost);
  for (const { assignment, definition } of runnables) {
    const { plan, failure: planFailure } = await findPlan(context, assignment);
    const run = {
      context,
      cluster: id.cluster,
      definition,
      plan,
      progress,
      save,
      confirm,
      lockHolder: { target, token },
      dryRun: false,
    };
    const { removing, orphan } = target.desired;
    // A removal goes ahead on a full Redis, since it makes room, and one that deletes nothing needs no progress.
    const obstacle =
      (orphan ? undefined : lock.unreadable) ?? planFailure ?? (removing ? undefined : await checkRoom(db));
    const outcome = obstacle ? { failure: obstacle } : await runWriter(run, target.desired);
    if (outcome.failure?.reason === 'Cancelled') return;
    runs.push(describeFinishedRun(assignment, token, outcome, keepRemovedMs));
  }
  await saveResults(context, runs, started);
}

/**
 * Runs the cluster's due definitions that write, one at a time and in order of name. Removals go first, since they free
 * objects that another set may want. A failure is saved as a result, and is not thrown.
 */
export async function writeCluster(context: JobContext, cluster: string, keepRemovedMs: number): Promise<void> {
  const due = (await readAssignments(context, cluster))
    .filter((it) => isDue(it, context.db.now()))
    .map(({ target }) => target);
  due.sort((a, b) => Number(b.desired.removing ?? false) - Number(a.desired.removing ?? false));
  const { onSlow, onDone } = await context.acquireSlot();
  const slow = setTimeout(onSlow, SLOW_MS);
  try {
    for (const target of due) {
      // The next job finds the rest still due.
      if (context.isDraining()) break;
      slow.refresh();
      await writeTarget(context, target, keepRemovedMs);
    }
  } finally {
    clearTimeout(slow);
    onDone?.();
  }
  await markDue(context.db, cluster);
}
