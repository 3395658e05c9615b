import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Outcome } from '../../../src/model/result.ts';
import { action, isWrite, itemsOf, startActions } from '../../support/actions.ts';
import { cli } from '../../support/cli.ts';
import { startCluster, uniqueName } from '../../support/cluster.ts';
import { completed, lua, namesIn, POD, sharedEngine, specOf } from '../../support/engine.ts';
import { eventually } from '../../support/eventually.ts';
import { namesOf } from '../../support/fleet.ts';
import { openClusters } from '../../support/kube.ts';
import { registerNode, startKubelet } from '../../support/kubelet.ts';
import { reservePort } from '../../support/process.ts';
import { definition, folderOf } from '../../support/tester.ts';

// Other files count the Nodes of the shared cluster, so this one has its own.
let own: Awaited<ReturnType<typeof startCluster>>;
beforeAll(async () => {
  own = await startCluster();
});
afterAll(() => own.stop());

const { run } = sharedEngine();

const RUNNING = { state: { running: {} } };
const EXITED = { terminated: { exitCode: 1, containerID: 'containerd://1' } };
const RESTARTED = { ...RUNNING, restartCount: 1, lastState: EXITED };
const HAS_PANIC = lua('return {matching = logs:find("panic") ~= nil}');
const LACKS_READY = lua('return {matching = not logs:find("ready")}');
const SHOWS_REASONS = lua(`local shown = {}
  for _, e in ipairs(events) do table.insert(shown, e.reason .. " " .. e.count .. " " .. e.lastTimestamp) end
  return {matching = #events > 0, message = table.concat(shown, ", ")}`);

const messagesIn = (outcome: Outcome) =>
  Object.fromEntries(completed(outcome).answer.matches.map(({ name, message }) => [name, message]));

async function setUp(worker: Parameters<typeof startActions>[0] = false) {
  const [fleet, kubelet] = await Promise.all([startActions(worker, { on: own }), startKubelet(own)]);
  const { namespace, kubeconfig } = fleet;
  const policySet = (...selectors: object[]) => ({
    resourcePolicySet: { resourceSelectors: selectors.map((it) => ({ ...POD, namespace, ...it })) },
  });
  return {
    ...fleet,
    ...kubelet,
    policySet,
    select: (selector: object, source = openClusters(kubeconfig).connect({ name: 'prod' })) =>
      run(specOf('Cleaner', policySet(selector)), source),
    /** Makes a Pod with a container for each key. A container whose value is null has no status. */
    putPod: async (name: string, states: Record<string, object | null> = { app: RUNNING }, spec: object = {}) => {
      const containers = Object.keys(states).map((it) => ({ name: it, image: 'app' }));
      const pod = await own.apply({
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: { name, namespace, labels: { name } },
        spec: { containers, nodeName: kubelet.nodeName, terminationGracePeriodSeconds: 0, ...spec },
      });
      const containerStatuses = Object.entries(states).flatMap(([it, status]) =>
        status ? { name: it, image: 'app', imageID: '', ready: false, restartCount: 0, ...status } : [],
      );
      return own.patch(pod, { status: { containerStatuses } }, 'status');
    },
    putEvent: ({ apiVersion, kind, metadata: { name, namespace: ns, uid } }: any, fields: object) =>
      own.apply({
        apiVersion: 'v1',
        kind: 'Event',
        metadata: { name: uniqueName('event'), namespace: ns ?? 'default' },
        involvedObject: { apiVersion, kind, namespace: ns, name, uid },
        ...fields,
      }),
  };
}

describe('includeEvents', () => {
  test("gives each object its own Events of both APIs, newest first, from one list, and none of a namesake's", async () => {
    const { putPod, putEvent, select, proxy, namespace } = await setUp();
    const replaced = await putPod('b');
    await putEvent(replaced, { reason: 'Inherited', lastTimestamp: '2099-01-01T00:00:00Z' });
    await own.delete(replaced);
    const [a] = await Promise.all([putPod('a'), putPod('b'), putPod('c')]);
    await putEvent(a, { reason: 'Old', count: 6, lastTimestamp: '2026-01-02T00:00:00Z' });
    await own.apply({
      apiVersion: 'events.k8s.io/v1',
      kind: 'Event',
      metadata: { name: 'series', namespace },
      regarding: { kind: 'Pod', namespace, name: 'a', uid: a.metadata.uid },
      eventTime: '2026-01-01T00:00:00.000000Z',
      series: { count: 9, lastObservedTime: '2026-01-03T00:00:00.500000Z' },
      reason: 'New',
      type: 'Warning',
      action: 'Mount',
      reportingController: 'a.test/b',
      reportingInstance: 'b',
    });
    expect(messagesIn(await select({ includeEvents: true, evaluate: SHOWS_REASONS }))).toEqual({
      a: 'New 9 2026-01-03T00:00:00Z, Old 6 2026-01-02T00:00:00Z',
    });
    expect(proxy.requests('/events').map(({ path }) => path)).toEqual([`/api/v1/namespaces/${namespace}/events`]);
  });

  test("finds a Node's Events, which the kubelet files under its name", async () => {
    const { putEvent, select, nodeName } = await setUp();
    const node = { kind: 'Node', metadata: { name: nodeName, uid: nodeName } };
    await putEvent(node, { reason: 'Rebooted', lastTimestamp: '2099-01-01T00:00:00Z' });
    const outcome = await select({ kind: 'Node', namespace: undefined, includeEvents: true, evaluate: SHOWS_REASONS });
    expect(messagesIn(outcome)).toEqual({ [nodeName]: 'Rebooted 1 2099-01-01T00:00:00Z' });
  });
});

