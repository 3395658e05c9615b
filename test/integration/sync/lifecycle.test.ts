import { expect, test } from 'vitest';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { isWrite, NOW, rowsOf, startSyncFleet } from '../../support/sync.ts';

test('a set is applied, pruned and removed, and its result and the feed say so', async () => {
  const { client, writer, sync, configMap, live, name, namespace, feed } = await startSyncFleet();
  await writer();
  const first = await sync({ resources: [configMap('a'), configMap('b')] });
  const { metadata } = await cluster.get(configMap('a'));
  expect(metadata.annotations).toEqual({
    'config.k8s.io/owning-inventory': `SyncSet/${name}`,
    'projectsveltos.io/deployed-by-sveltos': 'true',
  });
  expect(first).toMatchObject({ status: 'Provisioned', observedHash: first.hash });
  expect(first.inventory?.[0]).toEqual({
    group: '',
    version: 'v1',
    kind: 'ConfigMap',
    resource: 'configmaps',
    namespace,
    name: 'a',
    uid: metadata.uid,
    strategy: 'Apply',
    actuation: 'Succeeded',
    reconcile: 'Succeeded',
  });
  const conditions = [{ type: 'ApplySuccess', status: 'True', reason: 'ApplySucceeded' }];
  expect(first.syncSetInstance).toMatchObject({
    spec: {
      clusterDeploymentRef: { name: 'prod' },
      syncSetRef: { name },
      resourceApplyMode: 'Sync',
      syncSetHash: first.hash,
    },
    status: { applied: true, resources: ['a', 'b'].map((it) => ({ name: it, resource: 'configmaps', conditions })) },
  });

  expect((await sync({ resources: [configMap('a'), configMap('b')] })).resultHash).toBe(first.resultHash);
  expect(rowsOf(await sync({ resources: [configMap('a')] }))).toEqual(['a Apply Succeeded']);
  expect(await live()).toEqual(['a']);
  expect(await client.remove(name, { wait: true })).toMatchObject([{ status: 'Removed', inventory: [] }]);
  expect(await live()).toEqual([]);
  expect((await feed()).map(({ type }) => type)).toEqual(['Changed', 'Changed', 'Removed']);
});

test('Upsert deletes nothing, also after the set was in Sync mode', async () => {
  const { client, writer, sync, configMap, live, name } = await startSyncFleet();
  await writer();
  await sync({ resources: [configMap('a'), configMap('b')] });
  await sync({ resources: [configMap('a')], resourceApplyMode: 'Upsert' });
  expect(await client.remove(name, { wait: true })).toMatchObject([{ status: 'Removed' }]);
  expect(await live()).toEqual(['a', 'b']);
});

test('drift is repaired on the interval, beside a selection on its own, and a JSON patch runs once', async () => {
  const { client, writer, sync, configMap, put, drop, selection, namespace, resultWhen } = await startSyncFleet();
  await Promise.all([writer(), cluster.apply(configMap('patched', {}, { finalizers: ['test.dev/a'] }))]);
  const patch = '[{"op": "add", "path": "/metadata/finalizers/-", "value": "test.dev/b"}]';
  const patches = [{ apiVersion: 'v1', kind: 'ConfigMap', namespace, name: 'patched', patchType: 'json', patch }];
  await client.submit(selection('seen', { name: 'late' }, { interval: '500ms' }), NOW);
  const result = await sync({ resources: [configMap('a', { k: 'v' })], patches, interval: '500ms' });
  expect(result.syncSetInstance?.status.patches).toMatchObject([
    { name: 'patched', conditions: [{ type: 'ApplySuccess' }] },
  ]);
  for (const drift of [() => put('a', { k: 'drifted' }), () => drop('a')]) {
    await drift();
    await eventually(async () => (await cluster.get(configMap('a'))).data.k === 'v');
  }
  await put('late');
  await resultWhen('seen', ({ matches }) => matches?.length === 1);
  expect((await cluster.get(configMap('patched'))).metadata.finalizers).toEqual(['test.dev/a', 'test.dev/b']);
});

