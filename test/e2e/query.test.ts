import { describe, expect, onTestFinished, test } from 'vitest';
import { cli, cliJson } from '../support/cli.ts';
import { cluster, uniqueName } from '../support/cluster.ts';
import { startProxy } from '../support/proxy.ts';

const object = (apiVersion: string, kind: string, name: string, fields: object = {}, metadata: object = {}) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  ...fields,
});
const pod = (name: string, image: string, metadata: object = {}) =>
  object('v1', 'Pod', name, { spec: { containers: [{ name: 'app', image }] } }, { namespace: 'shop', ...metadata });
const crd = (group: string, names: object) =>
  object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', uniqueName('crd'), { spec: { group, names } });

const PODS = [pod('api', 'node:22', { labels: { tier: 'back' } }), pod('web', 'nginx:1.27')];
const FORMATS = ['table', 'json', 'csv', 'markdown'];

const toStdin = (objects: object[]) => ({ stdin: objects.map((it) => JSON.stringify(it)).join('\n') });
const query = (args: string[], objects: object[] = PODS) => cli(['query', ...args, '--from', '-'], toStdin(objects));
const toColumnFlags = (columns: Record<string, string>) =>
  Object.entries(columns).flatMap(([name, lua]) => ['--column', `${name}=${lua}`]);

async function findMatches(args: string[], objects: object[] = PODS) {
  const { code, results } = await cliJson(['query', ...args, '--from', '-'], toStdin(objects));
  expect(code).toBe(0);
  return results[0].matches;
}

