import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { describe, expect, test } from 'vitest';
import { cluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { brief, namesOf, SHORT_LOCK, SHORT_LOCK_MS, startFleet, stateIs } from '../support/fleet.ts';
import { inflateAll, MARKER, storeMarker } from '../support/scan.ts';

const onProd = { clusters: ['prod'] };

describe('a worker that dies', () => {
  test('leaves its job to another', async () => {
    const { client, put, selection, workerProcess, proxy, isList, resultWhen } = await startFleet();
    const [first] = await Promise.all([workerProcess(...SHORT_LOCK), put('a')]);
    const held = proxy.on(isList, { hold: true, times: 1 });
    await client.submit(selection('x'), onProd);
    await eventually(() => held.hits === 1);
    await first.kill();
    await workerProcess(...SHORT_LOCK);
    expect(namesOf((await resultWhen('x', ({ status }) => status === 'Provisioned')).matches)).toEqual(['a']);
  });

  test('on the last attempt leaves a failure with its cause, and the next submit runs', async () => {
    const { client, put, selection, selector, workerProcess, proxy, isList, resultWhen } = await startFleet();
    let [worker] = await Promise.all([workerProcess(...SHORT_LOCK), put('a')]);
    const [good] = await client.submit(selection('x'), { ...onProd, wait: true });
    const held = proxy.on(isList, { hold: true });
    await client.submit(selection('x'), onProd);
    const once = client.select(selector(), { cluster: 'prod' });
    for (const hits of [2, 4]) {
      await eventually(() => held.hits === hits);
      await worker.kill();
      worker = await workerProcess(...SHORT_LOCK);
    }
    const lost = { status: 'Failed', reason: 'WorkerLost', attempts: 2 };
    expect(await once).toMatchObject(lost);
    expect(await resultWhen('x', ({ status }) => status === 'Failed')).toMatchObject({
      ...lost,
      stale: true,
      lastSuccessTime: good?.lastSuccessTime,
    });
    held.release();
    await eventually(async () => (await client.submit(selection('x'), { wait: true }))[0]?.status === 'Provisioned');
  });

  test.each(['SIGKILL', 'SIGTERM'] as const)('by %s leaves its watch to another', async (signal) => {
    const { client, put, selection, workerProcess, resultWhen, feed } = await startFleet();
    const [first] = await Promise.all([workerProcess(...SHORT_LOCK), put('a')]);
    await client.submit(selection('x', {}, { watch: true }), { ...onProd, wait: true });
    await workerProcess(...SHORT_LOCK);
    await first.kill(signal);
    for (const [index, name] of ['b', 'c'].entries()) {
      await put(name);
      await resultWhen('x', ({ matches }) => matches?.length === index + 2);
    }
    expect((await feed()).map(brief)).toEqual(['Changed +a', 'Changed +b', 'Changed +c']);
  });
});

describe('locks', () => {
  test('a script that is busy for longer than the lock runs once', async () => {
    const { client, put, selection, workerProcess, lists } = await startFleet();
    const flags = [...SHORT_LOCK, '--object-time', `${3 * SHORT_LOCK_MS}ms`];
    const workers = await Promise.all([workerProcess(...flags), workerProcess(...flags), put('a')]);
    const busy = selection('x', { evaluate: 'function evaluate() while true do end end' });
    expect(await client.submit(busy, { ...onProd, wait: true })).toMatchObject([
      { reason: 'LimitExceeded', attempts: 1 },
    ]);
    expect(lists()).toBe(1);
    expect([...workers[0].logs(), ...workers[1].logs()].filter(({ level }) => level === 'error')).toEqual([]);
  });

  test("a frozen worker's late write cannot replace a newer version's result", async () => {
    const { client, put, selection, workerProcess, proxy, isList, feed } = await startFleet();
    const [frozen] = await Promise.all([
      workerProcess(...SHORT_LOCK),
      put('a', { state: 'v1' }),
      put('b', { state: 'v2' }),
    ]);
    const held = proxy.on(isList, { hold: true, times: 1 });
    await client.submit(selection('x', { evaluate: stateIs('v1') }), onProd);
    await eventually(() => held.hits === 1);
    frozen.child.kill('SIGSTOP');
    held.release();

    await workerProcess(...SHORT_LOCK);
    const newer = await client.submit(selection('x', { evaluate: stateIs('v2') }), { wait: true });
    frozen.child.kill('SIGCONT');
    await frozen.kill('SIGTERM');
    expect(await client.status('x')).toEqual(newer);
    expect((await feed()).map(brief)).toEqual(['Changed +b']);
  });
});

describe('SIGTERM', () => {
  test('lets a running job finish, and takes no new one', async () => {
    const { client, put, selection, workerProcess, proxy, isList, resultWhen } = await startFleet();
    const [worker] = await Promise.all([workerProcess(), put('a')]);
    const held = proxy.on(isList, { hold: true });
    await client.submit(selection('x'), onProd);
    await eventually(() => held.hits === 1);
    const exited = worker.kill('SIGTERM');
    await eventually(() => worker.logs().some(({ msg }) => msg === 'worker stopping'));
    await client.submit(selection('y'), onProd);
    // A job that is not stopping takes up a new submit well within this time.
    await sleep(1000);
    held.release();
    expect(await exited).toMatchObject({ code: 0, stdout: '' });
    expect((await client.status()).map(({ status }) => status)).toEqual(['Provisioned', 'Provisioning']);
    await workerProcess();
    await resultWhen('y', ({ status }) => status === 'Provisioned');
  });

  test('hands back a job that outlasts the grace period, without waiting for its lock', async () => {
    const { client, put, selection, workerProcess, proxy, isList, resultWhen } = await startFleet();
    const flags = ['--grace-period', '100ms', '--lock-duration', '10m', '--request-timeout', '10m'];
    const [worker] = await Promise.all([workerProcess(...flags), put('a')]);
    const held = proxy.on(isList, { hold: true, times: 1 });
    await client.submit(selection('x'), onProd);
    await eventually(() => held.hits === 1);
    expect(await worker.kill('SIGTERM')).toMatchObject({ code: 0 });
    await workerProcess();
    expect(await resultWhen('x', ({ status }) => status !== 'Provisioning')).toMatchObject({
      matches: [{ name: 'a' }],
    });
  });

  test.each(['idle', 'busy', 'never connected'])('ends a worker that is %s with Redis down', async (state) => {
    const { client, selection, workerProcess, proxy, isList, redis } = await startFleet();
    if (state === 'never connected') await redis.kill();
    const worker = await workerProcess('--grace-period', '500ms');
    if (state === 'busy') {
      const held = proxy.on(isList, { hold: true });
      await client.submit(selection('x'), onProd);
      await eventually(() => held.hits === 1);
    }
    await redis.kill();
    await eventually(() => worker.logs().some(({ msg }) => msg.includes('ECONNREFUSED')));
    expect(await worker.kill('SIGTERM')).toMatchObject({ code: 0 });
    expect(worker.logs().at(-1)).toMatchObject({ msg: 'worker stopped' });
  });
});

test('a hung credential plugin fails its own cluster, and no token reaches Redis or the logs', async () => {
  const exec = {
    apiVersion: 'client.authentication.k8s.io/v1',
    command: process.execPath,
    args: ['-e', 'setInterval(() => {}, 1000)'],
  };
  const { client, put, selection, workerProcess, redis } = await startFleet({
    contexts: () => ({ hung: { user: { exec } }, prod: {}, rejected: { token: 'rejected-token' } }),
    redisArgs: { args: ['--appendonly', 'yes', '--appendfsync', 'always'] },
  });
  const [worker] = await Promise.all([workerProcess(...SHORT_LOCK, '--credential-timeout', '2s'), put('a')]);
  const results = await client.submit(selection('x'), { clusters: ['hung', 'prod', 'rejected'], wait: true });
  expect(results.map(({ reason, matches }) => reason ?? namesOf(matches))).toEqual([
    'Unauthorized',
    ['a'],
    'Unauthorized',
  ]);
  expect(worker.logs().filter(({ level }) => level === 'error')).toEqual([]);

  await storeMarker(client);
  const admin = new Redis(redis.url);
  const [, dir = ''] = (await admin.config('GET', 'dir').finally(() => admin.disconnect())) as string[];
  const journal = join(dir, 'appendonlydir');
  const files = readdirSync(journal).map((file) => readFileSync(join(journal, file), 'utf8'));
  const written = inflateAll(files.join('\n'));
  expect(written).toContain(MARKER);
  expect(written).toContain('Unauthorized');
  for (const token of [cluster.access.token, 'rejected-token'])
    expect(written + worker.output.stderr).not.toContain(token);
});
