import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../../src/client/index.ts';
import { parseDefinition } from '../../../src/kinds/parse.ts';
import { buildResult, toResultIdentity } from '../../../src/model/build-result.ts';
import { parseClusterId } from '../../../src/model/cluster.ts';
import { sortByObject } from '../../../src/model/object.ts';
import type { Match, Outcome } from '../../../src/model/result.ts';
import { Connection } from '../../../src/store/connection.ts';
import { openDatabase } from '../../../src/store/database.ts';
import { createFeedTrimmer } from '../../../src/store/feed.ts';
import { type FinishedRun, saveRuns } from '../../../src/store/runs.ts';
import { submitDefinitions } from '../../../src/store/submissions.ts';
import type { TargetState } from '../../../src/store/target-state.ts';
import { readTargets } from '../../../src/store/targets.ts';
import { cli } from '../../support/cli.ts';
import { startRedis } from '../../support/redis.ts';

const TARGET = '{moonsieve}:store:target:Selection/pod:prod';
const FEED = '{moonsieve}:store:feed';

const pod = (name: string, message?: string): Match => ({
  apiVersion: 'v1',
  kind: 'Pod',
  namespace: 'shop',
  name,
  ...(message && { message }),
});
const pods = (count: number, message = () => randomUUID() as string) =>
  sortByObject(Array.from({ length: count }, (_, index) => pod(`pod-${index}`, message())));

const found = (matches: Match[]): Outcome => ({
  answer: { matches },
  errors: [],
  counts: { listed: matches.length, matched: matches.length, errors: 0 },
  undecided: [],
});

async function startStore(args: string[] = []) {
  const redis = await startRedis({ args });
  const [connection, client, raw] = [
    new Connection({ redis: redis.url }),
    connect({ redis: redis.url }),
    new Redis(redis.url),
  ];
  onTestFinished(async () => {
    connection.close();
    raw.disconnect();
    await client.close();
    await redis.kill();
  });
  const db = openDatabase(connection);
  const definition = parseDefinition({ version: 'v1', kind: 'Pod' });
  await submitDefinitions(db, [definition], ['prod']);
  const readStat = async (name: string) => Number(new RegExp(`${name}:(\\d+)`).exec(await raw.info('stats'))?.[1]);
  const beginRun = async (outcome: Outcome): Promise<FinishedRun> => ({
    target: (await readTargets(db, [{ definition: 'Selection/pod', cluster: 'prod' }]))[0]!,
    token: await db.token(),
    cadence: definition,
    conclude: (previous) => ({
      result: buildResult(toResultIdentity(definition, parseClusterId('prod')), outcome, previous),
      due: 0,
    }),
  });
  return {
    redis,
    connection,
    db,
    client,
    raw,
    beginRun,
    /** With `known` it saves as a watch does, which does not read what it wrote last. */
    save: async (outcome: Outcome, known?: TargetState) =>
      [...(await saveRuns(db, [await beginRun(outcome)], known && [known])).values()][0]!,
    /** Returns how many bytes went into Redis, or came out of it, during `work`. */
    countBytes: async (direction: 'input' | 'output', work: () => Promise<unknown>) => {
      const before = await readStat(`total_net_${direction}_bytes`);
      await work();
      return (await readStat(`total_net_${direction}_bytes`)) - before;
    },
    readEvents: async (since?: string) => {
      const events = [];
      for await (const event of client.events({ follow: false, since })) events.push(event);
      return events;
    },
  };
}

