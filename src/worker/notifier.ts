import { Counter, Gauge, Registry } from 'prom-client';
import { withDeadline } from '../async/cancellation.ts';
import type { ReceiverProgress } from '../model/receivers.ts';
import { openEndpoint } from '../notify/http.ts';
import { ensureProgress, isDue, type ReceiverContext, runNotifyJob, SENDERS } from '../notify/job.ts';
import { type Receiver, readReceiversFile } from '../notify/receivers-file.ts';
import { Consumer, type ConsumerOptions } from '../queue/consumer.ts';
import { openNotifyQueue } from '../queue/notify-queue.ts';
import type { WorkerServices } from './handlers.ts';
import { repeat } from './routines.ts';

// This file runs the receivers of `--notify` in a worker: for each, a timer that enqueues a job when one is due, the
// consumer of its queue, and its log lines and metrics. A worker without the flag never loads it.

const TICK_MS = 250;
const CLOSE_DEADLINE_MS = 1000;

type QueueOptions = Omit<ConsumerOptions, 'concurrency'>;

export interface Notifier {
  start(services: WorkerServices, options: QueueOptions): void;
  /** Gives requests that are under way `graceMs` to finish. */
  close(graceMs: number): Promise<void>;
}

interface ReceiverMetrics {
  countDelivery: () => void;
  countFailure: () => void;
  countLoss: () => void;
  /** Without `progress`, which is when Redis does not answer, the gauges are left out. */
  report: (progress: ReceiverProgress | undefined, now: number) => void;
}

function createMetrics(registry: Registry): (receiver: string) => ReceiverMetrics {
  const configure = (
    name: string,
    help: string,
  ): { name: string; help: string; labelNames: string[]; registers: Registry[] } => ({
    name: `moonsieve_${name}`,
    help,
    labelNames: ['receiver'],
    registers: [registry],
  });
  const delivered = new Counter(configure('notifications_total', 'Requests that a receiver accepted.'));
  const failed = new Counter(configure('notification_failures_total', 'Tries to notify that failed.'));
  const lost = new Counter(configure('notification_losses_total', 'Times that undelivered events left the feed.'));
  const up = new Gauge(configure('notification_receiver_up', 'Whether the last try at a receiver succeeded.'));
  const delay = new Gauge(configure('notification_delay_seconds', 'The age of the oldest undelivered change.'));
  return (receiver) => {
    const labels = { receiver };
    for (const counter of [delivered, failed, lost]) counter.inc(labels, 0);
    return {
      countDelivery: () => delivered.inc(labels),
      countFailure: () => failed.inc(labels),
      countLoss: () => lost.inc(labels),
      report(progress, now) {
        for (const gauge of [up, delay]) gauge.remove(labels);
        if (!progress) return;
        up.set(labels, progress.failures ? 0 : 1);
        delay.set(labels, Math.max(now - (progress.waitingSince ?? now), 0) / 1000);
      },
    };
  };
}

/** Starts one receiver's timer and consumer, and returns the function that stops them. */
function serveReceiver(
  { connection, db, logger }: WorkerServices,
  options: QueueOptions,
  base: Pick<ReceiverContext, 'receiver' | 'endpoint' | 'findStartTime'>,
  metrics: ReceiverMetrics,
): Notifier['close'] {
  const { name } = base.receiver;
  const context: ReceiverContext = {
    ...base,
    db,
    onDelivered() {
      metrics.countDelivery();
      logger.debug({ receiver: name }, 'notification delivered');
    },
    onFailed(cause, failures) {
      metrics.countFailure();
      logger.warn({ receiver: name, cause, failures }, 'notification failed, and will be tried again');
    },
    onEventsLost() {
      metrics.countLoss();
      logger.error({ receiver: name }, 'events left the feed before they were delivered: see --keep-events-mb');
    },
  };
  const queue = openNotifyQueue(connection.redis, connection.prefix, name);
  const consumer = new Consumer('notify', (job) => runNotifyJob(context, job), {
    ...options,
    pool: name,
    concurrency: 1,
  });

  async function enqueueIfDue(): Promise<void> {
    let progress: ReceiverProgress | undefined;
    try {
      progress = await ensureProgress(context);
    } finally {
      metrics.report(progress, db.now());
    }
    if (progress && isDue(context, progress)) await connection.call(() => queue.add(db.now()));
  }

  const stopping = new AbortController();
  const timer = repeat(TICK_MS, enqueueIfDue, { signal: stopping.signal, onError: options.onError });
  return async (graceMs) => {
    stopping.abort();
    const closeQueue = timer.then(() => queue.close());
    await Promise.all([consumer.close(graceMs), withDeadline(closeQueue, CLOSE_DEADLINE_MS, () => {})]);
    await base.endpoint.close();
  };
}

/** Reads the receivers' file, and sends nothing yet. Throws Invalid. */
export async function createNotifier(file: string): Promise<Notifier> {
  const created = performance.now();
  const resolveUrl = ({ type, url }: Receiver): URL => SENDERS[type].resolveUrl(url);
  const receivers = (await readReceiversFile(file)).map((receiver) => ({
    receiver,
    endpoint: openEndpoint(resolveUrl(receiver)),
  }));
  let stops: Notifier['close'][] = [];
  return {
    start(services, options) {
      services.logger.info({ receivers: receivers.map(({ receiver }) => receiver.name) }, 'notifying');
      const findStartTime = (): number => Math.floor(services.db.now() - (performance.now() - created));
      const createReceiverMetrics = createMetrics(services.metrics?.registry ?? new Registry());
      stops = receivers.map((it) =>
        serveReceiver(services, options, { ...it, findStartTime }, createReceiverMetrics(it.receiver.name)),
      );
    },
    async close(graceMs) {
      await Promise.all(stops.map((stop) => stop(graceMs)));
    },
  };
}
