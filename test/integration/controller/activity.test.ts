import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { findProgram } from '../../support/binaries.ts';
import { controllerTests } from '../../support/controller.ts';
import { eventually } from '../../support/eventually.ts';
import { tempDir, tempFile } from '../../support/temp.ts';

const setUp = controllerTests();

const brief = (events: any[]) => events.map(({ type, reason }) => `${type} ${reason}`);

test('each transition makes one Event and one log line, and a resync or a new leader makes no Event', async () => {
  const { controller, worker, resource, statusWhen, selector, revisited, events, logs, hub, name, gone } =
    await setUp();
  await worker();
  const first = controller();
  const spec = { clusters: ['prod'], resourceSelectors: [selector()] };
  const object = await resource('Selection', spec);
  await statusWhen(object, 'Provisioned');
  await revisited();
  const line = { resource: `Selection/${name}`, generation: 1, clusters: 1 };
  expect(logs.slice(0, 2)).toMatchObject([{ msg: 'became leader' }, { ...line, msg: 'submitted' }]);
  expect(logs.at(-1)).toMatchObject({ ...line, msg: 'status changed', reason: 'Provisioned', matched: 0 });
  const count = logs.length;
  await revisited();
  expect(logs).toHaveLength(count);

  await first.close();
  controller();
  await revisited();
  await resource('Selection', { ...spec, interval: 'often' });
  await statusWhen(object, 'Invalid');
  await revisited();
  const expected = ['Normal Submitted', 'Normal Provisioned', 'Warning Invalid'];
  await eventually(async () => expect(brief(await events())).toEqual(expected));
  const env = { HOME: tempDir(), KUBECONFIG: hub.kubeconfig() };
  const described = await promisify(execFile)(findProgram('kubectl') ?? 'kubectl', ['describe', 'selection', name], {
    env,
  });
  expect(described.stdout).toMatch(/Warning +Invalid +\S+ +moonsieve-controller +.*interval/);
  await hub.delete(object);
  await gone(object);
  await eventually(() => expect(logs.at(-1)).toMatchObject({ msg: 'removed', orphaned: false }));
});

test('resources that cannot run are reported once, and without the values of a Secret', async () => {
  const { controller, resource, statusWhen, selector, revisited, events, logs, client, namespace } = await setUp();
  for (const home of ['a', 'b']) await client.addCluster(`SveltosCluster:${home}/twin`);
  controller();
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace, name: 's' }, stringData: { a: 'hunter2' } };
  const create = { actionType: 'Create', kube: { template: { ...secret, kind: 'ConfigMap', stringData: undefined } } };
  await statusWhen(await resource('SyncSet', { clusters: ['prod'], resources: [secret] }), 'Invalid');
  await statusWhen(
    await resource('Selection', { clusterSelector: 'env=none', resourceSelectors: [selector()] }),
    'NoTarget',
  );
  const action = await resource('Action', { clusters: ['twin'], ...create });
  await statusWhen(action, 'Ambiguous');
  await revisited();
  const count = logs.length;
  for (let round = 0; round < 3; round++) await revisited();
  expect(logs).toHaveLength(count);
  const expected = ['Warning Invalid', 'Normal Submitted', 'Warning NoTarget', 'Warning Ambiguous'];
  await eventually(async () => expect(brief(await events())).toEqual(expected));
  expect(JSON.stringify([logs, await events()])).not.toContain('hunter2');
  await client.removeCluster('SveltosCluster:b/twin');
  await statusWhen(action, 'Provisioning', { startedGeneration: 1, clusters: 1 });
});

test('Events that are refused fail no reconcile, and are reported once', async () => {
  const { controller, worker, resource, statusWhen, selector, proxy, logs, errors, revisited } = await setUp();
  const refusal = proxy.on('/events', { status: 403 });
  await worker();
  controller();
  await statusWhen(await resource('Selection', { clusters: ['prod'], resourceSelectors: [selector()] }), 'Provisioned');
  await eventually(() => refusal.hits === 2);
  await revisited();
  expect([logs.filter(({ msg }) => msg === 'Events are being dropped').length, errors]).toEqual([1, []]);
});

test("a cluster object's pool label is registered, and a pool without a worker shows in the status", async () => {
  const { controller, resource, statusWhen, selector, hub, namespace, events, client } = await setUp();
  const { apiVersion, kind } = await hub.defineKind('SveltosCluster', { group: 'lib.projectsveltos.io' });
  await hub.apply({ apiVersion, kind, metadata: { namespace, name: 'edge', labels: { 'moonsieve.dev/pool': 'dmz' } } });
  controller();
  await eventually(async () => (await client.listClusters()).length === 1);
  const object = await resource('Selection', { clusters: ['edge'], resourceSelectors: [selector()] });
  const warnings = [expect.stringContaining('pool dmz has no worker')];
  await statusWhen(object, 'Provisioning', { warnings, clusterInfo: [{ warnings }] });
  await eventually(async () => expect(brief(await events())).toEqual(['Normal Submitted', 'Warning ResultWarning']));
});

test("Node's own warnings are JSON lines in the logs of a worker and a controller", async () => {
  const { controllerProcess, startWorkerProcess } = await setUp();
  const preload = tempFile('warn.cjs', "process.on('SIGUSR2', () => process.emitWarning('look out', 'TestWarning'));");
  const env = { NODE_OPTIONS: `--require=${preload}` };
  const [controller, worker] = await Promise.all([controllerProcess([], env), startWorkerProcess([], env)]);
  for (const { child } of [controller, worker]) child.kill('SIGUSR2');
  const line = expect.objectContaining({ level: 'warn', warning: 'TestWarning', msg: 'look out' });
  await eventually(() => [controller, worker].every(({ output }) => output.stderr.includes('look out')));
  expect(controller.lines()).toContainEqual(line);
  expect(worker.logs()).toContainEqual(line);
});
