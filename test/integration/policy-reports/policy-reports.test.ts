import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { connect } from '../../../src/client/index.ts';
import { computeFleetId } from '../../../src/report/policy-report.ts';
import { Connection } from '../../../src/store/connection.ts';
import { openDatabase } from '../../../src/store/database.ts';
import { readReportState, saveReportProgress, scheduleReports } from '../../../src/store/policy-reports.ts';
import type { WorkerOptions } from '../../../src/worker/index.ts';
import { startCluster, uniqueName } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { SHORT_LOCK, startFleet } from '../../support/fleet.ts';
import { defineReportKinds, listReports, listVersions, REPORT_APIS } from '../../support/policy-reports.ts';

// The groups of the reports are fixed, so this file has a cluster of its own. It serves openreports.io throughout.

let hub: Awaited<ReturnType<typeof startCluster>>;

beforeAll(async () => {
  hub = await startCluster();
  await defineReportKinds(hub, REPORT_APIS.openreports);
});

afterAll(() => hub?.stop());

const BAD_OR_BROKEN = `function evaluate(obj)
  if obj.data.state == "broken" then error("cannot judge " .. obj.metadata.name) end
  return {matching = obj.data.state == "bad", message = obj.data.note}
end`;

/** A report in a few characters: the names of its failures, after `error` and `stale` if it says so. */
function describeReport({ metadata, summary, results }: any): string {
  const names = results.flatMap(({ resources = [] }: any) => resources.map(({ name }: any) => name));
  return [summary.error > 0 && 'error', metadata.annotations['moonsieve.dev/stale'] && 'stale', ...names]
    .filter(Boolean)
    .join(' ');
}

/** A fleet with two namespaces, which knows the cluster under a name of its own and so has its own reports. */
async function startReportingFleet() {
  const name = uniqueName('prod');
  const fleet = await startFleet({ on: hub, contexts: (server) => ({ [name]: { server } }) });
  const namespaces = { a: fleet.namespace, b: await hub.namespace() };
  const connection = new Connection({ redis: fleet.redis.url });
  onTestFinished(() => connection.close());
  const db = openDatabase(connection);
  const reports = (api = REPORT_APIS.openreports, prefix = '{moonsieve}') =>
    listReports(hub, api, `moonsieve.dev/fleet=${computeFleetId(prefix, name)}`);
  const toKey = ({ metadata }: any) =>
    Object.entries(namespaces).find(([, it]) => it === metadata.namespace)?.[0] ?? 'cluster';
  const policy = (spec: object = {}, metadata: object = {}) => ({
    apiVersion: 'moonsieve.dev/v1',
    kind: 'Selection',
    metadata: { name: 'bad-maps', ...metadata },
    spec: {
      clusters: [name],
      resourceSelectors: [
        { version: 'v1', kind: 'ConfigMap', selector: { matchLabels: { fleet: name } }, evaluate: BAD_OR_BROKEN },
      ],
      ...spec,
    },
  });
  return {
    ...fleet,
    ...namespaces,
    name,
    db,
    reports,
    policy,
    reporter: (options: Partial<WorkerOptions> = {}) => fleet.worker({ policyReports: true, processes: 1, ...options }),
    submit: (spec?: object, metadata?: object) => fleet.client.submit(policy(spec, metadata)),
    /** A test that counts writes waits for this before it starts a reporter, since a long first run is reported too. */
    answered: () =>
      eventually(async () => (await fleet.client.status()).every(({ status }) => status === 'Provisioned')),
    set: (where: 'a' | 'b', mapName: string, state: string, note?: string) =>
      hub.apply({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name: mapName, namespace: namespaces[where], labels: { fleet: name } },
        data: { state, note },
      }),
    writes: () => fleet.proxy.requests(({ method }) => method !== 'GET'),

    /** Waits until the reports are these, by `a`, `b` or `cluster`, and returns them by the same keys. */
    reportsAre: (expected: Record<string, string>, api?: typeof REPORT_APIS.wgpolicy) =>
      eventually(async () => {
        const found = await reports(api);
        expect(Object.fromEntries(found.map((it) => [toKey(it), describeReport(it)]))).toEqual(expected);
        expect(found).toHaveLength(Object.keys(expected).length);
        return Object.fromEntries(found.map((it) => [toKey(it), it]));
      }),

    /** Brings the next audit forward, and waits for its end. */
    async audit() {
      await eventually(async () => {
        const state = await readReportState(db, name);
        return state.progress !== undefined && saveReportProgress(db, name, state, { ...state.progress, auditAt: 0 });
      });
      await scheduleReports(db, '', name, 0);
      await eventually(async () => (await readReportState(db, name)).progress?.auditAt !== 0);
    },
  };
}

