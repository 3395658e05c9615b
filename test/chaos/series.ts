import { setTimeout as sleep } from 'node:timers/promises';
import { CONTROLLER_FAULTS, type Inject, PROCESS_FAULTS, REDIS_FAULTS, REQUEST_FAULTS } from './faults.ts';
import { createRandom } from './random.ts';
import type { Reader } from './reader.ts';
import type { Rig } from './rig.ts';

/** Faults that come one after another. */
interface Series {
  faults: Record<string, Inject>;
  /** The kinds that come an extra time in each round. */
  extra?: string[];
  /** The shortest and longest pause between two faults. */
  pauseMs: [number, number];
}

// Nothing works while Redis or the leading controller is out, so those series leave time for work between their faults.
const SERIES: Record<string, Series> = {
  processes: { faults: PROCESS_FAULTS, extra: ['worker killed', 'worker frozen', 'worker frozen'], pauseMs: [0, 1000] },
  redis: { faults: REDIS_FAULTS, pauseMs: [4000, 14_000] },
  controllers: { faults: CONTROLLER_FAULTS, pauseMs: [8000, 20_000] },
  requests: { faults: REQUEST_FAULTS, pauseMs: [0, 1000] },
};

/** Runs all the series side by side, until `count` faults have met something and every kind is among them. */
export async function injectFaults(rig: Rig, reader: Reader, seed: string, count: number, deadline: number) {
  const tally: Record<string, number> = {};
  let done = 0;

  async function runSeries(stream: string, { faults, extra = [], pauseMs }: Series) {
    const random = createRandom(seed, stream);
    const kinds = Object.keys(faults);
    const deal = random.deck([...kinds, ...extra]);
    const isOver = () => done >= count && kinds.every((name) => tally[name]);
    while (!isOver()) {
      if (Date.now() > deadline) throw new Error(`the time ran out after ${done} of ${count} faults`);
      const name = deal();
      if (done >= count && tally[name]) continue;
      if (await faults[name]!(rig, random, reader)) {
        tally[name] = (tally[name] ?? 0) + 1;
        console.log(`${new Date().toISOString()} fault ${++done}: ${name}`);
      }
      for (let left = random.between(...pauseMs); left > 0 && !isOver(); left -= 500) await sleep(Math.min(left, 500));
    }
  }

  await Promise.all(Object.entries(SERIES).map(([stream, series]) => runSeries(stream, series)));
  return tally;
}