test('a worker that only reads writes nothing and says why, until one that may write takes over', async () => {
  const { client, worker, writer, sync, syncSet, configMap, proxy, name, resultWhen, feed } = await startSyncFleet();
  const reader = await worker();
  const spec = { resources: [configMap('a')] };
  const refusal = {
    status: 'Failed',
    reason: 'WritesDisabled',
    failureMessage: expect.stringContaining('--allow-writes'),
  };
  expect(await sync(spec)).toMatchObject({ ...refusal, syncSetInstance: { status: { applied: false } } });
  expect(await client.submit(syncSet(spec), { dryRun: true })).toMatchObject([refusal]);
  expect(proxy.requests()).toEqual([]);
  await reader.close();
  const second = await writer();
  await resultWhen(name, ({ status }) => status === 'Provisioned');
  expect((await feed()).map(({ type }) => type)).toEqual(['Failed', 'Recovered', 'Changed']);

  await Promise.all([second.close(), worker()]);
  proxy.reset();
  expect(await client.remove(name, { wait: true })).toMatchObject([{ ...refusal, inventory: [{ name: 'a' }] }]);
  expect(await client.remove(name, { wait: true, orphan: true })).toMatchObject([{ status: 'Removed' }]);
  expect(proxy.requests()).toEqual([]);
});

test('an invalid set writes nothing, and loses nothing of the inventory', async () => {
  const { writer, sync, configMap, proxy, live, namespace } = await startSyncFleet();
  await writer();
  await sync({ resources: [configMap('a')] });
  proxy.reset();
  const fine = configMap('b');
  const unknown = await sync({ resources: [fine, { ...fine, apiVersion: 'no.test/v1', kind: 'Nope' }] });
  expect(unknown).toMatchObject({
    reason: 'KindNotServed',
    syncSetInstance: { status: { conditions: [{ type: 'UnknownObject', reason: 'UnknownObjectFound' }] } },
  });
  const faults = [
    ['Invalid', { resources: [fine, { ...fine, metadata: { name: 'c' } }] }],
    ['Invalid', { patches: [{ apiVersion: 'v1', kind: 'ConfigMap', namespace, name: 'a', patch: '{' }] }],
    ['NotFound', { policyRefs: [{ kind: 'ConfigMap', namespace, name: 'missing' }] }],
    ['LuaError', { wait: true, health: [{ kind: 'ConfigMap', script: 'if' }] }],
    ['Protected', { resources: [] }],
  ] as const;
  for (const [reason, spec] of faults) {
    expect(await sync({ resources: [fine], ...spec })).toMatchObject({ reason, inventory: [{ name: 'a' }] });
  }
  expect(proxy.requests(isWrite)).toEqual([]);
  await sync({ resources: [fine] });
  expect(await live()).toEqual(['b']);
});

test('Removed means gone: not on a 403, nor while a finalizer holds, and a submit in between keeps the inventory', async () => {
  const { client, writer, sync, configMap, proxy, live, name, resultWhen } = await startSyncFleet();
  await writer();
  await sync({ resources: [configMap('a'), configMap('b')] });
  const forbidden = proxy.on(({ method }) => method === 'DELETE', { status: 403 });
  const [refused] = await client.remove(name, { wait: true });
  expect(refused).toMatchObject({ status: 'Failed', reason: 'Forbidden' });
  expect(refused?.syncSetInstance?.status.resources[0]?.conditions).toMatchObject([{ type: 'DeletionFailed' }]);
  forbidden.release();
  await sync({ resources: [configMap('a')] });
  expect(await live()).toEqual(['a']);

  await cluster.patch(configMap('a'), { metadata: { finalizers: ['test.dev/hold'] } });
  const removal = client.remove(name, { wait: true });
  await resultWhen(
    name,
    ({ status, inventory }) => status === 'Removing' && /hold/.test(inventory?.[0]?.message ?? ''),
  );
  await cluster.patch(configMap('a'), { metadata: { finalizers: null } });
  expect(await removal).toMatchObject([{ status: 'Removed' }]);
  expect(await live()).toEqual([]);
});

