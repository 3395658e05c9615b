import { Redis } from 'ioredis';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { Client } from '../../../src/client/index.ts';
import { cluster, uniqueName } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { brief, namesOf, startFleet, stateIs } from '../../support/fleet.ts';

const contexts = () => ({ a: {}, b: {}, c: {} });

const settlesTo = (client: Client, expected: string[]) =>
  eventually(async () => {
    const results = await client.status();
    expect(results.map(({ cluster, status }) => `${cluster.name} ${status}`)).toEqual(expected);
  });

describe('targets', () => {
  test('a named cluster stays until it is removed by name, and one in the spec until the spec drops it', async () => {
    const { client, selection, worker } = await startFleet({ contexts });
    await worker();
    await client.submit(selection('x', {}, { clusters: ['a'] }), { clusters: ['b'] });
    await client.submit(selection('x', {}, { clusters: ['a'] }), { clusters: ['c'] });
    await settlesTo(client, ['a Provisioned', 'b Provisioned', 'c Provisioned']);
    await client.submit(selection('x'));
    await client.remove('x', { clusters: ['c'] });
    await settlesTo(client, ['a Removed', 'b Provisioned', 'c Removed']);
  });

  test.each([['env=prod'], [{ matchLabels: { env: 'prod' } }]])(
    'follow the registry for %j',
    async (clusterSelector) => {
      const { client, put, selection, worker, feed } = await startFleet({ contexts });
      await Promise.all([put('cm'), worker()]);
      expect(await client.submit(selection('x', {}, { clusterSelector }), { wait: true })).toEqual([]);
      await client.addCluster('a', { labels: { env: 'prod' } });
      await client.addCluster('b', { labels: { env: 'dev' } });
      await settlesTo(client, ['a Provisioned']);

      await client.addCluster('a', { labels: { env: 'dev' } });
      await client.addCluster('b', { labels: { env: 'prod' } });
      await settlesTo(client, ['a Removed', 'b Provisioned']);

      expect([await client.removeCluster('b'), await client.removeCluster('b')]).toEqual([true, false]);
      await settlesTo(client, ['a Removed']);
      expect(await client.listClusters()).toEqual([{ name: 'a', labels: { env: 'dev' } }]);
      const events = (await feed()).map((event) => `${event.cluster.name} ${brief(event)}`);
      expect(events.sort()).toEqual(['a Changed +cm', 'a Removed -cm', 'b Changed +cm', 'b Removed -cm']);
    },
  );

  test('a submit that races with registrations misses no cluster', async () => {
    const { client, selection } = await startFleet();
    const names = Array.from({ length: 30 }, (_, index) => `c${index}`);
    const register = (name: string) => client.addCluster(name, { labels: { env: 'prod' } });
    const submit = (name: string) => client.submit(selection(name, {}, { clusterSelector: 'env=prod' }));
    await Promise.all([
      ...names.slice(0, 15).map(register),
      submit('x'),
      submit('y'),
      ...names.slice(15).map(register),
    ]);
    expect(await client.status()).toHaveLength(60);
  });

  test('a managed cluster is reached through its Secret in the management cluster, and found by its bare name', async () => {
    const { client, put, selector, worker, namespace } = await startFleet({ contexts: () => ({ hub: {} }) });
    const metadata = { namespace, name: 'edge-kubeconfig' };
    await cluster.apply({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata,
      stringData: { value: cluster.kubeconfigText() },
    });
    await Promise.all([put('cm'), worker({ managementContext: 'hub' })]);
    await client.addCluster({ kind: 'Cluster', namespace, name: 'edge' });
    expect(await client.select(selector(), { cluster: 'edge' })).toMatchObject({
      cluster: { kind: 'Cluster', namespace, name: 'edge' },
      matches: [{ name: 'cm' }],
    });
  });

  test('removed definitions and finished jobs leave no keys behind', async () => {
    const { client, put, selection, worker, redis } = await startFleet({ contexts });
    await Promise.all([put('cm'), worker({ keepRemovedMs: 1 })]);
    const watched = selection('y', {}, { watch: true });
    await client.submit([selection('x'), watched], { clusters: ['a', 'b'], wait: true });
    await Promise.all([client.remove('x', { wait: true }), client.remove('y', { wait: true })]);
    const raw = new Redis(redis.url);
    onTestFinished(() => raw.disconnect());
    const fixed = /:store:(clock|feed|revisions|trend|trend-due|workers)$|:(meta|id|events|marker|stalled-check)$/;
    await eventually(async () => expect((await raw.keys('*')).filter((key) => !fixed.test(key))).toEqual([]));
  });
});

