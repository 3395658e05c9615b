import { beforeEach, describe, expect, test } from 'vitest';
import type { ObjectApi } from '../../../src/kube/objects.ts';
import { cluster } from '../../support/cluster.ts';
import { connect, newSet, OWNER, summary } from './sets.ts';

let api: ObjectApi;
let ns: string;

beforeEach(async () => {
  api = connect(cluster);
  ns = await cluster.namespace();
});

const workload = (kind: string, spec: object = {}, container: object = {}, pod: object = {}) => ({
  apiVersion: 'apps/v1',
  kind,
  metadata: { namespace: ns, name: 'a' },
  spec: {
    selector: { matchLabels: { app: 'a' } },
    template: {
      metadata: { labels: { app: 'a' } },
      spec: { containers: [{ name: 'main', image: 'app', ...container }], ...pod },
    },
    ...spec,
  },
});
const deployment = (spec?: object, container?: object, pod?: object) => workload('Deployment', spec, container, pod);
const other = (apiVersion: string, kind: string, spec: object) => ({
  apiVersion,
  kind,
  metadata: { namespace: ns, name: 'a' },
  spec,
});
const service = (spec: object) => other('v1', 'Service', { ports: [{ port: 80 }], ...spec });
const volume = (source: object) =>
  deployment({}, { volumeMounts: [{ name: 'v', mountPath: '/v' }] }, { volumes: [{ name: 'v', ...source }] });
const probe = (handler: object) => deployment({}, { livenessProbe: handler });
const variable = (source: object) => deployment({}, { env: [{ name: 'A', ...source }] });
const RECREATE = { strategy: { type: 'Recreate' } };
const readContainer = async () => (await cluster.get(deployment())).spec.template.spec.containers[0];

/** What is there, what the set wants instead, and a field that must be gone. */
const UNIONS: Record<string, () => [any, any, string]> = {
  'a strategy': () => [deployment(), deployment(RECREATE), 'rollingUpdate'],
  "a StatefulSet's strategy": () => [
    workload('StatefulSet'),
    workload('StatefulSet', { updateStrategy: { type: 'OnDelete' } }),
    'rollingUpdate',
  ],
  "a DaemonSet's strategy": () => [
    workload('DaemonSet'),
    workload('DaemonSet', { updateStrategy: { type: 'OnDelete' } }),
    'RollingUpdate',
  ],
  'a NodePort': () => [service({ type: 'NodePort' }), service({ type: 'ClusterIP' }), 'nodePort'],
  'a LoadBalancer': () => [
    service({ type: 'LoadBalancer', externalTrafficPolicy: 'Local', loadBalancerSourceRanges: ['10.0.0.0/8'] }),
    service({ type: 'ClusterIP' }),
    'loadBalancerSourceRanges',
  ],
  'a cluster IP': () => [service({}), service({ type: 'ExternalName', externalName: 'a.test' }), 'clusterIP'],
  'an emptyDir': () => [volume({}), volume({ configMap: { name: 'c' } }), 'emptyDir'],
  'a configMap volume': () => [volume({ configMap: { name: 'c' } }), volume({ emptyDir: {} }), 'configMap'],
  'an HTTP probe': () => [probe({ httpGet: { port: 80 } }), probe({ exec: { command: ['true'] } }), 'httpGet'],
  'an exec probe': () => [probe({ exec: { command: ['true'] } }), probe({ tcpSocket: { port: 80 } }), 'exec'],
  'a value': () => [
    variable({ value: 'old' }),
    variable({ valueFrom: { secretKeyRef: { name: 's', key: 'k' } } }),
    'old',
  ],
  "a value's source": () => [
    variable({ valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }),
    variable({ valueFrom: { secretKeyRef: { name: 's', key: 'k' } } }),
    'fieldRef',
  ],
  'a budget': () => [
    other('policy/v1', 'PodDisruptionBudget', { minAvailable: 1 }),
    other('policy/v1', 'PodDisruptionBudget', { maxUnavailable: 1 }),
    'minAvailable',
  ],
};

describe.each(['the set', 'someone else'])('what %s made', (maker) => {
  test.each(Object.entries(UNIONS))('can have %s replaced', async (_, manifests) => {
    const [set, [before, after, gone]] = [newSet(api), manifests()];
    await (maker === 'the set' ? set.once([before]) : api.create(before, { fieldManager: 'helm' }));
    const old = await cluster.get(before);
    expect(summary(await set.once([after], {}, { dryRun: true }))).toEqual(['Update a Succeeded']);
    expect(await cluster.get(before)).toEqual(old);

    expect((await set.once([after])).failure).toBeUndefined();
    const stored = await cluster.get(after);
    expect(stored).toMatchObject(after);
    expect(JSON.stringify(stored.spec)).not.toContain(`"${gone}"`);
    expect(summary(await set.once([after]))).toEqual(['Unchanged a Succeeded']);
    expect(await cluster.get(after)).toEqual(stored);
  });
});

