import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { action, isWrite, itemsOf, startActions } from '../../support/actions.ts';
import { cluster, startCluster } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { advanceClock, DELETING, writing } from '../../support/writes.ts';

const JUNK = { labelFilters: [{ key: 'junk', operation: 'Equal', value: 'yes' }] };

/** Returns the ConfigMaps that no other object names in its `uses` label. */
const UNUSED = `function evaluate()
  local used, unused = {}, {}
  for _, it in ipairs(resources) do
    if it.metadata.labels and it.metadata.labels.uses then used[it.metadata.labels.uses] = true end
  end
  for _, it in ipairs(resources) do
    if it.kind == "ConfigMap" and not used[it.metadata.name] then table.insert(unused, {resource = it}) end
  end
  return {resources = unused}
end`;

describe.each(Object.entries(DELETING))('a delete by %s', (_way, build) => {
  async function start(...options: Parameters<typeof startActions>) {
    const fleet = await startActions(...options);
    const { namespace, selector, run } = fleet;
    const user = (name: string, uses: string, metadata: object = {}) =>
      cluster.apply({
        apiVersion: 'v1',
        kind: 'ServiceAccount',
        metadata: { namespace, name, labels: { uses }, ...metadata },
      });
    const unused = (users: object = {}) => ({
      resourceSelectors: [selector(), selector({ kind: 'ServiceAccount', ...users })],
      aggregatedSelection: UNUSED,
    });
    const remove = (...args: Parameters<typeof build>) => run(build(...args), writing(build(...args)));
    return { ...fleet, user, unused, remove, junk: { resourceSelectors: [selector(JUNK)] } };
  }

  test('fails on a kind that is not served, unless its selector is optional', async () => {
    const { remove, unused, put, names } = await start();
    await put('a');
    const cronJobs = { group: 'batch', version: 'v1beta1', kind: 'CronJob' };
    const failure = { reason: 'KindNotServed', failureMessage: expect.stringContaining('optional: true') };
    expect([await remove(unused(cronJobs)), await names()]).toMatchObject([failure, ['a']]);
    expect(itemsOf(await remove(unused({ ...cronJobs, optional: true })))).toEqual(['a Succeeded']);
  });

  test('fails on a namespace of users that does not exist, unless its selector is optional', async () => {
    const { remove, unused, put, names } = await start();
    await put('a');
    const failure = { reason: 'NotFound', failureMessage: expect.stringMatching(/namespace mistyped.*optional: true/) };
    expect([await remove(unused({ namespace: 'mistyped' })), await names()]).toMatchObject([failure, ['a']]);
    expect(itemsOf(await remove(unused({ namespace: 'mistyped', optional: true })))).toEqual(['a Succeeded']);
  });

  test('takes an empty namespace of users at its word', async () => {
    const { remove, unused, put } = await start();
    await put('a');
    expect(itemsOf(await remove(unused({ kind: 'Pod', namespace: 'kube-node-lease' })))).toEqual(['a Succeeded']);
  });

  test('counts a terminating object as a user, and does not write to one', async () => {
    const { remove, unused, put, drop, user, namespace } = await start();
    const finalizers = ['example.com/hold'];
    await Promise.all([put('free'), put('used')]);
    await cluster.delete(await user('leaving', 'used', { finalizers }));
    await cluster.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: 'going', finalizers } });
    await drop('going');
    expect(itemsOf(await remove(unused()))).toEqual(['free Succeeded']);
  });

  test('takes maxPercentage of the kind that it writes', async () => {
    const { remove, unused, put, user, names } = await start();
    await Promise.all([put('a'), put('b'), ...Array.from({ length: 20 }, (_, n) => user(`user-${n}`, 'b'))]);
    const refused = await remove(unused(), { blastRadiusLimit: { maxPercentage: 20 } });
    expect([refused.failureMessage, await names()]).toEqual([
      expect.stringContaining('1 of 2 objects of kind ConfigMap'),
      ['a', 'b'],
    ]);
    expect(itemsOf(await remove(unused(), { blastRadiusLimit: { maxPercentage: 50 } }))).toEqual(['a Succeeded']);
  });

  test('judges again an object that changed while its request was on the way', async () => {
    const { remove, junk, put, proxy, names } = await start();
    await Promise.all([put('edited', {}, { junk: 'yes' }), put('saved', {}, { junk: 'yes' })]);
    const held = proxy.on(isWrite, { hold: true });
    const running = remove(junk);
    await eventually(() => held.hits === 2);
    await Promise.all([put('edited', { more: 'data' }, { junk: 'yes' }), put('saved', {}, { junk: 'no' })]);
    held.release();
    expect([itemsOf(await running), await names()]).toEqual([['edited Succeeded', 'saved Skipped'], ['saved']]);
  });

  test('keeps an optional selector optional when it judges one object again', async () => {
    const { remove, selector, put, proxy } = await start();
    await put('edited', {}, { junk: 'yes' });
    const held = proxy.on(isWrite, { hold: true });
    const unserved = selector({ ...JUNK, version: 'v1beta1', optional: true });
    const running = remove({
      resourceSelectors: [selector({ ...JUNK, kind: 'ServiceAccount' }), selector(JUNK), unserved],
    });
    await eventually(() => held.hits === 1);
    await put('edited', { more: 'data' }, { junk: 'yes' });
    held.release();
    expect(itemsOf(await running)).toEqual(['edited Succeeded']);
  });

  test('spares an object that stopped matching between a refusal and the next submit', async () => {
    const { remove, junk, put, proxy, names } = await start();
    await Promise.all([put('a', {}, { junk: 'yes' }), put('b', {}, { junk: 'yes' })]);
    proxy.on('/configmaps/a', { status: 403, times: 1 });
    expect(itemsOf(await remove(junk))).toEqual(['a Failed', 'b Succeeded']);
    await put('a', {}, { junk: 'no' });
    expect([itemsOf(await remove(junk)), await names()]).toEqual([['a Skipped', 'b Succeeded'], ['a']]);
  });

  test('spares an unchanged object that gained a user between a refusal and the next submit', async () => {
    const { remove, unused, put, user, proxy, names } = await start();
    await Promise.all([put('a'), put('b')]);
    proxy.on('/configmaps/a', { status: 403, times: 1 });
    await remove(unused());
    await user('new', 'a');
    expect([itemsOf(await remove(unused())), await names()]).toEqual([['a Skipped', 'b Succeeded'], ['a']]);
  });

  test('spares an object that was created while it waited for a worker that may write', async () => {
    const { remove, junk, put, worker, first, resultWhen, names } = await start({ allowWrites: false });
    await put('before', {}, { junk: 'yes' });
    expect((await remove(junk)).reason).toBe('WritesDisabled');
    await first?.close();
    // The API server stamps an object to the second.
    await sleep(1100);
    await put('after', {}, { junk: 'yes' });
    await worker({ allowWrites: true });
    const result = await resultWhen('x', ({ status }) => status === 'Provisioned');
    expect([itemsOf(result), await names()]).toEqual([['after Skipped', 'before Succeeded'], ['after']]);
  });

  test('lapses if it has not begun within an hour, until it is submitted again', async () => {
    const { client, remove, junk, put, worker, redis, resultWhen, names } = await start(false);
    await put('a', {}, { junk: 'yes' });
    await client.submit(build(junk), writing(build(junk)));
    await advanceClock(redis.url, 3_601_000);
    await worker({ allowWrites: true });
    const lapsed = await resultWhen('x', ({ status }) => status !== 'Provisioning');
    expect([lapsed.failureMessage, await names()]).toEqual([expect.stringMatching(/lapsed.*submit it again/), ['a']]);
    expect(itemsOf(await remove(junk))).toEqual(['a Succeeded']);
  });

  test("deletes a Job's Pods with it", async () => {
    const { remove, selector, namespace } = await start({}, { on: withControllers });
    const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image: 'none' }] } };
    await withControllers.apply({
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { namespace, name: 'job' },
      spec: { template },
    });
    const countPods = async () =>
      (await withControllers.request('GET', `/api/v1/namespaces/${namespace}/pods`)).items.length;
    await eventually(async () => (await countPods()) === 1);
    await remove({ resourceSelectors: [selector({ group: 'batch', kind: 'Job' })] });
    await eventually(async () => expect(await countPods()).toBe(0));
  });
});

