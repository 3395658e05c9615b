import { parseClusterId } from '../../model/cluster.ts';
import type { Definition } from '../../model/definition.ts';
import { isRetryable } from '../../model/errors.ts';
import type { Outcome, Result } from '../../model/result.ts';
import { buildResult, toFailure, toResultIdentity } from '../../model/status.ts';
import { resolveClusters } from '../../store/registry.ts';
import { checkLostWorkers, type JobContext } from './context.ts';
import { evaluateOn } from './evaluation.ts';
import { computeBackoffMs } from './timing.ts';

const MAX_ATTEMPTS = 3;
/** Somebody is waiting for the answer, so an attempt that took this long to fail is the last. */
const MAX_RETRIED_MS = 10_000;

/** The one-shot job. It stores nothing. */
export async function selectOnce(
  context: JobContext,
  { cluster: name, definition }: { cluster: string; definition: Definition },
  attempt: number,
): Promise<{ result: Result } | { retryAfterMs: number }> {
  const started = performance.now();
  const lost = checkLostWorkers(context.workersLost);
  let cluster = name;
  let outcome: Outcome | undefined;
  try {
    [cluster = name] = await resolveClusters(context.db, [name]);
    outcome = lost ?? (await evaluateOn(context, cluster, [{ definition }]))[0];
  } catch (error) {
    context.signal.throwIfAborted();
    outcome = toFailure(error);
  }
  const result = buildResult(toResultIdentity(definition, parseClusterId(cluster)), outcome as Outcome);
  if (result.reason) result.attempts = lost ? attempt - 1 : attempt;
  const durationMs = performance.now() - started;
  context.onResult(result, durationMs);
  const retry =
    !lost && result.reason && isRetryable(result.reason) && attempt < MAX_ATTEMPTS && durationMs < MAX_RETRIED_MS;
  return retry ? { retryAfterMs: computeBackoffMs(attempt) } : { result };
}
