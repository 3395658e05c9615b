import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cli, cliJson, startCli, startNode } from '../support/cli.ts';
import { lua, object } from '../support/engine.ts';
import { eventually } from '../support/eventually.ts';
import { type Content, claim, definition, folderOf, UNBOUND } from '../support/tester.ts';

const GOOD = { name: 'good', objects: [claim('a', 'Lost')], matches: [{ name: 'a' }] };
const testOf = (...cases: object[]) => ({ policy: 'p.yaml', cases });
const inFolder = (cases: object[], policy: Content = UNBOUND) => ({
  cwd: folderOf({ 'p.yaml': policy, 'p.test.yaml': testOf(...cases) }),
});

test('passing tests exit 0, and print goes to stderr', async () => {
  const folder = inFolder([GOOD], UNBOUND.replace('local phase', 'print("hi") local phase'));
  expect(await cliJson(['test'], folder)).toMatchObject({
    code: 0,
    stderr: '[p.test.yaml: good] hi\n',
    passed: 1,
    failed: 0,
    skipped: 0,
    cases: [{ file: 'p.test.yaml', name: 'good', status: 'passed' }],
  });
});

test("a failure shows expected against actual, and a Lua error shows the line of the user's file", async () => {
  const cwd = folderOf({
    'p.yaml': UNBOUND,
    'bare.yaml': claim('bare'),
    'lost.yaml': claim('a', 'Lost'),
    'p.test.yaml': `policy: p.yaml
cases:
  - {name: right, objects: [lost.yaml], matches: [{name: a}]}
  - {name: wrong, objects: [lost.yaml], matches: [{message: Pending}]}
  - {name: crash, objects: [bare.yaml], matches: []}
`,
  });
  const { code, stdout } = await cli(['test'], { cwd });
  expect(code).toBe(1);
  expect(stdout.replace(/attempt to index .*,/, '…')).toBe(`FAIL  p.test.yaml: 1 passed, 2 failed

FAIL p.test.yaml:4: wrong
  PersistentVolumeClaim db/a
    expected: a match with message "Pending"
    actual:   a match with message "Lost"

FAIL p.test.yaml:5: crash
  the run
    expected: no error
    actual:   LuaError: p.yaml:6: … on PersistentVolumeClaim db/bare
      5 |   function evaluate()
    > 6 |     local phase = obj.status.phase
      7 |     return {matching = phase ~= "Bound", message = phase}

1 passed, 2 failed
`);
});

describe('a run that proves nothing exits 2', () => {
  const none = (objects: unknown[]) => inFolder([GOOD, { name: 'none', objects, matches: [] }]);
  const cleaner = definition('Cleaner', {});
  test.each([
    [
      'no match expected of a misspelt fixture',
      () => none(['clams.yaml']),
      [],
      /clams\.yaml: cannot.*1 passed, 1 failed/s,
    ],
    ['no match expected of the wrong kind', () => none([object('Pod', 'a')]), [], /has only v1 Pod/],
    ['a folder without tests', () => ({ cwd: folderOf({ 'p.yaml': UNBOUND }) }), [], /no tests in \./],
    ['a filter that leaves none', () => inFolder([GOOD]), ['--filter', 'bad'], /no test in \. has "bad"/],
    ['a path that is not there', () => inFolder([GOOD]), ['.', 'gone'], /gone: there is no such file/],
    ['only skipped folders', () => ({ cwd: folderOf({ 'cleaner.yaml': cleaner }) }), [], /all were skipped/],
  ])('%s', async (_, folder, args, message) => {
    const { code, stdout, stderr } = await cli(['test', ...args], folder());
    expect(code).toBe(2);
    expect(stdout + stderr).toMatch(message);
  });
});

test('"filtered out" and "Lua said false" are separate outcomes', async () => {
  const objects = [claim('bound', 'Bound'), claim('unlabelled', 'Lost', { labels: {} })];
  const { cases } = await cliJson(['test'], inFolder([{ name: 'neither', objects, matches: [] }]));
  expect(cases[0].objects).toMatchObject([{ outcome: 'rejected' }, { outcome: 'filtered', by: 'labels' }]);
});

