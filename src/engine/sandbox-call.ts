import type { Limits } from '../model/limits.ts';
import type { SandboxPool } from '../sandbox/pool.ts';
import type { TaskResult } from '../sandbox/protocol.ts';
import type { PrintedLine, SandboxReplies, SandboxTask } from './tasks.ts';
import type { TraceOptions } from './traces.ts';

// Scripts never run in the engine's own process. Every step of the engine sends them to a sandbox process through here.

/**
 * What the steps of one call to the engine share. It has no Source on purpose: a step that lists objects must be given
 * one, so a call that has only a few changed objects cannot read any other list by mistake.
 */
export interface EngineCall {
  pool: SandboxPool;
  limits: Limits;
  /** Every script of the call sees this time, in epoch milliseconds. */
  now: number;
  /** Each call has a signal of its own, by which the pool tells its tasks from those of other calls. */
  signal: AbortSignal;
  onProgress?: (objects: number) => void;
  trace?: TraceOptions;
}

/**
 * Whether a task is too quick to be worth a new process. A page is mostly parsing, unless many selectors share it or it
 * takes several slices of time. A second slice proves nothing, since V8's compiler or a busy machine can cause it.
 */
function isLight(task: SandboxTask, slicesUsed: number): boolean {
  return (
    task.type === 'check' ||
    task.type === 'outline' ||
    (task.type === 'page' && task.selectors.length <= 2 && slicesUsed < 3)
  );
}

/** Resolves to the task's reply, or to the limit that its script breached. `slicesUsed` counts the earlier tasks of a page. */
export function runInSandbox<T extends SandboxTask>(
  { pool, signal }: Pick<EngineCall, 'pool' | 'signal'>,
  task: T,
  slicesUsed = 0,
): Promise<TaskResult<SandboxReplies[T['type']], PrintedLine>> {
  const ending = pool.run(task, {
    caller: signal,
    indivisible: task.type === 'aggregate',
    light: isLight(task, slicesUsed),
  });
  return ending as Promise<TaskResult<SandboxReplies[T['type']], PrintedLine>>;
}
