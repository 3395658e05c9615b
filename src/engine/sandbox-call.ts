import type { Limits } from '../model/limits.ts';
import type { SandboxPool } from '../sandbox/pool.ts';
import type { TaskResult } from '../sandbox/protocol.ts';
import type { TaskOptions } from '../sandbox/task-queue.ts';
import type { SlowScripts } from './slow-scripts.ts';
import type { ClusterFacts, PrintedLine, SandboxReplies, SandboxTask } from './tasks.ts';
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
  slowScripts: SlowScripts;
  /** The caller takes each outcome as soon as it is ready, so it is worth letting cheap selections run ahead. */
  reportsEarly: boolean;
  cluster?: Omit<ClusterFacts, 'version'>;
  onSlow?: () => void;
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

/** Tells the caller that its call waits for a slow script, unless more such calls would take too much memory. */
export function reportSlow({ slowScripts, onSlow }: EngineCall): void {
  if (slowScripts.hasRoom) onSlow?.();
}

export type TaskEnding<T extends SandboxTask> = TaskResult<SandboxReplies[T['type']], PrintedLine>;

interface SandboxOptions<T extends SandboxTask>
  extends Pick<TaskOptions, 'slow' | 'abandoned' | 'isOutdated' | 'onLongRun' | 'answer' | 'attachment'> {
  /** This counts the earlier tasks of a page. */
  slicesUsed?: number;
  trial?: T;
  onEnding?: (ending: TaskEnding<T>) => void;
}

/** Resolves to the task's reply, or to the limit that its script breached. */
export function runInSandbox<T extends SandboxTask>(
  { pool, signal, reportsEarly, onSlow }: Pick<EngineCall, 'pool' | 'signal'> & Partial<EngineCall>,
  task: T,
  { slicesUsed = 0, onEnding, ...options }: SandboxOptions<T> = {},
): Promise<TaskEnding<T>> {
  const ending = pool.run(task, {
    ...options,
    caller: signal,
    batch: reportsEarly === false && !onSlow,
    indivisible: task.type === 'aggregate',
    light: isLight(task, slicesUsed),
    onEnding: onEnding as TaskOptions['onEnding'],
  });
  return ending as Promise<TaskEnding<T>>;
}
