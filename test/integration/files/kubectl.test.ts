import { spawnSync } from 'node:child_process';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { readDocuments } from '../../../src/files/documents.ts';
import { loadObjects } from '../../../src/files/manifests.ts';
import { formatYaml } from '../../../src/tester/capture/test-file-editor.ts';
import { findProgram } from '../../support/binaries.ts';
import { cliJson } from '../../support/cli.ts';
import { cluster, type Manifest } from '../../support/cluster.ts';
import { tempDir, tempFile } from '../../support/temp.ts';
import { BROKEN_FIELDS, BROKEN_FILES, READABLE_FIELDS, READABLE_FILES, UNSUPPORTED_FIELDS } from './yaml-cases.ts';

/** The objects of a file without their apiVersion, kind and metadata, or the message that refuses it. */
type Reading = object[] | string;

/** The one that came with the API server. An older one on PATH reads JSON by other rules. */
const KUBECTL = join(dirname(findProgram('kube-apiserver') ?? ''), 'kubectl');

const asFile = (fields: string) => `§${fields}`;
const dropHeading = ({ apiVersion: _apiVersion, kind: _kind, metadata: _metadata, ...fields }: Manifest) => fields;

/** Reads each text both ways. One run of kubectl takes all of the files, and goes on after those that it refuses. */
async function readBothWays(texts: readonly string[]) {
  const files = texts.map((text, index) => [
    `c${index}.yaml`,
    text
      .replaceAll('§', `apiVersion: v1\nkind: Thing\nmetadata: {name: c${index}}\n`)
      .replaceAll('¶', `"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "c${index}"}`),
  ]);
  const folder = tempDir(Object.fromEntries(files));
  const { stdout, stderr } = spawnSync(
    KUBECTL,
    ['annotate', '--local', '--filename', folder, 'absent-', '--output', 'json'],
    { env: { KUBECONFIG: '/dev/null' }, encoding: 'utf8', maxBuffer: 2 ** 28 },
  );
  const objects = texts.map((): object[] => []);
  for (const printed of stdout.split(/^(?=\{)/m).filter(Boolean)) {
    const object: Manifest = JSON.parse(printed);
    objects[Number(object.metadata.name.slice(1))]?.push(dropHeading(object));
  }
  const refused = new Set(Array.from(stderr.matchAll(/\/c(\d+)\.yaml/g), (match) => Number(match[1])));

  const readings: { text: string; kubectl: Reading; ours: Reading }[] = [];
  for (const [index, text] of texts.entries()) {
    const ours = await readDocuments(join(folder, `c${index}.yaml`)).then(
      (documents) => documents.map(({ value }) => dropHeading(value as Manifest)),
      (error) => `${error.reason} ${error.message.slice(folder.length)}`,
    );
    const found = objects[index] ?? [];
    readings.push({ text, ours, kubectl: refused.has(index) || found.length === 0 ? 'refused' : found });
  }
  return readings;
}

describe('a file is read as kubectl reads it', () => {
  test('with the same values', async () => {
    for (const { text, kubectl, ours } of await readBothWays([...READABLE_FIELDS.map(asFile), ...READABLE_FILES])) {
      expect.soft(kubectl, text).not.toBe('refused');
      expect.soft(ours, text).toEqual(kubectl);
    }
  });

  test('or is refused by both, with a line', async () => {
    for (const { text, kubectl, ours } of await readBothWays([...BROKEN_FIELDS.map(asFile), ...BROKEN_FILES])) {
      expect.soft(kubectl, text).toBe('refused');
      expect.soft(ours, text).toEqual(expect.stringMatching(/^Invalid \S+:\d+: /));
    }
  });

  test('or is refused with its cause, and can be written another way', async () => {
    const written = await readBothWays(UNSUPPORTED_FIELDS.map(([field]) => asFile(field)));
    const rewritten = await readBothWays(UNSUPPORTED_FIELDS.map(([, , field]) => asFile(field)));
    for (const [index, [field, cause]] of UNSUPPORTED_FIELDS.entries()) {
      expect.soft(written[index]?.ours, field).toEqual(expect.stringContaining(cause));
      expect.soft(rewritten[index]?.ours, field).toEqual(written[index]?.kubectl);
    }
  });
});

const joinPieces = (pieces: string[], maxLength: number) =>
  fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength, size: 'max' }).map((parts) => parts.join(''));

