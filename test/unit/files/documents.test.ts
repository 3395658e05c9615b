import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { dump } from 'js-yaml';
import { describe, expect, it } from 'vitest';
import { readDocuments } from '../../../src/files/documents.ts';
import { tempDir, tempFile } from '../../support/temp.ts';

const read = async (text: string, options = {}) =>
  (await readDocuments(tempFile('in.yaml', text), options)).map(({ value }) => value);

const failure = (text: string, options = {}) =>
  read(text, options).then(
    () => 'no error',
    (error) => `${error.reason} ${error.message.replace(/^.*in\.yaml/, '')}`,
  );

describe('scalars, as kubectl 1.34 reads them', () => {
  it.each([
    ['0644', 420],
    ['0o17', 15],
    ['-017', -15],
    ['089', 89],
    ['0x1F', 31],
    ['0b11', 3],
    ['1_000', 1000],
    ['1e3', 1000],
    ['.5', 0.5],
    ['-0', 0],
    ['5368709120', 5368709120],
    ['yes', true],
    ['Y', true],
    ['off', false],
    ['~', null],
    ['yEs', 'yEs'],
    ['"yes"', 'yes'],
    ['1:30', '1:30'],
    ['1.2.3', '1.2.3'],
    ['_1', '_1'],
    ['12e45678', '12e45678'],
    ['2026-01-02', '2026-01-02'],
    ['2026-01-02T03:04:05Z', '2026-01-02T03:04:05Z'],
    ['=', '='],
    ['!!str 1', '1'],
    ['!!int "1"', 1],
    ['!!binary aGk=', 'hi'],
    ['!vault 12', '12'],
    ['{on: 1}', { true: 1 }],
  ])('reads %s as %j', async (text, value) => {
    expect(await read(`v: ${text}`)).toEqual([{ v: value }]);
  });
});

describe('integers beyond 2^53', () => {
  const text = 'v: [9007199254740993, -9223372036854775808, 0xFFFFFFFFFFFFFFFF, 18446744073709551616, 1e18, 7]';

  it('are rounded by default', async () => {
    expect(await read(text)).toEqual([{ v: [2 ** 53, -(2 ** 63), 2 ** 64, 2 ** 64, 1e18, 7] }]);
  });

  it.each([text, `{"a": 1}\n---\n${text}`])('keep their digits with exactIntegers, up to 64 bits', async (input) => {
    expect((await read(input, { exactIntegers: true })).at(-1)).toEqual({
      v: [2n ** 53n + 1n, -(2n ** 63n), 2n ** 64n - 1n, 2 ** 64, 1e18, 7],
    });
  });
});

