import { describe, expect, test } from 'vitest';
import { lua, object } from '../../../support/engine.ts';
import { claim, definition, sharedRunner, UNBOUND, verdicts } from '../../../support/tester.ts';

const run = sharedRunner();

const GOOD = { name: 'good', objects: [claim('a', 'Lost')], matches: [{ name: 'a' }] };
const CLAIMS = { version: 'v1', kind: 'PersistentVolumeClaim' };
const testOf = (...cases: unknown[]) => ({ policy: 'p.yaml', cases });

test('paths are relative to the test file, and files, folders and inline objects add up', async () => {
  const report = await run({
    'policies/p.yaml': UNBOUND,
    'tests/data/more/b.json': JSON.stringify(claim('b', 'Lost')),
    'tests/a.yaml': { apiVersion: 'v1', kind: 'List', items: [claim('a', 'Lost')] },
    'tests/p.test.yml': {
      policy: '../policies/p.yaml',
      cases: [
        {
          name: 'all',
          objects: ['a.yaml', 'data', claim('c', 'Lost')],
          matches: [{ name: 'a' }, { name: 'b' }, { name: 'c' }],
        },
      ],
    },
  });
  expect(verdicts(report)).toEqual(['passed all']);
});

test("a case's time wins over the file's", async () => {
  const inYear = (year: string) => ({ name: year, objects: [claim('a')], matches: [{ message: year }] });
  const report = await run({
    'p.yaml': { ...CLAIMS, evaluate: lua('return {matching = true, message = os.date("%Y")}') },
    'p.test.yaml': {
      ...testOf(inYear('2041'), { ...inYear('2050'), now: '2051-01-01T01:00:00+02:00' }),
      now: '2041-06-01 00:00:00Z',
    },
  });
  expect(verdicts(report)).toEqual(['passed 2041', 'passed 2050']);
});

test('a .lua policy takes its kind from the test, and an error has its own line', async () => {
  const { cases } = await run({
    'p.lua': lua('return {matching = obj.status.phase == "Lost"}'),
    'p.test.yaml': {
      policy: 'p.lua',
      kind: 'v1/PersistentVolumeClaim',
      cases: [GOOD, { ...GOOD, objects: [claim('a')] }],
    },
  });
  expect(cases).toMatchObject([
    { status: 'passed' },
    { status: 'failed', result: { errors: [{ file: 'p.lua', line: 2 }] } },
  ]);
});

describe('of several definitions', () => {
  const spec = { resourceSelectors: [CLAIMS] };
  const policy = [
    definition('Selection', { resourceSelectors: [{ ...CLAIMS, name: 'z' }] }, 'x'),
    definition('EventSource', spec, 'x'),
    definition('Selection', spec, 'y'),
  ];
  const picking = async (name?: string) =>
    (await run({ 'p.yaml': policy, 'p.test.yaml': { ...testOf(GOOD), definition: name } })).cases;

  test.each([
    ['y', 'passed'],
    ['EventSource/x', 'passed'],
    ['Selection/x', 'failed'],
  ])('%s is the one that runs', async (name, status) => {
    expect(await picking(name)).toMatchObject([{ status, result: { name: name.at(-1) } }]);
  });

  test.each([
    [undefined, 'is required'],
    ['x', '"x" is ambiguous'],
    ['w', '"w" is not there'],
  ])('%s is refused with the choices', async (name, fault) => {
    const message = expect.stringContaining(`${fault}: the policy holds Selection/x, EventSource/x, Selection/y`);
    expect(await picking(name)).toMatchObject([{ invalid: true, message }]);
  });
});

describe('a case that could not fail is invalid, and the next one still runs', () => {
  test.each([
    ['a misspelt fixture', { objects: ['clams.yaml'], matches: [] }, /objects\[0\]: clams\.yaml: cannot be read/],
    ['an empty fixture', { objects: ['empty.yaml'], matches: [] }, /empty\.yaml: holds no documents/],
    ['an empty list', { objects: ['none.yaml'], matches: [] }, /there are none/],
    ['no objects', { matches: [] }, /there are none/],
    [
      'another kind',
      { objects: [object('Pod', 'a')], matches: [] },
      /selects v1 PersistentVolumeClaim, .* only v1 Pod/,
    ],
    ['another version', { objects: [{ ...claim('a'), apiVersion: 'v2' }], matches: [] }, /only v2 Persistent/],
    ['no expectation', { objects: GOOD.objects }, /cases\[0\]: expects nothing/],
    ['a misspelt expectation', { objects: GOOD.objects, match: [] }, /match: unknown field/],
    ['a misspelt field of a match', { ...GOOD, matches: [{ name: 'a', mesage: 'x' }] }, /mesage: unknown field/],
    ['matches with nothing under it', { ...GOOD, matches: null }, /matches: expected array/],
    ['a match without fields', { ...GOOD, matches: [{}] }, /needs a field to compare/],
    ['an empty error', { objects: GOOD.objects, error: '' }, /error: cannot be empty/],
    ['an object without a kind', { objects: [{ apiVersion: 'v1' }], matches: [] }, /objects\[0\]\.kind: is required/],
    ['an unquoted label', { objects: [claim('a', 'Lost', { labels: { env: true } })], matches: [] }, /env: .*quote it/],
    ['a date for a time', { ...GOOD, now: '2026-01-01' }, /now: must be an RFC 3339 time/],
  ])('%s', async (_, fields, message) => {
    const report = await run({
      'p.yaml': UNBOUND,
      'empty.yaml': '',
      'none.yaml': { apiVersion: 'v1', kind: 'List', items: [] },
      'p.test.yaml': testOf({ ...fields, name: 'bad' }, GOOD),
    });
    expect(verdicts(report)).toEqual(['invalid bad', 'passed good']);
    expect(report.cases[0]?.message).toMatch(/^p\.test\.yaml:\d+: /);
    expect(report.cases[0]?.message).toMatch(message);
  });
});

