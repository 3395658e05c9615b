import { expect, test } from 'vitest';
import { cli, cliJson } from '../support/cli.ts';
import { cluster } from '../support/cluster.ts';
import { tempDir } from '../support/temp.ts';

const ours = (kind: string, name: string, spec: object) => ({
  apiVersion: 'moonsieve.dev/v1',
  kind,
  metadata: { name },
  spec,
});
const policy = (selector: object = {}) =>
  ours('Selection', 'maps', {
    severity: 'low',
    remediation: 'Delete it.',
    resourceSelectors: [{ version: 'v1', kind: 'ConfigMap', ...selector }],
  });
const exception = (name: string, spec: object = {}) =>
  ours('Exception', name, { policies: ['map*'], objects: [{ name: 'a' }], reason: 'It is needed.', ...spec });
const configMap = (name: string, namespace = 'shop') => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace, name },
});

const toLines = (documents: object[]) => documents.map((it) => JSON.stringify(it)).join('\n');
const inFolder = (...definitions: object[]) => ({
  cwd: tempDir({ 'p.json': toLines(definitions), 'maps.json': toLines([configMap('a'), configMap('b')]) }),
});
const SELECT = ['select', 'p.json', '--from', 'maps.json'];

test('an Exception takes its objects out of the table until it expires', async () => {
  const folder = inFolder(exception('keep', { until: '2030-01-01T00:00:00Z' }), policy());
  expect(await cli([...SELECT, '--now', '2029-12-31T23:59:59Z'], folder)).toEqual({
    code: 0,
    stderr: '',
    stdout: [
      'maps on files: Provisioned, 1 of 2 matched, 1 excepted, severity low',
      '  KIND       NAMESPACE  NAME  FILE',
      '  ConfigMap  shop       b     maps.json:2',
      '  Remediation: Delete it.\n',
    ].join('\n'),
  });
  expect(await cliJson([...SELECT, '--now', '2030-01-01T00:00:00Z'], folder)).toMatchObject({
    stderr: 'warning: Exception/keep expired at 2030-01-01T00:00:00Z, and covers nothing\n',
    results: [{ matches: [{ name: 'a' }, { name: 'b' }] }],
  });
});

test('each Exception that covers nothing is reported, and one that overlaps another is not', async () => {
  const unused = [exception('gone', { objects: [{ name: 'c' }] }), exception('typo', { policies: ['mpas'] })];
  const { code, stderr } = await cli(SELECT, inFolder(policy(), exception('one'), exception('two'), ...unused));
  expect([code, ...stderr.trimEnd().split('\n')]).toEqual([
    0,
    'warning: Exception/gone covers nothing: none of its objects is a match',
    'warning: Exception/typo covers nothing: it applies to no policy and cluster of this run',
  ]);
});

test('an Exception with a namespace of its own is not called unused while it covers a match', async () => {
  const confined = exception('keep', { objects: [{ namespace: 'shop', name: 'a' }] });
  const folder = inFolder(policy(), { ...confined, metadata: { name: 'keep', namespace: 'shop' } });
  expect(await cliJson(SELECT, folder)).toMatchObject({
    stderr: '',
    results: [{ excepted: [{ exception: 'shop/keep' }] }],
  });
});

test('an Exception of a policy that failed is not called unused', async () => {
  const broken = policy({ evaluate: 'function evaluate() error("no") end' });
  expect(await cli(SELECT, inFolder(broken, exception('keep')))).toMatchObject({ code: 1, stderr: '' });
});

test('an Exception covers a policy that uses the one that it names', async () => {
  const derived = ours('Selection', 'ours', { use: 'maps' });
  const { results, stderr } = await cliJson(SELECT, inFolder(policy(), derived, exception('keep')));
  expect([stderr, results.find(({ name }: any) => name === 'ours')]).toMatchObject(['', { excepted: [{ name: 'a' }] }]);
});

test('Exceptions alone are refused', async () => {
  const stderr = expect.stringContaining('the input holds only Exceptions');
  expect(await cli(SELECT, inFolder(exception('keep')))).toEqual({ code: 2, stdout: '', stderr });
});

test('an Exception applies only on its clusters', async () => {
  const namespace = await cluster.namespace();
  await cluster.apply(configMap('a', namespace));
  const folder = inFolder(policy({ namespace }), exception('keep', { clusters: ['dev*'] }));
  const kubeconfig = cluster.kubeconfig({ dev: {}, prod: {} });
  expect(await cliJson(['select', 'p.json', '--all-clusters', '--kubeconfig', kubeconfig], folder)).toMatchObject({
    stderr: '',
    results: [
      { cluster: { name: 'dev' }, matches: [], excepted: [{ name: 'a', exception: 'keep' }] },
      { cluster: { name: 'prod' }, matches: [{ name: 'a' }] },
    ],
  });
});
