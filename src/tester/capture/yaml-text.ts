import { isDeepStrictEqual } from 'node:util';
import type { TextFile } from '../../files/input.ts';
import { parseYaml } from '../../files/yaml.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { composeYaml } from '../../yaml/compose.ts';
import { findStart, type YamlNode } from '../../yaml/node.ts';
import { splitAtSeparators } from '../../yaml/parse.ts';
import { writeYaml } from '../../yaml/write.ts';

/** YAML that kubectl reads back as `value`. Collections from the depth `flowLevel` on are written on one line. */
export function yamlText(value: unknown, flowLevel = -1): string {
  return writeYaml(value, { flowLevel });
}

/** Each object and each match of a case takes a line. */
const CASE_FLOW_LEVEL = 3;

/** Where the text of a block list ends: after its last value, and after the comments below that are indented with it. */
function findListEnd(text: string, list: YamlNode, column: number): number {
  const lines = text.slice(0, list.end).split(/(?<=\n)/);
  const outside = new RegExp(String.raw`^(?:\s*$| {0,${Math.max(column - 1, 0)}}#)`);
  return lines.slice(0, lines.findLastIndex((line) => !outside.test(line)) + 1).join('').length;
}

/** Returns the text of one document with the entry added to its `cases`, or as it was if it has no such list. */
function appendCase(text: string, entry: object, newline: string): string {
  const root = composeYaml(text, { allNodes: true }).find(({ members }) => members);
  const cases = root?.members?.findLast(({ name }) => name === 'cases')?.node;
  if (!root || !cases?.items) return text;
  const start = findStart(text, cases);
  const isFlow = text[start] === '[';
  const last = cases.items.at(-1);
  const insert = (at: number, addition: string): string => text.slice(0, at) + addition + text.slice(at);
  if (isFlow && last) return insert(last.end, `, ${JSON.stringify(entry)}`);
  if (isFlow && text[findStart(text, root)] === '{') return insert(start + 1, JSON.stringify(entry));

  const column = isFlow ? 2 : start - text.lastIndexOf('\n', start) - 1;
  const lines = yamlText([entry], CASE_FLOW_LEVEL).trimEnd().split('\n');
  const block = lines.map((line) => ' '.repeat(column) + line + newline).join('');
  // After the line on which the list ends, so that a comment there stays with what it is about.
  const lineEnd = text.indexOf('\n', (isFlow ? cases.end : findListEnd(text, cases, column)) - 1) + 1;
  const grown = lineEnd === 0 ? text + newline + block : insert(lineEnd, block);
  return isFlow ? grown.slice(0, start).replace(/ +$/, '') + grown.slice(cases.end) : grown;
}

function spliced(text: string, entry: object): string {
  for (const [start, end] of splitAtSeparators(text)) {
    const part = text.slice(start, end);
    const grown = appendCase(part, entry, text.includes('\r\n') ? '\r\n' : '\n');
    if (grown !== part) return text.slice(0, start) + grown + text.slice(end);
  }
  return text;
}

function readsAs(input: TextFile, value: object): boolean {
  try {
    return isDeepStrictEqual(parseYaml(input, { uniqueKeys: true })[0]?.value, JSON.parse(JSON.stringify(value)));
  } catch {
    return false;
  }
}

/** The text of a valid test file with one more case. What was there stays as it was written, comments included. */
export function withCase(input: TextFile, entry: object): string {
  const before = parseYaml(input, { uniqueKeys: true })[0]?.value as { cases: unknown[] };
  const text = spliced(input.text, entry);
  if (readsAs({ ...input, text }, { ...before, cases: [...before.cases, entry] })) return text;
  const message =
    'a case cannot be added without changing the others: write `cases` as a plain list, and end the file with a line break';
  throw new MoonsieveError('Invalid', message, { file: input.file });
}
