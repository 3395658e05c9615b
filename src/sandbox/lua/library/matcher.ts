import type { Bytes } from '../bytes.ts';
import type { ByteSet, Pattern, Step } from './pattern.ts';

export interface Match {
  start: number;
  end: number;
  /** A position capture is a number, from 1. */
  captures: (Bytes | number)[];
}

interface Attempt {
  subject: Bytes;
  steps: Step[];
  /** Each capture's start and end. */
  bounds: number[];
}

const FAILED = -1;

function has(set: ByteSet, subject: Bytes, at: number): boolean {
  return at < subject.length && set[subject.charCodeAt(at)] === 1;
}

function afterBalanced(subject: Bytes, start: number, [open, close]: Bytes): number {
  if (subject[start] !== open) return FAILED;
  for (let at = start + 1, depth = 1; at < subject.length; at++) {
    if (subject[at] === close && --depth === 0) return at + 1;
    if (subject[at] === open && open !== close) depth++;
  }
  return FAILED;
}

function afterRepeated(attempt: Attempt, { kind, set }: Step, start: number, rest: number): number {
  const { subject } = attempt;
  if (kind === '-') {
    for (let at = start; ; at++) {
      const end = matchFrom(attempt, at, rest);
      if (end !== FAILED || !has(set, subject, at)) return end;
    }
  }
  let at = start;
  while (has(set, subject, at) && (kind !== '?' || at === start)) at++;
  for (const least = kind === '+' ? start + 1 : start; at >= least; at--) {
    const end = matchFrom(attempt, at, rest);
    if (end !== FAILED) return end;
  }
  return FAILED;
}

/** Where a match of the steps from `first` ends. It recurses once per quantifier, whatever the subject's length. */
function matchFrom(attempt: Attempt, start: number, first: number): number {
  const { subject, steps, bounds } = attempt;
  let at = start;
  for (let index = first; index < steps.length && at !== FAILED; index++) {
    const step = steps[index] as Step;
    switch (step.kind) {
      case 'one':
        at = has(step.set, subject, at) ? at + 1 : FAILED;
        break;
      case 'end':
        return at === subject.length ? at : FAILED;
      case 'open':
      case 'position':
        bounds[2 * step.capture] = bounds[2 * step.capture + 1] = at;
        break;
      case 'close':
        bounds[2 * step.capture + 1] = at;
        break;
      case 'again': {
        const earlier = subject.slice(bounds[2 * step.capture], bounds[2 * step.capture + 1]);
        at = subject.startsWith(earlier, at) ? at + earlier.length : FAILED;
        break;
      }
      case 'balance':
        at = afterBalanced(subject, at, step.pair);
        break;
      case 'frontier':
        if (step.set[subject.charCodeAt(at - 1) || 0] || !step.set[subject.charCodeAt(at) || 0]) return FAILED;
        break;
      default:
        return afterRepeated(attempt, step, at, index + 1);
    }
  }
  return at;
}

/** The first match that starts at `from` (counted from 0) or later. */
export function firstMatch(
  { steps, isAnchored, isPosition }: Pattern,
  subject: Bytes,
  from: number,
): Match | undefined {
  const bounds: number[] = [];
  const attempt = { subject, steps, bounds };
  for (let start = from; start <= subject.length; start++) {
    const end = matchFrom(attempt, start, 0);
    if (end !== FAILED) {
      const captures = isPosition.map((position, n) =>
        position ? (bounds[2 * n] ?? 0) + 1 : subject.slice(bounds[2 * n], bounds[2 * n + 1]),
      );
      return { start, end, captures };
    }
    if (isAnchored) break;
  }
  return undefined;
}

/** As in Lua 5.1, an empty match may follow directly on another match. */
export function* allMatches(pattern: Pattern, subject: Bytes): Generator<Match, undefined> {
  let match = firstMatch(pattern, subject, 0);
  while (match) {
    yield match;
    match = pattern.isAnchored ? undefined : firstMatch(pattern, subject, Math.max(match.end, match.start + 1));
  }
}
