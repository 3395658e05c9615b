import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { type DefinitionOptions, loadDefinitions } from '../../../src/files/definitions.ts';
import { resolveDocuments } from '../../../src/files/resolve.ts';
import { parseDefinition } from '../../../src/kinds/parse.ts';
import { deserializeDefinition, serializeDefinition } from '../../../src/kinds/serialize.ts';
import { NO_ORIGIN } from '../../../src/model/origin.ts';
import { evaluate, load } from '../../../src/tester/index.ts';
import { pod } from '../../support/engine.ts';
import { tempDir } from '../../support/temp.ts';

/** The first line of `spec` is line 5 of the document. */
const write = (name: string, spec: string, kind = 'Selection') =>
  `apiVersion: moonsieve.dev/v1\nkind: ${kind}\nmetadata: {name: ${name}}\nspec:\n${spec.replace(/^/gm, '  ')}\n`;
/** The first line of `lua` is line 8 of the document. */
const scripted = (lua: string, more = '', name = 'p') =>
  write(name, `resourceSelectors:\n  - kind: Pod\n    evaluate: |\n${lua.replace(/^/gm, '      ')}\n${more}`);

const BASE = scripted(
  'local ms = require("moonsieve")\nfunction evaluate() return {matching = true, message = require("json").encode(ms.params)} end',
  'parameters: {after: 5m, limit: 1, names: [a], free: null}\nseverity: low\nnamespaces: [shop, team-*]\nclusters: [c]\nwatch: true',
  'base',
);

async function read(files: Record<string, string>, options?: DefinitionOptions, paths = ['p.yaml']) {
  const dir = tempDir(files);
  const toPath = (path: string) => (path in files || path === '.' ? join(dir, path) : path);
  const luaPath = options?.luaPath?.map((folder) => join(dir, folder));
  return loadDefinitions(paths.map(toPath), { ...options, luaPath }).catch((error) => {
    expect(error.reason).toBe('Invalid');
    throw new Error(error.message.replaceAll(`${dir}/`, ''));
  });
}

