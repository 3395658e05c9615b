import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { Consumer, type JobDelivery } from '../../../src/queue/consumer.ts';
import { Producer } from '../../../src/queue/producer.ts';
import { Connection } from '../../../src/store/connection.ts';
import { openDatabase } from '../../../src/store/database.ts';
import { saveRuns } from '../../../src/store/runs.ts';
import { acquireWriteLock } from '../../../src/store/write-lock.ts';
import { readAssignments } from '../../../src/worker/jobs/assignments.ts';
import { toFailedRun } from '../../../src/worker/jobs/finished-runs.ts';
import { eventually } from '../../support/eventually.ts';
import { namesOf, startFleet } from '../../support/fleet.ts';
import { startRedis } from '../../support/redis.ts';
import { startSyncFleet } from '../../support/sync.ts';

const onProd = { clusters: ['prod'] };

/** Acts on the one target of `prod` as another delivery of its job would. */
function twinOn(redis: string) {
  const connection = new Connection({ redis });
  onTestFinished(() => connection.close());
  const db = openDatabase(connection);
  const assignment = async () => (await readAssignments({ db, pool: '' }, 'prod'))[0]!;
  return {
    hold: async () => acquireWriteLock(db, (await assignment()).target, await db.token()),
    async fail() {
      const run = toFailedRun(await assignment(), await db.token(), { reason: 'Timeout', message: 'it was frozen' });
      expect((await saveRuns(db, [run])).size).toBe(1);
    },
  };
}

test('a stalled job that comes back to the same worker ends its earlier delivery', async () => {
  const server = await startRedis();
  const redis = new Redis(server.url, { maxRetriesPerRequest: null });
  const [producer, deliveries] = [new Producer(redis, 'p', Date.now), [] as JobDelivery[]];
  function handle(delivery: JobDelivery) {
    deliveries.push(delivery);
    return new Promise((resolve) => delivery.signal.addEventListener('abort', resolve));
  }
  const consumer = new Consumer('watch', handle, {
    redis,
    prefix: 'p',
    pool: '',
    concurrency: 2,
    lockMs: 600_000,
    onError() {},
  });
  onTestFinished(async () => {
    await Promise.all([consumer.close(0), producer.close()]);
    redis.disconnect();
    await server.kill();
  });
  await producer.addForClusters('watch', new Map([['prod', '']]));
  await eventually(() => deliveries.length === 1);
  // What another worker's check for stalled jobs does.
  await redis
    .multi()
    .del('p:watch:1:lock')
    .rpoplpush('p:watch:active', 'p:watch:wait')
    .zadd('p:watch:marker', 0, '0')
    .exec();
  await eventually(() => deliveries.length === 2);
  expect(deliveries.map(({ signal }) => signal.aborted)).toEqual([true, false]);
});

test('a cluster stays on the schedule when its run is refused for a twin that then dies', async () => {
  const { client, worker, put, selection, proxy, isList, redis, resultWhen } = await startFleet();
  await Promise.all([worker(), put('a')]);
  await client.submit(selection('x', {}, { interval: '1s' }), { ...onProd, wait: true });
  const held = proxy.on(isList, { hold: true, times: 1 });
  await eventually(() => held.hits === 1);
  await twinOn(redis.url).fail();
  held.release();
  expect(namesOf((await resultWhen('x', ({ status }) => status === 'Provisioned')).matches)).toEqual(['a']);
});

test("a watch of a quiet cluster repairs a twin's last write", async () => {
  const { client, worker, put, selection, redis, resultWhen } = await startFleet();
  await Promise.all([worker(), put('a')]);
  await client.submit(selection('x', {}, { watch: true, interval: '24h' }), { ...onProd, wait: true });
  await twinOn(redis.url).fail();
  expect(namesOf((await resultWhen('x', ({ status }) => status === 'Provisioned')).matches)).toEqual(['a']);
});

test('a superseded sync sends none of the writes that its stage has left', async () => {
  const { client, writer, syncSet, configMap, proxy, redis, live, resultWhen, name } = await startSyncFleet();
  await writer();
  const resources = Array.from({ length: 20 }, (_, index) => configMap(`old-${index}`));
  const held = proxy.on('/configmaps/old-', { hold: true });
  await client.submit(syncSet({ resources }), onProd);
  await eventually(() => held.hits === 16);
  await twinOn(redis.url).hold();
  await client.submit(syncSet({ resources: [configMap('new')] }));
  held.release();
  await resultWhen(name, ({ status }) => status === 'Provisioned');
  expect(proxy.requests(({ method, path }) => method === 'PATCH' && path.includes('/old-'))).toHaveLength(16);
  expect(await live()).toEqual(['new']);
});
