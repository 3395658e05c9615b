import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { Result } from '../model/result.ts';
import type { QueueName } from '../queue/payloads.ts';

// This file defines the Prometheus metrics that a worker serves at /metrics.

/** Figures about the whole fleet. They are read from Redis, so every worker reports the same ones. */
export interface FleetStats {
  backlogs: Map<QueueName, { waiting: number; oldestMs: number }>;
  staleResults: number;
}

export interface Metrics {
  countObjects: (count: number) => void;
  countRun: (queue: QueueName, result: Result, durationMs: number) => void;
  /** Returns the text of a scrape. Without `fleet`, the fleet's gauges are left out rather than reported as zero. */
  render: (activeJobs: Map<QueueName, number>, fleet: FleetStats | undefined) => Promise<string>;
  contentType: string;
}

/** No label has a value that a user chose, so the number of series is fixed. */
export function createMetrics(): Metrics {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  const buildConfig = (
    name: string,
    help: string,
    ...labelNames: string[]
  ): ConstructorParameters<typeof Gauge>[0] & { collect?: never } => ({
    name: `moonsieve_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const objects = new Counter(buildConfig('objects_total', 'Objects read from clusters.'));
  const runs = new Counter(
    buildConfig('runs_total', 'Finished runs of one definition on one cluster.', 'queue', 'status'),
  );
  const errors = new Counter(buildConfig('errors_total', 'Failed runs.', 'reason'));
  const durations = new Histogram({
    ...buildConfig('run_duration_seconds', 'From the start of a run to its result.', 'queue'),
    buckets: [0.01, 0.05, 0.25, 1, 5, 15, 60, 300],
  });
  const active = new Gauge(buildConfig('active_jobs', 'Jobs that this worker holds.', 'queue'));
  const redisUp = new Gauge(buildConfig('redis_up', 'Whether Redis answered during this scrape.'));
  const waiting = new Gauge(buildConfig('queue_waiting_jobs', 'Jobs that wait for any worker.', 'queue'));
  const age = new Gauge(buildConfig('queue_oldest_age_seconds', 'How long the oldest of them has waited.', 'queue'));
  const stale = new Gauge(buildConfig('stale_results', "Failed results that show an earlier run's matches."));
  return {
    contentType: registry.contentType,
    countObjects: (count) => objects.inc(count),
    countRun(queue, { status, reason }, durationMs) {
      runs.inc({ queue, status });
      if (reason) errors.inc({ reason });
      durations.observe({ queue }, durationMs / 1000);
    },
    render(activeJobs, fleet) {
      for (const [queue, count] of activeJobs) active.set({ queue }, count);
      redisUp.set(fleet ? 1 : 0);
      waiting.reset();
      age.reset();
      for (const [queue, backlog] of fleet?.backlogs ?? []) {
        waiting.set({ queue }, backlog.waiting);
        age.set({ queue }, backlog.oldestMs / 1000);
      }
      if (fleet) stale.set(fleet.staleResults);
      else stale.remove();
      return registry.metrics();
    },
  };
}
