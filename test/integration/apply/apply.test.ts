import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import type { ObjectApi } from '../../../src/kube/objects.ts';
import { toObjectRef } from '../../../src/model/object.ts';
import { cluster, uniqueName } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { type Proxy, startProxy } from '../../support/proxy.ts';
import { configMap, connect, DEPENDS_ON, namespaceOf, newSet, OWNER, summary, widgets } from './sets.ts';

let proxy: Proxy;
let api: ObjectApi;
let ns: string;
const writes = () => proxy.requests(({ method, query }) => method !== 'GET' && !query.has('dryRun'));

beforeAll(async () => {
  proxy = await startProxy();
});
afterAll(() => proxy.stop());
beforeEach(async () => {
  proxy.reset();
  api = connect(cluster, { server: proxy.url });
  ns = await cluster.namespace();
});

describe('applying', () => {
  test('creates, marks and tracks an object with one request a sync, after saving its row', async () => {
    const set = newSet(api);
    const saves: unknown[] = [];
    const save = async ({ objects }: any) => void saves.push([objects[0].actuation, writes().length]);
    const result = await set.once([configMap(ns, 'a')], {}, { save });
    const { metadata } = await cluster.get(configMap(ns, 'a'));
    expect(saves).toEqual([
      ['Pending', 0],
      ['Succeeded', 1],
    ]);
    expect(summary(await set.once([configMap(ns, 'a')]))).toEqual(['Unchanged a Succeeded']);
    expect(proxy.requests('/configmaps')).toHaveLength(2);
    expect(metadata.annotations).toEqual({ [OWNER]: set.owner, 'projectsveltos.io/deployed-by-sveltos': 'true' });
    expect(result).toMatchObject({ state: 'Done', inventory: set.inventory() });
    expect(set.inventory().objects).toMatchObject([
      { group: '', kind: 'ConfigMap', name: 'a', strategy: 'Apply', reconcile: 'Succeeded', uid: metadata.uid },
    ]);
  });

  test("repairs drift and deletion, drops what was taken out, and keeps others' fields", async () => {
    const set = newSet(api);
    const [a, b, c] = [configMap(ns, 'a', { x: '1' }), configMap(ns, 'b'), configMap(ns, 'c')];
    await set.once([configMap(ns, 'a', { x: '1', old: '1' }), b, c]);
    await cluster.patch(a, { data: { x: 'drifted', theirs: '1' } });
    await cluster.delete(b);
    expect(summary(await set.once([a, b, c]))).toEqual([
      'Update a Succeeded',
      'Create b Succeeded',
      'Unchanged c Succeeded',
    ]);
    expect((await cluster.get(a)).data).toEqual({ x: '1', theirs: '1' });
  });

  test('a Namespace, a CRD and its resource can share a set, in any order', async () => {
    const [{ crd, widget }, name] = [widgets(), uniqueName('new')];
    const result = await newSet(api).settle([widget(name, 'w'), crd, namespaceOf(name)]);
    expect(result.state).toBe('Done');
    expect(result.inventory.objects[2]).toMatchObject({ name: 'w', resource: 'widgets', generation: 1 });
  });

  test('takes an object too large for a last-applied annotation, odd characters, and a dump of another cluster', async () => {
    const big = configMap(ns, 'big', { text: 'x'.repeat(600_000), odd: '\u0085\u007f\u2028🌙' });
    const dumped = { ...big, metadata: { ...big.metadata, uid: 'other', resourceVersion: '7', managedFields: [{}] } };
    expect((await newSet(api).once([dumped])).state).toBe('Done');
    expect((await cluster.get(big)).data).toEqual(big.data);
  });

  test('a key dropped from stringData leaves the Secret, and a refusal does not quote it', async () => {
    const set = newSet(api);
    const secret = (stringData: object) => ({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace: ns, name: 's' },
      stringData,
    });
    await set.once([secret({ a: 'hunter2', b: '2' })]);
    await set.once([secret({ a: 'hunter2' })]);
    expect((await cluster.get(secret({}))).data).toEqual({ a: btoa('hunter2') });
    const labelled = { ...configMap(ns, 'a'), metadata: { namespace: ns, name: 'a', labels: { a: 'hunter2!' } } };
    expect(JSON.stringify(await newSet(api).once([labelled]))).toContain('hunter2');
    expect(JSON.stringify(await newSet(api).once([labelled], { confidential: true }))).not.toContain('hunter2');
  });

  test.each([
    ['CreateOnly', {}, { old: '1' }],
    ['Apply', { 'client.lifecycle.config.k8s.io/mutation': 'ignore' }, { old: '1' }],
    ['CreateOrUpdate', {}, { old: '1', new: '1' }],
  ] as const)('%s with %j leaves %j', async (behavior, annotations, data) => {
    const set = newSet(api, { behavior });
    await set.once([configMap(ns, 'a', { old: '1' }, annotations)]);
    expect((await set.once([configMap(ns, 'a', { new: '1' }, annotations)])).state).toBe('Done');
    expect((await cluster.get(configMap(ns, 'a'))).data).toEqual(data);
  });

  test('a refused object stops what depends on it, and nothing else', async () => {
    const needing = (name: string, needed: string) =>
      configMap(ns, name, {}, { [DEPENDS_ON]: `/namespaces/${ns}/ConfigMap/${needed}` });
    const objects = [{ ...configMap(ns, 'a'), misspelt: 1 }, configMap(ns, 'b'), needing('c', 'a'), needing('d', 'c')];
    const result = await newSet(api).once(objects);
    expect(summary(result)).toEqual(['Apply a Failed', 'Create b Succeeded', 'Apply c Skipped', 'Apply d Skipped']);
    expect(result.failure).toEqual({
      reason: 'Rejected',
      message: expect.stringContaining('unknown field "misspelt"'),
    });
  });

  test('an unknown kind anywhere in the set means that nothing is written or saved', async () => {
    const set = newSet(api);
    const result = await set.once([configMap(ns, 'a'), widgets().widget(ns, 'w')]);
    expect(result).toMatchObject({ state: 'Failed', steps: [{ name: 'w', reason: 'KindNotServed' }] });
    expect([writes(), set.names()]).toEqual([[], []]);
  });

  test('gives up on a cluster that has gone, without trying every object', async () => {
    proxy.on('/configmaps/', { status: 504 });
    const result = await newSet(api).once(Array.from({ length: 100 }, (_, n) => configMap(ns, `a${n}`)));
    expect(result).toMatchObject({ state: 'Failed', inventory: { objects: { length: 100 } } });
    expect(writes().length).toBeLessThan(33);
  });

  test('an object that is being deleted is made again once it has gone', async () => {
    const [set, a] = [newSet(api), configMap(ns, 'a')];
    await set.once([a]);
    await cluster.patch(a, { metadata: { finalizers: ['a.test/hold'] } });
    await cluster.delete(a);
    expect((await set.once([a])).state).toBe('Waiting');
    await cluster.patch(a, { metadata: { finalizers: null } });
    expect(summary(await set.settle([a]))).toEqual(['Create a Succeeded']);
  });

  test('a dry run gives the plan, checked by the server, and changes nothing', async () => {
    const set = newSet(api);
    const [{ crd, widget }, name] = [widgets(), uniqueName('new')];
    await set.once(['a', 'b', 'gone'].map((it) => configMap(ns, it)));
    const before = [
      set.inventory(),
      await cluster.request('GET', `/api/v1/namespaces/${ns}/configmaps`).then((it) => it.items),
    ];
    const objects = [
      configMap(ns, 'a', { x: '1' }),
      configMap(ns, 'b'),
      namespaceOf(name),
      crd,
      widget(ns, 'w'),
      configMap(name, 'c'),
    ];
    const patches = [configMap(ns, 'b'), configMap(name, 'c')].map((target) => ({
      ...toObjectRef(target),
      patchType: 'json' as const,
      patch: '[{"op": "add", "path": "/data", "value": {"p": "1"}}]',
    }));
    const result = await set.once(objects, { patches }, { dryRun: true });
    expect(result.state).toBe('Done');
    expect(result.steps.map(({ action }) => action).join(' ')).toBe(
      'Create Create Update Unchanged Create Create Patch Patch Delete',
    );
    expect((await set.once([configMap(ns, 'Bad')], {}, { dryRun: true })).failure?.reason).toBe('Rejected');
    expect([
      set.inventory(),
      await cluster.request('GET', `/api/v1/namespaces/${ns}/configmaps`).then((it) => it.items),
    ]).toEqual(before);
    expect(await api.get(toObjectRef(namespaceOf(name)))).toBeUndefined();
  });
});

