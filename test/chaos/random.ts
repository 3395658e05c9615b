import { createHash } from 'node:crypto';

/** The same seed and stream give the same numbers, whatever the other streams have drawn. */
export function createRandom(seed: string, stream: string) {
  let drawn = 0;
  const below = (limit: number) =>
    createHash('sha256').update(`${seed}/${stream}/${drawn++}`).digest().readUInt32BE() % limit;
  return {
    below,
    between: (low: number, high: number) => low + below(high - low + 1),
    /** Deals the cards in a random order, and all of them before any comes again. */
    deck<T>(cards: readonly T[]) {
      const left: T[] = [];
      return () => {
        if (left.length === 0) left.push(...cards);
        return left.splice(below(left.length), 1)[0] as T;
      };
    },
  };
}

export type Random = ReturnType<typeof createRandom>;
