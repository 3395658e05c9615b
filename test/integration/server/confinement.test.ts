import { expect, test } from 'vitest';
import type { Match, Outcome } from '../../../src/model/result.ts';
import { ROUTES } from '../../../src/server/schemas/routes.ts';
import { sampleTrend } from '../../../src/store/trend.ts';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { FAR_OFF, OLD, startSchedules } from '../../support/schedules.ts';
import { ALL, partlyFound, pod, SHOP, scriptError, startServedFleet, TOKENS } from '../../support/served-fleet.ts';
import { serveFleet } from '../../support/server.ts';
import { found } from '../../support/stored-fleet.ts';

type Api = Awaited<ReturnType<typeof serveFleet>>;

/** Asks every route that ends by itself with each query, and returns the status and the text of each answer. */
async function askEverything({ request }: Api, token: string, queries: string[]) {
  const paths = Object.values(ROUTES).flatMap(({ path }) =>
    path === '/events' ? [] : queries.map((query) => `${path}?${query}`),
  );
  const answers: Record<string, string> = {};
  for (const path of paths) {
    const response = await request(path, token);
    answers[path] = `${response.status} ${await response.text()}`;
  }
  return answers;
}

const withoutTimes = (text: string) => text.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z|\d{13}-\d+/g, 'TIME');

const exception = (name: string, namespace: string) => ({
  apiVersion: 'moonsieve.dev/v1',
  kind: 'Exception',
  metadata: { name },
  spec: { policies: ['excepting'], objects: [{ namespace }], reason: `Known in ${namespace}.` },
});

/** Two such fleets are the same in the namespace shop. One has much more elsewhere. */
async function startTwin(hasOthers: boolean) {
  const fleet = await startServedFleet(TOKENS);
  const { submit, client, db } = fleet;
  const add = <T>(own: T[], ...others: T[]) => (hasOthers ? [...own, ...others] : own);
  const node = { apiVersion: 'v1', kind: 'Node', name: 'node-1' };
  const own: Match[] = [pod('shop', 'web'), pod('shop-staging', 'web')];

  const plain = await submit('plain', ['a', 'b']);
  await plain(
    { ...found(add(own, pod('billing', 'db'), node)), warnings: add([], 'namespace billing is odd') } as Outcome,
    ['a'],
  );
  await plain(found(add([], pod('billing', 'db'))), ['b']);
  if (hasOthers) await plain(found([pod('billing', 'db2')]), ['b']);
  await (await submit('partial', ['a']))(
    partlyFound(own, add([scriptError('shop', 'odd')], scriptError('billing', 'odd'))),
  );
  await (await submit('partial-elsewhere', ['a']))(partlyFound(own, add([], scriptError('billing', 'odd'))));
  const failing = await submit('failing', ['a']);
  await failing(found(add(own, pod('billing', 'db'))));
  await failing({
    reason: 'LuaError',
    message: hasOthers ? 'on Pod billing/db' : 'a typo',
    errors: add([], scriptError('billing', 'db')),
  });
  await client.submit(add([exception('ours', 'shop')], exception('theirs', 'billing')) as never);
  const excepted = add(
    [pod('shop', 'old', { exception: 'ours' })],
    pod('billing', 'old', { exception: 'theirs' }),
  ).reverse();
  await (await submit('excepting', ['a']))({ ...found([]), answer: { matches: [], excepted } } as Outcome);

  if (hasOthers) {
    await (await submit('billing-only', ['a', 'billing-cluster'], { namespaces: ['bill*'], category: 'money' }))({
      reason: 'Forbidden',
      message: 'no',
    });
    await submit('unplaced', [], { namespaces: ['billing'], clusterSelector: 'env=none' });
    const spec = { resourceSelectors: [{ version: 'v1', kind: 'Pod' }], clusters: ['a'] };
    await client.submit({
      apiVersion: 'moonsieve.dev/v1',
      kind: 'Selection',
      metadata: { name: 'plain', namespace: 'billing' },
      spec,
    });
  }
  await sampleTrend(db);
  await (await submit('last', ['a']))(found(own));
  return fleet;
}

