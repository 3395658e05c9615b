import type { Server } from 'node:http';
import { withDeadline } from '../async/cancellation.ts';
import type { Consumer } from '../queue/consumer.ts';
import type { QueueName } from '../queue/payloads.ts';
import type { Producer } from '../queue/producer.ts';
import type { Connection } from '../store/connection.ts';
import type { Database } from '../store/database.ts';
import { countStale } from '../store/results.ts';
import type { FleetState, Metrics } from './metrics.ts';
import { type RouteResponse, serveRoutes } from './routes.ts';

export interface Probed {
  connection: Connection;
  db: Database;
  producer: Producer;
  consumers: ReadonlyMap<QueueName, Consumer>;
  metrics: Metrics;
  isStopping: () => boolean;
}

/** Under Kubernetes' default probe timeout of 1 s. */
const REDIS_DEADLINE_MS = 800;
const STUCK_MS = 60_000;

function readFleet({ connection, db, producer, consumers }: Probed): Promise<FleetState | undefined> {
  const read = connection.call(async () => {
    const backlogs = [...consumers.keys()].map(async (name) => [name, await producer.backlog(name)] as const);
    const [staleResults, ...entries] = await Promise.all([countStale(db), ...backlogs]);
    return { staleResults, backlogs: new Map(entries) };
  });
  return withDeadline(
    read.catch(() => undefined),
    REDIS_DEADLINE_MS,
    () => undefined,
  );
}

/** Why a restart would help, if it would. It would not help against a Redis that is down. */
function faultOf({ consumers, isStopping }: Probed, fleet: FleetState | undefined): string | undefined {
  if (isStopping()) return undefined;
  for (const [name, consumer] of consumers) {
    if (!consumer.isRunning) return `the ${name} queue is not being read`;
    const ignoredMs = Math.min(consumer.idleMs, fleet?.backlogs.get(name)?.oldestMs ?? 0);
    if (ignoredMs > STUCK_MS) return `jobs wait in the ${name} queue, and this worker takes none`;
  }
  return undefined;
}

async function answer(probed: Probed, route: string): Promise<RouteResponse> {
  if (!['/metrics', '/healthz', '/readyz'].includes(route)) return [404, 'try /metrics, /healthz or /readyz\n'];
  const fleet = await readFleet(probed);
  if (route === '/metrics') {
    const activeJobs = new Map([...probed.consumers].map(([name, consumer]) => [name, consumer.activeJobs]));
    return [200, await probed.metrics.render(activeJobs, fleet), probed.metrics.contentType];
  }
  let fault = faultOf(probed, fleet);
  if (route === '/readyz' && probed.isStopping()) fault = 'stopping';
  if (route === '/readyz' && !fleet) fault ??= 'Redis does not answer';
  return [fault ? 503 : 200, `${fault ?? 'ok'}\n`];
}

export function serveProbes(probed: Probed, address: { host: string; port: number }): Promise<Server> {
  return serveRoutes((route) => answer(probed, route), address);
}
