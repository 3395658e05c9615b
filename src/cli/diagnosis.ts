import type { Client, FleetHealth } from '../client/index.ts';
import { formatClusterId } from '../model/cluster.ts';
import { MoonsieveError } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import { DEFAULT_POOL, describeMissingWorker, findPool } from '../model/workers.ts';
import type { ReportedResult } from '../report/results.ts';
import { formatCount } from '../report/text.ts';
import { warn } from './terminal.ts';

// When results are overdue or have no answer yet, the commands ask Redis why. The causes go to stderr, whatever `-o` is.

export function awaitsWorker({ status, overdue }: ReportedResult): boolean {
  return overdue === true || status === 'Provisioning' || status === 'Removing';
}

/** Any other refused write is about this connection, such as a user who may only read, and is no fault of the fleet. */
export function warnIfRedisIsFull({ writeFault = '' }: FleetHealth): boolean {
  const isFull = /Redis is full|\bOOM\b/.test(writeFault);
  if (isFull) warn('Redis is full, so no new answer can be stored: remove definitions, or raise its maxmemory');
  return isFull;
}

/** A Redis that takes no write at all cannot list its living workers, so their absence would be the wrong cause to give. */
export function warnIfRedisTakesNoWrites({ writeFault = '' }: FleetHealth): boolean {
  const takesNoWrites = /\b(NOREPLICAS|MISCONF)\b/.test(writeFault);
  if (takesNoWrites) warn(`no worker can store an answer, or show that it is alive: ${writeFault}`);
  return takesNoWrites;
}

async function warnOfCauses(client: Client, waiting: readonly ReportedResult[]): Promise<void> {
  const [health, registered] = await Promise.all([client.health(), client.listClusters()]);
  if (warnIfRedisTakesNoWrites(health)) return;
  const isFull = warnIfRedisIsFull(health);
  const served = new Set(health.pools.filter(({ workers }) => workers > 0).map(({ name }) => name));
  const poolByCluster = new Map(registered.map((cluster) => [formatClusterId(cluster), findPool(cluster.labels)]));
  const byPool = groupBy(waiting, ({ cluster }) => poolByCluster.get(formatClusterId(cluster)) ?? DEFAULT_POOL);
  let unexplained = 0;
  for (const [pool, results] of byPool) {
    if (served.has(pool)) {
      unexplained += results.filter(({ overdue }) => overdue).length;
      continue;
    }
    const noWorker = 'no worker is alive: start one, with the same Redis and prefix';
    const cause = served.size === 0 && pool === DEFAULT_POOL ? noWorker : describeMissingWorker(pool);
    warn(`${formatCount(results.length, 'result')} cannot be brought up to date, because ${cause}`);
  }
  if (unexplained > 0 && !isFull) {
    const advice = 'their clusters may not be answering, or moonsieve workers may show too much load';
    warn(`${formatCount(unexplained, 'result is', 'results are')} overdue although workers are alive: ${advice}`);
  }
}

/** Warns of whatever keeps workers from answering these results. It never fails the command, whose answer stands without it. */
export async function explainWaiting(client: Client, waiting: readonly ReportedResult[]): Promise<void> {
  if (waiting.length === 0) return;
  try {
    await warnOfCauses(client, waiting);
  } catch (error) {
    if (!(error instanceof MoonsieveError)) throw error;
    warn(`cannot tell whether workers are alive: ${error.message}`);
  }
}

/**
 * Warns of each of `pools` that has no worker, and returns those. Clusters are often registered before any worker has
 * started, so the default pool counts only once another pool has one.
 */
export async function warnOfUnservedPools(client: Client, pools: Iterable<string>): Promise<string[]> {
  const served = new Set((await client.workers()).map(({ pool = DEFAULT_POOL }) => pool));
  const unserved = [...new Set(pools)].filter((pool) => !served.has(pool));
  for (const pool of unserved) if (pool !== DEFAULT_POOL || served.size > 0) warn(describeMissingWorker(pool));
  return unserved;
}
