import { describe, expect, test } from 'vitest';
import { lua, object, POD, pod } from '../../../support/engine.ts';
import { type Content, definition, sharedRunner, verdicts } from '../../../support/tester.ts';

const run = sharedRunner();
const judged = async (files: Record<string, Content>) => verdicts(await run(files));

const IS_OLD = lua('return {matching = obj.old == true}');
const NEVER = lua('return {matching = false}');
const [old, young] = [pod('x/old', { old: true }), pod('x/young')];
const NARROW = { ...POD, namespace: 'elsewhere', labelFilters: [{ key: 'a', operation: 'Has' }] };

describe('k8s-cleaner', () => {
  const cleaner = (resourceSelectors: object[], aggregatedSelection?: string) =>
    definition('Cleaner', { schedule: '* * * * *', resourcePolicySet: { resourceSelectors, aggregatedSelection } });

  test("any selector's script decides, with no filter of kind, namespace, labels or deletion", async () => {
    const policy = cleaner([
      { ...POD, evaluate: NEVER },
      { ...NARROW, evaluate: IS_OLD },
    ]);
    const leaving = object('Service', 'a', { old: true, metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } });
    expect(
      await judged({
        'a b.yaml/cleaner.yaml': policy,
        'a b.yaml/matching.yaml': leaving,
        'a b.yaml/non-matching.yaml': young,
      }),
    ).toEqual(['passed matching.yaml', 'passed non-matching.yaml']);
    expect(await judged({ 'cleaner.yaml': policy, 'matching.yaml': young, 'non-matching.yaml': leaving })).toEqual([
      'failed matching.yaml',
      'failed non-matching.yaml',
    ]);
  });

  test('a script error is not a non-match', async () => {
    const policy = cleaner([{ ...POD, evaluate: lua('return obj.a.b') }]);
    expect(await judged({ 'cleaner.yaml': policy, 'non-matching.yaml': young })).toEqual(['failed non-matching.yaml']);
  });

  describe('resources go straight to the aggregate script, once each and in the order of their file', () => {
    const third = lua('return {resources = {{resource = resources[3]}}}');
    const resources = [pod('z/b'), pod('b'), object('Service', 'x/b'), pod('a/a')];
    test.each([
      ['passed', [object('Service', 'x/b')]],
      ['failed', [object('Service', 'b')]],
      ['failed', [pod('x/b')]],
      ['failed', [object('Service', 'x/b'), pod('b')]],
      ['failed', undefined],
    ])('%s when expecting %j', async (status, matching) => {
      const files = { 'cleaner.yaml': cleaner([{ ...NARROW, evaluate: NEVER }], third), 'resources.yaml': resources };
      expect(await judged({ ...files, ...(matching && { 'matching.yaml': matching }) })).toEqual([
        `${status} resources.yaml`,
      ]);
    });
  });

  test('a folder without fixtures is skipped', async () => {
    const policy = cleaner([{ ...POD, includeEvents: true }]);
    const report = await run({
      'validate_resourceselector/a/cleaner.yaml': policy,
      'validate_aggregatedselection/a/cleaner.yaml': policy,
      'validate_aggregatedselection/a/matching.yaml': old,
      'validate_transform/a/cleaner.yaml': policy,
    });
    expect(report).toMatchObject({ passed: 0, failed: 0, skipped: 3 });
  });

  test.each([
    ['passed', 'obj.old = false', pod('x/old', { old: false })],
    ['failed', 'obj.old = "no"', pod('x/old', { old: false })],
    ['failed', 'obj.old = false; obj.extra = 1', pod('x/old', { old: false })],
    ['passed', 'obj.old = false', undefined],
    ['failed', 'obj.a.b = 1', undefined],
  ])('a transform is %s when it does %s and updated.yaml is %j', async (status, change, updated) => {
    const transform = `function transform() ${change}; return {resource = obj} end`;
    const spec = {
      action: 'Transform',
      transform,
      resourcePolicySet: { resourceSelectors: [{ ...POD, evaluate: IS_OLD }] },
    };
    const files = {
      'validate_transform/a/cleaner.yaml': definition('Cleaner', spec),
      'validate_transform/a/matching.yaml': old,
      ...(updated && { 'validate_transform/a/updated.yaml': updated }),
    };
    expect(await judged(files)).toEqual([`${status} matching.yaml`]);
  });

  test("a file that only has the name is passed over, as is a policy with a test of moonsieve's own", async () => {
    const own = {
      policy: 'cleaner.yaml',
      cases: [{ name: 'own', objects: ['resources.yaml'], matches: [{ name: 'old' }] }],
    };
    expect(
      await judged({
        'a/healthcheck.yaml': 'port: 80',
        'b/cleaner.yaml': cleaner([POD]),
        'b/resources.yaml': old,
        'b/cleaner.test.yaml': own,
      }),
    ).toEqual(['passed own']);
  });
});

