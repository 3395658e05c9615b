import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { Consumer } from '../../../src/queue/consumer.ts';
import { Producer } from '../../../src/queue/producer.ts';
import { eventually } from '../../support/eventually.ts';
import { startRedis } from '../../support/redis.ts';
import { startRedisProxy } from '../../support/redis-failover.ts';

test('a worker starts its first job before it has taken them all, which from a distant Redis outlasts their locks', async () => {
  const server = await startRedis();
  const proxy = await startRedisProxy(server.port, { latencyMs: 50 });
  const [near, far] = [server, proxy].map(({ url }) => new Redis(url, { maxRetriesPerRequest: null })) as [
    Redis,
    Redis,
  ];
  const producer = new Producer(near, 'p', Date.now);
  await producer.addForClusters('watch', new Map(Array.from({ length: 200 }, (_, index) => [`c${index}`, ''])));

  let started = 0;
  function handle({ signal }: { signal: AbortSignal }) {
    started++;
    return new Promise((resolve) => signal.addEventListener('abort', resolve));
  }
  const options = { redis: far, prefix: 'p', pool: '', concurrency: 2000, lockMs: 600_000, onError() {} };
  const consumer = new Consumer('watch', handle, options);
  onTestFinished(async () => {
    await Promise.all([consumer.close(0), producer.close()]);
    for (const redis of [near, far]) redis.disconnect();
    await Promise.all([proxy.stop(), server.kill()]);
  });
  await eventually(() => started > 0);
  expect((await producer.readBacklog('watch', '')).waiting).toBeGreaterThan(0);
});
