import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { findProgram } from '../../support/binaries.ts';
import { ROOT } from '../../support/cli.ts';
import { controllerTests, readyOf } from '../../support/controller.ts';
import { eventually } from '../../support/eventually.ts';
import { exceptionSpec } from '../../support/exceptions.ts';
import { FAR_OFF, findWritingRuns } from '../../support/schedules.ts';
import { tempDir } from '../../support/temp.ts';

const setUp = controllerTests();

const BY_LABEL = { clusters: undefined, clusterSelector: 'env=prod' };
const PROD = { labels: { env: 'prod' } };

/** A running controller and worker, for an Action that deletes the namespace's ConfigMaps. */
async function startScheduling() {
  const fixture = await setUp();
  const { controller, worker, resource, selector, client, hub, name, lists } = fixture;
  const [firstController, firstWorker] = [controller(), await worker({ allowWrites: true })];
  const buildSpec = (fields: object = {}) => ({
    clusters: ['prod'],
    actionType: 'Delete',
    schedule: '@every 1s',
    resourceSelectors: [selector()],
    ...fields,
  });
  const env = { HOME: tempDir(), KUBECONFIG: hub.kubeconfig() };
  return {
    ...fixture,
    firstController,
    firstWorker,
    buildSpec,
    edit: (fields?: object) => resource('Action', buildSpec(fields)),
    kubectl: async (...args: string[]) =>
      (await promisify(execFile)(findProgram('kubectl') ?? 'kubectl', args, { env })).stdout,
    readClusters: async () =>
      (await client.summaries(`Action/${name}`)).filter((it) => it.schedule).map(({ cluster }) => cluster.name),
    /** Resolves when the Action has selected a few more times. */
    reselected: async () => {
      const before = lists();
      await eventually(() => lists() >= before + 3);
    },
  };
}

test('it runs, is suspended by kubectl patch, and leaves its history when it is deleted', async () => {
  const fixture = await startScheduling();
  const { edit, put, live, statusWhen, kubectl, name, reselected, hub, gone, client } = fixture;
  await put('a');
  const action = await edit();
  const status = await statusWhen(action, 'Provisioned', { schedule: { suspended: false, waitingCount: 0 } });
  expect([await live(), status.schedule.nextRunTime > status.schedule.lastRunTime]).toEqual([[], true]);

  await kubectl('patch', 'action', name, '--type=merge', '-p', '{"spec": {"suspend": true}}');
  expect(readyOf(await statusWhen(action, 'Suspended')).status).toBe('False');
  await put('b');
  const { schedule } = await statusWhen(action, 'Suspended', { schedule: { suspended: true, waitingCount: 1 } });
  expect(schedule).not.toHaveProperty('nextRunTime');
  expect(await kubectl('get', 'actions', name)).toMatch(
    /SCHEDULE +SUSPENDED +LAST RUN +NEXT RUN +WAITING +AGE\n.* Suspended .* @every 1s +true +\d\w+ +1 /,
  );
  const { resourceVersion } = (await hub.get(action)).metadata;
  await reselected();
  expect([await live(), (await hub.get(action)).metadata.resourceVersion]).toEqual([['b'], resourceVersion]);

  await edit({ suspend: false });
  await eventually(async () => (await live()).length === 0);
  await hub.delete(action);
  await gone(action);
  expect(findWritingRuns(await client.history(name), 'a')).toHaveLength(1);
  expect((await client.summaries(name)).filter((it) => it.status !== 'Removed')).toEqual([]);

  await put('c');
  await edit();
  await eventually(async () => expect(findWritingRuns(await client.history(name), 'c')).toHaveLength(1));
  expect(findWritingRuns(await client.history(name), 'a')).toHaveLength(1);
  await hub.delete(action);
  await gone(action);

  await put('d');
  await statusWhen(await edit({ schedule: undefined }), 'Provisioned');
  expect(await live()).toEqual([]);
  await hub.delete(action);
  await gone(action);
  expect(findWritingRuns(await client.history(name), 'a')).toHaveLength(1);
});

