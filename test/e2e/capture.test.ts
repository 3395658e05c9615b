import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { loadObjects } from '../../src/files/manifests.ts';
import { cli, cliJson, ROOT } from '../support/cli.ts';
import { startCluster, uniqueName } from '../support/cluster.ts';
import { lua } from '../support/engine.ts';
import { type Content, definition, folderOf } from '../support/tester.ts';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
const CONFIG_MAPS = { version: 'v1', kind: 'ConfigMap' };

// A capture runs its policy on every namespace, where the objects of other test files would change its verdict.
let cluster: Awaited<ReturnType<typeof startCluster>>;
beforeAll(async () => {
  cluster = await startCluster();
  return () => cluster.stop();
});

async function project(files: Record<string, Content>) {
  const namespace = await cluster.namespace({ team: 'a' });
  const cwd = folderOf(files);
  const env = { KUBECONFIG: cluster.kubeconfig() };
  return {
    namespace,
    cwd,
    put: (kind: string, name: string, fields: object = {}, metadata: object = {}) =>
      cluster.apply({ apiVersion: 'v1', kind, metadata: { name, namespace, ...metadata }, ...fields }),
    capture: (...args: string[]) => cli(['capture', ...args], { cwd, env }),
    runTests: () => cliJson(['test'], { cwd }),
    read: (file: string) => readFileSync(join(cwd, file), 'utf8'),
    fixtures: () => loadObjects([join(cwd, 'testdata')]),
  };
}

test('a live object becomes a fixture that reads back the same, and a case after those that were there', async () => {
  const before =
    '# Ours.\npolicy: p.yaml\ncases:\n  - name:   old # keep\n    objects: [{apiVersion: v1, kind: ConfigMap}]\n    error: index\n';
  const { namespace, put, capture, runTests, read, fixtures } = await project({
    'p.yaml': { ...CONFIG_MAPS, evaluate: lua('return {matching = true, message = obj.data.mode .. os.time()}') },
    'p.test.yaml': before,
  });
  const data = { mode: '0644', on: 'yes', size: '1e3', text: ' a\n\n# b\r\n' };
  await put('ConfigMap', 'web.test', { data }, { annotations: { [LAST_APPLIED]: '{}' } });
  expect(await capture('p.test.yaml', `${namespace}/web.test`)).toMatchObject({ code: 0, stderr: '' });
  const [fixture] = await fixtures();
  expect(fixture?.data).toEqual(data);
  expect(
    Object.keys(fixture?.metadata ?? {})
      .sort()
      .join(),
  ).toBe('creationTimestamp,name,namespace,resourceVersion,uid');
  expect(read('p.test.yaml').slice(0, before.length)).toBe(before);

  await put('ConfigMap', 'web.test', { data: { mode: 'later' } });
  await capture('p.yaml', `${namespace}/web.test`, '--name', 'again');
  expect(await runTests()).toMatchObject({
    code: 0,
    cases: [
      { name: 'old' },
      { name: `ConfigMap ${namespace}/web.test`, result: { matches: [{ message: expect.stringMatching(/^0644/) }] } },
      { name: 'again', result: { matches: [{ message: expect.stringMatching(/^later/) }] } },
    ],
  });
});

test("no Secret value is written or shown, even through the policy's message", async () => {
  const { namespace, cwd, put, capture, runTests, read, fixtures } = await project({
    'p.lua': lua('return {matching = true, message = "is " .. obj.data.password}'),
  });
  const annotations = { [LAST_APPLIED]: 'hunter2', note: 'kept' };
  await put('Secret', 'db', { stringData: { password: 'hunter2' } }, { annotations });
  const { stdout, stderr } = await capture('p.lua', `${namespace}/db`, '--kind', 'v1/Secret');
  const written = readdirSync(join(cwd, 'testdata')).map((name) => read(`testdata/${name}`));
  expect([stdout, stderr, read('p.test.yaml'), ...written].join()).not.toMatch(/hunter2|aHVudGVyMg/);
  expect(await fixtures()).toMatchObject([{ data: { password: '' }, metadata: { annotations: { note: 'kept' } } }]);
  expect(await runTests()).toMatchObject({ code: 0, passed: 1 });
});

