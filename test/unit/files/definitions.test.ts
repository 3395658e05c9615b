import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { loadDefinitions } from '../../../src/files/definitions.ts';
import { deserializeDefinition, serializeDefinition } from '../../../src/kinds/serialize.ts';
import { definitionId } from '../../../src/model/definition.ts';
import { tempDir } from '../../support/temp.ts';

const BARE = 'version: v1\nkind: Pod\n';
const POD = 'apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n';
const LUA = 'function evaluate()\n  return {matching = true}\nend\n';
const selection = (name: string) => `apiVersion: moonsieve.dev/v1
kind: Selection
metadata: {name: ${name}}
spec:
  resourceSelectors:
    - version: v1
      kind: Pod
      evaluate: |
        function evaluate() end
`;

async function load(
  files: Record<string, string>,
  { paths = Object.keys(files), kind }: { paths?: string[]; kind?: string } = {},
) {
  const dir = tempDir(files);
  const warnings: string[] = [];
  const onWarning = (message: string) => warnings.push(message.replaceAll(`${dir}/`, ''));
  const definitions = await loadDefinitions(
    paths.map((path) => join(dir, path)),
    { kind, onWarning },
  );
  return {
    definitions,
    ids: definitions.map(definitionId),
    selector: definitions[0]?.spec.resourceSelectors[0],
    warnings,
  };
}

describe('manifests', () => {
  it('places each script on its first line in the file', async () => {
    const { definitions } = await load({ 'a.yaml': `${selection('a')}---\n${selection('b')}` });
    expect(definitions.map(({ spec }) => spec.resourceSelectors[0]?.evaluate?.place?.line)).toEqual([9, 19]);
  });

  it('names a bare selector after its file, and numbers several', async () => {
    const { ids } = await load({ 'my.pods.yaml': BARE, 'two.json': '{"version":"v1","kind":"Pod"}'.repeat(2) });
    expect(ids).toEqual(['Selection/my.pods', 'Selection/two-1', 'Selection/two-2']);
  });

  it('reads the lists that kubectl get and the API server write', async () => {
    const item = { metadata: { name: 'a', uid: 'u' }, spec: { version: 'v1', kind: 'Pod' } };
    const typed = { apiVersion: 'lib.projectsveltos.io/v1beta1', kind: 'EventSourceList', items: [item] };
    const plain = {
      apiVersion: 'v1',
      kind: 'List',
      items: [{ ...item, apiVersion: typed.apiVersion, kind: 'HealthCheck' }],
    };
    const { ids } = await load({ 'a.json': JSON.stringify(typed), 'b.json': JSON.stringify(plain) });
    expect(ids).toEqual(['EventSource/a', 'HealthCheck/a']);
  });

  it('skips other kinds that share a file with a definition, and says so', async () => {
    const { ids, warnings } = await load({ 'a.yaml': `${POD}---\n${selection('a')}` });
    expect(ids).toEqual(['Selection/a']);
    expect(warnings).toEqual(['a.yaml:1: skipped, since "Pod" is not a kind of definition']);
  });

  it.each([
    ['a misspelt field', { 'a.yaml': `${BARE}labelFilter: []` }, /a.yaml:3: labelFilter: unknown field/],
    ['a repeated key', { 'a.yaml': `${BARE}namespace: a\nnamespace: ""` }, /a.yaml:4: this key is given twice/],
    ['a repeated key in JSON', { 'a.json': '{"kind":"Pod",\n"kind":"Secret"}' }, /a.json:2: this key is given twice/],
    ['an unquoted boolean', { 'a.yaml': `${BARE}selector:\n  matchLabels: {live: yes}` }, /a.yaml:4: .* quote it/],
    ['an empty file', { 'a.yaml': '# nothing' }, /a.yaml: holds no definitions/],
    ['a file of objects', { 'a.yaml': POD }, /a.yaml:2: kind: "Pod" is not one of Selection/],
    [
      'one identity twice',
      { 'a.yaml': BARE, 'b.yaml': selection('a') },
      /b.yaml:1: Selection\/a is also defined at .*a.yaml:1/,
    ],
  ])('refuses %s', async (_title, files, message) => {
    await expect(load(files)).rejects.toMatchObject({ reason: 'Invalid', message: expect.stringMatching(message) });
  });
});

