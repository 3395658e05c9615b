// A read of the whole fleet takes seconds if the fleet is large, so requests share one. Every answer that rests on such a
// read says when it was made, and none is given while Redis is away.

export interface TimedValue<T> {
  value: T;
  /** When the read began, in milliseconds since 1970 by Redis' clock. */
  time: number;
}

const MIN_REUSE_MS = 1000;
const MAX_AGE_MS = 60_000;
/** A value is reused for this many times as long as it took to read, which keeps the server and Redis mostly free. */
const REUSE_PER_DURATION = 4;
/** A value that took long to read is still given until this age, while the next is being read. */
const MAX_AGE_PER_DURATION = 10;

export class RecentRead<T> {
  readonly #read: () => Promise<T>;
  readonly #readClock: () => Promise<Date>;
  #latest: (TimedValue<T> & { durationMs: number }) | undefined;
  #underWay: Promise<TimedValue<T>> | undefined;

  constructor(read: () => Promise<T>, readClock: () => Promise<Date>) {
    this.#read = read;
    this.#readClock = readClock;
  }

  /** Returns a value that is at most a second old, or for a slow read at most a minute. */
  async getRecent(): Promise<TimedValue<T>> {
    const now = (await this.#readClock()).getTime();
    const latest = this.#latest;
    const ageMs = now - (latest?.time ?? 0);
    if (
      !latest ||
      ageMs < 0 ||
      ageMs > Math.max(MIN_REUSE_MS, Math.min(MAX_AGE_PER_DURATION * latest.durationMs, MAX_AGE_MS))
    ) {
      return this.#refresh();
    }
    // If this read fails, the next request makes its own and reports the failure.
    if (ageMs > Math.max(MIN_REUSE_MS, REUSE_PER_DURATION * latest.durationMs)) this.#refresh().catch(() => {});
    return latest;
  }

  /** Returns a value whose read began after this call. */
  async getFresh(): Promise<TimedValue<T>> {
    await this.#underWay?.catch(() => {});
    return this.#refresh();
  }

  #refresh(): Promise<TimedValue<T>> {
    this.#underWay ??= this.#readTimed().finally(() => {
      this.#underWay = undefined;
    });
    return this.#underWay;
  }

  async #readTimed(): Promise<TimedValue<T>> {
    try {
      const time = (await this.#readClock()).getTime();
      const started = performance.now();
      this.#latest = { value: await this.#read(), time, durationMs: performance.now() - started };
      return this.#latest;
    } catch (error) {
      this.#latest = undefined;
      throw error;
    }
  }
}
