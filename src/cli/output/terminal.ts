import { escapeJson, escapeText, shorten } from '../../model/text.ts';
import { writeStdout } from './stdout.ts';

/** GitHub Actions takes a line that starts with `::` for a command, even an indented one. */
function formatLine(text: string): string {
  return `${escapeText(text).replace(/^(\s*)::/, '$1\\u003a:')}\n`;
}

const CLEAR_LINE = '\r\u001b[K';
const PROGRESS_MS = 100;
const MAX_ERROR_LINES = 20;

const progressLine = { shown: false, time: 0 };

function clearProgress(): void {
  if (progressLine.shown) process.stderr.write(CLEAR_LINE);
  progressLine.shown = false;
}

/** One line on stderr that the next output replaces. It shows only on a terminal. */
export function progress(text: string): void {
  if (!process.stderr.isTTY || performance.now() - progressLine.time < PROGRESS_MS) return;
  process.stderr.write(CLEAR_LINE + escapeText(text).slice(0, (process.stderr.columns || 80) - 1));
  Object.assign(progressLine, { shown: true, time: performance.now() });
}

function writeToStderr(line: string): void {
  clearProgress();
  process.stderr.write(formatLine(line.replaceAll('\t', '  ')));
}

/** Writes one line to stderr, whatever characters the text holds, and cuts it if it is long. */
export function note(text: string): void {
  writeToStderr(shorten(text));
}

/** Writes what a script printed on one line of stderr. The engine has already limited its length. */
export function notePrinted(source: string, text: string): void {
  writeToStderr(`[${shorten(source)}] ${text}`);
}

export function warn(message: string): void {
  note(`warning: ${message}`);
}

/** An error has a line for each fault. Each gets the prefix, so that no text from a user ever starts a line. */
export function printError(message: string): void {
  const lines = message.split('\n');
  for (const line of lines.slice(0, MAX_ERROR_LINES)) note(`error: ${line}`);
  if (lines.length > MAX_ERROR_LINES) note(`error: and ${lines.length - MAX_ERROR_LINES} more lines`);
}

export function printLines(lines: readonly string[]): void {
  clearProgress();
  writeStdout(lines.map(formatLine).join(''));
}

export function printJson(value: unknown, indent = 2): void {
  clearProgress();
  writeStdout(`${escapeJson(JSON.stringify(value, undefined, indent))}\n`);
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : nouns}`;
}

/** A `warn` that says nothing twice, for a run over many cases or clusters. */
export function warningOnce(): (message: string) => void {
  const said = new Set<string>();
  return (message) => {
    if (!said.has(message)) warn(message);
    said.add(message);
  };
}