const listProblems = (logs: Record<string, any>[]) =>
  logs.filter(({ msg }) => msg.startsWith('cannot keep policy reports'));

test('a worker that starts later reports stored matches, and only a change is written', async () => {
  const fleet = await startReportingFleet();
  const [one] = await Promise.all([
    fleet.set('a', 'one', 'bad', 'is <bad>'),
    fleet.set('b', 'two', 'bad'),
    fleet.set('a', 'fine', 'ok'),
  ]);
  await fleet.worker({ processes: 1 });
  const spec = {
    watch: true,
    severity: 'high',
    category: 'hygiene',
    description: 'It is bad.',
    collectResources: true,
  };
  await fleet.submit(spec);
  const { matches } = await fleet.resultWhen('bad-maps', ({ status }) => status === 'Provisioned');
  expect(await fleet.openRedis().keys('*report*')).toEqual([]);

  const first = await fleet.reporter();
  const { a, b } = await fleet.reportsAre({ a: 'one', b: 'two' });
  expect(a.metadata.labels['app.kubernetes.io/managed-by']).toBe('moonsieve');
  expect(a.summary).toEqual({ pass: 0, fail: 1, warn: 0, error: 0, skip: 0 });
  expect(a.results).toEqual([
    {
      source: 'moonsieve',
      policy: 'bad-maps',
      result: 'fail',
      severity: 'high',
      category: 'hygiene',
      message: 'is <bad>',
      resources: [{ apiVersion: 'v1', kind: 'ConfigMap', namespace: fleet.a, name: 'one', uid: one.metadata.uid }],
      timestamp: { seconds: Math.floor(Date.parse(matches?.[0]?.since ?? '') / 1000), nanos: 0 },
      properties: { resultID: expect.stringMatching(/^\w{16}$/) },
    },
  ]);
  expect(b.results[0].message).toBe('It is bad.');

  await first.close();
  await fleet.openRedis().del(fleet.db.layout.reportProgress.key);
  await Promise.all([fleet.reporter(), fleet.reporter(), fleet.submit(spec)]);
  await fleet.audit();
  expect(fleet.writes()).toHaveLength(2);

  await fleet.set('a', 'fine', 'bad');
  expect((await fleet.reportsAre({ a: 'fine one', b: 'two' })).b).toEqual(b);
  await fleet.set('b', 'two', 'ok');
  await fleet.reportsAre({ a: 'fine one' });
  await fleet.client.remove('bad-maps');
  await fleet.reportsAre({});
  expect(fleet.writes().map(({ method }) => method)).toEqual(['POST', 'POST', 'PUT', 'DELETE', 'DELETE']);
});

test('changes that come while a report is being written are written together, even if that worker is killed', async () => {
  const fleet = await startReportingFleet();
  await fleet.set('a', 'm0', 'bad');
  await fleet.worker({ processes: 1 });
  await fleet.submit({ watch: true });
  await fleet.answered();
  const held = fleet.proxy.on(({ method }) => method === 'POST', { holdAnswer: true, times: 1 });
  const doomed = await fleet.workerProcess('--policy-reports', '--processes', '1', ...SHORT_LOCK);
  await fleet.reportsAre({ a: 'm0' });
  for (const name of ['m1', 'm2', 'm3']) await fleet.set('a', name, 'bad');
  await doomed.kill();
  held.release();
  await fleet.resultWhen('bad-maps', ({ matches }) => matches?.length === 4);
  await fleet.reporter({ lockDurationMs: 4000 });
  await fleet.reportsAre({ a: 'm0 m1 m2 m3' });
  expect(fleet.writes().map(({ method }) => method)).toEqual(['POST', 'PUT']);
});

