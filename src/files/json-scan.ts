import { MoonsieveError, type Place } from '../model/errors.ts';
import { indexLines, type LineLocator } from '../model/origin.ts';
import { MAX_DEPTH, TOO_DEEP } from '../yaml/refusals.ts';
import type { FileBytes } from './input.ts';

// Checks UTF-8 JSON and finds its parts without building values. JSON.parse takes several times as long on a large
// dump, and its errors quote the input, which may be a Secret, while often giving no position.

const TAB = 0x09;
const LINE_FEED = 0x0a;
const RETURN = 0x0d;
const BLANK = 0x20;
const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
export const OPEN_ARRAY = 0x5b;
export const OPEN_OBJECT = 0x7b;
/** Adding this to the code of an opening bracket gives the code of its closing bracket. */
const TO_CLOSING = 2;

const createByteSet = (characters: string): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_zero, code) => Number(characters.includes(String.fromCharCode(code))));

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
    const code = bytes[at] ?? 0;
    if (code === QUOTE) return at + 1;
    if (code === BACKSLASH) at = skipEscape(input, at);
    else if (code >= BLANK) at++;
    else throw createSyntaxError(input, at, 'a closing quote');
  }
}

function skipLiteral(input: FileBytes, start: number): number {
  const { bytes } = input;
  let end = start;
  while (LITERAL_BYTES[bytes[end] ?? 0]) end++;
  if (LITERAL.test(bytes.toString('latin1', start, end))) return end;
  const mayBeCut = end === bytes.length && bytes.toString('latin1', start, end) !== '---';
  throw createSyntaxError(input, mayBeCut ? end : start, 'a value');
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
      if (visit) key = JSON.parse(bytes.toString('utf8', keyAt, at)) as string;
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

function skipKey(input: FileBytes, start: number): number {
  const { bytes } = input;
  if (bytes[start] !== QUOTE) throw createSyntaxError(input, start, 'a key in double quotes');
  const colonAt = skipSpace(bytes, skipString(input, start));
  if (bytes[colonAt] !== COLON) throw createSyntaxError(input, colonAt, "':'");
  return skipSpace(bytes, colonAt + 1);
}

/**
 * Checks a value as `scanValue` does, but to any depth. It is for the content of objects, since one deep custom resource
 * must not make a whole dump unreadable.
 */
export function skipValue(input: FileBytes, start: number): number {
  const { bytes } = input;
  const closings: number[] = [];
  for (let at = start; ; ) {
    const opening = bytes[at];
    if (opening === OPEN_OBJECT || opening === OPEN_ARRAY) {
      at = skipSpace(bytes, at + 1);
      if (bytes[at] !== opening + TO_CLOSING) {
        closings.push(opening + TO_CLOSING);
        if (opening === OPEN_OBJECT) at = skipKey(input, at);
        continue;
      }
      at++;
    } else {
      at = opening === QUOTE ? skipString(input, at) : skipLiteral(input, at);
    }
    for (; closings.length > 0; closings.pop(), at++) {
      at = skipSpace(bytes, at);
      if (bytes[at] !== closings[closings.length - 1]) break;
    }
    if (closings.length === 0) return at;
    const closing = closings[closings.length - 1] as number;
    if (bytes[at] !== COMMA) throw createSyntaxError(input, at, `',' or '${String.fromCharCode(closing)}'`);
    at = skipSpace(bytes, at + 1);
    if (closing === OPEN_OBJECT + TO_CLOSING) at = skipKey(input, at);
  }
}
