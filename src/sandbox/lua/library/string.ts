import type { Bytes } from '../bytes.ts';
import { isFunction, isTruthy, Table, type Value } from '../value.ts';
import { call } from '../vm/calls.ts';
import { index } from '../vm/operators.ts';
import { raise } from '../vm/threads.ts';
import { type Arguments, asString, library, native } from './arguments.ts';
import { MAX_RESULTS } from './base.ts';
import { format } from './format.ts';
import { allMatches, firstMatch, type Match } from './matcher.ts';
import { patternOf } from './pattern.ts';
import { lower, upper } from './runes.ts';

/** A position from 1, or from the end if negative, as an offset from 0. */
function offsetOf(position: number, { length }: Bytes): number {
  return Math.max(position < 0 ? length + position : position - 1, 0);
}

function slice(subject: Bytes, first: number, last: number): Bytes {
  return subject.slice(offsetOf(first, subject), Math.max(last < 0 ? subject.length + last + 1 : last, 0));
}

function capturesOf({ start, end, captures }: Match, subject: Bytes): Value[] {
  return captures.length > 0 ? captures : [subject.slice(start, end)];
}

function find(args: Arguments): Value | Value[] {
  const subject = args.string(1);
  const source = args.string(2);
  const from = offsetOf(args.integer(3, 1), subject);
  if (source === '' || isTruthy(args.at(4))) {
    const start = subject.indexOf(source, from);
    return start < 0 ? undefined : [start + 1, start + source.length];
  }
  const match = firstMatch(patternOf(source), subject, from);
  return match && [match.start + 1, match.end, ...match.captures];
}

function match(args: Arguments): Value | Value[] {
  const subject = args.string(1);
  const found = firstMatch(patternOf(args.string(2)), subject, offsetOf(args.integer(3, 1), subject));
  return found && capturesOf(found, subject);
}

function gmatch(args: Arguments): Value {
  const subject = args.string(1);
  const matches = allMatches(patternOf(args.string(2)), subject);
  return native('gmatch', () => {
    const found = matches.next().value;
    return found ? capturesOf(found, subject) : [];
  });
}

/** A `%` before anything but a digit or another `%` stays in the output, as in gopher-lua. */
function expand(template: Bytes, whole: Bytes, captures: Value[]): Bytes {
  return template.replace(/%([%\d])/g, (_, mark: string) => {
    if (mark === '%') return mark;
    return mark === '0' ? whole : (asString(captures[Number(mark) - 1]) ?? raise(`invalid capture index %${mark}`));
  });
}

function replacer(args: Arguments): (whole: Bytes, captures: Value[]) => Value {
  const replacement = args.at(3);
  if (typeof replacement === 'string') return (whole, captures) => expand(replacement, whole, captures);
  if (replacement instanceof Table) return (_, [key]) => index(replacement, key);
  if (isFunction(replacement)) return (_, captures) => call(replacement, captures)[0];
  return args.expected(3, 'string, table or function');
}

function gsub(args: Arguments): Value[] {
  const subject = args.string(1);
  const pattern = patternOf(args.string(2));
  const replace = replacer(args);
  const limit = args.integer(4, -1);
  let result = '';
  let copied = 0;
  let count = 0;
  for (const found of allMatches(pattern, subject)) {
    if (count === limit) break;
    const whole = subject.slice(found.start, found.end);
    const value = replace(whole, capturesOf(found, subject));
    result += subject.slice(copied, found.start) + (isTruthy(value) ? (asString(value) ?? '') : whole);
    copied = found.end;
    count++;
  }
  return [result + subject.slice(copied), count];
}

/** V8 would build a huge repetition lazily, in no memory, and so put off the limit that it breaks until its first use. */
export function repeat(piece: Bytes, count: number): Bytes {
  if (piece === '' || count <= 0) return '';
  return Buffer.alloc(piece.length * count, piece, 'latin1').toString('latin1');
}

export const STRING = library({
  byte: (args) => {
    const first = args.integer(2, 1);
    const bytes = slice(args.string(1), first, args.integer(3, first));
    return bytes.length > MAX_RESULTS ? raise('string slice too long') : [...Buffer.from(bytes, 'latin1')];
  },
  char: (args) => Buffer.from(args.values.map((_, at) => args.integer(at + 1))).toString('latin1'),
  find,
  format: (args) => format(args.string(1), args.values.slice(1)),
  gfind: gmatch,
  gmatch,
  gsub,
  len: (args) => args.string(1).length,
  lower: (args) => lower(args.string(1)),
  match,
  rep: (args) => repeat(args.string(1), args.integer(2)),
  reverse: (args) => Buffer.from(args.string(1), 'latin1').reverse().toString('latin1'),
  sub: (args) => slice(args.string(1), args.integer(2), args.integer(3, -1)),
  upper: (args) => upper(args.string(1)),
});
