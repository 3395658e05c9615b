import { type CelFunc, CelScalar, type CelValue, celFunc, celMethod, objectType } from '@bufbuild/cel';
import { create } from '@bufbuild/protobuf';
import { type Duration, DurationSchema, type Timestamp, TimestampSchema } from '@bufbuild/protobuf/wkt';
import database from 'tzdata' with { type: 'json' };
import { createScriptCache } from '../../script-cache.ts';
import { failConversion } from './conversions.ts';

// CEL's timestamps, durations and time zones, which are parsed and formatted as Go's time package does.

const { INT, STRING } = CelScalar;
const TIMESTAMP = objectType(TimestampSchema);
const DURATION = objectType(DurationSchema);

export type Time = CelValue<typeof TIMESTAMP | typeof DURATION>;

const SECOND = 1_000_000_000n;
/** Timestamps run from the year 1 to the year 9999. */
const [FIRST_SECOND, LAST_SECOND] = [-62_135_596_800n, 253_402_300_799n];
const DAY_MS = 86_400_000;

const RFC_3339 = /^(\d{4}-\d\d-\d\d)T(\d\d?:\d\d:\d\d)(?:[.,](\d+))?(?:Z|([+-])([01]\d|2[0-4]):([0-5]\d|60))$/;
const SPAN = /(?=\.?\d)(\d*)(?:\.(\d*))?(ns|us|µs|μs|ms|s|m|h)/gy;

const UNIT_NANOS: Record<string, number> = { ns: 1, us: 1e3, µs: 1e3, μs: 1e3, ms: 1e6, s: 1e9, m: 60e9, h: 3600e9 };

/**
 * It keeps the offset from UTC, in minutes, that each timestamp was written with, so that `string()` can write it
 * again.
 */
const offsets = new WeakMap<object, number>();

export function toNanos({ message }: Time): bigint {
  return message.seconds * SECOND + BigInt(message.nanos);
}

function makeTimestamp(sinceEpoch: bigint, offset = 0): Timestamp {
  const nanos = ((sinceEpoch % SECOND) + SECOND) % SECOND;
  const seconds = (sinceEpoch - nanos) / SECOND;
  if (seconds < FIRST_SECOND || seconds > LAST_SECOND) throw new Error('timestamp out of range');
  const timestamp = create(TimestampSchema, { seconds, nanos: Number(nanos) });
  if (offset !== 0) offsets.set(timestamp, offset);
  return timestamp;
}

function moveTimestamp(timestamp: Time, nanos: bigint): Timestamp {
  if (BigInt.asIntN(64, nanos) !== nanos) throw new Error('duration out of range');
  return makeTimestamp(toNanos(timestamp) + nanos, offsets.get(timestamp.message));
}

function parseTimestamp(text: string): Timestamp {
  const [, date, clock = '', fraction = '', sign, hours, minutes] = RFC_3339.exec(text) ?? [];
  const written = `${date}T${clock.padStart(8, '0')}.000Z`;
  const local = new Date(written);
  // Date accepts 30 February as a day in March, so an invalid date shows by not formatting back to the same text.
  if (local.toJSON() !== written) failConversion(text, 'timestamp');
  const offset = sign ? Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) : 0;
  const seconds = BigInt(local.getTime() / 1000 - offset * 60);
  return makeTimestamp(seconds * SECOND + BigInt(fraction.slice(0, 9).padEnd(9, '0')), offset);
}

function formatTimestamp({ message }: Time): string {
  const offset = offsets.get(message) ?? 0;
  const local = new Date((Number(message.seconds) + offset * 60) * 1000).toISOString().replace(/^\+0|\.000Z$/g, '');
  const fraction = `.${String(message.nanos).padStart(9, '0')}`.replace(/\.?0*$/, '');
  const zone = [Math.abs(offset) / 60, Math.abs(offset) % 60].map((part) => String(Math.trunc(part)).padStart(2, '0'));
  return `${local}${fraction}${offset === 0 ? 'Z' : `${offset < 0 ? '-' : '+'}${zone.join(':')}`}`;
}

/**
 * Converts the fraction of a duration's unit to nanoseconds. Like Go, it keeps the digits that fit in 63 bits and works
 * in floating point, so that even the last nanosecond is the same.
 */
function scaleFraction(digits: string, unitNanos: number): bigint {
  let kept = digits.slice(0, 40);
  while (BigInt(kept) > 2n ** 63n) kept = kept.slice(0, -1);
  return BigInt(Math.trunc(Number(kept) * (unitNanos / 10 ** kept.length)));
}

