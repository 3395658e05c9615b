import { expect, test } from 'vitest';
import { planHandOver } from '../../../src/worker/watch/balance.ts';
import { computeGraceMs, computeHandOverGraceMs } from '../../../src/worker/watch/lag.ts';

/** Carries out plans until there is none, and returns the counts and the number of clusters that moved. */
function settle(start: number[]): [number[], number] {
  const counts = [...start];
  const total = counts.reduce((a, b) => a + b, 0);
  for (let moves = 0; moves <= total; moves++) {
    const plans = counts.map((_, position) => planHandOver(counts, position, total));
    const giver = plans.findIndex(Boolean);
    if (giver < 0) return [counts, moves];
    counts[counts.findIndex((count) => count < plans[giver]!.limit)]!++;
    counts[giver]!--;
  }
  throw new Error('the plans never end');
}

test.each([
  [[10, 0], [5, 5], 5],
  [[2, 1], [2, 1], 0],
  [[1, 0, 0], [1, 0, 0], 0],
  [[5, 5, 0], [3, 4, 3], 3],
  [[4, 4, 4, 1], [3, 3, 4, 3], 2],
  [[2000, 2000, 0, 0], [1000, 1000, 1000, 1000], 2000],
])('the watches %j settle at %j in %i moves', (start, end, moves) => {
  expect(settle(start)).toEqual([end, moves]);
});

test('a worker at its share gives nothing away while the counts of the others are out of date', () => {
  expect(planHandOver([4, 4, 0], 0, 10)).toBeUndefined();
});

test.each([
  ['current', {}, 15_000, 15_000],
  ['cheap and behind', { behindMs: 16_000 }, -1000, -1000],
  ['slow and behind', { evaluationMs: 10_000, behindMs: 110_000 }, 10_000, 10_000],
  ['slow and current', { evaluationMs: 10_000 }, 15_000, 20_000],
  ['current, after a run that was held up', { evaluationMs: 2000 }, 15_000, 15_000],
  ['slow, on a short interval', { evaluationMs: 10_000, intervalMs: 1000, behindMs: 21_000 }, -1000, -1000],
  ['slow, with a broken watch', { evaluationMs: 10_000, interruptedMs: 16_000 }, -1000, -1000],
])('the time that a result has left if it is %s', (_, given, grace, graceAtHandOver) => {
  const lag = { behindMs: 0, interruptedMs: 0, evaluationMs: 50, ...given };
  expect([computeGraceMs(lag), computeHandOverGraceMs(lag)]).toEqual([grace, graceAtHandOver]);
});
