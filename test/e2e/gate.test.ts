import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { cli, cliJson, ROOT } from '../support/cli.ts';
import { badMaps, configMap, exception, jsonLines, readSarifRun } from '../support/gate.ts';
import { tempDir } from '../support/temp.ts';

const SELECT = ['select', 'policy.json', '--from', 'deploy'];
const GATE = [...SELECT, '--fail-on', 'medium', '--baseline', 'baseline.json'];
const BROKEN = configMap('b', { broken: 'yes' });

const checkout = (definitions: object[], objects: object[], more: Record<string, string> = {}) => ({
  cwd: tempDir({ 'policy.json': jsonLines(...definitions), 'deploy/maps.json': jsonLines(...objects), ...more }),
});

/** Runs a line of a shell script, in which `moonsieve` is the built CLI. */
function runShell(line: string, cwd: string) {
  const env = { PATH: process.env.PATH, NODE: process.execPath, ROOT, GITHUB_STEP_SUMMARY: 'summary.md' };
  const script = `moonsieve() { "$NODE" "$ROOT/dist/workers/cli.js" "$@"; }\n${line}`;
  return spawnSync('sh', ['-ec', script], { cwd, env, encoding: 'utf8' });
}

const health = {
  version: 'v1',
  kind: 'ConfigMap',
  health: 'return {status = obj.data.bad and "Degraded" or "Healthy"}',
};

test.each<[string, object[], object[], string, number, string]>([
  ['no severity counts as medium', [badMaps()], [configMap('a')], 'medium', 3, 'deploy/maps.json:1: bad-maps'],
  ['a match below the severity passes', [badMaps()], [configMap('a')], 'high', 0, 'not counted: 1 match'],
  ['a match above it fails', [badMaps('p', { severity: 'critical' })], [configMap('a')], 'low', 3, 'Gate failed'],
  ['an excepted object passes', [badMaps(), exception('a')], [configMap('a')], 'info', 0, 'Gate passed'],
  ['a Healthy object passes', [health], [configMap('a', {})], 'info', 0, 'Gate passed'],
  ['a Degraded object fails', [health], [configMap('a')], 'info', 3, 'shop/a: Degraded'],
  ['a failed policy is 1', [badMaps()], [configMap('a'), BROKEN], 'info', 1, 'Gate failed: 1 result is failed'],
  ['a partial result is 1', [badMaps('p', { onError: 'Skip' })], [BROKEN], 'critical', 1, 'or partial (p on files)'],
  ['1 wins over 3', [badMaps('p', { onError: 'Skip' })], [configMap('a'), BROKEN], 'info', 1, 'shop/a: wrong'],
])('under --fail-on, %s', async (_title, definitions, objects, severity, code, verdict) => {
  const ran = await cli([...SELECT, '--fail-on', severity], checkout(definitions, objects));
  expect(ran).toMatchObject({ code, stderr: expect.stringContaining(verdict) });
});

test('among 43 old findings in a renamed file, the new one stands out, and the JSON is the next baseline', async () => {
  const old = Array.from({ length: 43 }, (_, index) => configMap(`old-${index}`));
  const first = checkout([badMaps()], [...old, configMap('mended')]);
  const made = await cliJson(['select', 'policy.json', '--from', join(first.cwd, 'deploy')], first);
  const later = checkout([badMaps()], [configMap('mended', {}), configMap('added')], {
    'deploy/moved.json': jsonLines(...old.toReversed()),
    'baseline.json': made.stdout,
  });
  const verdict = [
    'Gate failed: 1 new match at or above medium.',
    '  deploy/maps.json:2: bad-maps on files (medium): ConfigMap shop/added: wrong',
    'The baseline excused 43 matches, and 1 of its entries is now fixed.\n',
  ].join('\n');
  expect(await cli(GATE, later)).toEqual({
    code: 3,
    stderr: verdict,
    stdout: expect.stringMatching(/43 in the baseline\n {2}New:\n.*\n.* added .*\n {2}In the baseline:\n/),
  });
  const next = await cliJson(GATE, later);
  expect(next).toMatchObject({ code: 3, stderr: verdict });
  expect(await cli([...SELECT, '--baseline', 'baseline.json'], later)).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/^No gate, since --fail-on is not given: 1 new match\.\n.*added/),
  });
  writeFileSync(join(later.cwd, 'baseline.json'), next.stdout);
  expect(await cli(GATE, later)).toMatchObject({ code: 0, stderr: expect.stringContaining('excused 44 matches') });
});

