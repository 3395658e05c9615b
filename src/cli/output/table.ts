import { escapeText, shorten } from '../../model/text.ts';

export type Row = Record<string, string | number | undefined>;

/** Aligned columns under the rows' keys. A column that is empty in every row is left out. */
export function table(rows: readonly Row[]): string[] {
  const columns = Object.keys(rows[0] ?? {}).flatMap((key) => {
    const cells = rows.map((row) => escapeText(shorten(String(row[key] ?? ''))));
    if (!cells.some(Boolean)) return [];
    return [{ cells: [key, ...cells], width: cells.reduce((width, cell) => Math.max(width, cell.length), key.length) }];
  });
  return (columns[0]?.cells ?? []).map((_, index) =>
    columns
      .map(({ cells, width }) => cells[index]?.padEnd(width))
      .join('  ')
      .trimEnd(),
  );
}

export function indented(lines: readonly string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

/** With an empty line between each two that have lines. */
export function paragraphs(blocks: readonly string[][]): string[] {
  return blocks.filter((block) => block.length > 0).flatMap((block, index) => (index > 0 ? ['', ...block] : block));
}
