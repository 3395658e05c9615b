import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cli, cliJson } from '../support/cli.ts';
import { tempDir } from '../support/temp.ts';

const deployment = (name: string, image: string, metadata = '') => `apiVersion: apps/v1
kind: Deployment
metadata: {name: ${name}${metadata}}
spec: {template: {spec: {containers: [{name: main, image: "${image}"}]}}}
`;

/** It crashes on a Deployment without containers, so a patch that reached it would show. */
const LATEST = `group: apps
version: v1
kind: Deployment
evaluate: |
  function evaluate(obj)
    return {matching = obj.spec.template.spec.containers[1].image:sub(-7) == ":latest"}
  end
`;

const WEB = deployment('web', 'nginx:latest');
const REPLICAS_PATCH = 'apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 3}\n';

const selection = (spec: object) =>
  JSON.stringify({ apiVersion: 'moonsieve.dev/v1', kind: 'Selection', metadata: { name: 'p' }, spec });

const inRepository = (files: Record<string, string>, policy = LATEST) => ({
  cwd: tempDir({
    'p.yaml': policy,
    ...Object.fromEntries(Object.entries(files).map(([path, text]) => [`repo/${path}`, text])),
  }),
});

async function select(folder: { cwd: string; stdin?: string }, ...flags: string[]) {
  const from = flags.includes('--from') ? [] : ['--from', 'repo'];
  const { code, stderr, results } = await cliJson(['select', 'p.yaml', ...from, ...flags], folder);
  const [result] = results;
  const places = result.matches?.map(({ source }: { source?: { file: string; line: number } }) => {
    return `${source?.file}:${source?.line}`;
  });
  return { code, stderr, result, places };
}

describe('manifests of one name', () => {
  test.each([
    ['nginx:latest', 'nginx:1.27', ['repo/dev/web.yaml:1']],
    ['nginx:1.27', 'nginx:latest', ['repo/prod/web.yaml:3']],
    ['nginx:latest', 'httpd:latest', ['repo/dev/web.yaml:1', 'repo/prod/web.yaml:3']],
  ])('with %s and %s are each judged, and a match names its file', async (dev, prod, expected) => {
    const files = {
      'dev/web.yaml': deployment('web', dev),
      'prod/web.yaml': `# Prod\n---\n${deployment('web', prod)}`,
    };
    const { code, result, places } = await select(inRepository(files));
    expect({ code, places }).toEqual({ code: 0, places: expected });
    expect(result.counts).toEqual({ listed: 2, matched: expected.length, errors: 0 });
  });

  test('count once if they are the same or have one uid', async () => {
    const dumped = (image: string) => deployment('db', image, ', uid: "7"');
    const files = { 'a.yaml': WEB, 'b.yaml': WEB, 'c.yaml': dumped('db:1'), 'd.yaml': dumped('db:latest') };
    const { result, places } = await select(inRepository(files));
    expect([result.counts.listed, places]).toEqual([2, ['repo/d.yaml:1', 'repo/b.yaml:1']]);
  });

  test('are each given to an aggregate script, and what it returns or alters names its file', async () => {
    const aggregatedSelection = `function evaluate(all)
      all[2].status = {}
      return {resources = {all[2], {resource = all[1], message = "first"}}}
    end`;
    const policy = selection({ resourceSelectors: [{ group: 'apps', kind: 'Deployment' }], aggregatedSelection });
    const { result } = await select(inRepository({ 'a.yaml': WEB, 'b.yaml': deployment('web', 'nginx:1') }, policy));
    const said = result.matches.map(({ source, message }: { source: object; message?: string }) => [source, message]);
    expect(said).toEqual([
      [{ file: 'repo/a.yaml', line: 1 }, 'first'],
      [{ file: 'repo/b.yaml', line: 1 }, undefined],
    ]);
  });

  test('have a resultHash that does not depend on their files', async () => {
    const policy = LATEST.replace('{matching', '{message = obj.spec.template.spec.containers[1].image, matching');
    const other = deployment('web', 'httpd:latest');
    const one = await select(inRepository({ 'a.yaml': WEB, 'b.yaml': other }, policy));
    const two = await select(inRepository({ 'x.yaml': `\n${other}`, 'y.yaml': WEB }, policy));
    expect([one.places.length, one.result.resultHash]).toEqual([2, two.result.resultHash]);
  });

  test("a script's error names the manifest that it failed on", async () => {
    const { code, stdout } = await cli(
      ['select', 'p.yaml', '--from', 'repo'],
      inRepository({ 'a.yaml': REPLICAS_PATCH }),
    );
    expect([code, stdout]).toEqual([1, expect.stringContaining('p.yaml:6: Deployment web (repo/a.yaml:1): ')]);
  });
});