test('a refused run fails it, and each run that wrote or failed is one Event', async () => {
  const { edit, put, statusWhen, events, live } = await startScheduling();
  await Promise.all([put('a'), put('b')]);
  const action = await edit({ schedule: '@every 2s', blastRadiusLimit: { maxCount: 1 } });
  await statusWhen(action, 'Failed', {
    clusterInfo: [{ lastRun: { written: 0, failureMessage: expect.any(String) } }],
  });
  expect(await live()).toEqual(['a', 'b']);
  const readMessages = async (reason: string) =>
    (await events()).filter((it) => it.reason === reason).map(({ message }) => message);
  await eventually(async () => expect((await readMessages('RunFailed'))[0]).toContain('on prod wrote to 0 objects: '));

  // A result describes only the last run, so objects keep coming until the controller has seen a run that wrote.
  await edit({ schedule: '@every 1s' });
  await eventually(async () => {
    if ((await live()).length === 0) await put('again');
    expect((await readMessages('RunCompleted'))[0]).toMatch(/on prod wrote to \d object/);
  });
  const all = [...(await readMessages('RunFailed')), ...(await readMessages('RunCompleted'))];
  expect(all).toEqual([...new Set(all)]);
});

test('a run that the controller first sees during an edit stays the last run, and is one Event', async () => {
  const { edit, put, statusWhen, events, client, name, revisited, ...fixture } = await startScheduling();
  // This worker finishes its turn when it is closed, so that the history ends with a whole run.
  await fixture.firstWorker.close();
  const patientWorker = await fixture.worker({ allowWrites: true, gracePeriodMs: 60_000 });
  const limited = { blastRadiusLimit: { maxCount: 1 } };
  await Promise.all([put('a'), put('b')]);
  const action = await edit(limited);
  await statusWhen(action, 'Failed', { clusterInfo: [{ lastRun: { written: 0 } }] });
  await fixture.firstController.close();
  const shownTime = (await fixture.hub.get(action)).status.schedule.lastRunTime;
  await eventually(async () => (await client.history(name))[0].time > shownTime);
  await patientWorker.close();
  const [{ time }] = await client.history(name);

  await edit({ ...limited, schedule: '@every 1h' });
  fixture.controller();
  await statusWhen(action, 'Provisioning', { clusterInfo: [{ status: 'Provisioning', lastRun: { time } }] });
  await fixture.worker({ allowWrites: true });
  await statusWhen(action, 'Failed', { clusterInfo: [{ status: 'Failed', lastRun: { time } }] });
  const readEventsOfRun = async () => (await events()).filter(({ message }) => message.includes(time));
  await eventually(async () => (await readEventsOfRun()).length > 0);
  await revisited();
  expect(await readEventsOfRun()).toMatchObject([{ reason: 'RunFailed' }]);
});

test('it follows the Selection that it uses, and is suspended while its spec cannot run', async () => {
  const { edit, resource, selector, put, live, statusWhen, name, hub, gone, reselected, client } =
    await startScheduling();
  const writeBase = (fields: object) =>
    resource('Selection', { resourceSelectors: [selector(fields)] }, { name: `${name}-base` });
  await Promise.all([put('a'), put('b'), put('c'), writeBase({ name: 'a' })]);
  const using = { resourceSelectors: undefined, use: `${name}-base` };
  const action = await edit(using);
  await eventually(async () => expect(await live()).toEqual(['b', 'c']));
  const base = await writeBase({ name: 'b' });
  await eventually(async () => expect(await live()).toEqual(['c']));

  for (const breakIt of [
    () => edit({ ...using, suspend: true, misspelt: 1 }),
    () => hub.delete(base).then(() => gone(base)),
  ]) {
    await breakIt();
    const { schedule } = await statusWhen(action, 'Invalid', { schedule: { suspended: true } });
    expect([schedule.waitingCount, schedule.nextRunTime]).toEqual([undefined, undefined]);
    await put('b');
    await reselected();
    expect([await live(), (await client.get(`Action/${name}`)).spec]).toMatchObject([['b', 'c'], { suspend: true }]);
    await Promise.all([edit(using), writeBase({ name: 'b' })]);
    await eventually(async () => expect(await live()).toEqual(['c']));
  }
});

