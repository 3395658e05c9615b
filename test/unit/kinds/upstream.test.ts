import { describe, expect, it } from 'vitest';
import { parseDefinition } from '../../../src/kinds/parse.ts';

const POD = { group: '', version: 'v1', kind: 'Pod' };
const LUA = 'function evaluate() end';
const script = (field: string) => ({ lua: LUA, field });

function parse(kind: string, spec: object, version = 'v1beta1') {
  const group = kind === 'Cleaner' ? 'apps.projectsveltos.io' : 'lib.projectsveltos.io';
  return parseDefinition({ apiVersion: `${group}/${version}`, kind, metadata: { name: 'x' }, spec });
}

describe('EventSource', () => {
  it('has optional selectors that skip terminating objects', () => {
    const spec = { resourceSelectors: [{ ...POD, evaluate: LUA }], aggregatedSelection: LUA, collectResources: true };
    expect(parse('EventSource', spec).spec).toEqual({
      upstream: 'Sveltos',
      resourceSelectors: [{ ...POD, optional: true, evaluate: script('spec.resourceSelectors[0].evaluate') }],
      aggregatedSelection: script('spec.aggregatedSelection'),
      collectResources: true,
    });
  });

  it.each(['v1alpha1', 'v1beta1'])('means the same in either layout under %s', (version) => {
    const selector = { ...POD, namespace: 'shop', labelFilters: [{ key: 'a', operation: 'Equal', value: 'b' }] };
    const flat = parse('EventSource', { ...selector, script: LUA, collectResources: false }, version);
    const nested = parse('EventSource', { resourceSelectors: [{ ...selector, evaluate: LUA }] }, version);
    expect(flat.hash).toBe(nested.hash);
    expect(flat.spec.resourceSelectors[0]?.evaluate).toEqual(script('spec.script'));
  });
});

describe('HealthCheck', () => {
  it('gives evaluateHealth all the objects, whatever evaluateIndependently says', () => {
    expect(
      parse('HealthCheck', { resourceSelectors: [POD], evaluateHealth: LUA, evaluateIndependently: true }).spec,
    ).toEqual({
      upstream: 'Sveltos',
      resourceSelectors: [{ ...POD, optional: true }],
      evaluateHealth: script('spec.evaluateHealth'),
    });
  });

  it.each([
    [{ script: LUA }, { contract: 'Sveltos', script: script('spec.script') }],
    [{}, { contract: 'Sveltos' }],
  ])('judges each object in the flat layout, given %j', (fields, health) => {
    expect(parse('HealthCheck', { ...POD, ...fields }).spec.resourceSelectors).toEqual([
      { ...POD, optional: true, health },
    ]);
  });
});

describe('Classifier', () => {
  const classifierLabels = [{ key: 'size', value: 'big' }];
  const selector = { ...POD, optional: true, includeDeletingResources: true };

  it('keeps terminating objects', () => {
    const deployedResourceConstraint = { resourceSelectors: [POD], aggregatedClassification: LUA };
    expect(parse('Classifier', { classifierLabels, deployedResourceConstraint }).spec).toEqual({
      upstream: 'Sveltos',
      resourceSelectors: [selector],
      classifier: {
        labels: { size: 'big' },
        aggregatedClassification: script('spec.deployedResourceConstraint.aggregatedClassification'),
      },
    });
  });

  it.each(['1.30.2', 'v1.30', '1.30.x', '1.31.0-rc.1'])('needs nothing but a constraint on version %s', (version) => {
    const constraints = [{ version, comparison: 'LessThan' }];
    const { spec } = parse('Classifier', { classifierLabels, kubernetesVersionConstraints: constraints });
    expect(spec).toMatchObject({ resourceSelectors: [], classifier: { versionConstraints: constraints } });
  });

  it('counts matches in the flat layout, where none at all passes by default', () => {
    const fieldFilters = [{ field: 'status.phase', operation: 'Equal', value: 'Running' }];
    const deployedResourceConstraints = [POD, { ...POD, fieldFilters, minCount: 2, maxCount: 4, script: LUA }];
    expect(parse('Classifier', { classifierLabels, deployedResourceConstraints }).spec.resourceSelectors).toEqual([
      { ...selector, count: { min: 0 } },
      {
        ...selector,
        fieldFilters,
        count: { min: 2, max: 4 },
        evaluate: script('spec.deployedResourceConstraints[1].script'),
      },
    ]);
  });
});

