import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import type { ClustersOptions } from '../../../src/kube/clusters.ts';
import type { ListQuery } from '../../../src/model/source.ts';
import { cluster } from '../../support/cluster.ts';
import { failureOf, namesOf, openClusters } from '../../support/kube.ts';
import { type Proxy, startProxy } from '../../support/proxy.ts';

let proxy: Proxy;
let query: ListQuery;
let realPage: { metadata: object; items: object[] };

const connect = (options?: ClustersOptions) =>
  openClusters(cluster.kubeconfig({ prod: { server: proxy.url } }), options).connect({ name: 'prod' });

const listLimits = () => proxy.requests('/configmaps').map((seen) => seen.query.get('limit'));

/** Answers one list request for each token, with that token and the items for it. Later requests are refused. */
function answerWith(tokens: string[], buildItems: (index: number) => object[] | null) {
  for (const [index, token] of tokens.entries()) {
    const page = { ...realPage, metadata: { ...realPage.metadata, continue: token }, items: buildItems(index) };
    proxy.on('/configmaps', { status: 200, body: `${JSON.stringify(page)}\n`, times: 1 });
  }
  proxy.on('/configmaps', { status: 400 });
}

beforeAll(async () => {
  proxy = await startProxy();
  const namespace = await cluster.namespace();
  await cluster.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a', namespace } });
  query = { group: '', version: 'v1', kind: 'ConfigMap', namespace };
  realPage = await cluster.request('GET', `/api/v1/namespaces/${namespace}/configmaps`);
});
beforeEach(() => proxy.reset());
afterAll(() => proxy.stop());

const newItem = (index: number) => [{ metadata: { name: `item-${index}` } }];
const manyTokens = Array.from({ length: 500 }, (_, index) => `token-${index}`);

test.each([
  ['repeats a token', ['x', 'x'], newItem, 'repeats a continue token'],
  ['goes round in a cycle of tokens', ['x', 'y', 'z', 'x'], newItem, 'repeats a continue token'],
  ['repeats its objects under new tokens', ['x', 'y', 'z'], (index: number) => newItem(index % 2), 'repeats a page'],
  ['has only empty pages', manyTokens, (index: number) => (index % 2 ? [] : null), 'only empty pages'],
])('a list that %s fails', async (_, tokens, buildItems, words) => {
  answerWith(tokens, buildItems);
  expect(await failureOf(namesOf(connect(), query))).toMatchObject({
    reason: 'Unavailable',
    message: expect.stringMatching(`^cluster prod: the request to list configmaps .* never ends, .*${words}`),
  });
  expect(proxy.requests('/configmaps')).toHaveLength(tokens.length);
});

test('a few empty pages do not end a list', async () => {
  answerWith(['x', 'y', 'z', ''], (index) => (index === 3 ? realPage.items : []));
  expect(await namesOf(connect(), query)).toEqual(['a']);
});

function buildOversizedPage() {
  const items = [{ metadata: { name: 'large' }, data: { key: 'x'.repeat(33 * 1024 * 1024) } }];
  return { status: 200, body: `${JSON.stringify({ ...realPage, items })}\n` };
}

test('a page that is too large, at the start or further on, is fetched again in smaller pages', async () => {
  const namespace = await cluster.namespace();
  const names = Array.from({ length: 70 }, (_, index) => `item-${index + 10}`);
  const path = `/api/v1/namespaces/${namespace}/configmaps`;
  await Promise.all(names.map((name) => cluster.request('POST', path, { metadata: { name } })));
  proxy.on((seen) => Number(seen.query.get('limit')) > 100, buildOversizedPage());
  expect(await namesOf(connect(), { ...query, namespace })).toEqual(names);
  expect(listLimits()).toEqual(['500', '62', '496', '62']);
});

test('a large list from a server that ignores the limit is still read', async () => {
  proxy.on('/configmaps', buildOversizedPage());
  expect(await namesOf(connect(), query)).toEqual(['large']);
  expect(listLimits()).toEqual(['500', '62', '7', '1']);
});

test('a Retry-After that is longer than the request timeout is waited out', async () => {
  proxy.on('/configmaps', { status: 429, headers: { 'retry-after': '4' }, times: 1 });
  expect(await namesOf(connect({ requestTimeoutMs: 3000 }), query)).toEqual(['a']);
});

test("a Retry-After date is read by the server's clock", async () => {
  const date = new Date(Date.now() + 3_600_000).toUTCString();
  proxy.on('/configmaps', { status: 429, headers: { date, 'retry-after': date }, times: 1 });
  expect(await namesOf(connect(), query)).toEqual(['a']);
});