describe('use', () => {
  test('takes what to select, merges parameters by key, and leaves where and when to run', async () => {
    const user = write('p', 'use: base\nparameters: {limit: 2}\ncategory: cost');
    const [definition] = await read({ 'p.yaml': `${user}---\n${BASE}` });
    expect(definition).toMatchObject({
      uses: ['base'],
      severity: 'low',
      category: 'cost',
      clusters: undefined,
      watch: undefined,
    });
    expect(definition?.spec).toMatchObject({
      namespaces: ['shop', 'team-*'],
      parameters: { after: '5m', limit: 2, names: ['a'], free: null },
    });
  });

  test('gives a definition that stands alone, with the hash of the same policy written out', async () => {
    const files = {
      'p.yaml': write('p', 'use: ./lib/mid.yaml'),
      'lib/mid.yaml': write('mid', 'use: ../base.yaml\nseverity: high'),
      'base.yaml': BASE,
    };
    const [user, base] = await read(files, {}, ['p.yaml', 'base.yaml']);
    expect(user).toMatchObject({ uses: ['mid', 'base'], severity: 'high', hash: base?.hash });
    const stored = deserializeDefinition(JSON.parse(JSON.stringify(serializeDefinition(user!))));
    expect(stored).toMatchObject({ hash: base?.hash, uses: ['mid', 'base'] });
    expect(stored.spec.resourceSelectors[0]?.evaluate?.place).toEqual({
      file: expect.stringMatching(/base.yaml$/),
      line: 8,
    });
  });

  test('lets an Action act on the matches, under the same guard', async () => {
    const action = (use: string) => write('p', `actionType: Delete\nuse: ${use}`, 'Action');
    const [definition] = await read({ 'p.yaml': `${action('base')}---\n${BASE}` });
    expect(definition).toMatchObject({ writes: { operation: { verb: 'DeleteMatches' } }, clusters: undefined });
    const everything = write('all', 'resourceSelectors: [{kind: Pod}]');
    await expect(read({ 'p.yaml': action('./all.yaml'), 'all.yaml': everything })).rejects.toThrow(
      /^all.yaml:5: .* would delete every Pod/,
    );
  });

  test("a Selection that uses the bundled policy of its own name takes that one's place in a pack", async () => {
    const own = write('crash-looping-pods', 'use: crash-looping-pods\nseverity: info');
    const all = await read({ 'p.yaml': own }, {}, ['recommended', 'p.yaml']);
    expect(all.filter(({ name }) => name === 'crash-looping-pods')).toMatchObject([{ severity: 'info' }]);
    expect(all).toHaveLength((await load('recommended')).length);
  });

  test.each([
    ['use: bass', /^p.yaml:5: spec.use: "bass" is neither a Selection/],
    ['use: failed-job', /Did you mean failed-jobs/],
    ['use: recommended', /^p.yaml:5: spec.use: recommended is a pack/],
    ['use: ./none.yaml', /^p.yaml:5: spec.use: none.yaml: cannot be read/],
    ['use:', /^p.yaml:5: spec.use: must be the name of a policy/],
    ['use: p', /^p.yaml:5: spec.use: forms a cycle: p uses p/],
    ['use: ./loop.yaml', /^p.yaml:5: spec.use: forms a cycle: loop uses p uses loop/],
    ['use: ./typo.yaml', /^typo.yaml:6: spec.namespace: unknown field/],
    [
      'use: ./base.yaml\nparameters: {limt: 2}',
      /^p.yaml:6: spec.parameters.limt: base has no such parameter: it has only after, limit/,
    ],
    ['use: ./base.yaml\nparameters: {names: a}', /^p.yaml:6: spec.parameters.names: must be a list/],
    ['use: ./base.yaml\nparameters: {names: }', /^p.yaml:6: spec.parameters.names: is blank/],
    ['use: ./base.yaml\nparameters: {after: 1.30}', /^p.yaml:6: .* reads as the number 1.3: quote it/],
    [
      'use: ./base.yaml\nresourceSelectors: [{kind: Node}]',
      /^p.yaml:6: spec.resourceSelectors: cannot be combined with use/,
    ],
    [
      'use: ./base.yaml\nnamespaces: [team-a, other]',
      /^p.yaml:6: spec.namespaces\[1\]: is not among the namespaces of base/,
    ],
    ['use: ./base.yaml\nnamespaces:', /^p.yaml:6: spec.namespaces: is blank/],
    ['resourceSelectors: [{kind: Pod}]\nparameters: {n: 1}', /^p.yaml:6: .* reads as a boolean, as y, n/],
    ['use: ./base.yaml\nnamespaces: []', /^p.yaml:6: spec.namespaces: is empty/],
  ])('%j is refused', async (spec, message) => {
    const others = {
      'base.yaml': BASE,
      'loop.yaml': write('loop', 'use: ./p.yaml'),
      'typo.yaml': write('typo', 'resourceSelectors: [{kind: Pod}]\nnamespace: shop'),
    };
    await expect(read({ 'p.yaml': write('p', spec), ...others })).rejects.toThrow(message);
  });

  test('a document that came from no file cannot read one', async () => {
    const use = join(tempDir({ 'base.yaml': BASE }), 'base.yaml');
    const value = { apiVersion: 'moonsieve.dev/v1', kind: 'Selection', metadata: { name: 'p' }, spec: { use } };
    await expect(resolveDocuments([{ value, origin: NO_ORIGIN }])).rejects.toThrow('can be a path only in a file');
    expect(() => parseDefinition(value)).toThrow('spec.use: is resolved when a definition is loaded');
  });
});

describe('--param', () => {
  test('sets each policy that has the key, and keeps a string as it was typed', async () => {
    const param = ['after=1.30', 'limit=3', 'names=[x, "y"]', 'free={a: b=c}'];
    const [base, other] = await read({ 'p.yaml': `${BASE}---\n${scripted('function evaluate() end')}` }, { param });
    expect(base?.spec.parameters).toEqual({ after: '1.30', limit: 3, names: ['x', 'y'], free: { a: 'b=c' } });
    expect(other?.spec.parameters).toBeUndefined();
  });

  test.each([
    ['limt=3', '--param limt: no policy that is given has this parameter: they have after, free, limit, names'],
    ['limit=many', '--param limit: must be a number'],
    ['names=[a', '--param names: '],
  ])('%s is refused', async (flag, message) => {
    await expect(read({ 'p.yaml': BASE }, { param: [flag] })).rejects.toThrow(message);
  });
});

