import { describe, expect, test } from 'vitest';
import { lua, object } from '../../../support/engine.ts';
import { type Content, claim, definition, sharedRunner, UNBOUND } from '../../../support/tester.ts';

const run = sharedRunner();

async function runCase(fields: object, policy: Content = UNBOUND) {
  const { cases } = await run({
    'p.yaml': policy,
    'p.test.yaml': { policy: 'p.yaml', cases: [{ name: 'a', ...fields }] },
  });
  expect(cases).toHaveLength(1);
  expect(cases[0]?.message).toBeUndefined();
  return cases[0] as (typeof cases)[number];
}

/** Empty when the case passes. */
async function differences(fields: object, policy?: Content) {
  const { status, differences = [] } = await runCase(fields, policy);
  expect(status).toBe(differences.length > 0 ? 'failed' : 'passed');
  return differences.map(({ subject, expected, actual }) =>
    `${subject} | ${expected} | ${actual}`.replaceAll('PersistentVolumeClaim', 'PVC'),
  );
}

const CLAIMS = { version: 'v1', kind: 'PersistentVolumeClaim' };
const objects = [claim('a', 'Pending'), claim('b', 'Lost'), claim('c', 'Bound'), claim('d', 'Lost', { labels: {} })];

describe('matches is the exact set', () => {
  test.each([
    ['in any order', [{ name: 'b' }, { name: 'a', message: 'Pending' }], []],
    ['a loose entry leaves a strict one its match', [{ namespace: 'db' }, { name: 'a' }], []],
    ['a match too many', [{ name: 'a' }], ['PVC db/b | no match | a match with message "Lost"']],
    [
      'another message',
      [{ name: 'a', message: 'Pend' }, { name: 'b' }],
      ['PVC db/a | a match with message "Pend" | a match with message "Pending"'],
    ],
    [
      'an empty message stands for none',
      [{ name: 'a', message: '' }, { name: 'b' }],
      ['PVC db/a | a match with message "" | a match with message "Pending"'],
    ],
    [
      'one match expected twice',
      [{ name: 'a' }, { name: 'a' }, { name: 'b' }],
      ['name "a" | a match | each such object is already expected'],
    ],
    [
      'a misspelt name',
      [{ name: 'a' }, { name: 'b' }, { name: 'z' }],
      ['name "z" | a match | the case has no such object'],
    ],
    [
      'what Lua refused is told from what a filter dropped',
      ['a', 'b', 'c', 'd'].map((name) => ({ name })),
      [
        'PVC db/c | a match | no match: it passed the filters, and Lua said false',
        'PVC db/d | a match | filtered out by labels: the policy wants env=prod',
      ],
    ],
  ])('%s', async (_, matches, expected) => {
    expect(await differences({ objects, matches })).toEqual(expected);
  });
});

describe('filtered is the exact set too', () => {
  test.each([
    [[{ name: 'd', by: 'labels' }], []],
    [[], ['PVC db/d | to pass the filters | filtered out by labels: the policy wants env=prod']],
    [
      [{ name: 'd', by: 'namespace' }],
      ['PVC db/d | filtered out by namespace | filtered out by labels: the policy wants env=prod'],
    ],
    [[{ name: 'd' }, { name: 'c' }], ['PVC db/c | filtered out | no match: it passed the filters, and Lua said false']],
  ])('%j', async (filtered, expected) => {
    expect(await differences({ objects, filtered })).toEqual(expected);
  });
});

describe('the report names the filter that dropped an object', () => {
  const cleaner = definition('Cleaner', {
    resourcePolicySet: { resourceSelectors: [{ ...CLAIMS, namespaceSelector: 'team=a' }] },
  });
  const classifier = (spec: object) => definition('Classifier', { classifierLabels: [], ...spec });
  const fieldFilters = [{ field: 'status.phase', operation: 'Equal', value: 'Bound' }];
  test.each([
    ['namespace', { ...CLAIMS, namespace: 'web' }, claim('a')],
    ['name', { ...CLAIMS, name: 'z' }, claim('a')],
    ['kind', CLAIMS, object('Pod', 'db/a')],
    ['kind', CLAIMS, { ...claim('other'), apiVersion: 'v2' }],
    ['terminating', CLAIMS, claim('a', 'Lost', { deletionTimestamp: '2026-01-01T00:00:00Z' })],
    ['namespaceSelector', cleaner, claim('a')],
    ['fieldFilters', classifier({ deployedResourceConstraints: [{ ...CLAIMS, fieldFilters }] }), claim('a')],
    [
      'kubernetesVersion',
      classifier({
        kubernetesVersionConstraints: [{ version: '1.20', comparison: 'Equal' }],
        deployedResourceConstraint: { resourceSelectors: [CLAIMS] },
      }),
      claim('a'),
    ],
    [
      'labels',
      definition('Selection', {
        resourceSelectors: [
          { ...CLAIMS, namespace: 'web' },
          { ...CLAIMS, selector: { matchLabels: { x: 'y' } } },
        ],
      }),
      claim('a'),
    ],
  ])('%s', async (by, policy, dropped) => {
    const report = await runCase(
      { objects: [dropped, claim('other')], kubernetesVersion: '1.30', matches: [] },
      policy,
    );
    expect(report.objects?.[0]).toMatchObject({ outcome: 'filtered', by });
  });
});

