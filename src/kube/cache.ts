import { LRUCache } from 'lru-cache';

// This file configures lru-cache for what a process remembers about its clusters: credentials, endpoints and discovery.

/**
 * Returns the cached value of `key`. It calls `load` instead if there is none, if it has expired, or if `isUsable`
 * rejects it. Callers that overlap share one load, and a failed load is not cached.
 */
export type LoadingCache<T> = (key: string, load: () => Promise<T>, isUsable?: (value: T) => boolean) => Promise<T>;

/** `getTtlMs` returns how much longer a value may be used, which may be Infinity, or negative if it has expired. */
export function createCache<T extends object>(getTtlMs: (value: T) => number): LoadingCache<T> {
  const values = new LRUCache<string, T, () => Promise<T>>({
    // lru-cache requires a default, which `fetchMethod` replaces for each value.
    ttl: 1,
    // The number of keys depends on the size of the fleet, so values are dropped by age and not by count.
    ttlAutopurge: true,
    // Credentials expire by the wall clock, which unlike the default clock goes on while the machine is suspended.
    perf: { now: () => Date.now() },
    ttlResolution: 0,
    async fetchMethod(_key, _stale, { context: load, options }) {
      const value = await load();
      // To lru-cache, a ttl of 0 means for ever.
      options.ttl = Math.max(1, getTtlMs(value));
      return value;
    },
  });
  return (key, load, isUsable = () => true) => {
    const cached = values.get(key);
    if (cached && getTtlMs(cached) > 0 && isUsable(cached)) return Promise.resolve(cached);
    if (cached) values.delete(key);
    return values.forceFetch(key, { context: load });
  };
}
