import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { listFilesUnder } from '../files/folders.ts';
import { describeError } from '../model/errors.ts';
import { findSuites } from './discovery.ts';

const MIN_PAUSE_MS = 200;
/** In a large tree the pause grows, so that looking takes about a tenth of a core. */
const PAUSE_PER_LOOK = 10;

export interface Inputs {
  /** Call it before the path is read, so that an edit during the run is not missed. */
  record(path: string): void;
  /** Resolves once a recorded path has changed, or a suite has come or gone. */
  changed(): Promise<void>;
}

function stampOf(path: string): string {
  try {
    const stats = statSync(path);
    if (stats.isDirectory()) return JSON.stringify(listFilesUnder(path).map((file) => [file, stampOf(file)]));
    return `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
  } catch (error) {
    return describeError(error);
  }
}

/** Polls, since events do not cross a container's mount, and cannot be had for a fixture that does not exist yet. */
export function trackInputs(paths: readonly string[]): Inputs {
  const listing = (): string => JSON.stringify(findSuites(paths).map(({ file }) => file));
  const suites = listing();
  const stamps = new Map<string, string>();
  return {
    record(path) {
      if (!stamps.has(path)) stamps.set(path, stampOf(path));
    },
    async changed() {
      for (let pause = MIN_PAUSE_MS; ; ) {
        await sleep(pause);
        const start = performance.now();
        if ([...stamps].some(([path, stamp]) => stampOf(path) !== stamp) || listing() !== suites) return;
        pause = Math.max(MIN_PAUSE_MS, PAUSE_PER_LOOK * (performance.now() - start));
      }
    },
  };
}
