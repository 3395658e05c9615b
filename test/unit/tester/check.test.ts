import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkPolicies } from '../../../src/tester/check/check.ts';
import { findCheckInputs } from '../../../src/tester/check/inputs.ts';
import { evaluate } from '../../../src/tester/index.ts';
import { lua, pod, sharedEngine } from '../../support/engine.ts';
import { tempDir } from '../../support/temp.ts';

const { engine } = sharedEngine({ limits: { objectTimeMs: 300 } });

/** The script starts on line 4. */
const policy = (script: string, type = 'version: v1\nkind: Pod', field = 'evaluate') =>
  `${type}\n${field}: |\n${script.replace(/^/gm, '  ')}\n`;

const testOf = (objects: object[], expected: object = { matches: [] }) =>
  JSON.stringify({ policy: 'p.yaml', cases: [{ name: 'case', objects, ...expected }] });

async function checked(files: Record<string, string>, path = '.', from?: string) {
  const folder = tempDir(files);
  return checkPolicies(
    engine,
    await findCheckInputs([join(folder, path)], { from: from ? [join(folder, from)] : undefined }),
  );
}

const WEB = pod('shop/web', {
  metadata: { labels: { app: 'web' } },
  spec: { nodeName: 'n1', containers: [{ name: 'app', image: 'web:1', resources: { limits: { cpu: '1' } } }] },
  status: { phase: 'Running', podIP: '10.0.0.1' },
});

describe('without running a script', () => {
  test.each([
    ['function evaluate()\n  return {\nend', 'syntax', 6, /near/],
    ['\nlocal function evaluate() end', 'missing-evaluate', 5, /remove "local"/],
    ['function Evaluate() end', 'missing-evaluate', 4, /"Evaluate"/],
    [lua('return ojb'), 'unknown-global', 5, /did you mean "obj"/],
    [lua('local count = 1 return cuont'), 'unknown-global', 5, /did you mean "count"/],
    [lua('do local n = 1 end return n'), 'unknown-global', 5, /not in scope/],
    [lua('return json.encode(obj)'), 'unknown-global', 5, /require\("json"\)/],
    [lua('return resources'), 'unknown-global', 5, /as "obj"/],
  ])('it finds the fault in %j', async (script, rule, line, message) => {
    const { findings } = await checked({ 'p.yaml': policy(script) });
    const file = expect.stringMatching(/p\.yaml$/);
    expect(findings).toEqual([{ severity: 'error', rule, file, line, message: expect.stringMatching(message) }]);
  });

  test.each([
    ['a global that the script sets', policy(lua('hs = {} hs.matching = true return hs'))],
    ['a health.lua without evaluate', policy('return {status = obj.kind}', undefined, 'health')],
  ])('it accepts %s, and says that it had no fixtures', async (_, text) => {
    expect(await checked({ 'p.yaml': text })).toMatchObject({
      findings: [],
      untried: [{ line: 4, why: 'no fixtures' }],
    });
  });

  test('it only warns about a script that may set globals through _G', async () => {
    expect(await checked({ 'p.lua': lua('_G.n = 1 return n') })).toMatchObject({ errors: 0, warnings: 1 });
  });

  test('an invalid policy and a bad CEL rule are findings, and other YAML is passed over', async () => {
    const { findings } = await checked({
      'a.yaml': `${policy(lua('return {}'))}nmae: x`,
      'b.yaml': 'version: v1\nkind: Pod\nevaluateCEL: [{name: r, rule: "1 +"}]',
      'chart.yaml': '{{ not YAML',
      'values.yaml': 'cm:\n  resource.customizations: ""',
    });
    expect(findings).toMatchObject([
      { rule: 'invalid', line: 7 },
      { rule: 'syntax', line: 3 },
    ]);
  });
});

