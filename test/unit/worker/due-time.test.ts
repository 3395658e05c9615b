import { describe, expect, test } from 'vitest';
import { parseSchedule, type Schedule } from '../../../src/model/schedule.ts';
import { findRunTime, passRun, renewSchedule } from '../../../src/worker/write/action/due-time.ts';

const MINUTE_MS = 60_000;

const parse = (cron: string, timeZone?: string) => parseSchedule(cron, timeZone) as Schedule;

/**
 * Takes a turn every 10 minutes, as workers do, and returns the time of each turn that makes a run. With `resubmits`, each
 * turn has a new generation. No turn is taken while `isDown`.
 */
function listRuns(
  schedule: Schedule,
  from: string,
  hours: number,
  { resubmits = false, isDown = (_time: string): boolean => false } = {},
) {
  const start = Date.parse(from);
  let state = renewSchedule({}, schedule, start * 1000);
  const runs: string[] = [];
  for (let now = start; now < start + hours * 60 * MINUTE_MS; now += 10 * MINUTE_MS) {
    const time = new Date(now).toISOString();
    if (isDown(time)) continue;
    if (resubmits && now > start) state = renewSchedule(state, schedule, (now - MINUTE_MS) * 1000);
    const runTime = findRunTime(state, schedule, now);
    if (runTime === undefined) continue;
    runs.push(time.slice(5, 16));
    const scheduledTime = new Date(runTime).toISOString();
    state = passRun(state, schedule, { id: '', time, scheduledTime, hash: '', outcome: 'Succeeded', items: [] });
  }
  return runs;
}

describe.each([false, true])('with an edit before each turn: %s', (resubmits) => {
  const nightly = parse('30 2 * * *', 'Europe/Berlin');

  test('the night on which 02:30 is skipped has one run, when the clocks change', () => {
    expect(listRuns(nightly, '2027-03-27T00:00Z', 72, { resubmits })).toEqual([
      '03-27T01:30',
      '03-28T01:00',
      '03-29T00:30',
    ]);
  });

  test('the night on which 02:30 comes twice has one run, the first time', () => {
    expect(listRuns(nightly, '2027-10-30T00:00Z', 72, { resubmits })).toEqual([
      '10-30T00:30',
      '10-31T00:30',
      '11-01T01:30',
    ]);
  });

  test('an interval counts from the first submit', () => {
    expect(listRuns(parse('@every 90m'), '2027-10-31T00:00Z', 4, { resubmits })).toEqual([
      '10-31T01:30',
      '10-31T03:00',
    ]);
  });
});

test('a worker that is away at the first 02:30 of that night makes one run, and not another at the second', () => {
  const isDown = (time: string) => time > '2027-10-31T00:10' && time < '2027-10-31T01:10';
  expect(listRuns(parse('30 2 * * *', 'Europe/Berlin'), '2027-10-31T00:00Z', 12, { isDown })).toEqual(['10-31T01:10']);
});

test.each(['0 * * * *', '@every 1h'])(
  'the missed times of %s become one run, and the later ones stay in step',
  (cron) => {
    const isDown = (time: string) => time > '2027-01-01T01:30' && time < '2027-01-01T05:20';
    expect(listRuns(parse(cron), '2027-01-01T00:00Z', 7, { isDown })).toEqual([
      '01-01T01:00',
      '01-01T05:20',
      '01-01T06:00',
    ]);
  },
);

test('a time that has had its run is not due again for a submit that was planned just before it', () => {
  const schedule = parse('0 3 * * *');
  const time = '2027-01-01T03:00:00.000Z';
  const lastRun = { id: '', time, scheduledTime: time, hash: '', outcome: 'Succeeded' as const };
  expect(renewSchedule({ lastRun }, schedule, (Date.parse(time) - 5) * 1000).due).toBe(Date.parse('2027-01-02T03:00Z'));
});