test('an object that the policy fails on gives a case that fails', async () => {
  const { namespace, put, capture, runTests } = await project({
    'p.yaml': { ...CONFIG_MAPS, evaluate: lua('return obj.data.x') },
  });
  await put('ConfigMap', 'bare');
  expect((await capture('p.yaml', `${namespace}/bare`)).stdout).toMatch(/The policy fails on it.*attempt to index/s);
  expect(await runTests()).toMatchObject({ code: 1, failed: 1 });
});

test('several objects make one case, with the Namespace that a Cleaner needs and the filter that dropped one', async () => {
  const selector = { ...CONFIG_MAPS, namespaceSelector: 'team=a', labelFilters: [{ key: 'old', operation: 'Has' }] };
  const { namespace, put, capture, runTests, read } = await project({
    'p.yaml': definition('Cleaner', { resourcePolicySet: { resourceSelectors: [selector] } }),
  });
  await Promise.all([put('ConfigMap', 'a', {}, { labels: { old: '' } }), put('ConfigMap', 'b')]);
  await capture('p.yaml', `${namespace}/a`, `${namespace}/b`);
  expect(read('p.test.yaml')).toContain('name: b, by: labels}');
  expect(await runTests()).toMatchObject({ code: 0, cases: [{ result: { matches: [{ name: 'a' }] } }] });
});

test("a Classifier's case keeps the cluster's version and the verdict", async () => {
  const { namespace, capture, runTests, read } = await project({
    'p.yaml': definition('Classifier', {
      classifierLabels: [{ key: 'modern', value: 'yes' }],
      kubernetesVersionConstraints: [{ version: '1.20', comparison: 'GreaterThan' }],
      deployedResourceConstraint: { resourceSelectors: [{ version: 'v1', kind: 'Namespace' }] },
    }),
  });
  expect((await capture('p.yaml', namespace)).stdout).toContain('The cluster matches: modern=yes');
  expect(read('p.test.yaml')).toMatch(/kubernetesVersion: v1\..*matching: true/s);
  expect(await runTests()).toMatchObject({ code: 0, passed: 1 });
});

