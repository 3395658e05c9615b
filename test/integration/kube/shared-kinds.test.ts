import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { completed, startActions } from '../../support/actions.ts';
import { cli } from '../../support/cli.ts';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { startFleet } from '../../support/fleet.ts';
import { follow, namesOf, openClusters } from '../../support/kube.ts';
import type { Proxy } from '../../support/proxy.ts';
import { selecting, snapshot } from '../../support/snapshot.ts';
import { startSyncFleet } from '../../support/sync.ts';
import { tempFile } from '../../support/temp.ts';

const CREATE_ONLY = { name: 'processedconfigmaps', shortNames: ['pcm'], namespaced: true, verbs: ['create'] };

/** Adds a second resource of the kind ConfigMap to the real discovery. Like OpenShift's, it accepts a create and stores nothing. */
async function addResource(proxy: Proxy, entry: { name: string } = CREATE_ONLY, place = 'before') {
  const discovery = await cluster.request('GET', '/api/v1');
  const added = { singularName: '', kind: 'ConfigMap', ...entry };
  const resources = place === 'before' ? [added, ...discovery.resources] : [...discovery.resources, added];
  proxy.on(/^\/api\/v1$/, { status: 200, body: JSON.stringify({ ...discovery, resources }) });
  const body = JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'a' } });
  proxy.on(({ method, path }) => method === 'POST' && path.endsWith(`/${entry.name}`), { status: 201, body });
}

test.each([
  ['before', CREATE_ONLY],
  ['after', CREATE_ONLY],
  ['before', { name: 'configmapviews', namespaced: false, verbs: ['get', 'list', 'watch'] }],
  ['after', { name: 'pods/config', namespaced: true, verbs: ['get', 'list'] }],
])('a kind is listed and watched at its own resource, though another comes %s it: %j', async (place, entry) => {
  const { proxy, kubeconfig, namespace, put } = await startFleet();
  await Promise.all([addResource(proxy, entry, place), put('a')]);
  const api = openClusters(kubeconfig).connect({ name: 'prod' });
  const query = { group: '', kind: 'ConfigMap', namespace };
  expect(await namesOf(api, query)).toEqual(['a']);
  expect(await namesOf(api, { ...query, name: 'a' })).toEqual(['a']);
  expect(await api.resolveName('configmap')).toMatchObject({ plural: 'configmaps', namespaced: true });
  expect((await api.listResources()).filter(({ kind }) => kind === 'ConfigMap')).toMatchObject([
    { plural: 'configmaps' },
  ]);
  const { seen, stop } = await follow(api, query);
  await put('b');
  await eventually(() => seen.includes('ADDED b'));
  stop();
});

test('of two resources that can be listed, the last serves the kind under the names of both', async () => {
  const { proxy, kubeconfig } = await startFleet();
  const entry = { name: 'settings', namespaced: true, verbs: ['get', 'list'] };
  await addResource(proxy, entry, 'after');
  const api = openClusters(kubeconfig).connect({ name: 'prod' });
  expect(await api.resolve({ group: '', kind: 'ConfigMap' })).toMatchObject({ plural: 'settings' });
  for (const name of ['settings', 'configmaps', 'cm']) {
    expect(await api.resolveName(name)).toMatchObject({ plural: 'settings' });
  }
});

test("an Action's Create stores its object", async () => {
  const { proxy, run, create, names } = await startActions();
  await addResource(proxy);
  expect(completed(await run(create()))).toBe('True ActionDone');
  expect(await names()).toEqual(['a']);
});

test('a SyncSet applies, patches and prunes', async () => {
  const { proxy, writer, sync, configMap, live, namespace } = await startSyncFleet();
  await Promise.all([addResource(proxy), writer()]);
  const patches = [{ apiVersion: 'v1', kind: 'pcm', namespace, name: 'a', patch: '{"data": {"patched": "yes"}}' }];
  expect(await sync({ resources: [configMap('a'), configMap('b')], patches })).toMatchObject({ status: 'Provisioned' });
  expect((await cluster.get(configMap('a'))).data).toEqual({ patched: 'yes' });
  await sync({ resources: [configMap('b')] });
  expect(await live()).toEqual(['b']);
});

test('snapshot and capture read the object', async () => {
  const fleet = await startFleet();
  const { proxy, put, selector, selection, namespace, kubeconfig } = fleet;
  await Promise.all([addResource(proxy), put('a', { found: 'in-the-cluster' })]);
  const saved = await snapshot(fleet, selecting([selector()]), '--cluster', 'prod');
  expect(readFileSync(saved, 'utf8')).toContain('in-the-cluster');

  const policy = tempFile('all.yaml', JSON.stringify(selection('all')));
  const captured = await cli(['capture', policy, `${namespace}/a`, '--kubeconfig', kubeconfig]);
  expect(captured).toMatchObject({ code: 0, stderr: '' });
  expect(readFileSync(join(policy, '../all.test.yaml'), 'utf8')).toContain(`${namespace}/a`);
});
