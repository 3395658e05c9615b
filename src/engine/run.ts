import type { Limits } from '../model/limits.ts';
import type { Source } from '../model/source.ts';
import type { Pool } from '../sandbox/pool.ts';
import type { Ending } from '../sandbox/protocol.ts';
import type { Printed, Replies, Task } from './tasks.ts';
import type { Tracing } from './traces.ts';

/** What the steps of one call to the engine share. */
export interface Run {
  pool: Pool;
  limits: Limits;
  source: Source;
  /** The one clock reading that every script sees. */
  now: number;
  /** This call's own, so that the pool can tell it from the others. */
  signal: AbortSignal;
  onProgress?: (objects: number) => void;
  trace?: Tracing;
}

/**
 * A page is mostly parsing, unless many selectors share it or it takes several slices. One slice more is no sign of
 * that: V8's compiler or a busy machine can cause it.
 */
function isLight(task: Task, slicesUsed: number): boolean {
  return (
    task.type === 'check' ||
    task.type === 'outline' ||
    (task.type === 'page' && task.selectors.length <= 2 && slicesUsed < 3)
  );
}

export function ask<T extends Task>(
  { pool, signal }: Pick<Run, 'pool' | 'signal'>,
  task: T,
  slicesUsed = 0,
): Promise<Ending<Replies[T['type']], Printed>> {
  const ending = pool.run(task, {
    caller: signal,
    indivisible: task.type === 'aggregate',
    light: isLight(task, slicesUsed),
  });
  return ending as Promise<Ending<Replies[T['type']], Printed>>;
}