test('an object that an aggregate script leaves out is put down to that script', async () => {
  const policy = definition('Selection', { resourceSelectors: [CLAIMS], aggregatedSelection: lua('return {}') });
  expect(await differences({ objects: [claim('a')], matches: [{ name: 'a' }] }, policy)).toEqual([
    'PVC db/a | a match | no match: it passed the filters, and spec.aggregatedSelection did not return it',
  ]);
});

describe('errors', () => {
  const bare = [claim('bare'), claim('a', 'Lost')];
  const skipping = definition('Selection', {
    resourceSelectors: [{ ...CLAIMS, evaluate: lua('return {matching = obj.status.phase == "Lost"}') }],
    onError: 'Skip',
  });

  test('a failure does not pass for no matches', async () => {
    expect(await differences({ objects: [claim('bare')], matches: [] })).toEqual([
      expect.stringMatching(/^the run \| no error \| LuaError: p\.yaml:6: attempt to index .* on PVC db\/bare$/),
    ]);
  });

  test('an expected error must happen, and have that text', async () => {
    expect(await differences({ objects: bare, error: 'attempt to index' })).toEqual([]);
    expect(await differences({ objects: bare, error: 'attempt to call' })).toHaveLength(1);
    expect(await differences({ objects, error: 'attempt' })).toEqual([
      'the run | an error that contains "attempt" | it completed, and matched 2',
    ]);
  });

  test('matches beside an error hold only where the run goes on', async () => {
    const fields = { objects: bare, error: 'attempt to index', matches: [{ name: 'a' }] };
    expect(await differences(fields, skipping)).toEqual([]);
    expect(await differences({ ...fields, matches: [] }, skipping)).toEqual(['PVC db/a | no match | a match']);
    expect(await differences(fields)).toEqual([expect.stringContaining('an answer beside the error')]);
  });

  test('an error that the policy skips still has to be expected', async () => {
    expect(await differences({ objects: bare, matches: [{ name: 'a' }] }, skipping)).toEqual([
      expect.stringContaining('no error | partial: '),
    ]);
  });

  test("the engine's limits apply", async () => {
    const endless = { ...CLAIMS, evaluate: lua('while true do end') };
    expect(await differences({ objects: bare, error: 'time limit of 200 ms' }, endless)).toEqual([]);
  });
});

test('health is compared', async () => {
  const policy = { ...CLAIMS, health: 'return {status = "Degraded"}' };
  const expecting = (health: string) => differences({ objects: [claim('a')], matches: [{ health }] }, policy);
  expect(await expecting('Degraded')).toEqual([]);
  expect(await expecting('Healthy')).toEqual([
    'PVC db/a | a match with health "Healthy" | a match with health "Degraded"',
  ]);
});

describe('a classification', () => {
  const policy = definition('Classifier', {
    classifierLabels: [{ key: 'modern', value: 'yes' }],
    kubernetesVersionConstraints: [{ version: '1.30.0', comparison: 'GreaterThanOrEqualTo' }],
  });
  test.each([
    ['v1.31.2', { matching: true, labels: { modern: 'yes' } }, 0],
    ['v1.29.0', { matching: false }, 0],
    ['v1.29.0', { matching: true }, 1],
    ['v1.31.2', { matching: true, labels: {} }, 1],
    ['v1.31.2', { matching: true, message: 'why' }, 1],
  ])('on %s, %j has %i differences', async (kubernetesVersion, classification, count) => {
    expect(await differences({ kubernetesVersion, classification }, policy)).toHaveLength(count);
  });

  test('is never met by another kind of policy', async () => {
    expect(await differences({ objects, classification: { matching: false } })).toEqual([
      'classification | matching false | none, since the policy is not a Classifier',
    ]);
  });
});
