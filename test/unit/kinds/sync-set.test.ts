import { expect, test } from 'vitest';
import { parseDefinition } from '../../../src/kinds/parse.ts';
import { getKind, listWriteScripts } from '../../../src/kinds/registry.ts';
import { deserializeDefinition, serializeDefinition } from '../../../src/kinds/serialize.ts';
import { requireReadOnly } from '../../../src/model/definition.ts';

const OWN = { apiVersion: 'moonsieve.dev/v1', kind: 'SyncSet' };
const HIVE = { apiVersion: 'hive.openshift.io/v1', kind: 'SyncSet' };
const SELECTOR = { ...HIVE, kind: 'SelectorSyncSet' };
const TEMPLATE = { annotations: { 'projectsveltos.io/template': '' } };

const read = (spec: object, metadata: object = {}, type = OWN) =>
  parseDefinition({ ...type, metadata: { name: 'x', ...metadata }, spec });

const object = (kind: string, fields: object, metadata: object = {}) => ({
  apiVersion: 'v1',
  kind,
  metadata: { name: 'a', namespace: 'n', ...metadata },
  ...fields,
});
const secret = (fields: object, metadata?: object) => ({ resources: [object('Secret', fields, metadata)] });
const patch = (text: string) => ({
  patches: [{ apiVersion: 'v1', kind: 'Secret', name: 'a', namespace: 'n', patch: text }],
});
const mapping = (namespace?: string) => ({
  secretMappings: [{ sourceRef: { name: 'a', namespace }, targetRef: { name: 'b', namespace: 'n' } }],
});
const holding = (text: string, metadata?: object) => ({
  resources: [object('ConfigMap', { data: { k: text } }, metadata)],
});

test.each([
  secret({ data: { k: 'hunter2' } }),
  secret({ stringData: { k: 'hunter2' } }),
  secret({}, { annotations: { 'kubectl.kubernetes.io/last-applied-configuration': 'hunter2' } }),
  secret({ kind: 'secret', data: { k: 'hunter2' } }),
  secret({ kind: 'Credentials', apiVersion: 'example.com/v1', stringData: { k: 'hunter2' } }),
  secret({ apiVersion: '{{ .Cluster.metadata.name }}/v1', data: { k: 'hunter2' } }),
  ...['Secert', 'Scret', 'SECRETS', 'v1/Secret', '{{ fromCDLabel "k" }}'].map((kind) =>
    secret({ kind, data: { k: 'hunter2' } }),
  ),
  secret({ apiVersion: 'core/v1', data: { k: 'hunter2' } }),
  { resources: [object('SecretList', { items: [object('Secret', { data: { k: 'hunter2' } })] })] },
  { patches: [{ ...patch('data: {k: hunter2}').patches[0], kind: 'secrets' }] },
  patch('{"data": {"k": "hunter2"}}'),
  patch('stringData:\n  k: hunter2'),
  patch('[{"op": "add", "path": "/data/k", "value": "hunter2"}]'),
  patch('[{"op": "test", "path": "/data", "value": {"k": "hunter2"}}]'),
  patch('[{"op": "replace", "path": "", "value": {"data": {"k": "hunter2"}}}]'),
])('inline Secret values need a key, and are not quoted: %j', (spec) => {
  expect(read(spec).refusalWithoutKey?.message).toMatch(/^(?!.*hunter2).*use secretMappings$/);
});

test.each([
  secret({ type: 'kubernetes.io/service-account-token', data: {} }),
  secret({ apiVersion: 'vault.example.com/v1', data: { path: 'a' } }),
  secret({ kind: 'ConfigMap', data: { k: 'v' } }),
  secret({ kind: 'SecretSet', apiVersion: 'example.com/v1', data: { k: 'v' } }),
  secret({ kind: '{{ fromCDLabel "k" }}', spec: { k: 'v' } }),
  ...['cm', 'secrets.vault.example.com'].map((kind) => ({ patches: [{ ...patch('data: {k: v}').patches[0], kind }] })),
  patch('{"data": {"old": null}}'),
  patch('[{"op": "remove", "path": "/data/old"}]'),
  patch('metadata:\n  labels: {a: b}'),
  holding('{{ range . }} is plain text without the annotation'),
])('what holds no Secret value is accepted: %j', (spec) => {
  expect(read(spec).writes?.type).toBe('SyncSet');
  expect(read(spec).refusalWithoutKey).toBeUndefined();
});

