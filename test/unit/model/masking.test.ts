import { expect, test } from 'vitest';
import { maskObject } from '../../../src/model/masking.ts';
import { LAST_APPLIED } from '../../../src/model/secrets.ts';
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
  const other = annotated('ConfigMap', { [key]: text });
  expect(maskObject(other)).toEqual(other);
});
