import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkPolicies } from '../../../src/tester/check/check.ts';
import type { CheckReport } from '../../../src/tester/check/findings.ts';
import { findCheckInputs } from '../../../src/tester/check/inputs.ts';
import { pod, sharedEngine } from '../../support/engine.ts';
import { type Content, definition, folderOf } from '../../support/tester.ts';

const { engine } = sharedEngine();

const script = (body: string) => `local ms = require("moonsieve")\nfunction evaluate()\n${body}\nend`;

const policy = (body: string, spec: object = {}, selector: object = { kind: 'Pod' }, name = 'p') =>
  definition('Selection', { resourceSelectors: [{ ...selector, evaluate: script(body) }], ...spec }, name);

const testOf = (objects: object[], fields: object = {}) => ({
  policy: 'p.yaml',
  cases: [{ name: 'case', objects, matches: [], ...fields }],
});

/** The report names files without their temporary folder. */
async function check(files: Record<string, Content>, paths = ['.'], luaPath: string[] = []): Promise<CheckReport> {
  const folder = folderOf(files);
  const locate = (list: string[]) => list.map((path) => join(folder, path));
  const report = await checkPolicies(engine, await findCheckInputs(locate(paths), { luaPath: locate(luaPath) }));
  return JSON.parse(JSON.stringify(report).replaceAll(`${folder}/`, ''));
}

const listMessages = async (files: Record<string, Content>) => (await check(files)).findings.map((it) => it.message);

const WEB = pod('shop/web', { metadata: { labels: { app: 'web' } }, spec: { nodeName: 'n1' } });

describe('a module', () => {
  const moduleOf = (body: string) => `local M = {}\nfunction M.read(object)\n  ${body}\nend\nreturn M`;
  const user = (name = 'p') => policy('return {message = require("acme.pods").read(obj)}', {}, { kind: 'Pod' }, name);

  test.each([
    ['syntax', 'return +'],
    ['unknown-global', 'return ojbect'],
    ['unknown-module', 'if not object then require("acme.gone") end'],
    ['pattern-hyphen', 'return object.kind:match("kube-proxy")'],
    ['unknown-field', 'return object.spec.nodName'],
  ])('has a %s reported once, at its own line', async (rule, body) => {
    const { findings } = await check({ 'p.yaml': user(), 'q.yaml': user('q'), 'acme/pods.lua': moduleOf(body) });
    expect(findings).toMatchObject([{ rule, file: 'acme/pods.lua', line: 3 }]);
  });

  test('is found under --lua-path, by the policy and by its tests, and has its nil crashes found', async () => {
    const files = {
      'p.yaml': user(),
      'p.test.yaml': testOf([WEB]),
      'lib/acme/pods.lua': moduleOf('return object.metadata.labels.app'),
    };
    expect((await check(files, ['p.yaml'], ['lib'])).findings).toMatchObject([
      { rule: 'nil-crash', file: 'lib/acme/pods.lua', line: 3, fields: ['metadata.labels'] },
    ]);
    await expect(check(files, ['p.yaml'], ['gone'])).rejects.toThrow('--lua-path: there is no folder');
  });

  test('may read the fields of kinds that this policy does not give it', async () => {
    const files = {
      'p.yaml': user(),
      'acme/pods.lua': moduleOf('return object.spec.template or object.spec.nodeName'),
    };
    expect(await listMessages(files)).toEqual([]);
  });

  test('shares its globals with the script, and is no policy itself', async () => {
    const files = {
      'p.yaml': { kind: 'Pod', evaluate: 'LIMIT = 1 require("shared") print(helper)' },
      'shared.lua': 'helper = 1 function evaluate() return {matching = obj.metadata.generation == LIMIT} end',
    };
    expect(await check(files)).toMatchObject({ findings: [], policies: 1, scripts: 2 });
  });
});

