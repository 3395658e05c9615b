import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import type { Client } from '../../../src/client/index.ts';
import { cliJson } from '../../support/cli.ts';
import { cluster } from '../../support/cluster.ts';
import { brief, namesOf, startFleet } from '../../support/fleet.ts';
import { contentOf, restore, snapshot } from '../../support/snapshot.ts';

// A release that stored format 1 wrote these two files, and they are never written again. The first has every key of its
// Redis, BullMQ's included, with what its own `status` and `events` gave. It is JSON because an RDB file loads only in a
// Redis as new as the one that wrote it.
const DUMP = JSON.parse(readFileSync(join(import.meta.dirname, 'format-1-redis.json'), 'utf8'));
const SNAPSHOT = join(import.meta.dirname, 'format-1-snapshot.json');

/** The results are long past their intervals, so all but the finished Action and the Removed one are now overdue. */
const STATUS = DUMP.status.map((it: any) => (['created', 'removed'].includes(it.name) ? it : { ...it, overdue: true }));

const documents = contentOf(SNAPSHOT)
  .spec.gardener.filter((it: any) => it.type === 'definition' && !it.data.removed)
  .map((it: any) => it.data.document);

async function startFromDump() {
  const fleet = await startFleet();
  const raw = new Redis(fleet.redis.url);
  onTestFinished(() => raw.disconnect());
  for (const { key, type, value } of DUMP.keys) {
    if (type === 'string') await raw.set(key, value);
    if (type === 'hash') await raw.hset(key, value);
    if (type === 'set') await raw.sadd(key, value);
    if (type === 'list') await raw.rpush(key, ...value);
    if (type === 'zset') await raw.zadd(key, ...value.toReversed());
    if (type === 'stream') for (const [id, fields] of value) await raw.xadd(key, id, ...fields);
  }
  return { ...fleet, raw };
}

async function readAllPages(client: Client, name: string) {
  const matches = [];
  for (let cursor: string | undefined; ; ) {
    const page = await client.matches(name, { cluster: 'prod', limit: 7, cursor });
    matches.push(...(page.matches ?? []));
    cursor = page.next;
    if (!cursor) return matches;
  }
}

test('a Redis of format 1 gives the results, summaries, pages and events that it gave, and reading changes nothing', async () => {
  const { client, redis, feed, raw } = await startFromDump();
  await raw.config('RESETSTAT');
  expect((await cliJson(['status', '--redis', redis.url])).results).toEqual(STATUS);
  expect(await feed()).toEqual(DUMP.events);
  for (const { matches, unconfirmedMatches: _unconfirmed, ...rest } of STATUS.filter((it: any) => it.matches)) {
    expect(await client.summaries(rest.name)).toEqual([{ ...rest, matchCount: matches.length }]);
    expect(await readAllPages(client, rest.name)).toEqual(matches);
    const scanned = [];
    for await (const page of (await client.scan(rest.name)).pages()) scanned.push(...page.matches);
    expect(scanned).toEqual(matches);
  }
  expect(await raw.info('commandstats')).not.toMatch(/cmdstat_(hset|hdel|del|zadd)/);
});

test('an overdue result of format 1 stays so when its definition is edited, given a longer interval, or removed', async () => {
  const { client } = await startFromDump();
  const many = documents.find(({ metadata }: any) => metadata.name === 'many');
  const changes = [
    () => client.submit({ ...many, spec: { ...many.spec, interval: '576h' } }),
    () => client.submit({ ...many, spec: { ...many.spec, resourceSelectors: [{ version: 'v1', kind: 'Pod' }] } }),
    () => client.remove('many'),
  ];
  for (const change of changes) expect(await change()).toMatchObject([{ overdue: true }]);
});

test('a snapshot of a Redis of format 1 has the records that the earlier release saved', async () => {
  const file = await snapshot(await startFromDump());
  expect(contentOf(file).spec.gardener).toEqual(contentOf(SNAPSHOT).spec.gardener);
});

test('the snapshot of the earlier release restores to the results that it had', async () => {
  const fleet = await startFleet();
  await restore(fleet, SNAPSHOT);
  // A restore asks anew for the runs that had no current answer, so those are stale and not yet overdue.
  const restored = STATUS.map((it: any) => (it.stale ? { ...it, overdue: undefined } : it));
  expect((await cliJson(['status', '--redis', fleet.redis.url])).results).toEqual(restored);
  const many = DUMP.status.find(({ name }: any) => name === 'many');
  expect(await readAllPages(fleet.client, 'many')).toEqual(many.matches);
});

test('workers carry on from format 1, move its matches to pages, and report only what really changed', async () => {
  const { client, worker, feed, raw, proxy, resultWhen } = await startFromDump();
  const namespace = 'redis-format-1';
  await cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
  const put = (name: string, state: string) =>
    cluster.apply({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name, namespace, labels: { app: 'shop' } },
      data: { state },
    });
  await Promise.all([put('a', 'on'), put('b', 'on'), put('c', 'off')]);
  await worker({ allowWrites: true });
  // The earlier release left this one waiting in the queue.
  expect(namesOf((await resultWhen('edited', ({ status }) => status === 'Provisioned')).matches)).toEqual(['a']);

  const results = await client.submit(documents, { wait: true });
  // A collected object has a new creationTimestamp on this cluster.
  for (const result of results.filter(({ name }) => !['edited', 'collected'].includes(name))) {
    const { status, hash, resultHash, stale, matches = [] } = DUMP.status.find(({ name }: any) => name === result.name);
    expect([result.status, result.hash, result.resultHash, result.stale]).toEqual([status, hash, resultHash, stale]);
    expect(namesOf(result.matches)).toEqual(namesOf(matches));
  }
  expect(await raw.keys('*:store:matches:*')).toEqual([]);
  expect(proxy.requests(({ method }) => method === 'POST')).toEqual([]);

  await put('c', 'on');
  await resultWhen('watched', ({ matches }) => matches?.length === 3);
  const events = await feed();
  expect(events.slice(0, DUMP.events.length)).toEqual(DUMP.events);
  const news = events.slice(DUMP.events.length).filter(({ name }) => ['edited', 'many', 'watched'].includes(name));
  expect(news.map((event) => `${event.name} ${brief(event)}`)).toEqual(['edited Changed -b', 'watched Changed +c']);
  // The earlier release refuses this version, and so cannot mistake the result for one without matches.
  expect(await raw.hget('{moonsieve}:store:target:Selection/plain:prod', 'result')).toMatch(/^\{"version":2,/);
});

test('forgetting a cluster of format 1 reports its matches as removed, and leaves none of them behind', async () => {
  const { client, feed, raw } = await startFromDump();
  await client.removeCluster('prod');
  expect((await feed()).findLast(({ name }) => name === 'plain')).toMatchObject({
    type: 'Removed',
    removed: [{ name: 'a' }, { name: 'b' }],
  });
  expect(await raw.keys('*:store:match*')).toEqual([]);
});