describe('with each field removed in turn', () => {
  const withTest = (body: string, objects: object[] = [WEB]) => ({
    'p.yaml': policy(lua(body)),
    'p.test.yaml': testOf(objects),
  });

  test.each([
    ['obj.metadata.labels.app', 'error', ['metadata.labels']],
    ['"at " .. obj.status.podIP', 'error', ['status.podIP', 'status']],
    ['obj.status.phase', 'warning', ['status']],
    ['"on " .. obj.spec.nodeName', 'warning', ['spec.nodeName']],
    [
      'obj.spec.containers[1].resources.limits.cpu',
      'error',
      ['spec.containers[*].resources.limits', 'spec.containers[*].resources'],
    ],
  ])('%s is a crash', async (expression, severity, fields) => {
    const { findings } = await checked(withTest(`return {message = ${expression}}`), 'p.yaml');
    expect(findings).toMatchObject([{ rule: 'nil-crash', line: 5, severity, fields }]);
  });

  test.each([
    'obj.kind .. obj.metadata.namespace .. obj.metadata.name .. obj.spec.containers[1].name',
    'obj.status and obj.status.podIP',
  ])('%s is none', async (expression) => {
    expect(await checked(withTest(`return {message = ${expression}}`))).toMatchObject({ findings: [], untried: [] });
  });

  test('returning nothing, and looping for ever, are crashes too', async () => {
    const nothing = await checked(withTest('if obj.metadata.labels then return {} end'));
    expect(nothing.findings).toMatchObject([
      { fields: ['metadata.labels'], message: expect.stringContaining('is nil') },
    ]);
    const endless = await checked(withTest('local _ = obj.status while not obj.spec.nodeName do end return {}'));
    expect(endless.findings).toMatchObject([
      { fields: ['spec.nodeName'], message: expect.stringContaining('time limit') },
    ]);
  });

  test('a custom resource starts without a status', async () => {
    const { findings } = await checked({
      'p.yaml': policy('return {status = obj.status.health}', 'group: example.com\nversion: v1\nkind: Pod', 'health'),
      'p.test.yaml': testOf([{ ...WEB, apiVersion: 'example.com/v1' }]),
    });
    expect(findings).toMatchObject([{ severity: 'error', fields: ['status'] }]);
  });

  test('an aggregate script is tried', async () => {
    const spec = {
      resourceSelectors: [{ version: 'v1', kind: 'Pod' }],
      aggregatedSelection: lua('return {message = resources[1].metadata.labels.app}'),
    };
    const { findings } = await checked({
      'p.yaml': JSON.stringify({ apiVersion: 'moonsieve.dev/v1', kind: 'Selection', metadata: { name: 'p' }, spec }),
      'p.test.yaml': testOf([WEB]),
    });
    expect(findings).toMatchObject([{ rule: 'nil-crash', fields: ['metadata.labels'] }]);
  });

  test('a fixture that fails as it is gives an error, unless its case expects that', async () => {
    const files = withTest('return {message = obj.status.phase}', [pod('bare')]);
    expect((await checked(files)).findings).toMatchObject([{ severity: 'error', rule: 'fixture-error', line: 5 }]);
    const expected = { ...files, 'p.test.yaml': testOf([pod('bare')], { error: 'index' }) };
    expect((await checked(expected)).findings).toEqual([]);
  });

  test('given objects take the place of the tests, and many alike cost no more than a few', async () => {
    const objects = Array.from({ length: 600 }, (_, n) => JSON.stringify({ ...WEB, metadata: { name: `p-${n}` } }));
    const files = { ...withTest('return {message = obj.status.phase}', [pod('bare')]), 'in.json': objects.join('\n') };
    expect(await checked(files, 'p.yaml', 'in.json')).toMatchObject({ reruns: 6, findings: [{ rule: 'nil-crash' }] });
  });
});

test.each([
  ['return {matches = true}', 'error'],
  ['if obj.spec then return {why = "fine"} end return {matching = true}', 'error'],
])('the unknown key in %j is one finding', async (body, severity) => {
  const { findings } = await checked({ 'p.yaml': policy(lua(body)), 'p.test.yaml': testOf([WEB, pod('bare')]) });
  expect(findings).toMatchObject([{ severity, rule: 'unknown-key', line: 5 }]);
});

test.each([
  ['fixture-error', 'error("bad " .. obj.stringData.password)'],
  ['nil-crash', 'assert(obj.type, "bad " .. obj.stringData.password) return {}'],
])("a Secret's value is masked in a %s", async (rule, body) => {
  const secret = { ...pod('db'), kind: 'Secret', type: 'Opaque', stringData: { password: 'hunter2' } };
  const files = { 'p.yaml': policy(lua(body), 'version: v1\nkind: Secret'), 'dump.json': JSON.stringify(secret) };
  const { findings } = await checked(files, 'p.yaml', 'dump.json');
  expect(findings).toMatchObject([{ rule }]);
  expect(JSON.stringify(findings)).not.toContain('hunter2');
});

test("masking leaves the rest of a finding's message", async () => {
  const secret = { ...pod('db'), kind: 'Secret', data: { password: btoa('hunter2') } };
  const text = policy(lua('error("bad " .. obj.data.password)'), 'version: v1\nkind: Secret');
  const { findings } = await checked({ 'p.yaml': text, 'p.test.yaml': testOf([secret]) });
  expect(findings).toMatchObject([{ message: 'fails on Secret db: bad [masked]' }]);
});

