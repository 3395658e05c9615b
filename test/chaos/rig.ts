import { readFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { type ChangeEvent, connect } from '../../src/client/index.ts';
import { ROOT } from '../support/cli.ts';
import { startCluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { startProxy } from '../support/proxy.ts';
import { signal } from './processes.ts';
import { createLauncher } from './programs.ts';
import { startDurableRedis } from './redis.ts';

export const CLUSTERS = Array.from({ length: 50 }, (_, index) => `c${String(index).padStart(2, '0')}`);
export const WORKERS = 3;
const CONTROLLERS = 2;
export const LOCK_MS = 3000;
export const LEASE_MS = 10_000;
/** For one step that needs only time, on a machine that has little. */
export const PATIENCE_MS = 180_000;

const WORKER_FLAGS = [
  ['--allow-writes'],
  ['--lock-duration', `${LOCK_MS}ms`],
  ['--keep-removed', '2s'],
  ['--keep-events', '10000000'],
  ['--processes', '2'],
  ['--log-level', 'info'],
].flat();
const CONTROLLER_FLAGS = ['--management-context', 'hub', '--lease-duration', `${LEASE_MS}ms`];

/** Repeats one of the test's own requests until the faults let it through. */
export const insist = <T>(request: () => Promise<T>) => eventually(request, PATIENCE_MS);

/** Everything that a run may harm. It starts all of it, and it all ends with the test. */
export async function startRig() {
  const plane = await startCluster();
  onTestFinished(() => plane.stop());
  for (const document of parseAllDocuments(readFileSync(`${ROOT}deploy/base/crds.yaml`, 'utf8'))) {
    const { spec } = await plane.apply(document.toJS());
    await eventually(() => plane.request('GET', `/apis/moonsieve.dev/v1/${spec.names.plural}`));
  }
  const [proxy, redis] = await Promise.all([startProxy(plane), startDurableRedis()]);
  onTestFinished(() => proxy.stop());
  const kubeconfig = plane.kubeconfig(
    Object.fromEntries([...CLUSTERS, 'hub'].map((name) => [name, { server: proxy.url }])),
  );
  const client = connect({ redis: redis.url });

  const access = ['--redis', redis.url, '--kubeconfig', kubeconfig, '--request-timeout', '15s'];
  const { launch, sandboxes, crashes } = createLauncher(access, PATIENCE_MS);
  onTestFinished(async () => {
    for (const sandbox of sandboxes.values()) signal(sandbox, 'SIGKILL');
    await client.close();
  });
  const [workers, controllers] = await Promise.all([
    Promise.all(Array.from({ length: WORKERS }, () => launch('worker', WORKER_FLAGS))),
    Promise.all(Array.from({ length: CONTROLLERS }, () => launch('controller', CONTROLLER_FLAGS))),
  ]);

  return {
    plane,
    proxy,
    redis,
    client,
    workers,
    controllers,
    sandboxes,
    crashes,

    restartWorker: async (index: number, skewMs?: number) => {
      await workers[index]!.stop('SIGKILL');
      workers[index] = await launch('worker', WORKER_FLAGS, skewMs);
    },

    restartController: async (index: number, stopSignal: NodeJS.Signals, skewMs?: number) => {
      await controllers[index]!.stop(stopSignal);
      controllers[index] = await launch('controller', CONTROLLER_FLAGS, skewMs);
    },

    /** The whole feed so far. */
    feed: async () => {
      const events: ChangeEvent[] = [];
      for await (const event of client.events({ follow: false })) events.push(event);
      return events;
    },
  };
}

export type Rig = Awaited<ReturnType<typeof startRig>>;