test('a full Redis, which refuses a suspend, has the Action removed until there is room', async () => {
  const { edit, statusWhen, admin, client, name } = await startScheduling();
  const action = await edit({ schedule: FAR_OFF });
  await statusWhen(action, 'NotRunYet');
  const redis = admin();
  await redis.config('SET', 'maxmemory', '1');
  await edit({ schedule: FAR_OFF, suspend: true });
  await statusWhen(action, 'RedisUnavailable', { schedule: { suspended: true } });
  await expect(client.get(name)).rejects.toMatchObject({ reason: 'NotFound' });
  await redis.config('SET', 'maxmemory', '0');
  await statusWhen(action, 'Suspended');
});

test('it waits for its Exceptions at first and after a wipe, and an invalid one suspends it', async () => {
  const { edit, resource, put, live, statusWhen, name, proxy, wipe, client } = await startScheduling();
  await Promise.all([put('a'), put('b')]);
  const waiting = { ready: { message: `it waits for the Exception ${name} to be stored` } };
  let held = proxy.on(`/exceptions/${name}`, { hold: true });
  await resource('Exception', exceptionSpec({ policies: [name] }));
  const action = await edit();
  await statusWhen(action, 'Provisioning', waiting);
  held.release();
  await eventually(async () => expect(await live()).toEqual(['a']));

  held = proxy.on(`/exceptions/${name}`, { hold: true });
  await eventually(() => held.hits > 0);
  await wipe();
  await statusWhen(action, 'Provisioning', waiting);
  expect(await client.definitions()).toEqual([]);
  await put('b');
  held.release();
  await eventually(async () => expect(await live()).toEqual(['a']));

  await resource('Exception', exceptionSpec({ policies: [name], reason: ' ' }));
  await statusWhen(action, 'Invalid');
  expect((await client.get(`Action/${name}`)).spec).toMatchObject({ suspend: true });
});

test('only an edit gives it a new cluster, and a new leader leaves its next run and its clocks alone', async () => {
  const fixture = await startScheduling();
  const { edit, resource, selector, put, statusWhen, client, name, logs, revisited, wipe, readClusters } = fixture;
  const writeBase = (severity: string) =>
    resource('Selection', { severity, resourceSelectors: [selector()] }, { name: `${name}-base` });
  await Promise.all([put('a'), client.addCluster('prod', PROD), writeBase('low')]);
  const spec = { ...BY_LABEL, schedule: FAR_OFF, matchedFor: '1h', resourceSelectors: undefined, use: `${name}-base` };
  const action = await edit(spec);
  const first = await statusWhen(action, 'NotRunYet', { schedule: { cron: FAR_OFF, waitingCount: 1 } });
  expect([readyOf(first).status, first.schedule.lastRunTime]).toEqual(['True', undefined]);
  const readWaiting = async () => (await client.status(name)).map(({ waiting }) => waiting);
  const waiting = await readWaiting();

  await client.addCluster('other', PROD);
  const unpinned = { warnings: [expect.stringMatching(/\(other\): to add them, make any edit/)] };
  await statusWhen(action, 'NotRunYet', unpinned);
  await fixture.firstController.close();
  fixture.controller();
  await revisited();
  expect(logs.filter(({ msg }) => msg === 'submitted')).toHaveLength(1);
  await writeBase('high');
  await eventually(async () => expect(await client.summaries(name)).toMatchObject([{ severity: 'high' }]));
  await statusWhen(action, 'NotRunYet', { ...unpinned, schedule: first.schedule });
  expect(await readWaiting()).toEqual(waiting);

  await wipe();
  await client.addCluster('other', PROD);
  await statusWhen(action, 'NoTarget', {
    warnings: [...unpinned.warnings, expect.stringContaining('has lost (prod)')],
  });
  await client.addCluster('prod', PROD);
  await statusWhen(action, 'NotRunYet', unpinned);
  expect(await readClusters()).toEqual(['prod']);

  await edit({ ...spec, suspend: false });
  await statusWhen(action, 'NotRunYet', { clusters: 2, schedule: { waitingCount: 2 } });
  await client.labelCluster('other', { labels: { env: 'test' } });
  await statusWhen(action, 'NotRunYet', { targets: { clusters: ['prod'] } });
  await client.labelCluster('other', PROD);
  await statusWhen(action, 'NotRunYet', unpinned);
  expect(await readClusters()).toEqual(['prod']);
});

