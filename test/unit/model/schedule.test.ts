import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { findLatestTime, findNextTime, parseSchedule, type Schedule } from '../../../src/model/schedule.ts';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

function parse(text: string, timeZone?: string): Schedule {
  const schedule = parseSchedule(text, timeZone);
  if (Array.isArray(schedule)) throw new Error(JSON.stringify(schedule));
  return schedule;
}

/** Expects these due times, and no other, to follow `after`. All are in UTC. */
function expectTimes(schedule: Schedule, after: string, times: string): void {
  let time = Date.parse(`${after}Z`);
  const found = times.split(' ').map(() => {
    time = findNextTime(schedule, time);
    return new Date(time).toISOString().replace(':00.000Z', '');
  });
  expect(found.join(' ')).toBe(times);
}

afterEach(() => vi.unstubAllEnvs());

describe('parseSchedule', () => {
  test.each([
    [' 0 3 * * 0\n', undefined, { cron: '0 3 * * 0', timeZone: 'UTC' }],
    ['@daily', 'Asia/Kolkata', { cron: '@daily', timeZone: 'Asia/Kolkata' }],
    ['CRON_TZ=Europe/Kyiv  0 3 * * *', undefined, { cron: '0 3 * * *', timeZone: 'Europe/Kyiv' }],
    ['TZ=US/Eastern @weekly', 'US/Eastern', { cron: '@weekly', timeZone: 'US/Eastern' }],
    ['TZ=Etc/GMT+5 @every 1h30m', undefined, { cron: '@every 1h30m', timeZone: 'Etc/GMT+5', everyMs: 90 * MINUTE }],
    ['@every 4.1m', undefined, { cron: '@every 4.1m', timeZone: 'UTC', everyMs: 246_000 }],
    ['@every 1500ms', undefined, { cron: '@every 1500ms', timeZone: 'UTC', everyMs: 1000 }],
  ])('accepts %j in %s', (text, timeZone, schedule) => {
    expect(parseSchedule(text, timeZone)).toStrictEqual(schedule);
  });

  test.each([
    [['', ' \t', 'TZ=UTC'], /must have 5 fields .* has none/],
    [['* * * *', '0 0 3 * * *', 'daily'], /must have 5 fields .* has [146]$/],
    [['60 * * * *', '0-60 * * * *', 'mon * * * *'], /minute ".*" must be from 0 to 59/],
    [['0 24 * * *'], /hour "24" must be from 0 to 23/],
    [['0 0 0 * *', '0 0 32 * *'], /day of month ".*" must be from 1 to 31/],
    [['0 0 * 13 *', '0 0 * mon *'], /month ".*" must be from 1 to 12, or one of jan,/],
    [['0 0 * * 8'], /day of week "8" must be from 0 to 7, or one of sun,/],
    [['0 0 L * *', '0 0 15W * *', '0 0 * * 5L', '0 0 * * 1#2', 'H * * * *', '0 0 * * FRIL'], /without L, W, # or H/],
    [['-1 * * * *', '1-2-3 * * * *', '*/2/2 * * * *', '*-5 * * * *', '1.5 * * * *'], /must be \*, a value/],
    [['*/0 * * * *'], /step .* must be at least 1/],
    [['0 22-2 * * *', '0 0 * * sat-sun'], /runs backwards/],
    [[', * * * *'], /has no value/],
    [['@reboot', '@minutely', '@weekdays', '@DAILY', '@daily 3'], /is not one of @yearly, /],
    [['@every', '@every 999ms', '@every 0', '@every -1h', '@every 1d', '@every 1h 5m'], /needs a duration from 1s/],
    [['@every 60', '@every x1h', '@every 9999999h'], /needs a duration from 1s/],
    [['0 0 30 2 *', '0 0 31 2,apr ?', '0 0 30 2 */1'], /would never run/],
    [['TZ= @daily', 'CRON_TZ=Local @daily', 'TZ=IST @daily'], /unknown time zone/],
    [[`${'1,'.repeat(1e6)}1 * * * *`], /at most 1000 characters/],
  ])('refuses bad text (%#)', (texts, message) => {
    for (const text of texts) {
      expect(parseSchedule(text, undefined)).toEqual([{ path: ['schedule'], message: expect.stringMatching(message) }]);
    }
  });

  test.each(['', ' ', 'Local', 'Mars/Base', 'IST', 'CST', 'PST', '+05:00', 'europe/berlin', 'Factory', 'constructor'])(
    'refuses the zone %j',
    (zone) => {
      expect(parseSchedule('@daily', zone)).toEqual([{ path: ['timeZone'], message: expect.stringContaining('IANA') }]);
    },
  );

  test('refuses two zones that differ, and reports a fault in each field', () => {
    expect(parseSchedule('TZ=Asia/Tokyo @daily', 'UTC')).toEqual([
      { path: ['timeZone'], message: 'is UTC, but the schedule names Asia/Tokyo: remove one' },
    ]);
    expect(parseSchedule('', 'Local')).toMatchObject([{ path: ['schedule'] }, { path: ['timeZone'] }]);
  });
});

describe('findNextTime', () => {
  // 1 January 2027 is a Friday.
  test.each([
    ['@yearly', '2028-01-01T00:00'],
    ['@annually', '2028-01-01T00:00'],
    ['@monthly', '2027-02-01T00:00'],
    ['@weekly', '2027-01-03T00:00'],
    ['@daily', '2027-01-02T00:00'],
    ['@midnight', '2027-01-02T00:00'],
    ['@hourly', '2027-01-01T01:00'],
    ['5/25 ? * * *', '2027-01-01T00:05 2027-01-01T00:30 2027-01-01T00:55 2027-01-01T01:05'],
    ['1-2,2,,+03 * * * *', '2027-01-01T00:01 2027-01-01T00:02 2027-01-01T00:03 2027-01-01T01:01'],
    ['*/90 * * * *', '2027-01-01T01:00 2027-01-01T02:00'],
    ['0 0 ? fEb-Mar MON', '2027-02-01T00:00 2027-02-08T00:00'],
    ['0 0 * * 0,6-7', '2027-01-02T00:00 2027-01-03T00:00 2027-01-09T00:00'],
    ['0 0 * * 1/2', '2027-01-04T00:00 2027-01-06T00:00 2027-01-08T00:00 2027-01-11T00:00'],
    ['0 0 5 * mon', '2027-01-04T00:00 2027-01-05T00:00 2027-01-11T00:00'],
    ['0 0 */2 * mon', '2027-01-03T00:00 2027-01-04T00:00 2027-01-05T00:00'],
    ['0 0 1-31 * mon', '2027-01-02T00:00'],
    ['0 0 */1 * mon', '2027-01-04T00:00 2027-01-11T00:00'],
    ['0 0 5 * 1,*', '2027-01-05T00:00 2027-02-05T00:00'],
    ['0 0 30 2 mon', '2027-02-01T00:00 2027-02-08T00:00'],
    ['0 0 29 2 *', '2028-02-29T00:00 2032-02-29T00:00'],
  ])('reads %s as a CronJob does', (text, times) => expectTimes(parse(text), '2027-01-01T00:00', times));

  test('waits eight years for a leap day', () => {
    expectTimes(parse('0 * 29 2 *', 'Europe/Berlin'), '2096-03-01T00:00', '2104-02-28T23:00');
  });

  describe.each(['UTC', 'America/Los_Angeles', 'Australia/Lord_Howe'])('in a process whose zone is %s', (own) => {
    test.each([
      // A skipped time runs when the clocks change.
      ['30 2 * * *', 'Europe/Berlin', '2027-03-27T01:30', '2027-03-28T01:00 2027-03-29T00:30'],
      ['0,30 2,3 * * *', 'Europe/Berlin', '2027-03-28T00:00', '2027-03-28T01:00 2027-03-28T01:30 2027-03-29T00:00'],
      ['30 2 * * *', 'America/New_York', '2027-03-13T07:30', '2027-03-14T07:00 2027-03-15T06:30'],
      ['15 2 * * *', 'Australia/Lord_Howe', '2027-10-02T00:00', '2027-10-02T15:30 2027-10-03T15:15'],
      ['@weekly', 'America/Santiago', '2027-09-01T00:00', '2027-09-05T04:00 2027-09-12T03:00'],
      ['0 12 * * *', 'Pacific/Apia', '2011-12-29T22:00', '2011-12-30T10:00 2011-12-30T22:00'],
      // A repeated time runs the first time.
      ['30 2 * * *', 'Europe/Berlin', '2027-10-31T00:10', '2027-10-31T00:30 2027-11-01T01:30'],
      ['30 2 * * *', 'Europe/Berlin', '2027-10-31T01:10', '2027-11-01T01:30'],
      ['30 1 * * *', 'America/New_York', '2027-11-06T05:30', '2027-11-07T05:30 2027-11-08T06:30'],
      ['30 1 * * *', 'America/New_York', '2027-11-07T06:00', '2027-11-08T06:30'],
      ['45 1 * * *', 'Australia/Lord_Howe', '2027-04-03T00:00', '2027-04-03T14:45 2027-04-04T15:15'],
      ['30 23 * * *', 'America/Santiago', '2027-04-03T12:00', '2027-04-04T02:30 2027-04-05T03:30'],
      // A schedule for every hour runs by real time.
      ['30 * * * *', 'Europe/Berlin', '2027-03-28T00:00', '2027-03-28T00:30 2027-03-28T01:30 2027-03-28T02:30'],
      ['30 */1 * * *', 'Europe/Berlin', '2027-10-31T00:00', '2027-10-31T00:30 2027-10-31T01:30 2027-10-31T02:30'],
      ['@daily', 'Asia/Kathmandu', '2027-03-14T00:00', '2027-03-14T18:15'],
      ['30 2 * * *', undefined, '2027-03-14T00:00', '2027-03-14T02:30'],
    ])('runs %s in %s after %s', (text, zone, after, times) => {
      vi.stubEnv('TZ', own);
      expectTimes(parse(text, zone), after, times);
    });
  });

  test('counts @every from its anchor', () => {
    const schedule = parse('@every 1h');
    expect(findNextTime(schedule, 7)).toBe(7 + HOUR);
    expect(findNextTime(schedule, 7 + 3 * HOUR - 1, 7)).toBe(7 + 3 * HOUR);
    expect(findNextTime(schedule, 7 + 3 * HOUR, 7)).toBe(7 + 4 * HOUR);
    expect(findNextTime(schedule, 7, 5 * HOUR)).toBe(5 * HOUR);
  });
});

test.each([
  ['* * * * *', '2047-06-01T12:34:00Z'],
  ['0 0 29 2 *', '2044-02-29T00:00:00Z'],
  ['@every 1s', '2047-06-01T12:34:56Z'],
])('findLatestTime passes over years of %s', (text, latest) => {
  const [due, now] = [Date.parse('2028-02-29T00:00Z'), Date.parse('2047-06-01T12:34:56.789Z')];
  expect(findLatestTime(parse(text), due, now)).toBe(Date.parse(latest));
  expect(findLatestTime(parse(text), due, due)).toBe(due);
});

describe.each([
  ['Europe/Berlin', '2027-03-28T01:00Z'],
  ['Europe/Berlin', '2027-10-31T01:00Z'],
  ['America/New_York', '2027-03-14T07:00Z'],
  ['America/New_York', '2027-11-07T06:00Z'],
  ['Australia/Lord_Howe', '2027-04-03T15:00Z'],
  ['Australia/Lord_Howe', '2027-10-02T15:30Z'],
  ['America/Santiago', '2027-04-04T03:00Z'],
  ['America/Santiago', '2027-09-05T04:00Z'],
  ['Antarctica/Troll', '2027-10-31T01:00Z'],
  ['Asia/Kathmandu', '1985-12-31T18:30Z'],
])('around the change in %s at %s', (timeZone, changeText) => {
  const change = Date.parse(changeText);
  const [start, end] = [change - 4 * DAY, change + 2 * DAY];
  type Fields = (number[] | undefined)[];

  function matches([minutes, hours, days, months, weekdays]: Fields, reading: number): boolean {
    const date = new Date(reading);
    const has = (values: number[] | undefined, value: number) => values?.includes(value) ?? true;
    const [day, weekday] = [has(days, date.getUTCDate()), has(weekdays, date.getUTCDay())];
    const isDay = has(months, date.getUTCMonth() + 1) && (days && weekdays ? day || weekday : day && weekday);
    return isDay && has(hours, date.getUTCHours()) && has(minutes, date.getUTCMinutes());
  }

  /** Looks at the clock every minute, and remembers the highest reading so far. */
  function watchClock(fields: Fields, readings: number[]): number[] {
    let highest = (readings[0] as number) - MINUTE;
    return readings.flatMap((reading, index) => {
      let isDue = !fields[1] && matches(fields, reading);
      for (; fields[1] && highest < reading; highest += MINUTE) isDue ||= matches(fields, highest + MINUTE);
      return isDue ? [start + index * MINUTE] : [];
    });
  }

  test('due times are those found by watching the clock', () => {
    const format = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'short' });
    const read = (time: number) => Date.parse(`${format.format(time).replace(' ', 'T')}Z`);
    const readings = Array.from({ length: (end - start) / MINUTE + 1 }, (_, index) => read(start + index * MINUTE));
    expect(read(change) - read(change - MINUTE)).not.toBe(MINUTE);

    const field = (freq: number, ...values: number[]) =>
      fc.option(fc.subarray(values, { minLength: 1 }), { nil: undefined, freq });
    const anyFields = fc.tuple(
      field(6, 0, 1, 10, 15, 29, 30, 45, 59),
      field(3, 0, 1, 2, 3, 12, 23),
      field(2, 1, 3, 4, 5, 7, 14, 28, 31),
      field(2, 1, 3, 4, 9, 10, 11),
      field(2, 0, 1, 3, 6),
    );
    const anyInstant = fc
      .tuple(fc.oneof(fc.integer({ min: -130, max: 130 }), fc.integer({ min: -5000, max: 2000 })), fc.nat(2))
      .map(([minutes, ms]) => change + minutes * MINUTE + ms - 1);
    const anyInstants = fc.array(anyInstant, { minLength: 5, maxLength: 5 });
    const property = fc.property(anyFields, anyInstants, (fields, instants) => {
      const schedule = parseSchedule(fields.map((values) => values ?? '*').join(' '), timeZone);
      const times = watchClock(fields, readings);
      if (Array.isArray(schedule)) return expect(times).toEqual([]);
      for (const instant of [change - 1, change, ...instants]) {
        const next = Math.min(findNextTime(schedule, instant), end + 1);
        expect(next).toBe(times.find((time) => time > instant) ?? end + 1);
        const passed = times.filter((time) => time <= instant);
        if (passed[0]) expect(findLatestTime(schedule, passed[0], instant)).toBe(passed.at(-1));
      }
    });
    fc.assert(property, { seed: change / MINUTE, numRuns: 40 });
  });
});
