import { escapeText, shorten } from '../model/text.ts';
import { formatJson, joinLines } from '../report/text.ts';
import { writeStdout } from './stdout.ts';

// Commands print through these functions. The answer goes to stdout, and progress, warnings and errors go to stderr.

const CLEAR_LINE = '\r\u001b[K';
const PROGRESS_MS = 100;
const MAX_ERROR_LINES = 20;

const progressLine = { shown: false, time: 0 };

function clearProgress(): void {
  if (progressLine.shown) process.stderr.write(CLEAR_LINE);
  progressLine.shown = false;
}

/**
 * Shows one line on stderr, which the next output replaces. It does nothing unless stderr is a terminal. A line that closely
 * follows another is dropped, unless it is to be shown `atOnce`.
 */
export function showProgress(text: string, { atOnce = false } = {}): void {
  if (!process.stderr.isTTY || (!atOnce && performance.now() - progressLine.time < PROGRESS_MS)) return;
  process.stderr.write(CLEAR_LINE + escapeText(text).slice(0, (process.stderr.columns || 80) - 1));
  Object.assign(progressLine, { shown: true, time: performance.now() });
}

function writeStderr(line: string): void {
  clearProgress();
  process.stderr.write(joinLines([line.replaceAll('\t', '  ')]));
}

/** Writes one line to stderr, whatever characters the text holds, and cuts it if it is long. */
export function printNote(text: string): void {
  writeStderr(shorten(text));
}

/** Writes what a script printed on one line of stderr. The engine has already limited its length. */
export function printScriptOutput(source: string, text: string): void {
  writeStderr(`[${shorten(source)}] ${text}`);
}

export function warn(message: string): void {
  printNote(`warning: ${message}`);
}

/** Returns a `warn` that says nothing twice, for a run over many cases or clusters. */
export function createWarnOnce(): (message: string) => void {
  const said = new Set<string>();
  return (message) => {
    if (!said.has(message)) warn(message);
    said.add(message);
  };
}

/** An error has a line for each fault. Each gets the prefix, so that no text from a user ever starts a line. */
export function printError(message: string): void {
  const lines = message.split('\n');
  for (const line of lines.slice(0, MAX_ERROR_LINES)) printNote(`error: ${line}`);
  if (lines.length > MAX_ERROR_LINES) printNote(`error: and ${lines.length - MAX_ERROR_LINES} more lines`);
}

/** Writes text to stdout as it is, so its control characters must have been escaped already. */
export function printText(text: string): void {
  clearProgress();
  writeStdout(text);
}

export function printLines(lines: readonly string[]): void {
  printText(joinLines(lines));
}

export function printJson(value: unknown, spaces?: number): void {
  printText(formatJson(value, spaces));
}
