import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { withDeadline } from '../async/cancellation.ts';
import { Engine } from '../engine/engine.ts';
import { Clusters } from '../kube/clusters.ts';
import type { MoonsieveError } from '../model/errors.ts';
import { Consumer } from '../queue/consumer.ts';
import type { QueueName } from '../queue/payloads.ts';
import { Producer } from '../queue/producer.ts';
import { Connection } from '../store/connection.ts';
import { openDatabase } from '../store/database.ts';
import { checkEviction, checkEvictionAtStart } from '../store/memory.ts';
import { Folder } from './folders/folder.ts';
import { followFolders } from './folders/follow.ts';
import { createHandlers } from './handlers.ts';
import { createErrorLog, createLogger, truncateLongFields } from './log.ts';
import { createMetrics } from './metrics.ts';
import { serveProbes } from './probes.ts';
import { createWorkerId, runRoutines } from './routines.ts';
import { parseSettings, type WorkerOptions } from './settings.ts';
import { Confirmer } from './watch/confirmer.ts';

// This file starts and stops a worker: its connections, its sandbox engine, its probes and a consumer for each queue.

export interface Worker {
  /** The port of the metrics and probes, if `listen` was given. */
  readonly port?: number;
  /** It resolves if the worker stops by itself, which it does on connecting to a Redis that is set to evict keys. */
  readonly refused: Promise<MoonsieveError>;
  /** Lets running jobs finish within the grace period, and requeues the rest. It returns even if Redis is down. */
  close(): Promise<void>;
}

const CLOSE_DEADLINE_MS = 1000;

/**
 * Starts a worker. Rejects if an option, the kubeconfig or the receivers' file is invalid, or if Redis is set to evict keys.
 * If Redis is down, the worker starts and keeps trying to connect.
 */
export async function startWorker(options: WorkerOptions): Promise<Worker> {
  const settings = parseSettings(options);
  const { listen, concurrency, pool, notify } = settings;
  const logger = truncateLongFields(settings.logger ?? createLogger());
  const notifier = notify === undefined ? undefined : await (await import('./notifier.ts')).createNotifier(notify);
  const clusters = new Clusters(settings);
  const { names: contexts } = await clusters.listContexts();
  const folders = new Map<string, Folder>();
  for (const [cluster, files] of settings.folders ?? []) folders.set(cluster, await Folder.open(files));

  const connection = new Connection(settings);
  const refusal = await checkEvictionAtStart(connection);
  if (refusal) {
    connection.close();
    throw refusal;
  }
  // BullMQ's traffic has its own connection, so that writing a large result cannot delay the renewal of locks.
  const queueConnection = connection.duplicate();
  const db = openDatabase(connection);
  const producer = new Producer(connection.redis, connection.prefix, () => db.now());
  const engine = new Engine(settings);
  const metrics = listen && createMetrics(pool);
  const consumers = new Map<QueueName, Consumer>();
  const logError = createErrorLog(logger);
  const onError = (error: unknown): void => {
    if (!connection.closed.aborted) logError(error);
  };
  let server: Server | undefined;
  let closing: Promise<void> | undefined;

  const stopping = new AbortController();
  let routines = Promise.resolve();

  let refuse: (error: MoonsieveError) => void = () => {};
  const refused = new Promise<MoonsieveError>((resolve) => {
    refuse = resolve;
  });
  async function stopIfEvicting(): Promise<void> {
    const error = await checkEviction(connection);
    if (!error || closing) return;
    onError(error);
    closing = shutDown();
    await closing;
    refuse(error);
  }
  const onReady = (): void => void stopIfEvicting().catch(onError);
  connection.redis.on('ready', onReady);

  async function shutDown(): Promise<void> {
    stopping.abort();
    connection.redis.off('ready', onReady);
    // A watch never finishes by itself, so it is handed to another worker at once.
    await Promise.all([
      ...Array.from(consumers, ([name, it]) => it.close(name === 'watch' ? 0 : settings.gracePeriodMs)),
      notifier?.close(settings.gracePeriodMs),
    ]);
    clusters.close();
    await Promise.all([
      engine.close(),
      withDeadline(
        routines.then(() => producer.close()),
        CLOSE_DEADLINE_MS,
        () => {},
      ),
    ]);
    queueConnection.close();
    connection.close();
    server?.close().closeAllConnections();
  }

  if (listen && metrics) {
    const isStopping = (): boolean => closing !== undefined;
    server = await serveProbes({ pool, connection, db, producer, consumers, metrics, isStopping }, listen).catch(
      async (error) => {
        await shutDown();
        throw error;
      },
    );
  }
  engine.warm();
  const shared = {
    redis: queueConnection.redis,
    prefix: connection.prefix,
    pool,
    lockMs: settings.lockDurationMs,
    onError,
  };
  const id = createWorkerId();
  const services = {
    id,
    settings,
    connection,
    db,
    producer,
    engine,
    clusters,
    folders,
    confirmer: new Confirmer(db),
    logger,
    metrics,
  };
  for (const [name, { handle, concurrency }] of createHandlers(services)) {
    consumers.set(name, new Consumer(name, handle, { ...shared, concurrency, onStalled: metrics?.countTakeOver }));
  }
  notifier?.start(services, shared);
  routines = runRoutines(services, consumers, { signal: stopping.signal, onError });
  void followFolders(services, { signal: stopping.signal, onError });

  const port = (server?.address() as AddressInfo | undefined)?.port;
  logger.info(
    { id, prefix: connection.prefix, ...(pool && { pool }), concurrency, contexts: contexts.length, port },
    'worker started',
  );
  if (contexts.length === 0 && folders.size === 0)
    logger.warn({}, 'there is no kubeconfig context, so every job will fail: see --kubeconfig');
  return {
    port,
    refused,
    close() {
      closing ??= shutDown();
      return closing;
    },
  };
}
