import { parse } from 'csv-parse/sync';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test } from 'vitest';
import { sortByObject } from '../../../src/model/object.ts';
import { computeBreakdown } from '../../../src/report/breakdown.ts';
import { sampleTrend } from '../../../src/store/trend.ts';
import { eventually } from '../../support/eventually.ts';
import { partlyFound, pod, scriptError, startServedFleet } from '../../support/served-fleet.ts';
import { found } from '../../support/stored-fleet.ts';

const owner = { kind: 'Deployment', name: 'web' };

const WEB = [
  { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name: 'web', since: '2026-02-01T00:00:00Z' },
  pod('shop', 'web-1', { owner, since: '2026-01-01T00:00:00Z', message: '=cmd() <b>runs as ROOT</b>' }),
  pod('shop', 'web-2', { owner }),
];

const NODE = { apiVersion: 'v1', kind: 'Node', name: 'node-1' };

async function startSmallFleet() {
  const fleet = await startServedFleet();
  const { submit, client } = fleet;
  await client.addCluster('prod', { labels: { env: 'prod' } });
  const root = await submit('root', ['dev', 'prod', 'down'], { severity: 'high', category: 'security' });
  await root(found([...WEB, pod('billing', 'db'), NODE]), ['prod']);
  await root(found([]), ['dev']);
  await root({ reason: 'Unreachable', message: 'no route' }, ['down']);
  const health = await submit('health', ['dev', 'prod']);
  await health(found([pod('shop', 'ok', { health: 'Healthy' })]), ['prod']);
  await health(partlyFound([pod('shop', 'sick', { health: 'Degraded' })], [scriptError('billing', 'odd')]), ['dev']);
  return { ...fleet, root };
}

const listRows = ({ clusters }: any) => clusters.map(({ id, cells }: any) => [id, ...cells]);

const describeFinding = (it: any) => `${it.policy} ${it.cluster} ${it.kind} ${it.name}`;

test('the totals count findings as the reports do, and the grid tells failed and partial from clean', async () => {
  const { get, client } = await startSmallFleet();
  const overview = await get('/overview');
  const { findings, matches, findingsBySeverity } = computeBreakdown((await client.status()) as never).total;
  expect([findings, matches]).toEqual([4, 6]);
  expect(overview.total).toEqual({
    results: 5,
    answered: 4,
    findings,
    matches,
    findingsBySeverity,
    excepted: 0,
    gaps: { Failed: 1, Overdue: 0, Pending: 0, Partial: 1 },
  });
  expect(overview.bySeverity.high).toMatchObject({ findings: 3, gaps: { Failed: 1, Partial: 0 } });
  expect(overview.policies.map(({ name }: any) => name)).toEqual(['root', 'health']);
  expect(listRows(overview)).toEqual([
    ['down', { state: 'Failed' }, null],
    ['prod', { findings: 3 }, { findings: 0 }],
    ['dev', { findings: 0, idle: true }, { findings: 1, state: 'Partial' }],
  ]);
  expect(
    overview.namespaces.map(({ name, total }: any) => [name, total.findings, total.gaps.Failed, total.gaps.Partial]),
  ).toEqual([
    ['shop', 2, 1, 0],
    ['', 1, 1, 0],
    ['billing', 1, 1, 1],
  ]);
});

test('filters narrow the view and offer their values, and a filter on the state hides no gap from a total', async () => {
  const { get, getPages } = await startSmallFleet();
  expect(await get('/filters')).toEqual({
    policies: ['Selection/health', 'Selection/root'],
    clusters: ['dev', 'down', 'prod'],
    namespaces: ['billing', 'shop'],
    categories: ['security'],
    labels: ['env=prod'],
  });
  const listIds = async (query: string) =>
    (await getPages(`/overview?limit=1&${query}`)).flatMap(({ clusters }) => clusters.map(({ id }: any) => id));
  expect(await listIds('selector=env=prod')).toEqual(['prod']);
  expect(await listIds('cluster=d*')).toEqual(['down', 'dev']);
  expect(await listIds('severity=medium')).toEqual(['dev', 'prod']);
  expect(await listIds('category=security&state=Clean')).toEqual(['dev']);
  expect(await listIds('state=Failed')).toEqual(['down']);
  expect((await get('/overview?state=Findings')).total.gaps.Failed).toBe(1);
  expect((await get('/gaps?state=Findings')).count).toBe(2);
  expect(listRows(await get('/overview?namespace=shop&cluster=dev'))).toEqual([
    ['dev', { findings: 1 }, { findings: 0, idle: true }],
  ]);
  expect((await get('/gaps?name=health')).gaps).toMatchObject([
    { cluster: 'dev', state: 'Partial', errorCount: 1, errors: [{ file: 'policy.yaml', line: 12, name: 'odd' }] },
  ]);
});

test('findings are grouped by owner, the most severe first, and can be paged and searched', async () => {
  const { get, getPages } = await startSmallFleet();
  const pages = await getPages('/findings?limit=1');
  expect(pages.map(({ findings, gapCount }) => [findings.map(describeFinding).join(), gapCount])).toEqual([
    ['Selection/root prod Node node-1', 2],
    ['Selection/root prod Pod db', 2],
    ['Selection/root prod Deployment web', 2],
    ['Selection/health dev Pod sick', 2],
  ]);
  expect(pages[2].findings[0]).toMatchObject({
    since: '2026-01-01T00:00:00Z',
    matchCount: 3,
    matches: sortByObject(WEB),
  });
  expect(pages[3].findings[0].state).toBe('Partial');
  const search = async (q: string) =>
    (await getPages(`/findings?q=${q}`)).flatMap(({ findings }) => findings.map(({ name }: any) => name));
  expect([await search('as root+shop/web-2'), await search('degraded'), await search('web+billing')]).toEqual([
    ['web'],
    ['sick'],
    [],
  ]);
  expect((await get('/findings?namespace=billing')).findings.map(describeFinding)).toEqual([
    'Selection/root prod Pod db',
  ]);
});

