import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import type { ObjectApi } from '../../../src/kube/objects.ts';
import { toObjectRef } from '../../../src/model/object.ts';
import { startCluster, uniqueName } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { type Proxy, startProxy } from '../../support/proxy.ts';
import { configMap, connect, DEPENDS_ON, namespaceOf, newSet, OWNER, summary, widgets } from './sets.ts';

let own: Awaited<ReturnType<typeof startCluster>>;
let proxy: Proxy;
let api: ObjectApi;
let ns: string;

const live = (object: any) => api.get(toObjectRef(object));
const deletes = () => proxy.requests(({ method }) => method === 'DELETE').map(({ path }) => path.split('/').at(-1));
const map = (name: string, annotations = {}) => configMap(ns, name, {}, annotations);
const REMOVE = { removing: true };
const ALL = { kinds: ['Namespace', 'CustomResourceDefinition', 'PersistentVolumeClaim'] } as const;

beforeAll(async () => {
  own = await startCluster({ controllers: true });
  proxy = await startProxy(own);
});
afterAll(async () => {
  await proxy.stop();
  await own.stop();
});
beforeEach(async () => {
  proxy.reset();
  api = connect(own, { server: proxy.url });
  ns = await own.namespace();
});

describe('what leaves a set', () => {
  test('is pruned by Sync, whatever its name', async () => {
    const set = newSet(api);
    const role = {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'Role',
      metadata: { namespace: ns, name: 'a_b:c d?' },
    };
    await set.once([map('a'), role]);
    expect(summary(await set.once([map('a')]))).toEqual(['Unchanged a Succeeded', 'Delete a_b:c d? Succeeded']);
    expect([await live(role), set.names()]).toEqual([undefined, ['a']]);
  });

  test('is kept by Upsert, also after a change from Sync, and a later Sync does not come back for it', async () => {
    const set = newSet(api);
    await set.once([map('a'), map('b')]);
    await set.once([map('a')], { mode: 'Upsert' });
    await set.once([map('a')]);
    expect((await set.once([], { ...REMOVE, mode: 'Upsert' })).state).toBe('Done');
    expect([deletes(), set.names()]).toEqual([[], []]);
    expect((await live(map('b')))?.metadata?.annotations).not.toHaveProperty([OWNER]);
  });

  test.each([{ 'cli-utils.sigs.k8s.io/on-remove': 'keep' }, { 'client.lifecycle.config.k8s.io/deletion': 'detach' }])(
    'survives with %j, and can move to another set',
    async (annotations) => {
      const [from, to] = [newSet(api), newSet(api)];
      await from.once([map('a')]);
      const { metadata } = await own.patch(map('a'), { metadata: { annotations } });
      expect((await to.once([map('a')])).state).toBe('Failed');
      expect(summary(await from.once([], REMOVE))).toEqual(['Release a Skipped']);
      expect((await to.once([map('a')])).state).toBe('Done');
      await from.once([], REMOVE);
      expect((await live(map('a')))?.metadata).toMatchObject({ uid: metadata.uid, annotations: { [OWNER]: to.owner } });
    },
  );

  test('survives if another owner has it, or someone replaced it, even with a copy', async () => {
    const set = newSet(api);
    await set.once([map('copied'), map('replaced'), map('taken')]);
    for (const name of ['copied', 'replaced']) await own.delete(map(name));
    await own.apply(map('copied', { [OWNER]: set.owner }));
    await own.apply(map('replaced'));
    await own.patch(map('taken'), {
      metadata: { annotations: { [OWNER]: 'other', 'cli-utils.sigs.k8s.io/on-remove': 'keep' } },
    });
    expect(summary(await set.once([], REMOVE))).toEqual([
      'Forget copied Skipped',
      'Forget replaced Skipped',
      'Forget taken Skipped',
    ]);
    expect([deletes(), set.names()]).toEqual([[], []]);
    expect((await live(map('taken')))?.metadata?.annotations?.[OWNER]).toBe('other');
  });

  test.each([
    ['replaced', true],
    ['claimed', true],
    ['labelled', false],
  ])('when %s just before the delete arrives, survives: %s', async (how, survives) => {
    const set = newSet(api);
    await set.once([map('a')]);
    const rule = proxy.on(({ method }) => method === 'DELETE', { hold: true });
    const result = set.settle([], REMOVE);
    await eventually(() => rule.hits > 0);
    if (how === 'replaced') await own.delete(map('a'));
    await own.apply(map('a', { [OWNER]: how === 'claimed' ? 'other' : set.owner, by: 'test' }));
    rule.release();
    expect((await result).state).toBe('Done');
    expect((await live(map('a'))) !== undefined).toBe(survives);
  });

  test('stays in the inventory through every removal that times out', async () => {
    const set = newSet(api, { timeoutMs: 0 });
    await set.once([map('a')]);
    await own.patch(map('a'), { metadata: { finalizers: ['test.dev/hold'] } });
    for (const _ of [1, 2, 3]) {
      expect((await set.once([], REMOVE)).failure?.reason).toBe('Timeout');
      expect(set.inventory().objects).toMatchObject([{ name: 'a', strategy: 'Delete', reconcile: 'Timeout' }]);
    }
    await own.patch(map('a'), { metadata: { finalizers: null } });
    expect(await set.once([], REMOVE)).toMatchObject({ state: 'Done', inventory: { objects: [] } });
  });

  test('is deleted in reverse order, each only when what needed it has gone', async () => {
    const set = newSet(api);
    const user = map('user', { [DEPENDS_ON]: `/namespaces/${ns}/ConfigMap/base` });
    await set.once([user, map('base')]);
    await own.patch(user, { metadata: { finalizers: ['a.test/hold'] } });
    for (const _ of [1, 2]) expect((await set.once([], REMOVE)).state).toBe('Waiting');
    const late = await set.once([], REMOVE, { now: () => Date.now() + 300_000 });
    expect(late.failure?.reason).toBe('Timeout');
    expect(late.failure?.message).toContain('a.test/hold');
    expect((await set.once([], REMOVE)).state).toBe('Waiting');
    expect([deletes(), set.names()]).toEqual([['user'], ['base', 'user']]);
    await own.patch(user, { metadata: { finalizers: null } });
    expect((await set.once([], REMOVE)).state).toBe('Done');
    expect([deletes(), set.names()]).toEqual([['user', 'base'], []]);
  });

  test('takes its dependents along, through the garbage collector', async () => {
    const set = newSet(api);
    const [labels, containers] = [{ app: 'a' }, [{ name: 'c', image: 'none' }]];
    const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } };
    const pods = async () => (await own.request('GET', `/api/v1/namespaces/${ns}/pods`)).items.length;
    const deployment = { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace: ns, name: 'web' }, spec };
    for (const _ of [1, 2, 3]) expect((await set.once([deployment])).state).toBe('Done');
    await eventually(async () => (await pods()) === 1);
    expect((await set.settle([], REMOVE)).state).toBe('Done');
    await eventually(async () => (await pods()) === 0);
  });
});

