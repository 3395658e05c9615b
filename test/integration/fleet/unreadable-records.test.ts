import { describe, expect, test } from 'vitest';
import { cli } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { namesOf } from '../../support/fleet.ts';
import { NOW, startSyncFleet } from '../../support/sync.ts';
import { tempDir } from '../../support/temp.ts';

const STORE = '{moonsieve}:store';
const TARGET = `${STORE}:target:Selection/bad:prod`;
const NEWER = '{"version":99}';

const failsByName = (name: string) => ({
  status: 'Failed',
  reason: 'UnsupportedFormat',
  failureMessage: expect.stringContaining(name),
});

const DAMAGE = {
  'a definition of a newer format': ['HSET', `${STORE}:definitions`, 'Selection/bad', NEWER],
  'a definition that is not JSON': ['HSET', `${STORE}:definitions`, 'Selection/bad', '{"version":1,"ki'],
  'a definition without its fields': ['HSET', `${STORE}:definitions`, 'Selection/bad', '{"version":1}'],
  'a desired state': ['HSET', TARGET, 'wanted', NEWER],
  'a run state': ['HSET', TARGET, 'state', 'null'],
  'a result': ['HSET', TARGET, 'result', NEWER],
  'a page of matches': ['ZADD', `${STORE}:match-pages:Selection/bad:prod`, '0', 'ff junk'],
} satisfies Record<string, [string, ...string[]]>;

describe.each(Object.entries(DAMAGE))('%s that cannot be read', (_, [command, ...args]) => {
  test('fails alone and by name, and can be replaced and removed', async () => {
    const { client, put, selection, worker, openRedis, resultWhen } = await startSyncFleet();
    const [raw, bad] = [openRedis(), selection('bad', {}, { interval: '500h' })];
    const [first] = await Promise.all([worker(), put('a')]);
    const others = [selection('timed', {}, { interval: '1s' }), selection('watched', {}, { watch: true })];
    await client.submit([bad, ...others], NOW);
    await first.close();
    await raw.call(command, ...args);
    const results = await client.status();
    expect(results).toMatchObject([failsByName('Selection/bad'), { name: 'timed' }, { name: 'watched' }]);
    expect(results[0]).not.toHaveProperty('matches');
    expect(await client.matches('bad', { cluster: 'prod' })).toEqual({
      summary: expect.objectContaining(failsByName('Selection/bad')),
    });

    await Promise.all([worker(), put('b')]);
    for (const name of ['timed', 'watched']) await resultWhen(name, ({ matches }) => matches?.length === 2);
    const [replaced] = await client.submit(bad, { wait: true, timeoutMs: 90_000 });
    expect([replaced?.status, namesOf(replaced?.matches)]).toEqual(['Provisioned', ['a', 'b']]);

    await raw.call(command, ...args);
    expect(await client.remove('bad', { wait: true, timeoutMs: 90_000 })).toMatchObject([{ status: 'Removed' }]);
    await raw.call(command, ...args);
    expect(await client.removeCluster('prod')).toBe(true);
  });
});

test('a set that cannot be read prunes nothing, and goes only with --orphan', async () => {
  const { client, sync, configMap, writer, openRedis, name, live, redis } = await startSyncFleet();
  await Promise.all([writer(), client.addCluster('prod', { labels: { env: 'prod' } })]);
  await sync({ resources: [configMap('a')], clusterSelector: 'env=prod' });
  await openRedis().hset(`${STORE}:definitions`, `SyncSet/${name}`, NEWER);
  expect(await client.labelCluster('prod', { labels: { region: 'eu' } })).toMatchObject({ lost: [] });
  const snapshot = await cli(['snapshot', '--redis', redis.url, '--out', `${tempDir()}/fleet.json`]);
  expect([snapshot.code, snapshot.stderr]).toEqual([2, expect.stringContaining(`SyncSet/${name} cannot be read`)]);
  await expect(client.remove(name)).rejects.toThrow('add --orphan');
  await expect(client.remove(name, { clusters: ['prod'], orphan: true })).rejects.toThrow('leave out --cluster');
  expect(await client.remove(name, { orphan: true, wait: true })).toMatchObject([{ status: 'Removed' }]);
  expect(await live()).toEqual(['a']);
});

test('an inventory that cannot be read is never taken for an empty one', async () => {
  const { client, sync, configMap, writer, openRedis, name, live, syncSet } = await startSyncFleet();
  const raw = openRedis();
  await writer();
  await sync({ resources: [configMap('a')] });
  const key = `${STORE}:target:SyncSet/${name}:prod`;
  await raw.hset(key, 'progress', NEWER);
  expect(await sync({ resources: [configMap('b')] })).toMatchObject(failsByName(`${name} --cluster prod --orphan`));
  const [other] = await client.submit(syncSet({ resources: [configMap('c')] }, { name: 'other' }), NOW);
  expect(other?.status).toBe('Provisioned');
  expect(await client.remove(name, { wait: true })).toMatchObject([{ status: 'Failed' }]);
  expect(await raw.hget(key, 'progress')).toBe(NEWER);
  expect(await client.remove(name, { orphan: true, wait: true })).toMatchObject([{ status: 'Removed' }]);
  expect(await live()).toEqual(['a', 'c']);
});

test('a cluster whose labels cannot be read fails alone, loses no target, and can be registered again', async () => {
  const fleet = await startSyncFleet({ contexts: (server) => ({ prod: { server }, test: { server } }) });
  const { client, selection, worker, openRedis } = fleet;
  const labels = { env: 'any' };
  await Promise.all([worker(), client.addCluster('prod', { labels }), client.addCluster('test', { labels })]);
  const definition = selection('x', {}, { clusterSelector: 'env=any' });
  await client.submit(definition, { wait: true });
  await openRedis().hset(`${STORE}:registry`, 'prod', NEWER);
  const expected = [failsByName('cluster prod'), { status: 'Provisioned' }];
  expect(await client.submit(definition, { wait: true, timeoutMs: 90_000 })).toMatchObject(expected);
  expect(await client.listClusters()).toMatchObject([{ failureMessage: expect.stringContaining('prod') }, { labels }]);
  await expect(client.labelCluster('prod', { labels })).rejects.toMatchObject({ reason: 'UnsupportedFormat' });

  expect(await client.addCluster('prod', { labels })).toMatchObject({ gained: [], lost: [] });
  await eventually(async () => (await client.status('x')).every(({ status }) => status === 'Provisioned'));
});
