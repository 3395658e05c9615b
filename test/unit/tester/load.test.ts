import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadDefinitions } from '../../../src/files/definitions.ts';
import { evaluate, load } from '../../../src/tester/index.ts';
import { lua, object, POD, pod } from '../../support/engine.ts';
import { claim, definition, folderOf, UNBOUND } from '../../support/tester.ts';

const folder = folderOf({
  'policies/unbound.yaml': UNBOUND,
  'policies/named.yaml': definition('Selection', { resourceSelectors: [POD] }, 'all-pods'),
  'policies/example.com/Widget/health.lua': 'return {status = "Healthy"}',
  'cm.yaml': object('ConfigMap', 'argocd-cm', {
    data: { 'resource.customizations': '"*.example.com/*": {health.lua: "return {}"}' },
  }),
  'script.lua': lua('return {matching = true}'),
  'misspelt.yaml': 'version: v1\nkind: Pod\nnamspace: shop',
});
const at = (path: string) => join(folder, path);

test.each([
  ['a folder', at('policies'), ['widget.example.com', 'all-pods', 'unbound'], undefined],
  ['a wildcard of argocd-cm', at('cm.yaml'), ['*.*.example.com'], undefined],
  ['a script', at('script.lua'), ['script'], 'v1/Pod'],
  ['a bundled policy', 'failed-jobs', ['failed-jobs'], undefined],
])("what is loaded from %s runs under the CLI's names and hashes, even as JSON", async (_, path, names, kind) => {
  const documents: Awaited<ReturnType<typeof load>> = JSON.parse(JSON.stringify(await load(path, { kind })));
  const results = await Promise.all(documents.map((document) => evaluate(document, [])));
  const hashes = (await loadDefinitions([path], { kind })).map(({ hash }) => hash);
  expect([results.map(({ name }) => name), results.map(({ hash }) => hash)]).toEqual([names, hashes]);
});

test("a script's error names its file and line, also in a renamed copy", async () => {
  const [policy] = await load(at('policies/unbound.yaml'));
  expect(await evaluate({ ...policy, metadata: { name: 'renamed' } }, [claim('bare')])).toMatchObject({
    name: 'renamed',
    errors: [{ file: at('policies/unbound.yaml'), line: 6 }],
  });
});

test('an invalid definition rejects with its file and line', async () => {
  await expect(load(at('misspelt.yaml'))).rejects.toMatchObject({
    reason: 'Invalid',
    file: at('misspelt.yaml'),
    line: 3,
  });
});

test('evaluate runs a bundled policy by its name', async () => {
  const web = pod('web', { spec: { containers: [{ name: 'app', image: 'nginx' }] } });
  expect(await evaluate('mutable-image-tags', [web])).toMatchObject({
    name: 'mutable-image-tags',
    matches: [{ name: 'web' }],
  });
});

test.each(['mutable-image-tag', 'policies', './my policies/', 'old (2)/p.yaml', 'p.lua'])(
  'evaluate points %j to load',
  async (text) => {
    await expect(evaluate(text, [pod('web')])).rejects.toMatchObject({
      reason: 'Invalid',
      message: expect.stringContaining('load()'),
    });
  },
);
