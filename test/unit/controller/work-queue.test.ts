import { once } from 'node:events';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { type TaskOutcome, WorkQueue } from '../../../src/controller/work-queue.ts';

const HOUR_MS = 3_600_000;
const DONE = { requeueAfterMs: HOUR_MS };

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] }));
afterEach(() => void vi.useRealTimers());

function createQueue(handle: (key: string, signal: AbortSignal) => Promise<TaskOutcome>) {
  const started: string[] = [];
  const queue = new WorkQueue({
    concurrency: 3,
    slowMs: 1000,
    handle(key, signal) {
      started.push(key);
      return handle(key, signal);
    },
  });
  return { queue, started };
}

test('a key that is added while its task runs is handled once more, afterwards', async () => {
  const { queue, started } = createQueue(() => new Promise((resolve) => setTimeout(resolve, 100, DONE)));
  for (let count = 0; count < 5; count++) queue.add('a');
  await vi.advanceTimersByTimeAsync(99);
  expect(started).toEqual(['a']);
  await vi.advanceTimersByTimeAsync(10_000);
  expect(started).toEqual(['a', 'a']);
});

test('a failing key backs off by itself up to its limit, and starts anew after a success', async () => {
  const times: number[] = [];
  const { queue } = createQueue(async () => ({ failed: times.push(performance.now()) !== 5, requeueAfterMs: 1500 }));
  queue.add('a');
  await vi.advanceTimersByTimeAsync(5100);
  expect(times.slice(1).map((time, index) => time - (times[index] as number))).toEqual([
    250, 500, 1000, 1500, 1500, 250,
  ]);
});

test('hanging keys give up their places, but the oldest keeps its own', async () => {
  const running = new Set<string>();
  const { queue, started } = createQueue(async (key, signal) => {
    if (key === 'quick') return DONE;
    running.add(key);
    await once(signal, 'abort');
    running.delete(key);
    return { ...DONE, failed: true };
  });
  for (const key of 'abcdef') queue.add(key);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(running.size).toBe(3);
  queue.add('quick');
  await vi.advanceTimersByTimeAsync(1250);
  expect([started.includes('quick'), started.filter((it) => it === 'a')]).toEqual([true, ['a']]);
});

const finishAfter = (ms: number, outcome: TaskOutcome) =>
  new Promise<TaskOutcome>((resolve) => setTimeout(resolve, ms, outcome));

/** These are more keys than the queue can keep up with, so some are always waiting. */
const BUSY_KEYS = Array.from({ length: 30 }, (_, index) => `busy-${index}`);
const resync = () => finishAfter(10, { requeueAfterMs: 10 });

test('keys that failed are handled again although others are always waiting', async () => {
  const failing = ['a', 'b', 'c', 'd', 'e'];
  const unfailed = new Set(failing);
  const { queue, started } = createQueue((key) =>
    failing.includes(key) ? finishAfter(10, { ...DONE, failed: unfailed.delete(key) }) : resync(),
  );
  for (const key of [...failing, ...BUSY_KEYS]) queue.add(key);
  await vi.advanceTimersByTimeAsync(400);
  expect(started.filter((key) => failing.includes(key))).toEqual([...failing, ...failing]);
});

test('among hanging keys and others that are always waiting, every key has its turn', async () => {
  const hanging = Array.from({ length: 10 }, (_, index) => `hanging-${index}`);
  const { queue, started } = createQueue(async (key, signal) => {
    if (BUSY_KEYS.includes(key)) return resync();
    if (hanging.includes(key)) await once(signal, 'abort');
    return { ...DONE, failed: true, requeueAfterMs: 1000 };
  });
  for (const key of [...hanging, 'failing', ...BUSY_KEYS]) queue.add(key);
  await vi.advanceTimersByTimeAsync(10_000);
  started.length = 0;
  await vi.advanceTimersByTimeAsync(20_000);
  // The oldest hanging key keeps its place, and so does not start again.
  expect(new Set(started)).toEqual(new Set([...hanging.slice(1), 'failing', ...BUSY_KEYS]));
  // One of the three places stays with the healthy keys, and is enough for 2,000 tasks in that time.
  expect(started.filter((key) => BUSY_KEYS.includes(key)).length).toBeGreaterThan(1500);
});

test('a forgotten key is not handled again, and closing waits for the running task', async () => {
  const { queue, started } = createQueue(
    () => new Promise((resolve) => setTimeout(resolve, 100, { requeueAfterMs: 10 })),
  );
  queue.add('a');
  queue.forget('a');
  await vi.advanceTimersByTimeAsync(1000);
  queue.add('b');
  const closed = vi.fn<() => void>();
  void queue.close().then(closed);
  await vi.advanceTimersByTimeAsync(99);
  expect(closed).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1000);
  expect([started, closed.mock.calls.length]).toEqual([['a', 'b'], 1]);
});