describe('in files', () => {
  test('--where, -n and -l choose the rows, and an object that is being deleted is one', async () => {
    const leaving = pod('old', 'nginx:1.25', { deletionTimestamp: '2026-01-01T00:00:00Z' });
    const objects = [...PODS, leaving, pod('far', 'nginx', { namespace: 'bank' }), object('v1', 'Node', 'n1')];
    const findNames = async (...args: string[]) => (await findMatches(args, objects)).map((it: any) => it.name);
    const where = 'obj.spec.containers[1].image:find("nginx") -- a comment';
    expect(await findNames('po', '--where', where, '-n', 'shop')).toEqual(['old', 'web']);
    expect(await findNames('pods', '-A', '-l', 'tier in (back,front)')).toEqual(['api']);
    expect(await findNames('no,po,pods', '-n', 'bank')).toEqual(['n1', 'far']);
  });

  const VALUES = { none: 'obj.status', n: '-1.5', no: 'false', list: '{"a", 2}', map: '{k = "größe"}', 7: '"a, b"' };

  test('columns keep their types in JSON', async () => {
    const [match] = await findMatches(['pods', ...toColumnFlags(VALUES)]);
    expect(match).toEqual({
      apiVersion: 'v1',
      kind: 'Pod',
      namespace: 'shop',
      name: 'api',
      source: { file: 'stdin', line: 1 },
      columns: { none: null, n: -1.5, no: false, list: ['a', 2], map: { k: 'größe' }, 7: 'a, b' },
    });
  });

  test.each([
    [
      'table',
      'KIND  NAMESPACE  NAME  FILE     7     NONE    N     NO     LIST  MAP',
      'Pod   shop       api   stdin:1  a, b  <none>  -1.5  false  a,2   {"k":"größe"}',
    ],
    [
      'csv',
      'cluster,kind,namespace,name,7,none,n,no,list,map',
      'files,Pod,shop,api,"a, b",,-1.5,false,"a,2","{""k"":""größe""}"',
    ],
    [
      'markdown',
      '| cluster | kind | namespace | name | 7 | none | n | no | list | map |',
      `|${' --- |'.repeat(10)}`,
      '| files | Pod | shop | api | a, b |  | -1.5 | false | a,2 | {"k":"größe"} |',
    ],
  ])('-o %s shows every type of column', async (format, ...lines) => {
    const ran = await query(['pods', '-l', 'tier', ...toColumnFlags(VALUES), '-o', format]);
    expect(ran).toEqual({ code: 0, stdout: `${lines.join('\n')}\n`, stderr: '' });
  });

  test('an answer without rows says so', async () => {
    expect(await query(['pods', '--where', 'false'])).toMatchObject({ code: 0, stdout: 'No match among 2 objects\n' });
    expect(await query(['cm'])).toMatchObject({ code: 0, stderr: 'warning: the files hold no ConfigMap\n' });
  });

  test.each(['find("redis-cart", 1, true)', 'find("redis%-cart")'])('%s finds a hyphen', async (call) => {
    const matches = await findMatches(['pods', '--where', `obj.metadata.name:${call}`], [pod('redis-cart', 'redis')]);
    expect(matches).toMatchObject([{ name: 'redis-cart' }]);
  });

  test('a field that none of the kinds has gets a warning that names its flag', async () => {
    const objects = [...PODS, object('apps/v1', 'Deployment', 'a', { spec: { replicas: 1 } })];
    const args = ['--where', 'obj.spec.replica == 1', '--column', 'team=ms.get(obj, "metadata.label.team")'];
    expect(await query(['deploy', ...args], objects)).toEqual({
      code: 0,
      stdout: 'No match among 1 object\n',
      stderr: `warning: --where: Deployment has no field spec.replica: did you mean "replicas"?
warning: --column team: Deployment has no field metadata.label: did you mean "labels"?
`,
    });
    const shared = await query(['deploy,po', '--where', 'obj.spec.replicas or obj.spec.nodeName'], objects);
    expect(shared).toMatchObject({ code: 0, stderr: '' });
  });

  const MIXED = [
    object('apps/v1', 'Deployment', 'a'),
    object('v1', 'Service', 'a'),
    object('serving.knative.dev/v1', 'Service', 'a'),
    crd('zoo.test', { kind: 'Mouse', plural: 'mice', shortNames: ['mo'], categories: ['all', 'pets'] }),
    object('zoo.test/v1', 'Mouse', 'a'),
    object('one.test/v1', 'Proxy', 'a'),
    object('one.test/v1', 'Gateway', 'a'),
    object('two.test/v1', 'Gateway', 'a'),
  ];

  test.each([
    ['Deployment,deployments.apps,deploy.v1.apps', ['apps/v1']],
    ['services', ['v1']],
    ['services.serving.knative.dev', ['serving.knative.dev/v1']],
    ['mice,mo,pets', ['zoo.test/v1']],
    ['proxies,gateways.two.test', ['one.test/v1', 'two.test/v1']],
    ['all', ['v1', 'apps/v1', 'zoo.test/v1']],
  ])('%s is known without a cluster', async (names, apiVersions) => {
    expect((await findMatches([names], MIXED)).map((it: any) => it.apiVersion)).toEqual(apiVersions);
  });

  test.each([
    [['podz'], /no resource is called "podz"/],
    [['deploy,pods.apps'], /no resource is called "pods.apps"/],
    [['gateways'], /could be Gateway in one.test or Gateway in two.test/],
    [['pod/web'], /is not a list of resources/],
    [['pods,'], /is not a list of resources/],
    [['pods', '--where', 'obj.kind = "Pod"'], /--where: is not one Lua expression/],
    [['pods', '--where', 'false) or (true'], /--where: is not one Lua expression/],
    [['pods', '--where', 'obj.kind == Pod'], /--where: Pod is not defined/],
    [['pods', '--where', 'true', '--where', 'false'], /--where.*Give it once/],
    [['pods', '--column', 'a=1', '--column', 'b=1, 2'], /--column b: is not one Lua expression/],
    [['pods', '--column', 'obj.kind == "Pod"'], /--column: is NAME=LUA/],
    [['pods', '--column', 'a=1', '--column', 'a=2'], /--column: two have the same name/],
    [['pods', '--column', 'a=1', '--column', 'A=2'], /--column: two have the same name/],
    [['pods', '--column', 'name=1'], /--column.*every row already has cluster, kind, namespace, name/],
    [['pods', '--column', 'Cluster=1'], /--column.*every row already has/],
    [['pods', '--where', 'obj.kind != "Pod"'], /--where: is not one Lua expression.*write "~=" for "!="/],
    [['pods', '--where', 'obj.kind == "!=" && true'], /write "and" for "&&"/],
    [
      ['pods', '--where', 'obj.metadata.name:find("redis-cart")'],
      /--where: in the pattern "redis-cart".*"%-".*1, true/,
    ],
    [['pods', '--column', 'a=obj.kind:match("a-b")'], /--column a: in the pattern "a-b"/],
    [['pods', '-l', 'a b'], /--selector: "a b" is not a label key/],
    [['pods', '--all-clusters'], /--from cannot be used with --all-clusters/],
  ])('%j exits 2, and prints no table', async (args, message) => {
    expect(await query(args, MIXED)).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
  });

  test.each(FORMATS)('an error of an expression names its flag and its object with -o %s', async (format) => {
    const columns = toColumnFlags({ fine: '1 +\r\n1', tier: 'obj.metadata.labels.tier' });
    const { code, stdout, stderr } = await query(['pods', '--where', '\ntrue\n', ...columns, '-o', format]);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^error: --column tier: Pod shop\/web .*'labels'.*\n$/)]);
    expect(stdout).toMatch(format === 'csv' ? /^cluster,.*\nfiles,.Failed: LuaError: .*,,,,\n$/ : /Failed/);
  });

  test('a manifest that could not be judged makes the answer partial', async () => {
    expect(await query(['ing'], [object('extensions/v1beta1', 'Ingress', 'old')])).toMatchObject({
      code: 1,
      stdout: 'Only a part of the answer from files: 1 not judged\n',
      stderr: expect.stringContaining('Ingress old: not judged'),
    });
  });

  const encode = (text: string) => Buffer.from(text).toString('base64');
  const data = { password: encode('correct-horse'), on: encode('true'), n: encode('3'), json: encode('{"a":"b"}') };
  const secret = object('v1', 'Secret', 'db', { type: 'Opaque', data }, { labels: { a: 'b', copy: 'correct-horse' } });
  const PASSWORD = 'base64Decode(obj.data.password)';

  test("a column shows nothing that is made of a Secret's values, and all else about it", async () => {
    const columns = toColumnFlags({
      data: 'obj.data',
      reversed: `${PASSWORD}:reverse()`,
      bytes: `{${PASSWORD}:byte(1, -1)}`,
      length: `#${PASSWORD}`,
      key: '{[obj.data.password] = 1}',
      global: '_G.obj.data.password',
      labels: 'obj.metadata.labels',
      weak: `#${PASSWORD} < 20`,
      absent: 'obj.data.token',
      others: '{obj.type, 3, true, {a = "b"}, "größe"}',
      fields: '(function() local n = 0 for _ in pairs(obj) do n = n + 1 end return n end)()',
    });
    const [match] = await findMatches(['secrets', '--where', `${PASSWORD} == "correct-horse"`, ...columns], [secret]);
    expect(match.columns).toEqual({
      data: { password: '[masked]', on: '[masked]', n: '[masked]', json: '[masked]' },
      reversed: '[masked]',
      bytes: '[masked]',
      length: '[masked]',
      key: '[masked]',
      global: '[masked]',
      labels: { a: 'b', copy: '[masked]' },
      weak: true,
      absent: null,
      others: ['Opaque', 3, true, { a: 'b' }, 'größe'],
      fields: 5,
    });
  });

  test.each([
    [`ms.time(${PASSWORD}:reverse())`, "it fails on a Secret's value, so the error is not shown"],
    ['obj.spec.type', "attempt to index a nil value (field 'spec') with key 'type'"],
  ])('the error of %s on a Secret is shown only if it has nothing of its values', async (lua, message) => {
    const { code, stderr } = await query(['secrets', '--column', `x=${lua}`], [secret]);
    const errors = stderr.replace('warning: --column x: Secret has no field spec\n', '');
    expect([code, errors]).toEqual([1, `error: --column x: Secret db (stdin:1): ${message}\n`]);
  });
});

