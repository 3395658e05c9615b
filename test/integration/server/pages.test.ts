import { Ajv2020 } from 'ajv/dist/2020.js';
import fc from 'fast-check';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { ROUTES } from '../../../src/server/schemas/routes.ts';
import { partlyFound, pod, scriptError, startServedFleet } from '../../support/served-fleet.ts';
import { found } from '../../support/stored-fleet.ts';

const pods = (count: number) =>
  Array.from({ length: count }, (_, index) => pod(`team-${index % 3}`, `pod-${index}`, { message: 'x'.repeat(300) }));

const place = (it: any) => `${it.policy} ${it.cluster.name} ${it.namespace}/${it.name}`;

test('pages of any size give every match and every result once, in order, under every filter', async () => {
  const { submit, client, getPages } = await startServedFleet();
  const clusters = ['a', 'b b', 'c/ü', ...Array.from({ length: 20 }, (_, index) => `edge-${index}`)];
  for (const name of ['first', 'second']) {
    const save = await submit(name, clusters);
    await save(found([]));
    await save(found(pods(700)), ['b b']);
    await save(found(pods(4)), ['a', 'c/ü', 'edge-7']);
  }
  const stored = await client.status();
  const filters = fc.record(
    {
      name: fc.constantFrom('first', 'Selection/second'),
      cluster: fc.constantFrom('b b', 'c/ü', 'edge-*', 'edge-3'),
      namespace: fc.constantFrom('team-1', 'nowhere'),
    },
    { requiredKeys: [] },
  );
  const property = fc.asyncProperty(filters, fc.constantFrom(37, 233, 700, 704, 10_000), async (filter, limit) => {
    const results = stored.filter(
      ({ name, cluster }) =>
        (filter.name ?? name).endsWith(name) &&
        new RegExp(`^${filter.cluster?.replace('*', '.*') ?? '.*'}$`).test(cluster.name),
    );
    const listMatches = ({ name, cluster, matches = [] }: (typeof stored)[number]) =>
      matches
        .filter(({ namespace }) => namespace === (filter.namespace ?? namespace))
        .map((match) => place({ ...match, cluster, policy: `Selection/${name}` }));
    const query = new URLSearchParams(filter).toString();
    const pages = await getPages(`/matches?limit=${limit}&${query}`);
    expect(pages.flatMap(({ matches }) => matches.map(place))).toEqual(results.flatMap(listMatches));
    expect(pages.slice(0, -1).filter(({ matches }) => matches.length !== limit)).toEqual([]);
    expect(pages.length === 1 || pages.at(-1).matches.length > 0).toBe(true);

    const listed = (await getPages(`/results?limit=${1 + (limit % 19)}&${query}`)).flatMap((page) => page.results);
    expect(listed.map((it) => [it.name, it.cluster.name, it.matchCount, it.matches])).toEqual(
      results.map((it) => [it.name, it.cluster.name, listMatches(it).length, undefined]),
    );
  });
  await fc.assert(property, { seed: 18, numRuns: 30 });
});

test('a cursor stays valid when its match, and even its result, has gone', async () => {
  const { submit, client, get } = await startServedFleet();
  const save = await submit('p', ['a', 'b']);
  await save(found(['1', '2', '3'].map((name) => pod('shop', name))));
  const { next } = await get('/matches?limit=2');
  const readRest = async () =>
    (await get(`/matches?cursor=${next}`)).matches.map((it: any) => it.cluster.name + it.name);
  await save(found([pod('shop', '3')]), ['a']);
  expect(await readRest()).toEqual(['a3', 'b1', 'b2', 'b3']);
  await client.removeCluster('a');
  expect(await readRest()).toEqual(['b1', 'b2', 'b3']);
});

