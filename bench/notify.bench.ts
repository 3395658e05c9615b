import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { startCli } from '../test/support/cli.ts';
import { eventually } from '../test/support/eventually.ts';
import { writeReceivers } from '../test/support/receivers.ts';
import { found, startStoredFleet } from '../test/support/stored-fleet.ts';
import { report, timed } from './measure.ts';

const [POLICIES, CLUSTERS, MATCHES] = [20, 1000, 50];
const PODS_PER_DEPLOYMENT = 10;

/** How many matches one request to each type of receiver tells of. */
const COUNTERS: Record<string, (body: any) => number> = {
  webhook: ({ events }) => events.reduce((sum, { added }) => sum + added.length, 0),
  slack: ({ text }) => Number(/(\d+) existing findings/.exec(text)?.[1]) * PODS_PER_DEPLOYMENT,
  alertmanager: (alerts) => alerts.reduce((sum, { annotations }) => sum + Number(annotations.matches), 0),
};

test.each(Object.keys(COUNTERS))('a worker tells a %s of 1,000,000 matches that have waited for it', async (type) => {
  const { redis, db, submit } = await startStoredFleet();
  await db.read(db.layout.receivers.count());
  await db.commit([
    { guards: [], writes: [db.layout.receivers.field('r').set({ type, position: {}, savedAt: db.now(), due: 0 })] },
  ]);
  const clusters = Array.from({ length: CLUSTERS }, (_, index) => `cluster-${index}`);
  const pods = Array.from({ length: MATCHES }, (_, index) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    namespace: 'shop',
    name: `checkout-${randomUUID().slice(0, 13)}`,
    uid: randomUUID(),
    owner: { kind: 'Deployment', name: `checkout-${Math.floor(index / PODS_PER_DEPLOYMENT)}` },
    message: 'container app has no memory limit',
  }));
  for (let policy = 0; policy < POLICIES; policy++) await (await submit(`policy-${policy}`, clusters))(found(pods));

  let [told, requests] = [0, 0];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    told += COUNTERS[type](body);
    requests++;
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const notify = writeReceivers({ name: 'r', type, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` });
  // The worker is of a pool without clusters, so it only notifies.
  const { child } = startCli([
    'worker',
    '--redis',
    redis.url,
    '--pool',
    'none',
    '--notify',
    notify,
    '--keep-events-mb',
    '512',
  ]);
  const { ms } = await timed(() => eventually(() => told >= POLICIES * CLUSTERS * MATCHES, 600_000));
  expect(told).toBe(POLICIES * CLUSTERS * MATCHES);
  const peakMb = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))?.[1]) / 1024;
  report(`MB of memory to tell a ${type}`, `${requests} requests in ${(ms / 1000).toFixed(1)} s`, peakMb, {
    atMost: 600,
  });
});
