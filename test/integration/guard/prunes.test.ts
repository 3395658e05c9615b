import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, test } from 'vitest';
import { findProgram } from '../../support/binaries.ts';
import { cli } from '../../support/cli.ts';
import { cluster, startCluster, uniqueName } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { restore, snapshot } from '../../support/snapshot.ts';
import { NOW, startSyncFleet } from '../../support/sync.ts';
import { tempFile } from '../../support/temp.ts';

/** The contexts `a` and `b` are one cluster, so the set writes a ConfigMap that is named after each. */
async function startTwoClusters() {
  const fleet = await startSyncFleet({ contexts: (server) => ({ a: { server }, b: { server }, prod: { server } }) });
  const { client, syncSet, configMap, name, redis } = fleet;
  await fleet.writer();
  const resources = [
    configMap('{{ .Cluster.metadata.name }}', {}, { annotations: { 'projectsveltos.io/template': '' } }),
  ];
  const statusOn = async (on: string) => (await client.status(name)).find((it) => it.cluster.name === on);
  return {
    ...fleet,
    resources,
    statusOn,
    target: (targets: object, options: object = {}) =>
      client.submit(syncSet({ resources, ...targets }), { wait: true, ...options }),
    settledOn: (on: string) =>
      eventually(async () => ((await statusOn(on))?.status === 'Removing' ? false : statusOn(on))),
    moonsieve: (...args: string[]) => cli([...args, '--redis', redis.url]),
  };
}

describe('an edit that drops a cluster', () => {
  test('prunes nothing while a cluster that it added fails, and a correction takes the objects up again', async () => {
    const { target, settledOn, live, proxy } = await startTwoClusters();
    await target({ clusters: ['a'] });
    const [, planned] = await target({ clusters: ['typo'] }, { dryRun: true });
    expect(planned).toMatchObject({ status: 'Failed', plan: [{ action: 'Delete', outcome: 'Skipped' }] });
    for (const typo of ['typo', 'another-typo']) {
      await target({ clusters: [typo] });
      await eventually(async () =>
        expect(await settledOn('a')).toMatchObject({
          status: 'Failed',
          failureMessage: expect.stringMatching(
            `added ${typo}, which is Failed.*moonsieve remove SyncSet/.* --cluster a`,
          ),
        }),
      );
    }
    expect(await target({ clusters: ['a'] })).toMatchObject([{ status: 'Provisioned' }]);
    expect([await live(), proxy.requests(({ method, query }) => method === 'DELETE' && !query.has('dryRun'))]).toEqual([
      ['a'],
      [],
    ]);
  });

  test('prunes once the added cluster is Provisioned, and not before', async () => {
    const { target, statusOn, live, proxy } = await startTwoClusters();
    await target({ clusters: ['a'] });
    const refusal = proxy.on('/configmaps/b', { status: 503 });
    await target({ clusters: ['b'] });
    await eventually(async () => (await statusOn('a'))?.status === 'Failed');
    expect(await live()).toEqual(['a']);
    refusal.release();
    await eventually(async () => expect(await live()).toEqual(['b']));
  });

  test('never prunes if it leaves no target, also after a restore, and remove prunes at once', async () => {
    const fleet = await startTwoClusters();
    const { client, target, settledOn, live, name } = fleet;
    await client.addCluster('a', { labels: { env: 'dev' } });
    await target({ clusterSelector: 'env=dev' });
    await target({ clusterSelector: 'env=dve' });
    expect([await settledOn('a'), await live()]).toMatchObject([{ status: 'Failed', reason: 'Protected' }, ['a']]);

    const restored = await startTwoClusters();
    await restore(restored, await snapshot(fleet));
    await restored.client.submit(
      fleet.syncSet({ resources: fleet.resources, clusterSelector: 'env=dve', interval: '1s' }),
    );
    await restored.resultWhen(name, ({ reason, attempts = 0 }) => reason === 'Protected' && attempts > 1);
    expect(await live()).toEqual(['a']);
    expect([await client.remove(name, { clusters: ['a'], wait: true }), await live()]).toMatchObject([
      [{ status: 'Removed' }],
      [],
    ]);
  });

  test('prunes at once if it adds none and leaves one', async () => {
    const { target, settledOn, live } = await startTwoClusters();
    await target({ clusters: ['a', 'b'] });
    await target({ clusters: ['b'] });
    expect([await settledOn('a'), await live()]).toMatchObject([{ status: 'Removed' }, ['b']]);
  });
});