test('a token for some namespaces gets the very same answers, whatever the others hold', async () => {
  const queries = [
    '',
    'limit=1',
    'name=plain',
    'name=failing',
    'name=excepting',
    'name=*',
    'name=billing-only',
    'name=billing/plain',
    'name=unplaced',
    'cluster=b',
    'cluster=billing-cluster',
    'namespace=shop',
    'namespace=billing',
    'category=money',
    'q=db',
    'state=Clean',
  ];
  async function observe(fleet: Awaited<ReturnType<typeof startTwin>>, token: string) {
    const { received } = await fleet.follow('', token);
    await eventually(() => received.at(-1)?.data.name === 'last');
    const answers = { ...(await askEverything(fleet, token, queries)), events: JSON.stringify(received) };
    return Object.fromEntries(Object.entries(answers).map(([path, text]) => [path, withoutTimes(text)]));
  }
  const [alone, crowded] = [await startTwin(false), await startTwin(true)];
  const seen = await observe(crowded, SHOP);
  expect(seen).toEqual(await observe(alone, SHOP));
  expect((await observe(crowded, ALL))['/overview?']).toContain('billing');

  expect(seen['/matches?namespace=billing']).toMatch(/^403 /);
  expect(seen['/workers?']).toMatch(/^403 /);
  expect(seen['/results?name=billing-only']).toMatch(/^404 /);
  expect(await crowded.get('/overview', SHOP)).toMatchObject({
    total: { findings: 10, excepted: 1, gaps: { Failed: 1, Partial: 1 } },
  });
  expect((await crowded.get('/exceptions', SHOP)).exceptions).toMatchObject([{ name: 'ours', excepted: 1 }]);
  expect((await crowded.get('/results?name=failing', SHOP)).results).toMatchObject([
    { status: 'Failed', stale: true, matchCount: 2 },
  ]);
  expect((await crowded.get('/trend', SHOP)).points.map((it: any) => it.findingsBySeverity.medium)).toEqual([8, 10]);
});

test('a result is partial for a team unless all its errors are known to be elsewhere', async () => {
  const { submit, get } = await startServedFleet(TOKENS);
  const save = await submit('p', ['cut', 'elsewhere', 'unnamed']);
  await save(partlyFound([], [scriptError('billing', 'odd')], 101), ['cut']);
  await save(partlyFound([], [scriptError('billing', 'odd')]), ['elsewhere']);
  await save(partlyFound([], [{ file: 'billing.yaml', message: 'broken' }]), ['unnamed']);
  const { results } = await get('/results', SHOP);
  expect(results.map(({ partial, errors }: any) => [partial, errors])).toEqual([
    [true, []],
    [undefined, []],
    [true, []],
  ]);
  expect((await get('/gaps', SHOP)).gaps.map(({ cluster }: any) => cluster)).toEqual(['cut', 'unnamed']);
});

test('a result of an aggregate script is partial everywhere, and an event is partial where its result is', async () => {
  const { submit, get, follow } = await startServedFleet(TOKENS);
  const aggregatedSelection = 'function evaluate() return {resources = resources} end';
  for (const [name, spec, namespace] of [
    ['aggregate', { aggregatedSelection }, 'billing'],
    ['elsewhere', {}, 'billing'],
    ['own', {}, 'shop'],
  ] as const) {
    await (await submit(name, ['a'], spec))(partlyFound([pod('shop', 'web')], [scriptError(namespace, 'odd')]));
  }
  const { received } = await follow('', SHOP);
  await eventually(() => received.length === 3);
  for (const answers of [(await get('/matches', SHOP)).matches, received.map(({ data }) => data)]) {
    expect(answers.map(({ partial }: any) => partial)).toEqual([true, undefined, true]);
  }
  expect((await get('/overview', SHOP)).total.gaps.Partial).toBe(2);
});