test('after any series of runs, the result, its summary and its pages all give the last matches', async () => {
  const { client, save } = await startStore();
  // UTF-8 and UTF-16 order the last two letters differently. A long message ends a page.
  const name = fc.string({
    unit: fc.constantFrom('a', 'b', ' ', '!', '\ud800', '\uffee', '😀'),
    minLength: 1,
    maxLength: 3,
  });
  const changes = fc.array(fc.tuple(name, fc.constantFrom(undefined, 1, 2, 5000, 20_000)), {
    maxLength: 40,
    size: 'max',
  });
  const current = new Map<string, Match>();
  let known: TargetState | undefined;
  const property = fc.asyncProperty(
    changes,
    fc.boolean(),
    fc.integer({ min: 1, max: 60 }),
    async (changes, isWatch, limit) => {
      for (const [name, length] of changes) {
        if (length) current.set(name, pod(name, 'x'.repeat(length)));
        else current.delete(name);
      }
      const matches = sortByObject(current.values());
      known = await save(found(matches), isWatch ? known : undefined);
      expect((await client.status('pod'))[0]?.matches).toEqual(matches);
      const pages = [await client.matches('pod', { cluster: 'prod', limit })];
      while (pages.at(-1)?.next)
        pages.push(await client.matches('pod', { cluster: 'prod', limit, cursor: pages.at(-1)?.next }));
      expect(pages.flatMap((page) => page.matches)).toEqual(matches);
      expect([pages.length, pages[0]?.summary.matchCount]).toEqual([
        Math.ceil(matches.length / limit) || 1,
        matches.length,
      ]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test('a new uid is stored, and is no event', async () => {
  const { client, save, readEvents } = await startStore();
  for (const uid of ['1', '2']) await save(found([{ ...pod('a'), uid }]));
  expect([(await client.status())[0]?.matches?.[0]?.uid, (await readEvents()).length]).toEqual(['2', 1]);
});

test('a cursor goes on after its object when the answer has changed, and the page says that it has', async () => {
  const { client, save } = await startStore();
  await save(found(['a', 'b', 'c', 'd'].map((name) => pod(name))));
  const first = await client.matches('pod', { cluster: 'prod', limit: 2 });
  await save(found(['c', 'e'].map((name) => pod(name))));
  const second = await client.matches('pod', { cluster: 'prod', limit: 2, cursor: first.next });
  expect([second.matches, second.next]).toEqual([[pod('c'), pod('e')], undefined]);
  expect(second.summary.resultHash).not.toBe(first.summary.resultHash);
});

test('a result without an answer has no count and no page of matches, and a failed one keeps its stale ones', async () => {
  const { client, save } = await startStore();
  await save({ reason: 'LuaError', message: 'broken', unconfirmedMatches: [pod('z')] });
  const [summary] = await client.summaries();
  expect(Object.keys(summary!).filter((field) => /match/i.test(field))).toEqual([]);
  expect(await client.matches('pod', { cluster: 'prod' })).toEqual({ summary });
  expect((await client.status())[0]?.unconfirmedMatches).toEqual([pod('z')]);

  await save(found([pod('a')]));
  expect((await client.status())[0]).not.toHaveProperty('unconfirmedMatches');
  await save({ reason: 'Forbidden', message: 'no' });
  expect(await client.matches('pod', { cluster: 'prod' })).toMatchObject({
    summary: { status: 'Failed', stale: true, matchCount: 1 },
    matches: [pod('a')],
  });
});

test.each([
  ['other', { cluster: 'prod' }, 'NotFound', 'no definition called other runs on prod'],
  ['pod', { cluster: 'test' }, 'NotFound', 'no definition called pod runs on test'],
  ['pod', { cluster: 'prod', cursor: 'page-2' }, 'Invalid', 'options.cursor: is not a cursor'],
  ['pod', { cluster: 'prod', limit: 0 }, 'Invalid', 'options.limit'],
])('matches of %s with %j is refused, and never empty', async (name, options, reason, message) => {
  const { client } = await startStore();
  await expect(client.matches(name, options)).rejects.toMatchObject({
    reason,
    message: expect.stringContaining(message),
  });
});

test('summaries and the table of `status` read no matches, and a page reads only its own', async () => {
  const { client, redis, save, countBytes } = await startStore();
  const measure = async (outcome: Outcome) => {
    await save(outcome);
    await client.summaries();
    return [
      await countBytes('output', () => client.summaries()),
      await countBytes('output', () => cli(['status', '--redis', redis.url])),
    ];
  };
  const few = await measure(found(pods(10)));
  for (const outcome of [
    found(pods(5000)),
    { reason: 'LuaError', message: 'broken', unconfirmedMatches: pods(5000) } as Outcome,
  ]) {
    for (const [index, bytes] of (await measure(outcome)).entries()) expect(bytes).toBeLessThan(few[index]! + 200);
  }
  const page = await countBytes('output', () => client.matches('pod', { cluster: 'prod', limit: 10 }));
  expect(page).toBeLessThan((await countBytes('output', () => client.status())) / 10);
});

test('a run sends Redis only the pages that have changed', async () => {
  const { save, countBytes } = await startStore();
  const matches = pods(5000);
  const all = await countBytes('input', () => save(found(matches)));
  const one = await countBytes('input', () =>
    save(found(structuredClone(matches).with(2500, { ...matches[2500]!, message: 'new' }))),
  );
  expect(one).toBeLessThan(all / 10);
});

test.each([
  ['its own limit', [], 2 ** 20, 2 ** 20],
  ["a fifth of Redis' maxmemory", ['--maxmemory', '10mb'], 64 * 2 ** 20, 2 * 2 ** 20],
])('the feed stays within %s, and a reader who keeps up misses nothing', async (_, args, bytes, bound) => {
  const { connection, db, raw, save, readEvents } = await startStore(args);
  const trim = createFeedTrimmer(connection, db, { count: 100_000, bytes });
  const cursors: string[] = [];
  for (let run = 0; run < 24; run++) {
    const matches = pods(3000);
    await save(found(matches));
    await trim();
    const events = await readEvents(cursors.at(-1));
    expect(events.map(({ added, changed }) => added.length + changed.length)).toEqual([3000]);
    expect([...events[0]!.added, ...events[0]!.changed].at(-1)).toEqual(matches.at(-1));
    cursors.push(events[0]!.cursor);
  }
  const stored = (await raw.xrange(FEED, '-', '+')).reduce((sum, [, [, text]]) => sum + text!.length, 0);
  expect([stored <= bound, stored > bound * 0.8]).toEqual([true, true]);
  await expect(readEvents(cursors[0])).rejects.toMatchObject({ reason: 'CursorExpired' });
});

test('an event that is larger than the feed still reaches a reader who had the one before it', async () => {
  const { connection, db, save, readEvents } = await startStore();
  await save(found([pod('a')]));
  const [first] = await readEvents();
  await save(found(pods(1000)));
  await createFeedTrimmer(connection, db, { count: 100, bytes: 1000 })();
  expect((await readEvents(first?.cursor))[0]?.added).toHaveLength(1000);
});

test('records that another release has spelt differently can still be written and removed', async () => {
  const { client, raw, save } = await startStore();
  await save(found([pod('a')]));
  const respell = async () => {
    for (const field of ['wanted', 'state'])
      await raw.hset(TARGET, field, JSON.stringify(JSON.parse((await raw.hget(TARGET, field))!), null, 1));
  };
  await respell();
  expect((await save(found([pod('b')]))).matches).toEqual([pod('b')]);
  await respell();
  expect(await client.removeCluster('prod')).toBe(true);
});

test('a run that loses every race gives up', async () => {
  const { db, raw, beginRun } = await startStore();
  const racing: typeof db = {
    ...db,
    async commit(transactions) {
      await raw.hset(TARGET, 'wanted', `${await raw.hget(TARGET, 'wanted')} `);
      return db.commit(transactions);
    },
  };
  await expect(saveRuns(racing, [await beginRun(found([]))])).rejects.toMatchObject({ reason: 'Unavailable' });
});

test('events of format 1 count towards the size of the feed', async () => {
  const { connection, db, raw, save } = await startStore();
  for (let event = 0; event < 25; event++)
    await raw.xadd(FEED, '*', 'event', JSON.stringify({ version: 1, added: pods(100) }));
  await save(found([pod('a')]));
  await createFeedTrimmer(connection, db, { count: 100, bytes: 300_000 })();
  expect(await raw.xlen(FEED)).toBe(26);
  await createFeedTrimmer(connection, db, { count: 100, bytes: 250_000 })();
  expect(await raw.xlen(FEED)).toBe(2);
});
