import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkPolicies } from '../../../src/tester/check/check.ts';
import { findCheckInputs } from '../../../src/tester/check/inputs.ts';
import { sharedEngine } from '../../support/engine.ts';
import { tempDir } from '../../support/temp.ts';

const { engine } = sharedEngine();

const POD = { version: 'v1', kind: 'Pod' };
const DEPLOYMENT = { group: 'apps', kind: 'Deployment' };
const WIDGET = { group: 'example.com', kind: 'Widget' };

const script = (body: string) => `local ms = require("moonsieve")\nfunction evaluate(it)\n${body}\nend`;

const toDocument = (spec: object, kind = 'Selection') =>
  JSON.stringify({ apiVersion: 'moonsieve.dev/v1', kind, metadata: { name: 'p' }, spec });

async function check(files: Record<string, string>, from?: string) {
  const folder = tempDir(files);
  const options = { from: from ? [join(folder, from)] : undefined };
  return checkPolicies(engine, await findCheckInputs([join(folder, 'p.yaml')], options));
}

const listMessages = async (spec: object, kind?: string) =>
  (await check({ 'p.yaml': toDocument(spec, kind) })).findings.map(({ message }) => message);

const checkScript = (body: string, types: object[] = [POD]) =>
  listMessages({ resourceSelectors: types.map((type) => ({ ...type, evaluate: script(body) })) });

test('a misspelt field is a warning at its own line, though no fixture reaches it', async () => {
  const text = `group: apps\nkind: Deployment\nevaluate: |\n  function evaluate()\n    return {matching = obj.spec\n      .replica == 0}\n  end\n`;
  expect((await check({ 'p.yaml': text })).findings).toEqual([
    {
      severity: 'warning',
      rule: 'unknown-field',
      file: expect.stringMatching(/p\.yaml$/),
      line: 6,
      message: 'Deployment has no field spec.replica: did you mean "replicas"?',
      fields: ['spec.replica'],
    },
  ]);
});

describe('an object is followed', () => {
  test.each([
    ['as the parameter', 'return it.spec.nodName'],
    ['through a local and a default', 'local spec = (obj or {}).spec or {} return spec["nodName"]'],
    ['through `and`', 'spec = obj and obj.spec return spec.nodName'],
    ['under a constant key', 'local KEY = "nodName" return obj.spec[KEY]'],
    ['under each key of a list', 'for _, key in ipairs({"hostPID", "nodName"}) do print(obj.spec[key]) end'],
    ['along a dotted path', 'return ms.get(obj, "spec.nodName", "")'],
    ['along a listed path', 'return ms.get(obj, {"spec", "nodName"})'],
    ['out of ms.get', 'local get = ms.get return get(obj, "spec", {}).nodName'],
    ['out of ms.podSpec', 'return ms.podSpec(obj).nodName'],
    ['into a function', 'local function read(_, spec) return spec.nodName end return read(1, obj.spec)'],
    ['out of a function', 'local function find() return 1, obj.spec end local _, spec = find() return spec.nodName'],
    ['into a method', 'local t = {spec = obj.spec} function t:read() return self.spec.nodName end return t:read()'],
    ['through varargs and pcall', 'pcall(function(...) local _, spec = ... return spec.nodName end, 1, obj.spec)'],
    ['through a list', 'local all = {} table.insert(all, obj.spec) for i = 1, #all do print(all[i].nodName) end'],
    ['into a comparison', 'table.sort({obj.spec}, function(a, b) return a.nodName < b.nodeName end)'],
    ['round a loop', 'local a, b repeat print(b and b.nodName) b = a a = obj.spec until b'],
    [
      'past goto and odd escapes',
      'goto on ::on:: if ("\\."):find("\\x", 1, true) then else return it.spec.nodName end',
    ],
  ])('%s', async (_, body) => {
    expect(await checkScript(body)).toEqual(['Pod has no field spec.nodName: did you mean "nodeName"?']);
  });

  test.each([
    'for _, c in ipairs(obj.spec.containers or {}) do print(c.imgae) end',
    'for _, c in pairs(obj.spec.containers) do print(c.imgae) end',
    'return obj.spec.containers[1].imgae',
    'return ms.get(obj, "spec.containers.1.imgae")',
    'return ms.any(obj.spec.containers, function(c) return c.imgae end)',
    'return ms.containers(obj)[1].imgae',
  ])('into the items of a list in %s', async (body) => {
    expect(await checkScript(body)).toEqual(['Pod has no field spec.containers[*].imgae: did you mean "image"?']);
  });

  test("apart from a helper's other callers", async () => {
    const body = 'local function safe(t) return t or {} end return safe(obj.status).phase, safe(obj.spec).phase';
    expect(await checkScript(body)).toEqual(['Pod has no field spec.phase']);
  });

  test("out of an aggregate script's resources", async () => {
    const aggregatedSelection = script('for _, r in ipairs(it) do print(r.spec.replicas, r.spec.nodeName, r.spek) end');
    expect(await listMessages({ resourceSelectors: [POD, DEPLOYMENT], aggregatedSelection })).toEqual([
      'Pod and Deployment have no field spek: did you mean "spec"?',
    ]);
  });
});