describe('ownership', () => {
  test.each(['AdoptAndKeep', 'AdoptIfNoInventory', 'MustMatch'] as const)(
    "%s never touches another owner's object",
    async (adoption) => {
      const theirs = await cluster.apply(configMap(ns, 'a', { x: 'theirs' }, { [OWNER]: 'other' }));
      const set = newSet(api, { adoption });
      const result = await set.once([configMap(ns, 'a', { x: 'ours' })]);
      expect(result.failure).toEqual({ reason: 'Conflict', message: expect.stringContaining('belongs to "other"') });
      expect((await set.once([], { removing: true })).state).toBe('Done');
      expect(await cluster.get(theirs)).toEqual(theirs);
    },
  );

  test.each([
    [undefined, 'Done', 'ours'],
    ['AdoptIfNoInventory', 'Done', undefined],
    ['MustMatch', 'Failed', 'theirs'],
  ] as const)('with adoption %s an unowned object is %s, and %s after removal', async (adoption, state, left) => {
    await cluster.apply(configMap(ns, 'a', { x: 'theirs' }));
    const [set, a] = [newSet(api, { adoption }), configMap(ns, 'a', { x: 'ours' })];
    await set.once([a]);
    expect((await set.once([a])).state).toBe(state);
    await set.once([], { removing: true });
    expect((await api.get(toObjectRef(a)))?.data).toEqual(left && { x: left });
  });

  test('an edit that wipes the annotations changes neither what is adopted nor what is owned', async () => {
    const [set, made, found] = [newSet(api), configMap(ns, 'made'), configMap(ns, 'found')];
    await cluster.apply(found);
    await set.once([made, found]);
    for (const object of [made, found]) await cluster.patch(object, { metadata: { annotations: null } });
    await set.once([made, found]);
    expect(summary(await set.once([], { removing: true }))).toEqual(['Release found Skipped', 'Delete made Succeeded']);
  });

  test.each(['created', 'claimed'])(
    'an object %s by another owner between the check and the write is left alone',
    async (how) => {
      const [set, a] = [newSet(api), configMap(ns, 'a', { x: 'ours' })];
      if (how === 'claimed') await set.once([configMap(ns, 'a')]);
      const rule = proxy.on(({ method }) => method === 'PATCH', { hold: true });
      const result = set.once([a]);
      await eventually(() => rule.hits > 0);
      const theirs = await cluster.apply(configMap(ns, 'a', { x: 'theirs' }, { [OWNER]: 'other' }));
      rule.release();
      expect((await result).failure?.reason).toBe('Conflict');
      expect(await cluster.get(a)).toEqual(theirs);
    },
  );
});

