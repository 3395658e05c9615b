import { expect, test } from 'vitest';
import { controllerTests } from '../../support/controller.ts';
import { eventually } from '../../support/eventually.ts';
import { openClusters } from '../../support/kube.ts';
import { HOUR_MS, skewClock } from '../../support/skewed-clock.ts';

const setUp = controllerTests();

const SHORT_LEASE = ['--lease-duration', '4s'];
const LEASES = { apiGroups: ['coordination.k8s.io'], resources: ['leases'] };

async function setUpElection() {
  const fixture = await setUp();
  const { hub, namespace, proxy } = fixture;
  const lease = {
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { namespace, name: 'moonsieve-controller' },
  };
  return {
    ...fixture,
    lease,
    readLease: async () => (await hub.get(lease)).spec,
    /** Resolves when the Lease has been read this many more times. */
    campaigned: async (times: number) => {
      const reads = () => proxy.requests((it) => it.method === 'GET' && it.path.includes('/leases/')).length;
      const before = reads();
      await eventually(() => reads() >= before + times);
    },
  };
}

test('a standby is ready and idle whatever its clock says, and takes over when the leader releases the Lease', async () => {
  const { controllerProcess, resource, statusWhen, selector, readLease, campaigned } = await setUpElection();
  const first = await controllerProcess([], skewClock(-HOUR_MS));
  await first.logged('became leader');
  const second = await controllerProcess([], skewClock(HOUR_MS));
  await second.logged('standing by');
  const object = await resource('Selection', { clusters: ['prod'], resourceSelectors: [selector()] });
  await statusWhen(object, 'Provisioning');
  await campaigned(2);
  await eventually(async () => (await second.probe('/readyz')) === '200 ok\n');
  expect(await second.probe('/healthz')).toBe('200 ok\n');
  expect(await first.probe('/metrics')).toMatch(/^moonsieve_controller_leader 1$/m);
  expect(await second.probe('/metrics')).toMatch(/^moonsieve_controller_leader 0$/m);
  const acts = second.lines().filter(({ level }) => level === 'info');
  expect(acts.map(({ msg }) => msg)).toEqual(['controller started', 'standing by']);

  const { holderIdentity } = await readLease();
  expect((await first.kill('SIGTERM')).code).toBe(0);
  expect((await readLease()).holderIdentity).not.toBe(holderIdentity);
  await second.logged('submitted');
  expect(await readLease()).toMatchObject({ leaseTransitions: 1, leaseDurationSeconds: 15 });
});

test('a frozen leader that wakes in the middle of a submit stores nothing, and stands by', async () => {
  const { controllerProcess, resource, statusWhen, proxy, namespace, client, hub, gone } = await setUpElection();
  const first = await controllerProcess(SHORT_LEASE);
  await first.logged('became leader');
  const second = await controllerProcess(SHORT_LEASE);
  // The Action is marked as started, and the answer that lets the leader submit it arrives while it is frozen.
  const marking = proxy.on('/status', { holdAnswer: true, times: 1 });
  const template = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: 'made' } };
  const object = await resource('Action', { clusters: ['prod'], actionType: 'Create', kube: { template } });
  await statusWhen(object, 'Provisioning', { startedGeneration: 1 });
  first.child.kill('SIGSTOP');
  marking.release();
  await second.logged('became leader');
  await hub.delete(object);
  await gone(object);

  first.child.kill('SIGCONT');
  await first.logged('standing by');
  expect(await client.status()).toEqual([]);
});

test('a leader that cannot renew has stopped when a standby starts, and leads again later', async () => {
  const { controller, hub, namespace, kubeconfig, proxy } = await setUpElection();
  const elect = async (file: string) => ({
    api: await openClusters(file).connectToManagement(),
    leaseDurationMs: 3000,
  });
  const first = controller({ namespace, election: await elect(kubeconfig) });
  await eventually(() => first.isLeading());
  const overlaps: boolean[] = [];
  const info = (_fields: object, msg: string) => {
    if (msg === 'became leader') overlaps.push(first.isLeading());
  };
  const log = { info, warn() {}, error() {} };
  const outage = proxy.on('/leases', { silence: 'headers' });
  const second = controller({ namespace, election: await elect(hub.kubeconfig()), log });
  await eventually(() => second.isLeading());
  expect(overlaps).toEqual([false]);
  expect(await first.findReadinessFault()).toContain('cannot take part in leader election');
  outage.release();
  await second.close();
  await eventually(() => first.isLeading());
});