let withControllers: Awaited<ReturnType<typeof startCluster>>;
beforeAll(async () => {
  withControllers = await startCluster({ controllers: true });
});
afterAll(() => withControllers?.stop());

test.each([
  ['Delete', {}],
  ['Patch', { patch: 'data: {key: patched}' }],
])('a %s of one object spares one that was created while it waited', async (actionType, kube) => {
  const { client, named, put, worker, resultWhen, writes } = await startActions(false);
  await client.submit(named(actionType, kube));
  await sleep(1100);
  await put('a');
  await worker({ allowWrites: true });
  const { failureMessage } = await resultWhen('x', ({ status }) => status !== 'Provisioning');
  expect([failureMessage, writes()]).toEqual([
    expect.stringContaining('was created after the Action was submitted'),
    [],
  ]);
});

test('only a Create follows its clusterSelector to a later cluster, and a Delete leaves one that stops matching', async () => {
  const { client, named, create } = await startActions(false);
  const selecting = ({ spec }: { spec: object }, name: string) => ({
    ...action({ ...spec, clusters: undefined, clusterSelector: 'env=dev' }),
    metadata: { name },
  });
  const targets = async (name: string) => (await client.status(name)).map((it) => `${it.cluster.name} ${it.status}`);
  await client.addCluster('early', { labels: { env: 'dev' } });
  await client.submit([selecting(named('Delete'), 'delete'), selecting(create(), 'create')]);
  await client.addCluster('late', { labels: { env: 'dev' } });
  expect(await targets('delete')).toEqual(['early Provisioning']);
  expect(await targets('create')).toEqual(['early Provisioning', 'late Provisioning']);
  await client.addCluster('early', { labels: { env: 'prod' } });
  expect(await targets('delete')).toEqual(['early Removing']);
});

