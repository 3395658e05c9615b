import { expect, test } from 'vitest';
import { addWaitForState } from '../../../src/snapshot/extension-state.ts';
import { findExclusionReason, sanitizeObject } from '../../../src/snapshot/sanitize.ts';

const object = (type: string, fields: any = {}) => ({
  apiVersion: type.slice(0, type.lastIndexOf('/')),
  kind: type.split('/').at(-1) as string,
  ...fields,
  metadata: { name: 'x', ...fields.metadata },
});
const annotated = (annotations: object, more: object = {}) => ({ metadata: { annotations, ...more } });
const TOKEN = { type: 'kubernetes.io/service-account-token' };
const ACCOUNT = { 'kubernetes.io/service-account.name': 'sa' };
const port = (number: number, nodePort?: number) => ({ port: number, protocol: 'TCP', nodePort });
const chosen = { fieldsV1: { 'f:spec': { 'f:ports': { 'k:{"port":80,"protocol":"TCP"}': { 'f:nodePort': {} } } } } };
const applied = annotated({ 'kubectl.kubernetes.io/last-applied-configuration': '{"nodePort":30001}' });
const volumes = [{ name: 'kube-api-access-abcde' }, { name: 'data' }];

test.each<[string, object, object]>([
  [
    'v1/ConfigMap',
    {
      status: {},
      metadata: { namespace: 'old', uid: 'u', generateName: 'g', ownerReferences: [{}], finalizers: ['f'] },
    },
    { metadata: { namespace: 'new', finalizers: ['f'] } },
  ],
  [
    'v1/Namespace',
    { metadata: { name: 'old', labels: { 'kubernetes.io/metadata.name': 'old' } } },
    { metadata: { name: 'new', labels: {} } },
  ],
  ['v1/Service', { spec: { clusterIP: 'None' } }, { spec: { clusterIP: 'None' } }],
  [
    'v1/Service',
    {
      metadata: { managedFields: [chosen] },
      spec: { ports: [port(80, 30001), port(81, 30002)], healthCheckNodePort: 30003 },
    },
    { spec: { ports: [port(80, 30001), port(81)] } },
  ],
  [
    'v1/Service',
    { ...applied, spec: { clusterIP: '10.0.0.9', clusterIPs: ['10.0.0.9'], ports: [port(80, 30001), port(81, 3000)] } },
    { ...applied, spec: { ports: [port(80, 30001), port(81)] } },
  ],
  [
    'batch/v1/Job',
    { spec: { manualSelector: true, selector: { matchLabels: { 'controller-uid': 'mine' } } } },
    { spec: { manualSelector: true, selector: { matchLabels: { 'controller-uid': 'mine' } } } },
  ],
  [
    'v1/Pod',
    { spec: { priority: 0, volumes, initContainers: [{ volumeMounts: volumes }] } },
    { spec: { volumes: [{ name: 'data' }], initContainers: [{ volumeMounts: [{ name: 'data' }] }] } },
  ],
  [
    'v1/PersistentVolume',
    { spec: { claimRef: { namespace: 'old', name: 'c', uid: 'u', resourceVersion: '1' } } },
    { spec: { claimRef: { namespace: 'new', name: 'c' } } },
  ],
  ['v1/PersistentVolumeClaim', annotated({ 'pv.kubernetes.io/bind-completed': 'yes', a: 'b' }), annotated({ a: 'b' })],
  ['v1/ServiceAccount', { secrets: [{ name: 'x-token-abcde' }, { name: 'own' }] }, { secrets: [{ name: 'own' }] }],
  ['v1/Secret', { ...TOKEN, data: { token: 'dA==', extra: 'ZQ==' } }, { ...TOKEN, data: { extra: 'ZQ==' } }],
  [
    'rbac.authorization.k8s.io/v1/ClusterRoleBinding',
    { subjects: [{ namespace: 'old' }, { namespace: 'other' }, { name: 'old' }] },
    { subjects: [{ namespace: 'new' }, { namespace: 'other' }, { name: 'old' }] },
  ],
  ['example.com/v1/Service', { spec: { clusterIP: 'kept' } }, { spec: { clusterIP: 'kept' } }],
])('a %s is restored without what its old cluster assigned (%#)', (type, saved, sanitized) => {
  expect(sanitizeObject(object(type, saved), (name) => (name === 'old' ? 'new' : name))).toEqual(
    object(type, sanitized),
  );
});

test.each<[string, object, string | undefined]>([
  ['v1/Node', {}, 'belongs to the old cluster'],
  ['example.com/v1/Node', {}, undefined],
  ['v1/Pod', { status: { phase: 'Succeeded' } }, 'has finished'],
  ['batch/v1/Job', { status: { conditions: [{ type: 'Failed', status: 'True' }] } }, 'has finished'],
  ['batch/v1/Job', { status: { active: 1 } }, undefined],
  ['v1/Secret', { ...TOKEN, ...annotated(ACCOUNT, { name: 'sa-token-abcde' }) }, 'is a generated token'],
  ['v1/Secret', { ...TOKEN, ...annotated(ACCOUNT, { name: 'admin' }) }, undefined],
])('whether a %s with %j is skipped', (type, fields, why) => {
  expect(findExclusionReason(object(type, fields))).toBe(why);
});

test('only a Gardener extension that has state is told to wait for it', () => {
  const getAnnotations = (type: string, status?: object) =>
    addWaitForState(object(type, { status }), object(type)).metadata?.annotations;
  const gardener = 'extensions.gardener.cloud/v1alpha1/Infrastructure';
  expect(getAnnotations(gardener, { state: {} })).toEqual({ 'gardener.cloud/operation': 'wait-for-state' });
  expect([getAnnotations(gardener), getAnnotations('example.com/v1/Net', { state: {} })]).toEqual([
    undefined,
    undefined,
  ]);
});
