import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import type { ClusterApi } from '../../../src/kube/clusters.ts';
import { toObjectRef } from '../../../src/model/object.ts';
import { type Context, cluster, uniqueName } from '../../support/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { failureOf, openClusters } from '../../support/kube.ts';
import { type Proxy, startProxy } from '../../support/proxy.ts';

let proxy: Proxy;
let api: ClusterApi;
let namespace: string;

const connect = (context: Context = {}, user?: string, groups?: string[]) =>
  openClusters(cluster.kubeconfig({ c: { server: proxy.url, ...context } })).connect({ name: 'c' }, user, groups);
const map = (metadata = {}, data = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace, name: 'a', ...metadata },
  data,
});
const isPost = ({ method }: { method: string }) => method === 'POST';
const reasonOf = async (work: Promise<unknown>) => (await failureOf(work)).reason;

beforeAll(async () => {
  proxy = await startProxy();
});
afterAll(() => proxy.stop());
beforeEach(async () => {
  proxy.reset();
  api = connect();
  namespace = await cluster.namespace();
});

describe('writes', () => {
  test("each returns the server's object, and as a dry run stores nothing", async () => {
    const ref = toObjectRef(map());
    const writes = [
      (options: object) => api.create(map({}, { n: '0' }), options),
      (options: object) => api.apply(map({}, { n: '1' }), options),
      (options: object) => api.replace(map({}, { n: '2' }), options),
      (options: object) => api.patch(ref, 'strategic', { data: { n: '3' } }, options),
      (options: object) => api.patch(ref, 'merge', { data: { n: '4' } }, options),
      (options: object) => api.patch(ref, 'json', [{ op: 'replace', path: '/data/n', value: '5' }], options),
    ];
    for (const [n, write] of writes.entries()) {
      const before = await api.get(ref);
      expect((await write({ dryRun: true })).data).toEqual({ n: `${n}` });
      expect(await api.get(ref)).toEqual(before);
      expect(await write({})).toEqual(await cluster.get(map()));
    }
    await api.delete(ref, { dryRun: true });
    expect(await api.get(ref)).toBeDefined();
    await api.delete(ref);
    expect(await api.get(ref)).toBeUndefined();
  });

  test('a generated name comes back, and a status can be patched', async () => {
    const service = {
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { namespace, generateName: 's-' },
      spec: { ports: [{ port: 1 }] },
    };
    const ref = toObjectRef(await api.create(service));
    const conditions = [
      { type: 'A', status: 'True', reason: 'B', message: '', lastTransitionTime: '2026-01-01T00:00:00Z' },
    ];
    expect(await api.patch(ref, 'merge', { status: { conditions } }, { subresource: 'status' })).toMatchObject({
      status: { conditions },
    });
  });

  test('a delete obeys its preconditions and its propagation policy', async () => {
    const { uid, resourceVersion } = (await cluster.apply(map())).metadata;
    expect(await reasonOf(api.delete(toObjectRef(map()), { uid: 'other' }))).toBe('Conflict');
    expect(await reasonOf(api.delete(toObjectRef(map()), { uid, resourceVersion: '1' }))).toBe('Conflict');
    const left = await api.delete(toObjectRef(map()), { uid, resourceVersion, propagation: 'Foreground' });
    expect(left?.metadata?.finalizers).toEqual(['foregroundDeletion']);
  });

  test.each<[string, () => Promise<unknown>, string]>([
    ['Conflict', () => api.create(map()), 'it already exists'],
    ['Conflict', () => api.replace(map({ resourceVersion: '1' })), 'has been changed'],
    ['NotFound', () => api.replace(map({ name: 'b' })), 'it does not exist'],
    ['NotFound', () => api.delete(toObjectRef(map({ name: 'b' }))), 'it does not exist'],
    ['NotFound', () => api.create(map({ namespace: 'absent' })), 'its namespace does not exist'],
    ['Rejected', () => api.create(map({ name: 'B' })), 'metadata.name'],
    ['Rejected', () => api.apply(map({}, { n: 1 })), '.data.n'],
    ['KindNotServed', () => api.create({ ...map(), kind: 'Nothing' }), 'Nothing is not served'],
    ['Invalid', () => api.delete(toObjectRef(map({ name: '' }))), 'its name'],
    ['Invalid', () => api.delete(toObjectRef(map({ name: '..' }))), 'its name'],
    ['Invalid', () => api.delete(toObjectRef(map({ namespace: '..' }))), 'its namespace'],
    ['Invalid', () => api.delete(toObjectRef(map({ namespace: undefined }))), 'give it a namespace'],
  ])('fails with %s (%#)', async (reason, write, words) => {
    await cluster.apply(map());
    expect(await failureOf(write())).toMatchObject({ reason, message: expect.stringContaining(words) });
  });

  test("a refusal never quotes a Secret's values, but names the field", async () => {
    const secret = (fields: object) => ({
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { namespace, name: 's' },
      ...fields,
    });
    await api.create(secret({ stringData: { pin: '31337' } }));
    const failures = await Promise.all([
      failureOf(api.apply(secret({ stringData: { pin: 31337 } }))),
      failureOf(api.patch(toObjectRef(secret({})), 'merge', { data: { pin: 31337 } })),
      failureOf(api.patch(toObjectRef(secret({})), 'strategic', { data: { pin: '31337!' } })),
      failureOf(api.replace(secret({ type: '31337' }))),
    ]);
    for (const { reason, message } of failures)
      expect([reason, /31337|MzEzMzc/.test(message)]).toEqual(['Rejected', false]);
    expect(failures[3].message).toContain('type: FieldValueInvalid');
  });
});