describe("a cluster's labels", () => {
  test('cluster add drops no label and no Sync set without --replace, and a dry run says what would go', async () => {
    const { client, target, moonsieve, live, name } = await startTwoClusters();
    await client.addCluster('a', { labels: { env: 'dev' } });
    await target({ clusterSelector: 'env=dev,!legacy' });
    for (const labels of [['-l', 'region=eu'], [], ['-l', 'env=prod'], ['-l', 'env=dev,legacy=yes']]) {
      const refused = await moonsieve('cluster', 'add', 'b', 'a', ...labels);
      expect(refused).toMatchObject({
        code: 2,
        stderr: expect.stringMatching(`SyncSet/${name} pruned.*cluster label.*--replace`),
      });
    }
    await expect(client.addCluster('a')).rejects.toMatchObject({ reason: 'Protected' });
    const planned = await moonsieve('cluster', 'add', 'a', '-l', 'region=eu', '--replace', '--dry-run');
    expect(planned.stdout).toBe(
      `a would be registered\n  would lose SyncSet/${name}, whose objects there would be pruned\n`,
    );
    expect([await client.listClusters(), await live()]).toEqual([[{ name: 'a', labels: { env: 'dev' } }], ['a']]);
    expect((await moonsieve('cluster', 'add', 'a', '-l', 'env=dev,region=eu')).stdout).toBe('a registered\n');
    expect((await moonsieve('cluster', 'add', 'a', '--replace')).stdout).toContain(`loses SyncSet/${name}`);
    await eventually(async () => expect(await live()).toEqual([]));
  });

  test('cluster label merges and removes single labels', async () => {
    const { client, target, moonsieve, live, name } = await startTwoClusters();
    await client.addCluster('a', { labels: { env: 'dev', old: 'yes' } });
    await target({ clusterSelector: 'env=dev' });
    const label = (...args: string[]) => moonsieve('cluster', 'label', ...args);
    expect((await label('a', 'region=eu', 'old-')).stdout).toBe('a has env=dev,region=eu\n');
    expect((await label('a', 'env-', '--dry-run')).stdout).toContain(
      `a would have region=eu\n  would lose SyncSet/${name}`,
    );
    expect(await label('a', 'env')).toMatchObject({ code: 2, stderr: 'error: "env" is neither KEY=VALUE nor KEY-\n' });
    expect(await label('b', 'env=dev')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no cluster is called b'),
    });
    expect([await client.listClusters(), await live()]).toEqual([
      [{ name: 'a', labels: { env: 'dev', region: 'eu' } }],
      ['a'],
    ]);
  });

  test('a restore of older labels takes no Sync set off the cluster', async () => {
    const fleet = await startTwoClusters();
    await fleet.client.addCluster('a');
    const file = await snapshot(fleet);
    await fleet.client.addCluster('a', { labels: { env: 'dev' } });
    await fleet.target({ clusterSelector: 'env=dev' });
    await restore(fleet, file, '--update');
    expect(await fleet.statusOn('a')).toMatchObject({ status: 'Provisioned' });
  });
});

test('a PersistentVolume is pruned only with allowPrune', async () => {
  const { writer, sync, configMap } = await startSyncFleet();
  await writer();
  const spec = { capacity: { storage: '1Gi' }, accessModes: ['ReadWriteOnce'], hostPath: { path: '/data' } };
  const volume = { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: uniqueName('volume') }, spec };
  await sync({ resources: [configMap('a'), volume] });
  const { inventory } = await sync({ resources: [configMap('a')], timeout: '1s' });
  expect(inventory?.at(-1)).toMatchObject({ actuation: 'Skipped', message: expect.stringContaining('allowPrune') });
  await cluster.patch(volume, { metadata: { finalizers: null } });
  await sync({ resources: [configMap('a')], allowPrune: ['PersistentVolume'] });
  await expect(cluster.get(volume)).rejects.toThrow(': 404');
});

test.each([
  ['an empty value', { b: '' }, 'key b'],
  ['a value of comments', { b: '# nothing\n---\n' }, 'key b'],
  ['an empty List', { b: '{"apiVersion": "v1", "kind": "List", "items": []}' }, 'key b'],
  ['a source without keys', {}, '/second'],
])('%s holds the prune, and taking it out does not', async (_title, data, named) => {
  const { writer, sync, configMap, put, namespace, live } = await startSyncFleet();
  await Promise.all([
    writer(),
    put('first', { a: JSON.stringify(configMap('a')) }),
    put('second', { b: JSON.stringify(configMap('b')) }),
  ]);
  const policyRefs = ['first', 'second'].map((name) => ({ kind: 'ConfigMap', namespace, name }));
  await sync({ policyRefs });
  await put('second', data);
  const held = {
    reason: 'Protected',
    failureMessage: expect.stringMatching(`${named},? holds no manifests.*EmptySet`),
  };
  expect([await sync({ policyRefs }), await live()]).toMatchObject([held, ['a', 'b', 'first', 'second']]);
  await sync({ policyRefs: policyRefs.slice(0, 1) });
  expect(await live()).toEqual(['a', 'first', 'second']);
});