describe('on clusters', () => {
  async function createFleet() {
    const [namespace, account, proxy] = await Promise.all([
      cluster.namespace(),
      cluster.serviceAccount(),
      startProxy(),
    ]);
    onTestFinished(() => proxy.stop());
    await cluster.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name: 'a' }, data: { k: 'v' } });
    const contexts = { 'prod-1': {}, 'prod-2': { server: proxy.url }, locked: { token: account.token } };
    const options = { env: { KUBECONFIG: cluster.kubeconfig(contexts) } };
    return { namespace, proxy, options, ask: (...args: string[]) => cli(['query', ...args, '-n', namespace], options) };
  }

  test('a glob asks each of its clusters once, and the table ends with totals', async () => {
    const { namespace, ask } = await createFleet();
    expect(await ask('cm', '--column', 'k=obj.data.k', '--cluster', 'prod-*', '--cluster', 'prod-1')).toEqual({
      code: 0,
      stderr: '',
      stdout: [
        'CLUSTER  KIND       NAMESPACE      NAME  K',
        `prod-1   ConfigMap  ${namespace}  a     v`,
        `prod-2   ConfigMap  ${namespace}  a     v`,
        '',
        'Total: 2 matches, 2 clusters, 0 failed\n',
      ].join('\n'),
    });
  });

  test.each([
    ['table', /^No answer from locked: Failed \(Forbidden\)\n\n(.+\n){3}\nTotal: 2 matches, 3 clusters, 1 failed\n$/],
    [
      'markdown',
      /^\*\*No answer from locked: Failed \(Forbidden\)\*\*\n\n(\|.+\n){4}\nTotal: 2 matches, 3 clusters, 1 failed\n$/,
    ],
    ['json', /"status": "Failed",\s+"reason": "Forbidden"/],
    ['csv', /^cluster,kind,namespace,name\nlocked,.?Failed: Forbidden: .*,,\nprod-1,.*\nprod-2,.*\n$/],
  ])('a cluster that fails is told with -o %s, beside the rows of the others', async (format, stdout) => {
    const { ask } = await createFleet();
    expect(await ask('configmaps', '--all-clusters', '-o', format)).toEqual({
      code: 1,
      stdout: expect.stringMatching(stdout),
      stderr: expect.stringMatching(/^error: cluster locked: not allowed to list configmaps .*\n$/),
    });
  });

  test('each cluster is asked for its own names, and one that none knows is bad input', async () => {
    const { namespace, proxy, ask } = await createFleet();
    const { group, apiVersion, kind } = await cluster.defineKind('Gadget');
    await cluster.apply({ apiVersion, kind, metadata: { namespace, name: 'g' } });
    proxy.on(`/apis/${apiVersion}`, { status: 404 });
    expect(await ask(`gadgets.${group}`, '--cluster', 'prod-*', '-o', 'csv')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining(`prod-1,Gadget,${namespace},g\n`),
      stderr: expect.stringContaining('cluster prod-2: no resource is called'),
    });
    expect(await ask(`gadgetz.${group}`, '--cluster', 'prod-*')).toMatchObject({ code: 2, stdout: '' });
  });

  test('select takes the same flags, and a glob that matches no context is an error in both', async () => {
    const { namespace, options, ask } = await createFleet();
    const stdin = JSON.stringify({ version: 'v1', kind: 'ConfigMap', namespace });
    const select = (...args: string[]) => cli(['select', '-', ...args], { ...options, stdin });
    expect(await select('--all-clusters')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/\n\nTotal: 2 matches, 3 clusters, 1 failed\n$/),
    });
    expect(await select('--cluster', '*-2')).toMatchObject({ code: 0, stdout: expect.stringContaining('on prod-2') });
    const stderr =
      'error: --cluster dev-* matches no context of the kubeconfig: its contexts are locked, prod-1, prod-2\n';
    expect(await select('--cluster', 'prod-1', '--cluster', 'dev-*')).toEqual({ code: 2, stdout: '', stderr });
    expect(await ask('pods', '--cluster', 'dev-*')).toEqual({ code: 2, stdout: '', stderr });
  });
});

test('a misspelt field is one warning for all the clusters', async () => {
  const env = { KUBECONFIG: cluster.kubeconfig({ one: {}, two: {} }) };
  expect(await cli(['query', 'ns', '--all-clusters', '--where', 'obj.status.phaze'], { env })).toMatchObject({
    code: 0,
    stderr: 'warning: --where: Namespace has no field status.phaze: did you mean "phase"?\n',
  });
});
