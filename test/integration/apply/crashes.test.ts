import { expect, test } from 'vitest';
import type { ObjectApi } from '../../../src/kube/objects.ts';
import { toObjectRef } from '../../../src/model/object.ts';
import { cluster } from '../../support/cluster.ts';
import { configMap, connect, DEPENDS_ON, newSet, OWNER } from './sets.ts';

const death = new Error('killed');

/** Dies just before or just after its `at`th save or write. Nothing that it does later is saved or sent. */
function mortal(api: ObjectApi, at: number) {
  const sent: Promise<unknown>[] = [];
  let points = 0;
  function point() {
    if (points++ >= at) throw death;
  }
  const guarded =
    (method: 'apply' | 'patch' | 'delete') =>
    async (...args: any[]) => {
      point();
      const answer = (api[method] as (...given: any[]) => Promise<any>)(...args);
      sent.push(answer);
      return answer.finally(point);
    };
  return {
    api: { ...api, apply: guarded('apply'), patch: guarded('patch'), delete: guarded('delete') },
    save: async () => point(),
    quiet: () => Promise.allSettled(sent),
  };
}

/** A sync that creates, updates, creates again, adopts, patches, prunes and releases. */
async function scenario(api: ObjectApi) {
  const [ns, set] = [await cluster.namespace(), newSet(api)];
  const map = (name: string, annotations = {}) => configMap(ns, name, { v: '2' }, annotations);
  const target = { ...map('target'), metadata: { namespace: ns, name: 'target', finalizers: ['a.test/0'] } };
  const kept = map('kept', { 'cli-utils.sigs.k8s.io/on-remove': 'keep' });
  await Promise.all([cluster.apply(target), cluster.apply(map('found'))]);
  await set.once([configMap(ns, 'changed', { v: '1' }), map('lost'), map('old'), kept]);
  await cluster.delete(map('lost'));
  const objects = [
    map('changed'),
    map('lost'),
    map('found'),
    map('new', { [DEPENDS_ON]: `/namespaces/${ns}/ConfigMap/lost` }),
  ];
  const patch = '[{"op": "add", "path": "/metadata/finalizers/-", "value": "a.test/1"}]';
  const patches = [{ ...toObjectRef(target), patchType: 'json', patch }] as const;
  async function state() {
    const { items } = await cluster.request('GET', `/api/v1/namespaces/${ns}/configmaps`);
    return items.map(({ metadata: { name, annotations, finalizers = [] }, data }: any) =>
      [name, data.v, ...(annotations?.[OWNER] ? ['owned'] : []), ...finalizers].join(' '),
    );
  }
  return { set, objects, patches, state };
}

test.each(['the same set', 'its removal'])('after a crash at any step, %s converges', async (next) => {
  const api = connect(cluster);
  let at = 0;
  for (let survived = false; !survived; at++) {
    const { set, objects, patches, state } = await scenario(api);
    const dying = mortal(api, at);
    survived = await set.once(objects, { patches }, { save: dying.save }, dying.api).then(
      ({ state }) => state === 'Done',
      (error) => (error === death ? false : Promise.reject(error)),
    );
    await dying.quiet();
    if (next === 'the same set') {
      expect((await set.once(objects, { patches })).state).toBe('Done');
      expect(await state()).toEqual([
        'changed 2 owned',
        'found 2 owned',
        'kept 2',
        'lost 2 owned',
        'new 2 owned',
        'target 2 a.test/0 a.test/1',
      ]);
    }
    expect(await set.once([], { removing: true })).toMatchObject({ state: 'Done', inventory: { objects: [] } });
    expect(await state()).toEqual(['found 2', 'kept 2', expect.stringMatching(/^target 2 a.test\/0( a.test\/1)?$/)]);
  }
  expect(at).toBeGreaterThan(20);
});

test('once a save is refused, nothing more is written', async () => {
  const api = connect(cluster);
  let at = 0;
  for (let fenced = true; fenced; at++) {
    const { set, objects, patches, state } = await scenario(api);
    let [saves, then]: [number, unknown] = [0, undefined];
    async function save() {
      if (saves++ < at) return;
      then = await state();
      throw death;
    }
    const outcome = await set.once(objects, { patches }, { save }).catch((error) => error);
    fenced = saves > at;
    if (!fenced) continue;
    expect([outcome, saves]).toEqual([death, at + 1]);
    // Writes that were on their way when the second save began may still land.
    if (at !== 1) expect(await state()).toEqual(then);
    else expect((await state()).join()).not.toMatch(/lost|new/);
  }
  expect(at).toBeGreaterThan(5);
});

test('a sync that is cancelled says so, and saves no more', async () => {
  const { set, objects } = await scenario(connect(cluster));
  const controller = new AbortController();
  let saves = 0;
  async function save() {
    saves++;
    controller.abort();
  }
  await expect(set.once(objects, {}, { save, signal: controller.signal })).rejects.toMatchObject({
    reason: 'Cancelled',
  });
  expect(saves).toBe(1);
});