function parseDuration(text: string): Duration {
  const unsigned = text.replace(/^[+-]/, '');
  let [total, length] = [0n, 0];
  for (const [span, whole = '', digits = '', unit = ''] of unsigned.matchAll(SPAN)) {
    const nanos = UNIT_NANOS[unit] as number;
    total += BigInt(whole) * BigInt(nanos) + scaleFraction(digits, nanos);
    length += span.length;
  }
  if (text.startsWith('-')) total = -total;
  const isWellFormed = unsigned === '0' || (length > 0 && length === unsigned.length);
  if (!isWellFormed || BigInt.asIntN(64, total) !== total) failConversion(text, 'duration');
  return create(DurationSchema, { seconds: total / SECOND, nanos: Number(total % SECOND) });
}

/** Writes the seconds as a double without an exponent. */
function formatDuration({ message }: Time): string {
  const seconds = Number(message.seconds) + message.nanos / 1e9;
  return `${Math.abs(seconds) < 1e-6 ? seconds.toFixed(9).replace(/\.?0*$/, '') : seconds}s`;
}

const zoneFormats = createScriptCache(createZoneFormat);

function createZoneFormat(timeZone: string): Intl.DateTimeFormat {
  // Intl ignores the case of a name and knows abbreviations such as PST, while Go takes only the database's own names.
  if (!Object.hasOwn(database.zones, timeZone)) failConversion(timeZone, 'a time zone');
  try {
    return new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  } catch {
    return failConversion(timeZone, 'a time zone');
  }
}

/** Returns the seconds by which a zone, such as `+02:00` or `Europe/Berlin`, is ahead of UTC at a time. */
function findZoneOffset(zone: string, ms: number): number {
  if (zone === 'UTC' || zone === '') return 0;
  const fixed = /^([+-]?\d{1,6}):([+-]?\d{1,6})$/.exec(zone);
  if (fixed) return Number(fixed[1]) * 3600 + Number(fixed[2]) * (zone.startsWith('-') ? -60 : 60);
  const written = zoneFormats.memo(zone).format(ms);
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(written) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

/** The methods that read a part of a timestamp. Each is given a Date whose UTC fields are those of the local time. */
const CALENDAR_METHODS: Record<string, (local: Date) => number> = {
  getFullYear: (local) => local.getUTCFullYear(),
  getMonth: (local) => local.getUTCMonth(),
  getDate: (local) => local.getUTCDate(),
  getDayOfMonth: (local) => local.getUTCDate() - 1,
  getDayOfWeek: (local) => local.getUTCDay(),
  getDayOfYear: (local) => (local.getTime() - new Date(local).setUTCMonth(0, 1)) / DAY_MS,
  getHours: (local) => local.getUTCHours(),
  getMinutes: (local) => local.getUTCMinutes(),
  getSeconds: (local) => local.getUTCSeconds(),
  getMilliseconds: (local) => local.getUTCMilliseconds(),
};

export const TIME_FUNCTIONS: CelFunc[] = [
  celFunc('timestamp', [STRING], TIMESTAMP, parseTimestamp),
  celFunc('timestamp', [INT], TIMESTAMP, (seconds) => makeTimestamp(seconds * SECOND)),
  celFunc('duration', [STRING], DURATION, parseDuration),
  celFunc('string', [TIMESTAMP], STRING, formatTimestamp),
  celFunc('string', [DURATION], STRING, formatDuration),
  celFunc('int', [DURATION], INT, toNanos),
  // cel-go declares this conversion, and fails whenever it is called.
  celFunc('duration', [INT], DURATION, (seconds) => failConversion(String(seconds), 'duration')),
  celFunc('_+_', [TIMESTAMP, DURATION], TIMESTAMP, (time, span) => moveTimestamp(time, toNanos(span))),
  celFunc('_+_', [DURATION, TIMESTAMP], TIMESTAMP, (span, time) => moveTimestamp(time, toNanos(span))),
  celFunc('_-_', [TIMESTAMP, DURATION], TIMESTAMP, (time, span) => moveTimestamp(time, -toNanos(span))),
  celMethod('getMilliseconds', DURATION, [], INT, function () {
    return toNanos(this) / 1_000_000n;
  }),
  // Go counts these in floating point, so a long duration that is a nanosecond short of an hour is rounded up.
  ...Object.entries({ getHours: 3600n * SECOND, getMinutes: 60n * SECOND, getSeconds: SECOND }).map(([name, unit]) =>
    celMethod(name, DURATION, [], INT, function () {
      return BigInt(Math.trunc(Number(toNanos(this) / unit) + Number(toNanos(this) % unit) / Number(unit)));
    }),
  ),
  ...Object.entries(CALENDAR_METHODS).flatMap(([name, readField]) => {
    function read(this: Time, zone = 'UTC'): bigint {
      const ms = Number(this.message.seconds) * 1000 + Math.floor(this.message.nanos / 1e6);
      return BigInt(readField(new Date(ms + findZoneOffset(zone, ms) * 1000)));
    }
    return [celMethod(name, TIMESTAMP, [], INT, read), celMethod(name, TIMESTAMP, [STRING], INT, read)];
  }),
];