describe('documents', () => {
  it.each([
    ['skips empty documents', '---\n# note\n---\na: 1\n---\n\n--- # more\nb: 2\n...\n', [{ a: 1 }, { b: 2 }]],
    ['gives nothing for an empty file', '', []],
    ['merges keys', 'a: &a {p: 1, q: 1}\nb: {<<: *a, q: 2}', [{ a: { p: 1, q: 1 }, b: { p: 1, q: 2 } }]],
    ['keeps the last of two keys', 'a: 1\na: 2', [{ a: 2 }]],
    ['accepts an under-indented quoted string', "a:\n  b: 'one\ntwo'", [{ a: { b: 'one two' } }]],
    ['reads CRLF as LF in a block', 'a: |\r\n  one\r\n  two\r\n', [{ a: 'one\ntwo\n' }]],
    ['keeps --- inside a block', 'a: |\n  ---\n  b', [{ a: '---\nb\n' }]],
    ['reads files with byte order marks joined together', '\uFEFFa: 1\n---\n\uFEFFb: 2', [{ a: 1 }, { b: 2 }]],
    ['reads concatenated JSON', '{"a":1}{"b":2}\n{"c":3}\n', [{ a: 1 }, { b: 2 }, { c: 3 }]],
    ['reads JSON between separators', '{"a":1}\n---\n{"b":2}', [{ a: 1 }, { b: 2 }]],
    ['reads JSON with a trailing comma', '{"a": [1,],}', [{ a: [1] }]],
    ['reads YAML after JSON', '{"é": 1}\n{"b": 2}\n---\nc: yes\n', [{ é: 1 }, { b: 2 }, { c: true }]],
    ['reads JSON that ends in a separator', '{"a": 1}\n---', [{ a: 1 }]],
    ['reads a comment directly after a separator', '---# one\na: 1\n---# two\nb: 2', [{ a: 1 }, { b: 2 }]],
    ['reads a directive', '%YAML 1.1\n---\na: 1', [{ a: 1 }]],
    ['lets a merge overwrite the keys above it', 'a: 1\n<<: {a: 2, b: 2}\nb: 3', [{ a: 2, b: 3 }]],
    ['reads flow YAML that opens like JSON', '{a: 0644}', [{ a: 420 }]],
  ])('%s', async (_title, text, values) => {
    expect(await read(text)).toEqual(values);
  });

  it.each(['__proto__: {a: 1}', '{"__proto__": {"a": 1}}'])('treats __proto__ as a key in %s', async (text) => {
    expect(JSON.stringify(await read(text))).toBe('[{"__proto__":{"a":1}}]');
  });

  const encodings = {
    'UTF-8 with a byte order mark': (text: string) => Buffer.from(`\uFEFF${text}`),
    "PowerShell's UTF-16": (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le'),
    'big-endian UTF-16': (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
  };
  it.each(Object.entries(encodings))('reads %s', async (_name, encode) => {
    const file = join(tempDir(), 'dump');
    for (const text of ['a: é😀\r\n---\r\nb: 1\r\n', '{"a": "é😀"}\r\n{"b": 1}\r\n']) {
      writeFileSync(file, encode(text));
      expect((await readDocuments(file)).map(({ value }) => value)).toEqual([{ a: 'é😀' }, { b: 1 }]);
    }
  });

  it('reads back any value, as JSON and as YAML', async () => {
    const values = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 3, stringUnit: 'grapheme' }));
    const property = fc.asyncProperty(values, async (generated) => {
      const value = JSON.parse(JSON.stringify({ generated }));
      expect(await read(JSON.stringify(value, null, 1))).toEqual([value]);
      expect(await read(`---\n${JSON.stringify(value)}`)).toEqual([value]);
    });
    await fc.assert(property, { seed: 1, numRuns: 150 });
  });
});

