import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseExactJson, stringifyExactJson } from '../../../src/model/exact-json.ts';

test('only an integer beyond 2^53 is a bigint', () => {
  expect(
    parseExactJson('[9007199254740991, -9007199254740993, 1e21, 0.12345678901234567, "9007199254740993"]'),
  ).toEqual([9007199254740991, -9007199254740993n, 1e21, 0.12345678901234566, '9007199254740993']);
});

test('any key and text survives beside a long integer', () => {
  const pieces = ['"', '5n', ':', '[', '}', ',', '\\', '\u2028', '9007199254740993', '__proto__', 'isLosslessNumber'];
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 4 }).map((parts) => parts.join(''));
  const survives = fc.property(text, text, (key, value) => {
    const json = `[${JSON.stringify({ [key]: value })},9007199254740993]`;
    expect(stringifyExactJson(parseExactJson(json))).toBe(json);
  });
  fc.assert(survives, { seed: 1, numRuns: 2000 });
});
