import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findUnpaired, matchesPattern } from '../../../../src/tester/suites/comparison.ts';

const fields = { name: fc.constantFrom('a', 'b', 'c'), message: fc.constantFrom('x', 'y') };

function mostPairs([pattern, ...rest]: object[], items: object[]): number {
  if (!pattern) return 0;
  const taking = items.map((item, at) =>
    matchesPattern(pattern, item) ? 1 + mostPairs(rest, items.toSpliced(at, 1)) : 0,
  );
  return Math.max(mostPairs(rest, items), ...taking);
}

test('as many pairs are found as by trying every assignment', () => {
  const patterns = fc.array(fc.record(fields, { requiredKeys: [] }), { maxLength: 5 });
  const property = fc.property(patterns, fc.array(fc.record(fields), { maxLength: 5 }), (wanted, items) => {
    const { missing, extra } = findUnpaired(wanted, items);
    const pairs = mostPairs(wanted, items);
    expect([missing.length, extra.length]).toEqual([wanted.length - pairs, items.length - pairs]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
