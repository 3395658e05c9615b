import { expect, test } from 'vitest';
import { formatClusterId } from '../../../src/model/cluster.ts';
import { controllerTests, readyOf } from '../../support/controller.ts';
import { eventually } from '../../support/eventually.ts';

const setUp = controllerTests();

test('a Selection runs, shows each cluster, and is not run or written again by its own status', async () => {
  const { controller, worker, resource, statusWhen, selector, put, revisited, lists, proxy, client, name, errors } =
    await setUp();
  await put('a');
  controller();
  const object = await resource('Selection', { clusters: ['prod', 'nowhere'], resourceSelectors: [selector()] });
  await statusWhen(object, 'Provisioning', { clusters: 2, provisioned: 0 });
  await worker();
  const status = await statusWhen(object, 'Failed', { provisioned: 1, failed: 1 });
  const hash = (await client.status(name))[0]?.hash;
  const failureMessage = expect.stringContaining('no kubeconfig context');
  expect(status.clusterInfo).toEqual([
    { cluster: { name: 'nowhere' }, hash, status: 'Failed', reason: 'UnknownCluster', failureMessage },
    { cluster: { name: 'prod' }, hash, status: 'Provisioned', matched: 1 },
  ]);
  expect(status).not.toHaveProperty('matched');

  await resource('Selection', { clusters: ['prod'], resourceSelectors: [selector()] });
  await statusWhen(object, 'Provisioned', { clusters: 1, matched: 1 });
  await eventually(() => lists() === 2);
  const writes = () => proxy.requests(({ method }) => method === 'PATCH').length;
  const before = writes();
  await revisited();
  expect([lists(), writes(), errors]).toEqual([2, before, []]);
});

test.each([
  [
    'a misspelt field',
    { labelFilter: [{ key: 'a', operation: 'Has' }] },
    'resourceSelectors[0].labelFilter: unknown field',
  ],
  ['a misspelt field deep inside', { selector: { matchLabel: { a: 'b' } } }, 'selector.matchLabel: unknown field'],
  ['a label without a value', { selector: { matchLabels: { a: null } } }, 'matchLabels.a: is required'],
])('%s is reported, and never runs as a wider selection', async (_title, fields, message) => {
  const { controller, resource, statusWhen, selector, client, hub, gone } = await setUp();
  controller();
  const object = await resource('Selection', { clusters: ['prod'], resourceSelectors: [selector(fields)] });
  expect(readyOf(await statusWhen(object, 'Invalid')).message).toContain(message);
  expect(await client.status()).toEqual([]);
  await hub.delete(object);
  await gone(object);
});

test('an edit that is refused leaves the last good version running, and a change of tenant is an edit', async () => {
  const { controller, worker, resource, statusWhen, selector } = await setUp();
  await worker();
  controller();
  const spec = { clusters: ['prod'], resourceSelectors: [selector()] };
  const object = await resource('Selection', spec);
  const { clusterInfo } = await statusWhen(object, 'Provisioned');
  await resource('Selection', { ...spec, interval: 'often' });
  expect(await statusWhen(object, 'Invalid', { clusterInfo })).not.toHaveProperty('matched');
  await resource('Selection', { ...spec, clusters: [] });
  await statusWhen(object, 'NoTarget', { clusterInfo });
  await resource('Selection', spec);
  await statusWhen(object, 'Provisioned');
  const labels = { 'projectsveltos.io/serviceaccount-namespace': 'shop', 'projectsveltos.io/serviceaccount-name': 'a' };
  await resource('Selection', spec, { labels });
  await statusWhen(object, 'Failed', { clusterInfo: [{ reason: 'Forbidden' }] });
});

test('a Selection whose script skipped objects is not Ready', async () => {
  const { controller, worker, resource, statusWhen, selector, put } = await setUp();
  await Promise.all([put('a'), worker()]);
  controller();
  const resourceSelectors = [selector({ evaluate: 'function evaluate() error("no") end' })];
  const object = await resource('Selection', { clusters: ['prod'], onError: 'Skip', resourceSelectors });
  const status = await statusWhen(object, 'Partial', { clusterInfo: [{ status: 'Provisioned', partial: true }] });
  expect(readyOf(status).status).toBe('False');
  expect(status).not.toHaveProperty('matched');
});

test('a deleted SyncSet stays Removing until its objects are gone', async () => {
  const { controller, worker, resource, statusWhen, configMap, hub, gone, live, revisited } = await setUp();
  await worker({ allowWrites: true });
  controller();
  const object = await resource('SyncSet', {
    clusters: ['prod'],
    resourceApplyMode: 'Sync',
    resources: [configMap('a')],
  });
  await statusWhen(object, 'Provisioned');
  await hub.patch(configMap('a'), { metadata: { finalizers: ['example.com/hold'] } });
  await hub.delete(object);
  await revisited();
  await statusWhen(object, 'Removing', { clusterInfo: [{ status: 'Removing' }] });
  await hub.patch(configMap('a'), { metadata: { finalizers: null } });
  await gone(object);
  expect(await live()).toEqual([]);
});

test('a definition of the same name in a namespace is neither shown nor removed', async () => {
  const { controller, resource, statusWhen, selection, client, hub, gone, name, selector } = await setUp();
  await client.submit({ ...selection(name), metadata: { name, namespace: 'shop' } }, { clusters: ['prod'] });
  controller();
  const object = await resource('Selection', { resourceSelectors: [selector()] });
  await statusWhen(object, 'NoTarget', { clusterInfo: [] });
  await hub.delete(object);
  await gone(object);
  expect(await client.status()).toMatchObject([{ namespace: 'shop', status: 'Provisioning' }]);
});

test('the registry follows the cluster objects, but not a failed list, and leaves the entries of others', async () => {
  const { controller, client, hub, namespace, proxy, wipe, errors } = await setUp();
  const registry = async () => (await client.listClusters()).map((it) => `${formatClusterId(it)} ${it.labels.env}`);
  const becomes = (...entries: string[]) => eventually(async () => expect(await registry()).toEqual(entries));
  const [sveltosId, capiId] = [`SveltosCluster:${namespace}/`, `Cluster:${namespace}/`];
  await client.addCluster(`${sveltosId}mine`, { labels: { env: 'manual' } });
  const first = controller();
  await eventually(async () => (await first.findReadinessFault()) === undefined);
  expect(errors).toEqual([]);

  const sveltos = await hub.defineKind('SveltosCluster', { group: 'lib.projectsveltos.io', versions: ['v1beta1'] });
  const capi = await hub.defineKind('Cluster', { group: 'cluster.x-k8s.io', versions: ['v1beta2'] });
  const put = ({ apiVersion, kind }: typeof capi, name: string, env: string) =>
    hub.apply({ apiVersion, kind, metadata: { namespace, name, labels: { env } } });
  const [mine, a] = await Promise.all([put(sveltos, 'mine', 'x'), put(sveltos, 'a', 'dev'), put(capi, 'b', 'dev')]);
  await becomes(`${capiId}b dev`, `${sveltosId}a dev`, `${sveltosId}mine manual`);

  await first.close();
  await Promise.all([hub.delete(mine), hub.delete(a), put(capi, 'b', 'prod')]);
  const outage = proxy.on('/sveltosclusters', { status: 403 });
  controller();
  await becomes(`${capiId}b prod`, `${sveltosId}a dev`, `${sveltosId}mine manual`);
  expect(errors[0]).toMatchObject({ reason: 'Forbidden' });
  outage.release();
  await becomes(`${capiId}b prod`, `${sveltosId}mine manual`);
  await wipe();
  await becomes(`${capiId}b prod`);
});