test('an Action that was marked just as the Lease lapsed runs in the next term', async () => {
  const { controller, resource, statusWhen, proxy, namespace, kubeconfig, configMap } = await setUpElection();
  const api = await openClusters(kubeconfig).connectToManagement();
  const running = controller({ namespace, election: { api, leaseDurationMs: 4000 } });
  const marking = proxy.on('/status', { holdAnswer: true, times: 1 });
  const object = await resource('Action', {
    clusters: ['prod'],
    actionType: 'Create',
    kube: { template: configMap('a') },
  });
  await statusWhen(object, 'Provisioning', { startedGeneration: 1 });
  const outage = proxy.on('/leases', { status: 500 });
  await eventually(() => !running.isLeading());
  marking.release();
  expect(await statusWhen(object, 'Cancelled')).not.toHaveProperty('startedGeneration');
  outage.release();
  await statusWhen(object, 'Provisioning', { startedGeneration: 1, clusters: 1 });
});

test('each prefix has a leader of its own', async () => {
  const { controller } = await setUpElection();
  const both = [controller(), controller({ prefix: '{other}' })];
  await eventually(() => both.every((it) => it.isLeading()));
  expect(both.map((it) => it.isLeading())).toEqual([true, true]);
});

test('without rights to Leases it says what to grant, and leads once it has them', async () => {
  const { controller, hub, namespace, proxy, errors, campaigned } = await setUpElection();
  const account = await hub.serviceAccount();
  const api = await openClusters(
    hub.kubeconfig({ hub: { token: account.token, server: proxy.url } }),
  ).connectToManagement();
  const first = controller({ namespace, election: { api, leaseDurationMs: 4000 } });
  await eventually(async () =>
    expect(await first.findReadinessFault()).toContain('needs get, create and update on Leases'),
  );
  await campaigned(2);
  expect([first.isLeading(), errors.filter((it) => String(it).includes('update on Leases')).length]).toEqual([
    false,
    1,
  ]);

  await account.grant({ ...LEASES, verbs: ['get', 'create', 'update'], namespace });
  await eventually(() => first.isLeading());
  await eventually(async () => (await first.findReadinessFault()) === undefined);
});

test('with --leader-election off it reconciles without a Lease', async () => {
  const { controllerProcess, resource, statusWhen, selector, proxy } = await setUpElection();
  await controllerProcess(['--leader-election', 'off']);
  await statusWhen(
    await resource('Selection', { clusters: ['prod'], resourceSelectors: [selector()] }),
    'Provisioning',
  );
  expect(proxy.requests('/leases')).toEqual([]);
});

test('a standby remembers an orphaning deletion for when it leads', async () => {
  const { controller, worker, resource, statusWhen, hub, name, namespace, lease, gone, live, logs } =
    await setUpElection();
  await worker({ allowWrites: true });
  const first = controller({ namespace });
  const template = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, generateName: 'made-' } };
  const create = () => resource('Action', { clusters: ['prod'], actionType: 'Create', kube: { template } });
  const object = await create();
  await statusWhen(object, 'Provisioned');
  await first.close();
  await hub.patch(lease, { spec: { holderIdentity: 'silent', leaseDurationSeconds: 3600 } });
  const standby = controller({ namespace });
  await eventually(async () => (await standby.findReadinessFault()) === undefined);
  await hub.request('DELETE', `/apis/moonsieve.dev/v1/actions/${name}?propagationPolicy=Orphan`);
  // This cluster has no garbage collector to take the finalizer off.
  await hub.patch(object, { metadata: { finalizers: ['moonsieve.dev/remove'] } });
  await hub.patch(lease, { spec: { holderIdentity: '' } });
  await gone(object);
  await eventually(() => expect(logs).toContainEqual(expect.objectContaining({ msg: 'removed', orphaned: true })));
  await statusWhen(await create(), 'Provisioned');
  expect(await live()).toHaveLength(1);
});