test('a failed, pending, partial, overdue or removed result never reads as a current list of matches', async () => {
  const { submit, client, redis, ask, get } = await startServedFleet();
  const save = await submit('p', ['failed', 'fine', 'late', 'partial', 'pending', 'stale']);
  await save(found([pod('shop', 'web')]), ['fine', 'late', 'stale']);
  await save({ reason: 'Forbidden', message: 'pods is forbidden' }, ['failed', 'stale']);
  await save(partlyFound([pod('shop', 'web')], [scriptError('shop', 'odd')]), ['partial']);
  await submit('nowhere', [], { clusterSelector: 'env=none' });
  const raw = new Redis(redis.url);
  onTestFinished(() => raw.disconnect());
  await raw.zadd('{moonsieve}:store:overdue-at', 1, '{moonsieve}:store:target:Selection/p:late');

  for (const query of ['', '?namespace=shop']) {
    const { matches, gaps, gapCount } = await get(`/matches${query}`);
    expect(
      matches.map(({ cluster, stale, overdue, partial }: any) => [cluster.name, { stale, overdue, partial }]),
    ).toEqual([
      ['fine', {}],
      ['late', { overdue: true }],
      ['partial', { partial: true }],
      ['stale', { stale: true }],
    ]);
    expect([gapCount, ...gaps.map(({ cluster, state }: any) => `${cluster} ${state}`)]).toEqual([
      6,
      'undefined Failed',
      'failed Failed',
      'late Overdue',
      'partial Partial',
      'pending Pending',
      'stale Failed',
    ]);
  }
  const notReady = (text: string) => ({
    status: 503,
    body: { reason: 'NotReady', message: expect.stringContaining(text) },
  });
  expect(await ask('/matches?name=p&cluster=failed')).toEqual(notReady('Forbidden: pods is forbidden'));
  expect(await ask('/matches?cluster=pending&namespace=shop')).toEqual(notReady('A run is due'));
  expect(await ask('/matches?name=nowhere')).toEqual(notReady('It runs on no cluster'));
  expect(await get('/results?name=nowhere')).toMatchObject({ results: [], gaps: [{ policy: 'Selection/nowhere' }] });
  expect((await get('/results?name=p&cluster=failed&namespace=shop')).results[0]).not.toHaveProperty('matchCount');

  await client.addCluster('staging', { labels: { env: 'staging' } });
  await submit('staged', [], { clusterSelector: 'env=staging' });
  await client.labelCluster('staging', { labels: { env: 'other' } });
  for (const query of ['', '&namespace=shop']) {
    expect(await ask(`/matches?name=staged${query}`)).toEqual(notReady('It runs on no cluster'));
    expect((await get(`/results?name=staged${query}`)).gaps).toMatchObject([{ policy: 'Selection/staged' }]);
  }

  await client.remove('p');
  for (const query of ['', '&namespace=shop', '&namespace=other']) {
    expect(await ask(`/matches?name=p${query}`)).toMatchObject({
      status: 404,
      body: { message: 'p has been removed' },
    });
  }
});

test('an empty Redis says that nothing was checked', async () => {
  const { get, request } = await startServedFleet();
  expect(await get('/matches')).toEqual({ matches: [], resultCount: 0, gaps: [], gapCount: 0 });
  expect(await (await request('/findings.csv')).text()).toContain('nothing was checked');
});