describe('replacing a default', () => {
  test("is one change, which drops what left the set and keeps others' fields, then and later", async () => {
    const set = newSet(api);
    await set.once([deployment({ minReadySeconds: 5 }, { env: [{ name: 'OLD' }], args: ['a'] })]);
    const theirs = { replicas: 7, template: { spec: { containers: [{ name: 'main', env: [{ name: 'THEIRS' }] }] } } };
    const ref = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: ns, name: 'a' };
    const { metadata } = await api.patch(ref, 'strategic', { spec: theirs }, { fieldManager: 'hpa' });

    await set.once([deployment({ strategy: { type: 'Recreate', rollingUpdate: null } }, { args: ['b'] })]);
    const stored = await cluster.get(deployment());
    expect(stored.metadata.generation).toBe(Number(metadata?.generation) + 1);
    expect([stored.spec.replicas, stored.spec.minReadySeconds]).toEqual([7, undefined]);
    expect(await readContainer()).toMatchObject({ args: ['b'], env: [{ name: 'THEIRS' }] });

    await set.once([deployment()]);
    expect((await cluster.get(deployment())).spec.strategy.type).toBe('RollingUpdate');
    expect(await readContainer()).not.toHaveProperty('args');
  });

  test('works with CreateOrUpdate, which still drops nothing else', async () => {
    const set = newSet(api, { behavior: 'CreateOrUpdate' });
    await set.once([deployment({ minReadySeconds: 5 })]);
    expect(summary(await set.once([deployment(RECREATE)]))).toEqual(['Update a Succeeded']);
    expect((await cluster.get(deployment())).spec).toMatchObject({ ...RECREATE, minReadySeconds: 5 });
  });

  test.each([
    ['another fault', () => deployment({ ...RECREATE, replicas: -1 }), 'spec.replicas'],
    ['an unknown field', () => deployment({ ...RECREATE, replica: 1 }), 'unknown field'],
    ['both members', () => deployment({ strategy: { type: 'Recreate', rollingUpdate: {} } }), 'rollingUpdate'],
    [
      "a limit below another's request",
      () => deployment(RECREATE, { resources: { limits: { cpu: '1' } } }),
      'requests',
    ],
  ])('changes nothing if the manifest has %s', async (_, manifest, words) => {
    const old = await cluster.apply(deployment({}, { resources: { requests: { cpu: '2' } } }));
    const { failure } = await newSet(api).once([manifest()]);
    expect(failure).toEqual({ reason: 'Rejected', message: expect.stringContaining(words) });
    expect(await cluster.get(old)).toEqual(old);
  });
});

describe('a list with one key twice', () => {
  const env = [
    { name: 'A', value: '1' },
    { name: 'B', value: '$(A)' },
    { name: 'A', value: '2' },
  ];
  const ports = [
    { name: 'http', containerPort: 80 },
    { name: 'metrics', containerPort: 80 },
  ];

  test.each([[[]], [[{}]]])('is applied as written, repaired, edited and cleaned up (%#)', async (earlier) => {
    const set = newSet(api);
    await set.once(earlier.map(() => deployment({}, { env: [{ name: 'A' }, { name: 'OLD' }] })));
    const twice = deployment({ minReadySeconds: 5 }, { env, ports });
    expect((await set.once([twice], {}, { dryRun: true })).state).toBe('Done');
    expect((await set.once([twice])).state).toBe('Done');
    const stored = await cluster.get(twice);
    expect(stored).toMatchObject(twice);
    expect(summary(await set.once([twice]))).toEqual(['Unchanged a Succeeded']);
    expect(await cluster.get(twice)).toEqual(stored);

    await cluster.patch(twice, { spec: { replicas: 7, minReadySeconds: 9 } });
    await set.once([twice]);
    expect((await cluster.get(twice)).spec).toMatchObject({ ...twice.spec, replicas: 7 });

    await set.once([deployment(RECREATE, { env: env.toReversed(), args: ['a'] })]);
    const { spec } = await cluster.get(twice);
    expect([spec.replicas, spec.minReadySeconds, spec.strategy]).toEqual([7, undefined, RECREATE.strategy]);
    expect(await readContainer()).toMatchObject({ env: env.toReversed() });
    expect(await readContainer()).not.toHaveProperty('ports');

    await set.once([deployment({}, { env: env.slice(2) })]);
    expect(await readContainer()).toMatchObject({ env: env.slice(2) });
    expect(await readContainer()).not.toHaveProperty('args');
    expect(summary(await set.once([], { removing: true }))).toEqual(['Delete a Succeeded']);
  });

  test('is no change the second time, also in a kind whose spec is immutable', async () => {
    const pod = { restartPolicy: 'Never', containers: [{ name: 'main', image: 'app', env, ports }] };
    const template = { metadata: { labels: { app: 'a' } }, spec: pod };
    const objects = [
      workload('StatefulSet', {}, { env }),
      other('batch/v1', 'Job', { template }),
      other('v1', 'Pod', pod),
    ];
    const set = newSet(api);
    await set.once(objects);
    expect(summary(await set.once(objects))).toEqual(objects.map(() => 'Unchanged a Succeeded'));
  });

  test("does not get past strict validation, or into another owner's object", async () => {
    const misspelt = await newSet(api).once([deployment({ replica: 1 }, { env })]);
    expect(misspelt.failure?.message).toMatch(/unknown field "spec.replica"/);
    const metadata = { namespace: ns, name: 'a', annotations: { [OWNER]: 'other' } };
    const theirs = await cluster.apply({ ...deployment(), metadata });
    expect((await newSet(api).once([deployment({}, { env })])).failure?.reason).toBe('Conflict');
    expect(await cluster.get(theirs)).toEqual(theirs);
  });
});
