import pLimit from 'p-limit';
import type { Engine } from '../engine/engine.ts';
import { measureJson } from '../engine/size-limits.ts';
import type { Clusters } from '../kube/clusters.ts';
import { formatClusterId } from '../model/cluster.ts';
import { definitionId } from '../model/definition.ts';
import type { Result } from '../model/result.ts';
import type { JobDelivery } from '../queue/consumer.ts';
import { type ClusterQueue, parseClusterPayload, parseSelectPayload, type QueueName } from '../queue/payloads.ts';
import type { Producer } from '../queue/producer.ts';
import type { Connection } from '../store/connection.ts';
import type { Database } from '../store/database.ts';
import { createRequestPoll, markDue } from '../store/schedule.ts';
import type { Folder } from './folders/folder.ts';
import { WrongPoolError } from './jobs/assignments.ts';
import type { ConcurrencySlot, JobContext } from './jobs/context.ts';
import { reconcile } from './jobs/reconcile.ts';
import { relayToPool } from './jobs/relay.ts';
import { selectOnce } from './jobs/select.ts';
import type { Logger } from './log.ts';
import type { Metrics } from './metrics.ts';
import { createReportHandler } from './policy-reports/job.ts';
import type { Settings } from './settings.ts';
import type { Confirmer } from './watch/confirmer.ts';
import { watchCluster } from './watch/watch-job.ts';
import { executeDryRun } from './write/dry-run.ts';
import { writeCluster } from './write/job.ts';

// This file connects each queue to the function that runs its jobs, and builds the context that those functions get.

/** The long-lived objects of one worker, which all of its jobs share. */
export interface WorkerServices {
  /** The name under which `moonsieve workers` lists it. */
  id: string;
  settings: Settings;
  connection: Connection;
  db: Database;
  producer: Producer;
  engine: Engine;
  clusters: Clusters;
  folders: ReadonlyMap<string, Folder>;
  confirmer: Confirmer;
  logger: Logger;
  metrics?: Metrics;
}

export interface QueueHandler {
  concurrency: number;
  handle: (delivery: JobDelivery) => Promise<unknown>;
}

const MAX_WATCHED_CLUSTERS = 2000;
const MAX_UNTRIMMED_BYTES = 2 ** 20;
const LISTENER_DELAY_MS = 1000;

/**
 * Returns a function that waits for one of `size` slots, first come first served. Watch jobs need it to limit their
 * lists, because they last indefinitely and their queue's concurrency is far too high to do that.
 */
function createSlotPool(size: number): () => Promise<ConcurrencySlot> {
  const limit = pLimit(size);
  return () =>
    new Promise((grant) => {
      void limit(() => new Promise<void>((release) => grant({ onSlow: release, onDone: release })));
    });
}

function logResult(logger: Logger, queue: QueueName, result: Result, durationMs: number): void {
  const { status, reason, failureMessage, attempts, counts } = result;
  const fields = { queue, definition: definitionId(result), cluster: formatClusterId(result.cluster), status, counts };
  const timed = { ...fields, durationMs: Math.round(durationMs) };
  if (reason) logger.warn({ ...timed, reason, failureMessage, attempts }, 'run failed');
  else logger[queue === 'watch' ? 'debug' : 'info'](timed, 'run completed');
}

export function createHandlers(services: WorkerServices): Map<QueueName, QueueHandler> {
  const { settings, connection, db, producer, engine, clusters, logger, metrics } = services;
  const { concurrency, keepRemovedMs, pool } = settings;
  const requestPoll = createRequestPoll(db);
  const acquireWatchSlot = createSlotPool(concurrency);
  const enqueue = (queue: ClusterQueue, cluster: string): Promise<void> =>
    connection.call(() => producer.addForClusters(queue, new Map([[cluster, pool]])));

  const buildJobContext = (
    queue: QueueName,
    { signal, isDraining, workersLost, onHealthy, freeSlot }: JobDelivery,
  ): JobContext => ({
    db,
    pool,
    engine,
    clusters,
    folders: services.folders,
    writing: settings.allowWrites ? settings : undefined,
    secretKey: settings.secretKey,
    signal,
    isDraining,
    workersLost,
    onHealthy,
    onWarning: (cluster, message) => logger.warn({ cluster }, message),
    onWatchSessionEnd: (cluster, reason) => logger.debug({ cluster, endedBy: reason }, 'watch session ended'),
    acquireSlot: queue === 'watch' ? acquireWatchSlot : async () => ({ onSlow: freeSlot }),
    onObjects: (count) => metrics?.countObjects(count),
    onPrint: (definition, cluster, text) => logger.info({ definition, cluster, text }, 'script printed'),
    onResult(result, durationMs) {
      metrics?.countRun(queue, result, durationMs);
      logResult(logger, queue, result, durationMs);
    },
  });

  async function runSelectJob(delivery: JobDelivery): Promise<Result> {
    const [context, payload] = [buildJobContext('select', delivery), parseSelectPayload(delivery.data)];
    const relayed = await relayToPool(services, delivery, payload.cluster);
    if (relayed) return relayed;
    if (payload.dryRun) return executeDryRun(context, payload);
    const done = await selectOnce(context, payload, delivery.attempt);
    return 'result' in done ? done.result : delivery.retryAfter(done.retryAfterMs);
  }

  let untrimmedBytes = 0;
  /** BullMQ copies each result into an event. Large ones are trimmed as soon as a listener has had time to read them. */
  async function select(delivery: JobDelivery): Promise<Result> {
    const result = await runSelectJob(delivery);
    untrimmedBytes += measureJson(result, MAX_UNTRIMMED_BYTES);
    if (untrimmedBytes < MAX_UNTRIMMED_BYTES) return result;
    untrimmedBytes = 0;
    // If this fails, the regular maintenance trims them later.
    const trim = (): void =>
      void connection.call(() => producer.trimSelectEvents(pool, LISTENER_DELAY_MS)).catch(() => {});
    setTimeout(trim, 2 * LISTENER_DELAY_MS).unref();
    return result;
  }

  /** Returns the handler of a queue whose jobs name a cluster. A cluster that has changed pools is left to its new one. */
  const handleCluster =
    (queue: ClusterQueue, run: (context: JobContext, cluster: string) => Promise<void>): QueueHandler['handle'] =>
    async (delivery) => {
      const cluster = parseClusterPayload(delivery.data);
      try {
        await run(buildJobContext(queue, delivery), cluster);
      } catch (error) {
        if (!(error instanceof WrongPoolError)) throw error;
        await markDue(db, cluster);
      }
    };

  const reconcileCluster = handleCluster('reconcile', (context, cluster) =>
    reconcile(context, cluster, { keepRemovedMs, enqueue: (queue) => enqueue(queue, cluster) }),
  );
  const watch = handleCluster('watch', (context, cluster) =>
    watchCluster(context, cluster, requestPoll, services.confirmer),
  );
  const write = handleCluster('write', (context, cluster) => writeCluster(context, cluster, keepRemovedMs));

  const handlers = new Map<QueueName, QueueHandler>([
    ['select', { concurrency, handle: select }],
    ['reconcile', { concurrency, handle: reconcileCluster }],
    ['watch', { concurrency: MAX_WATCHED_CLUSTERS, handle: watch }],
    ['write', { concurrency: settings.writeConcurrency, handle: write }],
  ]);
  if (settings.policyReports) {
    handlers.set('report', { concurrency: settings.writeConcurrency, handle: createReportHandler(services) });
  }
  return handlers;
}