describe('sveltos-agent', () => {
  const events = (resourceSelectors: object[], aggregatedSelection?: string) => ({
    'eventsource.yaml': definition('EventSource', { resourceSelectors, aggregatedSelection }),
  });

  test("an EventSource's script runs on every object of its type, with no other filter", async () => {
    const policy = events([{ ...NARROW, evaluate: IS_OLD }, POD]);
    const others = object('Service', 'a');
    expect(await judged({ ...policy, 'matching.yaml': [old, others], 'non-matching.yaml': young })).toEqual([
      'passed matching.yaml',
      'passed non-matching.yaml',
    ]);
    expect(await judged({ ...policy, 'matching.yaml': [old, young], 'non-matching.yaml': [young, old] })).toEqual([
      'failed matching.yaml',
      'failed non-matching.yaml',
    ]);
    expect(await judged({ ...policy, 'non-matching.yaml': others })).toEqual(['skipped non-matching.yaml']);
  });

  test('every script for the type must agree', async () => {
    const policy = events([IS_OLD, NEVER].map((evaluate) => ({ ...POD, evaluate })));
    expect(await judged({ ...policy, 'matching.yaml': old })).toEqual([
      'passed matching.yaml, selector 1',
      'failed matching.yaml, selector 2',
    ]);
  });

  test.each([
    [1, 'passed'],
    [2, 'failed'],
  ])('aggregatedSelection gets both files, and returning resource %i has %s', async (index, status) => {
    const policy = events([POD], lua(`return {resources = {resources[${index}]}}`));
    expect(await judged({ ...policy, 'matching.yaml': old, 'non-matching.yaml': young })).toEqual([
      `${status} aggregatedSelection`,
    ]);
  });

  test("a Classifier's scripts are judged apart from its counts and versions", async () => {
    const policy = definition('Classifier', {
      classifierLabels: [],
      kubernetesVersionConstraints: [{ version: '1.2', comparison: 'Equal' }],
      deployedResourceConstraints: [{ ...POD, minCount: 5, script: IS_OLD }],
    });
    expect(await judged({ 'classifier.yaml': policy, 'matching.yaml': old, 'non-matching.yaml': old })).toEqual([
      'passed matching.yaml',
      'failed non-matching.yaml',
    ]);
  });

  const everyPod = lua(`local all = {}
    for _, it in ipairs(resources) do
      if it.says then table.insert(all, {resource = it, status = it.says}) end
    end
    return {resources = all}`);
  test.each([
    ['the current layout', { resourceSelectors: [NARROW], evaluateHealth: everyPod }],
    ['the flat layout', { ...NARROW, script: lua('return {status = obj.says, ignore = not obj.says}') }],
  ])("whatever a HealthCheck in %s reports must have its file's status", async (_, spec) => {
    const says = (status: string) => pod(status, { says: status });
    expect(
      await judged({
        'healthcheck.yaml': definition('HealthCheck', spec),
        'healthy.yaml': young,
        'progressing.yaml': [says('Progressing'), young],
        'degraded.yaml': [says('Degraded'), says('Healthy')],
        'suspended.yaml': 'kind: [',
      }),
    ).toEqual(['passed healthy.yaml', 'passed progressing.yaml', 'failed degraded.yaml', 'invalid suspended.yaml']);
  });

  test('a policy of another kind than its name says is an error', async () => {
    const files = { 'classifier.yaml': events([POD])['eventsource.yaml'], 'matching.yaml': old };
    expect((await run(files)).cases).toMatchObject([
      { invalid: true, message: 'classifier.yaml: holds no Classifier' },
    ]);
  });
});

test('a fixture that is an empty list is skipped, since it would pass whatever the script says', async () => {
  const selector = { group: '', version: 'v1', kind: 'Pod', evaluate: 'function evaluate() error("unreached") end' };
  const empty = { apiVersion: 'v1', kind: 'List', items: [] };
  const report = await run({
    'cleaner.yaml': definition('Cleaner', { resourcePolicySet: { resourceSelectors: [selector] } }),
    'matching.yaml': empty,
    'non-matching.yaml': empty,
  });
  expect(verdicts(report)).toEqual(['skipped matching.yaml', 'skipped non-matching.yaml']);
});
