import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import type { PastRun } from '../../../src/model/history.ts';
import { Connection } from '../../../src/store/connection.ts';
import { openDatabase } from '../../../src/store/database.ts';
import { HISTORY_LIMITS, planHistory, readPastRuns } from '../../../src/store/history.ts';
import { startActions } from '../../support/actions.ts';
import { startFleet } from '../../support/fleet.ts';

const TARGET = { definition: 'Action/x', cluster: 'prod' };

async function startHistory() {
  const fleet = await startFleet();
  const connection = new Connection({ redis: fleet.redis.url });
  onTestFinished(() => connection.close());
  const db = openDatabase(connection);
  let count = 0;
  return {
    ...fleet,
    key: db.layout.history(TARGET).key,
    read: () => readPastRuns(db, TARGET),
    /** Adds a run that deleted one object for each message. Its id is its number. */
    add: async (messages: string[] = [], outcome: PastRun['outcome'] = 'Succeeded') => {
      const items = messages.map((message, index) => ({
        apiVersion: 'v1',
        kind: 'Pod',
        name: `p-${index}`,
        outcome: 'Succeeded' as const,
        message,
      }));
      const run: PastRun = {
        id: `${++count}`,
        time: new Date(count).toISOString(),
        hash: 'h',
        outcome,
        items,
      };
      await db.commit([{ guards: [], writes: await planHistory(db, TARGET, [run]) }]);
    },
  };
}

const countDown = (from: number, length: number) => Array.from({ length }, (_, index) => `${from - index}`);

test('a history keeps the newest runs that wrote or failed, however many runs since had nothing to do', async () => {
  const { add, read, client } = await startHistory();
  for (let runs = 0; runs < 110; runs++) await add(['gone']);
  for (let runs = 0; runs < 60; runs++) await add([], 'Failed');
  for (let runs = 0; runs < 60; runs++) await add();
  expect((await read()).map(({ id }) => id)).toEqual([
    ...countDown(230, 50),
    ...countDown(170, 50),
    ...countDown(110, 100),
  ]);
  expect((await client.history('x', { limit: 2 })).map(({ id }) => id)).toEqual(['230', '229']);
});

test('a history keeps within its bytes, and always has the last run that wrote, with every object', async () => {
  const { add, read, openRedis, key } = await startHistory();
  const drawMessages = (length: number) => Array.from({ length }, () => randomBytes(1000).toString('base64'));
  for (let runs = 0; runs < 12; runs++) await add(drawMessages(250));
  const bytes = (await openRedis().hvals(key)).join('').length;
  expect(bytes).toSatisfy((it: number) => it <= HISTORY_LIMITS.bytes && it > HISTORY_LIMITS.bytes * 0.8);
  const kept = await read();
  expect(kept.map(({ id }) => id)).toEqual(countDown(12, kept.length));
  expect(kept[0]?.items[0]?.message?.length).toBeLessThan(550);
  await add(drawMessages(3000));
  await add();
  expect((await read()).map(({ id, items }) => [id, items.length])).toEqual([
    ['14', 0],
    ['13', 3000],
  ]);
});

test('a damaged run is an error for its readers, and stops no later run', async () => {
  const { add, read, openRedis, key } = await startHistory();
  await add();
  await openRedis().hset(key, '1', 'damaged');
  await add();
  await expect(read()).rejects.toMatchObject({
    reason: 'UnsupportedFormat',
    message: expect.stringContaining(`HDEL ${key} 1`),
  });
});

test('an Action that runs once has each refusal and its run in its history, until it is forgotten', async () => {
  const { client, run, matching, put, feed, openRedis } = await startActions();
  await Promise.all([put('a'), put('b')]);
  const limited = matching('Delete', { blastRadiusLimit: { maxCount: 1 } });
  for (const document of [limited, limited, matching('Delete'), matching('Delete')]) await run(document);
  await client.remove('x', { wait: true });
  const runs = await client.history('x', { clusters: ['prod'] });
  expect(runs.map(({ outcome, reason, items }) => [outcome, reason, items.length])).toEqual([
    ['Succeeded', undefined, 2],
    ['Failed', 'LimitExceeded', 0],
    ['Failed', 'LimitExceeded', 0],
  ]);
  expect((await feed()).flatMap((event) => event.run ?? [])).toEqual(runs.map(({ id }) => id).reverse());
  await expect(client.history('x', { clusters: ['test'] })).rejects.toMatchObject({ reason: 'UnknownCluster' });
  await expect(client.history('y')).rejects.toMatchObject({ reason: 'NotFound' });
  await client.remove('x', { forget: true });
  expect(await openRedis().keys('*histor*')).toEqual([]);
});
