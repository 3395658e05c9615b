import { compareText } from '../../../model/json.ts';
import { createTable, Table } from '../table.ts';
import { type Bytes, isTruthy, type LuaValue, toText } from '../value.ts';
import { call } from '../vm/calls.ts';
import { raise } from '../vm/errors.ts';
import { type Arguments, defineLibrary, type LibraryFunction } from './arguments.ts';
import { repeat } from './string.ts';
import { fromCodePoint, splitRunes, toCodePoint, toLowerCase, toUpperCase } from './utf8.ts';

// Implements `require("strings")`, which Sveltos offers to its scripts. It is Go's package of that name, with Go's
// argument order and byte offsets from 0.

type RuneTest = (rune: Bytes) => boolean;

const isSpace: RuneTest = (rune) => /\p{White_Space}/u.test(toText(rune));

function createSetTest(args: Arguments): RuneTest {
  const set = new Set(splitRunes(args.string(2)));
  return (rune) => set.has(rune);
}

function createCallbackTest(args: Arguments): RuneTest {
  const test = args.function(2);
  return (rune) => isTruthy(call(test, [toCodePoint(rune)])[0]);
}

function findOffset(subject: Bytes, test: RuneTest, find: 'findIndex' | 'findLastIndex' = 'findIndex'): number {
  const runes = splitRunes(subject);
  const at = runes[find](test);
  return at < 0 ? at : runes.slice(0, at).join('').length;
}

function trim(subject: Bytes, test: RuneTest, sides: 'left' | 'right' | 'both'): Bytes {
  const runes = splitRunes(subject);
  const start = sides === 'right' ? 0 : runes.findIndex((rune) => !test(rune));
  const end = sides === 'left' ? runes.length : runes.findLastIndex((rune) => !test(rune)) + 1;
  return start < 0 ? '' : runes.slice(start, end).join('');
}

function splitFields(subject: Bytes, isSeparator: RuneTest): Table {
  const pieces = [''];
  for (const rune of splitRunes(subject)) {
    if (isSeparator(rune)) pieces.push('');
    else pieces[pieces.length - 1] += rune;
  }
  return new Table(pieces.filter((piece) => piece !== ''));
}

/** Keeps at most `most` pieces, if that is positive: the last one contains the rest. */
function limitPieces(pieces: Bytes[], most: number, glue: Bytes): Bytes[] {
  return most > 0 && pieces.length > most ? [...pieces.slice(0, most - 1), pieces.slice(most - 1).join(glue)] : pieces;
}

function split(args: Arguments, most: number, keepsSeparator: boolean): LuaValue {
  const [subject, separator] = [args.string(1), args.string(2)];
  if (most === 0) return undefined;
  const pieces = limitPieces(separator === '' ? splitRunes(subject) : subject.split(separator), most, separator);
  return new Table(pieces.map((piece, at) => (keepsSeparator && at < pieces.length - 1 ? piece + separator : piece)));
}

/** Returns the pieces around each occurrence of `part`. An empty string occurs before and after every character. */
function splitAround(subject: Bytes, part: Bytes): Bytes[] {
  return part === '' ? ['', ...splitRunes(subject), ''] : subject.split(part);
}

function replace(args: Arguments, count: number): Bytes {
  const old = args.string(2);
  return limitPieces(splitAround(args.string(1), old), count + 1, old).join(args.string(3));
}

function trimPrefix(subject: Bytes, prefix: Bytes): Bytes {
  return subject.startsWith(prefix) ? subject.slice(prefix.length) : subject;
}

function trimSuffix(subject: Bytes, suffix: Bytes): Bytes {
  return subject.endsWith(suffix) ? subject.slice(0, subject.length - suffix.length) : subject;
}

function cut(subject: Bytes, separator: Bytes): Table {
  const at = subject.indexOf(separator);
  if (at < 0) return createTable({ before: subject, after: '', found: false });
  return createTable({ before: subject.slice(0, at), after: subject.slice(at + separator.length), found: true });
}

function map(args: Arguments): Bytes {
  const mapping = args.function(1);
  const mapped = splitRunes(args.string(2)).map((rune) => {
    const [code] = call(mapping, [toCodePoint(rune)]);
    if (typeof code !== 'number') raise('the function given to Map must return a number');
    return code < 0 ? '' : fromCodePoint(Math.trunc(code));
  });
  return mapped.join('');
}

