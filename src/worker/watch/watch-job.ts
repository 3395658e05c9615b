import { setTimeout as sleep } from 'node:timers/promises';
import { forwardAbort, untilAborted } from '../../async/cancellation.ts';
import { HandOver } from '../../queue/offers.ts';
import type { RequestPoll } from '../../store/schedule.ts';
import { type Assignment, findNextExpiry, isWatched, readAssignments } from '../jobs/assignments.ts';
import { checkLostWorkers, type JobContext } from '../jobs/context.ts';
import { computeBackoffMs } from '../jobs/finished-runs.ts';
import { ClusterWatch } from './cluster-watch.ts';
import type { Confirmer } from './confirmer.ts';

// The `watch` job keeps one cluster's `watch: true` selections current. It follows what clients submit and remove, and
// passes that on to a ClusterWatch.

/** The assignments are read this often even if no client has asked, since a stored record can be damaged or repaired. */
const REREAD_MS = 30_000;

async function readWatchedAssignments(context: JobContext, cluster: string): Promise<Assignment[]> {
  return (await readAssignments(context, cluster)).filter(isWatched);
}

/** Keeps `watch` in step with the cluster's watched definitions, and returns when there are none. */
async function followAssignments(
  context: JobContext,
  cluster: string,
  poll: RequestPoll,
  watch: ClusterWatch,
): Promise<void> {
  const { signal, workersLost } = context;
  if (checkLostWorkers(workersLost)) {
    await watch.update(await readWatchedAssignments(context, cluster), workersLost);
    await sleep(computeBackoffMs(workersLost), undefined, { signal });
    await watch.stop();
  }
  for (let seen: number | undefined; ; ) {
    const rereadAt = performance.now() + REREAD_MS;
    watch.isOutdated = false;
    const assignments = await readWatchedAssignments(context, cluster);
    if (assignments.length === 0) return;
    await watch.update(assignments, 0);
    const [before, expiry] = [seen, findNextExpiry(assignments)];
    do {
      seen = await untilAborted(poll(cluster), signal);
    } while (seen === before && !watch.isOutdated && performance.now() < rereadAt && context.db.now() < expiry);
  }
}

/** Runs the cluster's watched definitions, which no other job does, and returns when there are none. */
export async function watchCluster(
  job: JobContext,
  cluster: string,
  poll: RequestPoll,
  confirmer: Confirmer,
): Promise<void> {
  const controller = new AbortController();
  const abort = (reason: unknown): void => controller.abort(reason);
  const stopForwarding = forwardAbort(job.signal, abort);
  const context = { ...job, signal: controller.signal };
  const watch = new ClusterWatch(context, cluster, confirmer, abort);
  try {
    await followAssignments(context, cluster, poll, watch);
  } finally {
    stopForwarding();
    controller.abort();
    await watch.stop({ isHandOver: job.signal.reason instanceof HandOver });
  }
}
