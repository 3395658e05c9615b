import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { cli, cliJson, ROOT } from '../support/cli.ts';
import { cluster } from '../support/cluster.ts';
import { namesOf, startFleet } from '../support/fleet.ts';
import { definition, folderOf } from '../support/tester.ts';

const MANUAL = readFileSync(`${ROOT}docs/policy-model.md`, 'utf8');
const EXAMPLE = /```yaml\n([^`]*)```/.exec(MANUAL)?.[1] ?? '';

const service = (namespace: string, name: string) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { namespace, name },
  spec: { clusterIP: 'None', selector: { app: name } },
});
const pod = (namespace: string, name: string, app = name) => ({
  apiVersion: 'v1',
  kind: 'Pod',
  metadata: { namespace, name, labels: { app } },
  spec: { containers: [{ name: 'app', image: 'nginx' }] },
});

/** The manual's policy, and a Selection that uses it in one namespace. */
const createFiles = (namespace: string, spec: object = {}) => ({
  'base.yaml': EXAMPLE.split('---')[0] ?? '',
  'p.yaml': definition('Selection', { use: './base.yaml', namespaces: [namespace], ...spec }),
});

test("the manual's example runs", async () => {
  const objects = [service('shop', 'web'), pod('shop', 'web'), service('shop', 'old'), service('other', 'old')];
  const cwd = folderOf({ 'p.yaml': EXAMPLE, 'objects.yaml': objects });
  expect(await cliJson(['select', 'p.yaml', '--from', 'objects.yaml'], { cwd })).toMatchObject({
    code: 0,
    results: [
      { severity: 'medium', category: 'reliability', matches: [{ namespace: 'other' }, { namespace: 'shop' }] },
      { severity: 'medium', matches: [{ namespace: 'shop', name: 'old', source: { file: 'objects.yaml' } }] },
    ],
  });
});

test('files, a test, a live run and a watch agree, and the watch follows a looked-up Pod without a list', async () => {
  const { namespace, worker, kubeconfig, redis, proxy, resultWhen } = await startFleet();
  const objects = [service(namespace, 'web'), service(namespace, 'db'), pod(namespace, 'web')];
  await Promise.all([...objects.map((it) => cluster.apply(it)), worker()]);
  const cwd = folderOf({
    ...createFiles(namespace, { watch: true, interval: '1h' }),
    'objects.yaml': objects,
    'p.test.yaml': { policy: 'p.yaml', cases: [{ name: 'all', objects: ['objects.yaml'], matches: [{ name: 'db' }] }] },
  });
  const [tested, ...ran] = await Promise.all([
    cliJson(['test'], { cwd }),
    cliJson(['select', 'p.yaml', '--from', 'objects.yaml'], { cwd }),
    cliJson(['select', 'p.yaml', '--kubeconfig', kubeconfig], { cwd }),
    cliJson(['submit', 'p.yaml', '--redis', redis.url, '--cluster', 'prod', '--wait'], { cwd }),
  ]);
  const { hash, resultHash } = tested.cases[0].result;
  expect(tested).toMatchObject({ code: 0, passed: 1 });
  expect(ran).toMatchObject(ran.map(() => ({ code: 0, results: [{ hash, resultHash }] })));

  const countLists = () =>
    proxy.requests(({ path, query }) => /\/(pods|services)$/.test(path) && !query.has('watch')).length;
  const before = countLists();
  const expectOrphans = (...names: string[]) =>
    resultWhen('p', ({ matches }) => namesOf(matches)?.join() === names.join());
  await cluster.apply(pod(namespace, 'web', 'db'));
  await expectOrphans('web');
  await cluster.apply(service(namespace, 'new'));
  await expectOrphans('new', 'web');
  await cluster.apply(pod(namespace, 'new'));
  await expectOrphans('web');
  await cluster.delete(pod(namespace, 'web'));
  await expectOrphans('db', 'web');
  expect(countLists()).toBe(before);
});

test('a watched aggregate script follows its lookups without a list too', async () => {
  const { namespace, worker, client, put, selection, proxy, resultWhen } = await startFleet();
  const aggregatedSelection = `function evaluate(resources)
    local pods, unused = require("moonsieve").lookup, {}
    for _, it in ipairs(resources) do
      if #pods("pods", {name = it.metadata.name}) == 0 then table.insert(unused, it) end
    end
    return {resources = unused}
  end`;
  await Promise.all([put('a'), put('b'), worker()]);
  const spec = { aggregatedSelection, lookups: { pods: { kind: 'Pod', namespace } }, watch: true, interval: '1h' };
  await client.submit(selection('p', {}, spec), { clusters: ['prod'], wait: true });
  const countLists = () =>
    proxy.requests(({ path, query }) => /\/(pods|configmaps)$/.test(path) && !query.has('watch')).length;
  const before = countLists();
  await cluster.apply(pod(namespace, 'a'));
  await resultWhen('p', ({ matches }) => namesOf(matches)?.join() === 'b');
  await Promise.all([put('c'), cluster.apply(pod(namespace, 'b'))]);
  await resultWhen('p', ({ matches }) => namesOf(matches)?.join() === 'c');
  expect(countLists()).toBe(before);
});

test('a watch notices the CRD of an optional lookup being installed', async () => {
  const { namespace, worker, client, put, selection, resultWhen } = await startFleet();
  const group = `${namespace}.example.com`;
  const evaluate = 'function evaluate() return {matching = #require("moonsieve").lookup("users") == 0} end';
  await Promise.all([put('a'), worker()]);
  const spec = { lookups: { users: { group, kind: 'Consumer', optional: true } }, watch: true, interval: '1h' };
  expect(await client.submit(selection('p', { evaluate }, spec), { clusters: ['prod'], wait: true })).toMatchObject([
    { matches: [{ name: 'a' }] },
  ]);
  const version = { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } };
  await cluster.apply({
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `consumers.${group}` },
    spec: { group, scope: 'Namespaced', names: { kind: 'Consumer', plural: 'consumers' }, versions: [version] },
  });
  await cluster.apply({ apiVersion: `${group}/v1`, kind: 'Consumer', metadata: { namespace, name: 'one' } });
  expect((await resultWhen('p', ({ matches }) => matches?.length === 0)).status).toBe('Provisioned');
});

test('a lookup that may not be listed fails the run', async () => {
  const [namespace, account] = await Promise.all([cluster.namespace(), cluster.serviceAccount()]);
  await Promise.all([cluster.apply(service(namespace, 'web')), account.grant({ namespace, resources: ['services'] })]);
  const args = ['select', 'p.yaml', '--kubeconfig', cluster.kubeconfig({ tenant: { token: account.token } })];
  const cwd = folderOf(createFiles(namespace));
  const { code, results } = await cliJson(args, { cwd });
  expect(code).toBe(1);
  expect(results).toMatchObject([{ reason: 'Forbidden', failureMessage: expect.stringMatching(/^the lookup pods: /) }]);
  expect(results[0]).not.toHaveProperty('matches');
  await account.grant({ resources: ['pods'] });
  expect(await cliJson(args, { cwd })).toMatchObject({ code: 0, results: [{ matches: [{ name: 'web' }] }] });
});

test('a submit with one mistake exits 2, names its place, and stores nothing', async () => {
  const { redis, client } = await startFleet();
  const scripted = (evaluate: string) => definition('Selection', { resourceSelectors: [{ kind: 'Pod', evaluate }] });
  const mistakes = {
    parameter: definition('Selection', { use: 'lonely-services', parameters: { ignored: [] } }),
    lookup: scripted('local ms = require("moonsieve") function evaluate() ms.lookup("none") end'),
    module: scripted('require("none")'),
    outside: scripted('require("../none")'),
    cycle: definition('Selection', { use: 'p' }),
    reason: {
      ...definition('Selection', { policies: ['*'], objects: [{ name: 'a' }] }),
      kind: 'Exception',
    },
  };
  const files = Object.entries(mistakes).map(([name, document]) => [`${name}.yaml`, document]);
  const cwd = folderOf({ 'good.yaml': EXAMPLE, ...Object.fromEntries(files) });
  const submit = (name: string) =>
    cli(['submit', 'good.yaml', name, '--redis', redis.url, '--cluster', 'prod'], { cwd });
  for (const name of Object.keys(mistakes)) {
    expect(await submit(`${name}.yaml`)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(`${name}.yaml:\\d+: `),
    });
  }
  expect(await submit('recomended')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Did you mean recommended?'),
  });
  expect(await client.definitions()).toEqual([]);
});

test("a test sets parameters and the cluster, and coverage counts a module's lines in its own file", async () => {
  const objects = [pod('shop', 'web')];
  const cwd = folderOf({
    'p.yaml': definition('Selection', {
      parameters: { env: 'prod' },
      resourceSelectors: [{ kind: 'Pod', evaluate: 'evaluate = require("acme.rules")' }],
    }),
    'shared/acme/rules.lua': [
      'local ms = require("moonsieve")',
      'return function()',
      '  if ms.cluster.name == "never" then',
      '    return {matching = false}',
      '  end',
      '  return {matching = ms.cluster.labels.env == ms.params.env}',
      'end',
    ].join('\n'),
    'p.test.yaml': {
      policy: 'p.yaml',
      cluster: { labels: { env: 'test' } },
      cases: [
        { name: 'by default', objects, matches: [] },
        { name: 'another parameter', objects, parameters: { env: 'test' }, matches: [{ name: 'web' }] },
        { name: 'another cluster', objects, cluster: { labels: { env: 'prod' } }, matches: [{ name: 'web' }] },
      ],
    },
  });
  const { code, passed, coverage } = await cliJson(['test', '--lua-path', 'shared', '--coverage'], { cwd });
  expect({ code, passed }).toEqual({ code: 0, passed: 3 });
  expect(coverage.files).toMatchObject([
    { file: 'p.yaml', missed: [] },
    { file: 'shared/acme/rules.lua', missed: [4] },
  ]);
  const selected = await cli(['select', 'p.yaml', '--lua-path', 'shared', '--from', '-'], {
    cwd,
    stdin: JSON.stringify(objects[0]),
  });
  expect(selected.stderr).toContain('ms.cluster.labels is empty');
});
