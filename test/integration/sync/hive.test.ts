import { expect, onTestFinished, test } from 'vitest';
import { cluster, startCluster, uniqueName } from '../../support/cluster.ts';
import { isWrite, NOW, rowsOf, startSyncFleet } from '../../support/sync.ts';

const role = (name: string, namespace?: string) => ({
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'ClusterRole',
  metadata: { name, namespace },
});
const labelling = (target: object) => ({ ...target, patchType: 'merge', patch: 'metadata: {labels: {patched: "1"}}' });

test('a namespace on a cluster-scoped object is no part of its identity', async () => {
  const { writer, sync, namespace } = await startSyncFleet();
  const name = uniqueName('role');
  await writer();
  const { apiVersion, kind } = role(name);
  const patches = [labelling({ apiVersion, kind, name, namespace, applyMode: 'Sync' })];
  const first = await sync({ resources: [role(name, namespace)], patches });
  expect(first.status).toBe('Provisioned');
  expect(first.inventory?.[0]).not.toHaveProperty('namespace');
  const stored = await cluster.get(role(name));
  expect(stored.metadata.labels).toEqual({ patched: '1' });
  expect(rowsOf(await sync({ resources: [role(name), role(name, 'absent')] }))).toEqual([`${name} Apply Succeeded`]);
  expect(await cluster.get(role(name))).toEqual(stored);
});

test("a set that is confined to its namespace cannot pass a cluster-scoped object off as that namespace's", async () => {
  const { writer, sync, namespace, proxy } = await startSyncFleet();
  await writer();
  const resources = [role(uniqueName('role'), namespace)];
  expect((await sync({ resources }, { namespace })).failureMessage).toContain('is cluster-scoped');
  expect(proxy.requests(isWrite)).toEqual([]);
  expect((await sync({ resources, allNamespaces: true }, { namespace })).status).toBe('Provisioned');
});

test('a patch finds its kind as kubectl does, but never guesses between two groups', async () => {
  const { writer, sync, namespace, put, configMap } = await startSyncFleet();
  const kind = `Dial${uniqueName('').slice(1)}`;
  const [{ apiVersion }] = await Promise.all([cluster.defineKind(kind), writer(), put('a')]);
  const dial = await cluster.apply({ apiVersion, kind, metadata: { namespace, name: 'a' } });
  const patches = [kind, 'cm'].map((it) => labelling({ apiVersion: 'v1', kind: it, namespace, name: 'a' }));
  expect((await sync({ patches })).status).toBe('Provisioned');
  for (const object of [dial, configMap('a')])
    expect((await cluster.get(object)).metadata.labels).toEqual({ patched: '1' });
  expect((await sync({ patches: [{ ...patches[0], apiVersion: 'apps/v1' }] })).reason).toBe('KindNotServed');
  const rival = await cluster.defineKind(kind);
  expect(await sync({ patches })).toMatchObject({
    reason: 'Ambiguous',
    failureMessage: expect.stringContaining(rival.group),
  });
});

