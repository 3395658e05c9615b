import { fstatSync, writeFileSync } from 'node:fs';
import { isatty } from 'node:tty';
import { describeError, MoonsieveError } from '../model/errors.ts';

// All output to stdout passes through here, so that a command never exits with 0 after a part of its output was lost.

const STDOUT = 1;

/** These codes mean that the reader of a pipe, such as `head`, has seen enough. The command keeps its own exit code. */
const READER_GONE = ['EPIPE', 'ECONNRESET'];

/** This is the error of the first write that failed. Nothing is written after it, so the output never has a hole. */
let failure: NodeJS.ErrnoException | undefined;
let lastWrite: Promise<void> = Promise.resolve();

function isStream(): boolean {
  const stats = fstatSync(STDOUT);
  return stats.isFIFO() || stats.isSocket() || isatty(STDOUT);
}

function writeToStream(text: string): Promise<void> {
  // The callback gets the error too, but without a listener the event would end the process.
  if (process.stdout.listenerCount('error') === 0) process.stdout.on('error', () => {});
  return new Promise((resolve) => {
    process.stdout.write(text, (error) => {
      failure ??= error ?? undefined;
      resolve();
    });
  });
}

/** Writes to stdout. It never throws, so a command is not stopped halfway through its work. `flushStdout` reports a failure. */
export function writeStdout(text: string): void {
  if (failure) return;
  try {
    if (isStream()) lastWrite = writeToStream(text);
    // process.stdout takes a short write to a file for a whole one. This goes on until all is written, or it fails.
    else writeFileSync(STDOUT, text);
  } catch (error) {
    failure = error as NodeJS.ErrnoException;
  }
}

/**
 * Waits for the writes so far. Returns false if the reader has gone, and a command that follows something must then end.
 * Throws Invalid if output was lost for any other reason, such as a full disk.
 */
export async function flushStdout(): Promise<boolean> {
  await lastWrite;
  if (!failure) return true;
  if (READER_GONE.includes(failure.code ?? '')) return false;
  throw new MoonsieveError('Invalid', `cannot write the output: ${describeError(failure)}`, { cause: failure });
}
