import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { findBuiltInScope } from '../../../src/model/built-in-kinds.ts';
import { splitApiVersion } from '../../../src/model/object.ts';
import { cluster, startCluster, uniqueName } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { askDuringRestart, failureOf, namesOf, openClusters, pagesOf } from '../../support/kube.ts';
import { type Proxy, startProxy } from '../../support/proxy.ts';

const DEPLOYMENTS = { group: 'apps', version: 'v1', kind: 'Deployment', namespace: 'kube-public' };

let proxy: Proxy;
beforeAll(async () => {
  proxy = await startProxy();
});
beforeEach(() => proxy.reset());
afterAll(() => proxy.stop());

const connect = () => openClusters(cluster.kubeconfig({ prod: { server: proxy.url } })).connect({ name: 'prod' });

test('a group version is discovered once, however many lists ask at a time', async () => {
  const api = connect();
  await Promise.all([DEPLOYMENTS, DEPLOYMENTS].map((query) => namesOf(api, query)));
  await namesOf(api, { ...DEPLOYMENTS, kind: 'DaemonSet' });
  expect(proxy.requests(({ query }) => !query.has('limit')).map(({ path }) => path)).toEqual(['/apis/apps/v1']);
});

test('a broken API group fails only its own lists, in a way that is retried', async () => {
  const api = connect();
  proxy.on('/apis/metrics.k8s.io', { status: 503 });
  const failure = await failureOf(namesOf(api, { group: 'metrics.k8s.io', version: 'v1beta1', kind: 'PodMetrics' }));
  expect(failure).toMatchObject({ reason: 'Unavailable', message: expect.stringContaining('metrics.k8s.io/v1beta1') });
  expect(await namesOf(api, DEPLOYMENTS)).toEqual([]);
});

test.each([
  { group: 'absent.test', version: 'v1', kind: 'Widget' },
  { group: 'absent.test', kind: 'Widget' },
  { group: 'apps', version: 'v9', kind: 'Deployment' },
  { group: 'apps', version: 'v1', kind: 'deployment' },
  { group: 'apps', version: 'v1', kind: 'Scale' },
])('%j is KindNotServed', async (query) => {
  expect(await failureOf(namesOf(connect(), query))).toMatchObject({
    reason: 'KindNotServed',
    message: expect.stringContaining(`cluster prod: ${query.kind} is not served in ${query.group}`),
  });
});

test('a gateway that answers 404 to everything does not make a kind unserved', async () => {
  proxy.on('/', { status: 404 });
  expect(await failureOf(namesOf(connect(), DEPLOYMENTS))).toMatchObject({ reason: 'Unavailable' });
});

test('an API server that is still starting does not make a kind unserved', async () => {
  const own = await startCluster();
  onTestFinished(() => own.stop());
  const { group } = await own.defineKind('Widget');
  const api = openClusters(own.kubeconfig({ prod: {} })).connect({ name: 'prod' });
  const questions = [
    () => api.resolveName('deployments.apps', new AbortController().signal),
    () => api.resolveName(`widgets.${group}`, new AbortController().signal),
    async () => expect(await api.listResources()).toContainEqual(expect.objectContaining({ kind: 'Widget' })),
    () => namesOf(api, { group, kind: 'Widget' }),
  ];
  const reasons = new Set();
  for (let restarts = 0; restarts < 3; restarts++) {
    for (const reason of await askDuringRestart(own, questions)) reasons.add(reason);
  }
  expect(reasons).toEqual(new Set(['Unavailable', 'Unreachable']));
});

test.each([
  [500, '[+]ping ok\n[-]autoregister-completion failed: reason withheld\n', 'Unavailable'],
  [500, '[-]poststarthook/crd-informer-synced failed: reason withheld\n', 'Unavailable'],
  [500, '[-]etcd failed: reason withheld\n[+]autoregister-completion ok\n', 'KindNotServed'],
  [403, '', 'KindNotServed'],
  [404, '', 'KindNotServed'],
])('if /readyz answers %i %j, a missing kind is %s', async (status, body, reason) => {
  proxy.on('/readyz', { status, body });
  expect(await failureOf(namesOf(connect(), { group: 'absent.test', kind: 'Widget' }))).toMatchObject({ reason });
  expect(await namesOf(connect(), DEPLOYMENTS)).toEqual([]);
});

test('a kind that cannot be listed is Invalid', async () => {
  const query = { group: 'authentication.k8s.io', kind: 'TokenReview' };
  expect(await failureOf(namesOf(connect(), query))).toMatchObject({ reason: 'Invalid' });
});

test('a kind is found as soon as it is served, and missed once it is gone', async () => {
  const [api, group] = [connect(), `${uniqueName('g')}.test`];
  const query = { group, version: 'v1', kind: 'Gadget' };
  await cluster.defineKind('Widget', { group });
  expect(await failureOf(namesOf(api, query))).toMatchObject({ reason: 'KindNotServed' });
  const { crd } = await cluster.defineKind('Gadget', { group });
  expect(await namesOf(api, query)).toEqual([]);
  await cluster.delete(crd);
  await eventually(async () => (await failureOf(namesOf(api, query))).reason === 'KindNotServed');
});

test('with no version, the preferred one that has the kind is used', async () => {
  const { group } = await cluster.defineKind('Widget', { versions: ['v1beta1', 'v2', 'v1'] });
  await cluster.defineKind('Gadget', { group, versions: ['v1beta1'] });
  const api = connect();
  expect(await pagesOf(api, { group, kind: 'Widget' })).toMatchObject([{ apiVersion: `${group}/v2` }]);
  expect(await pagesOf(api, { group, kind: 'Gadget' })).toMatchObject([{ apiVersion: `${group}/v1beta1` }]);
});

test("the version is the server's own", async () => {
  expect(await connect().serverVersion()).toBe((await cluster.request('GET', '/version')).gitVersion);
});

test("the table of built-in kinds has the scope of every kind in Kubernetes' own groups", async () => {
  const served = (await connect().listResources()).map(({ apiVersion, kind, namespaced }) => ({
    type: { group: splitApiVersion(apiVersion).group, kind },
    scope: namespaced ? 'Namespaced' : 'Cluster',
  }));
  const builtIn = served.filter(({ type }) => !type.group.includes('.') || type.group.endsWith('.k8s.io'));
  expect(builtIn.length).toBeGreaterThan(50);
  expect(builtIn.map(({ type }) => ({ type, scope: findBuiltInScope(type) }))).toEqual(builtIn);
});
