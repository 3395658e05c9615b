import { compareText } from '../../../model/json.ts';
import { type Bytes, toText } from '../bytes.ts';
import { isTruthy, record, Table, type Value } from '../value.ts';
import { call } from '../vm/calls.ts';
import { raise } from '../vm/threads.ts';
import { type Arguments, type Body, library } from './arguments.ts';
import { codeOf, lower, runeOf, runesOf, upper } from './runes.ts';
import { repeat } from './string.ts';

type Test = (rune: Bytes) => boolean;

const isSpace: Test = (rune) => /\p{White_Space}/u.test(toText(rune));

function inSet(args: Arguments): Test {
  const set = new Set(runesOf(args.string(2)));
  return (rune) => set.has(rune);
}

function byFunction(args: Arguments): Test {
  const test = args.function(2);
  return (rune) => isTruthy(call(test, [codeOf(rune)])[0]);
}

function offsetOf(subject: Bytes, test: Test, find: 'findIndex' | 'findLastIndex' = 'findIndex'): number {
  const runes = runesOf(subject);
  const at = runes[find](test);
  return at < 0 ? at : runes.slice(0, at).join('').length;
}

function trim(subject: Bytes, test: Test, sides: 'left' | 'right' | 'both'): Bytes {
  const runes = runesOf(subject);
  const start = sides === 'right' ? 0 : runes.findIndex((rune) => !test(rune));
  const end = sides === 'left' ? runes.length : runes.findLastIndex((rune) => !test(rune)) + 1;
  return start < 0 ? '' : runes.slice(start, end).join('');
}

function fields(subject: Bytes, isSeparator: Test): Table {
  const pieces = [''];
  for (const rune of runesOf(subject)) {
    if (isSeparator(rune)) pieces.push('');
    else pieces[pieces.length - 1] += rune;
  }
  return new Table(pieces.filter((piece) => piece !== ''));
}

/** Keeps at most `most` pieces, if that is positive: the last holds the rest. */
function capped(pieces: Bytes[], most: number, glue: Bytes): Bytes[] {
  return most > 0 && pieces.length > most ? [...pieces.slice(0, most - 1), pieces.slice(most - 1).join(glue)] : pieces;
}

function split(args: Arguments, most: number, keepsSeparator: boolean): Value {
  const [subject, separator] = [args.string(1), args.string(2)];
  if (most === 0) return undefined;
  const pieces = capped(separator === '' ? runesOf(subject) : subject.split(separator), most, separator);
  return new Table(pieces.map((piece, at) => (keepsSeparator && at < pieces.length - 1 ? piece + separator : piece)));
}

/** The pieces around each occurrence. An empty string occurs before and after every character. */
function around(subject: Bytes, part: Bytes): Bytes[] {
  return part === '' ? ['', ...runesOf(subject), ''] : subject.split(part);
}

function replace(args: Arguments, count: number): Bytes {
  const old = args.string(2);
  return capped(around(args.string(1), old), count + 1, old).join(args.string(3));
}

function withoutPrefix(subject: Bytes, prefix: Bytes): Bytes {
  return subject.startsWith(prefix) ? subject.slice(prefix.length) : subject;
}

function withoutSuffix(subject: Bytes, suffix: Bytes): Bytes {
  return subject.endsWith(suffix) ? subject.slice(0, subject.length - suffix.length) : subject;
}

function cut(subject: Bytes, separator: Bytes): Table {
  const at = subject.indexOf(separator);
  if (at < 0) return record({ before: subject, after: '', found: false });
  return record({ before: subject.slice(0, at), after: subject.slice(at + separator.length), found: true });
}

function map(args: Arguments): Bytes {
  const mapping = args.function(1);
  const mapped = runesOf(args.string(2)).map((rune) => {
    const [code] = call(mapping, [codeOf(rune)]);
    if (typeof code !== 'number') raise('the function given to Map must return a number');
    return code < 0 ? '' : runeOf(Math.trunc(code));
  });
  return mapped.join('');
}

