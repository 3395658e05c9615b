import { Queue, QueueEvents } from 'bullmq';
import { Redis } from 'ioredis';
import { describe, expect, onTestFinished, test } from 'vitest';
import { connect, MoonsieveError } from '../../../src/client/index.ts';
import { eventually } from '../../support/eventually.ts';
import { namesOf, startFleet, stateIs } from '../../support/fleet.ts';

function openRedis(url: string) {
  const redis = new Redis(url);
  onTestFinished(() => redis.disconnect());
  return redis;
}

describe('select', () => {
  test('gives a result, a failed one too, and stores nothing', async () => {
    const { client, put, selector, selection, worker, redis } = await startFleet();
    await Promise.all([put('a', { state: 'on' }), put('b', { state: 'off' }), worker()]);
    const bare = await client.select(selector({ evaluate: stateIs('on') }), { cluster: 'prod' });
    expect(bare).toMatchObject({ status: 'Provisioned', cluster: { name: 'prod' }, matches: [{ name: 'a' }] });
    const named = await client.select(selection('x', { evaluate: stateIs('on') }), { cluster: bare.cluster });
    expect(named).toEqual({ ...bare, name: 'x' });

    const failed = await client.select(selector(), { cluster: 'nowhere' });
    expect(failed).toMatchObject({ status: 'Failed', reason: 'UnknownCluster', attempts: 1 });
    expect(failed.failureMessage).toContain('nowhere');
    expect(await client.status()).toEqual([]);
    expect(await openRedis(redis.url).keys('*:select:*-*-*-*-*')).toEqual([]);
  });

  test("leaves no old results in BullMQ's events", async () => {
    const { worker, redis } = await startFleet();
    const [raw, stream] = [openRedis(redis.url), '{moonsieve}:select:events'];
    await raw.xadd(stream, `${Date.now() - 120_000}`, 'event', 'completed');
    const recent = await raw.xadd(stream, '*', 'event', 'completed');
    await worker();
    const ids = async () => (await raw.xrange(stream, '-', recent ?? '+')).map(([id]) => id);
    await eventually(async () => expect(await ids()).toEqual([recent]));
  });

  test('retries a passing fault', async () => {
    const { client, put, selector, worker, proxy, isList, lists } = await startFleet();
    const [{ logs }] = await Promise.all([worker(), put('a')]);
    const rule = proxy.on(isList, { status: 500 });
    const result = client.select(selector(), { cluster: 'prod' });
    await eventually(() => logs.some(({ reason }) => reason === 'Unavailable'));
    rule.release();
    expect(namesOf((await result).matches)).toEqual(['a']);
    expect(lists()).toBeGreaterThan(1);
  });

  test('takes the documented payload from plain BullMQ, and an invalid job fails alone', async () => {
    const { put, selector, worker, redis } = await startFleet();
    await Promise.all([put('a'), worker()]);
    const options = { connection: { url: redis.url }, prefix: '{moonsieve}' };
    const queue = new Queue('select', options);
    // From the start of the stream, since a job can end before the first read.
    const events = new QueueEvents('select', { ...options, lastEventId: '0' });
    onTestFinished(() => queue.close().then(() => events.close()));
    await events.waitUntilReady();
    const run = async (data: unknown) => (await queue.add('any', data)).waitUntilFinished(events);
    const payload = { version: 1, cluster: 'prod', selection: selector() };

    await expect(run('text')).rejects.toThrow('expected object');
    await expect(run({ ...payload, version: 2 })).rejects.toThrow('version 2');
    await expect(run({ ...payload, selection: selector({ lableFilters: [] }) })).rejects.toThrow(
      'lableFilters: unknown',
    );
    expect(await run({ ...payload, cluster: 'nowhere' })).toMatchObject({ status: 'Failed', reason: 'UnknownCluster' });
    expect(await run(payload)).toMatchObject({ status: 'Provisioned', matches: [{ name: 'a' }] });
  });

  test.each([
    ['{"version": 1, "cluster": NaN}', "the job's data is not JSON"],
    ['{"version": 1, "clus', "the job's data is not JSON"],
  ])('a job whose data is %s fails with the cause, and the next one runs', async (text, cause) => {
    const { client, selector, worker, redis } = await startFleet();
    const [queue, raw] = [
      new Queue('select', { connection: { url: redis.url }, prefix: '{moonsieve}' }),
      openRedis(redis.url),
    ];
    onTestFinished(() => queue.close());
    const key = `{moonsieve}:select:${(await queue.add('any', {})).id}`;
    await raw.hset(key, 'data', text);
    await worker();
    await eventually(async () => expect(await raw.hget(key, 'failedReason')).toContain(cause), 30_000);
    expect(await client.select(selector(), { cluster: 'prod' })).toMatchObject({ status: 'Provisioned' });
  });
});

