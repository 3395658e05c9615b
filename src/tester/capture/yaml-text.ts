import { isDeepStrictEqual } from 'node:util';
import { DEFAULT_SCHEMA, type DumpOptions, dump, Type } from 'js-yaml';
import { isMap, isSeq, parseDocument } from 'yaml';
import type { TextFile } from '../../files/input.ts';
import { parseYaml } from '../../files/yaml.ts';
import { MoonsieveError } from '../../model/errors.ts';

/** kubectl reads more spellings as numbers than the writer knows of, such as 1_000 and 0X1F. */
const NUMBER_LIKE = new Type('!number-like', {
  kind: 'scalar',
  resolve: (text: string) => /^[-+.\d][-+.\d_a-fox]*$|^[-+]?\.(?:inf|nan)$/i.test(text),
});

const BIG_INTEGER = new Type('!big-integer', {
  kind: 'scalar',
  resolve: () => false,
  predicate: (value: unknown) => typeof value === 'bigint',
  represent: String,
});

const OPTIONS: DumpOptions = {
  schema: DEFAULT_SCHEMA.extend({ implicit: [NUMBER_LIKE, BIG_INTEGER] }),
  lineWidth: -1,
  noRefs: true,
  quotingType: '"',
};

/** YAML that kubectl reads back as `value`. Collections from the depth `flowLevel` on are written on one line. */
export function yamlText(value: unknown, flowLevel = -1): string {
  return dump(value, { ...OPTIONS, flowLevel });
}

/** Each object and each match of a case takes a line. */
const CASE_FLOW_LEVEL = 3;

function spliced(text: string, entry: object): string {
  const { contents } = parseDocument(text, { uniqueKeys: false });
  const cases: unknown = isMap(contents) ? contents.get('cases', true) : undefined;
  if (!isMap(contents) || !isSeq(cases) || !cases.range) return text;
  const [start, end] = cases.range;
  const last = (cases.items.at(-1) as { range?: number[] } | undefined)?.range?.[1];
  const insert = (at: number, addition: string): string => text.slice(0, at) + addition + text.slice(at);
  if (cases.flow && (last !== undefined || contents.flow)) {
    return insert(last ?? start + 1, `${last === undefined ? '' : ', '}${JSON.stringify(entry)}`);
  }

  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const indent = ' '.repeat(cases.flow ? 2 : start - text.lastIndexOf('\n', start) - 1);
  const lines = yamlText([entry], CASE_FLOW_LEVEL).trimEnd().split('\n');
  const block = lines.map((line) => indent + line + newline).join('');
  // After the line on which the list ends, so that a comment there stays with what it is about.
  const lineEnd = text.indexOf('\n', end - 1) + 1;
  const grown = lineEnd === 0 ? text + newline + block : insert(lineEnd, block);
  return cases.flow ? grown.slice(0, start).replace(/ +$/, '') + grown.slice(end) : grown;
}

function readsAs(input: TextFile, value: object): boolean {
  try {
    return isDeepStrictEqual(parseYaml(input, true)[0]?.value, JSON.parse(JSON.stringify(value)));
  } catch {
    return false;
  }
}

/** The text of a valid test file with one more case. What was there stays as it was written, comments included. */
export function withCase(input: TextFile, entry: object): string {
  const before = parseYaml(input, true)[0]?.value as { cases: unknown[] };
  const text = spliced(input.text, entry);
  if (readsAs({ ...input, text }, { ...before, cases: [...before.cases, entry] })) return text;
  const message =
    'a case cannot be added without changing the others: write `cases` as a plain list, and end the file with a line break';
  throw new MoonsieveError('Invalid', message, { file: input.file });
}
