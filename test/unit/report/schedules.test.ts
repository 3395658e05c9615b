import { expect, test } from 'vitest';
import { findGap } from '../../../src/model/gaps.ts';
import { BoundedResults } from '../../../src/report/bounded-results.ts';
import { STATUS_FORMATS } from '../../../src/report/formats.ts';
import { HISTORY_FORMATS } from '../../../src/report/history.ts';
import { narrowToNamespace } from '../../../src/report/namespace.ts';

const now = new Date('2027-01-01T00:00:00Z');
const [SELECTED, RAN, NEXT] = ['2026-12-31T23:59:00Z', '2026-12-27T03:00:00Z', '2027-01-03T03:00:00Z'];

const toWaiting = (length: number, namespace = 'shop') =>
  Array.from({ length }, (_, at) => ({ kind: 'Job', namespace, name: `job-${at}`, since: RAN, until: NEXT }));

const toResult = (waitingCount: number | undefined, fields: object = {}): any => ({
  kind: 'Action',
  name: 'x',
  cluster: { name: 'prod' },
  status: 'Provisioned',
  errors: [],
  lastSuccessTime: SELECTED,
  conditions: [{ status: 'True', reason: 'ActionDone', lastTransitionTime: RAN }],
  result: { items: [] },
  schedule: { cron: '0 3 * * 0', timeZone: 'UTC', lastRunTime: RAN, nextRunTime: NEXT, waitingCount },
  ...fields,
});

const format = (name: keyof typeof STATUS_FORMATS, results: any[], view: 'details' | 'overview' = 'details') =>
  STATUS_FORMATS[name].format(results, view, { now });

test.each(['table', 'markdown', 'html'] as const)(
  '%s says that the list is cut, and dates no run by a selection',
  (name) => {
    const text = format(name, [toResult(1200, { waiting: toWaiting(1000), overdue: true })]);
    expect(text).toContain('Not listed: 200 more waiting objects');
    expect(text).toContain('1200 (overdue)');
    expect(text).toContain(`${RAN} (4d21h ago): nothing to write`);
    expect(text).not.toContain(SELECTED);
  },
);

test.each([
  [3, 'shop', 'Waiting: 2 in'],
  [3, 'other', 'Waiting: 0 in'],
  [1200, 'shop', 'Waiting: at least 2 in'],
  [1200, 'other', 'Waiting: unknown in'],
])('of %d that wait and 3 that are listed, -n %s gives "%s"', (count, namespace, expected) => {
  const result = toResult(count, { waiting: [...toWaiting(2), ...toWaiting(1, 'batch')] });
  expect(format('table', [narrowToNamespace(result, namespace)])).toContain(expected);
});

test('a large fleet has one row for an Action, whose count names the clusters that it lacks', () => {
  const results = Array.from({ length: 60 }, (_, at) =>
    toResult(at < 2 ? undefined : 1, { cluster: { name: `c${at}` } }),
  );
  expect(format('table', results, 'overview')).toMatch(/Action\/x +60 clusters .* 58, and unknown on 2 clusters\n/);
});

test('a report holds a bounded number of waiting objects, and counts the others', () => {
  const bounded = new BoundedResults();
  const waiting = toWaiting(1000);
  for (let at = 0; at < 100; at++) bounded.add(toResult(1000, { waiting }));
  expect(bounded.results.flatMap((result) => result.waiting).length).toBeLessThan(25_000);
  expect(format('table', bounded.results.slice(-1))).toContain('Not listed: 980 more');
});

test.each([
  [2, 'Its last run failed with Forbidden: no.'],
  [undefined, 'Forbidden: no. Its selection fails, so no run can write, and what waits is unknown.'],
])('the gap of a failed Action with %s waiting says what failed', (count, message) => {
  expect(findGap(toResult(count, { status: 'Failed', reason: 'Forbidden', failureMessage: 'no' }))?.message).toBe(
    message,
  );
});

test("a history keeps users' text as text, and says that a run was late", () => {
  const message = '=1+1\n::error \u001b[2J';
  const items = [{ kind: 'Job', name: 'a', outcome: 'Failed', message }];
  const failure = { outcome: 'Failed', reason: 'LuaError', failureMessage: message };
  const run: any = { id: '1', cluster: { name: 'prod' }, time: NEXT, scheduledTime: RAN, ...failure, items };
  for (const formatRuns of Object.values(HISTORY_FORMATS)) {
    expect(formatRuns([run])).toContain(String.raw`=1+1\n::error \u001b[2J`);
  }
  expect(HISTORY_FORMATS.csv([run])).toContain(`LuaError,'=1+1`);
  expect(HISTORY_FORMATS.table([run])).toContain(`1 failed (due at ${RAN})`);
});
