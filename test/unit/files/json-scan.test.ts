import fc from 'fast-check';
import { expect, it } from 'vitest';
import { MoonsieveError } from '../../../src/model/errors.ts';
import { scanValue, skipSpace } from '../../../src/yaml/json-scan.ts';

function scans(text: string) {
  const bytes = Buffer.from(text);
  try {
    return skipSpace(bytes, scanValue({ file: 'f', bytes }, skipSpace(bytes, 0), 0)) === bytes.length;
  } catch (error) {
    if (error instanceof MoonsieveError) return false;
    throw error;
  }
}

function parses(text: string) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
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
    expect(() => scanValue({ file: 'f', bytes: whole.subarray(0, length) }, 0, 0)).toThrow(/^f:\d: .* cut short/);
  }
});
