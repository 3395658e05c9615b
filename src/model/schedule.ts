import { LRUCache } from 'lru-cache';
import { compileCron, parseCron } from './cron.ts';
import { MoonsieveError } from './errors.ts';
import { shorten } from './text.ts';
import { CHANGE_WINDOW_MS, findClockChange, findFirstInstant, findOffset, isTimeZone } from './time-zone.ts';
import type { FieldError } from './validate.ts';

// Validates a schedule, and finds its due times. cron-parser only ever sees UTC, and the rules for a change of the
// clocks are here, so that a due time does not depend on the instant from which it is looked for.

export interface Schedule {
  /** The text as written, but trimmed and without a CRON_TZ= or TZ= prefix. */
  cron: string;
  timeZone: string;
  /** The interval of an `@every` schedule. */
  everyMs?: number;
  suspend?: true;
  startingDeadlineMs?: number;
}

const MAX_LENGTH = 1000;
const ZONE_PREFIX = /^(?:CRON_)?TZ=(\S*)\s*/;
const SPAN = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m|h)/gy;
const UNIT_NANOS: Record<string, number> = { ns: 1, us: 1e3, µs: 1e3, μs: 1e3, ms: 1e6, s: 1e9, m: 60e9, h: 3600e9 };

/** Reads a Go duration as ms. Like a CronJob, it drops any fraction of a second. */
function parseInterval(text: string): number {
  const unsigned = text.replace(/^\+/, '');
  let nanos = 0;
  for (const [, count, unit = ''] of unsigned.matchAll(SPAN)) nanos += Number(count) * (UNIT_NANOS[unit] as number);
  const seconds = Math.floor(Math.round(nanos) / 1e9);
  if (unsigned.replace(SPAN, '') === '' && seconds >= 1 && nanos < 2 ** 63) return seconds * 1000;
  throw new MoonsieveError(
    'Invalid',
    `@every needs a duration from 1s to 292 years, in h, m and s, such as 90m or 168h, but has "${text}"`,
  );
}

function checkTimeZone(field: string, name: string | undefined): FieldError[] {
  if (name === undefined || isTimeZone(name)) return [];
  const message = `unknown time zone "${shorten(name, 80)}": use an IANA name in its exact letter case, such as Europe/Berlin or UTC`;
  return [{ path: [field], message }];
}

/** Validates spec.schedule and spec.timeZone. The zone is UTC unless one is given, and never that of the process. */
export function parseSchedule(text: string, timeZone: string | undefined): Schedule | FieldError[] {
  const errors = checkTimeZone('timeZone', timeZone);
  const refuse = (message: string): FieldError[] => [{ path: ['schedule'], message }, ...errors];
  if (text.length > MAX_LENGTH) return refuse(`must be at most ${MAX_LENGTH} characters long`);
  const [prefix = '', prefixZone] = ZONE_PREFIX.exec(text.trim()) ?? [];
  errors.unshift(...checkTimeZone('schedule', prefixZone));
  if (errors.length === 0 && prefixZone && timeZone && prefixZone !== timeZone) {
    errors.push({ path: ['timeZone'], message: `is ${timeZone}, but the schedule names ${prefixZone}: remove one` });
  }
  const cron = text.trim().slice(prefix.length);
  const schedule: Schedule = { cron, timeZone: timeZone ?? prefixZone ?? 'UTC' };
  try {
    if (/^@every( |$)/.test(cron)) schedule.everyMs = parseInterval(cron.slice('@every '.length));
    else parseCron(cron);
  } catch (error) {
    if (!(error instanceof MoonsieveError)) throw error;
    return refuse(error.message);
  }
  return errors.length > 0 ? errors : schedule;
}

interface Matcher {
  findNextReading: (after: number) => number;
  isEveryHour: boolean;
}

const matchers = new LRUCache<string, Matcher>({
  max: 1000,
  memoMethod: (text) => {
    const cron = parseCron(text);
    const [, hours] = cron;
    return { findNextReading: compileCron(cron), isEveryHour: hours === '*' || hours.length === 24 };
  },
});

/** Each matching reading is due once: when the clocks first show it, or when they jump over it. */
function findNextByClock({ findNextReading }: Matcher, timeZone: string, after: number): number {
  let reading = after + findOffset(timeZone, after);
  for (;;) {
    reading = findNextReading(reading);
    const time = findFirstInstant(timeZone, reading);
    if (time > after) return time;
  }
}

/** Each instant at which the clocks match is due, so a repeated hour has its runs and a skipped hour has none. */
function findNextByRealTime({ findNextReading }: Matcher, timeZone: string, after: number): number {
  let from = after + 1;
  for (;;) {
    const offset = findOffset(timeZone, from);
    const time = findNextReading(from - 1 + offset) - offset;
    const end = Math.min(time, from + CHANGE_WINDOW_MS);
    const change = findClockChange(timeZone, from, end);
    if (change === undefined && end === time) return time;
    // The offset may be another by then, so the search starts again at the change, or shortly before a distant match.
    from = change ?? Math.max(end, time - CHANGE_WINDOW_MS);
  }
}

/**
 * Returns the first due time strictly after `after`, in epoch ms. The due times of `@every` lie whole intervals after
 * `anchor`, and an anchor that is still to come is itself the first. A cron expression ignores the anchor.
 */
export function findNextTime(schedule: Schedule, after: number, anchor = after): number {
  const { cron, timeZone, everyMs } = schedule;
  if (everyMs !== undefined) {
    return anchor > after ? anchor : anchor + (Math.floor((after - anchor) / everyMs) + 1) * everyMs;
  }
  const matcher = matchers.memo(cron);
  return (matcher.isEveryHour ? findNextByRealTime : findNextByClock)(matcher, timeZone, Math.floor(after));
}

/** Given a due time that has passed, returns the last due time that is not after `now`. */
export function findLatestTime(schedule: Schedule, due: number, now: number): number {
  let [latest, limit] = [due, now];
  // No due time lies between `limit` and `now`, and each round at least halves the span from `latest` to `limit`.
  while (findNextTime(schedule, latest, due) <= now) {
    const middle = Math.floor((latest + limit) / 2);
    const next = findNextTime(schedule, middle, due);
    if (next <= now) latest = next;
    else limit = middle;
  }
  return latest;
}
