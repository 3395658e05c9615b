import { execFileSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { dump } from 'js-yaml';
import { describe, expect, it } from 'vitest';
import { loadObjects } from '../../../src/files/objects.ts';
import { objectSource, openFiles } from '../../../src/files/source.ts';
import type { KubeObject } from '../../../src/model/object.ts';
import type { ListQuery, Source } from '../../../src/model/source.ts';
import { tempDir, tempFile } from '../../support/temp.ts';

const PODS = { group: '', version: 'v1', kind: 'Pod' };
const pod = (name: string, rest = {}) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name }, ...rest });
const list = (items: unknown, rest = {}) => ({ apiVersion: 'v1', items, kind: 'List', metadata: {}, ...rest });
const names = (objects: KubeObject[]) => objects.map(({ metadata }) => metadata?.name);

async function listed(source: Source, query: ListQuery = PODS): Promise<KubeObject[]> {
  const objects = [];
  for await (const { apiVersion, kind, json } of source.list(query)) {
    for (const item of JSON.parse(Buffer.from(json).toString()).items) objects.push({ ...item, apiVersion, kind });
  }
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

  it('reads an empty List as no objects', async () => {
    expect(await listed(await openFiles([fileOf(list([]))]))).toEqual([]);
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
      expect(await listed(await openFiles([fileOf(list(pods))]))).toEqual(pods);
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
    ['a file of comments', () => tempFile('a.yaml', '# none\n---\n'), /a.yaml: holds no documents/],
    ['an empty folder', () => tempDir({ 'notes.txt': 'x' }), /holds no .yaml/],
    ["kubectl's table", () => tempFile('a.txt', 'NAME   READY\nweb    1/1\n'), /a.txt:1: is not a Kubernetes object/],
  ])('refuses %s, even beside good input', async (_title, path, message) => {
    await expect(openFiles([tempFile('good.yaml', dump(pod('a'))), path()])).rejects.toThrow(message);
  });

  it('reads stdin, and refuses an empty pipe', () => {
    const module = new URL('../../../dist/src/files/objects.js', import.meta.url);
    const script = `import('${module.href}').then((it) => it.loadObjects(['-', '-'])).then(JSON.stringify, (error) => error.message).then(console.log)`;
    const pipe = (input: string) => execFileSync(process.execPath, ['-e', script], { input, encoding: 'utf8' });
    expect(JSON.parse(pipe(dump(pod('a'))))).toEqual([pod('a')]);
    expect(pipe('')).toMatch(/^stdin: holds no documents/);
  });
});

describe('warnings', () => {
  async function warnings(files: Record<string, string>, query: ListQuery = PODS) {
    const dir = tempDir(files);
    const messages: string[] = [];
    const source = await openFiles([dir], { onWarning: (message) => messages.push(message.replaceAll(`${dir}/`, '')) });
    await listed(source, query);
    await listed(source, query);
    return messages;
  }
  const job = (apiVersion: string) => dump({ apiVersion, kind: 'Job', metadata: { name: 'a' } });
  const JOBS = { group: 'batch', version: 'v1', kind: 'Job' };

  it.each([
    [{ 'a.yaml': job('batch/v1'), 'b.yaml': job('acme.io/v1') }, []],
    [{ 'a.yaml': dump(pod('a')) }, ['the files hold no batch/v1 Job']],
    [{ 'a.yaml': job('batch/v2') }, ['the files hold no batch/v1 Job, only batch/v2 Job']],
    [{ 'a.yaml': job('acme.io/v1') }, ['the files hold no batch/v1 Job, only acme.io/v1 Job']],
    [
      { 'a.yaml': job('batch/v1'), 'b.yaml': job('batch/v2') },
      ['the files also hold batch/v2 Job, which batch/v1 Job does not select'],
    ],
    [{ 'a.yaml': job('batch/v1'), 'b.yaml': '' }, ['b.yaml: holds no documents']],
  ])('warns once of what a selection may miss in %j', async (files, expected) => {
    expect(await warnings(files, JOBS)).toEqual(expected);
  });

  it('warns of two copies of an object only if they differ, and keeps the last', async () => {
    const files = { 'a.yaml': dump(pod('a')), 'b.json': JSON.stringify(pod('a')) };
    expect(await warnings(files)).toEqual([]);
    const edited = { ...files, 'c.yaml': dump(pod('a', { spec: {} })) };
    expect(await warnings(edited)).toEqual(['c.yaml:1: Pod a replaces a different copy at b.json:1']);
    expect(await loadObjects([tempDir(edited)])).toEqual([pod('a', { spec: {} })]);
  });
});

describe('objectSource', () => {
  it('gives every object once, in pages of 500', async () => {
    const pods = Array.from({ length: 1001 }, (_, index) => pod(`p${index}`));
    const source = objectSource([...pods, pod('p0')]);
    const sizes = [];
    for await (const { json } of source.list(PODS)) sizes.push(JSON.parse(Buffer.from(json).toString()).items.length);
    expect(sizes).toEqual([500, 500, 1]);
    expect(await listed(source)).toEqual(pods);
  });

  it('lists every version when none is asked for, and each object under one', async () => {
    const source = objectSource([pod('a'), pod('b'), pod('b', { apiVersion: 'v2' })]);
    expect(await listed(source, { group: '', kind: 'Pod' })).toEqual([pod('a'), pod('b', { apiVersion: 'v2' })]);
  });

  it('fails rather than guess a Kubernetes version', async () => {
    expect(await objectSource([], 'v1.30.2').serverVersion()).toBe('v1.30.2');
    await expect(objectSource([]).serverVersion()).rejects.toMatchObject({ reason: 'Invalid' });
  });
});