test('the CSV is read afresh, has the gaps first, and is safe in a spreadsheet', async () => {
  const { request, get, root } = await startSmallFleet();
  await get('/overview');
  await root(found([pod('shop', 'new')]), ['dev']);
  const response = await request('/findings.csv?namespace=shop&severity=high');
  expect(response.headers.get('content-type')).toBe('text/csv; charset=utf-8');
  const rows = parse(await response.text(), { columns: true });
  expect(rows.map((it: any) => [it.cluster, it.answer, it.name, it.message])).toEqual([
    ['down', 'Failed', '', 'Unreachable: no route. There is no answer.'],
    ['dev', 'current', 'new', ''],
    ['prod', 'current', 'web-1', "'=cmd() <b>runs as ROOT</b>"],
    ['prod', 'current', 'web-2', ''],
    ['prod', 'current', 'web', ''],
  ]);
});

test('a result that an earlier release saved, without counts or beside outdated ones, is counted from its matches', async () => {
  const { get, redis, root } = await startSmallFleet();
  const raw = new Redis(redis.url);
  onTestFinished(() => raw.disconnect());
  const key = '{moonsieve}:store:target:Selection/root:prod';
  const outdated = await raw.hget(key, 'counts');
  await root(found([pod('other', 'a'), pod('other', 'b')]), ['prod']);
  for (const change of [
    () => raw.hset(key, 'counts', outdated ?? ''),
    () => raw.hset(key, 'counts', '{'),
    () => raw.hdel(key, 'counts'),
  ]) {
    await change();
    expect((await get('/results?name=root&cluster=prod&namespace=other')).results).toMatchObject([{ matchCount: 2 }]);
    expect((await get('/matches?name=root&namespace=other')).matches).toHaveLength(2);
  }
});

test('a view follows a change, an edit and a removal', async () => {
  const { get, root, submit, client } = await startSmallFleet();
  const awaitCell = (cell: object) =>
    eventually(async () => expect((await get('/overview?name=root&cluster=prod')).clusters[0].cells).toEqual([cell]));
  await awaitCell({ findings: 3 });
  await root(found([NODE]), ['prod']);
  await awaitCell({ findings: 1 });
  await submit('root', ['prod'], { parameters: { edited: true } });
  await awaitCell({ findings: 1, state: 'Pending' });
  await client.remove('root');
  await eventually(async () => expect((await get('/overview')).policies).toMatchObject([{ name: 'health' }]));
});

test('a definition shows its scripts with the place that its errors name', async () => {
  const { submit, get } = await startServedFleet();
  const evaluate = 'function evaluate() return {matching = true} end';
  const spec = { description: 'Any Pod.', remediation: 'None.', parameters: { max: 3 } };
  await submit('p', ['a'], {
    ...spec,
    resourceSelectors: [{ version: 'v1', kind: 'Pod', includeWorkloads: true, evaluate }],
  });
  const field = 'spec.resourceSelectors[0].evaluate';
  expect(await get('/definition?name=p')).toMatchObject({
    ...spec,
    total: { answered: 0, gaps: { Pending: 1 } },
    selectors: expect.arrayContaining(['v1 Pod', 'apps/v1 Deployment']),
    scripts: [{ field, language: 'lua', source: evaluate, file: field, line: 1 }],
  });
});

test('the trend has each sample once, breaks where no worker took any, and ends with the present', async () => {
  const { get, db, root } = await startSmallFleet();
  const { trend, trendDue } = db.layout;
  /** Makes every stored sample older, as if time had passed. */
  async function age(ms: number) {
    const [samples] = await db.read(trend.getAll());
    const moved = [...samples.values()].map((it) => ({
      ...it,
      time: it.time - ms,
      unbrokenSince: it.unbrokenSince - ms,
      breaksAt: it.breaksAt - ms,
    }));
    await db.commit([
      {
        guards: [],
        writes: [trend.clear(), trendDue.delete(), ...trend.setMany(moved.map((it) => [String(it.time), it]))],
      },
    ]);
  }
  const describePoints = async (query = '') =>
    (await get(`/trend${query}`)).points.map((it: any) => [
      it.findingsBySeverity.high,
      it.gaps,
      it.followsBreak ?? false,
    ]);

  await Promise.all([sampleTrend(db), sampleTrend(db)]);
  await sampleTrend(db);
  expect(await db.read(trend.count())).toEqual([1]);
  await age(61_000);
  await root(found([NODE]), ['prod']);
  await sampleTrend(db);
  await age(5 * 3_600_000);
  await root(found([]), ['down']);
  await sampleTrend(db);
  await age(4 * 3_600_000 - 1);
  const expected = [
    [1, 2, false],
    [1, 1, true],
    [1, 1, true],
  ];
  // The first two samples are a minute apart, so by now they usually share a step, and only the second is kept.
  expect((await describePoints()).slice(-3)).toEqual(expected);
  expect((await describePoints('?namespace=shop')).slice(-3)).toEqual([
    [0, 1, false],
    [0, 0, true],
    [0, 0, true],
  ]);
});
