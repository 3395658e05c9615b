import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { dump } from 'js-yaml';
import { describe, expect, it } from 'vitest';
import { parsePageItems } from '../../../src/engine/page-items.ts';
import { loadObjects } from '../../../src/files/manifests.ts';
import { createObjectSource, openFiles } from '../../../src/files/source.ts';
import { type KubeObject, splitApiVersion } from '../../../src/model/object.ts';
import type { ListQuery, Source } from '../../../src/model/source.ts';
import { tempDir, tempFile } from '../../support/temp.ts';

const PODS = { group: '', version: 'v1', kind: 'Pod' };
const pod = (name: string, rest = {}) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name }, ...rest });
const list = (items: unknown, rest = {}) => ({ apiVersion: 'v1', items, kind: 'List', metadata: {}, ...rest });
const names = (objects: KubeObject[]) => objects.map(({ metadata }) => metadata?.name);

async function listed(source: Source, query: ListQuery = PODS): Promise<KubeObject[]> {
  const objects = [];
  for await (const page of source.list(query)) objects.push(...parsePageItems(page));
  return objects;
}

const FORMATS = {
  JSON: (documents: unknown[]) => documents.map((it) => JSON.stringify(it, null, 2)).join('\n'),
  YAML: (documents: unknown[]) => documents.map((it) => dump(it, { forceQuotes: true })).join('---\n'),
};

describe.each(Object.entries(FORMATS))('%s', (_format, write) => {
  const fileOf = (...documents: unknown[]) => tempFile('dump', write(documents));
  const typed = (items: unknown, metadata = {}) => list(items, { kind: 'PodList', metadata });

  it.each([
    ['documents', [pod('a'), pod('b')]],
    ['a List', [list([pod('a'), { ...pod('c'), kind: 'Service' }, pod('b')])]],
    ['a typed list whose items lack a kind', [typed([{ metadata: { name: 'a' } }, { metadata: { name: 'b' } }])]],
    ['lists in a List', [list([list([pod('a')]), pod('b')])]],
    ['an array', [[pod('a'), pod('b')]]],
    ['all the pages of a list', [typed([pod('a')], { continue: 'next' }), typed([pod('b')])]],
    ['empty lists beside objects', [list([]), list(null), pod('a'), pod('b')]],
    ['an object given twice', [pod('a'), list([pod('a'), pod('b')])]],
  ])('reads %s', async (_title, documents) => {
    const file = fileOf(...documents);
    expect(await listed(await openFiles([file]))).toEqual([pod('a'), pod('b')]);
    expect((await loadObjects([file])).filter(({ kind }) => kind === 'Pod')).toEqual([pod('a'), pod('b')]);
  });

  it('reads an empty List as no objects only when that is allowed', async () => {
    await expect(openFiles([fileOf(list([]))])).rejects.toThrow(/^no objects in .*--allow-empty/);
    expect(await listed(await openFiles([fileOf(list([]))], { allowEmpty: true }))).toEqual([]);
  });

  it('keeps a named object whole, though it has items and its kind ends in List', async () => {
    const object = { apiVersion: 'acme.io/v1', kind: 'AllowList', metadata: { name: 'a' }, items: ['10.0.0.1'] };
    expect(await loadObjects([fileOf(object)])).toEqual([object]);
  });

  it.each([
    ['a Status', { apiVersion: 'v1', kind: 'Status', metadata: {}, code: 403 }, /dump:1: is a Status/],
    ['a Table', { apiVersion: 'meta.k8s.io/v1', kind: 'Table', rows: [] }, /is a Table/],
    ['one page of a list', typed([pod('a')], { continue: 'next' }), /metadata.continue: this is one page/],
    ['a list without items', { apiVersion: 'v1', kind: 'PodList' }, /items: a list needs an array/],
    ['an item without a kind', list([pod('a'), { metadata: { name: 'b' } }]), /kind: an object needs one/],
    ['an item that is no object', list([null]), /is not a Kubernetes object/],
    ['an object without an apiVersion', { kind: 'Pod' }, /apiVersion: an object needs one/],
    ['a numeric namespace', pod('a', { metadata: { namespace: 2024 } }), /metadata.namespace: must be a string/],
    ['a boolean label', pod('a', { metadata: { labels: { live: true } } }), /labels.live: must be a string/],
  ])('refuses %s before any run', async (_title, document, message) => {
    await expect(openFiles([fileOf(document)])).rejects.toMatchObject({
      reason: 'Invalid',
      message: expect.stringMatching(message),
    });
  });

  it('names the line of the item at fault', async () => {
    const text = write([list([pod('a'), pod('b', { metadata: { namespace: 2024 } })])]);
    const line = text.split('\n').findIndex((it) => it.includes('2024')) + 1;
    await expect(openFiles([tempFile('dump', text)])).rejects.toMatchObject({ line });
  });

  it("refuses a dump of kubectl's that is cut anywhere before its kind", async () => {
    const text = write([list([pod('a'), pod('b')])]);
    for (let length = 0; length < text.lastIndexOf('List'); length++) {
      const opening = openFiles([tempFile('dump', text.slice(0, length))]);
      await expect(opening, text.slice(0, length)).rejects.toMatchObject({ reason: 'Invalid' });
    }
  });

  it('gives any objects back unchanged', async () => {
    const keys = fc.constantFrom('kind', 'items', 'metadata', 'name', '}"]');
    const scalars = fc.oneof(fc.string({ unit: 'grapheme' }), fc.jsonValue({ maxDepth: 0 }));
    const specs = fc.array(fc.object({ key: keys, values: [scalars], maxDepth: 2 }));
    const property = fc.asyncProperty(specs, async (generated) => {
      const pods = JSON.parse(JSON.stringify(generated.map((spec, index) => pod(`p${index}`, { spec }))));
      expect(await listed(await openFiles([fileOf(list(pods))], { allowEmpty: true }))).toEqual(pods);
    });
    await fc.assert(property, { seed: 4, numRuns: 60 });
  });
});

