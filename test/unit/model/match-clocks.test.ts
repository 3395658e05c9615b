import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { advanceClocks, hasWaited, listWaiting, type MatchClocks } from '../../../src/model/match-clocks.ts';
import { findNextTime } from '../../../src/model/schedule.ts';

const LIMITS = { changedMs: 30, unchangedMs: 100, afterExceptionMs: 30 };

/** `a1` is the object with the UID `a` in its version 1. */
const toObjects = (text: string) =>
  (text.match(/\w\d/g) ?? []).map(([uid = '', resourceVersion]) => ({
    match: { apiVersion: 'v1', kind: 'ConfigMap', name: 'same', uid },
    resourceVersion,
  }));

interface Step {
  at: number;
  until?: number;
  matches: string;
  run?: number;
  hash?: string;
}

const advance = (
  clocks: MatchClocks | undefined,
  { at, until = at, matches, run, hash = 'h' }: Step,
  limits = LIMITS,
) =>
  advanceClocks(
    clocks,
    {
      hash,
      began: at,
      ended: until,
      matches: toObjects(matches),
      run: run ? { time: run, includes: () => true } : undefined,
    },
    limits,
  );

describe('the clock of an object that was first seen at 10', () => {
  test.each<[string, Step[], number, number]>([
    [
      'runs on while it matches, even if it changes',
      [
        { at: 20, matches: 'a2' },
        { at: 40, matches: 'a3', run: 40 },
      ],
      10,
      2,
    ],
    [
      'starts again after it was seen not to match',
      [
        { at: 20, matches: '' },
        { at: 30, matches: 'a1' },
      ],
      30,
      0,
    ],
    ['starts again after an edit', [{ at: 20, matches: 'a1', hash: 'edited' }], 20, 0],
    ['outlasts a short gap if it is unchanged', [{ at: 110, matches: 'a1' }], 10, 1],
    ['starts again after that gap if it has changed', [{ at: 110, matches: 'a2' }], 110, 0],
    ['starts again after a long gap', [{ at: 111, matches: 'a1' }], 111, 0],
    [
      'takes a stalled selection for a gap',
      [
        { at: 20, until: 39, matches: 'a1' },
        { at: 40, until: 51, matches: 'a2' },
      ],
      51,
      0,
    ],
    [
      'counts a run once that is begun twice',
      [
        { at: 20, matches: 'a1', run: 20 },
        { at: 25, matches: 'a1', run: 20 },
      ],
      10,
      2,
    ],
  ])('%s', (_, steps, since, runs) => {
    const first = advance(undefined, { at: 10, matches: 'a1', run: 10 });
    expect(steps.reduce((clocks, step) => advance(clocks, step), first).byUid.a).toMatchObject({ since, runs });
  });

  test('is not that of its replacement, and only a gap counts as a restart', () => {
    const first = advance(undefined, { at: 10, matches: 'a1 c1' });
    const replaced = advance(first, { at: 50, matches: 'b1 c2' });
    expect(replaced.byUid).toEqual({
      b: { since: 50, runs: 0, version: '1' },
      c: { since: 50, runs: 0, version: '2', restarted: true },
    });
    expect(replaced.lastGap).toEqual([10, 50]);
  });
});

test('an object is written to in exactly the run that `until` foretells', () => {
  const schedules = fc.constantFrom(
    { cron: '@every 7m', timeZone: 'UTC', everyMs: 420_000 },
    { cron: '0,5 */3 * * *', timeZone: 'Europe/Berlin' },
  );
  const rules = fc.record(
    { matchedForMs: fc.integer({ min: 1, max: 20_000_000 }), occurrenceThreshold: fc.integer({ min: 2, max: 5 }) },
    { requiredKeys: [] },
  );
  const endless = { changedMs: Infinity, unchangedMs: Infinity, afterExceptionMs: Infinity };
  fc.assert(
    fc.property(schedules, rules, fc.nat(86_400_000), (schedule, wait, offset) => {
      const start = Date.parse('2027-03-27T12:00:00Z') + offset;
      const due = findNextTime(schedule, start);
      let clocks = advance(undefined, { at: start, matches: 'a1' }, endless);
      const [waiting] = listWaiting(toObjects('a1'), clocks, wait, { schedule, due });
      for (let time = due, runs = 1; ; time = findNextTime(schedule, time, due), runs++) {
        clocks = advance(clocks, { at: time, matches: 'a1', run: time }, endless);
        const isRipe = time - start >= (wait.matchedForMs ?? 0) && runs >= (wait.occurrenceThreshold ?? 1);
        expect(hasWaited(clocks.byUid.a, wait, time)).toBe(isRipe);
        if (!isRipe) continue;
        expect(waiting?.until).toBe(new Date(time).toISOString());
        return;
      }
    }),
    { seed: 1, numRuns: 200 },
  );
});
