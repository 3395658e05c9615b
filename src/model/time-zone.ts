import { createRequire } from 'node:module';

// Converts between instants and what the clocks of a time zone read. A reading is written as that time in UTC, in ms.

/** No zone is this far from UTC, moves its clocks by this much, or moves them twice within this time. */
export const CHANGE_WINDOW_MS = 2 * 86_400_000;

/** This has at most one entry for each zone of the IANA database. */
const formats = new Map<string, Intl.DateTimeFormat>();

function getFormat(timeZone: string): Intl.DateTimeFormat {
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  formats.set(timeZone, format);
  return format;
}

/** Intl alone would not do: it ignores case, and guesses what an abbreviation such as IST or CST stands for. */
export function isTimeZone(name: string): boolean {
  if (name === 'UTC') return true;
  const { zones } = createRequire(import.meta.url)('tzdata') as { zones: object };
  if (!Object.hasOwn(zones, name)) return false;
  try {
    getFormat(name);
    return true;
  } catch {
    return false;
  }
}

/** Returns the ms by which the zone's clocks are ahead of UTC at an instant. */
export function findOffset(timeZone: string, time: number): number {
  if (timeZone === 'UTC') return 0;
  const written = getFormat(timeZone).format(time);
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT([+-])(\d+):(\d+)(?::(\d+))?/.exec(written) ?? [];
  return (sign === '-' ? -1000 : 1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

/** Returns the instant in (from, to] at which the clocks change, if they do. The span is at most CHANGE_WINDOW_MS. */
export function findClockChange(timeZone: string, from: number, to: number): number | undefined {
  const offset = findOffset(timeZone, from);
  if (findOffset(timeZone, to) === offset) return undefined;
  let [before, after] = [from, to];
  while (after - before > 1) {
    const middle = Math.floor((before + after) / 2);
    if (findOffset(timeZone, middle) === offset) before = middle;
    else after = middle;
  }
  return after;
}

/** Returns the first instant at which the clocks show a reading, or the instant at which they jump over it. */
export function findFirstInstant(timeZone: string, reading: number): number {
  const [from, to] = [reading - CHANGE_WINDOW_MS / 2, reading + CHANGE_WINDOW_MS / 2];
  const byOldOffset = reading - findOffset(timeZone, from);
  if (byOldOffset + findOffset(timeZone, byOldOffset) === reading) return byOldOffset;
  return Math.max(reading - findOffset(timeZone, to), findClockChange(timeZone, from, to) ?? from);
}
