import { expect, test } from 'vitest';
import { cluster, uniqueName } from '../../support/cluster.ts';
import { isWrite, NOW, startSyncFleet } from '../../support/sync.ts';

/** Every context is the management cluster. */
async function start() {
  const contexts = (server: string) => ({ prod: { server }, one: { server }, two: { server } });
  const fleet = await startSyncFleet({ contexts });
  const { configMap, namespace } = fleet;
  await fleet.writer();
  return {
    ...fleet,
    offer: (...objects: object[]) => {
      const all = objects.map((it) => JSON.stringify(it)).join('\n---\n');
      return cluster.apply(configMap('source', { all }, { annotations: { 'projectsveltos.io/template': '' } }));
    },
    from: (deploymentType: string) => ({
      policyRefs: [{ kind: 'ConfigMap', namespace, name: 'source', deploymentType }],
    }),
  };
}

test("nothing is written or pruned in the management cluster if the target's part is invalid", async () => {
  const { sync, offer, from, configMap, proxy } = await start();
  const faults = {
    Invalid: { resources: [configMap('a', {}, { namespace: undefined })] },
    KindNotServed: { resources: [{ ...configMap('a'), kind: 'ConfigMpa' }] },
  };
  await offer(configMap('old'));
  expect((await sync({ ...from('Local'), ...faults.Invalid })).reason).toBe('Invalid');
  expect(proxy.requests(isWrite)).toEqual([]);
  await sync(from('Local'));
  const writes = proxy.requests(isWrite).length;
  await offer(configMap('new'));
  for (const [reason, spec] of Object.entries(faults)) {
    for (const type of ['Local', 'Remote']) expect((await sync({ ...from(type), ...spec })).reason).toBe(reason);
  }
  expect(proxy.requests(isWrite)).toHaveLength(writes);
});

test("Local content is pruned only once the target's part has succeeded", async () => {
  const { sync, offer, from, configMap, live, namespace } = await start();
  await offer(configMap('old'));
  await sync(from('Local'));
  await offer(configMap('new'));
  const unready = {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { namespace, name: 'a' },
  };
  const health = [{ group: 'policy', kind: unready.kind, script: 'return {status = "Progressing"}' }];
  const failing = {
    Rejected: { resources: [configMap('a', { 'not a key': '' })] },
    NotFound: { patches: [{ apiVersion: 'v1', kind: 'ConfigMap', namespace, name: 'absent', patch: '{}' }] },
    Timeout: { resources: [unready], health, wait: true, timeout: '1s' },
  };
  for (const [reason, spec] of Object.entries(failing)) {
    expect((await sync({ ...from('Local'), ...spec })).reason).toBe(reason);
    expect(await live()).toEqual(['new', 'old', 'source']);
  }
  expect(await sync(from('Local'))).toMatchObject({ status: 'Provisioned', localInventory: [{ name: 'new' }] });
  expect(await live()).toEqual(['new', 'source']);
});

test.each([[['prod']], [['one', 'two']]])(
  'an object that moves between Local and Remote on %j is kept',
  async (clusters) => {
    const { client, syncSet, offer, from, configMap, name, live } = await start();
    await offer(configMap('a'));
    const set = (type: string) => syncSet({ ...from(type), clusters });
    await client.submit(set('Local'), { wait: true });
    const { uid } = (await cluster.get(configMap('a'))).metadata;
    for (const type of ['Remote', 'Local']) {
      const planned = await client.submit(set(type), { dryRun: true });
      expect(planned[0]?.plan?.map(({ action }) => action)).toEqual(['Unchanged', 'Forget']);
      expect(await client.submit(set(type), { wait: true })).toMatchObject(
        clusters.map(() => ({ status: 'Provisioned' })),
      );
      expect((await cluster.get(configMap('a'))).metadata.uid).toBe(uid);
    }
    await client.remove(name, { wait: true });
    expect(await live()).toEqual(['source']);
  },
);

test('of two targets that render one object differently, the later fails until the first lets go', async () => {
  const { client, syncSet, offer, from, configMap, name } = await start();
  const submit = () => client.submit(syncSet({ ...from('Local'), clusters: ['one', 'two'] }), { wait: true });
  const read = async () => (await cluster.get(configMap('a'))).data.k;
  const own = configMap('for-{{ .Cluster.metadata.name }}');

  await offer(configMap('a', { k: '{{ .Cluster.metadata.name }}' }));
  const results = await submit();
  const first = await read();
  expect(results.filter(({ reason }) => reason)).toMatchObject([
    { reason: 'Conflict', failureMessage: expect.stringContaining(`different content for it for cluster ${first}`) },
  ]);
  await submit();
  expect(await read()).toBe(first);

  for (const k of ['same', 'edited']) {
    await offer(configMap('a', { k }), own);
    expect(await submit()).toMatchObject([{ status: 'Provisioned' }, { status: 'Provisioned' }]);
    expect(await read()).toBe(k);
  }

  await offer(configMap('a', { k: '{{ .Cluster.metadata.name }}' }));
  expect((await submit()).filter(({ reason }) => reason === 'Conflict')).toHaveLength(1);
  const second = first === 'one' ? 'two' : 'one';
  for (const options of [{ dryRun: true }, { wait: true }]) {
    const edited = await client.submit(syncSet({ ...from('Local'), clusters: [second] }), options);
    expect(edited.filter(({ reason }) => reason)).toEqual([]);
  }
  expect(await read()).toBe(second);
  await client.remove(name, { wait: true });
});

test('a set with a namespace keeps its Local content there, unless it says otherwise', async () => {
  const { client, syncSet, offer, from, configMap, namespace, proxy } = await start();
  const sync = async (spec = {}) =>
    (await client.submit(syncSet({ ...from('Local'), ...spec }, { namespace }), NOW))[0];
  const role = (metadata = {}) => ({
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRole',
    metadata: { name: uniqueName('role'), ...metadata },
  });
  for (const outside of [configMap('a', {}, { namespace: 'kube-system' }), role(), role({ namespace })]) {
    await offer(configMap('inside'), outside);
    expect(await sync()).toMatchObject({
      reason: 'Invalid',
      failureMessage: expect.stringContaining('management cluster'),
    });
  }
  expect(proxy.requests(isWrite)).toEqual([]);
  expect((await sync({ allNamespaces: true }))?.status).toBe('Provisioned');
  await offer(configMap('inside'));
  expect((await sync())?.status).toBe('Provisioned');
});
