import { expect, test } from 'vitest';
import { formatRelative } from '../../../src/console/format.ts';
import { type Cell, describeCell, listTotalCells } from '../../../src/console/totals.ts';
import { layOutTrend } from '../../../src/console/trend.ts';
import { createTotal } from '../../../src/server/totals.ts';

test.each<[Cell, string]>([
  [null, 'no result'],
  [{}, 'no answer'],
  [{ findings: 0 }, 'no findings'],
  [{ findings: 0, idle: true }, 'no object to judge'],
  [{ findings: 1200 }, '1,200 findings'],
  [{ state: 'Pending' }, 'pending, no current answer'],
  [{ findings: 0, state: 'Overdue' }, 'overdue, no current answer'],
  [{ findings: 1, state: 'Failed' }, 'failed, 1 finding in an old answer'],
  [{ findings: 0, state: 'Partial' }, 'partial, some objects were not judged'],
])('the cell %j reads as "%s"', (cell, text) => {
  expect(describeCell(cell)).toBe(text);
});

test('a CSV has a 0 only for a whole and current answer', () => {
  const clean = { ...createTotal(), results: 2, answered: 2 };
  expect(listTotalCells(clean).join()).toBe('0,0,0,0,0,0,0,2,0,0,0,0');
  expect(listTotalCells({ ...clean, gaps: { ...clean.gaps, Overdue: 1 } }).join()).toBe(',,,,,,,2,0,1,0,0');
});

test.each([
  ['2030-01-10T11:59:58Z', 'now'],
  ['2030-01-10T11:58:01Z', '1 min ago'],
  ['2030-01-10T15:30:00Z', 'in 3 h'],
  ['2030-01-01T12:00:00Z', '9 d ago'],
])('%s is "%s" at noon on the 10th', (time, text) => {
  expect(formatRelative(time, '2030-01-10T12:00:00Z')).toBe(text);
});

const point = (hour: number, high: number, followsBreak?: true) => ({
  time: new Date(hour * 3_600_000).toISOString(),
  findingsBySeverity: { critical: 0, high, medium: 0, low: 100, info: 0 },
  gaps: 0,
  followsBreak,
});

test('the chart places points by their time, counts only its severities, and breaks where nothing is known', () => {
  const { stretches, ceiling } = layOutTrend([point(0, 5), point(1, 17), point(4, 3, true)], ['high']);
  expect(stretches.map((stretch) => stretch.map(({ x, findings }) => `${findings} at ${x}`))).toEqual([
    ['5 at 0', '17 at 25'],
    ['3 at 100'],
  ]);
  expect(ceiling).toBe(20);
});

test('a single point without findings stands in the middle of an axis that has a height', () => {
  expect(layOutTrend([point(0, 0)], ['high'])).toMatchObject({ stretches: [[{ x: 50 }]], ceiling: 2 });
});
