import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import type { ObjectApi } from '../../../src/kube/objects.ts';
import { MoonsieveError } from '../../../src/model/errors.ts';
import { toObjectRef } from '../../../src/model/object.ts';
import { cluster } from '../../support/cluster.ts';
import { type Proxy, startProxy } from '../../support/proxy.ts';
import { configMap, connect, DEPENDS_ON, newSet, summary } from './sets.ts';

let proxy: Proxy;
let api: ObjectApi;
let ns: string;

const migration = () => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { namespace: ns, name: 'migrate' },
  spec: { template: { spec: { restartPolicy: 'Never', containers: [{ name: 'c', image: 'none' }] } } },
});
const after = () => configMap(ns, 'after', {}, { [DEPENDS_ON]: `batch/namespaces/${ns}/Job/migrate` });
const startTime = '2026-01-01T00:00:00Z';

function end(types: string[], status = {}) {
  const conditions = types.map((type) => ({ type, status: 'True', reason: 'Test' }));
  return cluster.patch(migration(), { status: { startTime, active: 0, conditions, ...status } }, 'status');
}

beforeAll(async () => {
  proxy = await startProxy();
});
afterAll(() => proxy.stop());
beforeEach(async () => {
  api = connect(cluster, { server: proxy.url });
  ns = await cluster.namespace();
});

test('dependents and the prune wait for a Job to complete, and a pass that waits only reads that Job', async () => {
  const set = newSet(api, { wait: true });
  await set.once([configMap(ns, 'old')]);
  const objects = [configMap(ns, 'a'), migration(), after()];
  const first = await set.once(objects);
  expect(summary(first)).toEqual([
    'Create a Succeeded',
    'Create migrate Succeeded',
    'Apply after Pending',
    'Delete old Pending',
  ]);
  await cluster.patch(migration(), { status: { startTime, active: 1 } }, 'status');
  proxy.reset();
  expect((await set.once(objects)).state).toBe('Waiting');
  expect(proxy.requests().map(({ method, path }) => `${method} ${path}`)).toEqual([
    `GET /apis/batch/v1/namespaces/${ns}/jobs/migrate`,
  ]);
  await end(['SuccessCriteriaMet', 'Complete'], { completionTime: startTime });
  expect((await set.once(objects)).state).toBe('Done');
  expect(set.inventory().objects.map(({ name, reconcile }) => `${name} ${reconcile}`)).toEqual([
    'a Succeeded',
    'migrate Succeeded',
    'after Succeeded',
  ]);
});

test('without wait, depends-on only orders', async () => {
  const result = await newSet(api).once([after(), migration()]);
  expect(summary(result)).toEqual(['Create migrate Succeeded', 'Create after Succeeded']);
  expect(result).toMatchObject({ state: 'Done', inventory: { objects: [{ reconcile: 'Skipped' }, {}] } });
});

test('patches run once before the wait, and not on each pass', async () => {
  const patches = [{ ...toObjectRef(migration()), patchType: 'merge', patch: 'metadata: {labels: {a: b}}' }] as const;
  const set = newSet(api, { wait: true, patches });
  proxy.reset();
  for (const _ of [1, 2]) expect((await set.once([migration()])).state).toBe('Waiting');
  expect(proxy.requests(({ headers }) => headers['content-type'] === 'application/merge-patch+json')).toHaveLength(1);
});

test.each([
  ['fails', () => end(['FailureTarget', 'Failed']), 'JobFailed'],
  ['is deleted', () => api.delete(toObjectRef(migration())), 'someone deleted it'],
  [
    'is replaced',
    () => api.delete(toObjectRef(migration())).then(() => cluster.apply(migration())),
    'someone replaced it',
  ],
])('an object that %s during the wait fails the sync and stays tracked', async (_, change, words) => {
  const set = newSet(api, { wait: true });
  await set.once([migration(), after()]);
  await change();
  const { failure, inventory } = await set.once([migration(), after()]);
  expect(failure).toEqual({ reason: 'NotReady', message: expect.stringContaining(words) });
  expect(inventory).toEqual({
    objects: [expect.objectContaining({ reconcile: 'Failed' }), expect.objectContaining({ actuation: 'Skipped' })],
  });
});

test('the timeout counts from the first pass, and starts again for a new hash', async () => {
  const set = newSet(api, { wait: true, timeoutMs: 1000 });
  const at = (ms: number, ...more: object[]) => set.once([migration(), ...more], {}, { now: () => ms });
  await at(0, after());
  expect((await at(900)).state).toBe('Waiting');
  expect((await at(1899)).state).toBe('Waiting');
  expect(await at(1900)).toMatchObject({
    failure: { reason: 'Timeout', message: `Job ${ns}/migrate: after 1 s, it is not ready (JobNotStarted)` },
    inventory: { objects: [{ actuation: 'Succeeded', reconcile: 'Timeout' }, { name: 'after' }] },
  });
});

test('a health script overrides the rules for the objects that it judges, and its error is a failure', async () => {
  const set = newSet(api, { wait: true });
  const health = async (objects: any[]) =>
    objects.map(({ kind }) => (kind === 'Job' ? ({ status: 'Current', message: '' } as const) : undefined));
  expect((await set.once([migration(), after()], {}, { health })).state).toBe('Done');
  const broken = () => Promise.reject(new MoonsieveError('LuaError', 'no'));
  expect((await set.once([migration()], {}, { health: broken })).failure?.reason).toBe('LuaError');
  expect(set.names()).toEqual(['migrate', 'after']);
});
