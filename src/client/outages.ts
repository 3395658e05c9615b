import { setTimeout as sleep } from 'node:timers/promises';
import { isOutage } from '../store/redis-errors.ts';

/** This is twice Sentinel's default time to notice a dead primary. Waiting for ever would read as "nothing has changed". */
const LONGEST_OUTAGE_MS = 60_000;
const PAUSE_MS = 200;

/** Repeats a read that fails because Redis is away, as it is in a failover, until a minute has passed or `shouldGiveUp`. */
export async function outlastOutage<T>(read: () => Promise<T>, shouldGiveUp: () => boolean): Promise<T> {
  const deadline = performance.now() + LONGEST_OUTAGE_MS;
  for (;;) {
    try {
      return await read();
    } catch (error) {
      if (!isOutage(error) || shouldGiveUp() || performance.now() > deadline) throw error;
    }
    await sleep(PAUSE_MS);
  }
}