describe("an aggregate policy's case gives the live verdict", () => {
  const UNUSED = readFileSync(`${ROOT}lua/policies/unused-configmaps/unused-configmaps.yaml`, 'utf8');
  const aggregating = (body: string, selector: object) =>
    definition('Selection', { resourceSelectors: [selector], aggregatedSelection: lua(body) });

  test('with only the objects that it depends on, masked', async () => {
    const { namespace, put, capture, runTests, read } = await project({ 'p.yaml': UNUSED });
    const env = [{ name: 'DB_PASSWORD', value: 'correct-horse' }];
    for (const name of ['a', 'b', 'c', 'd']) {
      const containers = [{ name: 'app', image: 'web', env, envFrom: [{ configMapRef: { name: `for-${name}` } }] }];
      await put('ConfigMap', `for-${name}`);
      await put('ReplicationController', name, {
        spec: { replicas: 0, template: { metadata: { labels: { name } }, spec: { containers } } },
      });
    }
    await put('ConfigMap', 'spare');
    expect((await capture('p.yaml', `${namespace}/for-b`)).stdout).toContain('with 1 other object');
    await capture('p.yaml', `${namespace}/spare`);
    expect(await runTests()).toMatchObject({
      code: 0,
      cases: [
        { objects: [{ name: 'for-b' }, { name: 'b' }], result: { matches: [] } },
        { objects: [{ name: 'spare' }, { namespace }], result: { matches: [{ name: 'spare' }] } },
      ],
    });
    expect(read(`testdata/configmap-${namespace}-for-b.yaml`)).not.toContain('correct-horse');
  });

  test('also for the objects that it adds', async () => {
    const unreferenced = `local used, found = {}, {}
      for _, it in ipairs(input) do used[it.data.uses] = true end
      for _, it in ipairs(input) do if not used[it.metadata.name] then table.insert(found, it) end end
      return {resources = found}`;
    const chain = uniqueName('chain');
    const { namespace, put, capture, runTests } = await project({
      'p.yaml': aggregating(unreferenced, { ...CONFIG_MAPS, selector: { matchLabels: { chain } } }),
    });
    for (const [name, uses] of Object.entries({ a: '', b: 'a', c: 'b', d: '' })) {
      await put('ConfigMap', name, { data: { uses } }, { labels: { chain } });
    }
    await capture('p.yaml', `${namespace}/a`);
    expect(await runTests()).toMatchObject({
      code: 0,
      cases: [{ objects: [{ name: 'a' }, { name: 'b' }, { name: 'c' }], result: { matches: [{ name: 'c' }] } }],
    });
  });

  const SECRETS = { version: 'v1', kind: 'Secret', name: 'guessable' };
  test.each([
    aggregating('return {resources = input[1].data.password ~= "" and input or {}}', SECRETS),
    { ...SECRETS, evaluate: lua('return {matching = obj.data.password ~= ""}') },
  ])("or nothing is written, if it depends on a Secret's value: %#", async (policy) => {
    const { namespace, cwd, put, capture } = await project({ 'p.yaml': policy });
    await put('Secret', 'guessable', { stringData: { password: 'hunter2' } });
    expect(await capture('p.yaml', `${namespace}/guessable`)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('the live verdict cannot be reproduced'),
    });
    expect(readdirSync(cwd)).toEqual(['p.yaml']);
  });
});

describe('a capture that cannot be made exits 2 and writes nothing', () => {
  const twin = uniqueName('twin');
  test.each([
    ['a missing object', ['p.yaml', 'default/gone'], /has no default\/gone .* v1 ConfigMap/],
    ['a name in two namespaces', ['p.yaml', twin], /may be .*\/twin.* or .*\/twin/],
    ['a malformed name', ['p.yaml', 'a/b/c'], /is not NAMESPACE\/NAME/],
    ['a missing test file', ['q.test.yaml', twin], /q\.test\.yaml: cannot be read/],
    ['an unknown cluster', ['p.yaml', twin, '--cluster', 'nowhere'], /nowhere/],
  ])('%s', async (_, args, message) => {
    const { cwd, put, capture } = await project({ 'p.yaml': CONFIG_MAPS });
    await put('ConfigMap', twin);
    await put('ConfigMap', twin, {}, { namespace: await cluster.namespace() });
    expect(await capture(...args)).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
    expect(readdirSync(cwd)).toEqual(['p.yaml']);
  });
});

