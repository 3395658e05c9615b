import { parseNumber } from '../number.ts';
import { createTable, type Table } from '../table.ts';
import type { LuaValue } from '../value.ts';
import { type Arguments, defineLibrary } from './arguments.ts';
import { getRunState } from './run-state.ts';

// Implements Lua's `os` table for policy scripts. It has only the time functions, always in UTC, so a script cannot
// reach files, programs or environment variables.

const DAY_MS = 86_400_000;
const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');
const MONTHS = 'January February March April May June July August September October November December'.split(' ');

function padToTwoDigits(n: number): string {
  return String(n).padStart(2, '0');
}

/** These are the specifiers that gopher-lua knows. It leaves any other in the output. */
const SPECIFIERS: Record<string, (date: Date) => string | undefined> = {
  '%': () => '%',
  a: (date) => strftime('%A', date).slice(0, 3),
  A: (date) => WEEKDAYS[date.getUTCDay()],
  b: (date) => strftime('%B', date).slice(0, 3),
  B: (date) => MONTHS[date.getUTCMonth()],
  c: (date) => strftime('%d %b %y %H:%M %Z', date),
  d: (date) => padToTwoDigits(date.getUTCDate()),
  F: (date) => strftime('%Y-%m-%d', date),
  H: (date) => padToTwoDigits(date.getUTCHours()),
  I: (date) => padToTwoDigits(date.getUTCHours() % 12 || 12),
  m: (date) => padToTwoDigits(date.getUTCMonth() + 1),
  M: (date) => padToTwoDigits(date.getUTCMinutes()),
  p: (date) => (date.getUTCHours() < 12 ? 'AM' : 'PM'),
  P: (date) => strftime('%p', date).toLowerCase(),
  S: (date) => padToTwoDigits(date.getUTCSeconds()),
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

/** This avoids Date.UTC, which reads the years 0 to 99 as 1900 to 1999. */
export function getMidnightMs(year: number, month: number, day: number): number {
  return new Date(0).setUTCFullYear(year, month - 1, day);
}

function toDateTable(date: Date): Table {
  return createTable({
    year: date.getUTCFullYear(),
    month: date.getUTCMonth() + 1,
    day: date.getUTCDate(),
    hour: date.getUTCHours(),
    min: date.getUTCMinutes(),
    sec: date.getUTCSeconds(),
    wday: date.getUTCDay() + 1,
    yday: Math.floor((date.getTime() - getMidnightMs(date.getUTCFullYear(), 1, 0)) / DAY_MS),
    isdst: false,
  });
}

export function getNowSeconds(): number {
  return Math.floor(getRunState().now / 1000);
}

function date(args: Arguments): LuaValue {
  const template = args.string(1, '%c').replace(/^!+/, '');
  const moment = new Date(args.integer(2, getNowSeconds()) * 1000);
  if (Number.isNaN(moment.getTime())) args.reject(2, 'time out of range');
  return template.startsWith('*t') ? toDateTable(moment) : strftime(template, moment);
}

function time(args: Arguments): number {
  if (args.at(1) === undefined) return getNowSeconds();
  const table = args.table(1);
  const readField = (name: string, fallback: number): number => {
    const value = table.get(name);
    const n = typeof value === 'string' ? parseNumber(value) : value;
    return typeof n === 'number' ? Math.trunc(n) : fallback;
  };
  const day = getMidnightMs(readField('year', -1), readField('month', -1), readField('day', -1)) / 1000;
  const seconds = day + readField('hour', 12) * 3600 + readField('min', 0) * 60 + readField('sec', 0);
  return Number.isFinite(seconds) ? seconds : args.reject(1, 'time out of range');
}

export const OS = defineLibrary({
  clock: () => {
    const reading = performance.now();
    return (reading - (getRunState().clockStart ??= reading)) / 1000;
  },
  date,
  difftime: (args) => args.integer(1) - args.integer(2),
  time,
});
