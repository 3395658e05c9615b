import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli } from '../support/cli.ts';
import { badMaps, configMap, exception, jsonLines, readSarifRun } from '../support/gate.ts';
import { tempDir, tempFile } from '../support/temp.ts';

async function selectSarif(definitions: object[], flags: string[], options?: Parameters<typeof cli>[1]) {
  const ran = await cli(
    ['select', tempFile('policy.json', jsonLines(...definitions)), ...flags, '-o', 'sarif'],
    options,
  );
  return { ...ran, ...readSarifRun(ran.stdout) };
}

const selectFiles = (definitions: object[], files: Record<string, string>, ...flags: string[]) =>
  selectSarif(definitions, ['--from', '.', ...flags], { cwd: tempDir(files) });

const getLocation = (result: any) => result.locations[0].physicalLocation;
const getUri = (result: any) => getLocation(result).artifactLocation.uri;

test('a file has its encoded path in the repository, however it was named', async () => {
  const yaml = '# A comment\r\n---\r\napiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: a}\r\ndata: {bad: x}\r\n';
  const root = tempDir({ '.git/HEAD': '', 'apps/é #1%.yaml': yaml, 'apps/.git': '', 'tools/README': '' });
  const outside = tempDir();
  symlinkSync(join(root, 'apps'), join(root, 'tools/link'));
  symlinkSync(root, join(outside, 'checkout'));
  const ways = [
    [root, 'apps'],
    [join(root, 'tools'), '../apps'],
    [join(root, 'tools'), 'link'],
    [root, join(outside, 'checkout/apps')],
  ];
  for (const [cwd, from = ''] of ways) {
    const { results } = await selectSarif([badMaps()], ['--from', from], { cwd });
    expect(results.map(getLocation)).toEqual([
      {
        artifactLocation: { uri: 'apps/%C3%A9%20%231%25.yaml' },
        region: { startLine: 3, startColumn: 1, endLine: 3, endColumn: 15 },
      },
    ]);
  }
});

test('objects from another repository, from no repository and from stdin all have a place', async () => {
  const repository = tempDir({ '.git/HEAD': '', 'apps/a.json': jsonLines(configMap('a')) });
  const paths = [join(repository, 'apps'), tempFile('b.json', jsonLines(configMap('b'))), '-'];
  const flags = paths.flatMap((path) => ['--from', path]);
  const { results } = await selectSarif([badMaps()], flags, { cwd: tempDir(), stdin: jsonLines(configMap('c')) });
  expect(results.map(getUri)).toEqual(['apps/a.json', expect.stringMatching(/^file:\/\/\/.*\/b\.json$/), 'stdin']);
});

test("a fingerprint survives moved lines, a new message, a renamed file and a namesake's repair", async () => {
  const readFingerprints = async (files: Record<string, string>) =>
    (await selectFiles([badMaps()], files)).results.map((it: any) => it.partialFingerprints);
  const [a, , prod] = await readFingerprints({
    'dev.json': jsonLines(configMap('b', { bad: 'dev' })),
    'old.json': jsonLines(configMap('a')),
    'prod.json': jsonLines(configMap('b')),
  });
  const later = await readFingerprints({
    'dev.json': jsonLines(configMap('b', {})),
    'new.json': jsonLines(configMap('c', {}), configMap('a', { bad: 'otherwise' })),
    'prod.json': `\n\n${jsonLines(configMap('b'))}`,
  });
  expect(later).toEqual([a, prod]);
});

test('rules have texts within the limits, and only security policies have a score', async () => {
  const policies = [
    badMaps('bare'),
    badMaps('long', { description: '{'.repeat(3000), severity: 'low', category: 'reliability' }),
    badMaps('root', { description: 'One. Two.', remediation: 'Mend it.', severity: 'critical', category: 'security' }),
  ];
  const { tool, results, invocations } = await selectFiles([...policies, exception('old')], {
    'a.json': jsonLines(configMap('a', { bad: '{0} [here](https://example.com) \\' }), configMap('old')),
  });
  const [, long, root] = tool.driver.rules;
  expect(long.fullDescription.text).toMatch(/^(\{\{)+…(\{\{)+$/);
  expect(root).toMatchObject({
    shortDescription: { text: 'One.' },
    help: { text: 'One. Two.\n\nRemediation: Mend it.' },
  });
  expect(tool.driver.rules.map((it: any) => it.properties['security-severity'])).toEqual([undefined, undefined, '9.5']);
  expect(results.map((it: any) => `${it.ruleId} ${it.level}`)).toEqual(['root error', 'bare warning', 'long note']);
  expect(results[0].message.text).toBe('ConfigMap shop/a: {{0}} \\[here\\](https://example.com) \\\\');
  expect(invocations[0].executionSuccessful).toBe(true);
});

test('failed and partial policies are errors at the top', async () => {
  const uncompiled = badMaps('typo', { resourceSelectors: [{ kind: 'ConfigMap', evaluate: 'function (' }] });
  const { code, results, invocations } = await selectFiles([badMaps('skips', { onError: 'Skip' }), uncompiled], {
    'a.json': jsonLines(configMap('a'), configMap('b', { broken: 'yes' })),
  });
  expect(code).toBe(1);
  expect(results.map((it: any) => [it.level, it.message.text, getUri(it), getLocation(it).region.startLine])).toEqual([
    ['error', expect.stringMatching(/^skips on files: Partial: 1 object was not judged/), 'a.json', 2],
    ['error', expect.stringMatching(/^typo on files: Failed: LuaError/), expect.stringMatching(/policy\.json$/), 2],
    ['warning', 'ConfigMap shop/a: wrong', 'a.json', 1],
  ]);
  expect(invocations).toMatchObject([
    { executionSuccessful: false, toolExecutionNotifications: [{ level: 'error' }, { level: 'error' }] },
  ]);
});
