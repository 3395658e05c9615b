import { describe, expect, test } from 'vitest';
import { startActions, transforming } from '../../support/actions.ts';
import { cluster } from '../../support/cluster.ts';
import { exception } from '../../support/exceptions.ts';
import { namesOf, startFleet } from '../../support/fleet.ts';
import { document } from '../../support/writes.ts';

const onProd = { clusters: ['prod'], wait: true };
const withMs = (body: string) => `local ms = require("moonsieve")\nfunction evaluate(obj) ${body} end`;
const using = (kind: string, name: string, spec: object) => document('moonsieve.dev/v1', kind, spec, { name });

/** Matches a ConfigMap unless the lookup `accounts` has an object of its name. */
const LACKS_ACCOUNT = withMs('return {matching = #ms.lookup("accounts", {name = obj.metadata.name}) == 0}');
const IS_NAMED = withMs('return {matching = obj.metadata.name == ms.params.name}');

describe.each([
  ['on an interval', {}],
  ['under a watch', { watch: true }],
])('%s', (_, spec) => {
  test('results and events have the severity and category of the last submit, which move no hash', async () => {
    const { client, worker, put, selection, feed, proxy, isList, resultWhen } = await startFleet();
    const described = (severity: string) => selection('x', {}, { ...spec, severity, category: 'unused' });
    const low = { severity: 'low', category: 'unused' };
    expect(await client.submit(described('low'), { clusters: ['prod'] })).toMatchObject([
      { status: 'Provisioning', ...low },
    ]);
    await Promise.all([worker(), put('a')]);
    const [before] = await client.submit(described('low'), onProd);
    await client.submit(described('high'));
    expect(await client.summaries('x')).toMatchObject([{ severity: 'high', hash: before?.hash }]);

    await client.submit(described('high'), onProd);
    await put('b');
    if (!('watch' in spec)) await client.submit(described('high'));
    await resultWhen('x', ({ matches }) => matches?.length === 2);
    proxy.on(isList, { status: 403 });
    expect(await client.submit(described('high'), onProd)).toMatchObject([{ status: 'Failed', severity: 'high' }]);
    const high = { severity: 'high', category: 'unused' };
    expect(await feed()).toMatchObject([low, { type: 'Changed', ...high }, { type: 'Failed', ...high }]);
  });

  test("a script sees its cluster's labels, and runs again when they change", async () => {
    const { client, worker, put, selection, resultWhen, lists } = await startFleet();
    await Promise.all([worker(), put('a'), client.addCluster('prod', { labels: { env: 'one' } })]);
    const evaluate = withMs('return {matching = true, message = ms.cluster.name .. " " .. ms.cluster.labels.env}');
    const policy = selection('x', { evaluate }, spec);
    await client.submit([policy, selection('other', { name: 'a' }, spec)], onProd);
    const listed = lists();
    await client.labelCluster('prod', { labels: { env: 'two' } });
    const current = await resultWhen('x', ({ status }) => status === 'Provisioned');
    expect([current.matches?.[0]?.message, lists()]).toEqual(['prod two', listed + 1]);
    expect((await client.select(policy, { cluster: 'prod' })).resultHash).toBe(current.resultHash);
  });
});

test("an Action's selection and its transform see the cluster", async () => {
  const { client, put, matching, run, read } = await startActions();
  await Promise.all([put('a', { n: '' }), client.addCluster('prod', { labels: { env: 'one' } })]);
  const evaluate = withMs('return {matching = ms.cluster.labels.env == "one"}');
  const transform = transforming('local it = require("moonsieve").cluster; obj.data.n = it.labels.env .. it.version');
  await run(matching('Update', { transform }, { evaluate }));
  expect((await read('a')).data.n).toMatch(/^onev?1\.\d+/);
});

test('a change of a looked-up object updates a watched answer without a new list', async () => {
  const { client, worker, put, selection, resultWhen, namespace, proxy } = await startFleet();
  await Promise.all([worker(), put('a'), put('b')]);
  const lookups = { accounts: { kind: 'ServiceAccount', namespace } };
  const [before] = await client.submit(selection('x', { evaluate: LACKS_ACCOUNT }, { watch: true, lookups }), onProd);
  expect(namesOf(before?.matches)).toEqual(['a', 'b']);
  const countLists = () => proxy.requests((it) => it.path.includes(`/${namespace}/`) && !it.query.has('watch')).length;
  const listed = countLists();
  const account = await cluster.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name: 'a' } });
  const after = await resultWhen('x', ({ matches }) => matches?.length === 1);
  expect(after.matches).toEqual(before?.matches?.slice(1));
  await cluster.delete(account);
  await resultWhen('x', ({ resultHash }) => resultHash === before?.resultHash);
  expect(countLists()).toBe(listed);
});