describe('a broken file is invalid, and the next one still runs', () => {
  const versioned = definition('Classifier', {
    classifierLabels: [],
    kubernetesVersionConstraints: [{ version: '1.30', comparison: 'Equal' }],
  });
  test.each([
    ['bad YAML', 'policy: p.yaml\ncases: [', /a\.test\.yaml:2: invalid YAML/],
    ['nothing', '# to do\n', /is empty/],
    ['no cases', testOf(), /needs at least one case/],
    ['a repeated key', 'policy: p.yaml\ncases: []\ncases: []\n', /:3: this key is given twice/],
    ['two documents', [testOf(GOOD), testOf(GOOD)], /one document/],
    ['a missing policy', { ...testOf(GOOD), policy: 'q.yaml' }, /policy: q\.yaml: cannot be read/],
    ['a script without a kind', { ...testOf(GOOD), policy: 'p.lua' }, /give `kind`/],
    ['no version for a Classifier', { ...testOf(GOOD), policy: 'c.yaml' }, /kubernetesVersion: is required/],
  ])('%s', async (_, content, message) => {
    const files = { 'p.yaml': UNBOUND, 'p.lua': 'x = 1', 'c.yaml': versioned, 'b.test.yaml': testOf(GOOD) };
    expect(await run({ ...files, 'a.test.yaml': content })).toMatchObject({
      passed: 1,
      failed: 1,
      cases: [{ invalid: true, message: expect.stringMatching(message) }, { file: 'b.test.yaml' }],
    });
  });
});

test('an aggregate script may be tested on no objects', async () => {
  const policy = definition('Selection', { resourceSelectors: [CLAIMS], aggregatedSelection: lua('error("none")') });
  const report = await run({ 'p.yaml': policy, 'p.test.yaml': testOf({ name: 'empty', error: 'none' }) });
  expect(verdicts(report)).toEqual(['passed empty']);
});

test('a later object of the same name does not hide the match of an earlier one', async () => {
  const twice = { ...GOOD, objects: [claim('a', 'Lost'), claim('a', 'Bound')] };
  expect(verdicts(await run({ 'p.yaml': UNBOUND, 'p.test.yaml': testOf(twice) }))).toEqual(['passed good']);
});

test('a near miss fails a case, unless the case says that it is filtered out', async () => {
  const objects = [claim('a', 'Lost'), { ...claim('b', 'Lost'), apiVersion: 'v2' }];
  const cases = [
    { ...GOOD, name: 'silent', objects },
    { ...GOOD, name: 'said', objects, filtered: [{ name: 'b', by: 'kind' }] },
  ];
  expect(verdicts(await run({ 'p.yaml': UNBOUND, 'p.test.yaml': testOf(...cases) }))).toEqual([
    'failed silent',
    'passed said',
  ]);
});

describe('which tests run', () => {
  const files = {
    'p.yaml': UNBOUND,
    'p.test.yaml': testOf({ ...GOOD, name: 'Flags one' }, { ...GOOD, name: 'two' }),
    'other.test.yaml': testOf({ ...GOOD, name: 'three' }),
    'deployment.test.yaml': object('Deployment', 'for-the-test-environment'),
    'node_modules/x.test.yaml': 'not ours',
    'lonely.yaml': UNBOUND,
  };
  test.each([
    [['.'], undefined, ['passed three', 'passed Flags one', 'passed two']],
    [['p.yaml'], undefined, ['passed Flags one', 'passed two']],
    [['other.test.yaml', '.'], undefined, ['passed three', 'passed Flags one', 'passed two']],
    [['.'], 'flags O', ['passed Flags one']],
    [['.'], 'other.test', ['passed three']],
    [
      ['missing', 'lonely.yaml', 'other.test.yaml'],
      'three',
      ['invalid missing', 'invalid lonely.yaml', 'passed three'],
    ],
  ])('%j with the filter %s', async (paths, filter, expected) => {
    expect(verdicts(await run(files, paths, { filter }))).toEqual(expected);
  });
});

test("a word of the policy's file name is not an expected error", async () => {
  const expecting = (error: string) => ({ name: error, objects: [claim('a')], error });
  const cases = ['unbound', 'phase', 'unbound-phase.yaml:'].map(expecting);
  const report = await run({ 'unbound-phase.yaml': UNBOUND, 'p.test.yaml': { policy: 'unbound-phase.yaml', cases } });
  expect(verdicts(report)).toEqual(['failed unbound', 'passed phase', 'passed unbound-phase.yaml:']);
});
