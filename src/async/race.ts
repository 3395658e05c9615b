import { setMaxListeners } from 'node:events';
import { forwardAbort } from './cancellation.ts';

/**
 * Runs tasks until the first one ends, and settles as that one did. Unlike Promise.race, it first aborts the others and
 * waits for them, so none is still running afterwards.
 */
export async function raceTasks<T>(
  signal: AbortSignal,
  tasks: readonly ((signal: AbortSignal) => Promise<T>)[],
): Promise<T> {
  signal.throwIfAborted();
  const controller = new AbortController();
  // Every task listens to this signal, so many listeners are no sign of a leak.
  setMaxListeners(0, controller.signal);
  const stopForwarding = forwardAbort(signal, (reason) => controller.abort(reason));
  const running = tasks.map((task) => task(controller.signal));
  try {
    return await Promise.race(running);
  } finally {
    controller.abort();
    stopForwarding();
    await Promise.allSettled(running);
  }
}
