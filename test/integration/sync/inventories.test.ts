import { expect, test } from 'vitest';
import { cluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { isWrite, NOW, startSyncFleet } from '../../support/sync.ts';

/** A set that applied `a` and `b`, and of which Redis knows nothing. */
async function forgotten() {
  const fleet = await startSyncFleet();
  await fleet.writer();
  const saved = await fleet.sync({ resources: ['a', 'b'].map((name) => fleet.configMap(name)) });
  await fleet.client.removeCluster('prod');
  return { ...fleet, saved, inventories: [saved] };
}

test('an inventory that is handed back prunes only what the set still owns', async () => {
  const { client, syncSet, configMap, live, saved, put } = await forgotten();
  await put('foreign');
  const [row] = saved.inventory ?? [];
  const inventory = [...(saved.inventory ?? []), { ...row!, name: 'foreign', uid: undefined }];
  const options = { ...NOW, inventories: [{ cluster: 'prod', inventory }] };
  for (let round = 0; round < 2; round++) {
    const results = await client.submit(syncSet({ resources: [configMap('a')] }), options);
    expect(results).toMatchObject([{ status: 'Provisioned', inventory: [{ name: 'a' }] }]);
    expect(await live()).toEqual(['a', 'foreign']);
  }
});

test('a run that is under way cannot drop what is handed back', async () => {
  const { client, syncSet, configMap, live, inventories, proxy } = await forgotten();
  const set = syncSet({ resources: [configMap('c')] });
  const held = proxy.on(isWrite, { hold: true, times: 1 });
  await client.submit(set, { clusters: ['prod'] });
  await eventually(() => held.hits > 0);
  await client.submit(set, { inventories });
  held.release();
  await eventually(async () => expect(await live()).toEqual(['c']));
});

test('a cluster that is no target takes its inventory for a remove to prune, unless only its registration is missing', async () => {
  const { client, syncSet, configMap, live, inventories } = await forgotten();
  const set = syncSet({ clusterSelector: 'env=prod', resources: [configMap('a')] });
  expect(await client.submit(set, { wait: true, inventories })).toEqual([]);
  await cluster.get(configMap('b'));
  await client.addCluster('prod', { labels: { env: 'dev' } });
  expect(await client.submit(set, { wait: true, inventories })).toMatchObject([{ reason: 'Protected' }]);
  await cluster.get(configMap('b'));
  expect(await client.remove(set.metadata.name, { wait: true })).toMatchObject([{ status: 'Removed' }]);
  expect(await live()).toEqual([]);
});

test('inventories are refused for anything but one SyncSet that is stored', async () => {
  const { client, syncSet, selection } = await startSyncFleet();
  const options = { clusters: ['prod'], inventories: [] };
  const refusal = { reason: 'Invalid', message: expect.stringContaining('options.inventories') };
  await expect(client.submit(selection('s'), options)).rejects.toMatchObject(refusal);
  await expect(client.submit([syncSet({}), syncSet({}, { name: 'b' })], options)).rejects.toMatchObject(refusal);
  await expect(client.submit(syncSet({}), { ...options, dryRun: true })).rejects.toMatchObject(refusal);
  const inventories = [{ cluster: 'prod', inventory: [{ name: 'a' } as never] }];
  await expect(client.submit(syncSet({}), { ...options, inventories })).rejects.toMatchObject(refusal);
  expect(await client.status()).toEqual([]);
});
