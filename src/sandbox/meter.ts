import type { Mark } from './protocol.ts';

/** The cells of memory that a sandbox process shares with its watchdog thread. */
export const CELL = { busy: 0, run: 1, timeMs: 2, memoryMb: 3, mark: 4 } as const;
const CELLS = 6;

/** The `run` cell holds one of these, or the positive number of the run in progress. */
export const NO_RUN = 0;
export const CONDEMNED = -1;

const INT32_MAX = 2 ** 31 - 1;

export interface Budget {
  /** Processor time. */
  timeMs: number;
  /** Growth of the process's resident memory. */
  memoryMb: number;
}

export interface Meter {
  cells: Int32Array;
  /** The watchdog sleeps between tasks. */
  setBusy(busy: boolean): void;
  /** Runs `work`. If it overspends, this never returns: the watchdog reports `mark` and ends the process. */
  run<T>(mark: Mark, budget: Budget, work: () => T): T;
}

/** A run costs a few writes to shared memory and no system call, so every object can have its own. */
export function createMeter(): Meter {
  const cells = new Int32Array(new SharedArrayBuffer(CELLS * Int32Array.BYTES_PER_ELEMENT));
  let run = NO_RUN;
  return {
    cells,
    setBusy(busy) {
      Atomics.store(cells, CELL.busy, Number(busy));
      if (busy) Atomics.notify(cells, CELL.busy);
    },
    run(mark, { timeMs, memoryMb }, work) {
      cells[CELL.timeMs] = Math.min(Math.ceil(timeMs), INT32_MAX);
      cells[CELL.memoryMb] = Math.min(Math.ceil(memoryMb), INT32_MAX);
      cells[CELL.mark] = mark[0];
      cells[CELL.mark + 1] = mark[1];
      run = (run % INT32_MAX) + 1;
      Atomics.store(cells, CELL.run, run);
      try {
        return work();
      } finally {
        // Going on from a condemned run would let the kill land on another task.
        if (Atomics.compareExchange(cells, CELL.run, run, NO_RUN) !== run) Atomics.wait(cells, CELL.run, CONDEMNED);
      }
    },
  };
}