describe('with the policy model', () => {
  const withMs = (body: string) => lua(`local ms = require("moonsieve") ${body}`);

  test('the fixture has just the looked-up objects that the verdict needs, without what scripts cannot see', async () => {
    const evaluate = withMs(`local namespace = obj.metadata.namespace
      local secrets = ms.lookup("secrets", {namespace = namespace, name = obj.data.secret})
      local settings = ms.lookup("maps", {namespace = namespace, name = "settings"})[1]
      return {matching = #secrets == 1 and obj.metadata.name ~= "settings", message = settings and settings.data.mode}`);
    const selector = { matchLabels: { role: 'settings' } };
    const lookups = { secrets: { kind: 'Secret', metadataOnly: true }, maps: { ...CONFIG_MAPS, selector } };
    const { namespace, put, capture, runTests, fixtures, read } = await project({
      'p.yaml': definition('Selection', { lookups, resourceSelectors: [{ ...CONFIG_MAPS, evaluate }] }),
    });
    await put('ConfigMap', 'web', { data: { secret: 'db' } });
    await put('ConfigMap', 'settings', { data: { mode: 'fast' } }, { labels: { role: 'settings' } });
    const password = 'hunter2-hunter2';
    for (const name of ['db', 'other'])
      await put('Secret', name, { stringData: { password } }, { annotations: { copy: password } });
    expect(await capture('p.yaml', `${namespace}/web`)).toMatchObject({ code: 0, stderr: '' });
    const saved = await fixtures();
    expect(saved.map(({ metadata }) => metadata?.name ?? '').sort()).toEqual(['db', 'settings', 'web']);
    expect(Object.keys(saved.find(({ kind }) => kind === 'Secret') ?? {})).toEqual(['apiVersion', 'kind', 'metadata']);
    expect(JSON.stringify(saved)).not.toContain(password);
    expect(read('p.test.yaml')).not.toMatch(/filtered|cluster|parameters/);
    expect(await runTests()).toMatchObject({
      code: 0,
      cases: [{ result: { matches: [{ name: 'web', message: 'fast' }] } }],
    });
  });

  test("the case keeps --param, the cluster's name and version, and what an Exception covers", async () => {
    const evaluate = withMs('return {matching = true, message = require("acme.facts")}');
    const { namespace, cwd, put, capture } = await project({
      'p.yaml': [
        definition('Selection', { parameters: { target: '' }, resourceSelectors: [{ ...CONFIG_MAPS, evaluate }] }),
        {
          ...definition('Selection', {
            policies: ['p'],
            clusters: ['admin'],
            objects: [{ name: 'b' }],
            reason: 'Old.',
          }),
          kind: 'Exception',
        },
      ],
      'lib/acme/facts.lua': `local ms = require("moonsieve")
        return table.concat({ms.params.target, ms.cluster.name, ms.cluster.version}, " ")`,
    });
    for (const name of ['a', 'b']) await put('ConfigMap', name);
    const args = ['p.yaml', `${namespace}/a`, `${namespace}/b`, '--lua-path', 'lib'];
    expect(await capture(...args, '--param', 'other=1')).toMatchObject({ code: 2 });
    expect(await capture(...args, '--param', 'target=1.30')).toMatchObject({ code: 0, stderr: '' });
    const message = expect.stringMatching(/^1\.30 admin v1\./);
    expect(await cliJson(['test', '--lua-path', 'lib'], { cwd })).toMatchObject({
      code: 0,
      cases: [{ result: { matches: [{ name: 'a', message }], excepted: [{ name: 'b' }] } }],
    });
  });
});

test('unused-configmaps is captured and explained on a cluster, without a word about files', async () => {
  const { namespace, cwd, put, capture, runTests } = await project({
    'p.yaml': definition('Selection', { use: 'unused-configmaps' }),
  });
  await Promise.all(['mounted', 'forgotten'].map((name) => put('ConfigMap', name)));
  const volumes = [{ name: 'files', configMap: { name: 'mounted' } }];
  await put('Pod', 'web', { spec: { containers: [{ name: 'app', image: 'nginx' }], volumes } });
  for (const [name, outcome] of Object.entries({ mounted: 'no match', forgotten: 'match' })) {
    const { code, stdout, stderr } = await capture('p.yaml', `${namespace}/${name}`);
    expect([code, stderr, stdout]).toEqual([0, '', expect.stringContaining('p on admin')]);
    expect(stdout).not.toMatch(/on files|the files/);
    const env = { KUBECONFIG: cluster.kubeconfig() };
    const explained = await cli(['select', 'p.yaml', '--explain', `${namespace}/${name}`], { cwd, env });
    expect(explained.stdout).toContain(`ConfigMap ${namespace}/${name}: ${outcome}`);
  }
  expect(await runTests()).toMatchObject({ code: 0, passed: 2 });
});