test('a cluster that stops matching is pruned, and one that leaves the registry is only forgotten', async () => {
  const { client, writer, syncSet, configMap, live, name, resultWhen, proxy } = await startSyncFleet();
  await Promise.all([writer(), client.submit(syncSet({ resources: [configMap('a')], clusterSelector: 'env=prod' }))]);
  for (const [env, status, names] of [
    ['prod', 'Provisioned', ['a']],
    ['test', 'Removed', []],
    ['prod', 'Provisioned', ['a']],
  ] as const) {
    await client.addCluster('prod', { labels: { env }, replace: true });
    await resultWhen(name, (result) => result.status === status);
    expect(await live()).toEqual(names);
  }
  proxy.reset();
  await client.removeCluster('prod');
  expect([await client.status(name), await live(), proxy.requests()]).toEqual([[], ['a'], []]);
});

test('an object that moves to another set ends up there, whichever set runs first', async () => {
  const { client, writer, syncSet, configMap, live, name, resultWhen } = await startSyncFleet();
  await writer();
  const sets = (holder: string) =>
    ['1', '2'].map((id) =>
      syncSet({ resources: [configMap(id), ...(id === holder ? [configMap('moved')] : [])] }, { name: name + id }),
    );
  for (const holder of ['1', '2', '1']) {
    await client.submit(sets(holder), NOW);
    await resultWhen(name + holder, ({ status }) => status === 'Provisioned');
    expect(await live()).toEqual(['1', '2', 'moved']);
    const { annotations } = (await cluster.get(configMap('moved'))).metadata;
    expect(annotations['config.k8s.io/owning-inventory']).toBe(`SyncSet/${name}${holder}`);
  }
});

test('removing a set does not take its Namespace along unasked', async () => {
  const { client, writer, sync, namespace, name } = await startSyncFleet();
  await writer();
  const own = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: `${namespace}-own` } };
  await sync({ resources: [own] });
  expect(await client.remove(name, { wait: true })).toMatchObject([{ status: 'Failed', reason: 'Protected' }]);
  expect((await cluster.get(own)).metadata.deletionTimestamp).toBeUndefined();
  await sync({ resources: [own], allowPrune: ['Namespace'] });
  await client.remove(name);
  await eventually(async () => Boolean((await cluster.get(own)).metadata.deletionTimestamp));
});

test('a tenant writes with its own rights, and the inventory outlives a change of identity', async () => {
  const { writer, sync, configMap, live, namespace } = await startSyncFleet();
  await writer();
  await sync({ resources: [configMap('a')] });
  const labels = {
    'projectsveltos.io/serviceaccount-name': 'dev',
    'projectsveltos.io/serviceaccount-namespace': namespace,
  };
  expect(await sync({ resources: [configMap('b')] }, { labels })).toMatchObject({ reason: 'Forbidden' });
  expect(await live()).toEqual(['a']);
  const verbs = ['get', 'create', 'patch', 'delete'];
  await cluster.grant(`system:serviceaccount:projectsveltos:${namespace}--dev`, {
    resources: ['configmaps'],
    verbs,
    namespace,
  });
  expect(await sync({ resources: [configMap('b')] }, { labels })).toMatchObject({ status: 'Provisioned' });
  expect(await live()).toEqual(['b']);
});

test('a run that may no longer save its inventory writes nothing more', async () => {
  const { client, writer, syncSet, configMap, proxy, live, namespace } = await startSyncFleet();
  await writer();
  const annotations = { 'config.kubernetes.io/depends-on': `/namespaces/${namespace}/ConfigMap/a` };
  const held = proxy.on('/configmaps/a', { hold: true });
  await client.submit(syncSet({ resources: [configMap('a'), configMap('b', {}, { annotations })] }), {
    clusters: ['prod'],
  });
  await eventually(() => held.hits === 1);
  await client.removeCluster('prod');
  held.release();
  // A cluster has one write job at a time, so this one runs after the other has ended.
  await client.submit(syncSet({ resources: [configMap('c')] }, { name: namespace }), NOW);
  expect(await live()).toEqual(['a', 'c']);
});
