import { createEvaluation, type Evaluation } from '../../engine/evaluation.ts';
import { toFailure, toResultIdentity } from '../../model/build-result.ts';
import { parseClusterId } from '../../model/cluster.ts';
import { isRetryable } from '../../model/errors.ts';
import { applyExceptions } from '../../model/exception.ts';
import type { Failure, Result } from '../../model/result.ts';
import type { SelectRequest } from '../../queue/payloads.ts';
import { overrideExceptions, readExceptions, warnOfUnreadableExceptions } from '../../store/exceptions.ts';
import { resolveClusters } from '../../store/registry.ts';
import { checkLostWorkers, type JobContext } from './context.ts';
import { evaluateOnCluster } from './evaluation.ts';
import { computeBackoffMs } from './finished-runs.ts';

// The `select` job runs one definition on one cluster for a client that is waiting. It stores nothing: the result is the
// job's return value.

const MAX_ATTEMPTS = 3;
/** Somebody is waiting for the answer, so an attempt that took this long to fail is the last. */
const MAX_RETRIED_MS = 10_000;

/** Returns the result, or how long to wait before the next attempt. `attempt` counts from 1. */
export async function selectOnce(
  context: JobContext,
  { cluster: name, definition, exceptions }: SelectRequest,
  attempt: number,
): Promise<{ result: Result } | { retryAfterMs: number }> {
  const started = performance.now();
  const lost = checkLostWorkers(context.workersLost);
  let cluster = name;
  const fail = (failure: Failure): Evaluation =>
    createEvaluation(toResultIdentity(definition, parseClusterId(cluster)), failure);
  let evaluation: Evaluation;
  let doubts: string[] = [];
  try {
    [cluster = name] = await resolveClusters(context.db, [name]);
    const known = overrideExceptions(await readExceptions(context.db), exceptions);
    doubts = warnOfUnreadableExceptions(known);
    const covered = applyExceptions(definition, known.readable, cluster, context.db.now());
    evaluation = lost ? fail(lost) : ((await evaluateOnCluster(context, cluster, [covered]))[0] as Evaluation);
  } catch (error) {
    context.signal.throwIfAborted();
    evaluation = fail(toFailure(error));
  }
  const result = evaluation.toResult();
  if (doubts.length > 0) result.warnings = [...(result.warnings ?? []), ...doubts];
  if (result.reason) result.attempts = lost ? attempt - 1 : attempt;
  const durationMs = performance.now() - started;
  context.onResult(result, durationMs);
  const retry =
    !lost && result.reason && isRetryable(result.reason) && attempt < MAX_ATTEMPTS && durationMs < MAX_RETRIED_MS;
  return retry ? { retryAfterMs: computeBackoffMs(attempt) } : { result };
}
