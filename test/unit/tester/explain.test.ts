import { describe, expect, test } from 'vitest';
import { parseDefinition } from '../../../src/kinds/parse.ts';
import type { KubeObject } from '../../../src/model/object.ts';
import type { SelectionSpec } from '../../../src/model/selection.ts';
import { explain } from '../../../src/tester/explain/explanation.ts';
import {
  lua,
  memorySource,
  object,
  POD,
  pod,
  scripted,
  selecting,
  sharedEngine,
  specOf,
} from '../../support/engine.ts';

const { engine } = sharedEngine({ limits: { objectTimeMs: 300 } });

async function explained(spec: SelectionSpec, objects: KubeObject[]) {
  const printed: string[] = [];
  const request = {
    engine,
    definition: { ...parseDefinition(POD), spec },
    source: memorySource(objects),
    target: { namespace: 'shop', name: 'a' },
    now: new Date(),
    onPrint: (text: string) => printed.push(text),
  };
  const explanation = await explain(request, { name: 'test' });
  return { ...explanation, found: explanation.objects?.[0], printed };
}

test.each([
  ['namespace', selecting({ namespace: 'blog' }), {}],
  ['name', selecting({ name: 'b' }), {}],
  ['labels', selecting({ selector: { matchLabels: { env: 'prod' } } }), {}],
  ['terminating', selecting(), { deletionTimestamp: '2026-01-01T00:00:00Z' }],
  [
    'namespaceSelector',
    specOf('Cleaner', {
      schedule: '* * * * *',
      resourcePolicySet: { resourceSelectors: [{ ...POD, namespaceSelector: 'env=prod' }] },
    }),
    {},
  ],
])('it names the filter that dropped the object: %s', async (by, spec, metadata) => {
  const { found } = await explained(spec, [pod('shop/a', { metadata }), object('Namespace', 'shop')]);
  expect(found).toMatchObject({ outcome: 'filtered', selectors: [{ by, scripts: [] }] });
});

test('an error comes with what ran and was read before it', async () => {
  const spec = scripted('local n = #obj.spec.containers\nreturn {matching = obj.status.phase}');
  const { found } = await explained(spec, [pod('shop/a', { spec: { containers: [{}, {}] } })]);
  expect(found).toMatchObject({ outcome: 'error', error: { line: 3 } });
  expect(found?.selectors[0]?.scripts[0]?.reads).toEqual([
    { field: 'spec', line: 2, type: 'table', size: 1 },
    { field: 'spec.containers', line: 2, type: 'list', size: 2 },
    { field: 'status', line: 3, type: 'absent' },
  ]);
});

test("the limits hold, and another object's error does not get in the way", async () => {
  const looping = await explained(scripted('while true do end'), [pod('shop/a')]);
  expect(looping.found?.error?.message).toContain('time limit');
  const spec = scripted('return {matching = obj.spec.on}');
  const { found } = await explained(spec, [pod('shop/0'), pod('shop/a', { spec: { on: true } })]);
  expect(found?.outcome).toBe('matched');
});

test('each CEL rule is judged', async () => {
  const evaluateCEL = ['a', 'b'].map((name) => ({ name, rule: `resource.metadata.name == "${name}"` }));
  const { found } = await explained(selecting({ evaluateCEL }), [pod('shop/a')]);
  expect(found?.selectors[0]?.rules).toEqual([
    { name: 'a', result: true },
    { name: 'b', result: false },
  ]);
});

test.each([
  ['matched', 'return {resources = {resources[2]}}'],
  ['rejected', 'return {resources = {resources[1]}}'],
  ['error', 'error("no")'],
])("an aggregate script's word is the last: %s", async (outcome, end) => {
  const aggregatedSelection = lua(`for _, it in ipairs(resources) do local _ = it.size end\n${end}`);
  const objects = [pod('shop/a', { size: 2 }), pod('blog/a', { size: 1 })];
  const { found } = await explained(selecting({}, { aggregatedSelection }), objects);
  expect(found).toMatchObject({
    outcome,
    selectors: [{ outcome: 'matched' }],
    aggregate: { given: 2, positions: [2], script: { reads: [{ field: 'size', value: 2 }] } },
  });
});

