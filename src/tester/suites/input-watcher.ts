import { statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { listFilesUnder } from '../../files/folders.ts';
import { describeError } from '../../model/errors.ts';
import { findSuites } from './discovery.ts';

// Tells `moonsieve test --watch` when a policy, test or fixture has changed, so that it runs the tests again.

const MIN_PAUSE_MS = 200;
/** The pause is this many times as long as the last poll took, so that a large tree costs about a tenth of a core. */
const PAUSE_FACTOR = 10;

export interface InputWatcher {
  /** Starts watching a path. Call it before the path is read, so that an edit during the test run is not missed. */
  record(path: string): void;
  /** Resolves once a recorded path has changed, or a test suite has been added or removed. */
  waitForChange(): Promise<void>;
}

/** Returns a string that changes whenever the file, or any file in the folder, is edited, created or deleted. */
function readFingerprint(path: string): string {
  try {
    const stats = statSync(path);
    if (stats.isDirectory()) return JSON.stringify(listFilesUnder(path).map((file) => [file, readFingerprint(file)]));
    return `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
  } catch (error) {
    return describeError(error);
  }
}

/**
 * Watches the test suites at `paths`. It polls, because file system events do not cross a container's mount, and are
 * not available for a fixture that does not exist yet.
 */
export function watchInputs(paths: readonly string[]): InputWatcher {
  const listSuiteFiles = (): string => JSON.stringify(findSuites(paths).map(({ file }) => file));
  const suiteFiles = listSuiteFiles();
  const fingerprints = new Map<string, string>();
  return {
    record(path) {
      if (!fingerprints.has(path)) fingerprints.set(path, readFingerprint(path));
    },
    async waitForChange() {
      for (let pause = MIN_PAUSE_MS; ; ) {
        await sleep(pause);
        const start = performance.now();
        if (
          [...fingerprints].some(([path, fingerprint]) => readFingerprint(path) !== fingerprint) ||
          listSuiteFiles() !== suiteFiles
        )
          return;
        pause = Math.max(MIN_PAUSE_MS, PAUSE_FACTOR * (performance.now() - start));
      }
    },
  };
}