test('an Update keeps the finalizers and owners that its template does not mention', async () => {
  const { run, template, put, read, namespace } = await startActions();
  const { metadata: owner } = await put('owner');
  const kept = {
    finalizers: ['example.com/hold'],
    ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'owner', uid: owner.uid }],
  };
  await cluster.apply({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace, name: 'a', ...kept },
    data: { old: '1' },
  });
  await run(action({ actionType: 'Update', kube: { namespace, template: template() } }));
  const { metadata, data } = await read('a');
  expect([metadata, data]).toEqual([expect.objectContaining(kept), { key: 'value' }]);
});

test('maxPercentage is of the namespaces that an Action may write to, although its script reads them all', async () => {
  const { run, put, namespace, names } = await startActions();
  const labels = { [namespace]: 'yes' };
  const elsewhere = await cluster.namespace();
  await put('a', {}, labels);
  for (const name of ['b', 'c'])
    await cluster.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: elsewhere, name, labels } });
  const everything = {
    resourceSelectors: [{ version: 'v1', kind: 'ConfigMap', selector: { matchLabels: labels } }],
    aggregatedSelection: 'function evaluate(resources) return {resources = resources} end',
  };
  const { failureMessage } = await run(
    action({ actionType: 'Delete', ...everything, namespaces: [namespace], blastRadiusLimit: { maxPercentage: 50 } }),
  );
  expect([failureMessage, await names()]).toEqual([expect.stringContaining('1 of 1 objects of kind ConfigMap'), ['a']]);
});
