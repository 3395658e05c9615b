import { execFileSync } from 'node:child_process';
import { findProgram } from './binaries.ts';

export const FAKETIME = findProgram('faketime');

/** Tests that set a server's clock are skipped without faketime. Under `CI=true` they run, and so fail. */
export const lacksFaketime = !FAKETIME && process.env.CI !== 'true';

/** Returns the environment in which a program's clock runs on from `time`, which is in milliseconds since 1970. */
export function startClockAt(time: number): NodeJS.ProcessEnv {
  if (!FAKETIME) throw new Error('faketime is not on PATH');
  const library = execFileSync(FAKETIME, ['-f', '+0', 'printenv', 'LD_PRELOAD'], { encoding: 'utf8' }).trim();
  const seconds = Math.round((time - Date.now()) / 1000);
  return { LD_PRELOAD: library, FAKETIME: `${seconds < 0 ? '' : '+'}${seconds}`, FAKETIME_DONT_FAKE_MONOTONIC: '1' };
}
