import { randomBytes } from 'node:crypto';
import { isJsonObject } from '../model/json.ts';
import { escapeJson } from '../model/text.ts';
import { writeYaml } from '../yaml/write.ts';

// `get` prints a document as YAML that is safe on a terminal, and that still reads back as the same value.

/**
 * The YAML writer escapes control characters itself, but not those that turn the direction of text, nor a `::` at the
 * start of a line, which GitHub Actions would take for a command. Only a string in double quotes can hide those.
 */
const needsDoubleQuotes = (text: string): boolean => escapeJson(text) !== text || /^[ ]*::/m.test(text);

function mapStrings(value: unknown, map: (text: string) => string): unknown {
  if (typeof value === 'string') return map(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, map));
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, field]) => [map(key), mapStrings(field, map)]));
}

export function formatYamlDocument(document: object): string {
  // The writer cannot be told to quote one string, but it quotes any that has a NUL. The mark is taken out again afterwards.
  const mark = randomBytes(8).toString('hex');
  const marked = mapStrings(document, (text) => (needsDoubleQuotes(text) ? `\0${mark}${text}` : text));
  return escapeJson(writeYaml(marked).replaceAll(`\\0${mark}`, ''));
}
