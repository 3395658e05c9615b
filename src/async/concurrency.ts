import pLimit from 'p-limit';

/** Calls `map` for each item, with at most `concurrency` calls under way. The results are in the order of `items`. */
export function mapConcurrently<T, R>(
  items: readonly T[],
  concurrency: number,
  map: (item: T) => Promise<R>,
): Promise<R[]> {
  return pLimit(concurrency).map(items, (item) => map(item));
}
