import { setTimeout as sleep } from 'node:timers/promises';
import type { RequestPoll } from '../../store/schedule.ts';
import {
  type Assignment,
  groupByIdentity,
  isWatched,
  type ParsedAssignment,
  parseAssignments,
  readAssignments,
  saveResults,
} from '../jobs/assignments.ts';
import { checkLostWorkers, type JobContext } from '../jobs/context.ts';
import { computeBackoffMs } from '../jobs/timing.ts';
import { firstOf } from './first-of.ts';
import { runRound } from './round.ts';

/** Keeps a watch that always expires at once from becoming a storm of lists. */
const MIN_ROUND_MS = 1000;

async function watchedOn({ db }: JobContext, cluster: string): Promise<Assignment[]> {
  return (await readAssignments(db, cluster)).filter(isWatched);
}

/** Returns when a client has submitted, added or dropped one of the cluster's watched definitions. */
async function awaitRequest(
  context: JobContext,
  cluster: string,
  current: readonly Assignment[],
  poll: RequestPoll,
): Promise<void> {
  const summary = (all: readonly Assignment[]): string =>
    JSON.stringify(all.map(({ target }) => [target.definition, target.desired]));
  for (let seen: number | undefined; ; ) {
    const request = await poll(cluster);
    context.signal.throwIfAborted();
    if (request !== seen && summary(await watchedOn(context, cluster)) !== summary(current)) return;
    seen = request;
  }
}

async function keepCurrent(
  context: JobContext,
  cluster: string,
  runnables: readonly ParsedAssignment[],
): Promise<never> {
  for (let probe = false; ; ) {
    const earliest = performance.now() + MIN_ROUND_MS;
    probe = await runRound(context, cluster, runnables, probe);
    await sleep(Math.max(earliest - performance.now(), 0), undefined, { signal: context.signal });
  }
}

/** The `watch` job: it alone runs the cluster's watched definitions, and ends when there are none. */
export async function watchCluster(context: JobContext, cluster: string, poll: RequestPoll): Promise<void> {
  for (let { workersLost } = context; ; workersLost = 0) {
    const assignments = await watchedOn(context, cluster);
    if (assignments.length === 0) return;
    const { runnables, failed } = parseAssignments(assignments, await context.db.token(), workersLost);
    await saveResults(context, failed, performance.now());
    if (checkLostWorkers(workersLost)) {
      await sleep(computeBackoffMs(workersLost), undefined, { signal: context.signal });
      continue;
    }
    await firstOf(context.signal, [
      (signal) => awaitRequest({ ...context, signal }, cluster, assignments, poll),
      ...groupByIdentity(runnables).map(
        (group) => (signal: AbortSignal) => keepCurrent({ ...context, signal }, cluster, group),
      ),
    ]);
  }
}
