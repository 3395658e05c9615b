import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import type { ClustersOptions } from '../../../src/kube/clusters.ts';
import type { LabelRequirement } from '../../../src/model/labels.ts';
import type { ListQuery } from '../../../src/model/source.ts';
import { cluster, uniqueName } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { failureOf, itemsOf, namesOf, openClusters, pagesOf } from '../../support/kube.ts';
import { type Proxy, startProxy } from '../../support/proxy.ts';

const MANY = Array.from({ length: 1100 }, (_, index) => `item-${`${index}`.padStart(4, '0')}`);

let proxy: Proxy;
let few: ListQuery;
let many: ListQuery;

const connect = (options?: ClustersOptions) =>
  openClusters(cluster.kubeconfig({ prod: { server: proxy.url } }), options).connect({ name: 'prod' });

async function configMaps(labelsByName: Record<string, Record<string, string>>): Promise<ListQuery> {
  const namespace = await cluster.namespace();
  const entries = Object.entries(labelsByName);
  while (entries.length > 0) {
    const made = entries.splice(0, 50).map(([name, labels]) =>
      cluster.request('POST', `/api/v1/namespaces/${namespace}/configmaps`, {
        metadata: { name, labels },
        data: { text: '"items":[],"metadata":{"continue":"no"}' },
      }),
    );
    await Promise.all(made);
  }
  return { group: '', version: 'v1', kind: 'ConfigMap', namespace };
}

beforeAll(async () => {
  proxy = await startProxy();
  few = await configMaps({ a: { tier: '' }, b: { tier: 'x' }, c: {} });
  many = await configMaps(Object.fromEntries(MANY.map((name) => [name, {}])));
});
beforeEach(() => proxy.reset());
afterAll(() => proxy.stop());

describe('pages', () => {
  test('a long list comes in pages of 500 of one resourceVersion, over one connection', async () => {
    const before = proxy.connections();
    const pages = await pagesOf(connect(), many);
    expect(pages.map((page) => itemsOf(page).length)).toEqual([500, 500, 100]);
    expect(pages[0]).toMatchObject({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      resourceVersion: expect.stringMatching(/\d/),
    });
    expect(pages[2]?.resourceVersion).toBe(pages[0]?.resourceVersion);
    expect(proxy.connections() - before).toBe(1);
  });

  test('custom resources, whose list metadata follows the items, are paged too', async () => {
    const { group, apiVersion, kind } = await cluster.defineKind('Widget', { scope: 'Cluster' });
    const names = MANY.slice(0, 501);
    const create = (name: string) =>
      cluster.request('POST', `/apis/${apiVersion}/widgets`, { apiVersion, kind, metadata: { name } });
    for (let start = 0; start < names.length; start += 50)
      await Promise.all(names.slice(start, start + 50).map(create));
    expect(await namesOf(connect(), { group, version: 'v1', kind })).toEqual(names);
    expect(proxy.requests('/widgets')).toHaveLength(2);
  });

  test('the next page, and no more, is requested while the caller works, and dropped if the caller stops', async () => {
    const held = proxy.on('continue=', { hold: true });
    for await (const _ of connect().list(many)) {
      await eventually(() => held.hits === 1);
      break;
    }
    await eventually(async () => (await proxy.open()) === 0);
    expect(proxy.requests('/configmaps')).toHaveLength(2);
  });

  test('an expired list starts again, and every object counts once', async () => {
    proxy.on(() => proxy.requests('continue=').length === 2, { status: 410, times: 1 });
    expect(await namesOf(connect(), many)).toEqual(MANY);
    expect(proxy.requests('/configmaps')).toHaveLength(6);
  });

  test('a list that keeps expiring fails', async () => {
    const rule = proxy.on('continue=', { status: 410 });
    expect(await failureOf(namesOf(connect(), many))).toMatchObject({ reason: 'Unavailable' });
    expect(rule.hits).toBe(4);
  });

  test('objects arrive as the server wrote them', async () => {
    const { namespace } = few;
    const widget = await cluster.defineKind('Widget');
    const metadata = { name: 'one', namespace };
    const stored = await Promise.all([
      cluster.apply({
        apiVersion: widget.apiVersion,
        kind: 'Widget',
        metadata,
        unheardOf: { default: [1, null, 'é'] },
      }),
      cluster.apply({ apiVersion: 'v1', kind: 'Pod', metadata, spec: { containers: [{ name: 'c', image: 'i' }] } }),
    ]);
    for (const [index, group] of [widget.group, ''].entries()) {
      const { apiVersion, kind } = stored[index];
      const [item] = (await pagesOf(connect(), { group, version: 'v1', kind, namespace })).flatMap(itemsOf);
      expect({ apiVersion, kind, ...item }).toEqual(stored[index]);
      expect(item.metadata.creationTimestamp).toMatch(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/);
    }
  });

  test('a metadata-only list has the real type and no content, and may be empty', async () => {
    const pages = await pagesOf(connect(), { ...few, metadataOnly: true });
    expect(pages).toMatchObject([{ apiVersion: 'v1', kind: 'ConfigMap' }]);
    expect(pages.flatMap(itemsOf).map(({ data }) => data)).toEqual([undefined, undefined, undefined]);
    expect(await namesOf(connect(), { ...few, name: 'absent', metadataOnly: true })).toEqual([]);
  });
});

