import type { ConcurrencySlot } from './jobs/context.ts';

/** Admits `size` runs at a time, in the order of their asking. A watch job holds no queue slot that would do this. */
export function createGate(size: number): () => Promise<ConcurrencySlot> {
  const waiting: (() => void)[] = [];
  let free = size;
  return async () => {
    if (free > 0) free--;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    let left = false;
    const leave = (): void => {
      if (left) return;
      left = true;
      const next = waiting.shift();
      if (next) next();
      else free++;
    };
    return { onSlow: leave, onDone: leave };
  };
}
