import { escapeJson, escapeText, shorten } from '../model/text.ts';

// Every report is built from these parts: tables, indented blocks and paragraphs. Only `joinLines` and `formatJson`
// make text that is safe to print, since a line may quote whatever a script or a cluster said.

/** Its keys are the headings of the columns. */
export type TableRow = Record<string, string | number | undefined>;

/** Returns a line for each list of cells, in aligned columns. */
export function alignColumns(lines: readonly (readonly string[])[]): string[] {
  const escaped = lines.map((cells) => cells.map((cell) => escapeText(shorten(cell))));
  const widths = (escaped[0] ?? []).map((_, at) =>
    escaped.reduce((width, cells) => Math.max(width, cells[at]?.length ?? 0), 0),
  );
  return escaped.map((cells) =>
    cells
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

/** Returns a line of headings and a line for each row, in aligned columns. A column that has no value is left out. */
export function formatTable(rows: readonly TableRow[]): string[] {
  const headings = Object.keys(rows[0] ?? {}).filter((key) => rows.some((row) => (row[key] ?? '') !== ''));
  if (headings.length === 0) return [];
  return alignColumns([headings, ...rows.map((row) => headings.map((key) => String(row[key] ?? '')))]);
}

export function indent(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

/** Puts an empty line between the blocks, and leaves out those that have no lines. */
export function joinParagraphs(blocks: readonly string[][]): string[] {
  return blocks.filter((block) => block.length > 0).flatMap((block, index) => (index > 0 ? ['', ...block] : block));
}

/** Returns a number with its noun, such as `1 object` or `2 objects`. */
export function formatCount(count: number, noun: string, plural = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : plural}`;
}

const SHOWN_NAMES = 5;

/** Names each once, and only the first few, as in `a, b, c, d, e and 2 more`. */
export function formatFirstNames(names: readonly string[]): string {
  const distinct = [...new Set(names)];
  const more = distinct.length - SHOWN_NAMES;
  return `${distinct.slice(0, SHOWN_NAMES).join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}

/** Returns an RFC 3339 time to the second. */
export function formatTime(time: string): string {
  return time.replace(/\.\d+/, '');
}

/** Returns a length of time in its two largest units, such as `46s`, `3m12s` or `2d4h`. */
export function formatAge(ms: number): string {
  const seconds = Math.max(Math.floor(ms / 1000), 0);
  const parts = Object.entries({
    d: Math.floor(seconds / 86_400),
    h: Math.floor(seconds / 3600) % 24,
    m: Math.floor(seconds / 60) % 60,
    s: seconds % 60,
  });
  const first = parts.findIndex(([unit, count]) => count > 0 || unit === 's');
  return parts
    .slice(first, first + 2)
    .map(([unit, count]) => `${count}${unit}`)
    .join('');
}

/** Returns a time to the second, and if `now` is known how far off it is: `2026-03-01T03:00:00Z (in 2d4h)`. */
export function formatMoment(time: string, now: Date | undefined): string {
  if (!now) return formatTime(time);
  const ahead = Date.parse(time) - now.getTime();
  return `${formatTime(time)} (${ahead > 0 ? `in ${formatAge(ahead)}` : `${formatAge(-ahead)} ago`})`;
}

/**
 * Returns the lines as one text, with control characters spelled out. It also escapes a `::` at the start of a line,
 * which GitHub Actions would take for a command even if the line is indented.
 */
export function joinLines(lines: readonly string[]): string {
  return lines.map((line) => `${escapeText(line).replace(/^(\s*)::/, '$1\\u003a:')}\n`).join('');
}

/** Returns JSON that ends in a newline and holds no character that could drive a terminal. */
export function formatJson(value: unknown, spaces = 2): string {
  return `${escapeJson(JSON.stringify(value, undefined, spaces))}\n`;
}
