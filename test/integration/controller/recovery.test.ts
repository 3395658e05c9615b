import { expect, test } from 'vitest';
import { controllerTests, readyOf } from '../../support/controller.ts';
import { eventually } from '../../support/eventually.ts';

const setUp = controllerTests();

test('a Selection runs again after Redis is wiped', async () => {
  const { controller, worker, resource, statusWhen, selector, put, wipe } = await setUp();
  await worker();
  controller();
  const object = await resource('Selection', { clusters: ['prod'], resourceSelectors: [selector()] });
  await statusWhen(object, 'Provisioned', { matched: 0 });
  await put('a');
  await wipe();
  await statusWhen(object, 'Provisioned', { matched: 1 });
});

/** A Sync set that has applied `a` and `b`, whose controller has stopped, and whose Redis is empty. */
async function wipedSet(targets: object = { clusters: ['prod'] }) {
  const fixture = await setUp();
  const { controller, worker, resource, statusWhen, configMap, wipe, client } = fixture;
  await Promise.all([worker({ allowWrites: true }), client.addCluster('prod')]);
  const first = controller();
  const edit = (names: string[], spec?: object) =>
    resource('SyncSet', { ...targets, resourceApplyMode: 'Sync', resources: names.map(configMap), ...spec });
  const object = await edit(['a', 'b']);
  await statusWhen(object, 'Provisioned', {
    inventory: [{ clusters: ['prod'], objects: [{ name: 'a' }, { name: 'b' }] }],
  });
  await first.close();
  await wipe();
  return { ...fixture, object, edit };
}

test('a Sync set prunes what left it while Redis was empty, even after an invalid edit', async () => {
  const { controller, edit, object, statusWhen, live } = await wipedSet();
  await edit(['a'], { misspelt: true });
  controller();
  await statusWhen(object, 'Invalid');
  await edit(['a']);
  await statusWhen(object, 'Provisioned', { inventory: [{ objects: [{ name: 'a' }] }] });
  expect(await live()).toEqual(['a']);
});

test('a Sync set that was deleted while Redis was empty is pruned, and applies nothing', async () => {
  const { controller, edit, object, hub, gone, live, proxy } = await wipedSet();
  await edit(['a', 'b', 'new']);
  await hub.delete(object);
  controller();
  await gone(object);
  expect([await live(), proxy.requests('/configmaps/new')]).toEqual([[], []]);
});

test('deleting an invalid Sync set while Redis is empty says that it waits for a valid spec', async () => {
  const { controller, edit, object, hub, gone, live, statusWhen } = await wipedSet();
  await edit(['a', 'b'], { misspelt: true });
  await hub.delete(object);
  controller();
  expect(readyOf(await statusWhen(object, 'Invalid')).message).toMatch(/deletion waits.*misspelt: unknown field/);
  expect(await live()).toEqual(['a', 'b']);
  await edit(['a', 'b']);
  await gone(object);
  expect(await live()).toEqual([]);
});

test('a lost registry prunes nothing, and the inventory waits for its cluster to return', async () => {
  const { controller, edit, object, statusWhen, live, client, revisited } = await wipedSet({ clusterSelector: {} });
  await edit(['a']);
  controller();
  await revisited();
  await statusWhen(object, 'NoTarget', { inventory: [{ objects: [{ name: 'a' }, { name: 'b' }] }] });
  expect(await live()).toEqual(['a', 'b']);
  await client.addCluster('prod');
  await statusWhen(object, 'Provisioned', { inventory: [{ objects: [{ name: 'a' }] }] });
  expect(await live()).toEqual(['a']);
});

async function creating() {
  const fixture = await setUp();
  const { resource, namespace } = fixture;
  const template = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, generateName: 'made-' } };
  const edit = (spec?: object) =>
    resource('Action', { clusters: ['prod'], actionType: 'Create', kube: { template }, ...spec });
  return { ...fixture, edit };
}

test('an Action runs once through a wipe, a restart and an edit, and again only as a new resource', async () => {
  const { controller, worker, edit, statusWhen, live, wipe, revisited, client, hub, gone } = await creating();
  await worker({ allowWrites: true });
  const first = controller();
  const object = await edit({ transform: 'unused' });
  expect(await statusWhen(object, 'Invalid')).not.toHaveProperty('startedGeneration');
  await edit();
  await statusWhen(object, 'Provisioned', { startedGeneration: 2 });
  await hub.delete(object);
  await gone(object);
  await edit();
  const status = await statusWhen(object, 'Provisioned', { startedGeneration: 1 });
  expect(await live()).toHaveLength(2);

  await wipe();
  await revisited();
  await first.close();
  controller();
  await revisited();
  expect((await hub.get(object)).status).toEqual(status);
  await edit({ clusters: ['prod', 'other'] });
  await statusWhen(object, 'Conflict', { clusterInfo: status.clusterInfo });
  expect(await client.status()).toEqual([]);
  expect(await live()).toHaveLength(2);
});

test('an Action is not submitted until it is marked, and one that Redis then loses has an unknown outcome', async () => {
  const { controller, edit, statusWhen, wipe, client, proxy } = await creating();
  const refusal = proxy.on('/status', { status: 403 });
  controller();
  const object = await edit();
  await eventually(() => refusal.hits > 2);
  expect(await client.status()).toEqual([]);
  refusal.release();
  await statusWhen(object, 'Provisioning', { startedGeneration: 1, clusters: 1 });
  await wipe();
  await statusWhen(object, 'Failed', { clusterInfo: [{ reason: 'OutcomeUnknown' }] });
  expect(await client.status()).toEqual([]);
});