test("a deleted or edited report comes back, and other people's and other fleets' stay", async () => {
  const fleet = await startReportingFleet();
  await Promise.all([fleet.set('a', 'one', 'bad'), fleet.set('b', 'two', 'bad')]);
  const other = connect({ redis: fleet.redis.url, prefix: '{other}' });
  onTestFinished(() => other.close());
  const [worker] = await Promise.all([fleet.reporter(), fleet.reporter({ prefix: '{other}' })]);
  await Promise.all([fleet.submit(), other.submit(fleet.policy())]);
  const before = await fleet.reportsAre({ a: 'one', b: 'two' });
  const others = () => fleet.reports(undefined, '{other}');
  await eventually(async () => expect((await others()).map(describeReport).sort()).toEqual(['one', 'two']));
  const othersBefore = await others();

  await hub.delete(before.a);
  await hub.patch(before.b, { results: [], metadata: { labels: { team: 'blue' } } });
  await fleet.audit();
  const { a, b } = await fleet.reportsAre({ a: 'one', b: 'two' });
  expect([a.results, b.results, b.metadata.labels.team]).toEqual([before.a.results, before.b.results, 'blue']);

  await hub.patch(a, { metadata: { labels: null } });
  await hub.delete(b);
  const { name, labels, annotations } = b.metadata;
  const foreign = [
    await hub.apply({ ...b, metadata: { name, namespace: fleet.b } }),
    await hub.apply({ ...b, metadata: { name: 'a-copy', namespace: fleet.b, labels, annotations } }),
  ];
  await fleet.audit();
  expect((await hub.get(a)).metadata.labels).toEqual(a.metadata.labels);
  await eventually(() => expect(listProblems(worker.logs)).toMatchObject([{ reason: 'Conflict' }]));

  await fleet.client.remove('bad-maps');
  await fleet.reportsAre({ b: 'two' });
  await fleet.audit();
  expect(await Promise.all(foreign.map(hub.get))).toEqual(foreign);
  expect(await others()).toEqual(othersBefore);
});

test('a failed, partial, overdue or unreadable result keeps its reports, and shows as an error', async () => {
  const fleet = await startReportingFleet();
  await Promise.all([fleet.set('a', 'one', 'bad'), fleet.set('b', 'private', 'broken'), fleet.reporter()]);
  await fleet.submit();
  const { cluster: neverAnswered } = await fleet.reportsAre({ b: 'error stale', cluster: 'error stale' });
  expect(neverAnswered.results).toMatchObject([
    { result: 'error', message: expect.stringMatching(/cannot judge private.*no answer/) },
  ]);

  await fleet.submit({ onError: 'Skip' });
  const partial = await fleet.reportsAre({ a: 'error one', b: 'error', cluster: 'error' });
  await fleet.submit();
  const failed = await fleet.reportsAre({ a: 'error stale one', b: 'error stale', cluster: 'error stale' });
  expect(failed.a.summary).toMatchObject({ fail: 1, error: 1 });
  expect(failed.a.results).toMatchObject([
    { message: expect.stringContaining('LuaError') },
    { properties: { stale: 'true' } },
  ]);
  expect(JSON.stringify([partial.a, failed.a])).not.toMatch(new RegExp(`private|${fleet.b}`));

  await fleet.set('b', 'private', 'ok');
  await fleet.submit({ interval: '24h' });
  await fleet.reportsAre({ a: 'one' });
  const { layout } = fleet.db;
  const target = layout.target({ definition: 'Selection/bad-maps', cluster: fleet.name });
  await fleet.db.commit([{ guards: [], writes: [layout.overdueAt.set([target.hash.key], 1)] }]);
  await fleet.audit();
  const overdue = await fleet.reportsAre({ a: 'error stale one', cluster: 'error stale' });
  expect(overdue.a.results[0].message).toContain('No worker has answered in time');

  await fleet.openRedis().hset(layout.definitions.key, 'Selection/bad-maps', 'damaged');
  await fleet.audit();
  const unreadable = await fleet.reportsAre({ a: 'error stale one', cluster: 'error stale' });
  expect(unreadable.a.results[0].message).toContain('UnsupportedFormat');
});

