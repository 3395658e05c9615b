import { escapeText } from '../model/text.ts';

// Writes GitHub's Markdown, in which users' text must stay text.

/**
 * These can start markup, HTML, an entity or a formula, or end a cell. The last two alternatives would make a link of a
 * bare address.
 */
const MARKUP = /[\\`*_[\]|~$]|:(?=\/\/)|(?<=www)\./gi;

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

/** Returns text that is on one line, and shows as it is within a line or a cell. */
export function escapeMarkdown(text: string): string {
  return escapeText(text)
    .replace(MARKUP, '\\$&')
    .replace(/[&<>]/g, (sign) => ENTITIES[sign] ?? '');
}

export function formatMarkdownTable(headings: readonly string[], rows: readonly (readonly string[])[]): string[] {
  const formatRow = (cells: readonly string[]): string => `| ${cells.map(escapeMarkdown).join(' | ')} |`;
  return [formatRow(headings), formatRow(headings.map(() => '---')), ...rows.map(formatRow)];
}
