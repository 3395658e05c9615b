import { describe, expect, test } from 'vitest';
import { cli, cliJson } from '../support/cli.ts';
import { cluster } from '../support/cluster.ts';
import { tempDir } from '../support/temp.ts';
import { folderOf } from '../support/tester.ts';

const POLICY = `version: v1
kind: ConfigMap
labelFilters: [{key: env, operation: Equal, value: prod}]
evaluate: |
  function evaluate()
    if obj.immutable then
      return {matching = false}
    end
    return {matching = true, message = obj.data.mode}
  end
`;

const configMap = (namespace: string, name: string, env: string) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { namespace, name, labels: { env } },
  data: { mode: 'fast' },
});

const onFiles = (target: string) => {
  const cwd = tempDir({ 'p.yaml': POLICY, 'in.json': JSON.stringify(configMap('shop', 'a', 'prod')) });
  return cli(['select', 'p.yaml', '--from', 'in.json', '--explain', target], { cwd });
};

test('it prints the lines that ran, the fields that were read and what was returned', async () => {
  expect(await onFiles('shop/a')).toEqual({
    code: 0,
    stderr: '',
    stdout: `p on files
  ConfigMap shop/a: match: fast
    Selector 1: passed the filters, and was selected
      evaluate ran these lines of p.yaml:
        5 | function evaluate()
        6 |   if obj.immutable then
        9 |   return {matching = true, message = obj.data.mode}
      It read:
        LINE  FIELD      VALUE
        6     immutable  nil (absent)
        9     data.mode  "fast"
      It returned {"matching":true,"message":"fast"}
`,
  });
});

test('a name without its namespace does not exist, and a malformed one is misuse', async () => {
  const stdout = expect.stringMatching(/a without a namespace does not exist.*\n.*There is a ConfigMap shop\/a/);
  expect(await onFiles('a')).toMatchObject({ code: 1, stdout });
  expect(await onFiles('shop/a/b')).toMatchObject({ code: 2, stderr: expect.stringContaining('NAMESPACE/NAME') });
});

test('on a cluster it finds an object that the server would filter out, and tells absent from forbidden', async () => {
  const namespace = await cluster.namespace();
  await cluster.apply(configMap(namespace, 'a', 'dev'));
  const { token } = await cluster.serviceAccount();
  const cwd = tempDir({ 'p.yaml': POLICY, 'namespaces.yaml': 'version: v1\nkind: Namespace' });
  const env = { KUBECONFIG: cluster.kubeconfig({ admin: {}, nobody: { token } }) };
  const explain = (...args: string[]) => cliJson(['select', ...args], { cwd, env });

  const both = await explain('p.yaml', '--explain', `${namespace}/a`, '--cluster', 'admin', '--cluster', 'nobody');
  const detail = 'the policy wants env=prod, and the object has env=dev';
  expect(both).toMatchObject({
    code: 1,
    explanations: [
      { objects: [{ outcome: 'filtered', selectors: [{ by: 'labels', detail }] }] },
      { reason: 'Forbidden' },
    ],
  });
  expect(both.explanations[1]).not.toHaveProperty('objects');
  expect(await explain('p.yaml', '--explain', `${namespace}/b`)).toMatchObject({
    code: 1,
    explanations: [{ objects: [], notFound: { types: 'v1 ConfigMap' } }],
  });
  expect(await explain('namespaces.yaml', '--explain', namespace)).toMatchObject({
    code: 0,
    explanations: [{ objects: [{ outcome: 'matched' }] }],
  });
});