test.each([
  ['ms.condition(obj, "Ready").Status', 'Pod has no field status.conditions[*].Status: did you mean "status"?'],
  ['obj.labels', 'Pod has no field labels: did you mean metadata.labels?'],
  ['obj.spec.containers.image', 'Pod has no field spec.containers.image: did you mean spec.containers[*].image?'],
  ['obj.spec.containers.length', 'Pod has no field spec.containers.length: spec.containers is a list'],
  ['obj.spec.constructor', 'Pod has no field spec.constructor'],
  ['ms.image("a").tga', 'the result of ms.image has no field tga: did you mean "tag"?'],
])('%s is explained', async (expression, message) => {
  expect(await checkScript(`return ${expression}`)).toEqual([message]);
});

test.each([
  ['the keys of a map', 'return obj.metadata.labels.app, obj.spec.containers[1].resources.limits.cpu'],
  ['a value of any shape', 'return obj.metadata.managedFields[1].fieldsV1.anything.at.all'],
  ['the methods of a string', 'return obj.metadata.name:lower(), obj.kind.len'],
  ['a field that the script assigns', 'local spec = obj.spec spec.note = {a = 1} return obj.spec.note.a'],
  ['a field under a computed key', 'obj.spec["n" .. 1] = 1 return obj.spec.n1'],
  ['a field of the default', 'return (obj.spec.affinity or {none = true}).none'],
  ['a value that may be something else', 'return (obj.spec or require("json").decode("{}")).other'],
  ['a name that is shadowed', 'do local obj = {} return obj.other end for it in pairs({}) do print(it.other) end'],
  ['a variable that is reused', 'local v = obj.spec v = v.securityContext return v.runAsUser'],
  ['a helper that takes two shapes', 'local function f(x) return x.phase or x.nodeName end f(obj.spec) f(obj.status)'],
  ['a function that others call', 'local function f(x) return x.other end f(obj) coroutine.wrap(f)({other = 1})'],
  ['a key that is only a placeholder', 'local key = "none" if it then key = "nodeName" end return obj.spec[key]'],
  ['a branch for another kind', 'if obj.kind == "Deployment" then return obj.spec.template.spec end'],
  ['a field of ephemeral containers alone', 'return ms.containers(obj)[1].targetContainerName'],
  ['a comment on the line', 'return obj.spec.newer ---@diagnostic disable-line: undefined-field'],
  ['a comment above', '---@diagnostic disable-next-line: undefined-field\nreturn obj.spec.newer'],
])('nothing is reported for %s', async (_, body) => {
  expect(await checkScript(body)).toEqual([]);
});