describe('bad input', () => {
  const bomb = (item: (alias: string) => string) =>
    Array.from({ length: 12 }, (_, n) => `k${n + 1}: &k${n + 1} ${item(`*k${n}`)}`).join('\n');
  const chain = Array.from({ length: 300 }, (_, n) => `k${n + 1}: &k${n + 1} [*k${n}]`).join('\n');
  const merges = Array.from({ length: 2000 }, (_, n) => `k${n + 1}: &k${n + 1} {<<: *k${n}, v${n}: 1}`).join('\n');

  it.each([
    ['bad indentation', 'a:\n  b: 1\n c: 2', /^Invalid :3: invalid YAML: bad indentation/],
    ['a Markdown fence', '```yaml\na: 1\n```', /^Invalid :1: invalid YAML: a Markdown code fence/],
    ['a comment from another language', '// note\n{\n"a": 1}', /^Invalid :3: .* a comment starts with #/],
    ['a no-break space', 'a:\u00a01\nb: 2', /^Invalid :2: .* a no-break space/],
    ['a no-break space further down', 'z: 0\na:\u00a01\nb: 2', /^Invalid :3: .* a no-break space/],
    ['a line without a colon', 'a\nb: 1', /^Invalid :2: invalid YAML: expected `key: value`/],
    ['a tab', 'a:\n\tb: 1', /^Invalid :2: invalid YAML: tab/],
    ['an open quote', 'a: 1\nb: "x\n', /^Invalid :2: invalid YAML: unexpected end/],
    ['a null byte', 'a: 1\nb: \0', /^Invalid :2: invalid YAML: null byte/],
    ['infinity', 'a:\n  b: .inf', /^Invalid :2: a.b: JSON has no infinity/],
    ['a template', 'a:\n  b: {{ .Values.b }}', /^Invalid :2: .* as a key: if this is a template, render it first/],
    ['a missing separator', 'apiVersion: v1\nkind: A\napiVersion: v1\nkind: B', /^Invalid :3: .* put ---/],
    [
      'an alias bomb',
      `k0: &k0 x\n${bomb((alias) => `[${Array(9).fill(alias).join()}]`)}`,
      /^Invalid :\d+: aliases expand/,
    ],
    ['a long string repeated', `a: &a ${'x'.repeat(1e5)}\nb: [${Array(999).fill('*a').join()}]`, /:2: aliases expand/],
    ['an alias to itself', 'a: &a [*a]', /^Invalid :1: .* an alias inside the value that it names/],
    ['a merge of itself', 'a: &a\n  <<: *a', /^Invalid :2: .* an alias inside the value that it names/],
    ['a chain of merges', `k0: &k0 {}\n${merges}`, /^Invalid :\d+: aliases expand/],
    ['a merge of a string', 'a:\n  <<: b', /^Invalid :2: .* << takes a mapping/],
    ['a separator joined to a key', 'kind: A\n---kind: B', /^Invalid :2: .* put --- on a line of its own/],
    ['a fault in a later document', 'a: 1\n---\nb: 1\n--- # c\nc: d: e', /^Invalid :5: invalid YAML/],
    ['depth built from aliases', `k0: &k0 x\n${chain}`, /nested more than 200/],
    ['deep YAML', '['.repeat(1e5), /^Invalid :1: .* nested more than 200/],
    ['deep JSON', '{"a":'.repeat(1e5), /^Invalid :1: .* nested more than 200/],
    ['two commas', '{"a": 1,\n "é": [1,,]}', /^Invalid :2: invalid JSON at column 10: expected a value$/],
    ['a fault below a trailing comma', '{"a": [1,],\n"b": 1,\n"c": "d" "e"}', /^Invalid :3: .* missed comma/],
    ['JSON that is cut short after a trailing comma', '{"a": [1,],\n"b": [', /^Invalid :2: .* unexpected end/],
    ['JSON that is cut short in a word', '{"a": 1}\n{"a": tr', /^Invalid :2: the JSON ends early/],
    ['an error after JSON', '{"a":1}\nError from server (Forbidden): no', /^Invalid :2: invalid JSON at column 1/],
    ['JSON that is cut short', '{"a":\n[1,\n\n', /^Invalid :2: the JSON ends early/],
    ['text after JSON', '{"a":1}\nError from server', /^Invalid :2: invalid JSON at column 1/],
  ])('refuses %s with its line', async (_title, text, message) => {
    expect(await failure(text)).toMatch(message);
  });

  it.each([
    'password: *hunter2',
    'password: !hunter2!x y',
    'password: !hunter2^ y',
    'password: "hunter2\\q"',
    'password: hunter2: x',
    'password: !!int hunter2',
    '{"password": @hunter2}',
    'password: [*hunter2: 1]',
    'password: &hunter2:x y',
    '{"password": "hunter2" "a": 1}',
  ])('does not quote the input when it refuses %s', async (text) => {
    expect(await failure(text)).toMatch(/^Invalid :1: (?!.*hunter)/s);
  });

  it.each(['a:\n  b: 1\n  b: 2', '{"a": {\n"b": 1,\n"\\u0062": 2}}'])(
    'can refuse a repeated key in %j',
    async (text) => {
      expect(await failure(text, { uniqueKeys: true })).toMatch(/^Invalid :3: this key is given twice/);
    },
  );

  it('does not take a merged key, or a second merge, for a repeated key', async () => {
    expect(await read('a: 1\n<<: {a: 2}\n<<: {b: 3}', { uniqueKeys: true })).toEqual([{ a: 2, b: 3 }]);
  });

  it('names a file that cannot be read', async () => {
    const file = join(tempDir(), 'absent.yaml');
    await expect(readDocuments(file)).rejects.toMatchObject({
      reason: 'Invalid',
      message: `${file}: cannot be read: no such file or directory`,
    });
  });
});

describe('origins', () => {
  const originOf = async (text: string, index = 0) => (await readDocuments(tempFile('in.yaml', text)))[index]?.origin;
  const text = `# 1
---
first: document
---
---
base: &base
  shared: 7
list:
- plain
-
- # a comment
  name: x
  flow: {lone, b: [1,
    2]}
- *base
merged:
  <<: *base
  own: 18
literal: &script |-   # a comment

  return 1
folded: >
  return 1
quoted:
  "return 1"
again: *script
own: 27
own: 28
`;

  it.each([
    [[], 6],
    [['list'], 8],
    [['list', 0], 9],
    [['list', 2, 'name'], 12],
    [['list', 2, 'flow', 'b', 1], 14],
    [['list', 2, 'absent', 'deeper'], 12],
    [['list', 3], 15],
    [['list', 3, 'shared'], 7],
    [['merged', 'shared'], 7],
    [['merged', 'own'], 18],
    [['own'], 28],
  ])('finds %j on line %i', async (path, line) => {
    expect((await originOf(text, 1))?.field(path).line).toBe(line);
    expect((await originOf(text.replaceAll('\n', '\r\n'), 1))?.field(path).line).toBe(line);
  });

  it.each([
    ['literal', { line: 20 }],
    ['again', { line: 20 }],
    ['folded', { line: 23, inline: true }],
    ['quoted', { line: 25, inline: true }],
  ])('places the script in %s', async (field, place) => {
    expect((await originOf(text, 1))?.script([field])).toEqual({ file: expect.stringMatching(/in.yaml$/), ...place });
  });

  it('finds the merged key that overwrote a mapping’s own', async () => {
    const origin = await originOf('a: &a\n  k: 2\nb:\n  k: 4\n  <<: [{j: 5}, *a]');
    expect(origin?.field(['b', 'k']).line).toBe(2);
  });

  it('places a document at its first key, also after JSON', async () => {
    const documents = await readDocuments(tempFile('in.yaml', '{"é": 1}\n---# 2\n# 3\n\na: 5\n---\n&b\nb: 8'));
    expect(documents.map(({ origin }) => origin.field([]).line)).toEqual([1, 5, 8]);
  });

  // If a look-up read the whole file, these would take longer than a test may run.
  it.each([
    ['YAML', `kind: List\nitems:\n${'- kind: A\n  name: é\n'.repeat(100_000)}`],
    ['JSON', `{"kind": "List",\n"items": [\n${Array(100_000).fill('{"kind": "A",\n"name": "é"}').join(',\n')}]}`],
  ])('finds the line of each of 100,000 items in %s', async (_format, list) => {
    const origin = await originOf(list);
    const lines = Array.from({ length: 100_000 }, (_, index) => origin?.field(['items', index]).line);
    expect(lines.filter((line, index) => line !== 3 + 2 * index)).toEqual([]);
    expect(origin?.field(['items', 70_000, 'name']).line).toBe(140_004);
  });

  it('finds fields and scripts in JSON', async () => {
    const origin = await originOf('{"é": 1}\n{\n"a": [\n{},\n{"b":\n"return 1"}]}', 1);
    expect(origin?.field(['a', 1, 'b']).line).toBe(5);
    expect(origin?.field(['a', 7]).line).toBe(3);
    expect(origin?.script(['a', 1, 'b'])).toMatchObject({ line: 6, inline: true });
  });

  it('finds a field wherever it is nested', async () => {
    const filler = fc.jsonValue({ maxDepth: 2 }).map((value) => JSON.parse(JSON.stringify(value)));
    const levels = fc.array(fc.record({ inList: fc.boolean(), before: filler, after: filler }), { maxLength: 5 });
    const property = fc.asyncProperty(levels, fc.integer({ min: -1, max: 4 }), async (steps, flowLevel) => {
      const path = [...steps.map(({ inList }) => (inList ? 1 : 'inner')), 'NEEDLE'];
      const value = steps.reduceRight<unknown>(
        (inner, { inList, before, after }) => (inList ? [before, inner, after] : { before, inner, after }),
        { NEEDLE: 1 },
      );
      const yaml = dump(value, { flowLevel, forceQuotes: true, noArrayIndent: flowLevel === -1 });
      for (const written of [yaml, JSON.stringify(value, null, 2)]) {
        const line = written.split('\n').findIndex((it) => it.includes('NEEDLE')) + 1;
        expect((await originOf(written))?.field(path).line).toBe(line);
      }
    });
    await fc.assert(property, { seed: 2, numRuns: 150 });
  });
});
