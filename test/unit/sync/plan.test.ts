import { describe, expect, test } from 'vitest';
import { buildPlan } from '../../../src/sync/plan.ts';

const CLUSTER_SCOPED = ['Namespace', 'CustomResourceDefinition', 'ClusterRole', 'ValidatingWebhookConfiguration'];
const served = ({ kind }: { kind: string }) =>
  kind === 'Widget' ? undefined : { plural: 'some', namespaced: !CLUSTER_SCOPED.includes(kind) };
const plan = (objects: any[], patches: any[] = []) => buildPlan({ objects, patches }, served);

const object = (kind: string, name: string, metadata = {}, apiVersion = 'v1') => ({
  apiVersion,
  kind,
  metadata: { name, ...(!CLUSTER_SCOPED.includes(kind) && { namespace: 'n' }), ...metadata },
});
const needing = (name: string, needs: string) =>
  object('ConfigMap', name, { annotations: { 'config.kubernetes.io/depends-on': needs } });
const crd = {
  ...object('CustomResourceDefinition', 'widgets.a.test', {}, 'apiextensions.k8s.io/v1'),
  spec: {
    group: 'a.test',
    scope: 'Namespaced',
    names: { kind: 'Widget', plural: 'widgets' },
    versions: [{ name: 'v1', served: true }],
  },
};

describe('order', () => {
  test('goes by dependency, and then by kind', () => {
    const { stages, faults } = plan([
      needing('last', 'a.test/namespaces/n/Widget/w, rbac.authorization.k8s.io/ClusterRole/role'),
      object('Widget', 'w', {}, 'a.test/v1'),
      object('ConfigMap', 'b'),
      object('ConfigMap', 'a'),
      object('ServiceAccount', 'account'),
      object('ValidatingWebhookConfiguration', 'hook'),
      object('ClusterRole', 'role', {}, 'rbac.authorization.k8s.io/v1'),
      crd,
      object('Namespace', 'n'),
    ]);
    expect(faults).toEqual([]);
    expect(stages.map((stage) => stage.map(({ ref }) => ref.name).join('+')).join(' ')).toBe(
      'n widgets.a.test role hook account a+b w last',
    );
  });

  test('two versions of one object are one object, in the later version', () => {
    const { stages } = plan([object('Role', 'a', {}, 'g/v1'), object('Role', 'a', {}, 'g/v2')]);
    expect(stages).toMatchObject([[{ ref: { apiVersion: 'g/v2' } }]]);
  });

  test('a long chain needs no stack', () => {
    const chain = Array.from({ length: 10_000 }, (_, n) =>
      needing(`c${n}`, n ? `/namespaces/n/ConfigMap/c${n - 1}` : ''),
    );
    expect(plan(chain.toReversed()).stages).toHaveLength(10_000);
  });
});

describe('faults', () => {
  test.each([
    ['give it a namespace', [object('ConfigMap', 'a', { namespace: undefined })]],
    ['metadata.name must be a string', [object('ConfigMap', 'a', { name: undefined, generateName: 'a-' })]],
    ['its name is missing or not valid', [object('ConfigMap', 'a/b')]],
    ['metadata.annotations.a must be a string', [object('ConfigMap', 'a', { annotations: { a: true } })]],
    ['stringData.pin must be a string', [{ ...object('Secret', 'a'), stringData: { pin: 1234 } }]],
    ['is not in the set', [needing('a', '/namespaces/n/Secret/b')]],
    ['is neither', [needing('a', 'b')]],
    ['cycle', [needing('a', '/namespaces/n/ConfigMap/a')]],
    ['cycle', [needing('a', '/namespaces/n/ConfigMap/b'), needing('b', '/namespaces/n/ConfigMap/a')]],
  ])('%s (%#)', (words, objects) => {
    expect(plan(objects).faults[0]).toMatchObject({ reason: 'Invalid', message: expect.stringContaining(words) });
  });

  test.each([[[]], [[crd]]])('a kind or version that nothing defines is not served (%#)', (crds) => {
    expect(plan([...crds, object('Widget', 'w', {}, 'a.test/v2')]).faults).toMatchObject([
      { name: 'w', reason: 'KindNotServed' },
    ]);
  });

  test.each([
    ['json', '{"op": "add"}'],
    ['json', '[1]'],
    ['merge', '[]'],
    ['merge', '{"id": 9007199254740993}'],
    ['strategic', '{a: '],
    ['strategic', ''],
    ['strategic', 'a: 1\n---\nb: 2'],
  ])('the %s patch %j is invalid', (patchType, patch) => {
    const target = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'n', name: 'a' };
    expect(plan([], [{ ...target, patchType, patch }]).faults).toMatchObject([
      { action: 'Patch', patch: 0, reason: 'Invalid' },
    ]);
  });
});
