/** Control and direction characters, by which text from a cluster or a script could drive a terminal or fake a line. */
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** On one line. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) =>
    character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

const CLEAR_LINE = '\r\u001b[K';
const PROGRESS_MS = 100;

const progressLine = { shown: false, time: 0 };

function clearProgress(): void {
  if (progressLine.shown) process.stderr.write(CLEAR_LINE);
  progressLine.shown = false;
}

/** One line on stderr that the next output replaces. It shows only on a terminal. */
export function progress(text: string): void {
  if (!process.stderr.isTTY || performance.now() - progressLine.time < PROGRESS_MS) return;
  process.stderr.write(CLEAR_LINE + printable(text).slice(0, (process.stderr.columns || 80) - 1));
  Object.assign(progressLine, { shown: true, time: performance.now() });
}

/** To stderr. The text may have several lines. */
export function note(text: string): void {
  clearProgress();
  process.stderr.write(`${text.replaceAll('\t', '  ').split('\n').map(printable).join('\n')}\n`);
}

export function warn(message: string): void {
  note(`warning: ${message}`);
}

export function printLines(lines: readonly string[]): void {
  clearProgress();
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
}

export function printJson(value: unknown, indent = 2): void {
  clearProgress();
  process.stdout.write(`${JSON.stringify(value, undefined, indent)}\n`);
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