describe('a write is sent once', () => {
  test.each([
    [{ cut: 'drop' }, true],
    [{ cut: 'end' }, true],
    [{ status: 500 }, false],
    [{ status: 503, headers: { 'retry-after': '0' } }, false],
    [{ status: 504 }, false],
  ] as const)('and its outcome is unknown after %j', async (fault, created) => {
    proxy.on(isPost, fault);
    expect(await reasonOf(api.create(map()))).toBe('OutcomeUnknown');
    expect(proxy.requests(isPost)).toHaveLength(1);
    expect((await api.get(toObjectRef(map()))) !== undefined).toBe(created);
  });

  test.each(['dropped', 'cancelled'])('and its outcome is unknown when it is %s on its way', async (how) => {
    const [rule, controller] = [proxy.on(isPost, { silence: 'headers' }), new AbortController()];
    const reason = reasonOf(api.create(map(), { signal: controller.signal }));
    await eventually(() => rule.hits > 0);
    if (how === 'dropped') proxy.drop();
    else controller.abort();
    expect([await reason, rule.hits]).toEqual(['OutcomeUnknown', 1]);
  });

  test('but again after a 429, which is a refusal', async () => {
    proxy.on(isPost, { status: 429, headers: { 'retry-after': '0' }, times: 1 });
    expect(await api.create(map())).toMatchObject({ metadata: { name: 'a' } });
  });

  test('and one that never left is a plain failure', async () => {
    expect(await reasonOf(api.create(map(), { signal: AbortSignal.abort() }))).toBe('Cancelled');
    const gone = await startProxy();
    const known = connect({ server: gone.url });
    await known.get(toObjectRef(map()));
    await gone.stop();
    await failureOf(known.get(toObjectRef(map())));
    expect(await reasonOf(known.create(map()))).toBe('Unreachable');
  });
});

describe('impersonation', () => {
  test('a group gives its rights, and no more', async () => {
    expect(await reasonOf(connect({}, 'jo', ['Some Team']).create(map()))).toBe('Forbidden');
    expect(await reasonOf(connect({}, 'jo', ['Some Team']).get(toObjectRef(map())))).toBe('Forbidden');
    expect(await connect({}, 'jo', ['Some Team', 'system:masters']).create(map())).toMatchObject({ kind: 'ConfigMap' });
  });

  test.each([
    [undefined, ['a']],
    ['jo', ['']],
    ['jo', ['a\nb']],
  ])('the user %j with the groups %j sends no write', async (user, groups) => {
    expect(await reasonOf(connect({}, user, groups).create(map()))).toBe('Invalid');
    expect(proxy.requests(isPost)).toEqual([]);
  });
});

describe('resource names', () => {
  test.each([
    ['deployment', 'apps/v1 Deployment'],
    ['deployments.apps', 'apps/v1 Deployment'],
    ['Deployment.v1.apps', 'apps/v1 Deployment'],
    ['events', 'v1 Event'],
    ['cm', 'v1 ConfigMap'],
    ['deploy.apps', 'apps/v1 Deployment'],
    ['hpa', 'autoscaling/v2 HorizontalPodAutoscaler'],
    ['Deployment.v1.', 'apps/v1 Deployment'],
    ['pods.v1.', 'v1 Pod'],
    ['event.events.k8s.io', 'events.k8s.io/v1 Event'],
    ['horizontalpodautoscalers.v1.autoscaling', 'autoscaling/v1 HorizontalPodAutoscaler'],
  ])('%s is %s', async (name, expected) => {
    const { apiVersion, kind } = await api.resolveName(name);
    expect(`${apiVersion} ${kind}`).toBe(expected);
  });

  test('a kind is found as soon as it is installed', async () => {
    const group = `${uniqueName('g')}.test`;
    expect(await reasonOf(api.resolveName(`gadget.${group}`))).toBe('KindNotServed');
    await cluster.defineKind('Gadget', { group });
    await eventually(async () => expect((await api.resolveName(`gadget.${group}`)).plural).toBe('gadgets'));
  });
});
