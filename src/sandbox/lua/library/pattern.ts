import type { Bytes } from '../value.ts';
import { raise } from '../vm/errors.ts';

// Compiles Lua patterns, such as `^%d+`, for `string.find`, `match`, `gmatch` and `gsub`. Patterns are not
// regular expressions: they have their own syntax, and work on bytes.

/** It has an entry for each byte, which is 1 if the byte is in the set. */
export type ByteSet = Uint8Array;

export interface PatternStep {
  /**
   * `one` matches a byte of `set`, and a quantifier repeats that. `open`, `close` and `position` are captures. `again`
   * is `%1`, `balance` is `%b`, `frontier` is `%f`, and `end` is `$`.
   */
  kind: 'one' | '*' | '+' | '-' | '?' | 'open' | 'close' | 'position' | 'again' | 'balance' | 'frontier' | 'end';
  set: ByteSet;
  /** The capture's number, from 0. */
  capture: number;
  /** The two brackets of `%b`. */
  pair: Bytes;
}

export interface Pattern {
  steps: PatternStep[];
  isAnchored: boolean;
  /** Says for each capture whether it is `()`, which captures a position. */
  isPosition: boolean[];
  /** The plain text with which every match begins. It may be empty. */
  prefix: Bytes;
  /** The bytes with which a match can begin, unless it can be empty. */
  firstBytes: ByteSet | undefined;
}

const CLASSES: Record<string, (char: string) => boolean> = {
  a: (char) => /[a-zA-Z]/.test(char),
  c: (char) => char < ' ' || char === '\x7f',
  d: (char) => /\d/.test(char),
  l: (char) => /[a-z]/.test(char),
  p: (char) => /[!-/:-@[-`{-~]/.test(char),
  s: (char) => ' \t\n\v\f\r'.includes(char),
  u: (char) => /[A-Z]/.test(char),
  w: (char) => /[a-zA-Z\d]/.test(char),
  x: (char) => /[a-fA-F\d]/.test(char),
  z: (char) => char === '\0',
};

const ANY_BYTE: ByteSet = new Uint8Array(256).fill(1);
const simpleSets = new Map<string, ByteSet>();

/** Returns the set for one literal byte, or for a `%` and the byte after it. */
function getSimpleSet(source: Bytes): ByteSet {
  const known = simpleSets.get(source);
  if (known) return known;
  const last = source.slice(-1);
  const belongs = source.length === 2 ? CLASSES[last.toLowerCase()] : undefined;
  const set = ANY_BYTE.map((_, byte) => {
    const char = String.fromCharCode(byte);
    return Number(belongs ? belongs(char) === last >= 'a' : char === last);
  });
  simpleSets.set(source, set);
  return set;
}

function parseBracketSet(source: Bytes): ByteSet {
  const isNegated = source[1] === '^';
  const set = new Uint8Array(256);
  for (const [part] of source.slice(isNegated ? 2 : 1, -1).matchAll(/%.|.-[^%]|./gs)) {
    if (part.length === 2) getSimpleSet(part).forEach((belongs, byte) => (set[byte] ||= belongs));
    else set.fill(1, part.charCodeAt(0), part.charCodeAt(part.length - 1) + 1);
  }
  return isNegated ? set.map((belongs) => 1 - belongs) : set;
}

function parseSet(source: Bytes): ByteSet {
  if (source === '%') raise("malformed pattern (ends with '%')");
  if (source === '[') raise("malformed pattern (missing ']')");
  if (source === '.') return ANY_BYTE;
  return source[0] === '[' ? parseBracketSet(source) : getSimpleSet(source);
}

const BRACKETS = String.raw`\[(?:\^|(?!\^))(?:%.|[^%])(?:%.|[^%\]])*\]`;
const ITEM = new RegExp(String.raw`\(\)?|\)|\$$|%\d|%b..|%f(${BRACKETS})|(${BRACKETS}|%.|.)([*+?-])?`, 'gs');

const LITERAL = /^(?:[^.[%]|%[^a-zA-Z\d])$/s;

function compile(source: Bytes): Pattern {
  const isAnchored = source[0] === '^';
  const steps: PatternStep[] = [];
  const isPosition: boolean[] = [];
  const open: number[] = [];
  let prefix = '';
  const add = (
    kind: PatternStep['kind'],
    { set = ANY_BYTE, capture = 0, pair = '' }: Partial<PatternStep> = {},
  ): void => {
    steps.push({ kind, set, capture, pair });
  };
  for (const [item, frontier, single, quantifier] of source.slice(Number(isAnchored)).matchAll(ITEM)) {
    if (single === '%b') raise("malformed pattern (missing arguments to '%b')");
    if (single && !quantifier && prefix.length === steps.length && LITERAL.test(single)) prefix += single.slice(-1);
    if (single) add((quantifier as PatternStep['kind'] | undefined) ?? 'one', { set: parseSet(single) });
    else if (frontier) add('frontier', { set: parseSet(frontier) });
    else if (item === '$') add('end');
    else if (item === ')') add('close', { capture: open.pop() ?? raise("malformed pattern (unmatched ')')") });
    else if (item === '()') add('position', { capture: isPosition.push(true) - 1 });
    else if (item === '(') {
      open.push(isPosition.length);
      add('open', { capture: isPosition.push(false) - 1 });
    } else if (item[1] === 'b') add('balance', { pair: item.slice(2) });
    else {
      const capture = Number(item[1]) - 1;
      if (isPosition[capture] === undefined || open.includes(capture)) raise(`invalid capture index ${item}`);
      add('again', { capture });
    }
  }
  if (open.length > 0) raise('malformed pattern (unfinished capture)');
  const first = steps.find(({ kind }) => kind !== 'open');
  const firstBytes = first?.kind === 'one' || first?.kind === '+' ? first.set : undefined;
  return { steps, isAnchored, isPosition, prefix, firstBytes };
}

const MAX_CACHED = 256;
const MAX_CACHED_LENGTH = 256;
const cache = new Map<Bytes, Pattern>();

/**
 * Compiles a pattern, or reuses it. This runs on every match, so the cache is a plain Map that is emptied when it is
 * full.
 */
export function getPattern(source: Bytes): Pattern {
  const known = cache.get(source);
  if (known) return known;
  const pattern = compile(source);
  if (cache.size >= MAX_CACHED) cache.clear();
  if (source.length <= MAX_CACHED_LENGTH) cache.set(source, pattern);
  return pattern;
}
