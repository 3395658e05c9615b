import { parseNumber } from '../number.ts';
import { record, type Table, type Value } from '../value.ts';
import { type Arguments, library } from './arguments.ts';
import { realm } from './realm.ts';

const DAY_MS = 86_400_000;
const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const MONTHS = 'January February March April May June July August September October November December'.split(' ');

function two(n: number): string {
  return String(n).padStart(2, '0');
}

/** gopher-lua's specifiers. It leaves any other in the output. */
const SPECIFIERS: Record<string, (date: Date) => string | undefined> = {
  '%': () => '%',
  a: (date) => strftime('%A', date).slice(0, 3),
  A: (date) => WEEKDAYS[date.getUTCDay()],
  b: (date) => strftime('%B', date).slice(0, 3),
  B: (date) => MONTHS[date.getUTCMonth()],
  c: (date) => strftime('%d %b %y %H:%M %Z', date),
  d: (date) => two(date.getUTCDate()),
  F: (date) => strftime('%Y-%m-%d', date),
  H: (date) => two(date.getUTCHours()),
  I: (date) => two(date.getUTCHours() % 12 || 12),
  m: (date) => two(date.getUTCMonth() + 1),
  M: (date) => two(date.getUTCMinutes()),
  p: (date) => (date.getUTCHours() < 12 ? 'AM' : 'PM'),
  P: (date) => strftime('%p', date).toLowerCase(),
  S: (date) => two(date.getUTCSeconds()),
  w: (date) => String(date.getUTCDay()),
  x: (date) => strftime('%m/%d/%y', date),
  X: (date) => strftime('%H:%M:%S', date),
  y: (date) => strftime('%Y', date).slice(-2),
  Y: (date) => String(date.getUTCFullYear()).replace(/\d+/, (digits) => digits.padStart(4, '0')),
  z: () => '+0000',
  Z: () => 'UTC',
};

function strftime(template: string, date: Date): string {
  return template.replace(/%(.)/gs, (whole, letter: string) => SPECIFIERS[letter]?.(date) ?? whole);
}

/** Not Date.UTC, which reads the years 0 to 99 as 1900 to 1999. */
function midnight(year: number, month: number, day: number): number {
  return new Date(0).setUTCFullYear(year, month - 1, day);
}

function fieldsOf(date: Date): Table {
  return record({
    year: date.getUTCFullYear(),
    month: date.getUTCMonth() + 1,
    day: date.getUTCDate(),
    hour: date.getUTCHours(),
    min: date.getUTCMinutes(),
    sec: date.getUTCSeconds(),
    wday: date.getUTCDay() + 1,
    yday: Math.floor((date.getTime() - midnight(date.getUTCFullYear(), 1, 0)) / DAY_MS),
    isdst: false,
  });
}

function now(): number {
  return Math.floor(realm().now / 1000);
}

function date(args: Arguments): Value {
  const template = args.string(1, '%c').replace(/^!+/, '');
  const moment = new Date(args.integer(2, now()) * 1000);
  if (Number.isNaN(moment.getTime())) args.reject(2, 'time out of range');
  return template.startsWith('*t') ? fieldsOf(moment) : strftime(template, moment);
}

function time(args: Arguments): number {
  if (args.at(1) === undefined) return now();
  const table = args.table(1);
  const field = (name: string, fallback: number): number => {
    const value = table.get(name);
    const n = typeof value === 'string' ? parseNumber(value) : value;
    return typeof n === 'number' ? Math.trunc(n) : fallback;
  };
  const day = midnight(field('year', -1), field('month', -1), field('day', -1)) / 1000;
  const seconds = day + field('hour', 12) * 3600 + field('min', 0) * 60 + field('sec', 0);
  return Number.isFinite(seconds) ? seconds : args.reject(1, 'time out of range');
}

export const OS = library({
  clock: () => {
    const reading = performance.now();
    return (reading - (realm().clockStart ??= reading)) / 1000;
  },
  date,
  difftime: (args) => args.integer(1) - args.integer(2),
  time,
});