describe('submit', () => {
  test('stores nothing if any definition is invalid, has no target or has no name', async () => {
    const { client, selection, selector } = await startFleet();
    const good = selection('good', {}, { clusters: ['prod'] });
    const bad = selection('bad', { labelFilters: [{ key: 'a', operation: 'Like' }] }, { clusters: ['prod'] });
    await expect(client.submit([good, bad])).rejects.toMatchObject({
      reason: 'Invalid',
      message: expect.stringContaining('spec.resourceSelectors[0].labelFilters[0].operation'),
    });
    await expect(client.submit([good, selection('idle')])).rejects.toMatchObject({ reason: 'NoTarget' });
    await expect(client.submit([good, good])).rejects.toThrow('twice');
    await expect(client.submit(selector() as never, { clusters: ['prod'] })).rejects.toThrow('no name');
    expect(await client.status()).toEqual([]);
  });

  test('tells definitions of one name apart by kind, and refuses to guess', async () => {
    const { client, selection, selector } = await startFleet();
    const eventSource = {
      apiVersion: 'lib.projectsveltos.io/v1beta1',
      kind: 'EventSource',
      metadata: { name: 'x' },
      spec: { resourceSelectors: [selector({ group: '' })] },
    };
    await client.submit([selection('x'), eventSource], { clusters: ['prod'] });
    await expect(client.remove('x')).rejects.toMatchObject({
      reason: 'Ambiguous',
      message: expect.stringContaining('EventSource/x, Selection/x'),
    });
    expect(await client.status('EventSource/x')).toMatchObject([{ kind: 'EventSource' }]);
    expect(await client.status('y')).toEqual([]);
    expect(await client.remove('y')).toEqual([]);
  });

  test('keeps names apart that hold the characters of Redis keys', async () => {
    const { client, selection, worker } = await startFleet({ contexts: () => ({ 'b:c': {}, c: {}, '{*}': {} }) });
    await worker();
    await client.submit(selection('a'), { clusters: ['b:c', '{*}'], wait: true });
    await client.submit(selection('a:b'), { clusters: ['c'], wait: true });
    await client.remove('a:b', { wait: true });
    const results = await client.status();
    expect(results.map(({ name, cluster, status }) => `${name} ${cluster.name} ${status}`)).toEqual([
      'a b:c Provisioned',
      'a {*} Provisioned',
      'a:b c Removed',
    ]);
  });

  test('with no worker, a wait ends on its timeout or its signal', async () => {
    const { client, selection, selector } = await startFleet();
    const options = { clusters: ['prod'], wait: true };
    await expect(client.submit(selection('x'), { ...options, timeoutMs: 50 })).rejects.toMatchObject({
      reason: 'Timeout',
      message: expect.stringContaining('is a worker running'),
    });
    const signal = AbortSignal.timeout(50);
    await expect(client.select(selector(), { cluster: 'prod', signal })).rejects.toMatchObject({ reason: 'Cancelled' });
  });
});

test('remove refuses a misspelt option instead of removing everywhere', async () => {
  const { client, selection } = await startFleet();
  await client.submit(selection('x'), { clusters: ['a', 'b'] });
  await expect(client.remove('x', { cluster: 'a' } as never)).rejects.toThrow('options.cluster: unknown field');
  expect(await client.status('x')).toMatchObject([{ status: 'Provisioning' }, { status: 'Provisioning' }]);
});

describe('the connection', () => {
  test('prefixes keep fleets apart, and a given ioredis instance stays open', async () => {
    const { client, selection, worker, redis } = await startFleet();
    const own = openRedis(redis.url);
    const other = connect({ redis: own, prefix: '{other}' });
    await worker({ prefix: '{other}' });
    expect(await other.submit(selection('x'), { clusters: ['prod'], wait: true })).toMatchObject([
      { status: 'Provisioned' },
    ]);
    expect(await client.status()).toEqual([]);
    await other.close();
    expect((await own.keys('*')).filter((key) => !key.startsWith('{other}:'))).toEqual([]);
    await expect(other.status()).rejects.toMatchObject({ reason: 'Cancelled' });
  });

  test('with Redis down every call fails, and none takes effect later', async () => {
    const { client, selection, selector, redis } = await startFleet();
    await client.status();
    await redis.kill();
    await expect(client.status()).rejects.toBeInstanceOf(MoonsieveError);
    const calls = [
      client.submit(selection('x'), { clusters: ['prod'] }),
      client.select(selector(), { cluster: 'prod' }),
      client.remove('y'),
      client.events()[Symbol.asyncIterator]().next(),
    ];
    expect(await Promise.all(calls.map((call) => call.catch(({ reason }) => reason)))).toEqual(
      calls.map(() => 'RedisUnavailable'),
    );
    await redis.restart();
    expect(await client.status()).toEqual([]);
  });

  test('a record of a newer format is refused, not misread', async () => {
    const { client, selection, redis } = await startFleet();
    await client.submit(selection('x'), { clusters: ['prod'] });
    await openRedis(redis.url).hset('{moonsieve}:store:definitions', 'Selection/x', '{"version":2}');
    expect(await client.status('x')).toMatchObject([{ status: 'Failed', reason: 'UnsupportedFormat' }]);
  });
});