test('mending one environment does not excuse the same fault in another', async () => {
  const [bad, good] = [configMap('a'), configMap('a', {})];
  const made = await cliJson(SELECT, checkout([badMaps()], [bad], { 'deploy/prod.json': jsonLines(good) }));
  const later = checkout([badMaps()], [good], { 'deploy/prod.json': jsonLines(bad), 'baseline.json': made.stdout });
  expect(await cli(GATE, later)).toMatchObject({ code: 3, stderr: expect.stringContaining('deploy/prod.json:1') });
});

const report = (more: object = {}) => {
  const matches = [{ apiVersion: 'v1', kind: 'ConfigMap', namespace: 'shop', name: 'a' }];
  const result = { kind: 'Selection', name: 'bad-maps', cluster: { name: 'files' }, status: 'Provisioned', matches };
  return JSON.stringify({ results: [{ ...result, ...more }] }, undefined, 2);
};

test.each([
  ['a byte order mark', Buffer.from(`\ufeff${report()}`)],
  ['UTF-16 and CRLF, as PowerShell writes', Buffer.from(`\ufeff${report().replaceAll('\n', '\r\n')}`, 'utf16le')],
])('a baseline may have %s', async (_title, bytes) => {
  const folder = checkout([badMaps()], [configMap('a')]);
  writeFileSync(join(folder.cwd, 'baseline.json'), bytes);
  expect(await cli(GATE, folder)).toMatchObject({ code: 0, stderr: expect.stringContaining('excused 1 match') });
});

test("a baseline's failed result excuses nothing, and says so", async () => {
  const folder = checkout([badMaps()], [configMap('a')], { 'baseline.json': report({ status: 'Failed' }) });
  const stderr = expect.stringContaining('warning: the baseline excuses nothing for bad-maps on files');
  expect(await cli(GATE, folder)).toMatchObject({ code: 3, stderr });
});

test.each([
  ['missing', undefined, 'baseline.json: cannot be read'],
  ['empty', '', 'baseline.json: the baseline is empty. If this command writes to it with >'],
  ['cut short', report().slice(0, 60), 'baseline.json:5: the JSON ends early'],
  ['a table', 'bad-maps on files: Provisioned', 'baseline.json:1: is not a JSON object'],
  ['another document', '{"runs": []}', 'baseline.json:1: has no "results"'],
  ['appended to', `${report()}\n${report()}`, 'baseline.json:21: a second document'],
  ['without its matches', report({ matches: undefined }), 'baseline.json:3: results[0].matches: is required'],
  ['wrong in one field', report({ matches: 4 }), 'baseline.json:10: results[0].matches: expected array'],
])('a baseline that is %s is refused before the policies are read', async (_title, text, error) => {
  const cwd = tempDir(text === undefined ? {} : { 'baseline.json': text });
  expect(await cli(GATE, { cwd })).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining(`error: ${error}`) });
});

test.each([
  [['--fail-on', 'severe'], 'Allowed choices are info, low'],
  [['--fail-on', 'low', '--explain', 'a'], 'cannot be used with'],
  [['--baseline', 'b.json', '--explain', 'a'], 'cannot be used with'],
  [['-o', 'sarif', '--explain', 'a'], 'cannot be used with -o sarif'],
  [['--baseline', '-', '--from', '-'], 'stdin can hold the baseline or another input'],
])('%j is refused', async (flags, error) => {
  expect(await cli([...SELECT, ...flags])).toMatchObject({ code: 2, stderr: expect.stringContaining(error) });
});

test('a baseline can be written into the folder that is judged', () => {
  const cwd = tempDir({ 'maps.json': jsonLines(configMap('a')) });
  const { status } = runShell('moonsieve select mutable-image-tags --from . -o json > baseline.json', cwd);
  expect(status).toBe(0);
  expect(JSON.parse(readFileSync(join(cwd, 'baseline.json'), 'utf8')).results[0]).not.toHaveProperty('partial');
});

