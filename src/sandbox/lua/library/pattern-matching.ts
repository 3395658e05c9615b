import type { Bytes } from '../value.ts';
import type { ByteSet, Pattern, PatternStep } from './pattern.ts';

// Matches a compiled Lua pattern against a string, by backtracking.

export interface PatternMatch {
  start: number;
  end: number;
  /** A position capture is a number, from 1. */
  captures: (Bytes | number)[];
}

interface MatchAttempt {
  subject: Bytes;
  steps: PatternStep[];
  /** The start and the end of each capture, in pairs. */
  bounds: number[];
}

const FAILED = -1;

function isInSet(set: ByteSet, subject: Bytes, at: number): boolean {
  return at < subject.length && set[subject.charCodeAt(at)] === 1;
}

function matchBalanced(subject: Bytes, start: number, [open, close]: Bytes): number {
  if (subject[start] !== open) return FAILED;
  for (let at = start + 1, depth = 1; at < subject.length; at++) {
    if (subject[at] === close && --depth === 0) return at + 1;
    if (subject[at] === open && open !== close) depth++;
  }
  return FAILED;
}

function matchRepeated(attempt: MatchAttempt, { kind, set }: PatternStep, start: number, rest: number): number {
  const { subject } = attempt;
  if (kind === '-') {
    for (let at = start; ; at++) {
      const end = matchFrom(attempt, at, rest);
      if (end !== FAILED || !isInSet(set, subject, at)) return end;
    }
  }
  let at = start;
  while (isInSet(set, subject, at) && (kind !== '?' || at === start)) at++;
  for (const least = kind === '+' ? start + 1 : start; at >= least; at--) {
    const end = matchFrom(attempt, at, rest);
    if (end !== FAILED) return end;
  }
  return FAILED;
}

/**
 * Matches the steps from `first` on, and returns where the match ends. It recurses once for each quantifier, whatever
 * the subject's length.
 */
function matchFrom(attempt: MatchAttempt, start: number, first: number): number {
  const { subject, steps, bounds } = attempt;
  let at = start;
  for (let index = first; index < steps.length && at !== FAILED; index++) {
    const step = steps[index] as PatternStep;
    switch (step.kind) {
      case 'one':
        at = isInSet(step.set, subject, at) ? at + 1 : FAILED;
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
        at = matchBalanced(subject, at, step.pair);
        break;
      case 'frontier':
        if (step.set[subject.charCodeAt(at - 1) || 0] || !step.set[subject.charCodeAt(at) || 0]) return FAILED;
        break;
      default:
        return matchRepeated(attempt, step, at, index + 1);
    }
  }
  return at;
}

/** Returns the first place from `from` on at which a match may start, or FAILED. */
function findCandidate({ isAnchored, prefix, firstBytes }: Pattern, subject: Bytes, from: number): number {
  if (from > subject.length) return FAILED;
  if (isAnchored) return firstBytes && !isInSet(firstBytes, subject, from) ? FAILED : from;
  if (prefix) return subject.indexOf(prefix, from);
  if (!firstBytes) return from;
  for (let at = from; at < subject.length; at++) if (firstBytes[subject.charCodeAt(at)] === 1) return at;
  return FAILED;
}

/** Finds the first match that starts at `from` (counted from 0) or later. */
export function findFirstMatch(pattern: Pattern, subject: Bytes, from: number): PatternMatch | undefined {
  let start = findCandidate(pattern, subject, from);
  if (start === FAILED) return undefined;
  const bounds: number[] = [];
  const attempt = { subject, steps: pattern.steps, bounds };
  while (start !== FAILED) {
    const end = matchFrom(attempt, start, 0);
    if (end !== FAILED) {
      const captures = pattern.isPosition.map((position, n) =>
        position ? (bounds[2 * n] ?? 0) + 1 : subject.slice(bounds[2 * n], bounds[2 * n + 1]),
      );
      return { start, end, captures };
    }
    start = pattern.isAnchored ? FAILED : findCandidate(pattern, subject, start + 1);
  }
  return undefined;
}

/** As in Lua 5.1, an empty match may follow directly on another match. */
export function findNextMatch(
  pattern: Pattern,
  subject: Bytes,
  { start, end }: PatternMatch,
): PatternMatch | undefined {
  return pattern.isAnchored ? undefined : findFirstMatch(pattern, subject, Math.max(end, start + 1));
}
