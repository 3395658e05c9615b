import { readFileSync } from 'node:fs';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { action, completed } from '../../support/actions.ts';
import { cli } from '../../support/cli.ts';
import { cluster, startCluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { brief, namesOf, startFleet } from '../../support/fleet.ts';
import { dumpRedis } from '../../support/scan.ts';
import { contentOf, newPath, restore, selecting, snapshot, tryRestore, trySnapshot } from '../../support/snapshot.ts';
import { isWrite, NOW, startSyncFleet } from '../../support/sync.ts';

const creating = (namespace: string) =>
  action({
    actionType: 'Create',
    kube: { namespace, template: { apiVersion: 'v1', kind: 'ConfigMap', metadata: { generateName: 'made-' } } },
  });

test('an empty Redis carries on: the same results, no event, no action again, and the right prune', async () => {
  const fleet = await startSyncFleet();
  const { client, redis, configMap, selection, namespace } = fleet;
  const old = await fleet.writer();
  const labelled = { labelFilters: [{ key: 'seen', operation: 'Has' }] };
  await fleet.put('seen', {}, { seen: 'yes' });
  await cli(['cluster', 'add', 'prod', '-l', 'env=prod', '--redis', redis.url]);
  await fleet.sync({ resources: [configMap('a'), configMap('b')] });
  await client.submit(creating(namespace), NOW);
  await client.submit(selection('watched', labelled, { watch: true, interval: '500h' }), NOW);
  await client.submit(selection('often', labelled, { interval: '1s', clusterSelector: 'env=prod' }), { wait: true });
  await client.submit(selection('rarely', labelled, { interval: '500h' }), NOW);
  await client.submit(selection('broken', { evaluate: 'function evaluate() error("no") end' }), NOW);
  // The old Redis' clock was a year ahead.
  const raw = new Redis(redis.url);
  await raw.incrby('{moonsieve}:store:clock', 3e13).finally(() => raw.disconnect());
  await client.submit(selection('rarely', labelled, { interval: '500h' }), NOW);

  const file = await snapshot({ redis, kubeconfig: '/nonexistent' });
  const results = async () => (await client.status()).map(({ lastSuccessTime: _time, ...result }) => result);
  const before = await results();
  await old.close();
  await redis.restart();
  expect((await restore(fleet, file)).rows).toEqual([
    'action Created 1',
    'history Created 1',
    'cluster Created 1',
    'definition Created 6',
    'result Created 6',
  ]);
  expect(await results()).toEqual(before);

  const started = new Date().toISOString();
  await fleet.writer();
  await fleet.resultWhen('often', ({ lastSuccessTime = '' }) => lastSuccessTime > started);
  await client.submit(selection('rarely', labelled, { interval: '500h' }), NOW);
  expect(completed((await client.submit(creating(namespace), NOW))[0])).toBe('True ActionDone');
  await fleet.sync({ resources: [configMap('a'), configMap('b')] });
  expect((await results()).map((it) => it.resultHash)).toEqual(before.map((it) => it.resultHash));
  expect(await fleet.feed()).toEqual([]);

  await fleet.put('later', {}, { seen: 'yes' });
  await fleet.resultWhen('watched', ({ matches }) => matches?.length === 2);
  await fleet.sync({ resources: [configMap('a')] });
  expect(await fleet.live()).toEqual(['a', 'later', expect.stringMatching(/^made-/), 'seen']);
});

test('a set moves to another cluster under running workers, and prunes there alone', async () => {
  const second = await startCluster();
  onTestFinished(() => second.stop());
  const a = await startSyncFleet();
  const b = await startFleet({ on: second });
  const [{ namespace, configMap, syncSet }, path] = [a, `/api/v1/namespaces/${a.namespace}/configmaps`];
  const both = { redis: b.redis, kubeconfig: `${a.kubeconfig}:${second.kubeconfig({ next: {} })}` };
  const old = await a.writer();
  await a.put('bystander');
  await a.sync({ resources: [configMap('kept', { old: 'field', key: '1' }), configMap('dropped')] });
  await a.client.submit(a.selection('all', {}, { interval: '500h' }), NOW);
  await old.close();
  const file = await snapshot(a, selecting([a.selector()]), '--cluster', 'prod');
  const [onA, requestsToA] = [await cluster.request('GET', path), a.proxy.requests(() => true).length];

  await restore({ ...both, redis: a.redis }, file, '--cluster', 'next', '--dry-run');
  const worker = await b.worker({ kubeconfig: both.kubeconfig, allowWrites: true });
  await restore(both, file, '--cluster', 'next');
  const onB = async () => (await second.request('GET', path)).items;
  const [result] = await b.client.status(a.name);
  const uids = new Map((await onB()).map(({ metadata }: any) => [metadata.name, metadata.uid]));
  expect(result?.cluster).toEqual({ name: 'next' });
  expect(result?.inventory?.map(({ uid }) => uid)).toEqual([uids.get('dropped'), uids.get('kept')]);
  await b.resultWhen(
    'all',
    ({ status, matches }) => status === 'Provisioned' && matches?.[0]?.uid === uids.get('bystander'),
  );
  expect(await b.feed()).toEqual([]);

  const results = await b.client.submit(syncSet({ resources: [configMap('kept', { key: '1' })] }), { wait: true });
  expect(results).toMatchObject([{ status: 'Provisioned', cluster: { name: 'next' } }]);
  expect((await onB()).map(({ metadata, data }: any) => [metadata.name, metadata.namespace, data])).toEqual([
    ['bystander', namespace, undefined],
    ['kept', namespace, { key: '1' }],
  ]);
  await worker.close();
  expect((await cluster.request('GET', path)).items).toEqual(onA.items);
  expect(a.proxy.requests(() => true)).toHaveLength(requestsToA);
});

test('a set that stayed in Redis prunes an object that was restored, and not one that was replaced', async () => {
  const fleet = await startSyncFleet();
  const { configMap } = fleet;
  await fleet.writer();
  await fleet.sync({ resources: ['a', 'replaced', 'restored'].map((name) => configMap(name)), interval: '500h' });
  const file = await snapshot(fleet, selecting([fleet.selector()]), '--cluster', 'prod');
  const { annotations } = (await cluster.get(configMap('replaced'))).metadata;
  await Promise.all([fleet.drop('restored'), fleet.drop('replaced')]);
  await cluster.apply(configMap('replaced', {}, { annotations }));
  expect((await restore(fleet, file, '--cluster', 'prod')).rows).toContain('ConfigMap Created 1');
  await fleet.sync({ resources: [configMap('a')] });
  expect(await fleet.live()).toEqual(['a', 'replaced']);
});

test('an action that had not finished runs only when it is submitted again, and one that was removed never does', async () => {
  const fleet = await startSyncFleet();
  const { client, namespace } = fleet;
  const gone = { ...creating(namespace), metadata: { name: 'gone' } };
  const old = await fleet.writer({ keepRemovedMs: 1 });
  await client.submit(gone, NOW);
  await client.remove('gone');
  await eventually(async () => (await client.status('gone')).length === 0);
  await old.close();
  await client.submit(creating(namespace));
  const file = await snapshot(fleet);
  await fleet.redis.restart();
  expect((await restore(fleet, file)).stderr).toContain('Action/x had not finished on prod');

  await fleet.writer();
  await client.submit(gone, NOW);
  expect(await client.status('x')).toMatchObject([{ status: 'Failed', reason: 'OutcomeUnknown' }]);
  expect(fleet.proxy.requests(isWrite)).toHaveLength(1);
  expect(completed((await client.submit(creating(namespace), NOW))[0])).toBe('True ActionDone');
  expect(await fleet.live()).toHaveLength(2);
});

test('records that exist are left unless --update is given, which tells the feed and forgets no object', async () => {
  const fleet = await startSyncFleet();
  const { client, configMap } = fleet;
  const worker = await fleet.writer();
  await fleet.sync({ resources: [configMap('a')] });
  const [first] = await client.submit(fleet.selection('s', { name: 'a' }), NOW);
  const file = await snapshot(fleet);
  await fleet.sync({ resources: [configMap('a'), configMap('b')] });
  await client.submit(fleet.selection('s', { name: 'b' }), NOW);
  await worker.close();

  const before = await client.status();
  expect((await restore(fleet, file)).rows).toEqual(['definition Kept 2', 'result Kept 2']);
  expect(await client.status()).toEqual(before);
  // The stopped worker has left BullMQ keys that expire by themselves.
  await eventually(async () => expect(await dumpRedis(fleet.redis.url)).not.toContain(':stalled-check'));
  const dump = await dumpRedis(fleet.redis.url);
  expect((await tryRestore(fleet, [file, '--update', '--dry-run'])).stdout).toContain(
    'Would update result Selection/s on prod',
  );
  expect(await dumpRedis(fleet.redis.url)).toBe(dump);

  const told = (await fleet.feed()).length;
  expect((await restore(fleet, file, '--update')).rows).toEqual(['definition Updated 2', 'result Updated 2']);
  expect(await client.status('s')).toEqual([first]);
  expect((await fleet.feed()).slice(told).map(brief)).toContain('Changed +a -b');
  expect(namesOf((await client.status(fleet.name))[0]?.inventory)).toEqual(['a', 'b']);
});

test('--cluster takes the place of the one cluster that is meant, and a cluster keeps its own records', async () => {
  const fleet = await startFleet({ contexts: () => ({ prod: {}, next: {} }) });
  const { client, selection } = fleet;
  await client.submit(selection('both'), { clusters: ['prod', 'next'] });
  await client.submit(selection('listed', {}, { clusters: ['prod'] }));
  const [unsaid, said] = [await snapshot(fleet), await snapshot(fleet, '--cluster', 'prod')];
  await fleet.redis.restart();
  expect(await tryRestore(fleet, [unsaid, '--cluster', 'third'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('does not say which of its 2 clusters third replaces'),
  });
  const { rows, stderr } = await restore(fleet, said, '--cluster', 'next');
  expect(rows).toContain('result Skipped 1 next has its own');
  expect(stderr).toContain('Selection/listed names prod');
  const targets = async () => (await client.status()).map((it) => `${it.name} ${it.cluster.name} ${it.status}`);
  expect(await targets()).toEqual(['both next Provisioning', 'listed next Provisioning']);
  await client.submit(selection('listed', {}, { clusters: ['prod'] }));
  expect(await targets()).toContain('listed next Provisioning');
});

test('a snapshot that is taken during edits holds each definition with its own result', async () => {
  const fleet = await startFleet();
  await Promise.all([fleet.worker(), fleet.put('a'), fleet.put('b')]);
  const edit = (name: string) => fleet.client.submit(fleet.selection('s', { name }), NOW);
  await edit('a');
  let taking = true;
  const edits = (async () => {
    for (let turn = 0; taking; turn++) await edit(turn % 2 ? 'a' : 'b');
  })();
  const files = await Promise.all([snapshot(fleet), snapshot(fleet), snapshot(fleet)]).finally(() => {
    taking = false;
  });
  await edits;
  for (const file of files) {
    const [definition, { data }] = contentOf(file).spec.gardener;
    const { name } = definition.data.document.spec.resourceSelectors[0];
    expect(namesOf(data.result.matches)).toEqual(data.lastRun.current ? [name] : [expect.any(String)]);
  }
});

test('an empty Redis does not replace a snapshot that has records', async () => {
  const fleet = await startFleet();
  const out = newPath();
  await fleet.client.submit(fleet.selection('s'), { clusters: ['prod'] });
  await trySnapshot(fleet, ['--out', out]);
  const good = readFileSync(out, 'utf8');
  await fleet.redis.restart();
  expect(await trySnapshot(fleet, ['--out', out])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('has none of the definitions'),
  });
  expect(readFileSync(out, 'utf8')).toBe(good);
});
