import { expect, test } from 'vitest';
import { LAST_APPLIED, listSecretValues } from '../../../src/secrets/find-secrets.ts';
import { MASK, maskObject, maskTexts } from '../../../src/secrets/masking.ts';
import { object } from '../../support/engine.ts';

const data = { token: btoa('correct-horse\n'), namespace: btoa('default') };
const annotated = (kind: string, annotations: Record<string, string>) =>
  object(kind, 'default/db', { data, metadata: { annotations } });

test.each([
  [LAST_APPLIED, 'anything'],
  ['kapp.k14s.io/original', '{"kind":"Secret","stringData":{"pin":"1234"}}'],
  ['manifest', 'kind: Secret\ndata:\n  pin: MTIzNA==\n'],
  ['openshift.io/token-secret.value', 'correct-horse'],
  ['encoded', `token=${data.token}`],
])("a Secret's annotation %s goes with its values, and the others stay", (key, text) => {
  const kept = { 'kubernetes.io/service-account.name': 'default', note: 'metadata: rotated monthly' };
  expect(maskObject(annotated('Secret', { ...kept, [key]: text }))).toEqual(
    object('Secret', 'default/db', { metadata: { annotations: kept } }),
  );
});

test('another kind keeps its data, and every annotation that holds no Secret', () => {
  const other = annotated('ConfigMap', { [LAST_APPLIED]: JSON.stringify({ data }), note: 'correct-horse' });
  expect(maskObject(other)).toEqual(other);
});

test.each([
  '{"kind":"List","items":[{"kind":"Secret","data":{"pin":"MTIzNA=="}}]}',
  'kind: ConfigMap\n---\napiVersion: v1\r\nstringData:\r\n  pin: |\r\n    1234\r\nkind: "Secret"\r\n',
  'items:\n  - kind: Secret\n    data:\n      pin: {{ .pin }}\n',
  '{apiVersion: v1, kind: Secret, stringData: {pin: "1234"}}',
  'apiVersion: v1\nitems:\n- data:\n    pin: MTIzNA==\n  metadata:\n    name: db\nkind: SecretList\n',
  'kind: "SecretList"\nitems:\n    - metadata: {name: db}\n      stringData:\n        pin: {{ .pin }}\n',
  'kind: SecretList\nitems:\n  - {metadata: {name: db}, data: {pin: MTIzNA==}}\n',
  '{kind: SecretList, items: [{data: {pin: MTIzNA==}}]}',
])('the manifest of a Secret is masked in a string: %j', (text) => {
  expect(maskObject({ data: { text } })).toEqual({ data: { text: MASK } });
});

test.each([
  'kind: ConfigMap\ndata:\n  key: value\n---\nkind: Secret\ntype: Opaque\ndata: {}\n',
  'kind: Gateway\ndata:\n  key: value\ncertificateRefs:\n  - kind: Secret\n    name: tls\n',
  'kind: SecretList\nitems:\n- metadata:\n    name: db\n  data: {}\n',
  'kind: Report\ndata:\n  key: value\nsubject:\n  kind: SecretList\n',
  'Secret data: none',
])('a string without values stays: %j', (text) => {
  expect(maskObject({ data: { text } })).toEqual({ data: { text } });
});

test('a value is masked to its very end, and what is public stays readable', () => {
  const long = `${'x'.repeat(100_000)}tail-of-the-key`;
  const texts = ['ends in TAIL-OF-THE-KEY', 'in namespace default', 'pin 731, not 7310'];
  expect(maskTexts(texts, [long, 'default', '731'], 'default/db')).toEqual([
    `ends in ${MASK}`,
    'in namespace default',
    `pin ${MASK}, not 7310`,
  ]);
});

test.each(['Hunter2SuperSecret', 'Secret2024', 'grafana123'])(
  '%s is masked whole, although a part of it is public',
  (value) => {
    expect(maskTexts([`grafana has ${value}`], [value], 'Secret grafana')).toEqual([`grafana has ${MASK}`]);
  },
);

test('the items of a SecretList are Secrets, whether or not they say so', () => {
  const list = { apiVersion: 'v1', kind: 'SecretList', items: [{ metadata: { name: 'db' }, data }] };
  expect(maskObject({ spec: { list, text: JSON.stringify(list) } })).toEqual({
    spec: { list: { ...list, items: [{ kind: 'Secret', metadata: { name: 'db' } }] }, text: MASK },
  });
});

test('a Secret is found under a key that happens to be called fieldsV1', () => {
  const holder = { kind: 'ConfigMap', data: { fieldsV1: 'kind: Secret\nstringData:\n  pin: correct-horse\n' } };
  expect(listSecretValues(holder)).toContain('correct-horse');
});
