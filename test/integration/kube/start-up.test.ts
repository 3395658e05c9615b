import { basename } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { cluster, startCluster, uniqueName } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { askDuringRestart, failureOf, follow, namesOf, openClusters } from '../../support/kube.ts';
import { type Proxy, startProxy } from '../../support/proxy.ts';

const buildRefusal = (message: string) => ({ status: 403, body: JSON.stringify({ kind: 'Status', message }) });
const NO_ROLE = buildRefusal('configmaps is forbidden: User "jo" cannot list resource "configmaps" in API group ""');
const NO_READYZ = buildRefusal('forbidden: User "jo" cannot get path "/readyz"');
const NO_ADMISSION = buildRefusal('configmaps "b" is forbidden: not yet ready to handle request');

let proxy: Proxy;
let query: { group: string; kind: string; namespace: string };
const buildMap = (name: string) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace: query.namespace },
});

beforeAll(async () => {
  proxy = await startProxy();
});
beforeEach(async () => {
  proxy.reset();
  query = { group: '', kind: 'ConfigMap', namespace: await cluster.namespace() };
  await cluster.apply(buildMap('a'));
});
afterAll(() => proxy.stop());

const openProxied = (options = {}) => openClusters(cluster.kubeconfig({ prod: { server: proxy.url } }), options);
const connect = (options = {}) => openProxied(options).connect({ name: 'prod' });

test('a restart of the API server never makes a permitted list, get or watch Forbidden', async () => {
  const own = await startCluster({ args: ['--watch-cache-sizes=configmaps#0'] });
  onTestFinished(() => own.stop());
  const [namespace, account] = [await own.namespace(), await own.serviceAccount()];
  await account.grant({ resources: ['configmaps'], namespace });
  const kubeconfig = own.kubeconfig({ own: { token: account.token } });
  const api = openClusters(kubeconfig, { requestTimeoutMs: 120_000 }).connect({ name: 'own' });
  const maps = { group: '', kind: 'ConfigMap', namespace };
  const questions = [
    () => namesOf(api, maps),
    () => api.get({ apiVersion: 'v1', kind: 'ConfigMap', namespace, name: 'absent' }),
  ];
  const watches = await Promise.all(Array.from({ length: 10 }, () => follow(api, maps)));
  const reasons = new Set();
  for (const { ended } of watches) void ended.then((reason) => reasons.add(`a watch ended: ${reason}`));

  for (let restarts = 1; restarts <= 3; restarts++) {
    for (const reason of await askDuringRestart(own, questions)) reasons.add(reason);
    expect([...reasons].filter((it) => it !== 'Unreachable' && it !== 'Unavailable')).toEqual([]);
    await own.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: uniqueName('map'), namespace } });
    await eventually(() => expect(watches.map(({ seen }) => seen.length)).toEqual(watches.map(() => restarts)));
  }
  expect(reasons).toContain('Unreachable');
});

test('a refusal from just before the server had started is not believed', async () => {
  proxy.on('/configmaps', { ...NO_ROLE, times: 1 });
  expect(await namesOf(connect(), query)).toEqual(['a']);
});

test('a watch whose first failure is such a refusal carries on', async () => {
  proxy.on('watch=1', { ...NO_ROLE, times: 1 });
  const { seen, ended } = await follow(connect(), query);
  await cluster.apply(buildMap('b'));
  expect(await Promise.race([ended, eventually(() => seen.length > 0).then(() => seen)])).toEqual(['ADDED b']);
});

test('a write that admission was not ready for is sent again', async () => {
  proxy.on(({ method }) => method === 'POST', { ...NO_ADMISSION, times: 1 });
  await connect().create(buildMap('b'));
  expect(await namesOf(connect(), query)).toEqual(['a', 'b']);
});

test.each([
  ['[-]informer-sync failed: reason withheld\n', 'Unavailable'],
  ['[-]poststarthook/rbac/bootstrap-roles failed: reason withheld\n', 'Unavailable'],
  ['[-]etcd failed: reason withheld\n[+]informer-sync ok\n', 'Forbidden'],
])('if /readyz is refused at first and then answers %j, a refusal is %s', async (body, reason) => {
  proxy.on('/configmaps', NO_ROLE);
  proxy.on('/readyz', { ...NO_READYZ, times: 2 });
  proxy.on('/readyz', { status: 500, body });
  expect(await failureOf(namesOf(connect(), query))).toMatchObject({ reason });
});

test('where /readyz stays refused, a refusal is Forbidden, and only the first one waits', async () => {
  const api = connect({ requestTimeoutMs: 5000 });
  proxy.on('/configmaps', NO_ROLE);
  proxy.on('/readyz', NO_READYZ);
  expect(await failureOf(namesOf(api, query))).toMatchObject({ reason: 'Forbidden' });
  const polls = proxy.requests('/readyz').length;
  expect(await failureOf(namesOf(api, query))).toMatchObject({ reason: 'Forbidden' });
  expect([polls > 1, proxy.requests('/readyz').length - polls]).toEqual([true, 1]);
});

test("RBAC's refusal is checked once, and an admission policy's is believed at once", async () => {
  const tenant = openProxied().connect({ name: 'prod' }, uniqueName('nobody'));
  expect(await failureOf(namesOf(tenant, query))).toMatchObject({ reason: 'Forbidden' });
  expect(proxy.requests(/configmaps|readyz/).map(({ path }) => basename(path))).toEqual([
    'configmaps',
    'readyz',
    'configmaps',
  ]);

  proxy.reset();
  proxy.on(({ method }) => method === 'POST', buildRefusal('configmaps "b" is forbidden: exceeded quota: maps'));
  expect(await failureOf(connect().create(buildMap('b')))).toMatchObject({ reason: 'Forbidden' });
  expect(proxy.requests(/configmaps|readyz/)).toHaveLength(1);
});

test('an empty list costs no check, though the tenant may not get its namespace', async () => {
  const user = uniqueName('tenant');
  await cluster.grant(user, { resources: ['secrets'], namespace: query.namespace });
  const secrets = { ...query, kind: 'Secret', checkNamespace: true };
  expect(await namesOf(openProxied().connect({ name: 'prod' }, user), secrets)).toEqual([]);
  expect(proxy.requests(/namespaces|readyz/).map(({ path, serverStatus }) => [basename(path), serverStatus])).toEqual([
    ['secrets', 200],
    [query.namespace, 403],
  ]);
});
