import { setMaxListeners } from 'node:events';

/** Node's timers fire at once beyond this. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Settles as `work` does, or as `late()` does after `ms`. The work itself goes on. */
export async function withDeadline<T>(work: Promise<T>, ms: number, late: () => T): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise((resolve) => {
    timer = setTimeout(resolve, ms);
  });
  try {
    return await Promise.race([work, expiry.then(late)]);
  } finally {
    clearTimeout(timer);
  }
}

/**
 * Calls `onAbort` when `signal` aborts, or at once if it has already. Call the returned function when the work ends.
 * AbortSignal.any is no substitute, because on Node 20 it leaks for as long as a worker's own signal lives.
 */
export function forwardAbort(signal: AbortSignal | undefined, onAbort: (reason: unknown) => void): () => void {
  if (!signal) return () => {};
  const listener = (): void => onAbort(signal.reason);
  // A worker passes one signal to all of its jobs, so many listeners are no sign of a leak.
  setMaxListeners(0, signal);
  signal.addEventListener('abort', listener);
  if (signal.aborted) listener();
  return () => signal.removeEventListener('abort', listener);
}

/** Settles as `work` does, or rejects when `signal` aborts. The work goes on, for whoever else shares it. */
export function untilAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const stopForwarding = forwardAbort(signal, reject);
    void work.then(resolve, reject).finally(stopForwarding);
  });
}