describe('filters', () => {
  test.each<[LabelRequirement, string[]]>([
    [{ key: 'tier', operator: 'Exists' }, ['a', 'b']],
    [{ key: 'tier', operator: 'DoesNotExist' }, ['c']],
    [{ key: 'tier', operator: 'NotIn', values: ['x'] }, ['a', 'c']],
    [{ key: 'tier', operator: 'In', values: [''] }, ['a']],
    [{ key: 'tier', operator: 'In', values: ['', 'x'] }, ['a', 'b']],
  ])('the server applies %j', async (requirement, names) => {
    expect(await namesOf(connect(), { ...few, labels: [requirement] })).toEqual(names);
  });

  test('a name is matched as text, whatever it holds', async () => {
    const name = `${uniqueName('odd')},metadata.name!=x\\ &watch=1#`;
    await cluster.apply({ apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', metadata: { name } });
    const query = { group: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name };
    expect(await namesOf(connect(), query)).toEqual([name]);
  });

  test.each([{ namespace: '..' }, { namespace: 'a/secrets?x=' }, { group: '../api' }, { version: 'v1/secrets' }])(
    '%j is refused before any request',
    async (fields) => {
      expect(await failureOf(namesOf(connect(), { ...few, ...fields }))).toMatchObject({ reason: 'Invalid' });
      expect(proxy.requests()).toEqual([]);
    },
  );

  test('a namespace on a cluster-scoped kind matches nothing', async () => {
    expect(await namesOf(connect(), { group: '', kind: 'Namespace', namespace: 'default' })).toEqual([]);
  });
});

describe('faults', () => {
  test.each([
    [{ status: 500 }, 'Unavailable'],
    [{ status: 503 }, 'Unavailable'],
    [{ status: 504 }, 'Timeout'],
    [{ status: 404 }, 'Unavailable'],
    [{ status: 302, headers: { location: '/login' } }, 'Unavailable'],
    [{ status: 200, body: '<html>Sign in</html>\n' }, 'Unavailable'],
    [{ status: 200, body: '{"kind":"Status","metadata":{}}\n' }, 'Unavailable'],
    [{ status: 200, headers: { 'content-encoding': 'gzip' } }, 'Unreachable'],
    [{ cut: 'drop' }, 'Unreachable'],
    [{ cut: 'end' }, 'Unavailable'],
  ] as const)('%j is %s, and the next list works', async (fault, reason) => {
    const api = connect();
    const rule = proxy.on('/configmaps', fault);
    expect(await failureOf(namesOf(api, few))).toMatchObject({
      reason,
      message: expect.stringMatching(/^cluster prod: /),
    });
    rule.release();
    expect(await namesOf(api, few)).toEqual(['a', 'b', 'c']);
  });

  test.each(['headers', 'body'] as const)('silence in place of the %s is a Timeout', async (silence) => {
    proxy.on('/configmaps', { silence });
    const { reason, message } = await failureOf(namesOf(connect({ requestTimeoutMs: 1000 }), few));
    expect([reason, message]).toEqual(['Timeout', expect.stringContaining('--request-timeout')]);
    await eventually(async () => (await proxy.open()) === 0);
  });

  test('a refused connection is Unreachable, with the same words each time', async () => {
    const api = connect();
    await namesOf(api, few);
    await proxy.refuse();
    const failures = [await failureOf(namesOf(api, few)), await failureOf(api.serverVersion())];
    await proxy.accept();
    const message = `cluster prod: the connection to ${proxy.url} failed (ECONNREFUSED): check that the API server can be reached from here`;
    for (const failure of failures) expect(failure).toMatchObject({ reason: 'Unreachable', message });
  });

  test('a kept connection that the server has dropped costs no failure', async () => {
    const api = connect();
    await namesOf(api, few);
    proxy.drop();
    expect(await namesOf(api, few)).toEqual(['a', 'b', 'c']);
  });

  test.each([429, 503])('Retry-After on a %i is waited out', async (status) => {
    const api = connect();
    await api.serverVersion();
    proxy.on('/configmaps', { status, headers: { 'retry-after': '1' }, times: 1 });
    const start = Date.now();
    expect(await namesOf(api, few)).toEqual(['a', 'b', 'c']);
    expect(Date.now() - start).toBeGreaterThanOrEqual(990);
  });

  test('a Retry-After beyond the deadline fails at once, and holds back later requests for the same thing only', async () => {
    const api = connect();
    proxy.on('/configmaps', { status: 429, headers: { 'retry-after': '120' }, times: 1 });
    expect(await failureOf(namesOf(api, few))).toMatchObject({ reason: 'Unavailable' });
    expect(await failureOf(namesOf(api, few))).toMatchObject({ reason: 'Unavailable' });
    expect(proxy.requests('/configmaps')).toHaveLength(1);
    expect(await namesOf(api, { ...few, kind: 'Secret' })).toEqual([]);
  });

  test('a server that always asks for a retry is asked a few times', async () => {
    const rule = proxy.on('/configmaps', { status: 429, headers: { 'retry-after': '0' } });
    expect(await failureOf(namesOf(connect(), few))).toMatchObject({ reason: 'Unavailable' });
    expect(rule.hits).toBe(6);
  });

  test('cancelling one list leaves another that shares its discovery', async () => {
    const [api, controller] = [connect(), new AbortController()];
    const held = proxy.on(/\/api\/v1$/, { hold: true });
    const [cancelled, other] = [failureOf(namesOf(api, few, controller.signal)), namesOf(api, few)];
    await eventually(() => held.hits === 1);
    controller.abort();
    expect(await cancelled).toMatchObject({ reason: 'Cancelled' });
    held.release();
    expect(await other).toEqual(['a', 'b', 'c']);
  });
});
