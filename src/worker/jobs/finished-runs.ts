import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { mapConcurrently } from '../../async/concurrency.ts';
import { createEvaluation, type Evaluation } from '../../engine/evaluation.ts';
import { toResultIdentity } from '../../model/build-result.ts';
import { parseClusterId } from '../../model/cluster.ts';
import { isRetryable } from '../../model/errors.ts';
import type { Failure, Result } from '../../model/result.ts';
import { isOutOfMemory } from '../../store/connection.ts';
import type { Database } from '../../store/database.ts';
import { type FinishedRun, saveRuns } from '../../store/runs.ts';
import type { TargetState } from '../../store/target-state.ts';
import type { Assignment } from './assignments.ts';
import type { JobContext } from './context.ts';

// What a job does when a stored definition has run: it works out when the next run is due, and saves the result.

const DEFAULT_INTERVAL_MS = 300_000;
const MAX_BACKOFF_MS = 60_000;

/** Returns about 1 s, 2 s, 4 s and so on, for the first, second and third failure in a row. */
export function computeBackoffMs(failures: number): number {
  return Math.round(Math.min(1000 * 2 ** (failures - 1), MAX_BACKOFF_MS) * (0.75 + Math.random() / 4));
}

/**
 * Returns when to run again after `result`. The offset within the interval depends on the cluster and not the definition,
 * so clusters spread evenly over the interval, while the selections of one cluster fall due together and share their lists.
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

/** A run to be saved. `failInstead` gives the run that is saved in its place if Redis has no room for it. */
export interface RunToSave extends FinishedRun {
  failInstead?: (failure: Failure) => FinishedRun;
}

/** Prepares an evaluation for the store. If it failed, it adds `failedAttempts` to the result's `attempts`. */
export function toFinishedRun(
  assignment: Assignment,
  token: number,
  evaluation: Pick<Evaluation, 'toResult'>,
  failedAttempts = 1,
): RunToSave {
  const { target, record } = assignment;
  return {
    failInstead: (failure) => toFailedRun(assignment, token, failure),
    target,
    token,
    impersonate: record.impersonate,
    conclude(previous) {
      const now = Date.now();
      const result = evaluation.toResult(previous);
      const earlierAttempts = previous?.hash === record.hash ? (previous.attempts ?? 0) : 0;
      if (result.reason) result.attempts = earlierAttempts + failedAttempts;
      else result.lastSuccessTime = new Date(now).toISOString();
      return { result, due: computeNextRunTime(result, target.cluster, now, record.intervalMs) };
    },
  };
}

/** Prepares for the store the failure of a definition that could not be run at all. */
export function toFailedRun(assignment: Assignment, token: number, failure: Failure, attempts?: number): FinishedRun {
  const identity = toResultIdentity(assignment.record, parseClusterId(assignment.target.cluster));
  return toFinishedRun(assignment, token, createEvaluation(identity, failure), attempts);
}

const NO_ROOM: Failure = {
  reason: 'LimitExceeded',
  message: "Redis has no room for this result: narrow the selection, or raise Redis' maxmemory",
};

const ROOM_CHECK_MS = 250;
const MAX_ROOM_CHECKS = 40;

/** A refused request itself keeps Redis full for a moment. Taking a token is the smallest write that tells when that is over. */
async function waitForRoom(db: Database): Promise<void> {
  for (let checks = 1; ; checks++) {
    await sleep(ROOM_CHECK_MS);
    try {
      await db.token();
      return;
    } catch (error) {
      if (!isOutOfMemory(error) || checks === MAX_ROOM_CHECKS) throw error;
    }
  }
}

/**
 * If Redis is too full for the runs together, this saves each by itself, and saves a failure for one that still does not fit.
 * Otherwise one large result would leave the old answers of a whole cluster looking current.
 */
async function saveWhatFits(
  db: Database,
  runs: readonly RunToSave[],
  known?: readonly TargetState[],
): Promise<Map<FinishedRun, TargetState>> {
  try {
    return await saveRuns(db, runs, known);
  } catch (error) {
    if (!isOutOfMemory(error)) throw error;
    await waitForRoom(db);
    const [only, ...others] = runs;
    if (others.length > 0)
      return new Map((await mapConcurrently(runs, 1, (run) => saveWhatFits(db, [run]))).flatMap((saved) => [...saved]));
    if (!only?.failInstead) throw error;
    const saved = await saveRuns(db, [only.failInstead(NO_ROOM)]);
    return new Map(Array.from(saved.values(), (state) => [only, state]));
  }
}

/**
 * Saves runs as `saveRuns` does, and reports each saved result to the worker's log and metrics. `started` is when the runs
 * began, by `performance.now`.
 */
export async function saveResults(
  context: JobContext,
  runs: readonly RunToSave[],
  started: number,
  known?: readonly TargetState[],
): Promise<Map<FinishedRun, TargetState>> {
  const saved = await saveWhatFits(context.db, runs, known);
  for (const { result, state } of saved.values()) {
    if (result && !state?.waiting) context.onResult(result, performance.now() - started);
  }
  return saved;
}