test('a result that stays pending keeps its reports, which then say so', async () => {
  const fleet = await startReportingFleet();
  await Promise.all([fleet.set('a', 'one', 'bad'), fleet.reporter({ requestTimeoutMs: 120_000 })]);
  await fleet.submit();
  await fleet.reportsAre({ a: 'one' });
  const held = fleet.proxy.on(fleet.isList, { hold: true });
  await fleet.submit({ onError: 'Skip' });
  const { a } = await fleet.reportsAre({ a: 'error stale one', cluster: 'error stale' });
  expect(a.results[0].message).toContain('A run is due');
  held.release();
  await fleet.resultWhen('bad-maps', ({ status }) => status === 'Provisioned');
  await fleet.audit();
  await fleet.reportsAre({ a: 'one' });
});

test('reports go when a cluster leaves the selector, and after a removal that no reporting worker saw', async () => {
  const fleet = await startReportingFleet();
  await fleet.set('a', 'one', 'bad');
  await fleet.client.addCluster(fleet.name, { labels: { env: 'prod' } });
  const reporter = await fleet.reporter();
  await fleet.submit({ clusters: undefined, clusterSelector: 'env=prod' });
  await fleet.reportsAre({ a: 'one' });
  await fleet.client.labelCluster(fleet.name, { labels: { env: 'test' } });
  await fleet.reportsAre({});

  await fleet.submit();
  await fleet.reportsAre({ a: 'one' });
  await reporter.close();
  await fleet.worker({ processes: 1, keepRemovedMs: 1 });
  await fleet.client.remove('bad-maps');
  await eventually(async () => (await readReportState(fleet.db, fleet.name)).definitions.length === 0);
  await fleet.reportsAre({ a: 'one' });
  await fleet.reporter();
  await fleet.reportsAre({});
  await eventually(async () => expect(await fleet.openRedis().keys('*:store:report*')).toEqual([]));
});

test('after Redis has lost its data, and after `cluster remove`, reports stay and are marked as stale', async () => {
  const fleet = await startReportingFleet();
  await Promise.all([fleet.set('a', 'one', 'bad'), fleet.reporter()]);
  await fleet.submit();
  await fleet.reportsAre({ a: 'one' });
  await fleet.openRedis().flushall();
  await fleet.submit({ resourceSelectors: [fleet.selector({ name: 'none' })] }, { name: 'another' });
  const { a } = await fleet.reportsAre({ a: 'error stale one' });
  expect(a.results[0].message).toContain('no longer runs this policy');
  await fleet.submit();
  await fleet.reportsAre({ a: 'one' });

  await fleet.client.removeCluster(fleet.name);
  await fleet.reportsAre({ a: 'error stale one' });
  expect(fleet.writes().filter(({ method, path }) => method === 'DELETE' && path.includes(fleet.a))).toEqual([]);
});

test("only the cluster's pool writes its reports", async () => {
  const fleet = await startReportingFleet();
  await fleet.set('a', 'one', 'bad');
  await fleet.client.addCluster(fleet.name, { labels: { 'moonsieve.dev/pool': 'edge' } });
  const outsider = await fleet.reporter({ kubeconfig: hub.kubeconfig() });
  await Promise.all([fleet.reporter({ pool: 'edge' }), fleet.submit()]);
  await fleet.reportsAre({ a: 'one' });
  await scheduleReports(fleet.db, '', fleet.name, 0);
  await eventually(async () => (await fleet.openRedis().exists(fleet.db.layout.reportsDue('').key)) === 0);
  expect(listProblems(outsider.logs)).toEqual([]);
});

