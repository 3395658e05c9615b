import { setTimeout as sleep } from 'node:timers/promises';
import type { RequestPoll } from '../../store/requests.ts';
import {
  type Assignment,
  assignmentsOn,
  byIdentity,
  isWatched,
  prepare,
  type Runnable,
  recordAll,
} from '../jobs/assignments.ts';
import { type JobContext, lostWorkerFailure } from '../jobs/context.ts';
import { backoffMs } from '../jobs/timing.ts';
import { firstOf } from './first-of.ts';
import { runRound } from './round.ts';

/** Keeps a watch that always expires at once from becoming a storm of lists. */
const MIN_ROUND_MS = 1000;

async function watchedOn({ db }: JobContext, cluster: string): Promise<Assignment[]> {
  return (await assignmentsOn(db, cluster)).filter(isWatched);
}

/** Returns when a client has submitted, added or dropped one of the cluster's watched definitions. */
async function awaitRequest(
  context: JobContext,
  cluster: string,
  current: readonly Assignment[],
  poll: RequestPoll,
): Promise<void> {
  const summary = (all: readonly Assignment[]): string =>
    JSON.stringify(all.map(({ target }) => [target.definition, target.wanted]));
  for (let seen: string | null | undefined; ; ) {
    const request = await poll(cluster);
    context.signal.throwIfAborted();
    if (request !== seen && summary(await watchedOn(context, cluster)) !== summary(current)) return;
    seen = request;
  }
}

async function keepCurrent(context: JobContext, cluster: string, runnables: readonly Runnable[]): Promise<never> {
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
    const { runnables, failed } = prepare(assignments, await context.db.token(), workersLost);
    await recordAll(context, failed, performance.now());
    if (lostWorkerFailure(workersLost)) {
      await sleep(backoffMs(workersLost), undefined, { signal: context.signal });
      continue;
    }
    await firstOf(context.signal, [
      (signal) => awaitRequest({ ...context, signal }, cluster, assignments, poll),
      ...byIdentity(runnables).map(
        (group) => (signal: AbortSignal) => keepCurrent({ ...context, signal }, cluster, group),
      ),
    ]);
  }
}
