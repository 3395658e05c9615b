import { Queue, QueueEvents } from 'bullmq';
import { expect, onTestFinished, test } from 'vitest';
import packageJson from '../../../package.json' with { type: 'json' };
import { eventually } from '../../support/eventually.ts';
import { namesOf, SHORT_LOCK } from '../../support/fleet.ts';
import { startSyncFleet } from '../../support/sync.ts';

const POOL = 'moonsieve.dev/pool';
const NO_WORKER = 'pool edge has no worker: start one with --pool edge';

/** The cluster `prod` is in the default pool, and `store` is in the pool `edge`. */
async function startPools() {
  const fleet = await startSyncFleet({ contexts: (server) => ({ prod: { server }, store: { server } }) });
  await Promise.all([fleet.client.addCluster('store', { labels: { [POOL]: 'edge' } }), fleet.put('a')]);
  return fleet;
}

const listRuns = ({ logs }: { logs: Record<string, any>[] }) =>
  [...new Set(logs.filter(({ msg }) => msg === 'run completed').map((it) => `${it.queue} ${it.cluster}`))].sort();

test("each pool's workers run every kind of job for its clusters, and none for any other", async () => {
  const { client, selection, selector, syncSet, writer } = await startPools();
  const [plain, edge] = await Promise.all([writer(), writer({ pool: 'edge' })]);
  const definitions = [selection('timed'), selection('watched', {}, { watch: true }), syncSet({ resources: [] })];
  await client.submit(definitions, { clusters: ['prod', 'store'], wait: true });
  for (const cluster of ['prod', 'store']) await client.select(selector(), { cluster });
  const queues = ['reconcile', 'select', 'watch', 'write'];
  await eventually(() => expect(listRuns(plain)).toEqual(queues.map((queue) => `${queue} prod`)));
  await eventually(() => expect(listRuns(edge)).toEqual(queues.map((queue) => `${queue} store`)));
});

test('a pool without a worker shows as that, and its results come when it has one', async () => {
  const { client, selection, selector, worker, resultWhen } = await startPools();
  const { port } = await worker({ listen: { port: 0 } });
  const submitting = client.submit(selection('x'), { clusters: ['store'], wait: true, timeoutMs: 1000 });
  await expect(submitting).rejects.toThrow(NO_WORKER);
  await expect(client.select(selector(), { cluster: 'store', timeoutMs: 100 })).rejects.toThrow(NO_WORKER);
  expect(await client.status('x')).toMatchObject([{ status: 'Provisioning', warnings: [NO_WORKER] }]);
  const pools = [
    { name: '', clusters: 0, workers: 1 },
    { name: 'edge', clusters: 1, workers: 0 },
  ];
  await eventually(async () => expect((await client.health()).pools).toEqual(pools));
  const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  expect(metrics).toContain('moonsieve_pool_workers{pool="edge"} 0');

  await worker({ pool: 'edge' });
  await resultWhen('x', ({ status, warnings }) => status === 'Provisioned' && !warnings);
});

test('a cluster that changes pools takes its intervals and its watch along', async () => {
  const { client, put, selection, worker, resultWhen } = await startPools();
  const [plain, edge] = await Promise.all([worker(), worker({ pool: 'edge' })]);
  const definitions = [selection('timed', {}, { interval: '1s' }), selection('watched', {}, { watch: true })];
  await client.submit(definitions, { clusters: ['store'], wait: true });
  await client.labelCluster('store', { labels: { [POOL]: null } });
  await eventually(() => expect(listRuns(plain)).toEqual(['reconcile store', 'watch store']));
  await eventually(async () => expect((await client.workers()).map(({ jobs }) => jobs.watch)).toEqual([1, 0]));
  edge.logs.length = 0;
  await put('b');
  for (const name of ['timed', 'watched']) await resultWhen(name, ({ matches }) => matches?.length === 2);
  expect(listRuns(edge)).toEqual([]);
});

test("a select job from plain BullMQ is passed on to its cluster's pool", async () => {
  const { client, selector, worker, redis } = await startPools();
  const options = { connection: { url: redis.url }, prefix: '{moonsieve}' };
  const [queue, events] = [new Queue('select', options), new QueueEvents('select', { ...options, lastEventId: '0' })];
  onTestFinished(() => queue.close().then(() => events.close()));
  const [plain] = await Promise.all([worker(), events.waitUntilReady()]);
  const run = async () =>
    (await queue.add('any', { version: 1, cluster: 'store', selection: selector() })).waitUntilFinished(events);
  await expect(run()).rejects.toThrow(NO_WORKER);
  const edge = await worker({ pool: 'edge' });
  await eventually(async () => (await client.workers()).length === 2);
  expect(namesOf((await run()).matches)).toEqual(['a']);
  expect([listRuns(plain), listRuns(edge)]).toEqual([[], ['select store']]);
});

test('a worker is listed with its version, pool and rights until it stops or dies', async () => {
  const { client, worker, workerProcess, openRedis } = await startPools();
  const [stopped, killed] = await Promise.all([
    worker({ allowWrites: true, impersonateUsers: ['ci'] }),
    workerProcess('--pool', 'edge', ...SHORT_LOCK),
  ]);
  await eventually(async () =>
    expect(await client.workers()).toMatchObject([
      { version: packageJson.version, pid: process.pid, allowWrites: true, impersonateUsers: ['ci'] },
      { pool: 'edge', pid: killed.child.pid, allowWrites: false, jobs: { watch: 0 } },
    ]),
  );
  await killed.kill();
  const raw = openRedis();
  await eventually(async () => expect(await raw.hlen('{moonsieve}:store:workers')).toBe(1));
  await stopped.close();
  await eventually(async () => expect(await client.workers()).toEqual([]));
});

test('a pool must be a name that a label can have', async () => {
  const { worker } = await startPools();
  await expect(worker({ pool: 'a:b' })).rejects.toThrow(/^pool: /);
});
