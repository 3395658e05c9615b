import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { withDeadline } from '../async/cancellation.ts';
import { describeError, MoonsieveError } from '../model/errors.ts';
import type { Consumer } from '../queue/consumer.ts';
import type { QueueName } from '../queue/payloads.ts';
import type { Backlog, Producer } from '../queue/producer.ts';
import type { Connection } from '../store/connection.ts';
import type { Database } from '../store/database.ts';
import { findWriteFault, readFleetHealth } from '../store/workers.ts';
import type { Metrics } from './metrics.ts';

// This file serves a worker's /healthz, /readyz and /metrics over HTTP.

type RouteResponse = [status: number, body: string, type?: string];

/** What a process answers at its three routes. A probe passes when there is no fault. */
export interface Probes {
  findLivenessFault(): Promise<string | undefined>;
  findReadinessFault(): Promise<string | undefined>;
  renderMetrics(): Promise<string>;
  metricsType: string;
}

export interface ProbedWorker {
  pool: string;
  connection: Connection;
  db: Database;
  producer: Producer;
  consumers: ReadonlyMap<QueueName, Consumer>;
  metrics: Metrics;
  isStopping: () => boolean;
}

/** This is shorter than Kubernetes' default probe timeout of 1 s. */
const PROBE_DEADLINE_MS = 800;
/** This is shorter than Prometheus' default scrape timeout of 10 s. */
export const SCRAPE_DEADLINE_MS = 4000;
const STUCK_MS = 60_000;
const NO_ANSWER = 'Redis does not answer';
const PLAIN_TEXT = 'text/plain; charset=utf-8';

/** Returns undefined if Redis fails or does not answer in time. */
function askRedis<T>(question: Promise<T>, deadlineMs: number): Promise<T | undefined> {
  return withDeadline(
    question.catch(() => undefined),
    deadlineMs,
    () => undefined,
  );
}

function readBacklogs({ pool, connection, producer, consumers }: ProbedWorker): Promise<Map<QueueName, Backlog>> {
  return connection.call(async () => {
    const entries = [...consumers.keys()].map(async (name) => [name, await producer.readBacklog(name, pool)] as const);
    return new Map(await Promise.all(entries));
  });
}

/** Returns the fault if restarting the worker would help. A Redis that is down is no such fault. */
function findLivenessFault(
  { consumers, isStopping }: ProbedWorker,
  backlogs?: Map<QueueName, Backlog>,
): string | undefined {
  if (isStopping()) return undefined;
  for (const [name, consumer] of consumers) {
    if (!consumer.isRunning) return `the ${name} queue is not being read`;
    const ignoredMs = Math.min(consumer.idleMs, backlogs?.get(name)?.oldestMs ?? 0);
    if (ignoredMs > STUCK_MS) return `jobs wait in the ${name} queue, and this worker takes none`;
  }
  return undefined;
}

async function findReadinessFault(worker: ProbedWorker): Promise<string | undefined> {
  if (worker.isStopping()) return 'stopping';
  const [backlogs, writeFault] = await Promise.all([
    askRedis(readBacklogs(worker), PROBE_DEADLINE_MS),
    withDeadline(findWriteFault(worker.db), PROBE_DEADLINE_MS, () => NO_ANSWER),
  ]);
  return findLivenessFault(worker, backlogs) ?? writeFault ?? (backlogs ? undefined : NO_ANSWER);
}

async function renderMetrics(worker: ProbedWorker): Promise<string> {
  const answers = await askRedis(Promise.all([readFleetHealth(worker.db), readBacklogs(worker)]), SCRAPE_DEADLINE_MS);
  const activeJobs = new Map([...worker.consumers].map(([name, consumer]) => [name, consumer.activeJobs]));
  return worker.metrics.render(activeJobs, answers && { ...answers[0], backlogs: answers[1] });
}

async function answerProbe(probes: Probes, route: string): Promise<RouteResponse> {
  const report = (fault: string | undefined): RouteResponse => [fault ? 503 : 200, `${fault ?? 'ok'}\n`];
  switch (route) {
    case '/metrics':
      return [200, await probes.renderMetrics(), probes.metricsType];
    case '/healthz':
      return report(await probes.findLivenessFault());
    case '/readyz':
      return report(await probes.findReadinessFault());
    default:
      return [404, 'try /metrics, /healthz or /readyz\n'];
  }
}

/** Starts an HTTP server for the three routes. The controller serves its probes with it too. */
export async function serveRoutes(probes: Probes, { host, port }: { host: string; port: number }): Promise<Server> {
  const server = createServer((request, response) => {
    answerProbe(probes, request.url?.split('?')[0] ?? '').then(
      ([status, body, type = PLAIN_TEXT]) => response.writeHead(status, { 'content-type': type }).end(body),
      (error) => response.writeHead(500, { 'content-type': PLAIN_TEXT }).end(`${describeError(error)}\n`),
    );
  });
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw new MoonsieveError('Invalid', `cannot serve probes: ${describeError(error)}`, { cause: error });
  }
  return server;
}

export function serveProbes(worker: ProbedWorker, address: { host: string; port: number }): Promise<Server> {
  const probes: Probes = {
    findLivenessFault: async () => findLivenessFault(worker, await askRedis(readBacklogs(worker), PROBE_DEADLINE_MS)),
    findReadinessFault: () => findReadinessFault(worker),
    renderMetrics: () => renderMetrics(worker),
    metricsType: worker.metrics.contentType,
  };
  return serveRoutes(probes, address);
}
