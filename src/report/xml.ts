import { escapeText } from '../model/text.ts';
import { indent } from './text.ts';

// These functions write XML as lines, for the JUnit reports of `test` and `select`. Any text that they are given stays text.

export const XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>';

/** An attribute without a value is left out. */
export type XmlAttributes = Record<string, string | number | undefined>;

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** XML 1.0 cannot hold a control character, half a surrogate pair or U+FFFF, even as a reference. */
function escapeXml(text: string): string {
  return escapeText(text.toWellFormed()).replace(/[&<>"\ufffe\uffff]/g, (character) => ENTITIES[character] ?? '\ufffd');
}

function formatOpeningTag(name: string, attributes: XmlAttributes): string {
  const given = Object.entries(attributes).filter(([, value]) => value !== undefined);
  return `<${name}${given.map(([key, value]) => ` ${key}="${escapeXml(String(value))}"`).join('')}>`;
}

/** `children` are the lines of other elements. */
export function formatElement(name: string, attributes: XmlAttributes, children: string[] = []): string[] {
  const open = formatOpeningTag(name, attributes);
  return children.length > 0 ? [open, ...indent(children), `</${name}>`] : [`${open.slice(0, -1)}/>`];
}

/** Returns an element that holds lines of text. It is written on one line, so that indenting it adds nothing to the text. */
export function formatTextElement(name: string, attributes: XmlAttributes, lines: readonly string[]): string[] {
  return [`${formatOpeningTag(name, attributes)}${lines.map(escapeXml).join('&#10;')}</${name}>`];
}