test("the manual's commands adopt the gate, and its workflows report a new finding", () => {
  const page = readFileSync(`${ROOT}docs/ci.md`, 'utf8');
  const readBlocks = (language: string) =>
    Array.from(page.matchAll(new RegExp(`\`\`\`${language}\n([^\`]*)`, 'g')), ([, text = '']) => text);
  const [github, gitlab] = readBlocks('yaml').map((text) => parse(text));
  const deployment = (name: string, image: string) => {
    const resources = { requests: { cpu: '1', memory: '1Gi' } };
    const containers = [{ name: 'main', image, resources, readinessProbe: { tcpSocket: { port: 80 } } }];
    const labels = { app: name };
    const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: { containers } } };
    return jsonLines({ apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace: 'shop', name }, spec });
  };
  const cwd = tempDir({ 'deploy/web.yaml': deployment('web', 'nginx') });
  const read = (file: string) => readFileSync(join(cwd, file), 'utf8');
  const adopted = runShell(`git init --quiet\n${readBlocks('sh')[0]}`, cwd);
  expect(adopted).toMatchObject({ status: 0, stderr: expect.stringContaining('excused 1 match') });

  writeFileSync(join(cwd, 'deploy/api.yaml'), deployment('api', 'nginx:latest'));
  const { steps } = github.jobs.gate;
  const lines: string[] = [...steps.map((step: any) => step.run ?? ''), ...gitlab.moonsieve.script];
  const ran = lines.filter((line) => line.startsWith('moonsieve ')).map((line) => runShell(line, cwd));
  expect(ran.map(({ status }) => status)).toEqual([3, 0, 3]);
  expect(ran[0]?.stderr).toContain(readBlocks('text')[0]?.split('\n').slice(0, 2).join('\n'));
  const { results } = readSarifRun(read(steps.at(-1).with.sarif_file));
  expect(results.map((it: any) => it.baselineState)).toEqual(['new', 'unchanged']);
  expect(read('summary.md')).toContain('deploy/api.yaml:1');
  expect(read(gitlab.moonsieve.artifacts.reports.junit)).toMatch(
    /<testsuites .*failures="1" errors="0".*<skipped message="In the baseline: deploy\/web.yaml:1/s,
  );
});

const toDeployment = (image: string) => ({
  apiVersion: 'apps/v1',
  kind: 'Deployment',
  metadata: { name: 'web' },
  spec: { selector: {}, template: { spec: { containers: [{ name: 'app', image }] } } },
});

/** A kustomize repository, from the image of its base and of each overlay's patch. */
function writeOverlays(images: Record<string, string>, more: Record<string, string> = {}) {
  const files = Object.entries(images).flatMap(([name, tag]) => [
    [`deploy/${name}/web.json`, JSON.stringify(toDeployment(`nginx:${tag}`))],
    [`deploy/${name}/kustomization.yaml`, name === 'base' ? 'resources: [web.json]' : 'patches: [{path: web.json}]'],
  ]);
  return { cwd: tempDir({ ...Object.fromEntries(files), ...more }) };
}

test.each<[string, object, object, string | undefined]>([
  ['prod copies dev', {}, { prod: 'latest' }, 'prod'],
  ['dev copies prod', { dev: '2', prod: 'latest' }, { dev: 'latest' }, 'dev'],
  ['dev is mended like staging, and prod is broken', {}, { dev: '2', prod: 'latest' }, 'prod'],
  ['the base copies dev', {}, { base: 'latest' }, 'base'],
  ['equal overlays come to differ', { prod: 'latest' }, { prod: 'stable' }, undefined],
])('equal manifests each count for the gate when %s', async (_title, before, change, newFolder) => {
  const select = ['select', 'mutable-image-tags', '--from', 'deploy'];
  const images = { base: '1', dev: 'latest', prod: '2', staging: '2', ...before };
  const { stdout } = await cliJson(select, writeOverlays(images));
  const later = writeOverlays({ ...images, ...change }, { 'baseline.json': stdout });
  const { code, stderr } = await cli([...select, '--fail-on', 'low', '--baseline', 'baseline.json'], later);
  const named = Array.from(stderr.matchAll(/^ {2}deploy\/(\w+)\//gm), ([, folder]) => folder);
  expect([code, named]).toEqual(newFolder ? [3, [newFolder]] : [0, []]);
});

test('the verdict names the file that cannot be read, and counts excused matches with a new message', async () => {
  const policy = {
    version: 'v1',
    kind: 'ConfigMap',
    evaluate: 'function evaluate(obj) return {matching = true, message = obj.data.m} end',
  };
  const { stdout } = await cliJson(SELECT, checkout([policy], [configMap('a', { m: 'bad' })]));
  const more = { 'baseline.json': stdout, 'deploy/typo.yaml': 'apiVersion: v1\nkind: ConfigMap\ndata: [' };
  const { code, stderr } = await cli(GATE, checkout([policy], [configMap('a', { m: 'worse' })], more));
  expect([code, stderr]).toEqual([1, expect.stringMatching(/deploy\/typo\.yaml:3.*another message for 1 of/s)]);
});