describe('what holds objects of another set is not pruned', () => {
  // A worker lists every kind in a Namespace before it prunes it, and other test files add and delete kinds all the time.
  let own: Awaited<ReturnType<typeof startCluster>>;
  beforeAll(async () => {
    own = await startCluster();
    return () => own.stop();
  });

  const other = (resources: object[]) => ({
    apiVersion: 'moonsieve.dev/v1',
    kind: 'SyncSet',
    metadata: { name: 'other' },
    spec: { resources },
  });

  test.each(['tracked', 'annotated'])('a Namespace with an object that is only %s', async (known) => {
    const { writer, sync, configMap, client, name, proxy } = await startSyncFleet({ on: own });
    await writer();
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: uniqueName('shared') } };
    const theirs = configMap('theirs', {}, { namespace: namespace.metadata.name });
    const spec = { allowPrune: ['Namespace'], timeout: '1s' };
    await sync({ ...spec, resources: [namespace, configMap('a')] });
    await client.submit(other([theirs]), NOW);
    if (known === 'tracked') proxy.on(({ path }) => path.endsWith('/configmaps'), { status: 403 });
    else await client.remove('other', { orphan: true, wait: true });
    const message = expect.stringContaining(
      `ConfigMap ${namespace.metadata.name}/theirs of "SyncSet/other" would go with it`,
    );
    expect((await sync({ ...spec, resources: [configMap('a')] })).inventory?.at(-1)).toMatchObject({
      actuation: 'Skipped',
      message,
    });
    expect(await client.remove(name, NOW)).toMatchObject([{ reason: 'Protected', failureMessage: message }]);
    expect((await own.get(namespace)).metadata.deletionTimestamp).toBeUndefined();
  });

  test('a CRD', async () => {
    const { writer, sync, client, name, namespace } = await startSyncFleet({ on: own });
    const [{ apiVersion, kind, crd }] = await Promise.all([own.defineKind('Gadget'), writer()]);
    const resources = [{ ...crd, metadata: { name: crd.metadata.name }, status: undefined }];
    await sync({ resources, inventoryPolicy: 'AdoptIfNoInventory', allowPrune: ['CustomResourceDefinition'] });
    await client.submit(other([{ apiVersion, kind, metadata: { namespace, name: 'theirs' } }]), NOW);
    expect((await client.remove(name, NOW))[0]?.failureMessage).toContain(
      `Gadget ${namespace}/theirs of "SyncSet/other"`,
    );
  });
});

describe.each(['kubectl-client-side-apply', 'hive4-clustersync'])('on an object that %s applied', (manager) => {
  test.each([
    ['AdoptIfNoInventory', { a: '1', edited: '1' }],
    ['AdoptAndKeep', { a: '1', edited: '1', theirs: '1' }],
  ])('a field that leaves a set with %s is removed', async (inventoryPolicy, left) => {
    const { writer, sync, configMap, kubeconfig } = await startSyncFleet();
    const file = tempFile('before.json', JSON.stringify(configMap('a', { a: '1', b: '1', theirs: '1' })));
    const args = ['apply', '--kubeconfig', kubeconfig, '--field-manager', manager, '--validate=false', '-f', file];
    await Promise.all([
      writer(),
      promisify(execFile)(findProgram('kubectl') ?? 'kubectl', args, { env: { HOME: `${file}.home` } }),
    ]);
    await cluster.patch(configMap('a'), { data: { edited: '1' } });
    await sync({ inventoryPolicy, resources: [configMap('a', { a: '1', b: '1' })] });
    await sync({ inventoryPolicy, resources: [configMap('a', { a: '1' })] });
    const after = await cluster.get(configMap('a'));
    expect(after.data).toEqual(left);
    await sync({ inventoryPolicy, resources: [configMap('a', { a: '1' })] });
    expect((await cluster.get(configMap('a'))).metadata.resourceVersion).toBe(after.metadata.resourceVersion);
  });
});
