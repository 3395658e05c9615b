import { Table } from '../table.ts';
import { type Bytes, isFunction, isTruthy, type LuaValue } from '../value.ts';
import { call } from '../vm/calls.ts';
import { raise } from '../vm/errors.ts';
import { readIndex } from '../vm/operators.ts';
import { type Arguments, coerceToString, defineFunction, defineLibrary } from './arguments.ts';
import { MAX_RESULTS } from './base.ts';
import { format } from './format.ts';
import { getPattern } from './pattern.ts';
import { findFirstMatch, findNextMatch, type PatternMatch } from './pattern-matching.ts';
import { toLowerCase, toUpperCase } from './utf8.ts';

// Implements Lua's `string` table for policy scripts, as in gopher-lua, which Sveltos and Argo CD use.

/** Turns a Lua position, which counts from 1 or, if negative, from the end, into an offset from 0. */
function toOffset(position: number, { length }: Bytes): number {
  return Math.max(position < 0 ? length + position : position - 1, 0);
}

function slice(subject: Bytes, first: number, last: number): Bytes {
  return subject.slice(toOffset(first, subject), Math.max(last < 0 ? subject.length + last + 1 : last, 0));
}

function listCaptures({ start, end, captures }: PatternMatch, subject: Bytes): LuaValue[] {
  return captures.length > 0 ? captures : [subject.slice(start, end)];
}

function find(args: Arguments): LuaValue | LuaValue[] {
  const subject = args.string(1);
  const source = args.string(2);
  const from = toOffset(args.integer(3, 1), subject);
  if (source === '' || isTruthy(args.at(4))) {
    const start = subject.indexOf(source, from);
    return start < 0 ? undefined : [start + 1, start + source.length];
  }
  const match = findFirstMatch(getPattern(source), subject, from);
  return match && [match.start + 1, match.end, ...match.captures];
}

function match(args: Arguments): LuaValue | LuaValue[] {
  const subject = args.string(1);
  const found = findFirstMatch(getPattern(args.string(2)), subject, toOffset(args.integer(3, 1), subject));
  return found && listCaptures(found, subject);
}

function gmatch(args: Arguments): LuaValue {
  const subject = args.string(1);
  const pattern = getPattern(args.string(2));
  let found: PatternMatch | undefined;
  let hasBegun = false;
  return defineFunction('gmatch', () => {
    found = hasBegun ? found && findNextMatch(pattern, subject, found) : findFirstMatch(pattern, subject, 0);
    hasBegun = true;
    return found ? listCaptures(found, subject) : [];
  });
}

/** A `%` before anything but a digit or another `%` stays in the output, as in gopher-lua. */
function expand(template: Bytes, whole: Bytes, captures: LuaValue[]): Bytes {
  return template.replace(/%([%\d])/g, (_, mark: string) => {
    if (mark === '%') return mark;
    return mark === '0'
      ? whole
      : (coerceToString(captures[Number(mark) - 1]) ?? raise(`invalid capture index %${mark}`));
  });
}

function createReplacer(args: Arguments): (whole: Bytes, captures: LuaValue[]) => LuaValue {
  const replacement = args.at(3);
  if (typeof replacement === 'string') {
    return replacement.includes('%') ? (whole, captures) => expand(replacement, whole, captures) : () => replacement;
  }
  if (replacement instanceof Table) return (_, [key]) => readIndex(replacement, key);
  if (isFunction(replacement)) return (_, captures) => call(replacement, captures)[0];
  return args.rejectType(3, 'string, table or function');
}

function gsub(args: Arguments): LuaValue[] {
  const subject = args.string(1);
  const pattern = getPattern(args.string(2));
  const replace = createReplacer(args);
  const limit = args.integer(4, -1);
  let result = '';
  let copied = 0;
  let count = 0;
  let found = findFirstMatch(pattern, subject, 0);
  for (; found && count !== limit; found = findNextMatch(pattern, subject, found)) {
    const whole = subject.slice(found.start, found.end);
    const value = replace(whole, listCaptures(found, subject));
    result += subject.slice(copied, found.start) + (isTruthy(value) ? (coerceToString(value) ?? '') : whole);
    copied = found.end;
    count++;
  }
  return [result + subject.slice(copied), count];
}

/**
 * Repeats a string through a Buffer. V8's own `repeat` takes no memory until the result is used, which would hide a
 * breach of the memory limit until then.
 */
export function repeat(piece: Bytes, count: number): Bytes {
  if (piece === '' || count <= 0) return '';
  return Buffer.alloc(piece.length * count, piece, 'latin1').toString('latin1');
}

export const STRING = defineLibrary({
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
  lower: (args) => toLowerCase(args.string(1)),
  match,
  rep: (args) => repeat(args.string(1), args.integer(2)),
  reverse: (args) => Buffer.from(args.string(1), 'latin1').reverse().toString('latin1'),
  sub: (args) => slice(args.string(1), args.integer(2), args.integer(3, -1)),
  upper: (args) => toUpperCase(args.string(1)),
});
