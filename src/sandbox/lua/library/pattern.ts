import type { Bytes } from '../bytes.ts';
import { raise } from '../vm/threads.ts';

/** For each byte, 1 if it belongs. */
export type ByteSet = Uint8Array;

export interface Step {
  /** One of the quantifiers, `one` for a single byte, or what the name says. */
  kind: 'one' | '*' | '+' | '-' | '?' | 'open' | 'close' | 'position' | 'again' | 'balance' | 'frontier' | 'end';
  set: ByteSet;
  /** The capture's number, from 0. */
  capture: number;
  /** The two brackets of `%b`. */
  pair: Bytes;
}

export interface Pattern {
  steps: Step[];
  isAnchored: boolean;
  /** For each capture, whether it is `()`. */
  isPosition: boolean[];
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

/** The set of one literal byte, or of a `%` and the byte after it. */
function simpleSet(source: Bytes): ByteSet {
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

function bracketSet(source: Bytes): ByteSet {
  const isNegated = source[1] === '^';
  const set = new Uint8Array(256);
  for (const [part] of source.slice(isNegated ? 2 : 1, -1).matchAll(/%.|.-[^%]|./gs)) {
    if (part.length === 2) simpleSet(part).forEach((belongs, byte) => (set[byte] ||= belongs));
    else set.fill(1, part.charCodeAt(0), part.charCodeAt(part.length - 1) + 1);
  }
  return isNegated ? set.map((belongs) => 1 - belongs) : set;
}

function setOf(source: Bytes): ByteSet {
  if (source === '%') raise("malformed pattern (ends with '%')");
  if (source === '[') raise("malformed pattern (missing ']')");
  if (source === '.') return ANY_BYTE;
  return source[0] === '[' ? bracketSet(source) : simpleSet(source);
}

const BRACKETS = String.raw`\[(?:\^|(?!\^))(?:%.|[^%])(?:%.|[^%\]])*\]`;
const ITEM = new RegExp(String.raw`\(\)?|\)|\$$|%\d|%b..|%f(${BRACKETS})|(${BRACKETS}|%.|.)([*+?-])?`, 'gs');

function compile(source: Bytes): Pattern {
  const isAnchored = source[0] === '^';
  const steps: Step[] = [];
  const isPosition: boolean[] = [];
  const open: number[] = [];
  const add = (kind: Step['kind'], { set = ANY_BYTE, capture = 0, pair = '' }: Partial<Step> = {}): void => {
    steps.push({ kind, set, capture, pair });
  };
  for (const [item, frontier, single, quantifier] of source.slice(Number(isAnchored)).matchAll(ITEM)) {
    if (single === '%b') raise("malformed pattern (missing arguments to '%b')");
    if (single) add((quantifier as Step['kind'] | undefined) ?? 'one', { set: setOf(single) });
    else if (frontier) add('frontier', { set: setOf(frontier) });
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
  return { steps, isAnchored, isPosition };
}

const MAX_CACHED = 256;
const MAX_CACHED_LENGTH = 256;
const cache = new Map<Bytes, Pattern>();

export function patternOf(source: Bytes): Pattern {
  const known = cache.get(source);
  if (known) return known;
  const pattern = compile(source);
  if (cache.size >= MAX_CACHED) cache.clear();
  if (source.length <= MAX_CACHED_LENGTH) cache.set(source, pattern);
  return pattern;
}
