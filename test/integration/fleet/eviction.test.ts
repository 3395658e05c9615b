import { expect, test } from 'vitest';
import { startFleet } from '../../support/fleet.ts';
import { openRedis } from '../../support/writes.ts';

const withPolicy = (policy: string) => startFleet({ redisArgs: { args: ['--maxmemory-policy', policy] } });

async function addUser(url: string, ...denied: string[]) {
  await openRedis(url).call('ACL', 'SETUSER', 'limited', 'on', '>password', '~*', '&*', '+@all', ...denied);
  return url.replace('//', '//limited:password@');
}

test.each([
  ['allkeys-lru', []],
  ['allkeys-lfu', ['-config']],
  ['allkeys-random', ['-info']],
])('a worker refuses a Redis with %s, as a user with %j', async (policy, denied) => {
  const { worker, redis } = await withPolicy(policy);
  await expect(worker({ redis: await addUser(redis.url, ...denied) })).rejects.toThrow(
    new RegExp(`${policy}.*noeviction`),
  );
});

test.each([
  ['volatile-lru', []],
  ['allkeys-lru', ['-info', '-config']],
])('it runs on a Redis with %s, as a user with %j', async (policy, denied) => {
  const { worker, redis, client, selector } = await withPolicy(policy);
  await worker({ redis: await addUser(redis.url, ...denied) });
  expect((await client.select(selector(), { cluster: 'prod' })).status).toBe('Provisioned');
});

test('a worker that started before such a Redis exits when it reaches it', async () => {
  const { workerProcess, redis } = await withPolicy('allkeys-lru');
  await redis.kill();
  const { exited } = await workerProcess();
  await redis.restart();
  expect(await exited).toMatchObject({ code: 2, stderr: expect.stringContaining('maxmemory-policy allkeys-lru') });
});