describe('nothing is pruned', () => {
  test('by a change of API version', async () => {
    const set = newSet(api);
    const hpa = (version: string) => ({
      apiVersion: `autoscaling/${version}`,
      kind: 'HorizontalPodAutoscaler',
      metadata: { namespace: ns, name: 'h' },
      spec: { maxReplicas: 2, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } },
    });
    const [row] = (await set.once([hpa('v1')])).inventory.objects;
    expect((await set.once([hpa('v2')])).inventory.objects).toMatchObject([{ uid: row?.uid, version: 'v2' }]);
    expect(deletes()).toEqual([]);
  });

  test('by a move to another API group that serves the same object', async () => {
    const [set, metadata] = [newSet(api), { namespace: ns, name: 'e' }];
    const about = { kind: 'Pod', namespace: ns, name: 'p' };
    await set.once([{ apiVersion: 'v1', kind: 'Event', metadata, involvedObject: about }]);
    const result = await set.once([{ apiVersion: 'events.k8s.io/v1', kind: 'Event', metadata, regarding: about }]);
    expect(summary(result).at(-1)).toBe('Forget e Skipped');
    expect([result.state, deletes()]).toEqual(['Done', []]);
  });

  test('after an apply fails', async () => {
    const set = newSet(api);
    await set.once([map('old')]);
    expect(summary(await set.once([map('Bad')]))).toEqual(['Apply Bad Failed', 'Delete old Skipped']);
    expect([deletes(), set.names()]).toEqual([[], ['Bad', 'old']]);
  });

  test.each([
    ['discovery fails', '/apis/rbac', { status: 503 }],
    ['a read is forbidden', '/roles/', { status: 403 }],
    ['a gateway answers 404 for an object', '/roles/', { status: 404 }],
    ['a gateway answers 404 for everything', '', { status: 404, body: 'no such cluster' }],
  ])('and nothing forgotten, when %s', async (_, match, fault) => {
    const set = newSet(api);
    await set.once([
      map('a'),
      { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { namespace: ns, name: 'r' } },
    ]);
    proxy.on(match, fault);
    expect((await set.once([], REMOVE, {}, connect(own, { server: proxy.url }))).state).toBe('Failed');
    expect([deletes(), set.names()]).toEqual([[], ['r', 'a']]);
  });

  test('by an empty set, unless it opts in', async () => {
    const set = newSet(api);
    await set.once([map('a')]);
    expect((await set.once([])).failure?.reason).toBe('Protected');
    expect(deletes()).toEqual([]);
    expect(summary(await set.once([], { prune: { empty: true } }))).toEqual(['Delete a Succeeded']);
  });
});

