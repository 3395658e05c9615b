import { expect, test } from 'vitest';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { stateIs } from '../../support/fleet.ts';
import { isWrite, NOW, startSyncFleet } from '../../support/sync.ts';

const health = [{ kind: 'ConfigMap', script: 'return {status = obj.data.health:sub(1), message = "says Lua"}' }];

test('a set waits for its health script without holding the cluster, and `wait` returns only then', async () => {
  const { client, worker, sync, syncSet, configMap, name, resultWhen, feed } = await startSyncFleet();
  await worker({ allowWrites: true, writeConcurrency: 1 });
  const waited = sync({ resources: [configMap('a', { k: 'v' })], wait: true, health });
  const waitsFor = (text: RegExp) =>
    resultWhen(name, ({ status, inventory }) => status === 'Provisioning' && text.test(inventory?.[0]?.message ?? ''));
  await waitsFor(/attempt to index/);
  await cluster.patch(configMap('a'), { data: { health: 'Progressing' } });
  await waitsFor(/Progressing: says Lua/);
  const other = syncSet({ resources: [configMap('b')] }, { name: `${name}-other` });
  expect(await client.submit(other, NOW)).toMatchObject([{ status: 'Provisioned' }]);
  await cluster.patch(configMap('a'), { data: { health: 'Healthy' } });
  expect(await waited).toMatchObject({ status: 'Provisioned', inventory: [{ reconcile: 'Succeeded' }] });
  expect((await feed()).map(({ type }) => type)).toEqual(['Changed', 'Changed']);
});

test('a set that is not ready in time fails, and stays Failed while it is tried again', async () => {
  const { client, writer, sync, configMap, name, resultWhen } = await startSyncFleet();
  await writer();
  const spec = (status: string) => ({
    resources: [configMap('a', { health: status })],
    wait: true,
    health,
    timeout: '1s',
  });
  expect(await sync(spec('Progressing'))).toMatchObject({ reason: 'Timeout', inventory: [{ reconcile: 'Timeout' }] });
  expect(await resultWhen(name, ({ inventory }) => inventory?.[0]?.reconcile === 'Pending')).toMatchObject({
    reason: 'Timeout',
  });
  expect(await sync(spec('Degraded'))).toMatchObject({ reason: 'NotReady', inventory: [{ reconcile: 'Failed' }] });
  expect(await client.remove(name, { wait: true })).toMatchObject([{ status: 'Removed' }]);
});

test('a gate applies the set only where something matches, and prunes only if it surely does not and may', async () => {
  const { writer, sync, configMap, selector, put, live, proxy, isList } = await startSyncFleet();
  await Promise.all([writer(), put('gate', { state: 'off' })]);
  const when = selector({ name: 'gate', evaluate: stateIs('on') });
  const gated = (spec: object = {}) => sync({ resources: [configMap('a')], when, ...spec });
  const closed = { status: 'Provisioned', matches: [], syncSetInstance: { status: { applied: false } } };
  expect(await gated()).toMatchObject(closed);
  expect(await live()).toEqual(['gate']);
  await put('gate', { state: 'on' });
  expect(await gated()).toMatchObject({ matches: [{ name: 'gate' }], syncSetInstance: { status: { applied: true } } });

  await put('gate', { state: 'off' });
  proxy.reset();
  expect(await gated()).toMatchObject({ ...closed, inventory: [{ name: 'a' }] });
  const allowPrune = ['EmptySet'];
  const broken = [selector({ evaluate: 'function evaluate() error("no") end' })];
  expect(await gated({ allowPrune, when: { resourceSelectors: broken, onError: 'Skip' } })).toMatchObject({
    reason: 'LuaError',
  });
  const refused = proxy.on(isList, { status: 403 });
  expect(await gated({ allowPrune })).toMatchObject({ reason: 'Forbidden', stale: true });
  expect(proxy.requests(isWrite)).toEqual([]);
  refused.release();
  expect(await gated({ allowPrune })).toMatchObject({ ...closed, inventory: [] });
  expect(await live()).toEqual(['gate']);
});

test('a CRD and its resource share a set, and a new API version prunes nothing', async () => {
  const { writer, sync, namespace } = await startSyncFleet();
  await writer();
  const group = `${namespace}.test`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = ['v1', 'v2'].map((name) => ({ name, served: true, storage: name === 'v1', schema }));
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `widgets.${group}` },
    spec: { group, scope: 'Namespaced', names: { kind: 'Widget', plural: 'widgets' }, versions },
  };
  // Too large for kubectl's last-applied annotation.
  const spec = { filler: 'x'.repeat(300_000) };
  const widget = (version: string) => ({
    apiVersion: `${group}/${version}`,
    kind: 'Widget',
    metadata: { name: 'w', namespace },
    spec,
  });
  expect(await sync({ resources: [widget('v1'), crd] })).toMatchObject({ status: 'Provisioned' });
  const { uid } = (await cluster.get(widget('v1'))).metadata;
  expect(await sync({ resources: [widget('v2'), crd] })).toMatchObject({
    status: 'Provisioned',
    inventory: [{}, { uid }],
  });
  await eventually(async () => (await cluster.get(widget('v2'))).metadata.uid === uid);
});
