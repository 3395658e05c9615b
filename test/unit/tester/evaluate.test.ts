import { expect, test } from 'vitest';
import { evaluate } from '../../../src/tester/index.ts';
import { lua, object, POD, pod } from '../../support/engine.ts';
import { definition } from '../../support/tester.ts';

const IS_OLD = lua('return {matching = obj.old == true, message = os.date("%Y")}');
const objects = [pod('a', { old: true }), pod('b'), object('Service', 'c', { old: true })];

test('a selector and a Selection of it give the same answer, at the time given', async () => {
  const selector = { ...POD, evaluate: IS_OLD };
  const options = { now: new Date('2041-01-01') };
  const result = await evaluate(selector, objects, options);
  expect(result).toMatchObject({
    status: 'Provisioned',
    matches: [{ name: 'a', message: '2041' }],
    counts: { listed: 2, matched: 1, errors: 0 },
  });
  const selection = definition('Selection', { resourceSelectors: [selector] }, 'pod');
  expect(await evaluate(selection, objects, options)).toEqual(result);
});

test('a bare script judges objects of every kind', async () => {
  expect((await evaluate(IS_OLD, objects)).matches).toMatchObject([{ name: 'a' }, { name: 'c' }]);
});

test("a script's error is a Failed result with its line, and has no matches", async () => {
  const result = await evaluate(lua('return obj.a.b'), [pod('a')]);
  expect(result).toMatchObject({
    status: 'Failed',
    reason: 'LuaError',
    errors: [{ name: 'a', file: 'script', line: 2 }],
  });
  expect(result).not.toHaveProperty('matches');
});

test('calls at once each see their objects as they were when given', async () => {
  const changing = pod('a');
  const calls = [true, false, true].map((old) => evaluate(IS_OLD, [Object.assign(changing, { old })]));
  expect((await Promise.all(calls)).map(({ matches }) => matches?.length)).toEqual([1, 0, 1]);
});

const versioned = definition('Classifier', {
  classifierLabels: [],
  kubernetesVersionConstraints: [{ version: '1.30', comparison: 'Equal' }],
});

test('a Classifier is given its Kubernetes version', async () => {
  expect((await evaluate(versioned, [], { kubernetesVersion: 'v1.30.1' })).classification?.matching).toBe(true);
});

test.each([
  ['a misspelt filter', { ...POD, lableFilters: [] }, objects, {}, /lableFilters: unknown field/],
  ['an empty script', ' ', objects, {}, /the script is empty/],
  ['a script with nothing to run on', IS_OLD, [], {}, /at least one object/],
  ['an object without a type', POD, [{ metadata: {} }], {}, /objects\[0\]\.apiVersion: is required/],
  ['one object in place of a list', POD, pod('a'), {}, /objects: expected array/],
  ['an invalid date', POD, objects, { now: new Date('soon') }, /options\.now/],
  ['no version for a Classifier', versioned, [], {}, /kubernetesVersion/],
])('%s is refused', async (_, policy, given, options, message) => {
  const refusal = { reason: 'Invalid', message: expect.stringMatching(message) };
  await expect(evaluate(policy, given as object[], options)).rejects.toMatchObject(refusal);
});

test('an object that is not JSON rejects as Invalid', async () => {
  const type = { version: 'v1', kind: 'Pod' };
  await expect(evaluate(type, [{ apiVersion: 'v1', kind: 'Pod', size: 1n }])).rejects.toMatchObject({
    reason: 'Invalid',
  });
});

test('a List is unpacked, namesakes are a match each, and a Status is refused', async () => {
  const podWith = (spec: object) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a' }, spec });
  const list = { apiVersion: 'v1', kind: 'List', items: [podWith({ hostIPC: true }), podWith({ hostPID: true })] };
  expect(await evaluate('privileged-pods', [list])).toMatchObject({
    counts: { listed: 2, matched: 2 },
    matches: [{ message: 'hostIPC' }, { message: 'hostPID' }],
  });
  const status = { apiVersion: 'v1', kind: 'Status', code: 403 };
  await expect(evaluate('privileged-pods', [status])).rejects.toThrow(/^objects\[0\]: is a Status/);
});

test('a label without a value is empty, and Lua may end like a file name', async () => {
  const object = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a', labels: { x: null } } };
  const script = 'function evaluate() return {matching = obj.metadata.labels.x == ""} end -- see a.yaml';
  expect(await evaluate(script, [object])).toMatchObject({ matches: [{ name: 'a' }] });
});
