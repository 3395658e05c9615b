import { randomBytes } from 'node:crypto';
import { createRequire } from 'node:module';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { WorkerInfo } from '../model/workers.ts';
import type { Consumer } from '../queue/consumer.ts';
import type { QueueName } from '../queue/payloads.ts';
import { createFeedTrimmer } from '../store/feed.ts';
import { readClusterPools } from '../store/registry.ts';
import { claimDueClusters } from '../store/schedule.ts';
import { sampleTrend } from '../store/trend.ts';
import { registerWorker, unregisterWorker } from '../store/workers.ts';
import type { WorkerServices } from './handlers.ts';
import { createReportTrigger } from './policy-reports/triggers.ts';
import { balanceWatches } from './watch/balance.ts';

// Every worker does these things on timers of its own, and not as jobs: it enqueues the clusters that are due, trims the
// feed, says that it is alive, confirms its watched results, evens out the watches, samples the trend, and clears away old
// one-shot jobs. So no worker can stop them for the others. With `--policy-reports` it also enqueues the clusters whose
// reports need a look.

const TICK_MS = 500;
const MAX_HEARTBEAT_MS = 2000;
const CONFIRM_MS = 3000;
const BALANCE_MS = 1000;
const REPORTS_MS = 1000;
const CLEAN_UP_MS = 10_000;
const TREND_MS = 20_000;

/** Calls `work` again and again, with a pause between, until the signal aborts. */
export async function repeat(
  pauseMs: number,
  work: () => Promise<unknown>,
  { signal, onError }: { signal: AbortSignal; onError: (error: unknown) => void },
): Promise<void> {
  while (!signal.aborted) {
    await work().catch(onError);
    await sleep(pauseMs, undefined, { signal }).catch(() => {});
  }
}

export function createWorkerId(): string {
  return `${hostname()}-${randomBytes(3).toString('hex')}`;
}

function createWorkerDescriber(
  { id, settings, db }: WorkerServices,
  consumers: ReadonlyMap<QueueName, Consumer>,
): () => WorkerInfo {
  const { version } = createRequire(import.meta.url)('#package') as { version: string };
  const { pool, allowWrites = false, sourceNamespaces, impersonateUsers, impersonateGroups, concurrency } = settings;
  let startTime: string | undefined;
  return () => {
    const lastSeenTime = new Date(db.now()).toISOString();
    startTime ??= lastSeenTime;
    return {
      id,
      host: hostname(),
      pid: process.pid,
      version,
      ...(pool && { pool }),
      startTime,
      lastSeenTime,
      allowWrites,
      sourceNamespaces,
      impersonateUsers,
      impersonateGroups,
      hasSecretKey: settings.secretKey !== undefined,
      ...(settings.policyReports && { policyReports: true }),
      concurrency,
      jobs: Object.fromEntries(Array.from(consumers, ([name, consumer]) => [name, consumer.activeJobs])),
    };
  };
}

/** Runs the routines until the signal aborts, and then takes the worker off the list of those that are alive. */
export async function runRoutines(
  services: WorkerServices,
  consumers: ReadonlyMap<QueueName, Consumer>,
  options: { signal: AbortSignal; onError: (error: unknown) => void },
): Promise<void> {
  const { id, settings, connection, db, producer, confirmer } = services;
  const { pool, lockDurationMs, keepEvents, keepEventsMb } = settings;
  const trimFeed = createFeedTrimmer(connection, db, { count: keepEvents, bytes: keepEventsMb * 2 ** 20 });
  const describeWorker = createWorkerDescriber(services, consumers);

  async function enqueueDueClusters(): Promise<void> {
    const pools = await readClusterPools(db, await claimDueClusters(db));
    await connection.call(() => producer.addForClusters('reconcile', pools));
  }

  const enqueueReports = createReportTrigger(db, pool, (pools) =>
    connection.call(() => producer.addForClusters('report', pools)),
  );

  async function stayRegistered(): Promise<void> {
    const pauseMs = Math.min(lockDurationMs / 3, MAX_HEARTBEAT_MS);
    await repeat(pauseMs, () => registerWorker(db, describeWorker, lockDurationMs), options);
    await unregisterWorker(db, id).catch(options.onError);
  }

  /** It waits first, so that a fleet which has just been started is not recorded as having no answers. */
  async function keepTrend(): Promise<void> {
    await sleep(TREND_MS, undefined, { signal: options.signal }).catch(() => {});
    await repeat(TREND_MS, () => sampleTrend(db, options.signal), options);
  }

  await Promise.all([
    stayRegistered(),
    keepTrend(),
    repeat(TICK_MS, enqueueDueClusters, options),
    repeat(TICK_MS, trimFeed, options),
    repeat(TICK_MS, async () => confirmer.stalls.tick(), options),
    repeat(CONFIRM_MS, () => confirmer.confirmAll(), options),
    repeat(BALANCE_MS, () => balanceWatches(services, consumers.get('watch') as Consumer), options),
    repeat(CLEAN_UP_MS, () => connection.call(() => producer.removeOldSelects(pool)), options),
    ...(settings.policyReports ? [repeat(REPORTS_MS, enqueueReports, options)] : []),
  ]);
}
