import { setMaxListeners } from 'node:events';

export type Task = (signal: AbortSignal) => Promise<unknown>;

/** Runs tasks until the first one ends, aborts the others, waits for them, and settles as that first one did. */
export async function firstOf(signal: AbortSignal, tasks: readonly Task[]): Promise<void> {
  signal.throwIfAborted();
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const abort = (): void => controller.abort(signal.reason);
  signal.addEventListener('abort', abort);
  const running = tasks.map((task) => task(controller.signal));
  try {
    await Promise.race(running);
  } finally {
    abort();
    signal.removeEventListener('abort', abort);
    await Promise.allSettled(running);
  }
}