describe('the standard library', () => {
  const findIn = async (body: string) =>
    (await checked({ 'p.yaml': policy(lua(`local s = obj.kind\n${body}`)) })).findings.map(
      ({ rule, line }) => `${rule} ${line}`,
    );

  test.each([
    's:find("kube-proxy")',
    's:find("kube-proxy", 1, false)',
    's:match "^kube-"',
    's:gsub("--dry%-run", function(a, b) return a, b end)',
    's:gmatch([[%d%d-%d%d]])',
    'string.find(s:sub(1, 9), "[a-z]/kube-proxy", 1)',
    'string.gsub(s, "^" .. s .. "/istio-init", "")',
    'local PREFIX = "kube-proxy" s:match(PREFIX)',
  ])('a hyphen is a quantifier in %s', async (body) => {
    expect(await findIn(body)).toEqual(['pattern-hyphen 6']);
  });

  test.each([
    's:find("kube-proxy", 1, true) string.find(s, "kube-proxy", 1, true)',
    's:match("^(.-)%-[a-z-]-[%]-a]%s-x")',
    's:match("^-(%d+)-%d+-x%b-a%f[a-z]")',
    's:gsub("_", "kube-proxy") string.find("kube-proxy", s)',
    's:find("[" .. s .. "a-z]") s:find(("kube-proxy"):gsub("%p", "%%%0"))',
    'local p = "kube-proxy" p = p:gsub("%p", "%%%0") s:find(p)',
    'local set = {} function set:find(name) end set:find("kube-proxy")',
    'print(\'s:find("kube-proxy")\') -- require("sprig")',
    'require("json") require "table" pcall(require, "sprig") require(s)',
    'package.preload.mine = print require("mine")',
  ])('nothing is wrong with %s', async (body) => {
    expect(await findIn(body)).toEqual([]);
  });

  test.each(['require("sprig")', 'if s == "" then require "acme.images" end'])('%s names no module', async (body) => {
    expect(await findIn(body)).toEqual(['unknown-module 6']);
  });

  test('check and the sandbox know the same modules', async () => {
    const script = lua('require("sprig")');
    const [finding] = (await checked({ 'p.lua': script })).findings;
    const { errors } = await evaluate(script, [WEB]);
    expect(finding?.message.split(': ')[1]).toBe(errors[0]?.message.split(': ')[1]);
  });

  test.each([
    ['string.match(obj.kind, "a")', 1],
    ['obj.kind:lower()', 1],
    ['math.floor(1)', 1],
    ['os.clock()', 1],
    ['require("string")', 1],
    ['table.insert({}, os.time() .. os.date())', 0],
  ])('in argocd-cm without useOpenLibs, %s gives %i errors', async (call, count) => {
    const data = {
      'resource.customizations.health.example.com_Closed': `${call} return {}`,
      'resource.customizations.health.example.com_Open': `${call} return {status = "Healthy"}`,
      'resource.customizations.useOpenLibs.example.com_Open': 'true',
    };
    const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'argocd-cm' }, data };
    const { findings } = await checked({ 'cm.yaml': JSON.stringify(configMap) });
    expect(findings.map(({ rule }) => rule)).toEqual(Array(count).fill('open-libs'));
  });
});

describe('what writes', () => {
  const document = (apiVersion: string, kind: string, spec: object) =>
    JSON.stringify({ apiVersion, kind, metadata: { name: 'x' }, spec });
  const selector = { version: 'v1', kind: 'Pod', namespace: 'shop' };
  const updating = (transform: string) =>
    document('moonsieve.dev/v1', 'Action', { actionType: 'Update', resourceSelectors: [selector], transform });

  test('is found in a folder, and has all of its scripts read', async () => {
    const { findings } = await checked({
      'a.yaml': document('moonsieve.dev/v1', 'SyncSet', { when: { ...selector, evaluate: lua('return ojb') } }),
      'b.yaml': document('hive.openshift.io/v1', 'SelectorSyncSet', {
        wait: true,
        health: [{ kind: 'Pod', script: 'return ojb' }],
      }),
      'c.yaml': document('hive.openshift.io/v1', 'SyncSet', { resorces: [] }),
      'd.yaml': document('action.open-cluster-management.io/v1beta1', 'ManagedClusterAction', { actionType: 'Delete' }),
      'e.yaml': updating('function transform() return {resource = ojb} end'),
      'f.yaml': updating('function Transform() end'),
    });
    expect(findings.map(({ rule }) => rule)).toEqual([
      'unknown-global',
      'unknown-global',
      'invalid',
      'invalid',
      'unknown-global',
      'missing-evaluate',
    ]);
  });

  test("has its transform tried on its tests' matches", async () => {
    const files = {
      'p.yaml': updating('function transform() obj.spec.affinity.nodeAffinity = {} end'),
      'p.test.yaml': testOf([WEB]),
    };
    expect((await checked(files)).findings).toMatchObject([
      { rule: 'fixture-error', message: expect.stringContaining('Pod shop/web') },
    ]);
  });
});
