import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../../src/client/index.ts';
import { cliJson, startCli } from '../../support/cli.ts';
import { cluster } from '../../support/cluster.ts';
import { brief, startFleet } from '../../support/fleet.ts';
import { startRedis } from '../../support/redis.ts';
import { startRedisCluster } from '../../support/redis-topologies.ts';
import { tempDir } from '../../support/temp.ts';

test('everything works on Redis Cluster, from any of its nodes', async () => {
  const [{ put, selection, selector, worker }, nodes] = await Promise.all([startFleet(), startRedisCluster(3)]);
  const [first = '', second = ''] = nodes.map(({ port }) => `redis+cluster://127.0.0.1:${port}`);
  await Promise.all([put('a'), worker({ redis: first })]);
  const client = connect({ redis: second });
  onTestFinished(() => client.close());

  expect(await client.select(selector(), { cluster: 'prod' })).toMatchObject({ matches: [{ name: 'a' }] });
  await client.addCluster('prod', { labels: { env: 'prod' } });
  const everywhere = { clusterSelector: 'env=prod' };
  await client.submit(
    [selection('x', {}, { ...everywhere, interval: '200ms' }), selection('y', {}, { ...everywhere, watch: true })],
    { wait: true },
  );
  await put('b');
  const seen = [];
  for await (const event of client.events()) if (seen.push(`${event.name} ${brief(event)}`) === 4) break;
  expect(seen.sort()).toEqual(['x Changed +a', 'x Changed +b', 'y Changed +a', 'y Changed +b']);
  expect(await client.remove('x', { wait: true })).toMatchObject([{ status: 'Removed' }]);
  expect(() => connect({ redis: first, prefix: 'plain' })).toThrow('needs braces');
});

test('a password and TLS work, and a wrong password is named but not shown', async () => {
  const { put, selection, kubeconfig } = await startFleet();
  const dir = tempDir({ 'tls.crt': cluster.access.ca, 'tls.key': cluster.access.key });
  const [cert, key, policy] = [join(dir, 'tls.crt'), join(dir, 'tls.key'), join(dir, 'x.json')];
  const tls = ['--tls-cert-file', cert, '--tls-key-file', key, '--tls-auth-clients', 'no'];
  const redis = await startRedis({
    args: (port) => ['--port', '0', '--tls-port', `${port}`, ...tls, '--requirepass', 'p@ss/word'],
  });
  onTestFinished(() => redis.kill());
  const env = (password: string) => ({
    MOONSIEVE_REDIS: `rediss://:${encodeURIComponent(password)}@127.0.0.1:${redis.port}`,
    NODE_EXTRA_CA_CERTS: cert,
    KUBECONFIG: kubeconfig,
  });
  await put('a');
  writeFileSync(policy, JSON.stringify(selection('x')));
  const worker = startCli(['worker'], { env: env('p@ss/word') });
  const [good, bad] = await Promise.all([
    cliJson(['submit', policy, '--cluster', 'prod', '--wait'], { env: env('p@ss/word') }),
    startCli(['status'], { env: env('hunter2') }).exited,
  ]);
  expect(good.results).toMatchObject([{ matches: [{ name: 'a' }] }]);
  expect(bad).toMatchObject({ code: 2, stderr: expect.stringContaining('WRONGPASS') });
  expect(bad.stderr + worker.output.stderr).not.toMatch(/hunter2|ss%2Fword|ss\/word/);
});

test('a database that Redis does not have is an error, and nothing lands in database 0', async () => {
  const redis = await startRedis();
  const [client, admin] = [connect({ redis: `${redis.url}/99` }), new Redis(redis.url)];
  onTestFinished(async () => {
    await client.close();
    admin.disconnect();
    await redis.kill();
  });

  await expect(client.addCluster('prod')).rejects.toMatchObject({
    reason: 'RedisUnavailable',
    message: expect.stringContaining('DB index is out of range'),
  });
  expect(await admin.dbsize()).toBe(0);
});

test('a slip in the options of a call is refused by name', async () => {
  const redis = await startRedis();
  const [client, prefixed] = [connect({ redis: redis.url }), new Redis(redis.url, { keyPrefix: 'app:' })];
  onTestFinished(async () => {
    await client.close();
    prefixed.disconnect();
    await redis.kill();
  });
  const pods = { version: 'v1', kind: 'Pod' };
  const slips: [() => unknown, string][] = [
    [() => connect(undefined as never), 'redis'],
    [() => connect({ redis: redis.url, prefx: '{a}' } as never), 'options.prefx: unknown field'],
    [() => connect({ redis: prefixed }), 'keyPrefix'],
    [() => connect({ redis: 'redis+sentinel://127.0.0.1:1' }), '/NAME[/db]'],
    [() => connect({ redis: 'redis+sentinel://127.0.0.1:1,/main' }), '/NAME[/db]'],
    [() => connect({ redis: 'redis+sentinel://127.0.0.1:1/main/x' }), '/NAME[/db]'],
    [() => connect({ redis: 'redis+sentinel://127.0.0.1:1/main?password=x' }), 'sentinelPassword'],
    [() => connect({ redis: 'redis+sentinel://:50%@127.0.0.1:1/main' }), 'percent-encode'],
    [() => client.select(pods, undefined as never), 'cluster: is required'],
    [() => client.select(pods, { cluster: 'prod', timeoutMs: '5s' as never }), 'options.timeoutMs'],
    [() => client.events({ cursor: '1-0' } as never), 'options.cursor: unknown field'],
    [() => client.addCluster('prod', { env: 'prod' } as never), 'options.env: unknown field'],
  ];
  for (const [call, part] of slips) {
    const expected = { reason: 'Invalid', message: expect.stringContaining(part) };
    await expect(Promise.resolve().then(call)).rejects.toMatchObject(expected);
  }
});
