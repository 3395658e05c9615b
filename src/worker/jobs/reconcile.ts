import { parseClusterId } from '../../model/cluster.ts';
import type { Outcome } from '../../model/result.ts';
import { buildRemovedResult, toResultIdentity } from '../../model/status.ts';
import { expireTargets, type FinishedRun } from '../../store/runs.ts';
import { beginReschedule } from '../../store/schedule.ts';
import { isAnswered } from '../../store/targets.ts';
import {
  type Assignment,
  getDueTime,
  groupByIdentity,
  isWatched,
  isWriting,
  parseAssignments,
  readAssignments,
  saveResults,
  toFinishedRun,
} from './assignments.ts';
import type { JobContext } from './context.ts';
import { evaluateOn } from './evaluation.ts';

/** How often a cluster is checked for a watch or write job that has gone missing. */
const JOB_CHECK_MS = 30_000;

export interface ReconcileOptions {
  keepRemovedMs: number;
  /** Enqueues the cluster's job, unless one is waiting. */
  enqueue(queue: 'watch' | 'write'): Promise<void>;
}

function removalOf({ target, record }: Assignment, token: number, keepMs: number): FinishedRun {
  const result = buildRemovedResult(toResultIdentity(record, parseClusterId(target.cluster)));
  return { target, token, conclude: () => ({ result, due: Date.now() + keepMs }) };
}

/** Runs everything that is due on a cluster, and schedules its next visit. Failures are results, and are not thrown. */
export async function reconcile(context: JobContext, cluster: string, options: ReconcileOptions): Promise<void> {
  const { db } = context;
  const started = performance.now();
  const [reschedule, all] = await Promise.all([beginReschedule(db, cluster), readAssignments(db, cluster)]);
  const token = await db.token();
  const now = Date.now();
  const assignments = all.filter((assignment) => !isWatched(assignment));
  const dueTimes = assignments.map(({ target }) => getDueTime(target)).filter((time) => time > now);
  if (assignments.length < all.length) {
    await options.enqueue('watch');
    dueTimes.push(now + JOB_CHECK_MS);
  }

  if (assignments.some((it) => isWriting(it) && getDueTime(it.target) <= now)) {
    await options.enqueue('write');
    dueTimes.push(now + JOB_CHECK_MS);
  }

  const due = assignments.filter((it) => !isWriting(it) && getDueTime(it.target) <= now);
  const removing = due.filter(({ target }) => target.desired.removing);
  const removals = removing
    .filter(({ target }) => !isAnswered(target))
    .map((it) => removalOf(it, token, options.keepRemovedMs));
  const { runnables, failed } = parseAssignments(
    due.filter(({ target }) => !target.desired.removing),
    token,
    context.workersLost,
  );

  const record = async (runs: FinishedRun[]): Promise<void> => {
    const recorded = await saveResults(context, runs, started);
    // The twin that got in first may be the one whose scheduling is refused, so a refused target is looked at again.
    for (const run of runs) dueTimes.push(recorded.get(run)?.state?.due ?? now);
  };
  await Promise.all([
    expireTargets(
      db,
      removing.map(({ target }) => target).filter((target) => isAnswered(target)),
    ),
    record([...removals, ...failed]),
    ...groupByIdentity(runnables).map(async (group) => {
      const outcomes = await evaluateOn(context, cluster, group);
      await record(group.map(({ assignment }, index) => toFinishedRun(assignment, token, outcomes[index] as Outcome)));
    }),
  ]);
  await reschedule(dueTimes.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY));
}
