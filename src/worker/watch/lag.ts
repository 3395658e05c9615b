import { DEFAULT_INTERVAL_MS } from '../../model/definition.ts';
import { MIN_OVERDUE_MS } from '../../store/overdue.ts';

// How long a watched result may be behind its cluster before it is overdue.

/** A selection that runs in full after each change may rightly be behind for 11 times as long as a run takes. */
const EVALUATIONS_ALLOWED = 12;
const MIN_EVALUATIONS_ALLOWED = 2;
const INTERVALS_ALLOWED = 3;
/** Renewing a connection takes less than this. */
const BROKEN_AFTER_MS = 3000;

export interface Lag {
  /** For this long, the selection has known of a change that its result does not reflect. */
  behindMs: number;
  /** For this long, one of its watches has had no working connection. */
  interruptedMs: number;
  /** Its last full run took this long. */
  evaluationMs: number;
  intervalMs?: number;
}

function computeOneRunAllowanceMs({ evaluationMs }: Lag): number {
  return Math.max(MIN_OVERDUE_MS, MIN_EVALUATIONS_ALLOWED * evaluationMs);
}

function computeAllowanceMs(lag: Lag): number {
  const { evaluationMs, intervalMs = DEFAULT_INTERVAL_MS } = lag;
  const earnedMs = Math.min(INTERVALS_ALLOWED * intervalMs, EVALUATIONS_ALLOWED * evaluationMs);
  return Math.max(computeOneRunAllowanceMs(lag), earnedMs);
}

export function isBroken({ interruptedMs }: Lag): boolean {
  return interruptedMs > BROKEN_AFTER_MS;
}

/** Returns the time from now until the result is overdue, unless it is confirmed again. It is negative if it is already. */
export function computeGraceMs(lag: Lag): number {
  return Math.min(MIN_OVERDUE_MS - lag.interruptedMs, computeAllowanceMs(lag) - lag.behindMs);
}

/** The next worker confirms nothing until it has run the selection, so the result gets the time for that, and no more. */
export function computeHandOverGraceMs(lag: Lag): number {
  if (isBroken(lag)) return computeGraceMs(lag);
  return Math.min(computeOneRunAllowanceMs(lag) - lag.interruptedMs, computeAllowanceMs(lag) - lag.behindMs);
}
