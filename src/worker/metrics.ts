import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { REASONS, type Reason } from '../model/errors.ts';
import type { Result } from '../model/result.ts';
import type { FleetHealth } from '../model/workers.ts';
import { QUEUE_NAMES, type QueueName } from '../queue/payloads.ts';
import type { Backlog } from '../queue/producer.ts';

// This file defines the Prometheus metrics that a worker and the controller serve at /metrics.

/** Figures that are read from Redis, so every worker of a pool reports the same ones. */
export interface FleetStats extends FleetHealth {
  backlogs: Map<QueueName, Backlog>;
}

export interface Metrics {
  /** A part of the worker that has metrics of its own registers them here. */
  registry: Registry;
  countObjects: (count: number) => void;
  countTakeOver: () => void;
  countRun: (queue: QueueName, result: Result, durationMs: number) => void;
  countReportWrite: (verb: string) => void;
  countReportError: (reason: Reason) => void;
  /** Returns the text of a scrape. Without `fleet`, the fleet's gauges are left out rather than reported as zero. */
  render: (activeJobs: Map<QueueName, number>, fleet: FleetStats | undefined) => Promise<string>;
  contentType: string;
}

export interface ControllerMetrics {
  /** Returns the text of a scrape. `fleet` is absent if Redis did not answer. */
  render: (isLeading: boolean, fleet: FleetHealth | undefined) => Promise<string>;
  contentType: string;
}

type BuildConfig = (
  name: string,
  help: string,
  ...labelNames: string[]
) => ConstructorParameters<typeof Gauge>[0] & { collect?: never };

/** Returns a registry with Node's own metrics, and the function that describes one of moonsieve's in it. */
function createRegistry(): { registry: Registry; buildConfig: BuildConfig } {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  return {
    registry,
    buildConfig: (name, help, ...labelNames) => ({
      name: `moonsieve_${name}`,
      help,
      labelNames,
      registers: [registry],
    }),
  };
}

/** Defines the gauges that need no living worker. Returns the function that sets them, or leaves them out without Redis. */
function createHealthGauges(buildConfig: BuildConfig): (fleet: FleetHealth | undefined) => void {
  const redisUp = new Gauge(buildConfig('redis_up', 'Whether Redis answered during this scrape.'));
  const stale = new Gauge(buildConfig('stale_results', "Failed results that show an earlier run's matches."));
  const overdue = new Gauge(buildConfig('overdue_results', 'Results that no worker has confirmed in time.'));
  const writable = new Gauge(buildConfig('redis_writable', 'Whether Redis takes writes. It does not when full.'));
  const poolWorkers = new Gauge(buildConfig('pool_workers', 'Living workers of each pool.', 'pool'));
  return (fleet) => {
    redisUp.set(fleet ? 1 : 0);
    poolWorkers.reset();
    for (const gauge of [stale, overdue, writable]) gauge.remove();
    if (!fleet) return;
    for (const { name, workers, clusters } of fleet.pools) {
      if (workers + clusters > 0) poolWorkers.set({ pool: name }, workers);
    }
    stale.set(fleet.staleResults);
    overdue.set(fleet.overdueResults);
    writable.set(fleet.writeFault ? 0 : 1);
  };
}

export function createControllerMetrics(): ControllerMetrics {
  const { registry, buildConfig } = createRegistry();
  const leader = new Gauge(buildConfig('controller_leader', 'Whether this controller is the leader.'));
  const reportHealth = createHealthGauges(buildConfig);
  return {
    contentType: registry.contentType,
    render(isLeading, fleet) {
      leader.set(isLeading ? 1 : 0);
      reportHealth(fleet);
      return registry.metrics();
    },
  };
}

/** No label holds the name of a cluster, a definition or an object, so the number of series is small. */
export function createMetrics(pool: string): Metrics {
  const { registry, buildConfig } = createRegistry();
  if (pool) registry.setDefaultLabels({ pool });
  const objects = new Counter(buildConfig('objects_total', 'Objects read from clusters.'));
  const runs = new Counter(
    buildConfig('runs_total', 'Finished runs of one definition on one cluster.', 'queue', 'status'),
  );
  const errors = new Counter(buildConfig('errors_total', 'Failed runs.', 'reason'));
  const takenOver = new Counter(buildConfig('jobs_taken_over_total', 'Jobs whose last worker died or lost Redis.'));
  const reportWrites = new Counter(buildConfig('policy_report_writes_total', 'Writes of PolicyReports.', 'verb'));
  const reportErrors = new Counter(
    buildConfig('policy_report_errors_total', 'Attempts that left PolicyReports out of date.', 'reason'),
  );
  const durations = new Histogram({
    ...buildConfig('run_duration_seconds', 'From the start of a run to its result.', 'queue'),
    buckets: [0.01, 0.05, 0.25, 1, 5, 15, 60, 300],
  });
  const active = new Gauge(buildConfig('active_jobs', 'Jobs that this worker holds.', 'queue'));
  const waiting = new Gauge(buildConfig('queue_waiting_jobs', 'Jobs that wait for any worker.', 'queue'));
  const age = new Gauge(buildConfig('queue_oldest_age_seconds', 'How long the oldest of them has waited.', 'queue'));
  const watched = new Gauge(buildConfig('watched_clusters', "Clusters that this worker's pool has to watch."));
  const reportHealth = createHealthGauges(buildConfig);

  // Prometheus sees no increase in a series' first value, so every series starts at zero.
  for (const reason of REASONS) for (const counter of [errors, reportErrors]) counter.inc({ reason }, 0);
  for (const verb of ['create', 'update', 'delete']) reportWrites.inc({ verb }, 0);
  for (const queue of QUEUE_NAMES) {
    durations.zero({ queue });
    for (const status of ['Provisioned', 'Failed', 'Removed']) runs.inc({ queue, status }, 0);
  }

  return {
    registry,
    contentType: registry.contentType,
    countObjects: (count) => objects.inc(count),
    countTakeOver: () => takenOver.inc(),
    countReportWrite: (verb) => reportWrites.inc({ verb }),
    countReportError: (reason) => reportErrors.inc({ reason }),
    countRun(queue, { status, reason }, durationMs) {
      runs.inc({ queue, status });
      if (reason) errors.inc({ reason });
      durations.observe({ queue }, durationMs / 1000);
    },
    render(activeJobs, fleet) {
      for (const [queue, count] of activeJobs) active.set({ queue }, count);
      reportHealth(fleet);
      for (const gauge of [waiting, age]) gauge.reset();
      watched.remove();
      for (const [queue, backlog] of fleet?.backlogs ?? []) {
        waiting.set({ queue }, backlog.waiting);
        age.set({ queue }, backlog.oldestMs / 1000);
        if (queue === 'watch') watched.set(backlog.waiting + backlog.active);
      }
      return registry.metrics();
    },
  };
}