test('a script that several kinds share may read a field of any of them', async () => {
  expect(await checkScript('return obj.spec.replicas, obj.spec.nodeName, obj.spec.nope', [POD, DEPLOYMENT])).toEqual([
    'Pod and Deployment have no field spec.nope',
  ]);
});

test('a schema that contains itself is followed to any depth', async () => {
  const body = `local function walk(s) for _, p in pairs(s.properties) do walk(p) end walk(s["not"]) return s.typ end
    walk(obj.spec.versions[1].schema.openAPIV3Schema)`;
  expect(await checkScript(body, [{ group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition' }])).toEqual([
    expect.stringContaining('openAPIV3Schema.typ: did you mean "type"?'),
  ]);
});

test('a transform may not assign a misspelt field, because that is sent to the cluster', async () => {
  const transform = 'function transform() obj.spec.replica = 0 obj.seen = 1 obj.seen = nil return {resource = obj} end';
  const spec = { actionType: 'Update', resourceSelectors: [{ ...DEPLOYMENT, namespace: 'shop' }], transform };
  expect(await listMessages(spec, 'Action')).toEqual([
    'Deployment has no field spec.replica: did you mean "replicas"?',
  ]);
});

test("a SyncSet's health script is checked against its own kind", async () => {
  const health = [{ ...DEPLOYMENT, script: 'return {status = obj.status.readyReplica}' }];
  expect(await listMessages({ wait: true, health }, 'SyncSet')).toEqual([expect.stringContaining('"readyReplicas"')]);
});

test.each([
  ['has(resource.spec.nodName)', ['spec.nodName']],
  ['resource.?spec.?nodName.orValue("") == ""', ['spec.nodName']],
  ['resource.spec.containers.filter(c, c.name != "").exists(c, c["imgae"] == "")', ['spec.containers[*].imgae']],
  ['resource.metadata.labels.all(k, resource.metadata.labels[k] != resource.metadata.labels.app)', []],
])('the CEL rule %s has the unknown fields %j', async (rule, fields) => {
  const resourceSelectors = [{ ...POD, evaluateCEL: [{ name: 'r', rule }] }];
  const { findings } = await check({ 'p.yaml': toDocument({ resourceSelectors }) });
  expect(findings.flatMap((it) => it.fields ?? it.message)).toEqual(fields);
});

describe('a custom resource', () => {
  const evaluate = script('return obj.metadata.lables, obj.spec.sise, obj.spec.values.any, obj.spec.size');
  const files = { 'p.yaml': toDocument({ resourceSelectors: [{ ...WIDGET, evaluate }] }) };

  test('without a schema is named, and has only its metadata checked', async () => {
    expect(await check(files)).toMatchObject({
      findings: [{ fields: ['metadata.lables'] }],
      schemas: { missing: ['example.com Widget'] },
    });
  });

  test('is checked against a CRD among the objects', async () => {
    const values = { type: 'object', properties: {}, 'x-kubernetes-preserve-unknown-fields': true };
    const openAPIV3Schema = { properties: { spec: { properties: { size: { type: 'integer' }, values } } } };
    const crd = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'widgets.example.com' },
      spec: { group: WIDGET.group, names: { kind: 'Widget' }, versions: [{ name: 'v1', schema: { openAPIV3Schema } }] },
    };
    expect(await check({ ...files, 'crd.json': JSON.stringify(crd) }, 'crd.json')).toMatchObject({
      findings: [{ fields: ['metadata.lables'] }, { severity: 'warning', fields: ['spec.sise'] }],
      schemas: { missing: [] },
    });
  });
});

test('a script that is too complex to follow is named, and is not passed in silence', async () => {
  const evaluate = script(`return obj${'.spec'.repeat(20_000)}`);
  const { untried } = await check({ 'p.yaml': toDocument({ resourceSelectors: [{ ...POD, evaluate }] }) });
  expect(untried.map(({ why }) => why)).toContain('too complex');
});
