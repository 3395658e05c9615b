import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { addCase, formatYaml } from '../../../../src/tester/capture/test-file-editor.ts';
import { parseYaml } from '../../../../src/yaml/parse.ts';

const read = (text: string) => parseYaml({ file: 'f', text }, { uniqueKeys: true })[0]?.value;

test.each(['yes', 'n', 'Off', '0644', '1e3', '1_000', '0X1F', '0O7', '+.5', '08', '~', '<<', ''])(
  'the string %j is quoted, as a key and as a value',
  (text) => expect(formatYaml({ [text]: text })).toBe(`"${text}": "${text}"\n`),
);

test('any JSON reads back the same', () => {
  const pieces = [
    ...'019_.+-eExXoObBynN ~#:<*&!|>\'"\\\n\r\t\0\u0085\u2028\ufeffé'.split(''),
    '---',
    'null',
    'inf',
    '😀',
  ];
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 5 }).map((parts) => parts.join(''));
  const number = fc.double({ noNaN: true, noDefaultInfinity: true }).map((value) => value + 0);
  const leaf = fc.oneof(text, text, number, fc.boolean(), fc.constant(null));
  const values = fc.dictionary(text, fc.oneof(leaf, fc.array(leaf)));
  const property = fc.property(values, fc.constantFrom(-1, 1), (value, flowLevel) => {
    expect(read(formatYaml({ value }, flowLevel))).toEqual({ value });
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

describe('a case is added, and the rest stays as it was written', () => {
  const entry = { name: 'no', matches: [{ name: '0644' }] };
  const added = (indent: string) => `${indent}- name: "no"\n${indent}  matches:\n${indent}    - {name: "0644"}\n`;
  const json = JSON.stringify(entry);
  test.each([
    ['comments', '# top\ncases:\n    - name:   a  # why\n', `# top\ncases:\n    - name:   a  # why\n${added('    ')}`],
    ['separators', '# top\n---\ncases:\n- name: a\n---\n', `# top\n---\ncases:\n- name: a\n${added('')}---\n`],
    ['a list at the margin', 'cases:\n- name: a', `cases:\n- name: a\n${added('')}`],
    [
      'keys after the list',
      'cases:\n  - name: a\n\n# clock\nnow: x\n',
      `cases:\n  - name: a\n${added('  ')}\n# clock\nnow: x\n`,
    ],
    [
      'a block string',
      'cases:\n  - error: |\n      a\nnow: x\n',
      `cases:\n  - error: |\n      a\n${added('  ')}now: x\n`,
    ],
    ['aliases', 'cases:\n  - &a {name: a}\n  - *a\n', `cases:\n  - &a {name: a}\n  - *a\n${added('  ')}`],
    ['an empty list', 'cases: [] # none\nnow: x\n', `cases: # none\n${added('  ')}now: x\n`],
    ['CRLF', 'cases:\r\n  - name: a\r\n', `cases:\n  - name: a\n${added('  ')}`.replaceAll('\n', '\r\n')],
    ['a flow list', 'cases: [{name: a},] # one\n', `cases: [{name: a}, ${json},] # one\n`],
    ['JSON', '{"cases": []}', `{"cases": [${json}]}`],
    [
      'a comment at the end of the list',
      'cases:\n  - name: a\n    # more\n  # end\nnow: x\n',
      `cases:\n  - name: a\n    # more\n  # end\n${added('  ')}now: x\n`,
    ],
  ])('%s', (_, text, expected) => expect(addCase({ file: 'f', text }, entry)).toBe(expected));

  test('or nothing is, where it would change another case', () => {
    expect(() => addCase({ file: 'f', text: '<<: {cases: [{name: a}]}\n' }, entry)).toThrow(
      'f: a case cannot be added',
    );
  });
});
