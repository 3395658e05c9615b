import { setTimeout as sleep } from 'node:timers/promises';
import { raceTasks } from '../../async/race.ts';
import type { RequestPoll } from '../../store/schedule.ts';
import {
  type Assignment,
  groupByIdentity,
  isWatched,
  type ParsedAssignment,
  parseAssignments,
  readAssignments,
} from '../jobs/assignments.ts';
import { checkLostWorkers, type JobContext } from '../jobs/context.ts';
import { computeBackoffMs, saveResults } from '../jobs/finished-runs.ts';
import type { Confirmer } from './confirmer.ts';
import { runWatchSession, type WatchSessionEnd } from './session.ts';

// The `watch` job keeps one cluster's `watch: true` selections current. It runs one watch session after another for each
// impersonated user, and starts over whenever a client changes which selections there are.

/** Without this gap, a watch that always expires at once would become a storm of lists. */
const MIN_SESSION_MS = 1000;

async function readWatchedAssignments(context: JobContext, cluster: string): Promise<Assignment[]> {
  return (await readAssignments(context, cluster)).filter(isWatched);
}

/** Returns when a client has submitted, added or dropped one of the cluster's watched definitions. */
async function waitForNewAssignments(
  context: JobContext,
  cluster: string,
  current: readonly Assignment[],
  poll: RequestPoll,
): Promise<void> {
  const summarize = (assignments: readonly Assignment[]): string =>
    JSON.stringify(assignments.map(({ target }) => [target.definition, target.desired]));
  for (let seen: number | undefined; ; ) {
    const request = await poll(cluster);
    context.signal.throwIfAborted();
    if (request !== seen && summarize(await readWatchedAssignments(context, cluster)) !== summarize(current)) return;
    seen = request;
  }
}

/** Runs one session after another, until the context's signal aborts. */
async function runSessions(
  context: JobContext,
  cluster: string,
  assignments: readonly ParsedAssignment[],
  confirmer: Confirmer,
): Promise<never> {
  for (let end: WatchSessionEnd | undefined; ; ) {
    const earliest = performance.now() + MIN_SESSION_MS;
    end = await runWatchSession(context, cluster, assignments, confirmer, end);
    context.onWatchSessionEnd(cluster, end.reason);
    await sleep(Math.max(earliest - performance.now(), 0), undefined, { signal: context.signal });
  }
}

/** Runs the cluster's watched definitions, which no other job does, and returns when there are none. */
export async function watchCluster(
  context: JobContext,
  cluster: string,
  poll: RequestPoll,
  confirmer: Confirmer,
): Promise<void> {
  for (let { workersLost } = context; ; workersLost = 0) {
    const assignments = await readWatchedAssignments(context, cluster);
    if (assignments.length === 0) return;
    const { runnables, failed } = parseAssignments(assignments, await context.db.token(), workersLost);
    await saveResults(context, failed, performance.now());
    if (checkLostWorkers(workersLost)) {
      await sleep(computeBackoffMs(workersLost), undefined, { signal: context.signal });
      continue;
    }
    await raceTasks(context.signal, [
      (signal) => waitForNewAssignments({ ...context, signal }, cluster, assignments, poll),
      ...groupByIdentity(runnables).map(
        (group) => (signal: AbortSignal) => runSessions({ ...context, signal }, cluster, group, confirmer),
      ),
    ]);
  }
}
