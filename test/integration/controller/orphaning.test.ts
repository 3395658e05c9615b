import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { ROOT } from '../../support/cli.ts';
import { controllerTests } from '../../support/controller.ts';
import { eventually } from '../../support/eventually.ts';

const start = controllerTests({ controllers: true });

async function startSet() {
  const fleet = await start();
  const { hub, name, resource, configMap, statusWhen } = fleet;
  await fleet.worker({ allowWrites: true });
  const running = fleet.controller();
  const set = await resource('SyncSet', { clusters: ['prod'], resourceApplyMode: 'Sync', resources: [configMap('a')] });
  await statusWhen(set, 'Provisioned');
  const deleteSet = (propagationPolicy: string) =>
    hub.request('DELETE', `/apis/moonsieve.dev/v1/syncsets/${name}?propagationPolicy=${propagationPolicy}`);
  return { ...fleet, running, set, deleteSet };
}

test.each([
  ['Orphan', ['a']],
  ['Background', []],
  ['Foreground', []],
])('a deletion with the policy %s while the controller is down leaves %j', async (policy, left) => {
  const { running, set, deleteSet, hub, controller, gone, live } = await startSet();
  await running.close();
  await deleteSet(policy);
  // The garbage collector has to learn of the new CRD first, which it does every 30 seconds.
  await eventually(async () => expect((await hub.get(set)).metadata.finalizers).toEqual(['moonsieve.dev/remove']));
  controller();
  await gone(set);
  expect(await live()).toEqual(left);
});

test('an orphaning deletion leaves the objects, and neither the definition nor a Lease', async () => {
  const { set, deleteSet, gone, live, client, name, hub } = await startSet();
  const { uid } = (await hub.get(set)).metadata;
  await deleteSet('Orphan');
  await gone(set);
  expect([await live(), await client.status(name)]).toMatchObject([['a'], [{ status: 'Removed' }]]);
  await gone({
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { namespace: 'default', name: `moonsieve-${uid}` },
  });
});

test('deleting the CRD leaves the objects', async () => {
  const { hub, gone, live } = await startSet();
  const crds = parseAllDocuments(readFileSync(`${ROOT}deploy/base/crds.yaml`, 'utf8')).map((it) => it.toJS());
  const crd = crds.find(({ spec }) => spec.names.kind === 'SyncSet');
  await hub.delete(crd);
  await gone(crd);
  expect(await live()).toEqual(['a']);
  await hub.apply(crd);
});