test('a team sees its own part of SyncSets, Actions, their history and their events', async () => {
  const fleet = await startSchedules();
  const { client, namespace, put, redis } = fleet;
  const other = await cluster.namespace();
  const configMap = (ns: string, name: string) => ({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace: ns, name },
    data: OLD,
  });
  const define = (kind: string, name: string, spec: object) =>
    ({ apiVersion: 'moonsieve.dev/v1', kind, metadata: { name }, spec }) as never;
  await put('own-old', OLD);
  await cluster.apply(configMap(other, 'hidden-old'));
  const evaluate = `function evaluate() return {matching = obj.metadata.name:find("%-old$") ~= nil} end -- hidden`;
  const resourceSelectors = [namespace, other].map((ns) => ({
    version: 'v1',
    kind: 'ConfigMap',
    namespace: ns,
    evaluate,
  }));
  const transform = 'function transform() obj.data.seen = "yes"; return {resource = obj} end';
  const now = { clusters: ['prod'], wait: true };
  await put('kept-old', OLD);
  await client.submit(
    define('Exception', 'kept', { policies: ['weekly', 'touch'], objects: [{ name: 'kept-old' }], reason: 'In use.' }),
  );
  await client.submit(
    define('SyncSet', 'shared', { resources: [configMap(namespace, 'own'), configMap(other, 'hidden')] }),
    now,
  );
  await client.submit(define('SyncSet', 'hidden-set', { resources: [configMap(other, 'hidden-2')] }), now);
  await client.submit(
    define('Action', 'hidden-action', { actionType: 'Create', kube: { template: configMap(other, 'hidden-3') } }),
    now,
  );
  await client.submit(
    define('Action', 'weekly', { actionType: 'Update', resourceSelectors, transform, schedule: FAR_OFF }),
    now,
  );
  await client.submit(define('Action', 'touch', { actionType: 'Update', resourceSelectors, transform }), now);
  expect((await client.status()).map(({ status }) => status)).toEqual(Array(5).fill('Provisioned'));

  const owner = {
    apiVersion: 'moonsieve.dev/v1',
    kind: 'SyncSet',
    metadata: { name: 'hidden-owner', namespace: other },
    spec: { resources: [configMap(namespace, 'taken')], allNamespaces: true },
  };
  await client.submit(owner as never, now);
  const [conflict] = await client.submit(
    define('SyncSet', 'second', { resources: [configMap(namespace, 'taken')] }),
    now,
  );
  expect(conflict?.inventory?.[0]?.message).toContain('hidden-owner');

  const api = await serveFleet(redis.url, { tokens: `${ALL},platform\nteam,team,${namespace}` });
  const names = ['shared', 'touch', 'weekly', 'hidden-set', 'hidden-action'];
  const queries = ['', 'name=*', ...names.flatMap((name) => [`name=${name}`, `name=${name}&cluster=prod`])];
  const { received } = await api.follow('', 'team');
  await eventually(() => received.at(-1)?.data.name === 'touch');
  const answers = Object.entries({ ...(await askEverything(api, 'team', queries)), events: JSON.stringify(received) });
  const isUnknownName = (text: string) => /^404 .*no definition is called hidden-(set|action)"}$/.test(text);
  expect(
    answers.filter(([, text]) => (text.includes('hidden') || text.includes(other)) && !isUnknownName(text)),
  ).toEqual([]);

  for (const [token, count] of [
    ['team', 1],
    [ALL, 2],
  ] as const) {
    const read = (path: string) => api.get(path, token);
    expect((await read('/results?name=shared')).results[0].inventory).toHaveLength(count);
    expect((await read('/definition?name=shared')).objects).toBe(count);
    expect((await read('/results?name=touch')).results).toMatchObject([
      { matchCount: count, outcomeCounts: { Succeeded: count } },
    ]);
    expect((await api.ask('/matches?name=touch', token)).body.message).toContain('touch is no selection');
    expect((await read('/exceptions?name=weekly')).exceptions).toMatchObject([{ name: 'kept', excepted: 1 }]);
    expect((await read('/history?name=touch&objects=1')).runs).toMatchObject([
      { outcomeCounts: { Succeeded: count }, items: [{}] },
    ]);
    expect((await read('/results?name=weekly')).results[0].schedule).toMatchObject({
      waitingCount: count,
      nextRunTime: expect.any(String),
    });
    expect((await read('/waiting?name=weekly&cluster=prod')).waiting).toHaveLength(count);
    expect((await read('/overview')).writers.SyncSet.results).toBe(2 * count);
  }
});