test('it stops reading as current when it is overdue, and when Redis is away', async () => {
  const { edit, put, statusWhen, firstWorker, firstController, controller, admin, name, redis } =
    await startScheduling();
  await put('a');
  const action = await edit({ schedule: FAR_OFF });
  await statusWhen(action, 'NotRunYet', { schedule: { waitingCount: 1 } });
  await firstWorker.close();
  const raw = admin();
  const [overdueKey = ''] = await raw.keys('*overdue*');
  const member = `{moonsieve}:store:target:Action/${name}:prod`;
  await raw.zadd(overdueKey, 1, member);
  expect((await statusWhen(action, 'Overdue')).schedule).toEqual({ cron: FAR_OFF, timeZone: 'UTC', suspended: false });

  await raw.zadd(overdueKey, Date.now() + 3_600_000, member);
  await statusWhen(action, 'NotRunYet');
  await firstController.close();
  raw.disconnect();
  await redis.kill();
  controller();
  const { schedule, targets } = await statusWhen(action, 'RedisUnavailable');
  expect([schedule, targets.clusters]).toEqual([{ cron: FAR_OFF, timeZone: 'UTC' }, ['prod']]);
});

test('an Action that has run once takes a schedule, and kubectl apply can neither remove it nor leave a field blank', async () => {
  const { edit, buildSpec, put, live, statusWhen, kubectl, client, name } = await startScheduling();
  const file = `${tempDir()}/action.json`;
  const apply = (fields: object, metadata = { name }) => {
    writeFileSync(
      file,
      JSON.stringify({ apiVersion: 'moonsieve.dev/v1', kind: 'Action', metadata, spec: buildSpec(fields) }),
    );
    return kubectl('apply', '-f', file);
  };
  const isBlank = (field: string) => ({ ready: { message: expect.stringContaining(`spec.${field}: is blank`) } });
  await put('a');
  await apply({ schedule: null });
  const action = { apiVersion: 'moonsieve.dev/v1', kind: 'Action', metadata: { name } };
  await statusWhen(action, 'Invalid', isBlank('schedule'));
  expect(await live()).toEqual(['a']);
  await edit({ schedule: undefined });
  await apply({ schedule: undefined });
  await statusWhen(action, 'Provisioned');
  await put('b');
  await apply({});
  await eventually(async () => expect(findWritingRuns(await client.history(name), 'b')).toHaveLength(1));
  expect(findWritingRuns(await client.history(name), 'a')).toHaveLength(1);

  for (const schedule of [undefined, null]) await expect(apply({ schedule })).rejects.toThrow('cannot be taken out');
  await apply({ matchedFor: '1h' });
  await statusWhen(action, 'Provisioned');
  await apply({ matchedFor: null });
  await statusWhen(action, 'Invalid', { ...isBlank('matchedFor'), schedule: { suspended: true } });
});

test('the controller never runs an Action that has lost its schedule, nor one whose CRD drops its clusters', async () => {
  const { edit, put, live, statusWhen, hub, wipe, revisited, client, name, events } = await startScheduling();
  const readCrd = () =>
    parseAllDocuments(readFileSync(`${ROOT}deploy/base/crds.yaml`, 'utf8'))
      .map((it) => it.toJS())
      .find(({ spec }) => spec.names.kind === 'Action');
  const crd = readCrd();
  const { spec, status } = crd.spec.versions[0].schema.openAPIV3Schema.properties;
  onTestFinished(async () => {
    await hub.apply(readCrd());
  });
  delete spec['x-kubernetes-validations'];
  await Promise.all([hub.apply(crd), put('a')]);
  const action = await edit({ schedule: FAR_OFF });
  await statusWhen(action, 'NotRunYet');
  await eventually(() => edit({ schedule: undefined }));
  await statusWhen(action, 'Invalid', { ready: { message: expect.stringContaining('cannot be taken out') } });
  expect((await client.get(name)).spec).toMatchObject({ schedule: FAR_OFF, suspend: true });
  await wipe();
  await revisited();

  delete status.properties.targets;
  await hub.apply(crd);
  await eventually(async () => !(await hub.get(action)).status.targets);
  await edit();
  await statusWhen(action, 'UnsupportedFormat');
  await revisited();
  expect([await client.definitions(), await live()]).toEqual([[], ['a']]);
  expect((await events()).filter(({ reason }) => reason === 'UnsupportedFormat').length).toBeLessThan(2);
});
