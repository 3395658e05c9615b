import { expect, test } from 'vitest';
import { buildTrend, findOutdatedSamples, type TrendSample } from '../../../src/model/trend.ts';

const [MINUTE, DAY] = [60_000, 86_400_000];

test('two months of samples, one a minute, leave at most 272, which reach back 30 days', () => {
  let [times, most] = [[] as number[], 0];
  const end = 60 * DAY;
  for (let now = 0; now <= end; now += now < end - 2 * DAY ? 31 * MINUTE : MINUTE) {
    const outdated = findOutdatedSamples([...times, now], now);
    times = [...times, now].filter((time) => !outdated.includes(time));
    most = Math.max(most, times.length);
  }
  expect(most).toBeLessThanOrEqual(272);
  expect(Math.round((end - (times[0] ?? 0)) / DAY)).toBe(30);
  expect(times.filter((time) => time > (times.at(-1) ?? 0) - 60 * MINUTE)).toHaveLength(60);
});

const sample = (time: number, fields: Partial<TrendSample> = {}): TrendSample => ({
  time,
  unbrokenSince: 0,
  breaksAt: time + 3,
  findings: [0, 0, 0, 7, 0],
  rows: [
    ['', 'shop', [0, 0, 0, 1, 0]],
    ['billing', 'shop', [0, 0, 0, 2, 0]],
    ['', 'billing', [0, 0, 0, 4, 0]],
  ],
  gaps: [
    { definedIn: '', count: 1 },
    { definedIn: 'billing', count: 2 },
    { definedIn: '', reach: ['bill*'], count: 4 },
  ],
  ...fields,
});

test.each([
  [{}, 7],
  [{ namespaces: ['shop'] }, 3],
  [{ namespaces: ['shop'], definitionNamespaces: ['shop'] }, 1],
])('the filter %j counts %i findings and gaps', (filter, count) => {
  expect(buildTrend([sample(1)], filter, 2).points).toMatchObject([
    { findingsBySeverity: { high: count }, gaps: count },
  ]);
});

test('a pause, a damaged sample and a sample that lacks the namespace each leave a break, and never a zero', () => {
  const later = { unbrokenSince: 10 };
  const samples = [
    sample(1),
    sample(2),
    sample(10, later),
    undefined,
    sample(12, later),
    sample(13, { ...later, isCut: true, rows: [] }),
    sample(14, later),
  ];
  const { points, hasStopped } = buildTrend(samples, { namespaces: ['shop'] }, 15);
  expect(points.map(({ time, followsBreak }) => [Date.parse(time), followsBreak])).toEqual([
    [1, undefined],
    [2, undefined],
    [10, true],
    [12, true],
    [14, true],
  ]);
  expect([hasStopped, buildTrend(samples, {}, 18).hasStopped]).toEqual([false, true]);
});