describe('with the policy model', () => {
  const ORPHANS = `apiVersion: moonsieve.dev/v1
kind: Selection
metadata: {name: p}
spec:
  namespaces: [shop]
  parameters: {least: 1}
  lookups: {pods: {kind: Pod}}
  resourceSelectors:
    - kind: Service
      evaluate: |
        local ms = require("moonsieve")
        function evaluate()
          return {matching = require("acme.pods").count(obj) < ms.params.least, message = ms.cluster.name}
        end
---
apiVersion: moonsieve.dev/v1
kind: Exception
metadata: {name: legacy}
spec: {policies: [p], objects: [{name: old}], reason: Goes in spring.}
`;
  const MODULE = `return {count = function(service)
  return #require("moonsieve").lookup("pods", {selector = service.spec.selector})
end}`;
  const service = (namespace: string, name: string) => ({
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { namespace, name },
    spec: { selector: { app: name } },
  });
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { namespace: 'shop', name: 'web-1', labels: { app: 'web' } } };
  const objects = [service('shop', 'web'), service('shop', 'old'), service('blog', 'web'), pod];
  const explain = (...args: string[]) =>
    cli(['select', 'p.yaml', '--from', 'in.yaml', '--lua-path', 'lib', '--explain', ...args], {
      cwd: folderOf({ 'p.yaml': ORPHANS, 'lib/acme/pods.lua': MODULE, 'in.yaml': objects }),
    });

  test("it prints a module's lines, and each lookup with what it gave", async () => {
    expect((await explain('shop/web', '--param', 'least=2')).stdout).toBe(`p on files
  Service shop/web: match: files
    Selector 1: passed the filters, and was selected
      spec.resourceSelectors[0].evaluate ran these lines of p.yaml:
        11 | local ms = require("moonsieve")
        12 | function evaluate()
        13 |   return {matching = require("acme.pods").count(obj) < ms.params.least, message = ms.cluster.name}
      The module acme.pods ran these lines of lib/acme/pods.lua:
        1 | return {count = function(service)
        2 |   return #require("moonsieve").lookup("pods", {selector = service.spec.selector})
      It read:
        LINE        FIELD          VALUE
        pods.lua:2  spec.selector  a table of 1 field
      It looked up:
        LINE        LOOKUP  FILTER            FOUND
        pods.lua:2  pods    selector app=web  Pod shop/web-1
      It returned {"matching":true,"message":"files"}
`);
  });

  test.each([
    ['shop/old', /Service shop\/old: excepted.*selector app=old {2}nothing.*The Exception legacy covers it\./s],
    ['blog/web', /no match, filtered out\n.*the policy's namespaces are shop\n$/],
  ])('it says what kept %s out of the matches', async (target, stdout) => {
    expect(await explain(target)).toMatchObject({ code: 0, stdout: expect.stringMatching(stdout) });
  });
});

const explainIn = (objects: object[], ...args: string[]) =>
  cli(['select', ...args, '--from', '-', '--explain', 'shop/a'], { stdin: JSON.stringify(objects) });

test.each(['table', 'json'])('credentials in env and in a ConfigMap are masked with -o %s', async (format) => {
  const values = {
    DB_PASSWORD: 'hunter2-a',
    BEARER: 'hunter2-b',
    DATABASE: 'postgres://app:hunter2-c@db/shop',
    PEM: '-----BEGIN PRIVATE KEY-----\nhunter2-d',
    SETTINGS: 'db:\n  password: hunter2-e',
    MODE: 'leisurely',
  };
  const env = Object.entries(values).map(([name, value]) => ({ name, value }));
  const map = { ...configMap('shop', 'a', 'prod'), data: values };
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(map) };
  const objects = [
    { ...map, metadata: { ...map.metadata, annotations } },
    { apiVersion: 'v1', kind: 'Pod', metadata: map.metadata, spec: { containers: [{ name: 'app', env }] } },
  ];
  const policies = ['secrets-in-env', 'secrets-in-configmaps', 'unused-configmaps'];
  const { code, stdout, stderr } = await explainIn(objects, ...policies, '-o', format);
  expect(code).toBe(0);
  expect(stdout + stderr).not.toContain('hunter2');
  for (const field of [/env\[1\]\.value/, /data\.DB_PASSWORD/]) {
    expect(stdout).toMatch(new RegExp(`${field.source}[^}]{0,200}?"\\[masked\\]"`));
  }
  expect(stdout.match(/"leisurely"/g)?.length).toBeGreaterThanOrEqual(2);
});

test('the policies that have no object of the name share one line, and each keeps its entry in JSON', async () => {
  const objects = [configMap('shop', 'a', 'prod')];
  const policies = ['secrets-in-env', 'secrets-in-configmaps', 'crash-looping-pods'];
  const { code, stdout } = await explainIn(objects, ...policies);
  expect([code, ...stdout.split('\n').filter((line) => /^\S/.test(line))]).toEqual([
    0,
    'secrets-in-configmaps on files',
    '2 policies on files: shop/a does not exist among the kinds that they select, which -o json lists',
  ]);
  expect(JSON.parse((await explainIn(objects, ...policies, '-o', 'json')).stdout).explanations).toHaveLength(3);
});

test('in files, a custom resource of any kind keeps a ConfigMap in use, as in a real run', async () => {
  const map = configMap('shop', 'a', 'prod');
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { namespace: 'shop', name: 'web' } };
  const widget = { ...pod, apiVersion: 'example.com/v1', kind: 'Widget', spec: { configMapRef: { name: 'a' } } };
  expect((await explainIn([map, pod], 'unused-configmaps')).stdout).toContain('ConfigMap shop/a: match');
  expect((await explainIn([map, pod, widget], 'unused-configmaps')).stdout).toContain('ConfigMap shop/a: no match');
});
