// Validates `select -o sarif` against the OASIS schema. Set SARIF_SPEC to a checkout of github.com/oasis-tcs/sarif-spec at
// commit e058381.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv from 'ajv-draft-04';
import addFormats from 'ajv-formats';
import { expect, test } from 'vitest';
import { cli, cliJson } from '../support/cli.ts';
import { badMaps, configMap, jsonLines, readSarifRun } from '../support/gate.ts';
import { tempDir, tempFile } from '../support/temp.ts';

const { SARIF_SPEC } = process.env;
if (!SARIF_SPEC) throw new Error('set SARIF_SPEC to a checkout of github.com/oasis-tcs/sarif-spec');

const ajv = new Ajv.default({ allErrors: true, strict: false });
addFormats.default(ajv);
const schema = JSON.parse(readFileSync(join(SARIF_SPEC, 'sarif-2.1/schema/sarif-schema-2.1.0.json'), 'utf8'));
const validate = ajv.compile(schema);

const ODD_NAME = 'a b/c:[d]|é^#?%.json';
const policy = tempFile('policy.json', jsonLines(badMaps(), badMaps('skips', { onError: 'Skip' })));
const objects = jsonLines(configMap('a'), configMap('{0}\n', { bad: '[a](b) \ud800' }));
const folder = tempDir({ [ODD_NAME]: objects });
const broken = tempDir({ 'a.json': jsonLines(configMap('a', { broken: 'yes' })), 'b.yaml': 'kind: [' });

async function expectValid(args: string[], options?: Parameters<typeof cli>[1]) {
  const { stdout } = await cli(['select', ...args, '-o', 'sarif'], options);
  expect(validate(JSON.parse(stdout)) || validate.errors).toBe(true);
  return readSarifRun(stdout);
}

test.each<[string, string[], Parameters<typeof cli>[1], number]>([
  ['odd names', [policy, '--from', '.'], { cwd: folder }, 4],
  ['a file outside the repository', [policy, '--from', folder], {}, 4],
  ['stdin', [policy, '--from', '-'], { stdin: objects }, 4],
  ['no match', [policy, '--from', '-'], { stdin: jsonLines(configMap('a', {})) }, 0],
  ['failed and partial policies', [policy, '--from', '.'], { cwd: broken }, 2],
  ['an unknown cluster', [policy, '--cluster', 'arn:aws:eks/a b'], {}, 2],
])('a report of %s is valid', async (_title, args, options, count) => {
  expect((await expectValid(args, options)).results).toHaveLength(count);
});

test('a report of the bundled packs, with a baseline, is valid', async () => {
  const from = ['--from', 'examples/dumps'];
  const baseline = tempFile('baseline.json', (await cliJson(['select', 'recommended', ...from])).stdout);
  const packs = ['security', 'reliability', 'health', 'unused', 'upgrade', 'pod-security-restricted'];
  const { results } = await expectValid([...packs, ...from, '--baseline', baseline]);
  expect(new Set(results.map((it: any) => it.baselineState))).toEqual(new Set(['new', 'unchanged']));
});