describe('paths', () => {
  it('reads folders in sorted order, without hidden files, policy tests or loops', async () => {
    const dir = tempDir({
      'b.test.yml': dump(pod('c')),
      'a/z.json': JSON.stringify(pod('b')),
      'a/B.YAML': dump(pod('a')),
      '.git/x.yaml': 'not: an object',
      'p.test.yaml': 'cases: []',
      'lua.test.yaml': 'policy: p.lua\nkind: v1/Pod\ncases: []',
      'kustomization.yaml': 'resources: []',
      'README.md': '# Dumps',
    });
    symlinkSync(dir, join(dir, 'a/loop'));
    expect(names(await loadObjects([dir]))).toEqual(['a', 'b', 'c']);
  });

  it.each([
    ['an empty file', () => tempFile('a.yaml', ''), /a.yaml: holds no documents/],
    ['an empty folder', () => tempDir({ 'notes.txt': 'x' }), /holds no .yaml/],
    ["kubectl's table", () => tempFile('a.txt', 'NAME   READY\nweb    1/1\n'), /a.txt:1: is not a Kubernetes object/],
  ])('refuses %s, even beside good input', async (_title, path, message) => {
    await expect(openFiles([tempFile('good.yaml', dump(pod('a'))), path()])).rejects.toThrow(message);
  });

  it('reads stdin, and refuses an empty pipe', () => {
    const module = new URL('../../../dist/src/files/manifests.js', import.meta.url);
    const script = `import('${module.href}').then((it) => it.loadObjects(['-', '-'])).then(JSON.stringify, (error) => error.message).then(console.log)`;
    const pipe = (input: string) => execFileSync(process.execPath, ['-e', script], { input, encoding: 'utf8' });
    expect(JSON.parse(pipe(dump(pod('a'))))).toEqual([pod('a')]);
    expect(pipe('')).toMatch(/^stdin: holds no documents/);
  });
});