describe('a lookup', () => {
  const lookups = { nodes: { kind: 'Node' }, pods: { kind: 'Pod' }, secrets: { kind: 'Secret', metadataOnly: true } };

  test.each([
    ['ms.lookup("nodes")[1].spec.nodeName', 'Node has no field spec.nodeName'],
    ['ms.lookup("secrets")[1].data', 'the lookup secrets has no field data: it is metadataOnly'],
    ['require("moonsieve").lookup("node")', 'spec.lookups has no field node: did you mean "nodes"?'],
  ])('has the fields of its own kinds, so %s is reported', async (expression, message) => {
    expect(await listMessages({ 'p.yaml': policy(`return ${expression}`, { lookups }) })).toEqual([message]);
  });

  test('keeps its objects while fields are removed from the judged one, even of the same kind', async () => {
    const body =
      'assert(#ms.lookup("pods", {name = "web"})[1].metadata.name == 3) return {message = obj.metadata.labels.app}';
    const { findings } = await check({ 'p.yaml': policy(body, { lookups }), 'p.test.yaml': testOf([WEB]) });
    expect(findings).toMatchObject([{ fields: ['metadata.labels'], message: expect.stringContaining('index a nil') }]);
  });

  test.each([
    ['a selector', (body: string) => policy(body, { lookups })],
    [
      'an aggregate',
      (body: string) =>
        definition('Selection', { resourceSelectors: [{ kind: 'Pod' }], lookups, aggregatedSelection: script(body) }),
    ],
  ])('has fields removed from its objects too, for the script of %s', async (_, create) => {
    const node = { apiVersion: 'v1', kind: 'Node', metadata: { name: 'n1', labels: { zone: 'a' } } };
    const { findings } = await check({
      'p.yaml': create('return {message = ms.lookup("nodes")[1].metadata.labels.zone}'),
      'p.test.yaml': testOf([WEB, node]),
    });
    expect(findings).toMatchObject([{ message: expect.stringContaining('fails if the Node has no metadata.labels:') }]);
  });
});

test.each([
  ['ms.contians({}, 1)', 'ms has no field contians: did you mean "contains"?'],
  ['ms.cluster.label', 'ms.cluster has no field label: did you mean "labels"?'],
  ['(function(params) return params.limt end)(ms.params)', 'ms.params has no field limt: did you mean "limit"?'],
])("moonsieve's own names are known, so %s is reported", async (expression, message) => {
  expect(await listMessages({ 'p.yaml': policy(`return ${expression}`, { parameters: { limit: 1 } }) })).toEqual([
    message,
  ]);
});

test("a case's parameters, cluster and version hold while fields are removed", async () => {
  const body =
    'return {message = ms.params.names[1] .. ms.cluster.labels.env .. ms.cluster.version, matching = not obj.spec.nodeName}';
  const settings = { parameters: { names: ['a'] }, cluster: { labels: { env: 'prod' } }, kubernetesVersion: 'v1.34.0' };
  const files = { 'p.yaml': policy(body, { parameters: { names: [] } }), 'p.test.yaml': testOf([WEB], settings) };
  expect(await check(files)).toMatchObject({ findings: [], reruns: 1 });
});

test('with includeWorkloads, each object is tried as its own kind', async () => {
  const job = { ...pod('shop/once'), apiVersion: 'batch/v1', kind: 'Job', status: { succeeded: 1 } };
  const body =
    'return {matching = obj.kind == "Pod" and not obj.spec.nodeName or obj.kind == "Job" and obj.status.succeeded > 1}';
  const files = {
    'p.yaml': policy(body, {}, { kind: 'Pod', includeWorkloads: true }),
    'p.test.yaml': testOf([WEB, job]),
  };
  expect(await listMessages(files)).toEqual([expect.stringContaining('fails if the Job has no status.succeeded')]);
});

describe('a policy with `use`', () => {
  test('is tried on its own tests, and a finding is at the line of the policy that it uses', async () => {
    const files = {
      'lib/base.yaml': policy('return {message = obj.metadata.labels.app}', {}, { kind: 'Pod' }, 'base'),
      'p.yaml': definition('Selection', { use: './lib/base.yaml' }),
      'p.test.yaml': testOf([WEB]),
    };
    expect((await check(files, ['p.yaml'])).findings).toMatchObject([{ rule: 'nil-crash', file: 'lib/base.yaml' }]);
  });

  test("is tried on a bundled policy's tests, and an Exception beside it is no policy", async () => {
    const exception = {
      ...definition('Selection', { policies: ['p'], objects: [{ name: 'a' }], reason: 'Known.' }),
      kind: 'Exception',
    };
    const files = { 'p.yaml': [definition('Selection', { use: 'failed-jobs' }), exception] };
    expect(await check(files)).toMatchObject({ findings: [], untried: [], policies: 1 });
  });
});
