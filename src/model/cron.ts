import { createRequire } from 'node:module';
import type * as CronParser from 'cron-parser';
import { MoonsieveError } from './errors.ts';

// Reads a cron expression as a CronJob does, and finds the clock readings that it matches. Time zones play no part here.

interface Field {
  name: string;
  min: number;
  max: number;
  /** The names of the values, from `min` upwards. */
  names?: string[];
  /** The last value that `*` and `N/step` reach, where that is not `max`. */
  last?: number;
}

const FIELDS: Field[] = [
  { name: 'minute', min: 0, max: 59 },
  { name: 'hour', min: 0, max: 23 },
  { name: 'day of month', min: 1, max: 31 },
  { name: 'month', min: 1, max: 12, names: 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ') },
  { name: 'day of week', min: 0, max: 7, last: 6, names: 'sun mon tue wed thu fri sat'.split(' ') },
];

const DESCRIPTORS = new Map([
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
  ['@monthly', '0 0 1 * *'],
  ['@weekly', '0 0 * * 0'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@hourly', '0 * * * *'],
]);

const DAYS_IN_MONTH = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const RANGE = /^(?:[*?]|(\+?\d+|[a-z]{3})(?:-(\+?\d+|[a-z]{3}))?)(?:\/(\+?\d{1,18}))?$/i;

/** A full list is not the same as `*`: a day must match either day field, unless one of the two is `*`. */
type Values = number[] | '*';

export type Cron = [minute: Values, hour: Values, dayOfMonth: Values, month: Values, dayOfWeek: Values];

function refuse(message: string): never {
  throw new MoonsieveError('Invalid', message);
}

function parseValue(text: string, { name, min, max, names }: Field): number {
  const index = names?.indexOf(text.toLowerCase()) ?? -1;
  const value = index < 0 ? Number(text) : min + index;
  if (value >= min && value <= max) return value;
  return refuse(`the ${name} "${text}" must be from ${min} to ${max}${names ? `, or one of ${names.join(', ')}` : ''}`);
}

function parseRange(text: string, field: Field): Values {
  const [, from, to, every] =
    RANGE.exec(text) ??
    refuse(
      `the ${field.name} "${text}" must be *, a value${field.names ? ` (1 or ${field.names[1 - field.min]})` : ''}, a range (1-5) or a step (*/2), without L, W, # or H`,
    );
  const step = Number(every ?? 1);
  if (step === 0) refuse(`the step of the ${field.name} "${text}" must be at least 1`);
  if (from === undefined && step === 1) return '*';
  const start = from === undefined ? field.min : parseValue(from, field);
  const openEnd = every === undefined ? start : Math.max(start, field.last ?? field.max);
  const end = to === undefined ? openEnd : parseValue(to, field);
  if (start > end) refuse(`the ${field.name} range "${text}" runs backwards: split it in two, with a comma between`);
  return Array.from({ length: Math.floor((end - start) / step) + 1 }, (_, index) => start + index * step);
}

function parseField(text: string, field: Field): Values {
  const items = text.split(',').filter((item) => item !== '');
  if (items.length === 0) refuse(`the ${field.name} "${text}" has no value`);
  const ranges = items.map((item) => parseRange(item, field));
  if (ranges.includes('*')) return '*';
  // Sunday is both 0 and 7.
  return [...new Set((ranges as number[][]).flat().map((value) => (value > (field.last ?? field.max) ? 0 : value)))];
}

/**
 * Returns the values of each field, or throws Invalid. cron-parser is given only these values, because its dialect
 * differs: it refuses `1-5,3`, counts Sunday into the days `1/2`, and does not take a step of 1 for a plain `*`.
 */
export function parseCron(text: string): Cron {
  if (text.startsWith('@') && !DESCRIPTORS.has(text)) {
    refuse(`"${text}" is not one of ${[...DESCRIPTORS.keys()].join(', ')}, @every DURATION`);
  }
  const parts = (DESCRIPTORS.get(text) ?? text).split(/\s+/).filter((part) => part !== '');
  if (parts.length !== FIELDS.length) {
    const names = FIELDS.map(({ name }) => name).join(', ');
    refuse(`must have 5 fields (${names}), such as "0 3 * * 0", but has ${parts.length || 'none'}`);
  }
  const cron = FIELDS.map((field, index) => parseField(parts[index] as string, field)) as Cron;
  const [, , days, months, weekdays] = cron;
  if (days === '*' || months === '*') return cron;
  const firstDay = Math.min(...days);
  if (months.some((month) => firstDay <= (DAYS_IN_MONTH[month - 1] as number))) return cron;
  if (weekdays === '*') refuse(`would never run, because none of its months has a day ${firstDay}`);
  // No month has any of these days, so only the days of the week count.
  return cron.with(2, '*') as Cron;
}

/** Returns a function that finds the first match after a clock reading. Both are written as that time in UTC, in ms. */
export function compileCron(cron: Cron): (after: number) => number {
  // Loading this takes 20 ms, which a command that only validates a schedule does not have to wait for.
  const { CronExpressionParser } = createRequire(import.meta.url)('cron-parser') as typeof CronParser;
  const expression = CronExpressionParser.parse(cron.join(' '), { tz: 'UTC' });
  return (after) => {
    expression.reset(new Date(after));
    return expression.next().getTime();
  };
}
