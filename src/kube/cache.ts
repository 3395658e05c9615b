export interface Expiring {
  /** Epoch milliseconds. */
  expires: number;
}

/**
 * The value kept under `key`, or a newly loaded one when that has expired or is not `usable`.
 * Callers that overlap share one load, and a failure is not kept.
 */
export type Cache<T extends Expiring> = (
  key: string,
  load: () => Promise<T>,
  usable?: (value: T) => boolean,
) => Promise<T>;

export function createCache<T extends Expiring>(): Cache<T> {
  const values = new Map<string, T>();
  const loading = new Map<string, Promise<T>>();
  let sweepAt = 0;

  // Sweeping only when the size has doubled keeps the cost per value constant.
  function sweep(): void {
    if (values.size < sweepAt) return;
    for (const [key, { expires }] of values) if (expires <= Date.now()) values.delete(key);
    sweepAt = values.size * 2;
  }

  return async (key, load, usable) => {
    const known = values.get(key);
    if (known && known.expires > Date.now() && (usable?.(known) ?? true)) return known;
    const shared = loading.get(key);
    if (shared) return shared;
    values.delete(key);
    const loaded = load();
    loading.set(key, loaded);
    try {
      const value = await loaded;
      sweep();
      values.set(key, value);
      return value;
    } finally {
      loading.delete(key);
    }
  };
}
