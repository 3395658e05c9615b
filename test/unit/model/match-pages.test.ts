import { createHash } from 'node:crypto';
import canonicalize from 'canonicalize';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { hashAnswer } from '../../../src/model/hash.ts';
import { splitIntoPages } from '../../../src/model/match-pages.ts';
import { sortByObject } from '../../../src/model/object.ts';
import type { Match } from '../../../src/model/result.ts';

const pod = (index: number, length: number): Match => ({
  apiVersion: 'v1',
  kind: 'Pod',
  name: `pod-${index}`,
  message: 'é'.repeat(length),
});

test('after any series of changes, the pages and the hash are those of the same matches seen for the first time', () => {
  const change = fc.tuple(fc.nat(60), fc.constantFrom(0, 1, 3000, 20_000));
  const property = fc.property(fc.array(fc.tuple(fc.array(change), fc.boolean())), (steps) => {
    const current = new Map<number, Match>();
    for (const [changes, isClassified] of steps) {
      for (const [index, length] of changes) {
        if (length > 0) current.set(index, pod(index, length));
        else current.delete(index);
      }
      const matches = sortByObject(current.values());
      const answer = { matches, ...(isClassified && { classification: { matching: true, labels: {} } }) };
      expect(hashAnswer(answer)).toBe(createHash('sha256').update(canonicalize(answer)!).digest('base64'));
      expect(splitIntoPages(matches)).toEqual(splitIntoPages(structuredClone(matches)));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test('a change to one match leaves the other pages as the very objects that they were', () => {
  const matches = sortByObject(Array.from({ length: 5000 }, (_, index) => pod(index, 40)));
  const before = splitIntoPages(matches);
  const after = splitIntoPages(matches.toSpliced(2500, 1));
  expect(before.length).toBeGreaterThan(20);
  expect(after.filter((page) => !before.includes(page))).toHaveLength(1);
});