test('generated YAML never has another value than in kubectl', async () => {
  const number = joinPieces('0011789__..+-eExXobB'.split(''), 6);
  const words = ['a', '1', 'yes', '~', '"q"', '&x ', '*x', '*m', '<<: ', '!t ', '!!str ', 'a: ', 'b: ', '- ', '? '];
  const spaces = [' ', '\t', '\n', '\r\n', '\n ', '\n  ', '\n    ', ' #', '|\n', '>-\n', '|+\n', '|2\n'];
  const syntax = joinPieces([...words, ...spaces, ...'[]{},:-?#"\'\\'.split('')], 7);
  const entry = fc.constantFrom('a: 1', 'a: 2', 'b: 3', '7: 4', '<<: *m', '<<: {b: 5}', '<<: [{7: 6}, *m, {a: 7}]');
  const line = fc.tuple(
    fc.constantFrom('', '  ', '  ', '    '),
    fc.constantFrom('- ', '- ', '- - ', 'a: ', 'b: ', '- a: ', ''),
    fc.constantFrom('', '', '', 'q', '# c', '&x', '*x', '|', '[]'),
  );
  const fields = fc.oneof(
    fc.array(line, { maxLength: 4 }).map((lines) => ['v:', ...lines.map((parts) => parts.join(''))].join('\n')),
    number.map((text) => `v: ${text}`),
    number.map((text) => `v:\n  ${text}: 1`),
    syntax.map((text) => `v: ${text}`),
    syntax.map((text) => `v:\n- ${text}\nw: 1`),
    syntax.map((text) => `v: [${text}]`),
    fc.array(entry, { maxLength: 5 }).map((entries) => ['v:', ...entries].join('\n  ')),
  );
  const texts = fc.sample(fields, { seed: 1, numRuns: 3000 }).map((text) => `§z: [&x q, &m {a: 8, 7: 9}]\n${text}`);
  const readable = (await readBothWays(texts)).filter(({ kubectl }) => kubectl !== 'refused');
  expect(readable.length).toBeGreaterThan(1500);
  const causes = UNSUPPORTED_FIELDS.map(([, cause]) => cause);
  for (const { text, kubectl, ours } of readable) {
    const isListed = typeof ours === 'string' && causes.some((cause) => ours.includes(cause));
    if (!isListed) expect.soft(ours, text).toEqual(kubectl);
  }
});

test('the YAML that we write reads back the same, here and in kubectl', async () => {
  const characters = '019_.+-eExXoObByn ~#:?,[]{}<=*&!|>%@\'"\\\n\r\t\0\u0085\u00a0\u2028\ufeffé'.split('');
  const text = joinPieces([...characters, '---', '...', '<<', 'null', 'inf', '😀'], 4);
  const leaf = fc.oneof(text, text, text, fc.constantFrom(0.5, -7, 1e21, 1e-7, true, null, ''));
  const fields = fc.record({ v: fc.dictionary(text, fc.oneof(leaf, fc.array(leaf)), { maxKeys: 4 }) });
  const values = fc.sample(fields, { seed: 2, numRuns: 1000 });
  const readings = await readBothWays(values.map((value, index) => asFile(formatYaml(value, index % 2 ? 1 : -1))));
  for (const [index, { text: written, kubectl, ours }] of readings.entries()) {
    expect.soft(kubectl, written).toEqual([values[index]]);
    expect.soft(ours, written).toEqual([values[index]]);
  }
});

describe('an entry with no value', () => {
  const empty = { a: null };
  const template = {
    metadata: { labels: empty, annotations: empty },
    spec: { nodeSelector: empty, containers: [{ name: 'a', image: 'a' }] },
  };

  test.each(['YAML', 'JSON'])('in %s is what the API server makes of it', async (format) => {
    const metadata = { namespace: await cluster.namespace(), name: 'a', labels: empty, annotations: empty };
    const { apiVersion, kind } = await cluster.defineKind('Thing');
    const items: Manifest[] = [
      { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: empty, binaryData: { b: null } },
      { apiVersion: 'v1', kind: 'Secret', metadata, data: empty },
      { apiVersion: 'v1', kind: 'Service', metadata, spec: { clusterIP: 'None', selector: empty } },
      { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { selector: { matchLabels: empty }, template } },
      { apiVersion, kind, metadata, data: empty, spec: { template } },
    ];
    const list = { apiVersion: 'v1', kind: 'List', items };
    const read = await loadObjects([tempFile('list', format === 'YAML' ? formatYaml(list) : JSON.stringify(list))]);
    expect(read).toHaveLength(items.length);
    for (const [index, item] of items.entries()) expect(await cluster.apply(item)).toMatchObject(read[index] ?? {});
  });

  test.each([
    'apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n  labels:\n    canary:\n',
    '{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "labels": {"canary": null}}}',
  ])('is an empty string to filters and scripts in %j', async (stdin) => {
    const selector = {
      group: '',
      version: 'v1',
      kind: 'Pod',
      labelFilters: [{ key: 'canary', operation: 'Has' }],
      evaluate: 'function evaluate() return {matching = obj.metadata.labels.canary == ""} end',
    };
    const policy = tempFile('canary.json', JSON.stringify(selector));
    const { results } = await cliJson(['select', policy, '--from', '-'], { stdin });
    expect(results[0].matches).toMatchObject([{ name: 'a' }]);
  });
});

test('a merge that turns on hostNetwork is seen by privileged-pods', async () => {
  const stdin = `apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  hostNetwork: false
  <<: {hostNetwork: true}
  containers: [{name: a, image: a}]
`;
  const { results } = await cliJson(['select', 'privileged-pods', '--from', '-'], { stdin });
  expect(results[0].matches).toMatchObject([{ name: 'a' }]);
});