test('a patch names a CRD of its own set by any name, with or without its group', async () => {
  const { writer, sync, namespace } = await startSyncFleet();
  await writer();
  const [group, short] = [`${uniqueName('g')}.example.com`, uniqueName('k')];
  const crd = {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `knobs.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind: 'Knob', plural: 'knobs', shortNames: [short] },
      versions: [{ name: 'v1beta1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } }],
    },
  };
  const knob = { apiVersion: `${group}/v1beta1`, kind: 'Knob', metadata: { namespace, name: 'a' } };
  const names = [
    ['v1beta1', short],
    [knob.apiVersion, 'knobs'],
    ['v1beta1', `knobs.${group}`],
    [knob.apiVersion, `knobs.${group}`],
    ['v1', `knobs.v1beta1.${group}`],
  ];
  const patches = names.map(([apiVersion, kind]) => labelling({ apiVersion, kind, namespace, name: 'a' }));
  // The second run finds the kind on the cluster.
  for (const _ of [1, 2]) expect((await sync({ resources: [crd, knob], patches })).status).toBe('Provisioned');
  expect((await cluster.get(knob)).metadata.labels).toEqual({ patched: '1' });
});

test.each([
  ['Apply', { both: '2', second: '2' }],
  ['CreateOrUpdate', { both: '2', first: '1', second: '2' }],
  ['CreateOnly', { both: '1', first: '1' }],
])('with %s, one object twice is written once, as %j', async (applyBehavior, data) => {
  const { writer, sync, configMap, proxy } = await startSyncFleet();
  await writer();
  const resources = [configMap('a', { both: '1', first: '1' }), configMap('a', { both: '2', second: '2' })];
  expect(rowsOf(await sync({ applyBehavior, resources }))).toEqual(['a Apply Succeeded']);
  expect((await cluster.get(configMap('a'))).data).toEqual(data);
  expect(proxy.requests(isWrite)).toHaveLength(1);
});

test('Lists, values left blank and trim markers are read inline and in referenced content', async () => {
  const { writer, sync, configMap, namespace, live } = await startSyncFleet();
  const annotations = { 'projectsveltos.io/template': '' };
  const manifest = (name: string) =>
    configMap(name, { k: 'a \n{{- .Cluster.metadata.name -}} {{/* none */}}b' }, { annotations: { blank: null } });
  await Promise.all([
    writer(),
    cluster.apply(configMap('source', { all: JSON.stringify(manifest('c')).replace('\\n', ' ') }, { annotations })),
  ]);
  const typed = { apiVersion: 'v1', kind: 'ConfigMapList', items: [{ ...manifest('b'), kind: undefined }] };
  const list = (...items: object[]) => JSON.parse(JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  const policyRefs = [{ kind: 'ConfigMap', namespace, name: 'source', deploymentType: 'Remote' }];
  const metadata = { annotations: { 'projectsveltos.io/template': null } };
  expect((await sync({ resources: [list(manifest('a'), typed)], policyRefs }, metadata)).status).toBe('Provisioned');
  for (const name of ['a', 'b', 'c']) {
    expect(await cluster.get(configMap(name))).toMatchObject({
      data: { k: 'aprodb' },
      metadata: { annotations: { blank: '' } },
    });
  }
  await sync({ resources: [list(manifest('a'))] }, metadata);
  expect(await live()).toEqual(['a', 'source']);
});

test('Local content goes to the management cluster alone, and stays while any target wants it', async () => {
  const edge = await startCluster();
  onTestFinished(() => edge.stop());
  const { server, token, ca } = edge.access;
  const context = { server, token, cluster: { 'certificate-authority-data': btoa(ca) } };
  const contexts = (url: string) => ({ hub: { server: url }, one: context, two: context });
  const { client, writer, syncSet, configMap, namespace, name, live } = await startSyncFleet({ contexts });
  const all = ['shared', 'for-{{ .Cluster.metadata.name }}'].map((it) => JSON.stringify(configMap(it))).join('\n---\n');
  await Promise.all([
    writer(),
    cluster.apply(configMap('source', { all }, { annotations: { 'projectsveltos.io/template': '' } })),
    edge.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } }),
  ]);
  const onEdge = async () =>
    (await edge.request('GET', `/api/v1/namespaces/${namespace}/configmaps`)).items.map((it: any) => it.metadata.name);
  const set = (deploymentType: string) =>
    syncSet({
      clusters: ['one', 'two'],
      policyRefs: [{ kind: 'ConfigMap', namespace, name: 'source', deploymentType }],
    });

  const [planned] = await client.submit(set('Local'), { dryRun: true });
  expect(planned?.plan?.[0]).toMatchObject({ action: 'Create', message: 'in the management cluster' });
  expect(await live()).toEqual(['source']);
  const applied = { status: 'Provisioned', inventory: [], localInventory: { length: 2 } };
  expect(await client.submit(set('Local'), { wait: true })).toMatchObject([applied, applied]);
  expect([await live(), await onEdge()]).toEqual([['for-one', 'for-two', 'shared', 'source'], []]);

  await client.remove(name, { clusters: ['one'], wait: true });
  expect(await live()).toEqual(['for-two', 'shared', 'source']);
  await client.submit(set('Remote'), { wait: true });
  expect([await live(), await onEdge()]).toEqual([['source'], ['for-one', 'for-two', 'shared']]);
  await client.submit(set('Local'), { wait: true });
  expect(await onEdge()).toEqual([]);
  await client.remove(name, { wait: true });
  expect(await live()).toEqual(['source']);
});

test("Local content is written as the set's tenant", async () => {
  const { client, writer, syncSet, configMap, namespace, live } = await startSyncFleet();
  await Promise.all([writer(), cluster.apply(configMap('source', { all: JSON.stringify(configMap('a')) }))]);
  const labels = {
    'projectsveltos.io/serviceaccount-name': 'nobody',
    'projectsveltos.io/serviceaccount-namespace': 'n',
  };
  const policyRefs = [{ kind: 'ConfigMap', namespace, name: 'source', deploymentType: 'Local' }];
  expect(await client.submit(syncSet({ policyRefs }, { labels }), NOW)).toMatchObject([
    { reason: 'Forbidden', failureMessage: expect.stringContaining('in the management cluster') },
  ]);
  expect(await live()).toEqual(['source']);
});
