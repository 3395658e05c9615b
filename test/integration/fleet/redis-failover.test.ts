import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../../src/client/index.ts';
import { Connection } from '../../../src/store/connection.ts';
import { eventually } from '../../support/eventually.ts';
import { brief, namesOf, startFleet } from '../../support/fleet.ts';
import { reservePort } from '../../support/process.ts';
import { startRedisProxy, startReplicaPair } from '../../support/redis-failover.ts';

const RECOVERY_MS = 30_000;
const ON_PROD = { clusters: ['prod'] };

function openClient(redis: string | Redis) {
  const client = connect({ redis });
  onTestFinished(() => client.close());
  return client;
}

async function startPair() {
  const pair = await startReplicaPair();
  onTestFinished(() => pair.stop());
  return pair;
}

async function startProxiedFleet() {
  const fleet = await startFleet();
  const proxy = await startRedisProxy(fleet.redis.port);
  const admin = new Redis(fleet.redis.url);
  onTestFinished(() => {
    admin.disconnect();
    return proxy.stop();
  });
  return { ...fleet, proxy, admin, proxied: openClient(proxy.url) };
}

test.each(['a failover', 'silent sockets'])('a worker, a wait and a follower get through %s alone', async (fault) => {
  const [{ put, selection, selector, worker }, pair] = await Promise.all([startFleet(), startPair()]);
  const client = openClient(pair.url);
  const [{ port }] = await Promise.all([worker({ redis: pair.url, listen: { host: '127.0.0.1', port: 0 } }), put('a')]);
  const probe = async () => (await fetch(`http://127.0.0.1:${port}/readyz`)).status;
  await client.submit([selection('x', {}, { interval: '500ms' }), selection('y', {}, { watch: true })], {
    ...ON_PROD,
    wait: true,
  });
  const seen: string[] = [];
  const following = (async () => {
    for await (const event of client.events()) {
      if (event.added.length > 0 && seen.push(`${event.name} ${brief(event)}`) === 4) break;
    }
  })();
  await eventually(() => seen.length === 2);

  if (fault === 'a failover') await pair.failOver();
  else {
    pair.proxy.silence();
    expect(await probe()).toBe(503);
  }
  await put('b');
  const [waited] = await client.submit(selection('z', { name: 'none' }), { ...ON_PROD, wait: true });
  expect(waited?.status).toBe('Provisioned');
  await following;
  expect(seen.sort()).toEqual(['x Changed +a', 'x Changed +b', 'y Changed +a', 'y Changed +b']);
  const selected = await client.select(selector(), { cluster: 'prod', timeoutMs: RECOVERY_MS });
  expect(namesOf(selected.matches)).toEqual(['a', 'b']);
  await eventually(async () => (await probe()) === 200);
});

test.each(['yes', 'no'])('no client reads a demoted primary with replica-serve-stale-data %s', async (serveStale) => {
  const [{ selection }, pair] = await Promise.all([startFleet(), startPair()]);
  for (const { admin } of [pair.primary(), pair.replica()]) {
    await admin.call('ACL', 'SETUSER', 'reader', 'on', '>pw', '~*', '+@read', '+@connection');
  }
  const own = new Redis(pair.url);
  onTestFinished(() => own.disconnect());
  const clients = [pair.url, pair.url.replace('//', '//reader:pw@'), own].map(openClient);
  for (const client of clients) expect(await client.status()).toEqual([]);
  const { stream } = own;

  await pair.failOver();
  await pair.replica().admin.config('SET', 'replica-serve-stale-data', serveStale);
  await pair.replica().admin.replicaof('127.0.0.1', await reservePort());
  await openClient(pair.url).submit(selection('x'), ON_PROD);
  for (const client of clients) expect(namesOf(await client.status())).toEqual(['x']);
  expect(stream.writable).toBe(true);
});

