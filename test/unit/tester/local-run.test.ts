import { describe, expect, test } from 'vitest';
import { evaluate } from '../../../src/tester/index.ts';
import { action, transforming } from '../../support/actions.ts';
import { lua, object, POD, pod } from '../../support/engine.ts';
import { definition, sharedRunner, verdicts } from '../../support/tester.ts';

const runTests = sharedRunner();

const OLD = { ...POD, evaluate: lua('return {matching = obj.old == true}') };
const updating = (body: string, selector: object = OLD) =>
  action({ actionType: 'Update', resourceSelectors: [selector], transform: transforming(body) });
const deleting = (body: string) =>
  action({ actionType: 'Delete', resourceSelectors: [POD], aggregatedSelection: lua(body) });
const old = (name: string, fields: object = {}) => pod(name, { old: true, ...fields });

test('each match of an Action has the patch that its transform makes', async () => {
  const result = await evaluate(updating('obj.size = 0'), [old('a', { size: 2 }), old('b', { size: 0 }), pod('c')]);
  expect(result.matches).toEqual([
    { apiVersion: 'v1', kind: 'Pod', name: 'a', patch: { size: 0 } },
    { apiVersion: 'v1', kind: 'Pod', name: 'b', patch: {} },
  ]);
});

test('a transform that fails on a match fails the result, and names the object', async () => {
  const result = await evaluate(updating('obj.spec.size = 0'), [old('a', { spec: { size: 1 } }), old('b'), pod('c')]);
  expect(result).toMatchObject({
    status: 'Failed',
    reason: 'LuaError',
    errors: [{ name: 'b', file: 'spec.transform', line: 1 }],
    unconfirmedMatches: [{ name: 'a' }],
  });
  expect(result).not.toHaveProperty('matches');
});

test('a transform that does not compile fails even without a match', async () => {
  expect(await evaluate(updating('obj.size = = 0'), [pod('a')])).toMatchObject({
    status: 'Failed',
    reason: 'LuaError',
  });
});

test("a transform sees a Secret's values, and its patch shows none", async () => {
  const secret = object('Secret', 'db', { data: { password: Buffer.from('correct-horse').toString('base64') } });
  const body = `local text = base64Decode(obj.data.password)
    obj.metadata.labels = {copy = text}
    obj.size = #text
    obj.data.next = base64Encode("battery" .. "-staple")`;
  const { matches } = await evaluate(updating(body, { version: 'v1', kind: 'Secret', all: true }), [secret]);
  expect(matches?.[0]?.patch).toEqual({
    metadata: { labels: { copy: '[masked]' } },
    size: 13,
    data: { next: '[masked]' },
  });
});

test('as on a worker, an aggregate script sees a terminating object, which is then no match', async () => {
  const leaving = pod('b', { metadata: { deletionTimestamp: '2026-01-01T00:00:00Z' } });
  const { matches } = await evaluate(deleting('return {resources = input, message = "of " .. #input}'), [
    pod('a'),
    leaving,
  ]);
  expect(matches).toMatchObject([{ name: 'a', message: 'of 2' }]);
});

test('as on a worker, an object that an aggregate script makes up fails the run', async () => {
  const result = await evaluate(deleting('input[1].metadata.name = "other" return {resources = input}'), [pod('a')]);
  expect(result).toMatchObject({ status: 'Failed', failureMessage: expect.stringContaining('Pod other is not among') });
});

test.each([
  ['a SyncSet', { ...action({ when: OLD }), kind: 'SyncSet' }],
  ['an Action on a named object', action({ actionType: 'Delete', kube: { resource: 'pod', name: 'a' } })],
])('%s is refused', async (_, document) => {
  await expect(evaluate(document, [pod('a')])).rejects.toThrow(/writes to clusters: submit runs it/);
});

describe('a test file', () => {
  const transform = transforming('obj.spec.gates = {}');
  const POLICIES = {
    'an Action': action({ actionType: 'Update', resourceSelectors: [OLD], transform }),
    'a Cleaner': definition('Cleaner', { resourcePolicySet: { resourceSelectors: [OLD] }, transform }),
  };
  const objects = [old('a', { spec: { size: 1 } }), pod('b')];

  test.each(Object.entries(POLICIES))('expects what the transform of %s makes', async (_, policy) => {
    const cases = [
      { name: 'inline', objects, matches: [{ name: 'a' }], updated: [old('a', { spec: { size: 1, gates: [] } })] },
      { name: 'from a file', objects, updated: ['updated.yaml'] },
      { name: 'another value', objects, updated: [old('a', { spec: { size: 2, gates: [] } })] },
      { name: 'no match', objects, updated: [pod('b')] },
      { name: 'a failure', objects: [old('a')], updated: [old('a')] },
    ];
    const report = await runTests({
      'p.yaml': policy,
      'updated.yaml': old('a', { spec: { size: 1, gates: {} } }),
      'p.test.yaml': { policy: 'p.yaml', cases },
    });
    expect(verdicts(report)).toEqual([
      'passed inline',
      'passed from a file',
      'failed another value',
      'failed no match',
      'failed a failure',
    ]);
    expect(report.cases[2]?.differences).toEqual([
      { subject: 'Pod a, transformed', expected: '{"spec":{"size":2}}', actual: '{"spec":{"size":1}}' },
    ]);
  });

  test("expects the error of an Action's transform, and refuses updated without a transform", async () => {
    const report = await runTests({
      'a.yaml': POLICIES['an Action'],
      'a.test.yaml': { policy: 'a.yaml', cases: [{ name: 'error', objects: [old('a')], error: 'attempt to index' }] },
      'b.yaml': OLD,
      'b.test.yaml': { policy: 'b.yaml', cases: [{ name: 'selector', objects, updated: objects }] },
    });
    expect(verdicts(report)).toEqual(['passed error', 'invalid selector']);
  });
});
