// A worker that was frozen, or starved of processor time, has heard nothing from its watches meanwhile. When it wakes, they
// look healthy and quiet until it has read its sockets. Whatever it then finds may have happened at any time in the stall.

/** A gap of this length between two ticks is a stall. */
const MIN_STALL_MS = 3000;
/** After a stall, this is enough to read the waiting changes, and to notice a closed connection or a lost job. */
const CATCH_UP_MS = 2000;

/** Its times are by `performance.now()`. */
export class StallDetector {
  #lastTick = performance.now();
  #stall?: { began: number; caughtUp: number };

  /** Notes that the process is running. It must be called several times within MIN_STALL_MS. */
  tick(): void {
    const now = performance.now();
    if (now - this.#lastTick > MIN_STALL_MS) {
      this.#stall = { began: this.#backdate(this.#lastTick), caughtUp: now + CATCH_UP_MS };
    }
    this.#lastTick = now;
  }

  /** Returns the earliest time at which something may have happened that was noticed at `time`. */
  findEarliestTime(time: number): number {
    this.tick();
    return this.#backdate(time);
  }

  #backdate(time: number): number {
    return this.#stall && time < this.#stall.caughtUp ? Math.min(time, this.#stall.began) : time;
  }
}
