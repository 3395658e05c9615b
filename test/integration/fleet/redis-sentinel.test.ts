import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../../src/client/index.ts';
import { eventually } from '../../support/eventually.ts';
import { brief, namesOf, startFleet } from '../../support/fleet.ts';
import { reservePort } from '../../support/process.ts';
import { startRedis } from '../../support/redis.ts';
import { startSentinel } from '../../support/redis-topologies.ts';

const PASSWORD = 'p@ss,/word';

function openClient(redis: string) {
  const client = connect({ redis });
  onTestFinished(() => client.close());
  return client;
}

async function startNode(...args: string[]) {
  const node = await startRedis({
    args: ['--requirepass', PASSWORD, '--masterauth', PASSWORD, '--repl-diskless-sync-delay', '0', ...args],
  });
  const admin = new Redis({ host: '127.0.0.1', port: node.port, password: PASSWORD, db: 2 }).on('error', () => {});
  onTestFinished(() => {
    admin.disconnect();
    return node.kill();
  });
  return { ...node, admin };
}

/** The URL in `base` lists a sentinel that is down, and then one that works. */
async function startMonitoredPair() {
  const [primary, deadPort] = await Promise.all([startNode(), reservePort()]);
  const replica = await startNode('--replicaof', '127.0.0.1', `${primary.port}`);
  await eventually(async () => (await primary.admin.info('replication')).includes('state=online'));
  const sentinel = await startSentinel((port) => [
    `port ${port}`,
    'requirepass other+one',
    `sentinel monitor main 127.0.0.1 ${primary.port} 1`,
    `sentinel auth-pass main ${PASSWORD}`,
    // This is longer than a single call waits for a connection.
    'sentinel down-after-milliseconds main 5000',
    'sentinel failover-timeout main 5000',
  ]);
  const base = `redis+sentinel://:${encodeURIComponent(PASSWORD)}@127.0.0.1:${deadPort},127.0.0.1:${sentinel}`;
  const redis = `${base}/main/2?sentinelPassword=other+one`;
  return { primary, replica, sentinel, base, redis };
}

test("a sentinel's address in a plain URL is answered with the right scheme", async () => {
  const { sentinel } = await startMonitoredPair();
  const client = openClient(`redis://:other%2Bone@127.0.0.1:${sentinel}`);
  await expect(client.status()).rejects.toThrow('use a redis+sentinel:// URL');
});

test('a client leaves a replaced primary that still takes itself for one', async () => {
  const { primary, replica, sentinel, redis } = await startMonitoredPair();
  const admin = new Redis({ host: '127.0.0.1', port: sentinel, password: 'other+one' });
  onTestFinished(() => admin.disconnect());
  const client = openClient(redis);
  expect(await client.listClusters()).toEqual([]);
  // Sentinel can then neither demote the old primary nor close its connections.
  await primary.admin.call('ACL', 'SETUSER', 'default', '-slaveof', '-replicaof', '-client');
  await eventually(() => admin.call('SENTINEL', 'FAILOVER', 'main'));
  await eventually(async () => (await replica.admin.role())[0] === 'master');

  await openClient(`redis://:${encodeURIComponent(PASSWORD)}@127.0.0.1:${replica.port}/2`).addCluster('new');
  await eventually(async () => expect(await client.listClusters()).toHaveLength(1), 30_000);
  expect((await primary.admin.role())[0]).toBe('master');
});

test('a worker, a wait and a follower go with Sentinel to the new primary when the old one dies', async () => {
  const [{ put, selection, worker }, pair] = await Promise.all([startFleet(), startMonitoredPair()]);
  const { primary, replica, base, redis } = pair;
  const client = openClient(redis);
  await Promise.all([put('a'), worker({ redis })]);
  await client.submit(selection('x', {}, { interval: '500ms' }), { clusters: ['prod'], wait: true });
  await client.addCluster('far', { labels: { 'moonsieve.dev/pool': 'far' } });
  const seen: string[] = [];
  const following = (async () => {
    for await (const event of client.events()) if (event.name === 'x' && seen.push(brief(event)) === 2) break;
  })();
  let isWaiting = false;
  const onProgress = () => {
    isWaiting = true;
  };
  const waiting = client.submit(selection('y'), { clusters: ['far'], wait: true, onProgress });
  await eventually(async () => isWaiting && seen.length === 1);
  await eventually(() => replica.admin.hexists('{moonsieve}:store:definitions', 'Selection/y').then(Boolean));

  await primary.kill();
  const unknownName = openClient(`${base}/other?sentinelPassword=other+one`).status();
  await expect(openClient(`${base}/main/2`).status()).rejects.toThrow(/^Redis Sentinel rejected .*sentinelPassword/);
  await expect(unknownName).rejects.toThrow('no primary called other');
  await Promise.all([put('b'), worker({ redis, pool: 'far' })]);
  await Promise.all([following, expect(waiting).resolves.toMatchObject([{ name: 'y' }])]);
  expect(seen).toEqual(['Changed +a', 'Changed +b']);
  expect(namesOf((await client.status('x'))[0]?.matches)).toEqual(['a', 'b']);
});