describe('tenants', () => {
  const labels = (name: string) => ({
    'projectsveltos.io/serviceaccount-name': name,
    'projectsveltos.io/serviceaccount-namespace': 'team',
  });

  test("each lists with its own rights, and a new identity never shows the old one's matches", async () => {
    const { client, put, selection, worker, namespace, proxy, isList } = await startFleet();
    const [allowed, denied] = [uniqueName('allowed'), uniqueName('denied')];
    const user = (name: string) => `system:serviceaccount:projectsveltos:team--${name}`;
    await Promise.all([put('cm'), worker(), cluster.grant(user(allowed), { resources: ['configmaps'], namespace })]);
    const options = { clusters: ['prod'], wait: true };
    const results = await client.submit(
      [selection('own'), selection('x', {}, {}, labels(allowed)), selection('y', {}, {}, labels(denied))],
      options,
    );
    expect(results.map(({ reason, matches }) => reason ?? namesOf(matches))).toEqual([['cm'], ['cm'], 'Forbidden']);
    const identities = proxy.requests(isList).map(({ headers }) => String(headers['impersonate-user'] ?? 'worker'));
    // A list that is refused is sent twice.
    expect(identities.sort()).toEqual([user(allowed), user(denied), user(denied), 'worker']);

    const changed = selection('x', {}, {}, labels(denied));
    for (const [result] of [await client.submit(changed), await client.submit(changed, options)]) {
      expect(result).not.toHaveProperty('matches');
    }
  });
});

test('diff shows what an edit would change on each cluster, and changes nothing', async () => {
  const { client, put, selection, worker, feed } = await startFleet({ contexts });
  await Promise.all([put('old', { state: 'old' }), put('new', { state: 'new' }), worker()]);
  const before = await client.submit(selection('x', { evaluate: stateIs('old') }, { clusters: ['a', 'b'] }), {
    wait: true,
  });

  const diffs = await client.diff(selection('x', { evaluate: stateIs('new') }, { clusters: ['a', 'c', 'nowhere'] }));
  expect(diffs.map((it) => [it.cluster.name, it.status, namesOf(it.added), namesOf(it.removed)])).toEqual([
    ['a', 'Provisioned', ['new'], ['old']],
    ['c', 'Provisioned', ['new'], []],
    ['nowhere', 'Failed', undefined, undefined],
    ['b', 'Removed', [], ['old']],
  ]);
  expect(await client.status()).toEqual(before);
  expect(await feed()).toHaveLength(2);
});

test('diff shows no object as leaving that the script could not judge, however many there are', async () => {
  const { client, put, selection, worker } = await startFleet({ contexts });
  const broken = Array.from({ length: 105 }, (_, index) => put(`broken-${index}`));
  await Promise.all([...broken, put('a-leaving', { state: 'old' }), worker()]);
  await client.submit(selection('x', {}, { clusters: ['a'] }), { wait: true });

  const [diff] = await client.diff(selection('x', { evaluate: stateIs('new') }, { clusters: ['a'], onError: 'Skip' }));
  expect(diff).toMatchObject({ partial: true, counts: { errors: 105 }, removed: [{ name: 'a-leaving' }] });
});

test('a wait for more targets than one read takes gives every result, in order, around a cluster that fails', async () => {
  const clusters = ['a-nowhere', ...Array.from({ length: 60 }, (_, index) => `c${index + 10}`)];
  const { client, selection, worker } = await startFleet({
    contexts: () => Object.fromEntries(clusters.slice(1).map((name) => [name, {}])),
  });
  const names = Array.from({ length: 40 }, (_, index) => `s${index}`);
  const waiting = client.submit(
    names.map((name) => selection(name)),
    { clusters, wait: true },
  );
  await worker();
  expect((await waiting).map((it) => `${it.name} ${it.cluster.name} ${it.status}`)).toEqual(
    names.flatMap((name) => clusters.map((it, index) => `${name} ${it} ${index === 0 ? 'Failed' : 'Provisioned'}`)),
  );
});

test('a submit of more than 200,000 targets is refused, and stores nothing', async () => {
  const { client, selection } = await startFleet();
  const clusters = Array.from({ length: 1000 }, (_, index) => `c${index}`);
  const definitions = Array.from({ length: 201 }, (_, index) => selection(`s${index}`));
  await expect(client.submit(definitions, { clusters })).rejects.toMatchObject({ reason: 'LimitExceeded' });
  expect(await client.status()).toEqual([]);
});
