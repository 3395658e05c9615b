import { Redis } from 'ioredis';
import { onTestFinished } from 'vitest';
import { startCli } from '../support/cli.ts';
import { startCluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { startFleet } from '../support/fleet.ts';
import { childrenOf, type Process, signal } from './processes.ts';

export const CLUSTERS = Array.from({ length: 50 }, (_, index) => `c${String(index).padStart(2, '0')}`);
export const WORKERS = 3;
export const LOCK_MS = 3000;
/** For one step that needs only time, on a machine that has little. */
export const PATIENCE_MS = 180_000;

const FLAGS = [
  ['--allow-writes'],
  ['--lock-duration', `${LOCK_MS}ms`],
  ['--request-timeout', '15s'],
  ['--keep-removed', '2s'],
  ['--keep-events', '10000000'],
  ['--processes', '2'],
  ['--listen', '0'],
  ['--log-level', 'info'],
].flat();

/** Everything that a run may harm. It starts all of it, and it all ends with the test. */
export async function startRig() {
  const plane = await startCluster();
  onTestFinished(() => plane.stop());
  const fleet = await startFleet({
    on: plane,
    redisArgs: { args: ['--appendonly', 'yes', '--appendfsync', 'always'] },
    contexts: (server) => Object.fromEntries(CLUSTERS.map((name) => [name, { server }])),
  });
  const admin = new Redis(fleet.redis.url, { maxRetriesPerRequest: null }).on('error', () => {});
  const sandboxes = new Map<string, Process>();
  onTestFinished(() => {
    admin.disconnect();
    for (const sandbox of sandboxes.values()) signal(sandbox, 'SIGKILL');
  });

  async function startWorker() {
    const started = startCli(['worker', '--redis', fleet.redis.url, '--kubeconfig', fleet.kubeconfig, ...FLAGS]);
    const greeting = () => JSON.parse(/^.*"worker started".*$/m.exec(started.output.stderr)?.[0] ?? '');
    const { port } = await eventually(greeting, PATIENCE_MS);
    const pid = started.child.pid as number;
    return {
      ...started,
      pid,
      metrics: async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text(),
      sandboxes() {
        const children = started.child.exitCode === null && !started.child.signalCode ? childrenOf(pid) : [];
        for (const child of children) sandboxes.set(`${child.pid}/${child.started}`, child);
        return children;
      },
    };
  }

  const workers = await Promise.all(Array.from({ length: WORKERS }, startWorker));
  /** `sandboxes` holds every one that was ever seen, so that an orphan is still known. */
  return { ...fleet, plane, admin, workers, startWorker, sandboxes };
}

export type Rig = Awaited<ReturnType<typeof startRig>>;
