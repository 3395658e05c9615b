import { escapeText, shorten } from '../model/text.ts';

// In a Slack message, users' text stands only in code spans and code blocks, where Slack formats nothing.

const MAX_NAME_LENGTH = 100;

export interface Section {
  /** It is in Slack's markup. */
  title: string;
  /** These are plain text. */
  lines: string[];
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '`': "'" };

/** The entities also disarm `<!channel>`. Slack has no way to escape a backtick, so that becomes a quote. */
export function escapeSlack(text: string, maxLength: number): string {
  const escaped = escapeText(shorten(text, maxLength)).replace(/[&<>`]/g, (it) => ENTITIES[it] ?? it);
  // Escaping can make a text six times as long.
  return escaped.length > 1.2 * maxLength && text.length > 8
    ? escapeSlack(shorten(text, text.length / 2), maxLength)
    : escaped;
}

export const formatCode = (text: string): string => `\`${escapeSlack(text, MAX_NAME_LENGTH)}\``;