describe('a kustomize patch', () => {
  const inline = (patch: string) => `patches:\n- patch: ${JSON.stringify(patch)}\n`;

  test.each([
    ['in patches', REPLICAS_PATCH, 'patches:\n- path: patch.yaml\n'],
    ['in patchesStrategicMerge', deployment('web', 'nginx:1.27'), 'patchesStrategicMerge: [./patch.yaml]\n'],
    ['that is inline', '', inline(REPLICAS_PATCH)],
    ['that is inline in the older field', '', `patchesStrategicMerge: [${JSON.stringify(REPLICAS_PATCH)}]`],
    ['that is a JSON patch', '', `${inline('- {op: remove, path: /spec/replicas}')}  target: {kind: Deployment}`],
    ['that is in no list', REPLICAS_PATCH, 'resources: [../base]\n'],
  ])("%s neither hides nor repeats its base's finding", async (_title, patch, kustomization) => {
    const files = { 'base/web.yaml': WEB, 'prod/patch.yaml': patch, 'prod/kustomization.yaml': kustomization };
    const { code, result, places } = await select(inRepository(files));
    expect({ code, places, listed: result.counts.listed }).toEqual({
      code: 0,
      places: ['repo/base/web.yaml:1'],
      listed: 1,
    });
  });

  test.each([
    ['repo/prod/patch.yaml', 1, 'patches: [{path: patch.yaml}]'],
    ['repo/prod/kustomization.yaml', 2, inline(WEB)],
  ])('in %s is reported for a finding that it brings', async (file, line, kustomization) => {
    const files = {
      'base/web.yaml': deployment('web', 'nginx:1.27'),
      'prod/patch.yaml': line === 1 ? WEB : '',
      'prod/kustomization.yaml': kustomization,
    };
    expect((await select(inRepository(files))).result).toMatchObject({
      counts: { listed: 2, matched: 1 },
      matches: [{ source: { file, line, base: { file: 'repo/base/web.yaml', line: 1 } } }],
    });
  });

  test.each([
    ['does not parse', inline(`${WEB}  x: [`)],
    ['has no kind', inline(WEB.replace('kind: Deployment', ''))],
    ['does not parse, in the older field', `patchesStrategicMerge:\n- ${JSON.stringify(`${WEB}  x: [`)}\n`],
  ])('that is inline and %s is named as not judged', async (_title, kustomization) => {
    const files = { 'web.yaml': deployment('web', 'nginx:1.27'), 'kustomization.yaml': kustomization };
    expect(await select(inRepository(files))).toMatchObject({
      code: 1,
      result: { partial: true, errors: [{ file: 'repo/kustomization.yaml', line: 2 }] },
    });
  });

  test('keeps in use the ConfigMap that it mounts', async () => {
    const folder = inRepository({
      'base/web.yaml': `${WEB}---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: extra}\n`,
      'prod/kustomization.yaml': inline(
        REPLICAS_PATCH.replace('replicas: 3', 'template: {spec: {volumes: [{name: a, configMap: {name: extra}}]}}'),
      ),
    });
    const countUnused = async (from: string) =>
      (await cliJson(['select', 'unused-configmaps', '--from', from], folder)).results[0].matches.length;
    expect([await countUnused('repo/base'), await countUnused('repo')]).toEqual([1, 0]);
  });

  test('without its base, and a kustomization that sets images, are named in the warnings', async () => {
    const files = {
      'db.yaml': deployment('db', 'db:1'),
      'a/patch.yaml': WEB,
      'a/kustomization.yaml': 'patches: [{path: patch.yaml}]\nimages: [{name: db}]',
    };
    expect((await select(inRepository(files))).result.warnings).toEqual([
      expect.stringContaining('1 kustomization that needs `kustomize build` (repo/a/kustomization.yaml)'),
      expect.stringMatching(/^repo\/a\/patch.yaml:1: the files hold a patch of Deployment web without its base/),
    ]);
  });

  test.each([
    ['is in another namespace', REPLICAS_PATCH.replace('web}', 'web, namespace: dev}')],
    ['has a selector', REPLICAS_PATCH.replace('replicas: 3', 'selector: {}')],
  ])('is not what a workload without an image is taken for if it %s', async (_title, text) => {
    const files = { 'a.yaml': deployment('web', 'nginx:1', ', namespace: prod'), 'b.yaml': text };
    const { places } = await select(inRepository(files, 'group: apps\nkind: Deployment'));
    expect(places.sort()).toEqual(['repo/a.yaml:1', 'repo/b.yaml:1']);
  });

  test('is judged if another kustomization has it as a resource', async () => {
    const files = {
      'a/web.yaml': WEB,
      'a/kustomization.yaml': 'resources: [web.yaml]',
      'b/kustomization.yaml': 'patches: [{path: ../a/web.yaml}]',
    };
    expect((await select(inRepository(files))).places).toEqual(['repo/a/web.yaml:1']);
  });
});

describe('a folder', () => {
  const CLUTTER = {
    'web.yaml': WEB,
    'chart/Chart.yaml': 'apiVersion: v2\nname: web\n',
    'chart/values.yaml': 'kind: DaemonSet\nmetadata: {annotations: {}}\n',
    'chart/templates/web.yaml': `{{- if .Values.on }}\n${WEB}{{- end }}\n`,
    'chart/templates/quoted.yaml': deployment('"{{ .Release.Name }}"', 'nginx:latest'),
    'ci.yml': 'kind: pipeline\njobs: [unclosed\n',
    'tsconfig.json': '{"compilerOptions": {} // A comment.\n}',
    'schema.json': '{"items": {"type": "string"}}',
    'loose/web.yaml': deployment('{{ .Values.name }}', 'nginx:latest'),
    'ops.yaml': '- {op: add, path: /spec, value: 1}\n',
    '.k8s/web.yaml': WEB,
  };

  test('is judged among files that are no manifests, which one line counts', async () => {
    const folder = inRepository(CLUTTER);
    execFileSync('mkfifo', [join(folder.cwd, 'repo/pipe.yaml')]);
    const { code, stderr, result, places } = await select(folder);
    const line =
      /^passed over 3 unrendered templates .*, 6 files that are no manifests .*, 1 FIFO.*, 1 hidden .*\.k8s\)$/;
    expect({ code, places, warnings: result.warnings }).toEqual({
      code: 0,
      places: ['repo/web.yaml:1'],
      warnings: [expect.stringMatching(line)],
    });
    expect(stderr).toBe(`warning: ${result.warnings[0]}\n`);
  });

  test.each([
    ['a syntax error', 'apiVersion: v1\nkind: Pod\nmetadata: {name: a\n', /invalid YAML/],
    ['a syntax error beside braces', 'apiVersion: v1\nkind: Pod\nx: "{{ range .Alerts }}"\n y: 1\n', /invalid YAML/],
    ['no kind', 'apiVersion: v1\nmetadata: {name: a}\n', /kind: an object needs one/],
    ['no type at all', 'metadata: {name: a}\nspec: {}\n', /kind: an object needs one/],
    ['a misspelt apiVersion', 'apiversion: v1\nkind: Pod\n', /apiVersion: an object needs one/],
    ['a numeric label', 'apiVersion: v1\nkind: Pod\nmetadata: {labels: {v: 1}}\n', /must be a string/],
    ['an early end', '{"apiVersion": "v1", "items": [{"kind"', /cut short/],
    ['a Status', '{"apiVersion": "v1", "kind": "Status", "code": 403}', /is a Status/],
  ])('names a manifest with %s, reports the rest, and exits 1', async (_title, text, message) => {
    const { code, result, places } = await select(inRepository({ 'bad.yaml': text, 'web.yaml': WEB }));
    expect({ code, places }).toEqual({ code: 1, places: ['repo/web.yaml:1'] });
    expect(result).toMatchObject({
      status: 'Provisioned',
      partial: true,
      counts: { errors: 1, unjudged: 1 },
      errors: [{ file: 'repo/bad.yaml', message: expect.stringMatching(message) }],
    });
  });

  test.each(['test', 'test/', 'a/test/**', './a/test', 'repo/a/**', '**/test/*.yaml', 'bad.*', '*.{yml,draft.yaml}'])(
    '--exclude %s leaves a file out',
    async (glob) => {
      const files = { 'a/test/bad.draft.yaml': 'apiVersion: v1\nmetadata: {}\n', 'web.yaml': WEB };
      expect(await select(inRepository(files), '--exclude', glob)).toMatchObject({
        code: 0,
        places: ['repo/web.yaml:1'],
      });
    },
  );
});

