import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import type { ClustersOptions } from '../../../src/kube/clusters.ts';
import type { ListQuery } from '../../../src/model/source.ts';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { follow, openClusters } from '../../support/kube.ts';
import { type Proxy, startProxy } from '../../support/proxy.ts';

const WATCH = 'watch=1';
const QUICK = { requestTimeoutMs: 1000 };

let proxy: Proxy;
let query: ListQuery;
beforeAll(async () => {
  proxy = await startProxy();
});
beforeEach(async () => {
  proxy.reset();
  query = { group: '', version: 'v1', kind: 'ConfigMap', namespace: await cluster.namespace() };
});
afterAll(() => proxy.stop());

const connect = (options?: ClustersOptions, tenant?: string) =>
  openClusters(cluster.kubeconfig({ prod: { server: proxy.url } }), options).connect({ name: 'prod' }, tenant);
const put = (name: string, data = {}, labels = {}) =>
  cluster.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: query.namespace, labels }, data });
const line = (type: string, object: object) => `${JSON.stringify({ type, object })}\n`;

test('changes after the list arrive in order, raw and whole', async () => {
  await put('before');
  const { seen, objects } = await follow(connect(), query);
  const stored = [await put('a'), await put('a', { text: '月'.repeat(200_000) })];
  await cluster.delete(stored[0]);
  await eventually(() => expect(seen).toEqual(['ADDED a', 'MODIFIED a', 'DELETED a']));
  expect(objects.slice(0, 2)).toEqual(stored);
});

test('an object that leaves the label filter is DELETED, and metadata alone keeps the real type', async () => {
  const labels = [{ key: 'on', operator: 'Exists' as const }];
  const { seen, objects } = await follow(connect(), { ...query, labels, metadataOnly: true });
  await put('other');
  await put('a', { key: 'value' }, { on: 'yes' });
  await put('a');
  await eventually(() => expect(seen).toEqual(['ADDED a', 'DELETED a']));
  expect(objects[0]).toEqual({ apiVersion: 'v1', kind: 'ConfigMap', metadata: expect.anything() });
});

test('a dropped connection is resumed with nothing lost or repeated, and no new list', async () => {
  const { seen } = await follow(connect(), query);
  await put('a');
  await eventually(() => seen.length === 1);
  await proxy.refuse();
  await put('b');
  await proxy.accept();
  await put('c');
  await eventually(() => expect(seen).toEqual(['ADDED a', 'ADDED b', 'ADDED c']));
  expect(proxy.requests('limit=')).toHaveLength(1);
});

test.each(['headers', 'body'] as const)(
  'silence in place of the %s ends, and the missed change is found',
  async (silence) => {
    const rule = proxy.on(WATCH, { silence, times: 1 });
    const { seen } = await follow(connect(QUICK), query);
    await eventually(() => rule.hits === 1);
    await put('missed');
    await eventually(() => expect(seen).toEqual(['ADDED missed']));
  },
);

test('a quiet watch outlives many deadlines', async () => {
  const { seen } = await follow(connect(QUICK), query);
  await eventually(() => proxy.requests(WATCH).length >= 4);
  await put('late');
  await eventually(() => expect(seen).toEqual(['ADDED late']));
});

test('a bookmark moves the starting point, and is not a change', async () => {
  const { resourceVersion } = (await put('a')).metadata;
  proxy.on(WATCH, { status: 200, body: line('BOOKMARK', { metadata: { resourceVersion } }), times: 1 });
  const { seen } = await follow(connect(), query, '1');
  await put('b');
  await eventually(() => expect(seen).toEqual(['ADDED b']));
  expect(proxy.requests(WATCH).map((it) => it.query.get('resourceVersion'))).toEqual(['1', resourceVersion]);
});

test.each([{ status: 410 }, { status: 200, body: line('ERROR', { kind: 'Status', code: 410 }) }])(
  '%j ends it normally',
  async (fault) => {
    proxy.on(WATCH, fault);
    expect(await (await follow(connect(), query)).ended).toBe('expired');
  },
);

test.each([
  [{ status: 503 }, 'Unavailable'],
  [{ status: 200, body: '' }, 'Unavailable'],
  [{ status: 200, body: '<html>\n' }, 'Unavailable'],
  [{ status: 200, body: line('ERROR', { kind: 'Status', code: 504 }) }, 'Timeout'],
])('a lasting %j is retried with backoff, and then thrown as %s', async (fault, reason) => {
  const rule = proxy.on(WATCH, fault);
  expect(await (await follow(connect(QUICK), query)).ended).toBe(reason);
  expect(rule.hits).toBeGreaterThanOrEqual(3);
  expect(rule.hits).toBeLessThanOrEqual(5);
});

test('a cluster that stays away is Unreachable', async () => {
  const { ended } = await follow(connect(QUICK), query);
  await proxy.refuse();
  const reason = await ended;
  await proxy.accept();
  expect(reason).toBe('Unreachable');
});

test("a tenant's watch ends as Forbidden once its rights are withdrawn", async () => {
  const revoke = await cluster.grant('watcher', { resources: ['configmaps'], namespace: query.namespace });
  const { seen, ended } = await follow(connect(QUICK, 'watcher'), query);
  await put('a');
  await eventually(() => seen.length === 1);
  await revoke();
  expect(await ended).toBe('Forbidden');
});

test('aborting is Cancelled, never "list again", and closes the connection', async () => {
  const { seen, ended, stop } = await follow(connect(), query);
  await put('a');
  await eventually(() => seen.length === 1);
  stop();
  expect(await ended).toBe('Cancelled');
  await eventually(async () => (await proxy.open()) === 0);
});
