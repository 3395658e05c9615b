import fc from 'fast-check';
import { expect, test } from 'vitest';
import { formatYamlDocument } from '../../../src/report/document.ts';
import { readYamlValue } from '../../../src/yaml/parse.ts';

const PIECES = [
  'on',
  'y',
  'No',
  '0644',
  '1e3',
  '1_000',
  '12:30',
  '2026-01-01',
  '~',
  '<<',
  '=',
  '::end::',
  '---',
  '# ',
  ': ',
  '\\0',
];
const CHARACTERS = Array.from(' \n\n\t\r\0"\'\\\u001b\u007f\u0085\u009b\u00a0\u2028\u202e\u2066\ufeffé😀');

const text = fc.string({ unit: fc.constantFrom(...PIECES, ...CHARACTERS), maxLength: 5 });

test('a document reads back as it was, and holds nothing that drives a terminal or a CI runner', () => {
  fc.assert(
    fc.property(fc.dictionary(text, fc.oneof(text, fc.array(text, { maxLength: 2 })), { maxKeys: 4 }), (spec) => {
      const yaml = formatYamlDocument({ spec });
      expect(readYamlValue('got.yaml', yaml)).toEqual({ spec });
      expect(yaml).not.toMatch(/(?!\n)[\p{Cc}\u2028\u202e\u2066]|^\s*::/mu);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('an ordinary script stays a block', () => {
  expect(formatYamlDocument({ evaluate: 'function evaluate()\nend\n' })).toBe(
    'evaluate: |\n  function evaluate()\n  end\n',
  );
});
