import { writeSync } from 'node:fs';
import { CELL, CONDEMNED, NO_RUN } from './meter.ts';
import { type Breach, MB, WATCHDOG_FD } from './protocol.ts';

const SAMPLE_MS = 10;
const SIGN_OF_LIFE_MS = 250;

interface Sample {
  run: number;
  wallMs: number;
  cpuMs: number;
  memoryMb: number;
}

function sample(cells: Int32Array): Sample {
  const run = Atomics.load(cells, CELL.run);
  const { user, system } = process.cpuUsage();
  return { run, wallMs: performance.now(), cpuMs: (user + system) / 1000, memoryMb: process.memoryUsage.rss() / MB };
}

function overspent(cells: Int32Array, start: Sample, now: Sample): Breach['limit'] | undefined {
  if (now.memoryMb - start.memoryMb > Atomics.load(cells, CELL.memoryMb)) return 'memory';
  // The clock alone would blame a script for a loaded machine, and processor time alone for V8's helper threads.
  const spentMs = Math.min(now.cpuMs - start.cpuMs, now.wallMs - start.wallMs);
  return spentMs > Atomics.load(cells, CELL.timeMs) ? 'time' : undefined;
}

function patrol(cells: Int32Array): Breach {
  const pause = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  let previous = { ...sample(cells), run: NO_RUN };
  let start = previous;
  let signedMs = previous.wallMs;
  for (;;) {
    Atomics.wait(cells, CELL.busy, 0);
    Atomics.wait(pause, 0, 0, SAMPLE_MS);
    const now = sample(cells);
    if (now.run !== previous.run) start = { ...now, memoryMb: Math.min(previous.memoryMb, now.memoryMb) };
    previous = now;
    const limit = now.run === NO_RUN ? undefined : overspent(cells, start, now);
    if (limit && Atomics.compareExchange(cells, CELL.run, now.run, CONDEMNED) === now.run) {
      return { limit, mark: [Atomics.load(cells, CELL.mark), Atomics.load(cells, CELL.mark + 1)] };
    }
    if (now.wallMs - signedMs > SIGN_OF_LIFE_MS) {
      writeSync(WATCHDOG_FD, '\n');
      signedMs = now.wallMs;
    }
  }
}

/**
 * Watches a meter from a thread of its own, where nothing that a script does can stop it, and ends the process on a
 * breach. It does the same when the parent has died, which shows as a write that fails.
 */
export function watch(cells: Int32Array): void {
  try {
    writeSync(WATCHDOG_FD, `${JSON.stringify(patrol(cells))}\n`);
  } finally {
    process.kill(process.pid, 'SIGKILL');
  }
}
