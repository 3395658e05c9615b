import { type CelFunc, CelScalar, celFunc, celMethod, listType } from '@bufbuild/cel';
import { strings } from '@bufbuild/cel/ext';
import { RE2JS } from '@bufbuild/re2';
import { parseExactJson } from '../../../model/exact-json.ts';
import type { JsonObject } from '../../../model/json.ts';
import { createScriptCache } from '../../script-cache.ts';
import { toCelValue } from './values.ts';

// CEL's functions on strings and bytes. Positions in a string count code points, as in cel-go, and patterns are RE2.

const { BOOL, BYTES, DYN, INT, STRING } = CelScalar;

/** Only these are taken from @bufbuild/cel, because its other string functions count UTF-16 units. */
const FROM_LIBRARY = ['lowerAscii', 'upperAscii', 'trim', 'join'];

const patterns = createScriptCache((pattern) => RE2JS.compile(pattern));

export function compilePattern(pattern: string): RE2JS {
  return patterns.memo(pattern);
}

function checkPosition(position: bigint | number, last: number): number {
  if (position < 0 || position > last) throw new Error(`index out of range: ${position}`);
  return Number(position);
}

function takeSubstring(this: string, start: bigint, end?: bigint): string {
  const points = Array.from(this);
  const last = checkPosition(end ?? points.length, points.length);
  return points.slice(checkPosition(start, last), last).join('');
}

function createSearch(direction: 'indexOf' | 'lastIndexOf'): (this: string, part: string, from?: bigint) => bigint {
  return function (part, from) {
    if (part === '' && from !== undefined) return from;
    const points = Array.from(this);
    const start = from === undefined ? undefined : checkPosition(from, Infinity);
    if (start !== undefined && start >= points.length) return -1n;
    const found = this[direction](part, start && points.slice(0, start).join('').length);
    return BigInt(found < 0 ? found : Array.from(this.slice(0, found)).length);
  };
}

/** Splits into at most `limit` parts, of which the last is the rest of the text. A negative limit means no limit. */
function split(this: string, separator: string, limit = -1n): string[] {
  const parts = separator === '' ? Array.from(this) : this.split(separator);
  if (limit < 0n || limit >= parts.length) return parts;
  return limit === 0n ? [] : [...parts.slice(0, Number(limit) - 1), parts.slice(Number(limit) - 1).join(separator)];
}

const ENCODINGS = { string: 'utf8', hex: 'hex', base64: 'base64' } as const;

export const STRING_FUNCTIONS: CelFunc[] = [
  ...strings.filter(({ name }) => FROM_LIBRARY.includes(name)),
  celFunc('matches', [STRING, STRING], BOOL, (text, pattern) => compilePattern(pattern).test(text)),
  celMethod('substring', STRING, [INT], STRING, takeSubstring),
  celMethod('substring', STRING, [INT, INT], STRING, takeSubstring),
  celMethod('split', STRING, [STRING], listType(STRING), split),
  celMethod('split', STRING, [STRING, INT], listType(STRING), split),
  ...(['indexOf', 'lastIndexOf'] as const).flatMap((name) => [
    celMethod(name, STRING, [STRING], INT, createSearch(name)),
    celMethod(name, STRING, [STRING, INT], INT, createSearch(name)),
  ]),
  ...Object.entries(ENCODINGS).map(([name, encoding]) =>
    celMethod(name, BYTES, [], STRING, function () {
      return Buffer.from(this).toString(encoding);
    }),
  ),
  celMethod('at', BYTES, [INT], INT, function (position) {
    return BigInt(this[checkPosition(position, this.length - 1)] as number);
  }),
  celMethod('json', BYTES, [], DYN, function () {
    return toCelValue(parseExactJson(Buffer.from(this).toString()) as JsonObject);
  }),
];