describe('no value of a Secret shows', () => {
  const base64 = (text: string) => Buffer.from(text).toString('base64');
  const applied = JSON.stringify({ stringData: { password: 'former-xyzzy' } });
  const secret = object('Secret', 'shop/a', {
    metadata: { annotations: { 'kubectl.kubernetes.io/last-applied-configuration': applied } },
    data: { password: base64('correct-horse'), pin: base64('731') },
  });
  const SECRETS = { version: 'v1', kind: 'Secret' };
  const LEAKS = new RegExp(`correct|horse|xyzzy|731|${base64('correct-horse').slice(0, 8)}`, 'i');

  test.each([
    ['as it is', 'return {matching = true, message = obj.data.password}'],
    ['decoded', 'return {matching = true, message = "is " .. value}'],
    ['in part, in capitals', 'return {matching = true, message = value:sub(1, 8):upper()}'],
    ['when short', 'return {matching = true, message = "pin " .. base64Decode(obj.data.pin)}'],
    ['as a number', 'return {pin = tonumber((base64Decode(obj.data.pin)))}'],
    ['as a key', 'return {[value] = obj.data[value] == nil}'],
    ['in the whole object', 'return {matching = true, resource = obj}'],
    ['from the last applied copy', 'for _, it in pairs(obj.metadata.annotations) do return {message = it} end'],
    ['in an error', 'error(value)'],
    ['in print', 'print(value) return {}'],
  ])('%s', async (_, body) => {
    const evaluate = lua(`local value = base64Decode(obj.data.password)\n${body}`);
    const explanation = await explained(specOf('Selection', { resourceSelectors: [{ ...SECRETS, evaluate }] }), [
      secret,
    ]);
    expect(explanation.found?.selectors[0]?.scripts[0]?.reads).toContainEqual(
      expect.objectContaining({ field: 'data.password', value: '[masked]' }),
    );
    expect(JSON.stringify(explanation)).not.toMatch(LEAKS);
  });

  test('when an aggregate script copies it into the message of another object', async () => {
    const aggregatedSelection = lua(
      'return {resources = {resources[1]}, message = "uses " .. base64Decode(resources[2].data.password)}',
    );
    const spec = specOf('Selection', { resourceSelectors: [POD, SECRETS], aggregatedSelection });
    const { found } = await explained(spec, [pod('shop/a'), { ...secret, metadata: { name: 'other' } }]);
    expect(found?.message).toBe('uses [masked]');
  });
});

describe('with the policy model', () => {
  const withMs = (body: string) => lua(`local ms = require("moonsieve") ${body}`);

  test('a lookup of the selected kind holds all of its objects, and only the one is judged', async () => {
    const evaluate = withMs('print(obj.metadata.name) return {matching = #ms.lookup("pods") == 2}');
    const { found, printed } = await explained(selecting({ evaluate }, { lookups: { pods: POD } }), [
      pod('shop/a'),
      pod('shop/b'),
    ]);
    expect([found?.outcome, printed]).toEqual(['matched', ['a']]);
    expect(found?.selectors[0]?.scripts).toMatchObject([{ lookups: [{ name: 'pods', count: 2 }] }]);
  });

  test("a looked-up Secret's value is masked, also in the filter of another lookup", async () => {
    const evaluate = withMs(
      'local value = ms.lookup("secrets")[1].stringData.key ms.lookup("secrets", {name = value, selector = {a = value}}) return {message = value}',
    );
    const secret = { ...pod('shop/db'), kind: 'Secret', stringData: { key: 'hunter2' } };
    const spec = selecting({ evaluate }, { lookups: { secrets: { kind: 'Secret' } } });
    const { found } = await explained(spec, [pod('shop/a'), secret]);
    expect(found?.selectors[0]?.scripts[0]?.lookups?.[1]?.filter).toEqual({ name: '[masked]', selector: 'a=[masked]' });
    expect(JSON.stringify(found)).not.toContain('hunter2');
  });

  test.each([
    ['filtered', { namespaces: ['blog'] }],
    ['excepted', { exceptions: [{ name: 'known', objects: [{ name: 'a' }] }] }],
  ])('an object that an aggregate script returned may still be %s', async (outcome, fields) => {
    const spec = { ...selecting({}, { aggregatedSelection: lua('return {resources = input}') }), ...fields };
    const { found } = await explained(spec, [pod('shop/a')]);
    expect(found).toMatchObject({ outcome, aggregate: { outcome: 'matched', positions: [1] } });
  });
});