function toTitleCase(subject: Bytes): Bytes {
  const endsWord: RuneTest = (rune) => (rune < '\x80' ? /\W/.test(rune) : isSpace(rune));
  return splitRunes(subject)
    .map((rune, at, runes) => (endsWord(runes[at - 1] ?? ' ') ? toUpperCase(rune) : rune))
    .join('');
}

function defineOnTwoStrings(body: (a: Bytes, b: Bytes) => LuaValue): LibraryFunction {
  return (args) => body(args.string(1), args.string(2));
}

function readByteArgument(args: Arguments): Bytes {
  return String.fromCharCode(args.integer(2) & 0xff);
}

export const STRINGS_MODULE = defineLibrary({
  Compare: defineOnTwoStrings(compareText),
  Contains: defineOnTwoStrings((subject, part) => subject.includes(part)),
  ContainsAny: (args) => splitRunes(args.string(1)).some(createSetTest(args)),
  ContainsFunc: (args) => splitRunes(args.string(1)).some(createCallbackTest(args)),
  ContainsRune: (args) => args.string(1).includes(fromCodePoint(args.integer(2))),
  Count: defineOnTwoStrings((subject, part) => splitAround(subject, part).length - 1),
  Cut: defineOnTwoStrings(cut),
  CutPrefix: defineOnTwoStrings((subject, prefix) =>
    createTable({ after: trimPrefix(subject, prefix), found: subject.startsWith(prefix) }),
  ),
  CutSuffix: defineOnTwoStrings((subject, suffix) =>
    createTable({ before: trimSuffix(subject, suffix), found: subject.endsWith(suffix) }),
  ),
  EqualFold: defineOnTwoStrings((a, b) => toLowerCase(toUpperCase(a)) === toLowerCase(toUpperCase(b))),
  Fields: (args) => splitFields(args.string(1), isSpace),
  FieldsFunc: (args) => splitFields(args.string(1), createCallbackTest(args)),
  HasPrefix: defineOnTwoStrings((subject, prefix) => subject.startsWith(prefix)),
  HasSuffix: defineOnTwoStrings((subject, suffix) => subject.endsWith(suffix)),
  Index: defineOnTwoStrings((subject, part) => subject.indexOf(part)),
  IndexAny: (args) => findOffset(args.string(1), createSetTest(args)),
  IndexByte: (args) => args.string(1).indexOf(readByteArgument(args)),
  IndexFunc: (args) => findOffset(args.string(1), createCallbackTest(args)),
  IndexRune: (args) => args.string(1).indexOf(fromCodePoint(args.integer(2))),
  Join: (args) =>
    [...args.table(1).entries()].flatMap(([, item]) => (typeof item === 'string' ? item : [])).join(args.string(2)),
  LastIndex: defineOnTwoStrings((subject, part) => subject.lastIndexOf(part)),
  LastIndexAny: (args) => findOffset(args.string(1), createSetTest(args), 'findLastIndex'),
  LastIndexByte: (args) => args.string(1).lastIndexOf(readByteArgument(args)),
  LastIndexFunc: (args) => findOffset(args.string(1), createCallbackTest(args), 'findLastIndex'),
  Map: map,
  Repeat: (args) => (args.integer(2) < 0 ? args.reject(2, 'negative count') : repeat(args.string(1), args.integer(2))),
  Replace: (args) => replace(args, args.integer(4)),
  ReplaceAll: (args) => replace(args, -1),
  Split: (args) => split(args, -1, false),
  SplitAfter: (args) => split(args, -1, true),
  SplitAfterN: (args) => split(args, args.integer(3), true),
  SplitN: (args) => split(args, args.integer(3), false),
  Title: (args) => toTitleCase(args.string(1)),
  ToLower: (args) => toLowerCase(args.string(1)),
  ToTitle: (args) => toUpperCase(args.string(1)),
  ToUpper: (args) => toUpperCase(args.string(1)),
  Trim: (args) => trim(args.string(1), createSetTest(args), 'both'),
  TrimFunc: (args) => trim(args.string(1), createCallbackTest(args), 'both'),
  TrimLeft: (args) => trim(args.string(1), createSetTest(args), 'left'),
  TrimLeftFunc: (args) => trim(args.string(1), createCallbackTest(args), 'left'),
  TrimPrefix: defineOnTwoStrings(trimPrefix),
  TrimRight: (args) => trim(args.string(1), createSetTest(args), 'right'),
  TrimRightFunc: (args) => trim(args.string(1), createCallbackTest(args), 'right'),
  TrimSpace: (args) => trim(args.string(1), isSpace, 'both'),
  TrimSuffix: defineOnTwoStrings(trimSuffix),
});