describe('an object that no selector covers', () => {
  const hpa = (version: string, metadata = '') =>
    `apiVersion: autoscaling/${version}\nkind: HorizontalPodAutoscaler\nmetadata: {name: web${metadata}}\n`;
  const V2 = { group: 'autoscaling', version: 'v2', kind: 'HorizontalPodAutoscaler' };

  test('is named in the result if it is of another version, and the exit code is 1', async () => {
    const folder = inRepository({ 'hpa.yaml': hpa('v1') }, JSON.stringify(V2));
    expect(await select(folder)).toMatchObject({
      code: 1,
      result: {
        partial: true,
        matches: [],
        errors: [{ apiVersion: 'autoscaling/v1', kind: V2.kind, name: 'web', file: 'repo/hpa.yaml', line: 1 }],
      },
    });
    expect((await cli(['select', 'p.yaml', '--from', 'repo'], folder)).stdout).toContain('PARTIAL: 1 not judged');
  });

  test.each([
    ['the selector has no version', [{ ...V2, version: undefined }], hpa('v1'), 1],
    ['another selector covers it', [V2, { ...V2, version: 'v1' }], hpa('v1'), 1],
    ['the filters leave it out anyway', [{ ...V2, name: 'db' }], hpa('v1'), 0],
    ['its uid was judged under another version', [V2], `${hpa('v1', ', uid: u')}---\n${hpa('v2', ', uid: u')}`, 1],
  ])('is no error if %s', async (_title, resourceSelectors, text, matched) => {
    const { code, result } = await select(inRepository({ 'hpa.yaml': text }, selection({ resourceSelectors })));
    expect([code, result.counts]).toEqual([0, { listed: matched, matched, errors: 0 }]);
  });
});