test.each([
  ['its namespace', (namespace: string) => ({ namespace })],
  [
    'its service account',
    (namespace: string) => ({
      labels: {
        'projectsveltos.io/serviceaccount-namespace': namespace,
        'projectsveltos.io/serviceaccount-name': 'admin',
      },
    }),
  ],
])("a tenant's selection reports only in the namespace that %s names", async (_title, toMetadata) => {
  const fleet = await startReportingFleet();
  await hub.grant(`system:serviceaccount:projectsveltos:${fleet.a}--admin`, { resources: ['configmaps'] });
  await Promise.all([fleet.set('a', 'one', 'bad'), fleet.set('b', 'two', 'bad')]);
  const { logs } = await fleet.reporter();
  const aggregatedSelection = `function evaluate(resources)
    local found = {{resource = {apiVersion = "v1", kind = "Node", metadata = {name = "made-up"}}}}
    for _, it in ipairs(resources) do found[#found + 1] = {resource = it} end
    return {resources = found}
  end`;
  await fleet.submit({ aggregatedSelection }, toMetadata(fleet.a));
  await fleet.resultWhen('bad-maps', ({ matches }) => matches?.length === 3);
  await fleet.reportsAre({ a: 'one' });
  await eventually(() => expect(listProblems(logs)).toMatchObject([{ reason: 'Protected' }]));
  await fleet.set('b', 'two', 'broken');
  await fleet.submit({ aggregatedSelection }, toMetadata(fleet.a));
  expect(JSON.stringify(await fleet.reportsAre({ a: 'error stale one' }))).not.toMatch(/\btwo\b|made-up/);
  expect(fleet.writes().filter(({ path, headers }) => !path.includes(fleet.a) || headers['impersonate-user'])).toEqual(
    [],
  );
});

test('no report has a Secret value, a definition that writes, or a report of moonsieve', async () => {
  const fleet = await startReportingFleet();
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'key', namespace: fleet.a } };
  await hub.apply({ ...secret, stringData: { password: 'hunter2-canary' } });
  await hub.apply({
    apiVersion: 'openreports.io/v1alpha1',
    kind: 'Report',
    metadata: { name: 'foreign', namespace: fleet.a },
  });
  await fleet.set('b', 'two', 'bad');
  await fleet.worker({ allowWrites: true, processes: 1 });
  const quote = (field: string) => `function evaluate(obj) return {matching = true, message = obj.${field}} end`;
  const reports = { group: 'openreports.io', kind: 'Report', namespace: fleet.a };
  await fleet.submit({
    watch: true,
    collectResources: true,
    resourceSelectors: [
      { kind: 'Secret', namespace: fleet.a, evaluate: quote('data.password') },
      { ...reports, evaluate: quote('metadata.resourceVersion') },
    ],
  });
  await fleet.submit({ lookups: { reports } }, { name: 'looks-up-reports' });
  const action = fleet.policy({ actionType: 'Delete' }, { name: 'deletes' });
  await fleet.client.submit({ ...action, kind: 'Action' });
  await fleet.answered();
  const { logs } = await fleet.reporter();
  await fleet.resultWhen('bad-maps', ({ matches }) => matches?.length === 3);
  await fleet.audit();
  await eventually(() => expect(listProblems(logs)).toMatchObject([{ definition: 'Selection/looks-up-reports' }]));
  const { a, cluster } = await fleet.reportsAre({ a: 'key foreign', cluster: 'error' });
  expect(cluster.results[0].message).toContain('Its failures are not listed');
  expect(a.results[0].message).toBe('[masked]');
  expect(JSON.stringify(a)).not.toMatch(new RegExp(`hunter2|${btoa('hunter2-canary')}|password`));
  expect(fleet.writes().filter(({ path }) => path.includes('openreports.io'))).toHaveLength(2);
});

