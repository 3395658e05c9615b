import { writeSync } from 'node:fs';
import { type LimitBreach, MB, type ProgressMark, WATCHDOG_FD } from './protocol.ts';

// Enforces a script's limits on time and memory. A script that loops blocks the main thread of its sandbox process, so
// a second thread, the watchdog, samples the process and kills it. The two threads talk through shared memory.

/** The indexes into the memory that a sandbox process shares with its watchdog thread. `mark` takes two cells. */
const CELL = { busy: 0, run: 1, timeMs: 2, memoryMb: 3, mark: 4 } as const;
const CELLS = 6;

/** The `run` cell contains one of these, or the positive number of the run in progress. */
const NO_RUN = 0;
const BEING_KILLED = -1;

const INT32_MAX = 2 ** 31 - 1;

export interface Budget {
  /** The processor time that a run may use. */
  timeMs: number;
  /** How far the process's resident memory may grow during a run. */
  memoryMb: number;
}

/**
 * The main thread's side of the shared memory. It tells the watchdog which run is in progress and what its budget is.
 */
export interface BudgetMeter {
  cells: Int32Array;
  /** Says whether a task is in progress. The watchdog sleeps between tasks. */
  setBusy(busy: boolean): void;
  /** Runs `work`. If it exceeds its budget, this never returns: the watchdog reports `mark` and ends the process. */
  run<T>(mark: ProgressMark, budget: Budget, work: () => T): T;
  /** Adds to the budget of the run in progress. A negative time charges it for work that another process did. */
  adjust(change: Partial<Budget>): void;
}

/** A run costs a few writes to shared memory and no system call, so every object can have its own. */
export function createBudgetMeter(): BudgetMeter {
  const cells = new Int32Array(new SharedArrayBuffer(CELLS * Int32Array.BYTES_PER_ELEMENT));
  let run = NO_RUN;
  let budget: Budget = { timeMs: 0, memoryMb: 0 };
  const setBudget = (next: Budget): void => {
    budget = next;
    cells[CELL.timeMs] = Math.max(Math.min(Math.ceil(next.timeMs), INT32_MAX), -1);
    cells[CELL.memoryMb] = Math.min(Math.ceil(next.memoryMb), INT32_MAX);
  };
  return {
    cells,
    adjust: ({ timeMs = 0, memoryMb = 0 }) =>
      setBudget({ timeMs: budget.timeMs + timeMs, memoryMb: budget.memoryMb + memoryMb }),
    setBusy(busy) {
      Atomics.store(cells, CELL.busy, Number(busy));
      if (busy) Atomics.notify(cells, CELL.busy);
    },
    run(mark, initial, work) {
      setBudget(initial);
      cells[CELL.mark] = mark[0];
      cells[CELL.mark + 1] = mark[1];
      run = (run % INT32_MAX) + 1;
      Atomics.store(cells, CELL.run, run);
      try {
        return work();
      } finally {
        // If the watchdog has decided to kill the process, wait for that. Going on would let the kill land on another
        // task.
        if (Atomics.compareExchange(cells, CELL.run, run, NO_RUN) !== run) Atomics.wait(cells, CELL.run, BEING_KILLED);
      }
    },
  };
}

const SAMPLE_MS = 10;
const HEARTBEAT_MS = 250;

interface UsageSample {
  run: number;
  wallMs: number;
  cpuMs: number;
  memoryMb: number;
}

function takeSample(cells: Int32Array): UsageSample {
  const run = Atomics.load(cells, CELL.run);
  const { user, system } = process.cpuUsage();
  return { run, wallMs: performance.now(), cpuMs: (user + system) / 1000, memoryMb: process.memoryUsage.rss() / MB };
}

function findExceededLimit(cells: Int32Array, start: UsageSample, now: UsageSample): LimitBreach['limit'] | undefined {
  if (now.memoryMb - start.memoryMb > Atomics.load(cells, CELL.memoryMb)) return 'memory';
  // The clock alone would blame a script for a loaded machine, and processor time alone for V8's helper threads.
  const spentMs = Math.min(now.cpuMs - start.cpuMs, now.wallMs - start.wallMs);
  return spentMs > Atomics.load(cells, CELL.timeMs) ? 'time' : undefined;
}

/** Samples the process until a run exceeds its budget, and sends the parent a heartbeat meanwhile. */
function waitForBreach(cells: Int32Array): LimitBreach {
  const pause = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  let previous = { ...takeSample(cells), run: NO_RUN };
  let start = previous;
  let heartbeatMs = previous.wallMs;
  for (;;) {
    Atomics.wait(cells, CELL.busy, 0);
    Atomics.wait(pause, 0, 0, SAMPLE_MS);
    const now = takeSample(cells);
    if (now.run !== previous.run) start = { ...now, memoryMb: Math.min(previous.memoryMb, now.memoryMb) };
    previous = now;
    const limit = now.run === NO_RUN ? undefined : findExceededLimit(cells, start, now);
    if (limit && Atomics.compareExchange(cells, CELL.run, now.run, BEING_KILLED) === now.run) {
      return { limit, mark: [Atomics.load(cells, CELL.mark), Atomics.load(cells, CELL.mark + 1)] };
    }
    if (now.wallMs - heartbeatMs > HEARTBEAT_MS) {
      writeSync(WATCHDOG_FD, '\n');
      heartbeatMs = now.wallMs;
    }
  }
}

/**
 * The watchdog thread runs this, where nothing that a script does can stop it. It kills the process when a run exceeds
 * its budget, and also when the parent has died, which shows as a write that fails.
 */
export function runWatchdog(cells: Int32Array): void {
  try {
    writeSync(WATCHDOG_FD, `${JSON.stringify(waitForBreach(cells))}\n`);
  } finally {
    process.kill(process.pid, 'SIGKILL');
  }
}
