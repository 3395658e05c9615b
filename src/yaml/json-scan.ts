import { MoonsieveError, type Place } from '../model/errors.ts';
import { indexLines, type LineLocator } from '../model/origin.ts';
import { MAX_DEPTH, TOO_DEEP } from './refusals.ts';

// Checks UTF-8 JSON and finds its parts without building values. JSON.parse takes several times as long on a large
// dump, and its errors quote the input, which may be a Secret, while often giving no position.

export interface FileBytes {
  /** The name to show in messages, which is `stdin` for `-`. */
  file: string;
  bytes: Buffer;
}

const TAB = 0x09;
const LINE_FEED = 0x0a;
const RETURN = 0x0d;
const BLANK = 0x20;
export const QUOTE = 0x22;
const COMMA = 0x2c;
const ZERO = 0x30;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
export const LETTER_N = 0x6e;
export const OPEN_ARRAY = 0x5b;
export const OPEN_OBJECT = 0x7b;
/** Adding this to the code of an opening bracket gives the code of its closing bracket. */
const TO_CLOSING = 2;
const CLOSE_OBJECT = OPEN_OBJECT + TO_CLOSING;

const createByteSet = (characters: string): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_zero, code) => Number(characters.includes(String.fromCharCode(code))));

/** The bytes that stand for themselves inside a string. */
const PLAIN_BYTES = new Uint8Array(256).map((_, code) => Number(code >= BLANK && code !== QUOTE && code !== BACKSLASH));
const DIGITS = createByteSet('0123456789');
/** Has each of JSON's three words at the index of its first byte. */
const WORDS: Buffer[] = [];
for (const word of ['true', 'false', 'null']) WORDS[word.charCodeAt(0)] = Buffer.from(word);
const SHORT_ESCAPES = createByteSet('"\\/bfnrt');
const LITERAL_BYTES = createByteSet('0123456789+-.Eaeflnrstu');
const LITERAL = /^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?)$/;

const lineIndexes = new WeakMap<FileBytes, LineLocator>();

export function locateByte(input: FileBytes, at: number): Required<Place> {
  const locate = lineIndexes.get(input) ?? indexLines(input.file, input.bytes);
  lineIndexes.set(input, locate);
  return locate(at);
}

/** The input has a JSON syntax error, and is not merely cut short. It may still be valid YAML. */
export class NotJsonError extends MoonsieveError {
  constructor(message: string, place: Place) {
    super('Invalid', message, place);
  }
}

function createSyntaxError(input: FileBytes, at: number, expected: string): MoonsieveError {
  const { bytes } = input;
  if (skipSpace(bytes, at) >= bytes.length) {
    const last = bytes.findLastIndex((code) => code > BLANK);
    return new MoonsieveError('Invalid', 'the JSON ends early: the file is cut short', locateByte(input, last));
  }
  const column = bytes.toString('utf8', bytes.subarray(0, at).lastIndexOf(LINE_FEED) + 1, at).length + 1;
  const message = `invalid JSON at column ${column}: expected ${expected}`;
  return new NotJsonError(message, locateByte(input, at));
}

export function skipSpace(bytes: Buffer, start: number): number {
  let at = start;
  let code = bytes[at] ?? 0;
  while (code <= BLANK && (code === BLANK || code === LINE_FEED || code === RETURN || code === TAB)) {
    code = bytes[++at] ?? 0;
  }
  return at;
}

function skipEscape(input: FileBytes, at: number): number {
  const { bytes } = input;
  if (SHORT_ESCAPES[bytes[at + 1] ?? 0]) return at + 2;
  const rest = bytes.toString('latin1', at + 1, at + 6);
  if (/^u[0-9a-fA-F]{4}$/.test(rest)) return at + 6;
  throw createSyntaxError(
    input,
    /^(?:u[0-9a-fA-F]*)?$/.test(rest) ? bytes.length : at,
    'an escape such as \\\\ or \\n',
  );
}

function skipString(input: FileBytes, start: number): number {
  const { bytes } = input;
  for (let at = start + 1; ; ) {
    while (PLAIN_BYTES[bytes[at] ?? 0] === 1) at++;
    const code = bytes[at];
    if (code === QUOTE) return at + 1;
    if (code !== BACKSLASH) throw createSyntaxError(input, at, 'a closing quote');
    at = skipEscape(input, at);
  }
}

/** Skips the most common literals without decoding them: a word, or a whole number. Returns `start` for any other. */
function skipSimpleLiteral(bytes: Buffer, start: number): number {
  const word = WORDS[bytes[start] ?? 0];
  let at = start;
  if (word) {
    while (at - start < word.length && bytes[at] === word[at - start]) at++;
    return at - start === word.length ? at : start;
  }
  if (bytes[at] === ZERO) return at + 1;
  while (DIGITS[bytes[at] ?? 0] === 1) at++;
  return at;
}

function skipLiteral(input: FileBytes, start: number): number {
  const { bytes } = input;
  let end = skipSimpleLiteral(bytes, start);
  if (end > start && !LITERAL_BYTES[bytes[end] ?? 0]) return end;
  while (LITERAL_BYTES[bytes[end] ?? 0]) end++;
  if (LITERAL.test(bytes.toString('latin1', start, end))) return end;
  const mayBeCut = end === bytes.length && bytes.toString('latin1', start, end) !== '---';
  throw createSyntaxError(input, mayBeCut ? end : start, 'a value');
}

const MAX_CACHED_LENGTH = 32;
/** Has the short ASCII string that was last decoded with each hash. */
const decoded = Array.from({ length: 1024 }, () => '');

