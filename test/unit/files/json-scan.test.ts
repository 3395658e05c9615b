import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { MoonsieveError } from '../../../src/model/errors.ts';
import { decodeString, type FileBytes, scanValue, skipSpace, skipValue } from '../../../src/yaml/json-scan.ts';

function parses(text: string) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

describe.each([
  ['scanValue', (input: FileBytes, at: number) => scanValue(input, at, 0)],
  ['skipValue', skipValue],
])('%s', (_name, scan) => {
  function scans(text: string) {
    const bytes = Buffer.from(text);
    try {
      return skipSpace(bytes, scan({ file: 'f', bytes }, skipSpace(bytes, 0))) === bytes.length;
    } catch (error) {
      if (error instanceof MoonsieveError) return false;
      throw error;
    }
  }

  it('accepts exactly what JSON.parse accepts, however a document is damaged', () => {
    const pieces = fc.constantFrom(...'{}[]",:\\ \n\t\f\0-+.0123eEutn/é'.split(''), '', '\\u00e9', 'null');
    const property = fc.property(fc.json({ maxDepth: 3 }), fc.nat(), fc.nat(2), pieces, (json, seed, cut, piece) => {
      const at = seed % json.length;
      const damaged = json.slice(0, at) + piece + json.slice(at + cut);
      expect(scans(json)).toBe(true);
      expect(scans(damaged), damaged).toBe(parses(damaged));
    });
    fc.assert(property, { seed: 3, numRuns: 5000 });
  });

  it('says that a document is cut short, wherever it was cut', () => {
    const whole = Buffer.from('{"a": [true, null, -1.5e+3, {}],\n "b\\n": "é\\u00e9"}');
    for (let length = 1; length < whole.length; length++) {
      expect(() => scan({ file: 'f', bytes: whole.subarray(0, length) }, 0)).toThrow(/^f:\d: .* cut short/);
    }
  });
});

it('decodes a string as JSON.parse does, whichever came before it', () => {
  const property = fc.property(fc.oneof(fc.string({ unit: 'binary' }), fc.string({ maxLength: 3 })), (text) => {
    const bytes = Buffer.from(` ${JSON.stringify(text)} `);
    expect(decodeString(bytes, 1, bytes.length - 1)).toBe(text);
  });
  fc.assert(property, { seed: 3, numRuns: 5000 });
});