describe('rights', () => {
  test('a delete that is forbidden stays in the inventory through every attempt', async () => {
    const account = await own.serviceAccount();
    await account.grant({ resources: ['configmaps'], verbs: ['get', 'create', 'patch'] });
    const set = newSet(connect(own, { token: account.token }));
    await set.once([map('a')]);
    for (const _ of [1, 2]) expect((await set.once([], REMOVE)).failure?.reason).toBe('Forbidden');
    expect(set.inventory().objects).toMatchObject([{ name: 'a', strategy: 'Delete', actuation: 'Failed' }]);
  });

  test('an object that was never allowed can be taken out again', async () => {
    const set = newSet(connect(own, { token: (await own.serviceAccount()).token }));
    for (const _ of [1, 2]) expect((await set.once([map('a')])).failure?.reason).toBe('Forbidden');
    expect(await set.once([], REMOVE)).toMatchObject({ state: 'Done', inventory: { objects: [] } });
  });
});

describe('a Namespace, CRD or claim', () => {
  test('needs an opt-in, without which removal fails, and is then waited for until it has gone', async () => {
    const [set, name] = [newSet(api), uniqueName('new')];
    const spec = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } };
    const claim = {
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { namespace: name, name: 'data' },
      spec,
    };
    const guarded = [namespaceOf(name), widgets().crd, claim];
    await set.settle([...guarded, map('a')]);
    expect((await set.once([map('a')])).state).toBe('Done');
    expect((await set.once([map('a')], { prune: { kinds: ['Namespace'] } })).state).toBe('Done');
    expect((await set.once([], REMOVE)).failure?.reason).toBe('Protected');
    expect([deletes(), set.names().length]).toEqual([['a'], 3]);
    expect((await set.settle([], { ...REMOVE, prune: ALL })).state).toBe('Done');
    expect(await Promise.all(guarded.map(live))).toEqual([undefined, undefined, undefined]);
  });

  test('stays while the set wants something in it', async () => {
    const [set, name, { crd, widget }] = [newSet(api, { prune: ALL }), uniqueName('new'), widgets()];
    await set.settle([namespaceOf(name), crd, widget(name, 'w')]);
    expect((await set.once([widget(name, 'w')])).state).toBe('Done');
    expect([deletes(), set.names().length]).toEqual([[], 3]);
  });

  test('stays for good when it holds an object that is to be kept', async () => {
    const [set, name] = [newSet(api, { prune: ALL }), uniqueName('new')];
    await set.once([
      namespaceOf(name),
      configMap(name, 'a'),
      configMap(name, 'kept', {}, { 'cli-utils.sigs.k8s.io/on-remove': 'keep' }),
    ]);
    expect((await set.once([], REMOVE)).state).toBe('Done');
    expect([deletes(), set.names()]).toEqual([['a'], []]);
  });
});

describe('a row whose version is no longer served', () => {
  async function installed() {
    const [set, { crd, group, widget }] = [newSet(api), widgets({ v1: true, v2: true })];
    await own.apply(crd);
    await eventually(async () => (await set.once([widget(ns, 'w')])).state === 'Done');
    const unserved = (version: string) =>
      eventually(() => expect(own.request('GET', `/apis/${group}/${version}`)).rejects.toThrow('404'));
    return { set, crd, group, unserved };
  }

  test('is pruned through another version', async () => {
    const { set, group, unserved } = await installed();
    await own.apply(widgets({ v1: false, v2: true }, group).crd);
    await unserved('v1');
    expect(summary(await set.once([], REMOVE))).toEqual(['Delete w Succeeded']);
    expect(deletes()).toEqual(['w']);
  });

  test('stays while its CRD exists, and is gone with it', async () => {
    const { set, crd, group, unserved } = await installed();
    await own.apply(widgets({ v1: false, v2: false }, group).crd);
    await unserved('v1');
    await unserved('v2');
    expect((await set.once([], REMOVE)).failure?.reason).toBe('KindNotServed');
    expect(set.names()).toEqual(['w']);
    await own.delete(crd);
    await eventually(async () => (await live(crd)) === undefined);
    expect(await set.once([], REMOVE)).toMatchObject({ state: 'Done', inventory: { objects: [] } });
  });
});