describe('logSource', () => {
  test('gives the four globals their shapes, byte for byte', async () => {
    const { putPod, select, logs } = await setUp();
    await Promise.all([putPod('one'), putPod('two', { web: RESTARTED, db: RUNNING })]);
    logs.set('one/app', Buffer.from('dropped\n\xff\0\n', 'latin1'));
    logs.set('two/web', 'w\n').set('two/db', 'd\n').set('two/web/previous', 'é\n');
    const evaluate =
      lua(`if obj.metadata.name == "one" then return {matching = logs == "\\255\\0\\n", message = logs} end
      local parts = {logs, logsByContainer.db, logsPrevious, logsPreviousByContainer.web, tostring(logsPreviousByContainer.db)}
      return {matching = true, message = table.concat(parts, "|")}`);
    expect(messagesIn(await select({ logSource: { tailLines: 1, previous: true }, evaluate }))).toEqual({
      one: '\ufffd\0\n',
      two: '==> db <==\nd\n\n==> web <==\nw\n\n|d\n|é\n|é\n|nil',
    });
  });

  test('asks for no log that cannot exist, and for none of a Pod that is filtered out', async () => {
    const { putPod, select, logs, asked } = await setUp();
    const waiting = { state: { waiting: { reason: 'ImagePullBackOff' } } };
    await Promise.all([
      putPod('unscheduled', { app: null }, { nodeName: undefined }),
      putPod('pulling', { app: waiting }),
      putPod('evicted', { app: { state: { terminated: { exitCode: 137, reason: 'ContainerStatusUnknown' } } } }),
      putPod('unreported', { app: null }),
      putPod('crashing', { app: { ...waiting, lastState: EXITED }, proxy: RUNNING }),
      putPod('filtered'),
    ]);
    logs.set('crashing/app', 'panic');
    const outcome = await select({
      labelFilters: [{ key: 'name', operation: 'Different', value: 'filtered' }],
      logSource: { containers: ['app', 'other'], previous: true },
      evaluate: lua('return {matching = logsByContainer.app ~= nil}'),
    });
    expect([namesIn(outcome), completed(outcome).counts.listed]).toEqual([['crashing'], 5]);
    expect([...asked].sort()).toEqual(['crashing/app', 'unreported/app']);
  });

  test.each([
    ['a fault of the kubelet', { status: 500 }, 'Unavailable'],
    ['a kubelet that does not know the Pod', { status: 404 }, 'Unavailable'],
    ['a kubelet that denies a running container', { status: 400 }, 'Unavailable'],
    ['a failure in place of the text', 'unable to retrieve container logs for containerd://1', 'Unavailable'],
    ['a log over the bound', 'x'.repeat(5 * 1024 * 1024), 'LimitExceeded'],
  ])('%s fails the run, and names the Pod', async (_title, answer, reason) => {
    const { putPod, select, logs, namespace } = await setUp();
    await putPod('a');
    logs.set('a/app', answer);
    const message = expect.stringContaining(`container app of Pod ${namespace}/a`);
    expect(await select({ logSource: {}, evaluate: LACKS_READY })).toEqual({ reason, message });
  });

  test('so does a kubelet that is down or silent', async () => {
    const { putPod, select, logs, kubeconfig } = await setUp();
    await putPod('silent');
    logs.set('silent/app', { silent: true });
    const impatient = openClusters(kubeconfig, { requestTimeoutMs: 1500 }).connect({ name: 'prod' });
    expect(await select({ logSource: {}, evaluate: LACKS_READY }, impatient)).toMatchObject({ reason: 'Timeout' });
    await putPod('down', undefined, { nodeName: await registerNode(own, await reservePort()) });
    const outcome = await select({ logSource: {}, evaluate: LACKS_READY });
    expect(outcome).toEqual({ reason: 'Unavailable', message: expect.stringMatching(/\/down: .*reach its kubelet/) });
  });

  test('a log whose connection to the kubelet broke does not pass for a short one', async () => {
    const { putPod, select, logs } = await setUp();
    await putPod('a');
    logs.set('a/app', { cutOnce: 'starting\nready\n' });
    expect(namesIn(await select({ logSource: {}, evaluate: LACKS_READY }))).toEqual([]);
  });

  test('a Pod that is deleted or replaced after the list is no match', async () => {
    const { putPod, select, logs, proxy } = await setUp();
    const [deleted, replaced] = await Promise.all([putPod('deleted'), putPod('replaced'), putPod('quiet')]);
    logs.set('quiet/app', '');
    const held = proxy.on('/log?', { hold: true });
    const selecting = select({ logSource: {}, evaluate: LACKS_READY });
    await eventually(() => held.hits === 3);
    await Promise.all([own.delete(deleted), own.delete(replaced)]);
    await putPod('replaced', { app: null }, { nodeName: undefined });
    held.release();
    expect(namesIn(await selecting)).toEqual(['quiet']);
  });
});

