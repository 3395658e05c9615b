import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { loadDefinitions } from '../../../src/files/definitions.ts';
import { parseDefinition } from '../../../src/kinds/parse.ts';
import { tempDir } from '../../support/temp.ts';

const SPEC = { policies: ['orphan-*'], objects: [{ kind: 'Service', name: 'billing-*' }], reason: 'Replaced soon.' };

const read = (spec: object, metadata: object = {}) =>
  parseDefinition({
    apiVersion: 'moonsieve.dev/v1',
    kind: 'Exception',
    metadata: { name: 'legacy', ...metadata },
    spec: { ...SPEC, ...spec },
  });

describe('an Exception', () => {
  test('is read as a definition without selectors', () => {
    const objects = [{ group: '', namespace: 'team-*', selector: { matchLabels: { app: 'a' } } }, { selector: 'old' }];
    expect(read({ objects, clusters: ['prod-*'], until: '2027-03-01T01:00:00+01:00' })).toMatchObject({
      kind: 'Exception',
      spec: { resourceSelectors: [] },
      exception: {
        policies: ['orphan-*'],
        clusters: ['prod-*'],
        objects: [
          { group: '', namespace: 'team-*', labels: [{ key: 'app', operator: 'In', values: ['a'] }] },
          { labels: [{ key: 'old', operator: 'Exists' }] },
        ],
        until: Date.UTC(2027, 2, 1),
      },
    });
  });

  test('has a hash that every field moves', () => {
    const edits = [
      {},
      { policies: ['a'] },
      { clusters: ['a'] },
      { objects: [{ name: 'a' }] },
      { reason: 'Another.' },
      { until: '2027-03-01T00:00:00Z' },
    ];
    expect(new Set(edits.map((edit) => read(edit).hash)).size).toBe(edits.length);
  });

  test.each([
    ['spec.reason: is required', { reason: undefined }],
    ['spec.reason: is blank', { reason: ' \n' }],
    ['spec.policies: needs at least one', { policies: [] }],
    ['spec.policies[0]: "" is not', { policies: [''] }],
    ['spec.policies[0]: "Selection/a" is not', { policies: ['Selection/a'] }],
    ['spec.clusters: needs at least one', { clusters: [] }],
    ['spec.clusters: is blank', { clusters: null }],
    ['spec.objects: needs at least one', { objects: [] }],
    ['spec.objects[0]: names no object', { objects: [{}] }],
    ['spec.objects[0]: names no object', { objects: [{ group: '' }] }],
    ['spec.objects[0].name: is blank', { objects: [{ kind: 'Pod', name: null }] }],
    ['spec.objects[0].name: " " is not', { objects: [{ kind: 'Pod', name: ' ' }] }],
    ['spec.objects[0].namespace: "" is not', { objects: [{ kind: 'Pod', namespace: '' }] }],
    ['spec.objects[0].selector: is blank', { objects: [{ kind: 'Pod', selector: {} }] }],
    ['spec.objects[0].selector: is blank', { objects: [{ selector: 'env!=' }] }],
    ['spec.objects[0].names: unknown field', { objects: [{ kind: 'Pod', names: ['a'] }] }],
    ['kind: "service" would cover nothing: write Service', { objects: [{ kind: 'service' }] }],
    ['kind: "services" would cover nothing: write Service', { objects: [{ kind: 'services' }] }],
    ['kind: "svc" would cover nothing: write Service', { objects: [{ kind: 'svc', group: '' }] }],
    ['kind: "Ingresses" would cover nothing: write Ingress,', { objects: [{ kind: 'Ingresses' }] }],
    ['kind: "Configmap" would cover nothing: write ConfigMap,', { objects: [{ kind: 'Configmap' }] }],
    ['kind: "PVC" would cover nothing: write PersistentVolumeClaim,', { objects: [{ kind: 'PVC', group: '*' }] }],
    ['kind: "widget*" would cover nothing: write the kind as in', { objects: [{ kind: 'widget*' }] }],
    ['spec.until: is blank', { until: null }],
    ['spec.until: "2027-03-01" is not a time', { until: '2027-03-01' }],
    ['spec.until: "2027-02-30T00:00:00Z" is not a time', { until: '2027-02-30T00:00:00Z' }],
    ['spec.clusterSelector: unknown field', { clusterSelector: 'env=prod' }],
  ])('is refused with %s', (message, spec) => {
    expect(() => read(spec)).toThrow(message);
  });

  test("takes any kind that an object can have, even a built-in kind's short name in another group", () => {
    const objects = [{ kind: 'Endpoints' }, { kind: '*Set' }, { kind: 'Widgets' }, { group: 'a.example', kind: 'IP' }];
    expect(read({ objects }).exception?.objects).toEqual(objects);
  });

  test('with a namespace covers only objects that it says are in it', () => {
    expect(() => read({}, { namespace: 'shop' })).toThrow('spec.objects[0].namespace: is not shop');
    expect(read({ objects: [{ namespace: 'shop' }] }, { namespace: 'shop' }).namespace).toBe('shop');
  });

  test('cannot have a tenant, which would confine nothing', () => {
    const labels = { 'projectsveltos.io/serviceaccount-name': 'a', 'projectsveltos.io/serviceaccount-namespace': 'b' };
    expect(() => read({}, { labels })).toThrow('would not confine an Exception');
  });

  test('in a file is refused with the line at fault, and needs no quotes around its time', async () => {
    const write = (reason: string): string => `apiVersion: moonsieve.dev/v1
kind: Exception
metadata: {name: a}
spec:
  policies: [a]
  objects: [{name: a}]
  until: 2027-03-01T00:00:00Z
  reason: ${reason}
`;
    const dir = tempDir({ 'good.yaml': write('Known.'), 'bad.yaml': write('""') });
    expect((await loadDefinitions([join(dir, 'good.yaml')], {}))[0]?.exception?.until).toBe(Date.UTC(2027, 2, 1));
    await expect(loadDefinitions([join(dir, 'bad.yaml')], {})).rejects.toThrow(/bad.yaml:8: spec.reason: is blank/);
  });
});