/** Decodes a string that has been checked. A dump repeats its keys and most short values, so those are decoded once. */
export function decodeString(bytes: Buffer, start: number, end: number): string {
  const [first, length] = [start + 1, end - start - 2];
  let [hash, isPlain] = [0, length <= MAX_CACHED_LENGTH];
  for (let at = 0; isPlain && at < length; at++) {
    const code = bytes[first + at] as number;
    isPlain = code !== BACKSLASH && code < 0x80;
    hash = (hash * 31 + code) % decoded.length;
  }
  if (!isPlain) return JSON.parse(bytes.toString('utf8', start, end)) as string;
  const known = decoded[hash] as string;
  let isKnown = known.length === length;
  for (let at = 0; isKnown && at < length; at++) isKnown = known.charCodeAt(at) === bytes[first + at];
  return isKnown ? known : (decoded[hash] = bytes.toString('latin1', first, first + length));
}

/**
 * Receives a member's key or an element's index, with the offsets of the key and the value. Returns where the value
 * ends.
 */
export type ChildVisitor = (key: string | number, keyAt: number, valueAt: number) => number;

/**
 * Checks the value that starts at `start`, `depth` levels down, and returns where it ends. Throws Invalid. If `visit`
 * is given, it must scan each child of an object or array.
 */
export function scanValue(input: FileBytes, start: number, depth: number, visit?: ChildVisitor): number {
  const { bytes } = input;
  const opening = bytes[start];
  if (opening === QUOTE) return skipString(input, start);
  if (opening !== OPEN_OBJECT && opening !== OPEN_ARRAY) return skipLiteral(input, start);
  if (depth >= MAX_DEPTH) throw new MoonsieveError('Invalid', TOO_DEEP, locateByte(input, start));
  const closing = opening + TO_CLOSING;
  let at = skipSpace(bytes, start + 1);
  if (bytes[at] === closing) return at + 1;
  for (let index = 0; ; index++) {
    const keyAt = at;
    let key: string | number = index;
    if (opening === OPEN_OBJECT) {
      if (bytes[at] !== QUOTE) throw createSyntaxError(input, at, 'a key in double quotes');
      at = skipString(input, at);
      if (visit) key = decodeString(bytes, keyAt, at);
      at = skipSpace(bytes, at);
      if (bytes[at] !== COLON) throw createSyntaxError(input, at, "':'");
      at = skipSpace(bytes, at + 1);
    }
    at = skipSpace(bytes, visit ? visit(key, keyAt, at) : scanValue(input, at, depth + 1));
    const next = bytes[at];
    if (next === closing) return at + 1;
    if (next !== COMMA) throw createSyntaxError(input, at, `',' or '${String.fromCharCode(closing)}'`);
    at = skipSpace(bytes, at + 1);
  }
}

/** Whether the object that opens at this offset is the value of a member, and not an element of an array. */
function isMemberValue(bytes: Buffer, openingAt: number): boolean {
  let at = openingAt - 1;
  while ((bytes[at] ?? COMMA) <= BLANK) at--;
  return bytes[at] === COLON;
}

/**
 * Checks a value as `scanValue` does, but to any depth. It is for the content of objects, since one deep custom resource
 * must not make a whole dump unreadable. It calls `onNullField` for each null in a mapping that is itself a field.
 *
 * Nearly every byte of a dump passes through this loop, so it calls other functions only for what is rare.
 */
export function skipValue(input: FileBytes, start: number, onNullField?: () => void): number {
  const { bytes } = input;
  const outerOpenings: number[] = [];
  let [openingAt, closing, expectsKey] = [-1, 0, false];
  for (let at = start; ; ) {
    let code = bytes[at] ?? 0;
    if (code <= BLANK) code = bytes[(at = skipSpace(bytes, at))] ?? 0;
    if (code === QUOTE) {
      const stringAt = at++;
      while (PLAIN_BYTES[(code = bytes[at] ?? 0)] === 1) at++;
      at = code === QUOTE ? at + 1 : skipString(input, stringAt);
      if (expectsKey) {
        if (bytes[at] !== COLON && bytes[(at = skipSpace(bytes, at))] !== COLON)
          throw createSyntaxError(input, at, "':'");
        at++;
        expectsKey = false;
        continue;
      }
    } else if (expectsKey) {
      throw createSyntaxError(input, at, 'a key in double quotes');
    } else if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
      const firstAt = (bytes[at + 1] ?? 0) > BLANK ? at + 1 : skipSpace(bytes, at + 1);
      if (bytes[firstAt] !== code + TO_CLOSING) {
        outerOpenings.push(openingAt);
        openingAt = at;
        closing = code + TO_CLOSING;
        expectsKey = code === OPEN_OBJECT;
        at = firstAt;
        continue;
      }
      at = firstAt + 1;
    } else {
      if (code === LETTER_N && closing === CLOSE_OBJECT && isMemberValue(bytes, openingAt)) onNullField?.();
      at = skipLiteral(input, at);
    }
    // A value has ended, and so may the mappings and arrays around it.
    for (; ; at++) {
      if (openingAt < 0) return at;
      code = bytes[at] ?? 0;
      if (code <= BLANK) code = bytes[(at = skipSpace(bytes, at))] ?? 0;
      if (code !== closing) break;
      openingAt = outerOpenings.pop() as number;
      if (openingAt >= 0) closing = (bytes[openingAt] as number) + TO_CLOSING;
    }
    if (code !== COMMA) throw createSyntaxError(input, at, `',' or '${String.fromCharCode(closing)}'`);
    at++;
    expectsKey = closing === CLOSE_OBJECT;
  }
}
