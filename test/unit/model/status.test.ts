import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { buildResult } from '../../../src/model/build-result.ts';
import { createEvents, diffMatches } from '../../../src/model/change-events.ts';
import { objectKey, sortByObject } from '../../../src/model/object.ts';
import type { Match, Outcome, Result } from '../../../src/model/result.ts';

const subject = { name: 'x', kind: 'Selection', cluster: { name: 'prod' }, hash: 'h1' };
const pod = (name: string, fields = {}): Match => ({ apiVersion: 'v1', kind: 'Pod', name, ...fields });
const found = (matches: Match[], undecided: Match[] = []): Outcome => ({
  answer: { matches },
  errors: [],
  counts: { listed: 9, matched: matches.length, errors: undecided.length },
  undecided: undecided.map(objectKey),
});
const forbidden: Outcome = { reason: 'Forbidden', message: 'no' };

describe('settle', () => {
  test('a first failure has no matches, not even an empty list', () => {
    expect(buildResult(subject, forbidden)).toEqual({
      ...subject,
      status: 'Failed',
      reason: 'Forbidden',
      failureMessage: 'no',
      errors: [],
    });
  });

  test('failures keep the last good answer, marked stale, with the hash that gave it', () => {
    const good = buildResult(subject, found([pod('a')]));
    const edited = { ...subject, hash: 'h2' };
    expect(buildResult(edited, forbidden, buildResult(edited, forbidden, good))).toMatchObject({
      status: 'Failed',
      stale: true,
      matches: [pod('a')],
      resultHash: good.resultHash,
      hash: 'h2',
      observedHash: 'h1',
    });
  });

  test('a skipped object keeps its last verdict, and the result is partial', () => {
    const before = buildResult(subject, found([pod('a'), pod('b')]));
    const result = buildResult(subject, found([pod('c')], [pod('a'), pod('d')]), before);
    expect(result).toMatchObject({ partial: true, matches: [pod('a'), pod('c')], counts: { matched: 2, errors: 2 } });
  });
});

describe('changes', () => {
  test('a new uid is no change, and a new message is', () => {
    const diff = diffMatches([pod('a', { uid: '1' }), pod('b')], [pod('a', { uid: '2' }), pod('b', { message: 'm' })]);
    expect(diff).toEqual({ added: [], removed: [], changed: [pod('b', { message: 'm' })] });
  });

  test('replaying the events of any runs gives the last good matches', () => {
    const match = fc.record({ name: fc.constantFrom('a', 'b', 'c', 'd'), message: fc.constantFrom('m', 'n') });
    const good = fc
      .uniqueArray(match, { selector: ({ name }) => name })
      .map((all) => found(sortByObject(all.map(({ name, message }) => pod(name, { message })))));
    fc.assert(
      fc.property(fc.array(fc.oneof(good, fc.constant(forbidden))), (outcomes) => {
        const replayed = new Map<string, Match>();
        let previous: Result | undefined;
        for (const outcome of outcomes) {
          const result = buildResult(subject, outcome, previous);
          const events = createEvents(previous, result, diffMatches(previous?.matches ?? [], result.matches ?? []));
          for (const { added, changed, removed } of events) {
            for (const it of [...added, ...changed]) replayed.set(it.name, it);
            for (const it of removed) replayed.delete(it.name);
          }
          if (result.status === previous?.status && result.resultHash === previous.resultHash)
            expect(events).toEqual([]);
          expect(sortByObject(replayed.values())).toEqual(result.matches ?? []);
          previous = result;
        }
      }),
      { seed: 1, numRuns: 200 },
    );
  });
});