test('a bad parameter is a 400 that names it, and an unknown name or route a 404', async () => {
  const { submit, ask, get } = await startServedFleet();
  await (await submit('p', ['a', 'b']))(found(pods(2)));
  const { next } = await get('/results?limit=1');
  for (const [path, status, text] of [
    ['/results?limit=0', 400, 'limit: must be a whole number from 1 to 1000'],
    ['/results?limit=1001', 400, 'limit: '],
    ['/matches?limit=1e2', 400, 'limit: '],
    ['/matches?limit=', 400, 'limit: '],
    ['/results?cursor=%%%', 400, 'cursor: '],
    [`/matches?cursor=${next}`, 400, 'cursor: is not the `next` of a page of /matches'],
    [`/findings?cursor=${next}`, 400, 'cursor: '],
    [`/overview?cursor=${next}`, 400, 'cursor: '],
    ['/matches?namespace=', 400, 'namespace: '],
    ['/matches?namespace=Shop', 400, 'namespace: '],
    ['/matches?name=', 400, 'name: cannot be empty'],
    ['/matches?cluster=a%00', 400, 'cluster: '],
    ['/matches?namespce=shop', 400, 'namespce: unknown field'],
    ['/matches?cluster=a&cluster=b', 400, 'cluster: is given more than once'],
    ['/overview?severity=urgent', 400, 'severity: "urgent" is not one of info, low'],
    ['/overview?selector=a%20b', 400, 'selector: '],
    ['/findings.csv?state=Bad', 400, 'state: '],
    ['/definition', 400, 'name: is required'],
    ['/events?since=soon', 400, 'since: '],
    ['/results?name=q', 404, 'name: no definition is called q'],
    ['/overview?name=q', 404, 'name: no definition is called q'],
    ['/history?name=p', 404, 'name: '],
    ['/matches?cluster=c', 404, 'cluster: '],
    ['/findings?cluster=c', 404, 'cluster: '],
    ['/findings?category=cots', 404, 'category: '],
    ['/findings.csv?selector=env=prdo', 404, 'selector: '],
    ['/nothing', 404, 'there is no GET /api/v1/nothing'],
  ] as const) {
    const body = { reason: expect.any(String), message: expect.stringContaining(text) };
    expect([path, await ask(path)]).toEqual([path, { status, body }]);
  }
  expect(await ask('/results', undefined, { method: 'DELETE' })).toMatchObject({ status: 404 });
  expect((await get('/results?cursor=')).results).toHaveLength(2);
});

const SAMPLE_QUERIES: Record<string, string> = {
  '/definition': '?name=p',
  '/history': '?name=x',
  '/waiting': '?name=x&cluster=a',
};

test('with Redis down every route that reads it is a 503, even just after an answer, and it recovers', async () => {
  const { submit, redis, ask, get } = await startServedFleet();
  await (await submit('p', ['a']))(found(pods(2)));
  await get('/overview');
  await redis.stop();
  const paths = Object.values(ROUTES)
    .map(({ path }) => path + (SAMPLE_QUERIES[path] ?? ''))
    .filter((path) => path !== '/session' && path !== '/openapi.json');
  const answers = await Promise.all(paths.map(async (path) => [path, await ask(path)]));
  const down = { status: 503, body: { reason: 'RedisUnavailable', message: expect.any(String) } };
  expect(answers).toEqual(paths.map((path) => [path, down]));
  await redis.restart();
  expect((await ask('/results')).status).toBe(200);
});

test('the OpenAPI document has every route, and the answers keep to it', async () => {
  const { submit, client, get } = await startServedFleet();
  const save = await submit('p', ['a', 'b', 'c']);
  await save(partlyFound(pods(3), [scriptError('shop', 'odd')]), ['a']);
  await save({ reason: 'Unreachable', message: 'no route' }, ['b']);
  await client.submit({
    apiVersion: 'moonsieve.dev/v1',
    kind: 'Action',
    metadata: { name: 'x' },
    spec: {
      actionType: 'Delete',
      clusters: ['a'],
      schedule: '@daily',
      resourceSelectors: [
        {
          version: 'v1',
          kind: 'ConfigMap',
          namespace: 'shop',
          labelFilters: [{ key: 'old', operation: 'Equal', value: 'yes' }],
        },
      ],
    },
  } as never);
  const document = await get('/openapi.json');
  expect(Object.keys(document.paths).sort()).toEqual(
    Object.values(ROUTES)
      .map(({ path }) => path)
      .sort(),
  );
  expect(document.paths['/matches'].get.parameters.map(({ name }: any) => name)).toEqual([
    'name',
    'cluster',
    'namespace',
    'limit',
    'cursor',
  ]);
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  const checked = [];
  for (const [path, { get: route }] of Object.entries<any>(document.paths)) {
    const schema = route.responses[200].content['application/json']?.schema;
    if (!schema) continue;
    const validate = ajv.compile({ ...schema, components: document.components });
    validate(await get(path + (SAMPLE_QUERIES[path] ?? '')));
    checked.push(validate.errors && [path, validate.errors]);
  }
  expect(checked).toEqual(Array(15).fill(null));
});
