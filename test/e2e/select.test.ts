import { spawnSync } from 'node:child_process';
import { closeSync, openSync, readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test } from 'vitest';
import { cli, cliJson, ROOT, startCli } from '../support/cli.ts';
import { tempDir } from '../support/temp.ts';

const pod = (name: string, status?: object) =>
  JSON.stringify({ apiVersion: 'v1', kind: 'Pod', metadata: { name }, status });
const scripted = (...lines: string[]) =>
  ['version: v1', 'kind: Pod', 'evaluate: |', ...lines.map((it) => `  ${it}`)].join('\n');

const inFolder = (policy: string, objects = pod('a')) => ({ cwd: tempDir({ 'p.yaml': policy, 'pods.json': objects }) });
const SELECT = ['select', 'p.yaml', '--from', 'pods.json'];

test("the README's policy, command and output agree", async () => {
  const readme = readFileSync(`${ROOT}README.md`, 'utf8');
  const [, command = '', output] = /^\$ moonsieve (select .*)\n([^`]*)```/m.exec(readme) ?? [];
  const args = command.split(' ');
  expect(readme).toContain(readFileSync(`${ROOT}${args[1]}`, 'utf8'));
  expect(await cli(args)).toEqual({ code: 0, stdout: output, stderr: '' });
});

test('a bare selector is named after its file, and no match is a success', async () => {
  const ran = await cliJson(SELECT, inFolder(scripted('function evaluate() return {matching = false} end')));
  expect(ran).toMatchObject({
    code: 0,
    results: [{ name: 'p', kind: 'Selection', status: 'Provisioned', matches: [] }],
  });
});

test('a script error names the object, line and field, shows the other verdicts, and is no success', async () => {
  const folder = inFolder(
    scripted('function evaluate()', '  return {matching = #obj.status.items > 0}', 'end'),
    [pod('full', { items: [1] }), pod('empty', { items: [] }), pod('bare', {})].join('\n'),
  );
  const { code, stdout } = await cli(SELECT, folder);
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /Failed \(LuaError\)\n +p\.yaml:5: Pod bare \(pods\.json:3\): .*items.*\n +Unconfirmed.*\n.*\n +Pod +full +pods\.json:1\n$/,
  );
  expect((await cliJson(SELECT, folder)).results[0]).not.toHaveProperty('matches');
});

test('one failing definition does not stop the others', async () => {
  const cwd = tempDir({
    'a.yaml': scripted('function evaluate('),
    'b.yaml': 'version: v1\nkind: Pod',
    'pods.json': pod('a'),
  });
  expect(await cliJson(['select', 'a.yaml', 'b.yaml', '--from', 'pods.json'], { cwd })).toMatchObject({
    code: 1,
    results: [
      { reason: 'LuaError', failureMessage: expect.stringContaining('a.yaml:4') },
      { matches: [{ name: 'a' }] },
    ],
  });
});

test('many policies that miss kinds in the files share one warning, and one line of the table', async () => {
  const policies = ['ConfigMap', 'Service', 'Node', 'Namespace', 'Secret', 'Event', 'Pod'].map((kind) => ({
    apiVersion: 'moonsieve.dev/v1',
    kind: 'Selection',
    metadata: { name: kind.toLowerCase() },
    spec: {
      resourceSelectors: [{ kind: 'Pod', name: 'other' }],
      ...(kind !== 'Pod' && { lookups: { others: { kind } } }),
    },
  }));
  const absent = { ...policies[6], metadata: { name: 'node-list' }, spec: { resourceSelectors: [{ kind: 'Node' }] } };
  expect(await cli(SELECT, inFolder(JSON.stringify([...policies, absent])))).toEqual({
    code: 0,
    stdout:
      'No matches: configmap, service, node, namespace, secret, event, pod, node-list\n\nTotal: 0 matches, 8 policies, 0 failed\n',
    stderr: [
      'warning: the files hold no Node, so 1 of 8 policies had nothing to judge; ',
      'and no ConfigMap, Service, Node, Namespace, Secret, Event to look up\n',
    ].join(''),
  });
});

test('--now fixes the clock, and print goes to stderr', async () => {
  const folder = inFolder(
    scripted('function evaluate() print("hi") return {matching = true, message = os.date("!%Y %H")} end'),
  );
  expect(await cliJson([...SELECT, '--now', '2045-06-01T12:00:00+02:00'], folder)).toMatchObject({
    stderr: '[p] hi\n',
    results: [{ matches: [{ message: '2045 10' }] }],
  });
});

test("a script's text cannot drive the terminal or fake a row", async () => {
  const folder = inFolder(
    scripted('function evaluate() print("\\27[2J") return {matching = true, message = "\\27[2J\\nPod b"} end'),
  );
  const { stdout, stderr } = await cli(SELECT, folder);
  expect(stdout).toContain('\\u001b[2J\\nPod b');
  expect(stdout + stderr).not.toContain('\u001b');
});

test('a limit is set by its flag or its variable', async () => {
  const folder = inFolder('version: v1\nkind: Pod', `${pod('a')}\n${pod('b')}`);
  const limited = { code: 1, results: [{ reason: 'LimitExceeded' }] };
  expect(await cliJson([...SELECT, '--max-matches', '1'], folder)).toMatchObject(limited);
  expect(await cliJson(SELECT, { ...folder, env: { MOONSIEVE_MAX_MATCHES: '1' } })).toMatchObject(limited);
});

describe('bad input exits 2, names its cause and place, and shows no stack', () => {
  const plain = 'version: v1\nkind: Pod\n';
  test.each([
    ['a malformed file', 'version: v1\nkind: [Pod\n', SELECT, /p\.yaml:\d/],
    ['an unknown field', `${plain}lableFilters: []`, SELECT, /p\.yaml:3: lableFilters: unknown field/],
    [
      'an unknown operation',
      `${plain}labelFilters:\n- {key: a, operation: Like}`,
      SELECT,
      /p\.yaml:4: .*operation: "Like"/,
    ],
    [
      'a label value with a comma',
      `${plain}labelFilters:\n- {key: a, operation: Equal, value: "x,b=c"}`,
      SELECT,
      /p\.yaml:4: .*value/,
    ],
    ['a namespace with a slash', `${plain}namespace: a/../b`, SELECT, /p\.yaml:3: namespace/],
    ['a missing file', plain, ['select', 'p.yaml', '--from', 'nothing.json'], /nothing\.json/],
    ['an empty pipe', plain, ['select', 'p.yaml', '--from', '-'], /stdin/],
    ['no kubeconfig', plain, ['select', 'p.yaml'], /kubeconfig/],
    ['a bad time', plain, [...SELECT, '--now', 'noon'], /--now: must be an RFC 3339 time/],
    ['files and a cluster at once', plain, [...SELECT, '--cluster', 'prod'], /--from.*--cluster/],
    ['an unknown format', plain, [...SELECT, '-o', 'xml'], /xml/],
    ['no Redis', plain, ['status'], /--redis/],
    ['a Redis URL without its scheme', plain, ['status', '--redis', 'localhost:6379'], /redis:\/\//],
  ])('%s', async (_, policy, args, message) => {
    const ran = await cli(args, inFolder(policy));
    expect(ran).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
    expect(ran.stderr).not.toMatch(/^\s+at /m);
  });
});

test('output that cannot be written is an error with its cause', () => {
  const { cwd } = inFolder('version: v1\nkind: Pod');
  const readOnly = openSync(`${cwd}/p.yaml`, 'r');
  onTestFinished(() => closeSync(readOnly));
  const args = [`${ROOT}dist/workers/cli.js`, ...SELECT];
  expect(spawnSync(process.execPath, args, { cwd, stdio: ['ignore', readOnly], encoding: 'utf8' })).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/^error: cannot write the output: EBADF/),
  });
});

test('a closed stderr does not cost the answer', async () => {
  const { child, exited } = startCli(SELECT, inFolder(scripted('function evaluate() print("x") return {} end')));
  child.stderr.destroy();
  expect(await exited).toMatchObject({ code: 0, stdout: expect.stringContaining('0 of 1 matched') });
});

test('objects without a name all reach an aggregate script, and each is a match of its own, even on one line', async () => {
  const objects = ['a-', 'b-'].map((generateName) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { generateName } }));
  const spec = {
    resourceSelectors: [{ version: 'v1', kind: 'Pod' }],
    aggregatedSelection: 'function evaluate() return {resources = resources, message = "saw " .. #resources} end',
  };
  const policy = JSON.stringify({ apiVersion: 'moonsieve.dev/v1', kind: 'Selection', metadata: { name: 'x' }, spec });
  expect(await cliJson(SELECT, inFolder(policy, JSON.stringify(objects)))).toMatchObject({
    results: [{ matches: [{ source: { line: 1 } }, { message: 'saw 2', source: { line: 1, ordinal: 2 } }] }],
    stderr: '',
  });
});
