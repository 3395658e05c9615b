import { escapeText } from '../model/text.ts';

// Writes rows as CSV that is safe to open in a spreadsheet, and to print.

/** A spreadsheet runs a cell that starts with one of these signs, or with its full-width form, as a formula. */
const FORMULA = /^\s*[=+\-@＝＋－＠]/;

/** Where a semicolon separates cells, a spreadsheet ignores quotes that do not start one, and starts a cell after it. */
const FORMULA_AFTER_SEMICOLON = /;(?=["\s]*[=+\-@＝＋－＠])/g;

/** Most cells are names such as these, which need no closer look. */
const PLAIN = /^(?:\w[\w./:-]*)?$/;

/** A number is written as it is, so a negative one stays a number. */
function formatCell(cell: string | number): string {
  if (typeof cell === 'number') return String(cell);
  if (PLAIN.test(cell)) return cell;
  // Control characters are spelled out, so a row is one line and cannot drive a terminal.
  const text = escapeText(FORMULA.test(cell) ? `'${cell}` : cell).replace(FORMULA_AFTER_SEMICOLON, ";'");
  return /[",;]|^\s|\s$|^::/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export function formatCsv(rows: readonly (readonly (string | number)[])[]): string {
  return rows.map((cells) => `${cells.map(formatCell).join(',')}\n`).join('');
}
