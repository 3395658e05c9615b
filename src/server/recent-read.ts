// A read of the whole fleet takes seconds if the fleet is large, so requests share one. Every answer that rests on such a
// read says when it was made, and none is given while Redis is away.

export interface TimedValue<T> {
  value: T;
  /** When the read began, in milliseconds since 1970 by Redis' clock. */
  time: number;
}

const MIN_REUSE_MS = 1000;
/** A value is reused for this many times as long as a read takes, which keeps the server and Redis mostly free. */
const REUSE_PER_DURATION = 3;
/** While the next value is being read, the last is still given until this age. */
const MAX_AGE_PER_DURATION = 6;

export class RecentRead<T> {
  readonly #read: () => Promise<T>;
  readonly #readClock: () => Promise<Date>;
  #latest: TimedValue<T> | undefined;
  /** The shorter of the last two counts, so that one stall does not make a small fleet's answers last long. */
  #durationsMs: number[] = [];
  #underWay: Promise<TimedValue<T>> | undefined;

  constructor(read: () => Promise<T>, readClock: () => Promise<Date>) {
    this.#read = read;
    this.#readClock = readClock;
  }

  /** Returns a value that is at most a second old, unless a read takes over a sixth of that. */
  async getRecent(): Promise<TimedValue<T>> {
    const now = (await this.#readClock()).getTime();
    const latest = this.#latest;
    const ageMs = now - (latest?.time ?? 0);
    const isOlderThan = (durations: number): boolean =>
      ageMs > Math.max(MIN_REUSE_MS, durations * Math.min(...this.#durationsMs));
    if (!latest || ageMs < 0 || isOlderThan(MAX_AGE_PER_DURATION)) return this.#refresh();
    // If this read fails, the next request makes its own and reports the failure.
    if (isOlderThan(REUSE_PER_DURATION)) this.#refresh().catch(() => {});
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
      this.#latest = { value: await this.#read(), time };
      this.#durationsMs = [performance.now() - started, ...this.#durationsMs].slice(0, 2);
      return this.#latest;
    } catch (error) {
      this.#latest = undefined;
      throw error;
    }
  }
}
