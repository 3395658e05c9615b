import { createEvaluation, type Evaluation } from '../../engine/evaluation.ts';
import { toFailure, toResultIdentity } from '../../model/build-result.ts';
import { parseClusterId } from '../../model/cluster.ts';
import type { Definition } from '../../model/definition.ts';
import { isRetryable } from '../../model/errors.ts';
import type { Failure, Result } from '../../model/result.ts';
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
  { cluster: name, definition }: { cluster: string; definition: Definition },
  attempt: number,
): Promise<{ result: Result } | { retryAfterMs: number }> {
  const started = performance.now();
  const lost = checkLostWorkers(context.workersLost);
  let cluster = name;
  const fail = (failure: Failure): Evaluation =>
    createEvaluation(toResultIdentity(definition, parseClusterId(cluster)), failure);
  let evaluation: Evaluation;
  try {
    [cluster = name] = await resolveClusters(context.db, [name]);
    evaluation = lost ? fail(lost) : ((await evaluateOnCluster(context, cluster, [definition]))[0] as Evaluation);
  } catch (error) {
    context.signal.throwIfAborted();
    evaluation = fail(toFailure(error));
  }
  const result = evaluation.toResult();
  if (result.reason) result.attempts = lost ? attempt - 1 : attempt;
  const durationMs = performance.now() - started;
  context.onResult(result, durationMs);
  const retry =
    !lost && result.reason && isRetryable(result.reason) && attempt < MAX_ATTEMPTS && durationMs < MAX_RETRIED_MS;
  return retry ? { retryAfterMs: computeBackoffMs(attempt) } : { result };
}