describe('folders', () => {
  it('passes over tests and fixtures', async () => {
    const files = {
      'b/policy.yaml': selection('b'),
      'b/policy.test.yaml': 'policy: policy.yaml',
      'b/pods.yaml': `${POD}spec: {}\nspec: {}`,
      'b/testdata/broken.yaml': '{{',
      'b/check.lua': LUA,
      'a.yml': BARE,
    };
    const { ids, warnings } = await load(files, { paths: ['.', 'a.yml'] });
    expect(ids).toEqual(['Selection/a', 'Selection/b']);
    expect(warnings).toEqual(['b/check.lua: skipped, since a script needs --kind to say what it selects']);
  });

  it.each([
    ['kind', selection('b').replace('Selection', 'Selections'), /b.yaml:2: kind/],
    ['apiVersion', selection('b').replace('moonsieve.dev', 'moonsieve.io'), /b.yaml:1: apiVersion/],
    ['upstream kind', selection('b').replace('moonsieve.dev', 'lib.projectsveltos.io'), /b.yaml:1: apiVersion/],
  ])('does not take a definition with the wrong %s for a fixture', async (_title, text, message) => {
    await expect(load({ 'a.yaml': BARE, 'b.yaml': text }, { paths: ['.'] })).rejects.toThrow(message);
  });

  it('refuses a folder with nothing but fixtures', async () => {
    await expect(load({ 'a.yaml': POD }, { paths: ['.'] })).rejects.toThrow(/holds no definitions/);
  });
});

describe('Lua files', () => {
  it.each([
    ['v1/Pod', { group: '', version: 'v1', kind: 'Pod' }],
    ['apps/v1/Deployment', { group: 'apps', version: 'v1', kind: 'Deployment' }],
    ['velero.io/v2alpha1/DataUpload', { group: 'velero.io', version: 'v2alpha1', kind: 'DataUpload' }],
  ])('reads a script as the evaluate of %s', async (kind, type) => {
    const { ids, selector } = await load({ 'check.lua': `\uFEFF${LUA.replaceAll('\n', '\r\n')}` }, { kind });
    expect(ids).toEqual(['Selection/check']);
    expect(selector).toMatchObject({ ...type, evaluate: { lua: LUA, place: { line: 1 } } });
  });

  it.each([
    ['argoproj.io/Rollout/health.lua', undefined, 'rollout.argoproj.io', { group: 'argoproj.io', kind: 'Rollout' }],
    ['db.acme.io/postgres/health.lua', undefined, 'postgres.db.acme.io', { group: 'db.acme.io', kind: 'postgres' }],
    ['resource_customizations/Pod/health.lua', undefined, 'pod', { group: '', kind: 'Pod' }],
    ['_.acme.io/_/health.lua', 'db.acme.io/Table', 'table.db.acme.io', { group: 'db.acme.io', kind: 'Table' }],
    ['health.lua', 'batch/v1/Job', 'job.batch', { group: 'batch', version: 'v1', kind: 'Job' }],
  ])('reads %s as a health policy that survives being stored', async (path, kind, name, type) => {
    const { definitions, ids, selector } = await load({ [path]: 'return {}' }, { kind });
    expect(ids).toEqual([`Selection/${name}`]);
    const script = {
      fromArgoCD: true,
      lua: 'return {}',
      field: 'health',
      place: { file: expect.stringContaining(path), line: 1 },
    };
    expect(selector).toEqual({
      ...type,
      optional: true,
      health: { contract: 'ArgoCD', script },
    });
    expect(definitions.map((it) => deserializeDefinition(JSON.parse(JSON.stringify(serializeDefinition(it)))))).toEqual(
      definitions,
    );
  });

  it.each([
    ['check.lua', LUA, undefined, /check.lua: a script does not say what it selects: give --kind/],
    ['checks/Pod/health.lua', LUA, undefined, /give --kind/],
    ['apps/shop/health.lua', LUA, undefined, /give --kind/],
    ['check.lua', LUA, 'a/b/c/d', /"a\/b\/c\/d" is not a kind/],
    ['check.lua', ' \n', 'v1/Pod', /the script is empty/],
    ['check.yaml', BARE, 'v1/Pod', /it filters nothing/],
  ])('refuses %s holding %j with the kind %s', async (path, text, kind, message) => {
    await expect(load({ [path]: text }, { kind })).rejects.toThrow(message);
  });
});

describe('argocd-cm', () => {
  const config = (key: string) => `apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm}
data:
  url: https://argocd.example.com
  resource.customizations.health.Pod: return {}
  resource.customizations.health.${key}: |
    return {}
`;

  it('gives a health policy for each health key', async () => {
    const { ids, definitions } = await load({ 'cm.yaml': config('cert-manager.io_Certificate') });
    expect(ids).toEqual(['Selection/pod', 'Selection/certificate.cert-manager.io']);
    expect(definitions[1]?.spec.resourceSelectors).toMatchObject([
      { group: 'cert-manager.io', kind: 'Certificate', health: { script: { place: { line: 8 } } } },
    ]);
  });

  it('refuses a wildcard', async () => {
    await expect(load({ 'cm.yaml': config('*.acme.io_*') })).rejects.toThrow(/cm.yaml:7: .* one group and kind/);
  });
});