test("both are read with the caller's own rights, and a refusal fails the run", async () => {
  const { putPod, select, logs, kubeconfig, namespace } = await setUp();
  await putPod('a');
  logs.set('a/app', 'panic');
  const user = uniqueName('user');
  const source = openClusters(kubeconfig).connect({ name: 'prod' }, user);
  const selector = { includeEvents: true, logSource: {}, evaluate: HAS_PANIC };
  for (const [resource, verb, refusal] of [
    ['pods', 'list', /list pods/],
    ['events', 'list', /^includeEvents: .*list events/],
    ['pods/log', 'get', /Pod \S+\/a: .*get pods\/log/],
  ] as const) {
    expect(await select(selector, source)).toEqual({ reason: 'Forbidden', message: expect.stringMatching(refusal) });
    await own.grant(user, { namespace, resources: [resource], verbs: [verb] });
  }
  expect(namesIn(await select(selector, source))).toEqual(['a']);
});

describe('on a worker', () => {
  test('a stored Cleaner keeps its last answer as stale when a log cannot be read', async () => {
    const { putPod, policySet, logs, run: submit } = await setUp({});
    await Promise.all([putPod('a'), putPod('b')]);
    logs.set('a/app', 'panic').set('b/app', 'ready');
    const cleaner = definition('Cleaner', policySet({ logSource: {}, evaluate: HAS_PANIC }));
    expect(namesOf((await submit(cleaner, { clusters: ['prod'] })).matches)).toEqual(['a']);
    logs.set('a/app', { status: 500 });
    const failed = await submit(cleaner, { clusters: ['prod'] });
    expect(failed).toMatchObject({ status: 'Failed', reason: 'Unavailable', stale: true, matches: [{ name: 'a' }] });
  });

  test("an Action writes nothing if a read fails, and reads a changed Pod's log again", async () => {
    const { putPod, policySet, logs, proxy, writes, run: submit } = await setUp({});
    const [, b] = await Promise.all([putPod('a'), putPod('b')]);
    const deleting = action({ actionType: 'Delete', ...policySet({ logSource: {}, evaluate: LACKS_READY }) });
    logs.set('a/app', 'starting').set('b/app', { status: 500 });
    expect([(await submit(deleting, { dryRun: true })).reason, writes()]).toEqual(['Unavailable', []]);

    logs.set('b/app', 'starting');
    const held = proxy.on(isWrite, { hold: true });
    const running = submit(deleting);
    await eventually(() => held.hits === 2);
    logs.set('b/app', 'ready');
    await own.patch(b, { metadata: { labels: { changed: 'yes' } } });
    held.release();
    expect(itemsOf(await running)).toEqual(['a Succeeded', 'b Skipped']);
  });
});

test('--explain reads both, and capture saves the Events that a verdict needs and no logs', async () => {
  const { putPod, putEvent, policySet, logs, kubeconfig, namespace } = await setUp();
  await putEvent(await putPod('a'), { reason: 'BackOff' });
  logs.set('a/app', 'panic');
  const both = lua('return {matching = true, message = events[1].reason .. " then " .. logs}');
  const cwd = folderOf({
    'both.yaml': definition('Cleaner', policySet({ includeEvents: true, logSource: {}, evaluate: both })),
    'events.yaml': definition('Cleaner', policySet({ includeEvents: true, evaluate: SHOWS_REASONS })),
  });
  const onCluster = (...args: string[]) => cli([...args, '--cluster', 'prod', '--kubeconfig', kubeconfig], { cwd });
  const [explained, refused, captured] = await Promise.all([
    onCluster('select', 'both.yaml', '--explain', `${namespace}/a`),
    onCluster('capture', 'both.yaml', `${namespace}/a`),
    onCluster('capture', 'events.yaml', `${namespace}/a`),
  ]);
  expect(explained.stdout).toContain('BackOff then panic');
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('reads logs') });
  expect(captured).toMatchObject({ code: 0, stdout: expect.stringContaining('BackOff 1') });
});
