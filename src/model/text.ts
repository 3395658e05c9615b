// Makes text from a cluster, a file or a script safe to print, and keeps it to a readable length.

/** With these control and direction characters, text could drive a terminal or fake a line of output. */
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** The unprintable characters that JSON.stringify leaves as they are. */
const UNPRINTABLE_IN_JSON = /[\u007f-\u009f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;

/** This leaves room for any of moonsieve's messages together with the longest names that Kubernetes allows. */
const MAX_LINE_LENGTH = 2000;

/** Spells a character out as JSON would. */
export function escapeCharacter(character: string): string {
  return character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Returns the text on one line, with every unprintable character spelled out. */
export function escapeText(text: string): string {
  return text.replace(UNPRINTABLE, escapeCharacter);
}

/** Makes serialized JSON safe to print. It still parses to the same value. */
export function escapeJson(json: string): string {
  return json.replace(UNPRINTABLE_IN_JSON, escapeCharacter);
}

/** Cuts the middle out of a long text, because the end of a message usually says what to do. */
export function shorten(text: string, maxLength = MAX_LINE_LENGTH): string {
  if (text.length <= maxLength) return text;
  const half = Math.floor(maxLength / 2);
  return `${text.slice(0, half)}…${text.slice(1 - half)}`.toWellFormed();
}