describe('near misses', () => {
  const audit = (selected: string, held: string) => {
    const [apiVersion = '', kind = ''] = held.split(/ (.*)/);
    const [type = '', selectedKind = ''] = selected.split(' ');
    const selector = { ...splitApiVersion(type), kind: selectedKind };
    return createObjectSource([pod('a', { apiVersion, kind })]).audit?.({ resourceSelectors: [selector] }).unjudged;
  };

  it.each([
    ['autoscaling/v2 HorizontalPodAutoscaler', 'autoscaling/v1 HorizontalPodAutoscaler'],
    ['acme.io/v1 Widget', 'acme.io/v1alpha1 Widget'],
    ['apps/v1 Deployment', 'apps/v1 deployment'],
    ['apps/v1 Deployment', 'apps/v1 Deployment '],
    ['apps/v1 Deployment', 'apps/v1 Deploymnet'],
    ['apps/v1 Deploymnet', 'apps/v1 Deployment'],
    ['apps/v1 Deployments', 'apps/v1 Deployment'],
    ['networking.k8s.io/v1 NetworkPolicies', 'networking.k8s.io/v1 NetworkPolicy'],
    ['apps/v1 Deployment', 'extensions/v1beta1 Deployment'],
    ['apps/v1 Deployment', 'app/v1 Deployment'],
    ['apps/v1 Deployment', 'v1 Deployment'],
    ['v1 Deployment', 'apps/v1 Deployment'],
    ['v1 Pod', 'V1 Pod'],
    ['apps/v1 Deployment', 'apps.k8s.io/v1 Deployment'],
    ['rbac.k8s.io/v1 ClusterRole', 'rbac.authorization.k8s.io/v1 ClusterRole'],
    ['apps/v1 Deployment', 'v1 Deploymnet'],
    ['v1 Deployments', 'apps/v1 Deployment'],
    ['apps/v1 deploy', 'apps/v1 Deployment'],
    ['v1 Pdo', 'v1 Pod'],
    ['cert-manager.io/v1 Certificate', 'certmanager.io/v1 Certificate'],
    ['cert-manager.io/v1 Certificate', 'cert-manager.io/v1 Certficate'],
  ])('a selector of %s names a %j as not judged', (selected, held) => {
    expect(audit(selected, held)).toMatchObject([{ name: 'a', message: expect.stringContaining(`it is "${held}"`) }]);
  });

  it.each([
    ['v1 Pod', 'v1 Node'],
    ['ecs.aws.crossplane.io/v1 Cluster', 'eks.aws.crossplane.io/v1 Cluster'],
    ['v1 Pod', 'batch/v1 Job'],
    ['v1 Service', 'serving.knative.dev/v1 Service'],
    ['v1 Event', 'events.k8s.io/v1 Event'],
    ['batch/v1 Job', 'batch.volcano.sh/v1alpha1 Job'],
    ['apps/v1 Deployment', 'apps.openshift.io/v1 DeploymentConfig'],
    ['gateway.networking.k8s.io/v1 TCPRoute', 'gateway.networking.k8s.io/v1 TLSRoute'],
    ['gateway.networking.k8s.io/v1 Gateway', 'networking.istio.io/v1 Gateway'],
  ])('a selector of %s has nothing to do with a %s', (selected, held) => {
    expect(audit(selected, held)).toEqual([]);
  });
});

describe('objectSource', () => {
  it('gives every object once, in pages of 500', async () => {
    const pods = Array.from({ length: 1001 }, (_, index) => pod(`p${index}`));
    const source = createObjectSource([...pods, pod('p0')]);
    const sizes = [];
    for await (const page of source.list(PODS)) sizes.push(parsePageItems(page).length);
    expect(sizes).toEqual([500, 500, 1]);
    expect(await listed(source)).toEqual(pods);
  });

  it('lists every version when none is asked for, and an object with one uid under one', async () => {
    const b = (apiVersion: string) => pod('b', { apiVersion, metadata: { name: 'b', uid: '1' } });
    const source = createObjectSource([pod('a'), b('v1'), b('v2')]);
    expect(await listed(source, { group: '', kind: 'Pod' })).toEqual([pod('a'), b('v2')]);
  });

  it('fails rather than guess a Kubernetes version', async () => {
    expect(await createObjectSource([], 'v1.30.2').serverVersion()).toBe('v1.30.2');
    await expect(createObjectSource([]).serverVersion()).rejects.toMatchObject({ reason: 'Invalid' });
  });
});
