import type { Evaluation } from '../../engine/evaluation.ts';
import { buildRemovedResult, toResultIdentity } from '../../model/build-result.ts';
import { parseClusterId } from '../../model/cluster.ts';
import { expireTargets, type FinishedRun } from '../../store/runs.ts';
import { beginReschedule } from '../../store/schedule.ts';
import { isAnswered } from '../../store/targets.ts';
import {
  type Assignment,
  getDueTime,
  groupByIdentity,
  isWatched,
  needsWriteJob,
  parseAssignments,
  readAssignments,
  toStoredDefinitions,
} from './assignments.ts';
import type { JobContext } from './context.ts';
import { evaluateOnCluster } from './evaluation.ts';
import { saveResults, toFinishedRun } from './finished-runs.ts';

// The `reconcile` job runs the selections that are due on one cluster. It leaves watched selections to the `watch` job and
// definitions that write to the `write` job, and makes sure that those jobs exist.

/** How often a cluster is checked for a watch or write job that has gone missing. */
const JOB_CHECK_MS = 30_000;

export interface ReconcileOptions {
  keepRemovedMs: number;
  /** Enqueues the cluster's job, unless one is waiting. */
  enqueue(queue: 'watch' | 'write'): Promise<void>;
}

function toRemovedRun({ target, record }: Assignment, token: number, keepMs: number): FinishedRun {
  const result = buildRemovedResult(toResultIdentity(record, parseClusterId(target.cluster)));
  return { target, token, cadence: {}, conclude: (_previous, now) => ({ result, due: now + keepMs }) };
}

/** Runs everything that is due on a cluster, and schedules the next such job. Failures are results, and are not thrown. */
export async function reconcile(context: JobContext, cluster: string, options: ReconcileOptions): Promise<void> {
  const { db } = context;
  const started = performance.now();
  const [reschedule, all] = await Promise.all([beginReschedule(db, cluster), readAssignments(context, cluster)]);
  const token = await db.token();
  const now = db.now();
  const assignments = all.filter((assignment) => !isWatched(assignment));
  const dueTimes = assignments.map(({ target }) => getDueTime(target)).filter((time) => time > now);
  if (assignments.length < all.length) {
    await options.enqueue('watch');
    dueTimes.push(now + JOB_CHECK_MS);
  }

  if (assignments.some((it) => needsWriteJob(it) && getDueTime(it.target) <= now)) {
    await options.enqueue('write');
    dueTimes.push(now + JOB_CHECK_MS);
  }

  const due = assignments.filter((it) => !needsWriteJob(it) && getDueTime(it.target) <= now);
  const removing = due.filter(({ target }) => target.desired.removing);
  const removals = removing
    .filter(({ target }) => !isAnswered(target))
    .map((it) => toRemovedRun(it, token, options.keepRemovedMs));
  const { runnables, failed } = parseAssignments(
    due.filter(({ target }) => !target.desired.removing),
    token,
    context.workersLost,
  );

  const save = async (runs: FinishedRun[]): Promise<void> => {
    const saved = await saveResults(context, runs, started);
    // A run is refused when a concurrent job saved first. That job may yet fail to schedule the cluster, so this one does.
    for (const run of runs) dueTimes.push(saved.get(run)?.state?.due ?? now);
  };
  await Promise.all([
    expireTargets(
      db,
      removing.map(({ target }) => target).filter((target) => isAnswered(target)),
    ),
    save([...removals, ...failed]),
    ...groupByIdentity(runnables).map(async (group) => {
      const evaluations = await evaluateOnCluster(context, cluster, toStoredDefinitions(group));
      await save(group.map(({ assignment }, at) => toFinishedRun(assignment, token, evaluations[at] as Evaluation)));
    }),
  ]);
  await reschedule(dueTimes.reduce((a, b) => Math.min(a, b), Number.POSITIVE_INFINITY));
}