test("a worker's limit flags apply", async () => {
  const folder = inFolder([{ ...GOOD, objects: [claim('a', 'Lost'), claim('b', 'Lost')] }]);
  const { cases } = await cliJson(['test', '--max-matches', '1'], folder);
  expect(cases[0].result.reason).toBe('LimitExceeded');
});

test('JUnit counts each kind of outcome, and any text stays text', async () => {
  const name = '<a b="c">&]]>\u001b\0\uffff\ud800\n';
  const shouting = { version: 'v1', kind: 'PersistentVolumeClaim', evaluate: lua('error("</failure>\\27")') };
  const cwd = folderOf({
    'p.yaml': UNBOUND,
    'q.yaml': shouting,
    'a.test.yaml': JSON.stringify(testOf({ ...GOOD, name }, { name: 'empty' })),
    'b.test.yaml': { ...testOf(GOOD), policy: 'q.yaml' },
    'c/cleaner.yaml': definition('Cleaner', {}),
  });
  const { stdout } = await cli(['test', '-o', 'junit'], { cwd });
  expect(stdout).toContain('<testsuites name="moonsieve" tests="4" failures="1" errors="1" skipped="1"');
  expect(stdout).toContain('name="&lt;a b=&quot;c&quot;&gt;&amp;]]&gt;\\u001b\\u0000\ufffd\ufffd\\n"');
  expect(stdout.match(/(?<=<)\/?\w+/g)?.join(' ')).toBe(
    'testsuites testsuite testcase testcase error /error /testcase /testsuite ' +
      'testsuite testcase failure /failure /testcase /testsuite testsuite testcase skipped /testcase /testsuite /testsuites',
  );
  expect(stdout).not.toMatch(/[^\P{Cc}\n]/u);
});

test('--watch runs again when a policy, a missing fixture or a new test file is written', async () => {
  const root = folderOf({
    'p.yaml': UNBOUND,
    'tests/p.test.yaml': { policy: '../p.yaml', cases: [{ ...GOOD, objects: ['../a.json'] }] },
  });
  const { output } = startCli(['test', 'tests', '--watch'], { cwd: root });
  const summaries = () => output.stdout.match(/^\d.*/gm) ?? [];
  const after = async (file: string, text: string, summary: string) => {
    writeFileSync(join(root, file), text);
    await eventually(() => summaries().at(-1) === summary);
  };
  await eventually(() => summaries().at(-1) === '1 failed');
  await after('a.json', JSON.stringify(claim('a', 'Lost')), '1 passed');
  await after('p.yaml', UNBOUND.replace('~=', '=='), '1 failed');
  mkdirSync(join(root, 'tests/new'));
  await after('tests/new/q.test.yaml', JSON.stringify({ ...testOf(GOOD), policy: '../../p.yaml' }), '2 failed');
});

test('a program that uses moonsieve/policy ends by itself, and not before its results', async () => {
  const program = `
    import { evaluate } from 'moonsieve/policy';
    for (const name of ['a', 'b']) {
      const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name } };
      console.log((await evaluate('function evaluate() return {matching = true} end', [pod])).matches[0].name);
    }`;
  expect(await startNode(['--input-type=module', '-e', program]).exited).toEqual({
    code: 0,
    stdout: 'a\nb\n',
    stderr: '',
  });
});

test('a misspelt key fails the cases that expect no match, and fails select', async () => {
  const none = { ...GOOD, matches: [] };
  const policy =
    'version: v1\nkind: PersistentVolumeClaim\nevaluate: |\n  function evaluate()\n    return {matches = true}\n  end\n';
  const folder = inFolder([none, none], policy);
  const failed = { code: 1, stdout: expect.stringMatching(/p\.yaml:5: .*unknown key "matches"/) };
  const stdin = JSON.stringify([claim('a'), claim('b')]);
  expect(await cli(['test'], folder)).toMatchObject(failed);
  expect(await cli(['select', 'p.yaml', '--from', '-'], { ...folder, stdin })).toMatchObject(failed);
});
