import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { withDeadline } from '../async/cancellation.ts';
import { describeError, MoonsieveError } from '../model/errors.ts';
import type { Consumer } from '../queue/consumer.ts';
import type { QueueName } from '../queue/payloads.ts';
import type { Producer } from '../queue/producer.ts';
import type { Connection } from '../store/connection.ts';
import type { Database } from '../store/database.ts';
import { countStale } from '../store/results.ts';
import type { FleetStats, Metrics } from './metrics.ts';

// This file serves a worker's /healthz, /readyz and /metrics over HTTP.

export type RouteResponse = [status: number, body: string, type?: string];

export interface ProbedWorker {
  connection: Connection;
  db: Database;
  producer: Producer;
  consumers: ReadonlyMap<QueueName, Consumer>;
  metrics: Metrics;
  isStopping: () => boolean;
}

/** This is shorter than Kubernetes' default probe timeout of 1 s. */
const REDIS_DEADLINE_MS = 800;
const STUCK_MS = 60_000;
const PLAIN_TEXT = 'text/plain; charset=utf-8';

/** Returns undefined if Redis fails or does not answer in time. */
function readFleetStats({ connection, db, producer, consumers }: ProbedWorker): Promise<FleetStats | undefined> {
  const read = connection.call(async () => {
    const backlogs = [...consumers.keys()].map(async (name) => [name, await producer.readBacklog(name)] as const);
    const [staleResults, ...entries] = await Promise.all([countStale(db), ...backlogs]);
    return { staleResults, backlogs: new Map(entries) };
  });
  return withDeadline(
    read.catch(() => undefined),
    REDIS_DEADLINE_MS,
    () => undefined,
  );
}

/** Returns the fault if restarting the worker would help. A Redis that is down is no such fault. */
function findLivenessFault({ consumers, isStopping }: ProbedWorker, fleet: FleetStats | undefined): string | undefined {
  if (isStopping()) return undefined;
  for (const [name, consumer] of consumers) {
    if (!consumer.isRunning) return `the ${name} queue is not being read`;
    const ignoredMs = Math.min(consumer.idleMs, fleet?.backlogs.get(name)?.oldestMs ?? 0);
    if (ignoredMs > STUCK_MS) return `jobs wait in the ${name} queue, and this worker takes none`;
  }
  return undefined;
}

async function answerProbe(worker: ProbedWorker, route: string): Promise<RouteResponse> {
  if (!['/metrics', '/healthz', '/readyz'].includes(route)) return [404, 'try /metrics, /healthz or /readyz\n'];
  const fleet = await readFleetStats(worker);
  if (route === '/metrics') {
    const activeJobs = new Map([...worker.consumers].map(([name, consumer]) => [name, consumer.activeJobs]));
    return [200, await worker.metrics.render(activeJobs, fleet), worker.metrics.contentType];
  }
  let fault = findLivenessFault(worker, fleet);
  if (route === '/readyz' && worker.isStopping()) fault = 'stopping';
  if (route === '/readyz' && !fleet) fault ??= 'Redis does not answer';
  return [fault ? 503 : 200, `${fault ?? 'ok'}\n`];
}

/** Starts an HTTP server that answers each path with `respond`. The controller serves its probes with it too. */
export async function serveRoutes(
  respond: (route: string) => Promise<RouteResponse>,
  { host, port }: { host: string; port: number },
): Promise<Server> {
  const server = createServer((request, response) => {
    respond(request.url?.split('?')[0] ?? '').then(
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
  return serveRoutes((route) => answerProbe(worker, route), address);
}
