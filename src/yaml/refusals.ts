import type { YAMLException } from 'js-yaml';
import { findStart, matchAt, YamlError, type YamlNode } from './node.ts';
import { RESOLVED_TAG } from './scalars.ts';

// js-yaml follows YAML 1.2, and kubectl's parser follows YAML 1.1. This file explains the forms that only kubectl reads,
// and refuses those to which js-yaml would give another value. docs/yaml.md lists both.

/** Mappings and lists may nest this deep. Real objects, even the schemas in CRDs, stay far below it. */
export const MAX_DEPTH = 200;
export const TOO_DEEP = `the document is nested more than ${MAX_DEPTH} levels deep`;
export const DUPLICATE_KEY = 'this key is given twice, and one of the two would be ignored: keep one';

const describeUnsupported = (form: string, remedy: string): string => `unsupported YAML: ${form}: ${remedy}`;

const TRAILING_COLON = describeUnsupported(
  'a colon directly before a comma or a closing bracket',
  'quote the text, or put a space after the colon of a key',
);

/**
 * Each row has js-yaml's reason for an error, the text at which it stopped, and the message to show. The first row that
 * fits wins. The parser's own message is never used, because it quotes the lines around the error, which may be a
 * Secret's.
 */
const CAUSES: [reason: RegExp, found: RegExp | undefined, message: string][] = [
  [/^nesting exceeded/, undefined, TOO_DEEP],
  [
    /^unidentified alias "[\w-]+:"$/,
    undefined,
    describeUnsupported('an alias as a key, with no space before the colon', 'write `*name : value`'),
  ],
  [/^missed comma/, /-[,\]}]/y, describeUnsupported('a lone dash inside [ ] or { }', 'quote it, as "-"')],
  [/^missed comma/, /:[,\]}]/y, TRAILING_COLON],
  [
    /^a line break is expected/,
    /#/y,
    describeUnsupported('a comment directly after | or >', 'put a space before the #'),
  ],
  [
    /^unknown escape/,
    /'/y,
    describeUnsupported("the escape \\' in a double-quoted string", 'write the single quote without a backslash'),
  ],
  [
    /^(?:end of the stream|bad indentation)/,
    /(?<=^ *)[|>][-+\d]*(?:\s|$)/my,
    describeUnsupported('| or > on a line of its own, not indented', 'move it up to the line of its key or dash'),
  ],
  [
    /^missed comma/,
    /(?<=\n *)\S/y,
    'invalid YAML: a comma is missing, or a value inside [ ] or { } continues on a line that is not indented enough',
  ],
  [
    /^(?:end of the stream|bad indentation|missed comma)/,
    /[@`](?!``)/y,
    "invalid YAML: quote a value that starts with '@' or '`'",
  ],
  [/alias/, undefined, "invalid YAML: a bad or unknown alias: quote a value that starts with '*'"],
  [/\btag\b/, undefined, "invalid YAML: a bad tag: put a space after a tag, and quote a value that starts with '!'"],
  [/^end of the stream/, /```/y, 'invalid YAML: a Markdown code fence: remove the lines with ```'],
  [/^end of the stream/, /(?<=^\s*\/[/*][^]*):/y, 'invalid YAML: a comment starts with #, and not with // or /*'],
  [
    /^(?:end of the stream|can not read|bad indentation)/,
    /(?<=:\u00a0.{0,200}(?:\r?\n.{0,200})?)[^]/y,
    'invalid YAML: a no-break space (U+00A0) follows a colon on this line or the one above: use an ordinary space',
  ],
  [/^end of the stream/, undefined, 'invalid YAML: expected `key: value`, or --- and another document'],
];

export function explainSyntaxError(text: string, { reason, mark }: YAMLException): YamlError {
  const [, , message = `invalid YAML: ${reason}`] =
    CAUSES.find(([pattern, found]) => pattern.test(reason) && (!found || matchAt(found, text, mark.position))) ?? [];
  // The parser notices a quote or bracket that is never closed only at the end, which may be an empty line.
  return new YamlError(message, Math.min(mark.position, text.trimEnd().length));
}

/** Refuses lines that the parser would take for a key, where the author meant a new document to start. */
export function checkLineStarts(text: string): void {
  const found = /^(?:\uFEFF|---[^\s])/m.exec(text);
  if (!found) return;
  const message = found[0].startsWith('-')
    ? 'invalid YAML: text follows --- without a space: put --- on a line of its own'
    : 'invalid YAML: a byte order mark inside a document: remove it, or put --- before it';
  throw new YamlError(message, found.index);
}

/**
 * Each of these is one line break for kubectl, and ends even a comment. For js-yaml, the first three are ordinary
 * characters, and the last is two line breaks.
 */
export const ODD_LINE_BREAK = /[\x85\u2028\u2029]|\r\r\n/g;

/** In a quoted string, both parsers keep a line or paragraph separator that has no white space beside it. */
const KEPT_IN_QUOTES = /(?<![ \t\r\n\\])[\u2028\u2029](?![ \t\r\n])/y;

/**
 * Refuses an `ODD_LINE_BREAK` before `end`, unless it makes no difference. `scalars` lists all of the text's scalars in
 * order.
 */
export function checkLineBreaks(text: string, scalars: readonly YamlNode[], end: number): void {
  let next = 0;
  for (const { index, 0: found } of text.slice(0, end).matchAll(ODD_LINE_BREAK)) {
    while ((scalars[next]?.end ?? end) <= index) next++;
    const scalar = scalars[next];
    const start = scalar ? findStart(text, scalar) : end;
    if (found.length > 1) {
      if (start >= index) continue;
      throw new YamlError(describeUnsupported('CR CR LF inside a string', 'end the lines with LF or CRLF'), index);
    }
    if (start < index && /["']/.test(text.charAt(start)) && matchAt(KEPT_IN_QUOTES, text, index)) continue;
    const code = found.charCodeAt(0).toString(16).padStart(4, '0');
    const remedy = `remove it, or write \\u${code} in a double-quoted string`;
    throw new YamlError(describeUnsupported(`U+${code}, which kubectl takes for a line break`, remedy), index);
  }
}

/**
 * Refuses the scalars that the two parsers read differently. `inner` is the scalar as js-yaml first read it, before it
 * applied a tag from an earlier line.
 */
export function checkScalar(text: string, node: YamlNode, inner: YamlNode | undefined): void {
  const { tag, value, end } = node;
  if (tag && tag !== RESOLVED_TAG && inner?.tag === RESOLVED_TAG) {
    const message = describeUnsupported('a tag on the line above a number, boolean or null', 'put both on one line');
    throw new YamlError(message, inner.from);
  }
  if (tag === '!' && value === null) throw new YamlError(describeUnsupported('a lone !', 'write "" or "!"'), node.from);
  if (text[end - 1] !== '"') return;
  const start = findStart(text, node);
  const found = text[start] === '"' && /(?<!\\)(?:\\\\)*\\\r?\n[ \t]*\r?\n/.exec(text.slice(start, end));
  if (!found) return;
  const form = 'an empty line after a backslash in a double-quoted string';
  throw new YamlError(describeUnsupported(form, 'write \\n in its place'), start + found.index);
}

/** Checks the keys and values inside [ ] or { }. */
export function checkFlowEntries(text: string, entries: readonly YamlNode[]): void {
  for (const entry of entries) {
    if (entry.kind !== 'scalar') continue;
    const start = findStart(text, entry);
    if (text[start] === '?') {
      throw new YamlError(describeUnsupported('a value that starts with ? inside [ ] or { }', 'quote it'), start);
    }
    if (text[entry.end] === ':' && matchAt(/:[,\]}]/y, text, entry.end) && !/["']/.test(text.charAt(start))) {
      throw new YamlError(TRAILING_COLON, entry.end);
    }
  }
}

/**
 * Checks a block list that has an empty item. After one, js-yaml takes the next dash for another item of the same list,
 * even if it is indented less and so belongs to an outer list.
 */
export function checkDashes(text: string, start: number, end: number, items: readonly YamlNode[]): void {
  const findColumn = (offset: number): number => offset - text.lastIndexOf('\n', offset);
  let from = start;
  let previous = start;
  for (const item of [...items, { from: end, end }]) {
    for (const { index, 0: found } of text.slice(from, item.from).matchAll(/#.*|-/g)) {
      if (found !== '-') continue;
      if (findColumn(from + index) < findColumn(start)) {
        throw new YamlError(
          describeUnsupported('an empty last item in a nested list', 'remove it, or write null'),
          previous,
        );
      }
      previous = from + index;
    }
    from = item.end;
  }
}

/** kubectl ends an anchor's name at a colon or question mark, and reads the rest as the value. */
export function checkAnchor(text: string, name: string, node: YamlNode): void {
  if (!/^[\w-]+[:?]/.test(name)) return;
  const message = describeUnsupported('an anchor with : or ? in its name', 'use only letters, digits, - and _');
  throw new YamlError(message, text.indexOf(`&${name}`, node.from));
}

/**
 * Refuses an alias that the two parsers resolve differently. `target` is the node that kubectl would repeat, which is
 * undefined while the anchor's value has not ended.
 */
export function checkAlias({ value, from }: YamlNode, target: YamlNode | undefined): void {
  if (!target) throw new YamlError('invalid YAML: an alias inside the value that it names', from);
  if (Object.is(value, target.value)) return;
  const form = 'an alias to an anchor that is used again inside its own value';
  throw new YamlError(describeUnsupported(form, 'give the two anchors different names'), from);
}
