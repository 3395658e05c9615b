import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { eventually } from '../../support/eventually.ts';
import { namesOf, startFleet } from '../../support/fleet.ts';

const watch = { watch: true, interval: '24h' };

test('a broken, silent or abandoned watch goes overdue, and a quiet or failed one does not', async () => {
  const [fleet, abandoned] = await Promise.all([startFleet(), startFleet()]);
  const { client, selection, proxy, resultWhen } = fleet;
  const [stopping] = await Promise.all([abandoned.worker(), fleet.worker({ requestTimeoutMs: 600_000 })]);
  const wait = { clusters: ['prod'], wait: true };
  await abandoned.client.submit(abandoned.selection('x', {}, watch), wait);
  const healthy = [
    selection('quiet', {}, watch),
    selection('relisted', {}, { ...watch, interval: '1s' }),
    selection('failed', { kind: 'Unheard' }, watch),
  ];
  await client.submit(healthy, wait);
  await client.submit(selection('quiet', {}, watch), wait);
  const faults = [
    proxy.on(/services\?.*watch=/, { status: 503 }),
    proxy.on(/endpoints\?.*watch=/, { silence: 'body' }),
  ];
  const faulty = [selection('broken', { kind: 'Service' }, watch), selection('silent', { kind: 'Endpoints' }, watch)];
  await Promise.all([client.submit(faulty, wait), stopping.close()]);

  const seenOverdue = new Set<string>();
  await eventually(async () => {
    for (const { name, overdue } of await client.status()) if (overdue) seenOverdue.add(name);
    return seenOverdue.has('broken') && seenOverdue.has('silent');
  });
  expect([...seenOverdue].sort()).toEqual(['broken', 'silent']);
  expect(await abandoned.client.status('x')).toMatchObject([{ status: 'Provisioned', overdue: true }]);

  for (const fault of faults) fault.release();
  for (const name of ['broken', 'silent']) await resultWhen(name, (it) => it.status === 'Provisioned' && !it.overdue);
});

test('a worker that wakes from a freeze confirms nothing before it has caught up', async () => {
  const { client, put, selection, workerProcess, proxy, resultWhen, openRedis } = await startFleet();
  const [{ child }] = await Promise.all([workerProcess('--lock-duration', '5m'), put('a')]);
  await client.submit(selection('x', {}, watch), { clusters: ['prod'], wait: true });
  await eventually(() => proxy.requests(/watch=/).length > 0);
  const raw = openRedis();
  const readOverdueTime = async () => (await raw.zrange('{moonsieve}:store:overdue-at', 0, 0, 'WITHSCORES'))[1];
  // A new watch counts as working only after a second, which two confirmations show to have passed.
  for (let round = 0; round < 2; round++) {
    const before = await readOverdueTime();
    await eventually(async () => (await readOverdueTime()) !== before);
  }
  child.kill('SIGSTOP');
  onTestFinished(() => void child.kill('SIGCONT'));
  const reconnects = proxy.on(/watch=/, { hold: true });
  proxy.drop();
  await Promise.all([put('b'), resultWhen('x', ({ overdue }) => overdue === true)]);

  const frozen = await readOverdueTime();
  child.kill('SIGCONT');
  await eventually(async () => reconnects.hits > 0 && (await readOverdueTime()) !== frozen);
  expect(await client.status('x')).toMatchObject([{ overdue: true, matches: [{ name: 'a' }] }]);
  reconnects.release();
  expect(namesOf((await resultWhen('x', ({ overdue }) => !overdue)).matches)).toEqual(['a', 'b']);
});

test('a watch whose change finds Redis full fails, and recovers by itself once there is room', async () => {
  const { client, put, selection, worker, resultWhen, redis } = await startFleet();
  const admin = new Redis(redis.url);
  onTestFinished(() => admin.disconnect());
  await Promise.all([worker(), put('a')]);
  await client.submit(selection('x', {}, watch), { clusters: ['prod'], wait: true });
  await admin.config('SET', 'maxmemory', 1);
  await put('b');
  const failed = await resultWhen('x', ({ attempts = 0 }) => attempts >= 2);
  expect(failed).toMatchObject({ reason: 'RedisUnavailable', stale: true });
  await admin.config('SET', 'maxmemory', 0);
  expect(namesOf((await resultWhen('x', ({ status }) => status === 'Provisioned')).matches)).toEqual(['a', 'b']);
});