describe('patches', () => {
  const append = (value: string) => ({
    ...toObjectRef(configMap(ns, 'target')),
    patchType: 'json' as const,
    patch: `- {op: add, path: /metadata/finalizers/-, value: a.test/${value}}`,
  });
  const finalizers = async () => (await cluster.get(configMap(ns, 'target'))).metadata.finalizers.join(' ');
  beforeEach(async () => {
    await cluster.apply({
      ...configMap(ns, 'target'),
      metadata: { namespace: ns, name: 'target', finalizers: ['a.test/0'] },
    });
  });

  test('a JSON patch runs once for each hash, and the others on every sync', async () => {
    const set = newSet(api);
    const target = toObjectRef(configMap(ns, 'target'));
    const patches = [
      append('1'),
      { ...target, patchType: 'merge', patch: '{"data": {"m": "1"}}' },
      { ...target, patchType: 'strategic', patch: 'data: {s: "1"}' },
      append('2'),
    ] as const;
    await set.once([], { patches });
    await cluster.patch(configMap(ns, 'target'), { data: null, metadata: { annotations: null } });
    expect((await set.once([], { patches })).state).toBe('Done');
    expect((await api.get(target))?.data).toEqual({ m: '1', s: '1' });
    await set.once([], { patches: [append('3')] });
    expect(await finalizers()).toBe('a.test/0 a.test/1 a.test/2 a.test/3');
  });

  test('a JSON patch whose answer was lost is not repeated', async () => {
    const set = newSet(api);
    proxy.on(({ method, query }) => method === 'PATCH' && !query.has('dryRun'), { cut: 'drop', times: 1 });
    expect((await set.once([], { patches: [append('1')] })).failure?.reason).toBe('OutcomeUnknown');
    expect((await set.once([], { patches: [append('1')] })).state).toBe('Done');
    expect(writes()).toHaveLength(1);
    expect(await finalizers()).toBe('a.test/0 a.test/1');
  });

  test('of two runs that overlap, one makes a JSON patch', async () => {
    const set = newSet(api);
    const rule = proxy.on(({ method, query }) => method === 'PATCH' && !query.has('dryRun'), { hold: true });
    const twins = [1, 2].map(() => set.once([], { patches: [append('1')] }));
    await eventually(() => rule.hits === 2);
    rule.release();
    expect(await Promise.all(twins)).toMatchObject([{ state: 'Done' }, { state: 'Done' }]);
    expect(await finalizers()).toBe('a.test/0 a.test/1');
  });

  test('a patch that fails stops the later ones and the prune', async () => {
    const set = newSet(api);
    await set.once([configMap(ns, 'old')]);
    const result = await set.once([configMap(ns, 'new')], {
      patches: [{ ...append('1'), name: 'absent' }, append('2')],
    });
    expect(summary(result).slice(1)).toEqual(['Patch absent Failed', 'Patch target Skipped', 'Delete old Skipped']);
    expect(result.failure).toEqual({
      reason: 'NotFound',
      message: `patches[0] of ConfigMap ${ns}/absent: it does not exist`,
    });
  });
});