const cleaner = (selector: object, rest = {}) => ({
  resourcePolicySet: { resourceSelectors: [{ ...POD, ...selector }] },
  ...rest,
});

describe('Cleaner', () => {
  it('reads namespaceSelector and excludeDeleted', () => {
    expect(
      parse('Cleaner', cleaner({ namespace: 'shop', namespaceSelector: 'team=red', excludeDeleted: false })).spec,
    ).toEqual({
      upstream: 'Cleaner',
      resourceSelectors: [
        {
          ...POD,
          namespace: 'shop',
          namespaceLabels: [{ key: 'team', operator: 'In', values: ['red'] }],
          includeDeletingResources: true,
          optional: true,
        },
      ],
    });
  });

  it("is the same selection whatever its action, and with the server's defaults filled in", () => {
    const defaults = {
      excludeDeleted: true,
      includeEvents: false,
      metricQueries: [],
      logSource: null,
      namespaceSelector: '',
    };
    const rest = {
      schedule: '@daily',
      action: 'Transform',
      transform: LUA,
      notifications: [{}],
      occurrenceThreshold: 1,
    };
    expect(parse('Cleaner', cleaner(defaults, rest)).spec).toEqual({
      upstream: 'Cleaner',
      resourceSelectors: [{ ...POD, optional: true }],
    });
  });
});

describe('refusals', () => {
  const constraint = (version: unknown) => ({
    classifierLabels: [],
    kubernetesVersionConstraints: [{ version, comparison: 'Equal' }],
  });
  const bothLayouts = { deployedResourceConstraints: [], deployedResourceConstraint: { resourceSelectors: [] } };

  it.each([
    [
      'EventSource',
      { messagingMatchCriteria: [{ subject: 'a' }] },
      /^spec.messagingMatchCriteria: is not supported: .*NATS/,
    ],
    ['EventSource', {}, /^spec.resourceSelectors: needs at least one/],
    ['EventSource', { resourceSelectors: [POD], evaluate: LUA }, /^spec.evaluate: unknown field/],
    ['EventSource', { resourceSelectors: [POD], namespace: 'a' }, /^spec.namespace: unknown field/],
    ['EventSource', { ...POD, evaluate: LUA }, /^spec.evaluate: unknown field/],
    ['HealthCheck', { resourceSelectors: [POD] }, /^spec.evaluateHealth: is required/],
    ['HealthCheck', { resourceSelectors: [POD], evaluateHealth: ' ' }, /^spec.evaluateHealth: the script is empty/],
    ['Classifier', {}, /^spec.classifierLabels: is required/],
    ['Classifier', constraint(1.3), /version: must be a string, but reads as the number 1.3: quote it/],
    ['Classifier', constraint('latest'), /version: "latest" is not a version/],
    ['Classifier', { classifierLabels: [], ...bothLayouts }, /keep one of the two/],
    ['Cleaner', cleaner({ includeEvents: 'yes' }), /\[0].includeEvents: expected boolean/],
    ['Cleaner', cleaner({ kind: 'Service', logSource: {} }), /\[0].logSource: applies only to kind: Pod/],
    ['Cleaner', cleaner({ logSource: { tailLines: 0 } }), /\[0].logSource.tailLines: must be at least 1/],
    ['Cleaner', cleaner({ logSource: { container: 'app' } }), /\[0].logSource.container: unknown field/],
    ['Cleaner', cleaner({ metricSource: { url: 'x' } }), /\[0].metricSource: is not supported/],
    ['Cleaner', cleaner({ metricQueries: [{}] }), /\[0].metricQueries: is not supported/],
    [
      'Cleaner',
      cleaner({}, { occurrenceThreshold: 3 }),
      /^spec.occurrenceThreshold: is not supported above 1.*--as-action --scheduled/,
    ],
    ['Cleaner', cleaner({ name: 'web' }), /\[0].name: unknown field/],
    ['Cleaner', cleaner({ namespaceSelector: 'team=a b' }), /\[0].namespaceSelector: "a b" is not a label value/],
  ])('refuses %s with %j', (kind, spec, message) => {
    expect(() => parse(kind, spec)).toThrow(message);
  });
});
