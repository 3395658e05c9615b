import { createHash } from 'node:crypto';
import { createEvaluation, type Evaluation } from '../../engine/evaluation.ts';
import { toResultIdentity } from '../../model/build-result.ts';
import { parseClusterId } from '../../model/cluster.ts';
import { DEFAULT_INTERVAL_MS } from '../../model/definition.ts';
import { isRetryable } from '../../model/errors.ts';
import { reapplyExceptions } from '../../model/exception.ts';
import type { Failure, Result } from '../../model/result.ts';
import { dateMatches } from '../../model/since.ts';
import type { FinishedRun } from '../../store/runs.ts';
import type { TargetState } from '../../store/target-state.ts';
import type { Assignment } from './assignments.ts';
import type { JobContext } from './context.ts';
import { REDIS_FULL, type RunToSave, saveWhatFits } from './full-redis.ts';

// What a job does when a stored definition has run: it works out when the next run is due, and saves the result.

const MAX_BACKOFF_MS = 60_000;
/** A run that finds Redis full lists nothing, so it can be retried often. */
const MAX_FULL_REDIS_BACKOFF_MS = 10_000;

/** Returns about 1 s, 2 s, 4 s and so on, for the first, second and third failure in a row. */
export function computeBackoffMs(failures: number): number {
  return Math.round(Math.min(1000 * 2 ** (failures - 1), MAX_BACKOFF_MS) * (0.75 + Math.random() / 4));
}

/**
 * Returns when to run again after `result`. The offset within the interval depends on the cluster and not the definition,
 * so clusters spread evenly over the interval, while the selections of one cluster fall due together and share their lists.
 */
export function computeNextRunTime(
  result: Pick<Result, 'reason' | 'attempts'>,
  cluster: string,
  now: number,
  intervalMs = DEFAULT_INTERVAL_MS,
): number {
  const phase = createHash('sha256').update(cluster).digest().readUInt32BE();
  const earliest = now + Math.ceil(intervalMs / 10);
  const regular = Math.ceil((earliest - phase) / intervalMs) * intervalMs + phase;
  if (!result.reason || !isRetryable(result.reason)) return regular;
  const longest = result.reason === REDIS_FULL.reason ? MAX_FULL_REDIS_BACKOFF_MS : MAX_BACKOFF_MS;
  return Math.min(regular, now + Math.min(computeBackoffMs(result.attempts ?? 1), longest));
}

/** Prepares an evaluation for the store. If it failed, it adds `failedAttempts` to the result's `attempts`. */
export function toFinishedRun(
  assignment: Assignment,
  token: number,
  evaluation: Pick<Evaluation, 'toResult'> & Partial<Pick<Evaluation, 'outcome'>>,
  failedAttempts = 1,
): RunToSave {
  const { target, record, coverage } = assignment;
  const { outcome } = evaluation;
  return {
    failInstead: (failure) => toFailedRun(assignment, token, failure),
    matchCount: outcome && 'answer' in outcome ? outcome.answer.matches.length : 0,
    target,
    token,
    cadence: record,
    impersonate: record.impersonate,
    exceptions: coverage?.hash,
    needsRoom: outcome !== REDIS_FULL,
    conclude(previous, now) {
      // An object that could not be judged keeps its last verdict, but not an Exception that has changed since.
      const keepsVerdicts = outcome && 'undecided' in outcome && outcome.counts.errors > 0;
      const before =
        previous && keepsVerdicts && (coverage || previous.excepted)
          ? { ...previous, ...reapplyExceptions(previous, coverage?.applied ?? []) }
          : previous;
      const result = dateMatches(evaluation.toResult(before), previous, now);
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
  return { ...toFinishedRun(assignment, token, createEvaluation(identity, failure), attempts), needsRoom: false };
}

/** The results of a job are saved together until they have this many matches. */
const MATCHES_PER_SAVE = 5000;

/** Saving large results in turn takes less memory, and lets a client read the first while the next is prepared. */
function* splitBySize(runs: readonly RunToSave[]): Generator<RunToSave[]> {
  let [first, matches] = [0, 0];
  for (const [index, { matchCount = 0 }] of runs.entries()) {
    matches += matchCount;
    if (matches < MATCHES_PER_SAVE && index < runs.length - 1) continue;
    yield runs.slice(first, index + 1);
    [first, matches] = [index + 1, 0];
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
  const saved = new Map<FinishedRun, TargetState>();
  for (const some of splitBySize(runs)) {
    for (const [run, target] of await saveWhatFits(context.db, some, known)) {
      saved.set(run, target);
      if (target.result && !target.state?.waiting) context.onResult(target.result, performance.now() - started);
    }
  }
  return saved;
}
