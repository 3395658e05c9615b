// Submits every Cleaner of k8s-cleaner that writes, unedited, as a scheduled Action. Set K8S_CLEANER to a checkout of
// github.com/gianlucam76/k8s-cleaner at commit 36ac7ec.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { cli } from '../support/cli.ts';
import { startRedis, type TestRedis } from '../support/redis.ts';
import { tempFile } from '../support/temp.ts';

const checkout = process.env.K8S_CLEANER;
if (!checkout)
  throw new Error('Set K8S_CLEANER to a checkout of github.com/gianlucam76/k8s-cleaner at commit 36ac7ec.');

const MALFORMED = 'invalid YAML';

/** The Cleaners that are refused, each with the words of its refusal. */
const REFUSED: Record<string, string> = {
  'docs/getting_started/examples/metrics/metric_based_selection.md #1': 'metricSource: is not supported',
  'docs/getting_started/examples/metrics/metric_based_selection.md #2': 'metricSource: is not supported',
  'internal/controller/executor/validate_resourceselector/metrics/cleaner.yaml': 'metricSource: is not supported',
  'docs/getting_started/features/rollback/rollback.md #1': 'spec.rollback: is not supported',
  'docs/getting_started/features/rollback/rollback.md #2': 'spec.rollback: is not supported',
  // The first is kubebuilder's blank sample, and the second has lost the indent of its fields.
  'config/samples/apps_v1alpha1_pruner.yaml': 'spec: expected object, received null',
  'docs/getting_started/examples/unused_resources/jobs.md #2': 'spec: expected object, received null',
  'docs/getting_started/examples/unhealthy_resources/deployment.md #1': MALFORMED,
  'docs/getting_started/examples/unhealthy_resources/deployment.md #2': MALFORMED,
  'docs/getting_started/features/automated_operations/scale_up_down_resources.md #1': MALFORMED,
  'docs/getting_started/features/automated_operations/scale_up_down_resources.md #2': MALFORMED,
  'docs/getting_started/features/schedule/schedule.md': MALFORMED,
};

/** Returns the YAML blocks of a page as MkDocs shows them: with tab stops of 4, and without the indent of the fence. */
function listYamlBlocks(page: string): string[] {
  const spaced = page.replace(/([^\t\n]*)\t/g, (_, before: string) => before + ' '.repeat(4 - (before.length % 4)));
  return Array.from(spaced.matchAll(/^( *)```yaml.*\n([\s\S]*?)^ *```/gm), ([, indent = '', block = '']) =>
    block.replace(new RegExp(`^ {0,${indent.length}}`, 'gm'), ''),
  );
}

/** Cleaners are found by their text, so that one which does not parse is still tried. */
function findCleaners(folder: string): { id: string; text: string }[] {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((file) => /\.(ya?ml|md)$/.test(file) && statSync(join(folder, file)).isFile())
    .sort();
  return files.flatMap((file) => {
    const content = readFileSync(join(folder, file), 'utf8');
    const cleaners = (file.endsWith('.md') ? listYamlBlocks(content) : [content])
      .flatMap((stream) => stream.split(/^---\s*$/m))
      .filter((text) => /^ *kind: Cleaner\s*$/m.test(text) && !text.includes('CustomResourceDefinition'));
    return cleaners.map((text, index) => ({ id: cleaners.length > 1 ? `${file} #${index + 1}` : file, text }));
  });
}

const CLEANERS = findCleaners(checkout);
const WRITING = CLEANERS.filter(({ text }) => !/^\s+action: Scan\b/m.test(text));

let redis: TestRedis;

beforeAll(async () => {
  redis = await startRedis();
});

afterAll(() => redis?.stop());

test('the checkout has the Cleaners that are counted here', () => {
  expect([CLEANERS.length, WRITING.length]).toEqual([100, 55]);
  expect(WRITING.map(({ id }) => id)).toEqual(expect.arrayContaining(Object.keys(REFUSED)));
});

test.for(WRITING.map(({ id, text }, index) => [id, text, index] as const))('%s', async ([id, text, index]) => {
  const fleet = ['--redis', redis.url, '--prefix', `{cleaner-${index}}`];
  const file = tempFile('cleaner.yaml', text);
  const { code, stderr } = await cli(['submit', file, '--as-action', '--scheduled', '--cluster', 'prod', ...fleet]);
  const refusal = REFUSED[id];
  expect(stderr).toContain(refusal ?? 'is stored, and nothing is written now');
  expect(code).toBe(refusal ? 2 : 0);
  if (refusal === MALFORMED) expect(() => parse(text), 'another parser refuses it too').toThrow();
  if (!refusal) expect(stderr.includes('worker --notify')).toBe(/^\s+notifications:/m.test(text));
});