test('a lookup that may not be listed fails the run, and lets no Action write', async () => {
  const account = await cluster.serviceAccount();
  await account.grant({ resources: ['configmaps'], verbs: ['get', 'list', 'watch', 'delete'] });
  const fleet = await startFleet({ contexts: (server) => ({ prod: { server, token: account.token } }) });
  const { client, worker, put, selection, namespace, proxy } = fleet;
  await Promise.all([worker({ allowWrites: true }), put('a')]);
  const lookups = { accounts: { kind: 'ServiceAccount', namespace } };
  const action = using('Action', 'clean', { use: 'x', actionType: 'Delete' });
  const results = await client.submit([selection('x', { evaluate: LACKS_ACCOUNT }, { lookups }), action], onProd);
  expect(results.map(({ reason, matches }) => [reason, matches])).toEqual(Array(2).fill(['Forbidden', undefined]));
  expect(proxy.requests(({ method }) => method === 'DELETE')).toEqual([]);
});

test('use names a document of the same call, and an Exception covers whatever uses its policy', async () => {
  const { client, put, selection, names } = await startActions();
  await Promise.all([put('a'), put('b')]);
  const base = selection('x', { evaluate: IS_NAMED }, { parameters: { name: 'a' }, severity: 'high' });
  const derived = using('Selection', 'derived', { use: 'x', parameters: { name: 'b' } });
  const found = { name: 'derived', severity: 'high', matches: [{ name: 'b' }] };
  expect(await client.select([base, derived], { cluster: 'prod' })).toMatchObject(found);
  expect(await client.diff([derived, base], { clusters: ['prod'] })).toMatchObject([{ added: found.matches }, {}]);
  expect(await client.submit([derived, base], onProd)).toMatchObject([found, { matches: [{ name: 'a' }] }]);

  const covered = await client.submit(exception({ objects: [{ kind: 'ConfigMap' }] }), { wait: true });
  expect(covered.map(({ excepted }) => namesOf(excepted))).toEqual([['b'], ['a']]);
  await client.submit([using('Action', 'clean', { use: 'x', actionType: 'Delete' }), base], onProd);
  expect(await names()).toEqual(['a', 'b']);
});

test('use names a bundled policy, and what is stored stands alone with its modules', async () => {
  const { client, worker, namespace } = await startFleet();
  const spec = { containers: [{ name: 'app', image: 'app:1' }] };
  const metadata = { namespace, name: 'web' };
  await cluster.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name: 'default' } });
  await Promise.all([worker(), cluster.apply({ apiVersion: 'v1', kind: 'Pod', metadata, spec })]);
  const policy = using('Selection', 'mine', { use: 'missing-liveness-probes', namespaces: [namespace] });
  const [result] = await client.submit(policy, onProd);
  expect(namesOf(result?.matches)).toEqual(['web']);
  const stored = await client.get('mine');
  expect(stored.spec).toMatchObject({ modules: { 'moonsieve.pods': expect.any(String) } });
  expect(await client.submit(stored, onProd)).toMatchObject([{ hash: result?.hash }]);
});

test.each([
  [{ use: 'no-such-policy' }, 'neither a Selection in the same input nor a bundled policy'],
  [{ use: './policy.yaml' }, 'can be a path only in a file'],
  [{ use: 'missing-liveness-probes', parameters: { misspelt: 1 } }, 'misspelt'],
  [{ resourceSelectors: [{ kind: 'Pod', evaluate: 'require("acme.images")' }] }, "module 'acme.images' not found"],
])('a submit with %j is refused, and stores nothing', async (spec, message) => {
  const { client, selection } = await startFleet();
  const submitted = client.submit([selection('good'), using('Selection', 'bad', spec)], { clusters: ['prod'] });
  await expect(submitted).rejects.toMatchObject({ reason: 'Invalid', message: expect.stringContaining(message) });
  expect(await client.definitions()).toEqual([]);
});
