import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { createCache } from '../../../src/kube/cache.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function setUp(lifetimeMs: number) {
  const cache = createCache<{ serial: number; expires: number }>(({ expires }) => expires - Date.now());
  let loads = 0;
  const load = async () => ({ serial: ++loads, expires: Date.now() + lifetimeMs });
  const read = async (rejected?: number) => (await cache('key', load, ({ serial }) => serial !== rejected)).serial;
  return { cache, read };
}

test.each([
  ['within its lifetime', 1000, 999, 1],
  ['at the end of its lifetime', 1000, 1000, 2],
  ['that had expired when it was loaded', -1, 0, 2],
  ['that never expires', Number.POSITIVE_INFINITY, 2 ** 32, 1],
])('a value %s', async (_title, lifetimeMs, elapsedMs, serial) => {
  const { read } = setUp(lifetimeMs);
  await read();
  vi.advanceTimersByTime(elapsedMs);
  expect(await read()).toBe(serial);
});

test('callers that overlap share one load, also when they reject the same value', async () => {
  const { read } = setUp(1000);
  expect(await Promise.all([read(), read()])).toEqual([1, 1]);
  expect(await Promise.all([read(1), read(1), read()])).toEqual([2, 2, 2]);
  expect(await read(1)).toBe(2);
});

test('a failed reload is not cached, and does not bring the rejected value back', async () => {
  const { cache, read } = setUp(1000);
  await read();
  const fail = () => Promise.reject(new Error('down'));
  await expect(cache('key', fail, () => false)).rejects.toThrow('down');
  expect(await read()).toBe(2);
});

test('a reload survives the expiry of the value that it replaces', async () => {
  const { cache, read } = setUp(1000);
  await read();
  const value = { serial: 7, expires: Date.now() + 9000 };
  const loadSlowly = () => new Promise<typeof value>((resolve) => setTimeout(resolve, 5000, value));
  const reloading = cache('key', loadSlowly, () => false);
  await vi.advanceTimersByTimeAsync(5000);
  expect([await reloading, await read()]).toEqual([value, 7]);
});