function title(subject: Bytes): Bytes {
  const endsWord: Test = (rune) => (rune < '\x80' ? /\W/.test(rune) : isSpace(rune));
  return runesOf(subject)
    .map((rune, at, runes) => (endsWord(runes[at - 1] ?? ' ') ? upper(rune) : rune))
    .join('');
}

function binary(body: (a: Bytes, b: Bytes) => Value): Body {
  return (args) => body(args.string(1), args.string(2));
}

function byteOf(args: Arguments): Bytes {
  return String.fromCharCode(args.integer(2) & 0xff);
}

/** Sveltos' `strings` module: Go's package of that name, with its argument order and its byte offsets from 0. */
export const STRINGS_MODULE = library({
  Compare: binary(compareText),
  Contains: binary((subject, part) => subject.includes(part)),
  ContainsAny: (args) => runesOf(args.string(1)).some(inSet(args)),
  ContainsFunc: (args) => runesOf(args.string(1)).some(byFunction(args)),
  ContainsRune: (args) => args.string(1).includes(runeOf(args.integer(2))),
  Count: binary((subject, part) => around(subject, part).length - 1),
  Cut: binary(cut),
  CutPrefix: binary((subject, prefix) =>
    record({ after: withoutPrefix(subject, prefix), found: subject.startsWith(prefix) }),
  ),
  CutSuffix: binary((subject, suffix) =>
    record({ before: withoutSuffix(subject, suffix), found: subject.endsWith(suffix) }),
  ),
  EqualFold: binary((a, b) => lower(upper(a)) === lower(upper(b))),
  Fields: (args) => fields(args.string(1), isSpace),
  FieldsFunc: (args) => fields(args.string(1), byFunction(args)),
  HasPrefix: binary((subject, prefix) => subject.startsWith(prefix)),
  HasSuffix: binary((subject, suffix) => subject.endsWith(suffix)),
  Index: binary((subject, part) => subject.indexOf(part)),
  IndexAny: (args) => offsetOf(args.string(1), inSet(args)),
  IndexByte: (args) => args.string(1).indexOf(byteOf(args)),
  IndexFunc: (args) => offsetOf(args.string(1), byFunction(args)),
  IndexRune: (args) => args.string(1).indexOf(runeOf(args.integer(2))),
  Join: (args) =>
    [...args.table(1).entries()].flatMap(([, item]) => (typeof item === 'string' ? item : [])).join(args.string(2)),
  LastIndex: binary((subject, part) => subject.lastIndexOf(part)),
  LastIndexAny: (args) => offsetOf(args.string(1), inSet(args), 'findLastIndex'),
  LastIndexByte: (args) => args.string(1).lastIndexOf(byteOf(args)),
  LastIndexFunc: (args) => offsetOf(args.string(1), byFunction(args), 'findLastIndex'),
  Map: map,
  Repeat: (args) => (args.integer(2) < 0 ? args.reject(2, 'negative count') : repeat(args.string(1), args.integer(2))),
  Replace: (args) => replace(args, args.integer(4)),
  ReplaceAll: (args) => replace(args, -1),
  Split: (args) => split(args, -1, false),
  SplitAfter: (args) => split(args, -1, true),
  SplitAfterN: (args) => split(args, args.integer(3), true),
  SplitN: (args) => split(args, args.integer(3), false),
  Title: (args) => title(args.string(1)),
  ToLower: (args) => lower(args.string(1)),
  ToTitle: (args) => upper(args.string(1)),
  ToUpper: (args) => upper(args.string(1)),
  Trim: (args) => trim(args.string(1), inSet(args), 'both'),
  TrimFunc: (args) => trim(args.string(1), byFunction(args), 'both'),
  TrimLeft: (args) => trim(args.string(1), inSet(args), 'left'),
  TrimLeftFunc: (args) => trim(args.string(1), byFunction(args), 'left'),
  TrimPrefix: binary(withoutPrefix),
  TrimRight: (args) => trim(args.string(1), inSet(args), 'right'),
  TrimRightFunc: (args) => trim(args.string(1), byFunction(args), 'right'),
  TrimSpace: (args) => trim(args.string(1), isSpace, 'both'),
  TrimSuffix: binary(withoutSuffix),
});
