import { escapeText } from '../model/text.ts';

// Writes GitHub's Markdown, in which users' text must stay text.

/** These can start markup, HTML, an entity or a formula, or end a cell or a heading. GitLab links `!1` and `%1`. */
const MARKUP = /[\\`*_[\]|~$#]|[!%](?=[\w"])/g;

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

/** A word, an address or an image. It has no character that could end a code span or a cell. */
const WORD = /([\w@#:+./-]*[\w@#:/])/;

/**
 * GitHub finds mentions, references, emoji and addresses in the text after it has been unescaped, so only a code span
 * keeps them as they are. No emoji is named by two digits, as the minutes of a time are.
 */
const LINKED = /@\w|#\d|GH-\d|:(?!\d\d:)[\w+-]+:|\/\/|www\./i;

function escapeSigns(text: string): string {
  return text.replace(MARKUP, '\\$&').replace(/[&<>]/g, (sign) => ENTITIES[sign] ?? '');
}

/** Returns text that is on one line, and shows as it is within a line or a cell. */
export function escapeMarkdown(text: string): string {
  const line = escapeText(text);
  if (!LINKED.test(line)) return escapeSigns(line);
  return line
    .split(WORD)
    .map((part) => (LINKED.test(part) ? `\`${part}\`` : escapeSigns(part)))
    .join('');
}

/** Works like `escapeMarkdown`, for text that starts a line and so could also start a list, a rule or a code block. */
export function escapeMarkdownLine(text: string): string {
  return escapeMarkdown(text.trim()).replace(/^(\d*)([-+=.)])/, '$1\\$2');
}

export function formatMarkdownRow(cells: readonly string[]): string {
  return `| ${cells.map(escapeMarkdown).join(' | ')} |`;
}

export function formatMarkdownTable(headings: readonly string[], rows: readonly (readonly string[])[]): string[] {
  return [headings, headings.map(() => '---'), ...rows].map(formatMarkdownRow);
}
