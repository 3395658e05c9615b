import { expect, test } from 'vitest';
import type { ObjectApi } from '../../../src/kube/objects.ts';
import { toObjectRef } from '../../../src/model/object.ts';
import { cluster } from '../../support/cluster.ts';
import { configMap, connect, DEPENDS_ON, newSet } from './sets.ts';

// Each save sends the whole inventory, so the number of saves must not grow with the number of objects.

const INDEXES = [...Array(64).keys()];
const MAX_SAVES = 26;

type TestSet = ReturnType<typeof newSet>;

async function countSaves(set: TestSet, objects: object[], fields: Parameters<TestSet['once']>[1] = {}) {
  let saves = 0;
  async function save() {
    saves++;
  }
  const { state } = await set.once(objects, fields, { save });
  expect(state).toBe('Done');
  return saves;
}

/** Returns a set, and its stored row for each object at the time of that object's last apply or delete. */
function observeWrites() {
  const api = connect(cluster);
  const rows = new Map<string | undefined, { strategy: string; uid?: string } | undefined>();
  const observe = (name: string | undefined) =>
    rows.set(
      name,
      set.inventory().objects.find((row) => row.name === name),
    );
  const observed: ObjectApi = {
    ...api,
    apply(object, options) {
      observe(object.metadata?.name);
      return api.apply(object, options);
    },
    delete(ref, options) {
      observe(ref.name);
      return api.delete(ref, options);
    },
  };
  const set: TestSet = newSet(observed);
  return { set, rows };
}

test('a dependency chain is applied and pruned in a few saves, each object recorded before it is written', async () => {
  const [ns, { set, rows }] = [await cluster.namespace(), observeWrites()];
  const chain = INDEXES.map((index) =>
    configMap(ns, `c${index}`, {}, index > 0 ? { [DEPENDS_ON]: `/namespaces/${ns}/ConfigMap/c${index - 1}` } : {}),
  );
  expect(await countSaves(set, chain)).toBeLessThanOrEqual(MAX_SAVES);
  expect([...rows.values()].map((row) => row?.strategy)).toEqual(INDEXES.map(() => 'Apply'));
  expect(await countSaves(set, [], { removing: true })).toBeLessThanOrEqual(MAX_SAVES);
  expect([...rows.values()].map((row) => row?.strategy)).toEqual(INDEXES.map(() => 'Delete'));
});

test('objects that someone deleted share one save, which drops their old UIDs before they are created again', async () => {
  const [ns, { set, rows }] = [await cluster.namespace(), observeWrites()];
  const objects = INDEXES.map((index) => configMap(ns, `c${index}`));
  await set.once(objects);
  await cluster.request('DELETE', `/api/v1/namespaces/${ns}/configmaps`);
  expect(await countSaves(set, objects)).toBe(3);
  expect([...rows.values()].filter((row) => row && !row.uid)).toHaveLength(objects.length);
  expect(set.inventory().objects.filter(({ uid }) => uid)).toHaveLength(objects.length);
});

test('many patches share a few saves, but a JSON patch is saved before another patch can erase its marker', async () => {
  const api = connect(cluster);
  const target = configMap(await cluster.namespace(), 'target');
  await cluster.apply(target);
  const merge = { ...toObjectRef(target), patchType: 'merge', patch: '{"metadata": {"annotations": null}}' } as const;
  const json = { ...merge, patchType: 'json', patch: '[{"op": "add", "path": "/data", "value": {}}]' } as const;
  const savedCounts: (number | undefined)[] = [];
  const set: TestSet = newSet({
    ...api,
    patch(ref, type, body, options) {
      if (type === 'merge') savedCounts.push(set.inventory().patched?.count);
      return api.patch(ref, type, body, options);
    },
  });
  const patches = [...INDEXES.map(() => merge), json, merge, json, merge];
  expect(await countSaves(set, [], { patches })).toBeLessThanOrEqual(MAX_SAVES);
  expect(savedCounts.slice(-2)).toEqual([INDEXES.length + 1, INDEXES.length + 3]);
});
