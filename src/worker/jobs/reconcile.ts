import { buildRemovedResult, toResultIdentity } from '../../model/build-result.ts';
import { parseClusterId } from '../../model/cluster.ts';
import type { Database } from '../../store/database.ts';
import { expireTargets, type FinishedRun } from '../../store/runs.ts';
import { beginReschedule, createRequestPoll, type RequestPoll } from '../../store/schedule.ts';
import { isAnswered } from '../../store/targets.ts';
import {
  type Assignment,
  findNextExpiry,
  getDueTime,
  groupByIdentity,
  isWatched,
  needsWriteJob,
  parseAssignments,
  readAssignments,
} from './assignments.ts';
import type { JobContext } from './context.ts';
import { saveResults } from './finished-runs.ts';
import { formatVersion, RunningSelections } from './running-selections.ts';

// The `reconcile` job runs the selections that are due on one cluster. It leaves watched selections to the `watch` job and
// definitions that write to the `write` job, and makes sure that those jobs exist. A cluster has one such job at a time, so
// while a slow selection keeps the job going, it also takes up whatever is submitted or falls due.

/** How often a cluster is checked for a watch or write job that has gone missing. */
const JOB_CHECK_MS = 30_000;

/** Most jobs end within this time, and so never ask Redis for new requests. */
const QUICK_JOB_MS = 100;

/** A write job sets when its definitions are due next without a request, so a long job looks at those this often. */
const WRITE_CHECK_MS = 1000;

/** The long jobs of one worker share their reads of Redis. */
const requestPolls = new WeakMap<Database, RequestPoll>();

export interface ReconcileOptions {
  keepRemovedMs: number;
  /** Enqueues the cluster's job, unless one is waiting. */
  enqueue(queue: 'watch' | 'write'): Promise<void>;
}

function toRemovedRun({ target, record }: Assignment, token: number, keepMs: number): FinishedRun {
  const result = buildRemovedResult(toResultIdentity(record, parseClusterId(target.cluster)));
  return { target, token, cadence: {}, conclude: (_previous, now) => ({ result, due: now + keepMs }) };
}

/** What a job knows from its latest reading of the cluster's assignments. */
interface ClusterSchedule {
  /** The first of the assignments that were not running falls due at this time. */
  due: number;
  /** A job that is still running reads the assignments again at this time. */
  readAgainAt: number;
  /** This is the token of the latest submit or removal among the assignments. */
  request: number;
  reschedule(due: number): Promise<void>;
}

/**
 * Reads the cluster's assignments and starts those that are due. It abandons the runs of those that were edited or removed,
 * or whose Exceptions have changed.
 */
async function startDueRuns(
  context: JobContext,
  cluster: string,
  options: ReconcileOptions,
  running: RunningSelections,
): Promise<ClusterSchedule> {
  const { db } = context;
  const started = performance.now();
  // A run that is saved during the read may still look due in it, so what counts is what was running before.
  const versions = running.listVersions();
  running.nextDue = Number.POSITIVE_INFINITY;
  const [reschedule, all] = await Promise.all([beginReschedule(db, cluster), readAssignments(context, cluster)]);
  const token = await db.token();
  const now = db.now();
  const unwatched = all.filter((assignment) => !isWatched(assignment));
  const assignments: Assignment[] = [];
  for (const assignment of unwatched) {
    const { definition } = assignment.target;
    if (versions.get(definition) === formatVersion(assignment)) versions.delete(definition);
    else assignments.push(assignment);
  }
  for (const definition of versions.keys()) running.abandon(definition);

  const dueTimes = assignments.map(getDueTime).filter((time) => time > now);
  if (unwatched.length < all.length) {
    await options.enqueue('watch');
    dueTimes.push(now + JOB_CHECK_MS);
  }

  if (assignments.some((it) => needsWriteJob(it) && getDueTime(it) <= now)) {
    await options.enqueue('write');
    dueTimes.push(now + JOB_CHECK_MS);
  }

  const due = assignments.filter((it) => !needsWriteJob(it) && getDueTime(it) <= now);
  const removing = due.filter(({ target }) => target.desired.removing);
  const removals = removing
    .filter(({ target }) => !isAnswered(target))
    .map((it) => toRemovedRun(it, token, options.keepRemovedMs));
  const { runnables, failed } = parseAssignments(
    due.filter(({ target }) => !target.desired.removing),
    token,
    context.workersLost,
  );
  for (const group of groupByIdentity(runnables)) running.start(group, token, started);

  const runs = [...removals, ...failed];
  const expired = removing.map(({ target }) => target).filter((target) => isAnswered(target));
  const [saved] = await Promise.all([saveResults(context, runs, started), expireTargets(db, expired)]);
  // A run is refused when a concurrent job saved first. That job may yet fail to schedule the cluster, so this one does.
  for (const run of runs) dueTimes.push(saved.get(run)?.state?.due ?? now);
  const first = dueTimes.reduce((a, b) => Math.min(a, b), findNextExpiry(unwatched));
  const checkMs = assignments.some(needsWriteJob) ? WRITE_CHECK_MS : JOB_CHECK_MS;
  const request = all.reduce((latest, { target }) => Math.max(latest, target.desired.request), 0);
  return { due: first, readAgainAt: Math.min(first, now + checkMs), request, reschedule };
}

function pollRequest(db: Database, cluster: string): Promise<number> {
  const poll = requestPolls.get(db) ?? createRequestPoll(db);
  requestPolls.set(db, poll);
  return poll(cluster);
}

/** Runs everything that is due on a cluster, and schedules the next such job. Failures are results, and are not thrown. */
export async function reconcile(context: JobContext, cluster: string, options: ReconcileOptions): Promise<void> {
  const { db } = context;
  const running = new RunningSelections(context, cluster);
  try {
    let schedule = await startDueRuns(context, cluster, options, running);
    let seenRequest = schedule.request;
    await running.waitUntilIdle(QUICK_JOB_MS);
    while (!running.isIdle) {
      // A poll that fails is no reason to give up a long run, since Redis may be back before that ends.
      const poll = pollRequest(db, cluster).catch(() => undefined);
      await running.waitUntilIdle(poll);
      const request = running.isIdle ? undefined : await poll;
      if (request === undefined || context.isDraining()) continue;
      if (request === seenRequest && db.now() < Math.min(schedule.readAgainAt, running.nextDue)) continue;
      seenRequest = request;
      schedule = await startDueRuns(context, cluster, options, running);
    }
    await schedule.reschedule(Math.min(schedule.due, running.nextDue));
  } finally {
    running.abandonAll();
  }
}
