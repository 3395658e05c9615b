import { MoonsieveError } from '../model/errors.ts';
import { MAX_DEPTH, placeAt, type TextFile, TOO_DEEP } from './text.ts';

// Checks JSON and finds its parts without building values. JSON.parse takes several times as long on a large dump,
// and its errors quote the input, which may be a Secret, while often giving no position.

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const OPEN_ARRAY = 0x5b;
const OPEN_OBJECT = 0x7b;
/** From an opening bracket's code to that of its partner. */
const TO_CLOSING = 2;

const SPACE = /[ \n\r\t]*/y;
// biome-ignore format: the linter's directive must stay on the line of the pattern
const PLAIN_RUN = /[^"\\\x00-\x1f]*/y; // oxlint-disable-line no-control-regex
const ESCAPE = /\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})/y;
const LITERAL = /true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?/y;

function malformed(input: TextFile, at: number, expected: string): MoonsieveError {
  const end = input.text.trimEnd().length;
  if (at >= end) {
    return new MoonsieveError('Invalid', 'the JSON ends early: the file is cut short', placeAt(input, end));
  }
  const column = at - input.text.lastIndexOf('\n', at - 1);
  return new MoonsieveError('Invalid', `invalid JSON at column ${column}: expected ${expected}`, placeAt(input, at));
}

/** The end of the match of a sticky pattern, or 0. */
function endOf(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  pattern.test(text);
  return pattern.lastIndex;
}

export function skipSpace(text: string, at: number): number {
  return at >= text.length || text.charCodeAt(at) > 0x20 ? at : endOf(SPACE, text, at);
}

function skipString(input: TextFile, start: number): number {
  const { text } = input;
  let at = start + 1;
  for (;;) {
    at = endOf(PLAIN_RUN, text, at);
    if (text.charCodeAt(at) === QUOTE) return at + 1;
    const next = endOf(ESCAPE, text, at);
    if (next === 0) throw malformed(input, at, text[at] === '\\' ? 'an escape such as \\\\ or \\n' : 'a closing quote');
    at = next;
  }
}

/** Is given a member's key or an element's index, and where it and its value start. Returns where the value ends. */
export type ChildVisitor = (key: string | number, keyAt: number, valueAt: number) => number;

/**
 * Checks the value that starts at `start`, `depth` levels down, and returns where it ends. Throws Invalid.
 * With `visit`, the children of an object or array are left to it.
 */
export function scanValue(input: TextFile, start: number, depth: number, visit?: ChildVisitor): number {
  const { text } = input;
  const opening = text.charCodeAt(start);
  if (opening === QUOTE) return skipString(input, start);
  if (opening !== OPEN_OBJECT && opening !== OPEN_ARRAY) {
    const end = endOf(LITERAL, text, start);
    if (end === 0) throw malformed(input, start, 'a value');
    return end;
  }
  if (depth >= MAX_DEPTH) throw new MoonsieveError('Invalid', `the document ${TOO_DEEP}`, placeAt(input, start));
  const closing = opening + TO_CLOSING;
  let at = skipSpace(text, start + 1);
  if (text.charCodeAt(at) === closing) return at + 1;
  for (let index = 0; ; index++) {
    const keyAt = at;
    let key: string | number = index;
    if (opening === OPEN_OBJECT) {
      if (text.charCodeAt(at) !== QUOTE) throw malformed(input, at, 'a key in double quotes');
      at = skipString(input, at);
      if (visit) key = JSON.parse(text.slice(keyAt, at)) as string;
      at = skipSpace(text, at);
      if (text.charCodeAt(at) !== COLON) throw malformed(input, at, "':'");
      at = skipSpace(text, at + 1);
    }
    at = skipSpace(text, visit ? visit(key, keyAt, at) : scanValue(input, at, depth + 1));
    const next = text.charCodeAt(at);
    if (next === closing) return at + 1;
    if (next !== COMMA) throw malformed(input, at, `',' or '${String.fromCharCode(closing)}'`);
    at = skipSpace(text, at + 1);
  }
}
