import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cli, cliJson } from '../support/cli.ts';
import { tempDir } from '../support/temp.ts';

const LUA = `function evaluate()
  if obj.spec then
    local message = "has a spec"
    -- A comment is no line to cover.
    return {matching = true, message = message}
  end
  return {matching = false}
end
`;
const block = (field: string, lua: string, indent = '') =>
  `${indent}${field}: |\n${lua.replace(/^(?=.)/gm, `${indent}  `)}`;
const POLICY = `version: v1\nkind: Pod\n${block('evaluate', LUA)}`;

const testOf = (policy: string, expected = 'matches: []') => `policy: ${policy}
cases:
  - name: bare
    objects: [{apiVersion: v1, kind: Pod, metadata: {name: a}}]
    ${expected}
`;

const folder = (files: Record<string, string> = {}) => ({
  cwd: tempDir({ 'p.yaml': POLICY, 'p.test.yaml': testOf('p.yaml'), ...files }),
});

test('the summary and the lcov file give the missed lines of a YAML file', async () => {
  const options = folder();
  const { code, stdout } = await cli(['test', '--lcov', 'out/lcov.info'], options);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^p\.yaml +3\/5 +60% +6-8$/m);
  expect(readFileSync(`${options.cwd}/out/lcov.info`, 'utf8')).toBe(
    'SF:p.yaml\nDA:4,1\nDA:5,1\nDA:6,0\nDA:8,0\nDA:10,1\nLF:5\nLH:3\nend_of_record\n',
  );
});

test('a .lua file, a quoted script and a policy without tests are all counted', async () => {
  const { coverage } = await cliJson(
    ['test', '--coverage'],
    folder({
      's.lua': LUA,
      's.test.yaml': `kind: v1/Pod\n${testOf('s.lua')}`,
      'q.yaml': `version: v1\nkind: Pod\nevaluate: ${JSON.stringify(LUA)}`,
      'q.test.yaml': testOf('q.yaml'),
      'untested.yaml': POLICY,
      'compose.yaml': 'services: {{ not YAML',
    }),
  );
  expect(coverage.files).toMatchObject([
    { file: 'p.yaml' },
    { file: 'q.yaml', total: 1, missed: [3] },
    { file: 's.lua', total: 5, missed: [3, 5] },
    { file: 'untested.yaml', total: 5, covered: 0 },
  ]);
});

test('an aggregate script is covered, and a selector that no case reached is not', async () => {
  const policy = `apiVersion: moonsieve.dev/v1
kind: Selection
metadata: {name: p}
spec:
  resourceSelectors:
    - {version: v1, kind: Pod}
    - version: v1
      kind: Service
${block('evaluate', 'function evaluate()\n  return {}\nend\n', '      ')}${block('aggregatedSelection', 'function evaluate()\n  return {}\nend\n', '  ')}`;
  const { coverage } = await cliJson(['test', 'p.test.yaml', '--coverage'], folder({ 'p.yaml': policy }));
  expect(coverage.files).toMatchObject([{ hits: { 10: 0, 11: 0, 14: 1, 15: 1 } }]);
});

test('a case that expects an error covers the lines up to it', async () => {
  const files = { 'p.yaml': POLICY.replace('obj.spec', 'obj.spec.x'), 'p.test.yaml': testOf('p.yaml', 'error: index') };
  const { code, coverage } = await cliJson(['test', '--coverage'], folder(files));
  expect({ code, missed: coverage.files[0].missed }).toEqual({ code: 0, missed: [6, 8, 10] });
});

test.each([
  ['60', 0, /^$/],
  ['60.1', 1, /coverage is 60%, and --min-coverage asks for 60.1%/],
  ['101', 2, /--min-coverage: must be a percentage/],
])('a threshold of %s exits %i', async (threshold, code, message) => {
  const ran = await cli(['test', '--min-coverage', threshold], folder());
  expect(ran).toMatchObject({ code, stderr: expect.stringMatching(message) });
});

test('a JUnit report stays alone on stdout', async () => {
  const { stdout, stderr } = await cli(['test', '--coverage', '-o', 'junit'], folder());
  expect(stdout.trimEnd()).toMatch(/<\/testsuites>$/);
  expect(stderr).toContain('Coverage: 60%');
});
