import { createHash } from 'node:crypto';
import { isRetryable } from '../../model/errors.ts';
import type { Result } from '../../model/result.ts';

const DEFAULT_INTERVAL_MS = 300_000;
const MAX_BACKOFF_MS = 60_000;

/** About 1 s, 2 s, 4 s and so on after the first, second and third failure. */
export function computeBackoffMs(failures: number): number {
  return Math.round(Math.min(1000 * 2 ** (failures - 1), MAX_BACKOFF_MS) * (0.75 + Math.random() / 4));
}

/**
 * When to run again after `result`. The jitter is the cluster's and not the definition's: clusters spread evenly over the
 * interval, while the selections of one cluster fall due together and share their lists.
 */
export function computeNextRunTime(
  result: Result,
  cluster: string,
  now: number,
  intervalMs = DEFAULT_INTERVAL_MS,
): number {
  const phase = createHash('sha256').update(cluster).digest().readUInt32BE();
  const earliest = now + Math.ceil(intervalMs / 10);
  const regular = Math.ceil((earliest - phase) / intervalMs) * intervalMs + phase;
  if (!result.reason || !isRetryable(result.reason)) return regular;
  return Math.min(regular, now + computeBackoffMs(result.attempts ?? 1));
}
