// This runs in a sandbox process. It times scripts, and interrupts one that was expected to be quick and is not.

export interface Stopwatch {
  /** Returns the processor time since the start. As for the limits, waiting for a core does not count. */
  readSpentMs(): number;
  readElapsedMs(): number;
}

export function startStopwatch(): Stopwatch {
  const [startedAt, usage] = [performance.now(), process.cpuUsage()];
  const readElapsedMs = (): number => performance.now() - startedAt;
  return {
    readElapsedMs,
    readSpentMs() {
      const { user, system } = process.cpuUsage(usage);
      return Math.min((user + system) / 1000, readElapsedMs());
    },
  };
}

/**
 * Gives a Lua script a short time for each run, and then interrupts it. The run leaves nothing behind, so the engine
 * repeats it as slow work.
 */
export class Trial {
  /** Whatever the run returned or threw is then void. */
  wasInterrupted = false;
  readonly #allowedMs: number;
  #stopwatch?: Stopwatch;
  #isExempt = false;

  constructor(allowedMs: number) {
    this.#allowedMs = allowedMs;
  }

  beginRun(): void {
    this.#stopwatch = undefined;
    this.#isExempt = false;
  }

  /** Lets the current run go on to its end. */
  exemptRun(): void {
    this.#isExempt = true;
  }

  /** The script calls this as it runs. */
  readonly checkpoint = (): void => {
    // Most runs end before their first checkpoint, and so cost no system call.
    this.#stopwatch ??= startStopwatch();
    if (this.#isExempt || this.#stopwatch.readElapsedMs() < this.#allowedMs) return;
    if (this.#stopwatch.readSpentMs() < this.#allowedMs) return;
    this.wasInterrupted = true;
    throw new Error('the script was interrupted');
  };
}