describe('a namespace in a selector', () => {
  const ROLE = 'apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: a}\n';
  const roles = { group: 'rbac.authorization.k8s.io', version: 'v1', kind: 'ClusterRole', namespace: 'default' };

  test('takes a manifest without one to be in default', async () => {
    const { places } = await select(inRepository({ 'web.yaml': WEB }, `${LATEST}namespace: default`));
    expect(places).toEqual(['repo/web.yaml:1']);
  });

  test('gets a warning if the files hold nothing there', async () => {
    const { code, result } = await select(inRepository({ 'web.yaml': WEB }, `${LATEST}namespace: shpo`));
    expect([code, result.warnings]).toEqual([0, ['the files hold nothing in the namespace shpo']]);
  });

  test('is Invalid for a cluster-scoped kind, whether Kubernetes or a CRD defines it', async () => {
    const crd = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'zones.acme.io' },
      spec: { group: 'acme.io', scope: 'Cluster', names: { kind: 'Zone' } },
    };
    for (const selector of [roles, { group: 'acme.io', kind: 'Zone', namespace: 'shop' }]) {
      const folder = inRepository({ 'role.yaml': ROLE, 'crd.json': JSON.stringify(crd) }, JSON.stringify(selector));
      expect(await select(folder)).toMatchObject({ code: 1, result: { status: 'Failed', reason: 'Invalid' } });
    }
  });
});

describe('input without objects', () => {
  const EMPTY_LIST = '{"apiVersion": "v1", "items": [], "kind": "List", "metadata": {"resourceVersion": ""}}';

  test.each([
    ['an empty List on stdin', ['--from', '-']],
    ['an empty List on stdin beside good files', ['--from', '-', '--from', 'repo/web.yaml']],
    ['an empty List in a file', ['--from', 'repo/none.json']],
    ['a chart that is not rendered', ['--from', 'repo/chart']],
    ['a folder whose objects are all excluded', ['--from', 'repo', '--exclude', 'web.yaml']],
  ])('%s exits 2, unless it is allowed', async (_title, flags) => {
    const files = { 'web.yaml': WEB, 'none.json': EMPTY_LIST, 'chart/Chart.yaml': 'apiVersion: v2' };
    const folder = { ...inRepository(files), stdin: EMPTY_LIST };
    expect(await cli(['select', 'p.yaml', ...flags], folder)).toEqual({
      code: 2,
      stdout: '',
      stderr: expect.stringContaining('--allow-empty'),
    });
    expect(await select(folder, ...flags, '--allow-empty')).toMatchObject({ code: 0 });
  });
});