test.each([
  [() => read(mapping('other'), { namespace: 'own' }, HIVE), /sourceRef.namespace: .* only from there/],
  [
    () => read({ policyRefs: [{ kind: 'Secret', name: 'a', namespace: 'other' }] }, { namespace: 'own' }),
    /only from there/,
  ],
  [() => read(mapping(), { namespace: 'own' }, SELECTOR), /sourceRef.namespace: is required/],
  [() => read({ resourceApplyMod: 'Sync' }), /resourceApplyMod: unknown field/],
  [() => read({ when: { version: 'v1', kind: 'Pod', labelFilter: [] } }), /when.labelFilter: unknown field/],
  [() => read({ when: {} }), /when.kind: is required/],
  [() => read({ health: [{ kind: 'Pod', script: 'return {}' }] }), /without wait: true/],
  [
    () => read({ resources: [{ apiVersion: 'v1', kind: 'List', items: [{ apiVersion: 'v1', kind: 'Pod' }] }] }),
    /resources\[0\].items\[0\].metadata: is required/,
  ],
  [() => read({ resources: [{ apiVersion: 'v1', kind: 'List' }] }), /resources\[0\].items: is required/],
  [() => read(holding('{{-.Cluster.metadata.name}}'), TEMPLATE), /is not supported/],
  [() => read(holding('{{ .Cluster.spec.x }}', TEMPLATE)), /resources\[0\]: "{{ .Cluster.spec.x }}" is not supported/],
  [() => read(holding('{{ .Cluster.metadata.name | upper }}'), TEMPLATE), /upper }}" is not supported/],
  [() => read(holding('{{ .Cluster.metadata.name'), TEMPLATE), /is not supported/],
  [() => read(holding('{{ index .Cluster.metadata.labels "a" "b" }}'), TEMPLATE), /is not supported/],
  [
    () => read({ resources: [object('ConfigMap', { data: { '{{ .Cluster.metadata.name }}': '' } })] }, TEMPLATE),
    /in a key/,
  ],
  [() => read({ ...holding('{{ if true }}'), enableResourceTemplates: true }, {}, HIVE), /only use fromCDLabel/],
  [() => read({}, { annotations: { 'acm.io/user-identity': 'YW5h' } }, HIVE), /applies only to an Action/],
  [
    () => read({ wait: true, health: [{ kind: 'Pod', script: 'function evaluate() return {healthy = false} end' }] }),
    /script: defines evaluate, which nothing calls/,
  ],
  [
    () =>
      read({
        wait: true,
        health: [{ kind: 'Job', script: 'return {}' }],
        resources: [object('Job', { apiVersion: 'batch/v1' })],
      }),
    /health\[0\].group: must be "batch"/,
  ],
  [() => read({ resourceApplyMode: 'sync' }), /is not one of Upsert, Sync$/],
  [() => read({ patches: [{ ...patch('').patches[0], patch: {} }] }), /write `patch: \|`/],
  [() => read({ resources: [object('Widget', { spec: { id: 2 ** 53 } })] }), /resources\[0\]: .* would lose digits/],
  [() => requireReadOnly(read({})), /SyncSet\/x writes to clusters/],
])('a fault is named: %#', (attempt, message) => {
  expect(attempt).toThrow(message);
});

test("a CRD's schema may have the largest 64-bit integer as a bound", () => {
  const resources = [object('CustomResourceDefinition', { spec: { maximum: 2 ** 63 } })];
  expect(read({ resources }).writes).toMatchObject({ resources });
});

test('a health script may define an evaluate that it calls itself', () => {
  const health = [{ kind: 'Pod', script: 'function evaluate() return {} end return evaluate()' }];
  expect(listWriteScripts(read({ wait: true, health }).writes)).toHaveLength(1);
});

test('the hash covers what is written, and neither targets nor defaults', () => {
  const { hash } = read(holding('v'));
  const defaults = { resourceApplyMode: 'Upsert', applyBehavior: 'Apply', wait: false, patches: [], interval: '1m' };
  expect(hash).toBe('SYwx6k1DHXJldNHhRTXRH1ezSZjOFWVsbiEshuMvHPk=');
  expect(read({ ...holding('v'), ...defaults, clusterDeploymentRefs: [{ name: 'c' }] }, {}, HIVE).hash).toBe(hash);
  const edits = [holding('w'), { resourceApplyMode: 'Sync' }, { when: { version: 'v1', kind: 'Pod' } }, mapping('n')];
  expect(new Set([hash, ...edits.map((edit) => read({ ...holding('v'), ...edit }).hash)]).size).toBe(5);
});

test('a health script keeps its place through Redis, and its place is no part of the hash', () => {
  const spec = { wait: true, health: [{ kind: 'Pod', script: 'return {}' }] };
  const place = { file: 'set.yaml', line: 9 };
  const placed = parseDefinition({ ...OWN, metadata: { name: 'x' }, spec }, { field: () => ({}), script: () => place });
  const copy = deserializeDefinition(JSON.parse(JSON.stringify(serializeDefinition(placed))));
  expect([listWriteScripts(copy.writes)[0]?.place, copy.hash]).toEqual([place, read(spec).hash]);
});

test.each(['v1', 'template.openshift.io/v1'])('an OpenShift Template in %s must be processed first', (apiVersion) => {
  expect(() => parseDefinition({ apiVersion, kind: 'Template', objects: [] })).toThrow('run `oc process');
});

test('a stored definition of a kind that only a newer release knows goes to the write job, and prunes nothing', () => {
  const kind = getKind(JSON.parse('{"writes": "Backup"}'));
  expect([kind.queue, kind.prunesOnRemoval({ spec: { resourceApplyMode: 'Sync' } })]).toEqual(['write', false]);
});