test('many commands that a demoted primary refuses at once are sent again, and Node warns of nothing', async () => {
  const pair = await startPair();
  const first = new Connection({ redis: pair.url });
  const resending = first.duplicate();
  const warnings: string[] = [];
  const noteWarning = ({ message }: Error) => warnings.push(message);
  process.on('warning', noteWarning);
  onTestFinished(() => {
    process.off('warning', noteWarning);
    for (const connection of [first, resending]) connection.close();
  });
  await resending.redis.ping();
  await pair.failOver();
  await Promise.all(Array.from({ length: 50 }, () => resending.redis.incr('count')));
  expect(await pair.primary().admin.get('count')).toBe('50');
  expect(warnings).toEqual([]);
});

test('a call waits for a Redis that is loading its data', async () => {
  const slowly = '--key-load-delay 10000 --loading-process-events-interval-bytes 1024 --rdbcompression no'.split(' ');
  const { client, redis, selection } = await startFleet({ redisArgs: { args: slowly } });
  const admin = new Redis(redis.url, { enableReadyCheck: false }).on('error', () => {});
  onTestFinished(() => admin.disconnect());
  await client.submit(selection('x'), ON_PROD);
  await admin.mset(Array.from({ length: 150 }, (_, index) => [`filler-${index}`, '.'.repeat(2000)]).flat());
  await admin.save();

  const restarting = redis.restart();
  await eventually(async () => (await admin.info('persistence')).includes('\nloading:1'));
  await Promise.all([client.submit(selection('y'), ON_PROD), restarting]);
  expect(namesOf(await client.status())).toEqual(['x', 'y']);
});

test('a commit whose reply is lost is applied once, and says that it may have been', async () => {
  const { proxied, proxy, selection, client } = await startProxiedFleet();
  void proxy.dropReplyTo('"writes":[["');
  await expect(proxied.submit(selection('x'), ON_PROD)).rejects.toMatchObject({
    reason: 'RedisUnavailable',
    mayHaveApplied: true,
  });
  expect(await client.status()).toMatchObject([{ name: 'x' }]);

  void proxy.dropReplyTo('HKEYS');
  expect(namesOf(await proxied.status())).toEqual(['x']);
});

test('calls that fail after a wait say why, and do not take effect later', async () => {
  const [{ proxied, proxy, selection, client, admin }, pair] = await Promise.all([startProxiedFleet(), startPair()]);
  const onReplica = openClient(pair.replica().url);
  void proxy.silenceAt('"writes":[["');
  const calls = [
    proxied.submit(selection('x'), ON_PROD),
    onReplica.status(),
    onReplica.submit(selection('x'), ON_PROD),
  ];
  const [silenced, ...refused] = await Promise.all(calls.map((call) => call.catch((error) => error)));
  expect(silenced).toMatchObject({ reason: 'RedisUnavailable', mayHaveApplied: true });
  for (const error of refused) {
    expect(error.message).toMatch(/is a replica.*use the primary's address/);
    expect(error.mayHaveApplied).toBeUndefined();
  }

  // The silent connection is the one whose last command is the oldest, and the commit had ten seconds to arrive.
  await eventually(async () => /idle=1[1-9] .*cmd=eval/.test(String(await admin.client('LIST'))));
  await proxy.deliverHeld();
  expect(await client.status()).toEqual([]);
});

test('on a full Redis jobs still run, so a removal finishes, and a submit is refused in plain words', async () => {
  const { client, selection, worker, admin, put, resultWhen } = await startProxiedFleet();
  await Promise.all([put('a'), worker()]);
  await client.submit(selection('x', {}, { interval: '500ms' }), { ...ON_PROD, wait: true });
  await admin.config('SET', 'maxmemory', '1');

  const refusal = await client.submit(selection('y'), ON_PROD).catch((error) => error);
  expect(refusal).toMatchObject({ reason: 'RedisUnavailable', message: expect.stringMatching(/is full.*maxmemory/) });
  expect(refusal.mayHaveApplied).toBeUndefined();
  await resultWhen('x', ({ reason }) => reason === 'RedisUnavailable');
  expect(await client.remove('x', { wait: true })).toMatchObject([{ status: 'Removed' }]);
});