test('an empty dump among other files makes partial the answers that it may belong to', async () => {
  const folder = inRepository({ 'web.yaml': WEB, 'pods.json': '{"apiVersion": "v1", "kind": "List", "items": []}' });
  const args = ['select', 'p.yaml', 'pending-pods', '--from', 'repo'];
  const { code, results } = await cliJson(args, folder);
  expect([code, results[0].partial, results[1].errors]).toMatchObject([1, undefined, [{ file: 'repo/pods.json' }]]);
  expect(await cli([...args, '--allow-empty'], folder)).toMatchObject({ code: 0 });
});

test("an object is not judged if a Cleaner's namespaceSelector needs a Namespace that the files lack", async () => {
  const resourceSelectors = [{ group: 'apps', version: 'v1', kind: 'Deployment', namespaceSelector: 'env=dev' }];
  const cleaner = {
    apiVersion: 'apps.projectsveltos.io/v1alpha1',
    kind: 'Cleaner',
    metadata: { name: 'p' },
    spec: { schedule: '0 * * * *', resourcePolicySet: { resourceSelectors } },
  };
  const files = {
    'a.yaml': deployment('a', 'a:1', ', namespace: dev'),
    'b.yaml': `${deployment('b', 'b:1', ', namespace: prod')}---\napiVersion: v1\nkind: Namespace\nmetadata: {name: prod}`,
  };
  expect(await select(inRepository(files, JSON.stringify(cleaner)))).toMatchObject({
    code: 1,
    result: { matches: [], errors: [{ name: 'a' }] },
  });
});

test("Helm's notices and a template that rendered to a comment are passed over", async () => {
  const stdin = `Pulled: registry.test/charts/web:1.0.0\nDigest: sha256:0123\n---\n# Source: web.yaml\n${WEB}`;
  const folder = { ...inRepository({ 'off.yaml': '---\n# Source: web/templates/off.yaml\n' }), stdin };
  expect(await select(folder, '--from', '-', '--from', 'repo/off.yaml')).toMatchObject({
    code: 0,
    places: ['stdin:5'],
  });
});

test('an error that was printed before the manifests is still refused', async () => {
  const folder = { ...inRepository({}), stdin: `Error from server (Forbidden): pods is forbidden\n---\n${WEB}` };
  expect(await cli(['select', 'p.yaml', '--from', '-'], folder)).toMatchObject({ code: 2, stdout: '' });
});

test('one Deployment against every bundled policy gets one warning', async () => {
  const policies = join(import.meta.dirname, '../../lua/policies');
  const { code, stderr } = await cli(['select', policies, '--from', 'repo'], inRepository({ 'web.yaml': WEB }));
  expect([code, stderr]).toEqual([0, expect.stringMatching(/^warning: the files hold no .*\n$/)]);
});

test('the objects that an aggregate script only consults are not counted as judged', async () => {
  const claim = 'apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data, namespace: shop}\n';
  const spec = {
    resourceSelectors: [{ kind: 'PersistentVolumeClaim' }, { group: 'apps', kind: 'Deployment' }],
    aggregatedSelection:
      'function evaluate() for _, it in ipairs(resources) do if not it.spec then return {resources = {it}} end end end',
  };
  const stdin = JSON.stringify({ apiVersion: 'moonsieve.dev/v1', kind: 'Selection', metadata: { name: 'x' }, spec });
  const folder = inRepository({ 'web.yaml': WEB, 'claim.yaml': claim });
  const { stdout } = await cli(['select', '-', '--from', 'repo'], { ...folder, stdin });
  expect(stdout).toContain('x on files: Provisioned, 1 of 1 matched, after reading 1 object of other kinds');
});

test('--explain shows each manifest of a name, also by the namespace that kubectl would give it', async () => {
  const folder = inRepository({ 'a.yaml': WEB, 'b.yaml': deployment('web', 'nginx:1.27') });
  for (const target of ['web', 'default/web']) {
    const { stdout } = await cli(['select', 'p.yaml', '--from', 'repo', '--explain', target], folder);
    expect(stdout.match(/Deployment web .*/g)).toEqual([
      'Deployment web (repo/a.yaml:1): match',
      'Deployment web (repo/b.yaml:1): no match',
    ]);
  }
});