test('a namespace that takes no report is logged once and counted, and holds up no other', async () => {
  const fleet = await startReportingFleet();
  await Promise.all([fleet.set('a', 'one', 'bad'), fleet.set('b', 'two', 'bad')]);
  const refusal = fleet.proxy.on(({ method, path }) => method === 'POST' && path.includes(fleet.a), { status: 403 });
  await Promise.all([fleet.worker({ processes: 1 }), fleet.submit()]);
  await fleet.answered();
  const { logs, port } = await fleet.reporter({ listen: { port: 0 } });
  await fleet.reportsAre({ b: 'two' });
  await eventually(async () => {
    const metrics = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
    expect(metrics).toMatch(/^moonsieve_policy_report_errors_total\{reason="Forbidden"\} ([2-9]|\d\d+)$/m);
    expect(metrics).toContain('moonsieve_policy_report_writes_total{verb="create"} 1\n');
  });
  expect(listProblems(logs)).toMatchObject([{ reason: 'Forbidden' }]);
  expect(await fleet.client.status('bad-maps')).toMatchObject([{ status: 'Provisioned' }]);
  refusal.release();
  await fleet.audit();
  await fleet.reportsAre({ a: 'one', b: 'two' });
});

test('a namespace that is being deleted, or is gone, is no fault and is not tried again', async () => {
  const fleet = await startReportingFleet();
  await Promise.all([fleet.set('a', 'one', 'bad'), fleet.set('b', 'two', 'bad')]);
  // Without controllers, the namespace stays Terminating and keeps its objects.
  await hub.delete({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: fleet.a } });
  const aggregatedSelection = `function evaluate(resources)
    local found = {{resource = {apiVersion = "v1", kind = "Pod", metadata = {name = "x", namespace = "gone"}}}}
    for _, it in ipairs(resources) do found[#found + 1] = {resource = it} end
    return {resources = found}
  end`;
  await Promise.all([fleet.worker({ processes: 1 }), fleet.submit({ aggregatedSelection })]);
  await fleet.answered();
  const { logs } = await fleet.reporter();
  await fleet.reportsAre({ b: 'two' });
  await fleet.audit();
  await fleet.audit();
  expect([fleet.writes().length, listProblems(logs)]).toEqual([3, []]);
});

test('a cluster that does not answer about reports holds up neither its runs nor another cluster', async () => {
  const fleet = await startReportingFleet();
  await fleet.set('a', 'one', 'bad');
  const kubeconfig = hub.kubeconfig({ stuck: { server: fleet.proxy.url }, [fleet.name]: {} });
  const silence = fleet.proxy.on('/apis/openreports.io/', { silence: 'headers' });
  await fleet.reporter({ kubeconfig, writeConcurrency: 1, requestTimeoutMs: 600_000 });
  await fleet.submit({ clusters: ['stuck'] }, { name: 'first' });
  await eventually(() => silence.hits > 0);
  await fleet.submit({ clusters: ['stuck', fleet.name] });
  await fleet.reportsAre({ a: 'one' });
  await fleet.answered();
});

test('reports move to wgpolicyk8s.io while that is served, and wait for the right to write them', async () => {
  const fleet = await startReportingFleet();
  await fleet.set('a', 'one', 'bad');
  const account = await hub.serviceAccount();
  await account.grant({ resources: ['configmaps', 'namespaces'] });
  const { logs } = await fleet.reporter({ kubeconfig: hub.kubeconfig({ [fleet.name]: { token: account.token } }) });
  const [maps] = fleet.policy().spec.resourceSelectors;
  await fleet.submit({ resourceSelectors: [maps, { kind: 'Namespace', name: 'default' }] });
  await eventually(() => expect(listProblems(logs)).toMatchObject([{ reason: 'Forbidden' }]));
  const apiGroups = ['openreports.io', 'wgpolicyk8s.io'];
  await account.grant({ apiGroups, resources: ['*'], verbs: ['get', 'list', 'create', 'update', 'delete'] });
  const expected = { a: 'one', cluster: 'default' };
  const before = await fleet.reportsAre(expected);
  await fleet.audit();
  expect(listVersions(await fleet.reports())).toEqual(listVersions([before.a, before.cluster]));

  const undefine = await defineReportKinds(hub, REPORT_APIS.wgpolicy);
  await fleet.audit();
  const moved = await fleet.reportsAre(expected, REPORT_APIS.wgpolicy);
  expect([moved.a.kind, moved.cluster.kind, moved.a.results]).toEqual([
    'PolicyReport',
    'ClusterPolicyReport',
    before.a.results,
  ]);
  await fleet.reportsAre({});
  await undefine();
  await fleet.audit();
  await fleet.reportsAre(expected);
});