describe('modules', () => {
  const USER = 'local images = require("acme.images")\nfunction evaluate(obj) return images.judge(obj) end';
  const IMAGES =
    'local words = require "words"\nreturn {judge = function(obj)\n  return {matching = true, message = words .. obj.spec.note}\nend}\n';
  const FILES = { 'p.yaml': scripted(USER), 'acme/images.lua': IMAGES, 'lib/words.lua': 'return "it is "' };
  const OPTIONS = { luaPath: ['lib'] };

  test('are found beside the policy and on the path, travel with it, and fail at their own lines', async () => {
    const dir = tempDir(FILES);
    const [policy] = await load(join(dir, 'p.yaml'), { luaPath: [join(dir, 'lib')] });
    const copy = JSON.parse(JSON.stringify(policy));
    expect((await evaluate(copy, [pod('p', { spec: { note: 'fine' } })])).matches).toMatchObject([
      { message: 'it is fine' },
    ]);
    expect((await evaluate(policy, [pod('p')])).errors).toMatchObject([
      { file: join(dir, 'acme/images.lua'), line: 3 },
    ]);
    expect((await evaluate(copy, [pod('p')])).errors).toMatchObject([{ file: 'spec.modules.acme.images', line: 3 }]);
  });

  test('move the hash with their text, but not with how an editor saved it', async () => {
    const hash = async (text: string) => (await read({ ...FILES, 'acme/images.lua': text }, OPTIONS))[0]?.hash;
    expect(await hash(`\ufeff${IMAGES.replaceAll('\n', '\r\n')}`)).toBe(await hash(IMAGES));
    expect(await hash(IMAGES.replace('true', 'false'))).not.toBe(await hash(IMAGES));
  });

  test('in a folder are neither policies nor skipped scripts', async () => {
    const warnings: string[] = [];
    const onWarning = (message: string) => warnings.push(message);
    expect(await read(FILES, { ...OPTIONS, onWarning }, ['.'])).toHaveLength(1);
    expect(warnings).toEqual([]);
    const { 'p.yaml': _, ...modules } = FILES;
    const scripts = await read({ ...modules, 'bare.lua': USER }, { ...OPTIONS, kind: 'v1/Pod' }, ['.']);
    expect(scripts.map(({ name }) => name)).toEqual(['bare']);
  });

  test('keep no state from one object to the next, and cannot require each other in a circle', async () => {
    const run = (modules: object) => {
      const evaluateScript =
        'local m = require("m") function evaluate() m.n = m.n + 1 return {matching = true, message = "n=" .. m.n} end';
      const spec = { modules, resourceSelectors: [{ kind: 'Pod', evaluate: evaluateScript }] };
      return evaluate({ apiVersion: 'moonsieve.dev/v1', kind: 'Selection', metadata: { name: 'p' }, spec } as any, [
        pod('a'),
        pod('b'),
      ]);
    };
    expect((await run({ m: 'return {n = 0}' })).matches?.map(({ message }) => message)).toEqual(['n=1', 'n=1']);
    expect((await run({ m: 'require("k")', k: 'require("m")' })).failureMessage).toContain(
      "module 'm' requires itself",
    );
    expect((await run({ m: '\nreturn {' })).errors).toMatchObject([{ file: 'spec.modules.m', line: 2 }]);
  });

  test.each([
    ['require("acme.image")', /^p.yaml:9: module 'acme.image' not found: there is no acme\/image.lua in /],
    ['require("acme.images")', /^acme\/images.lua:1: module 'words' not found/],
    ['require("../secret")', /^p.yaml:9: "..\/secret" is not the name of a module/],
    ['require("/etc/x")', /^p.yaml:9: "\/etc\/x" is not the name of a module/],
    ['require("acme..images")', /^p.yaml:9: .* is not the name of a module/],
    ['local ms = require("moonsieve") ms.lookup("pods")', /^p.yaml:9: spec.lookups has no "pods": it has none/],
    [
      'local m = require("moonsieve") print(m.params.limt)',
      /^p.yaml:9: spec.parameters has no "limt": it has only limit/,
    ],
  ])('%s is refused', async (lua, message) => {
    await expect(
      read({ ...FILES, 'p.yaml': scripted(`\n${lua}`.replace('\n', '--\n'), 'parameters: {limit: 1}') }),
    ).rejects.toThrow(message);
  });

  test('a link that leaves the folder is refused', async () => {
    const dir = tempDir({ 'in/p.yaml': scripted('require("m")'), 'outside.lua': 'return 1' });
    symlinkSync('../outside.lua', join(dir, 'in/m.lua'));
    await expect(load(join(dir, 'in/p.yaml'))).rejects.toThrow(
      'p.yaml:8: the module m is a link that leaves the folder',
    );
  });

  test.each([
    '-- require("none")',
    'local text = [[require("none")]]',
    'local ok = pcall(require, "none")',
    'package.preload.none = function() end require("none")',
    'local t = {require = print} t.require("none")',
  ])('%s needs no file', async (lua) => {
    expect((await read({ 'p.yaml': scripted(lua) }))[0]?.spec.modules).toBeUndefined();
  });
});

test('what a policy says about itself, and empty new fields, move no hash', async () => {
  const hash = async (more: string) => (await read({ 'p.yaml': scripted('function evaluate() end', more) }))[0]?.hash;
  const plain = await hash('');
  expect(
    await hash('description: a\nremediation: b\nseverity: high\ncategory: c\nparameters: {}\nlookups: {}\nmodules: {}'),
  ).toBe(plain);
  const others = await Promise.all(
    ['parameters: {a: 1}', 'parameters: {a: 2}', 'namespaces: [a]', 'lookups: {a: {kind: Pod}}'].map(hash),
  );
  expect(new Set([plain, ...others]).size).toBe(5);
});
