import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { type DefinitionOptions, loadDefinitions } from '../../files/definitions.ts';
import { isFolder } from '../../files/folders.ts';
import { decodeText, readInput, STDIN, type TextFile } from '../../files/input.ts';
import { applyParamFlags } from '../../files/parameters.ts';
import type { Definition } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { type JsonObject, pickFields } from '../../model/json.ts';
import { composeYaml } from '../../yaml/compose.ts';
import { findStart, type YamlNode } from '../../yaml/node.ts';
import { parseYaml, splitAtSeparators } from '../../yaml/parse.ts';
import { writeYaml } from '../../yaml/write.ts';
import { getTestFilePath, isTestFile, openTestFile, setParameters } from '../layouts/test-file.ts';
import { formatModeline, TEST_SCHEMA } from '../scaffold.ts';
import { resolveBeside } from '../suites/fixtures.ts';

// Opens or starts the test file that `capture` adds a case to, and inserts the case into its text, so that the user's
// comments and formatting are kept.

/**
 * Returns YAML that kubectl reads back as `value`. Collections from the depth `flowLevel` on are written on one line.
 */
export function formatYaml(value: unknown, flowLevel = -1): string {
  return writeYaml(value, { flowLevel });
}

/** The test file that a case is to be added to, which may not be on disk yet. */
export interface CaptureTestFile extends TextFile {
  /** It has the parameters of the test file, and of `--param`. */
  definition: Definition;
  /** These are the parameters that `--param` sets, which the new case has to repeat. */
  parameters?: JsonObject;
  /** These Exceptions are in the policy's file. */
  exceptions: Definition[];
}

type CaptureOptions = Pick<DefinitionOptions, 'kind' | 'luaPath' | 'param'>;

/**
 * Builds the text of a test file that has no cases yet. Throws Ambiguous if the policy file has several definitions.
 */
async function buildEmptyTestFile(file: string, policy: string, { kind, luaPath }: CaptureOptions): Promise<string> {
  const definitions = await loadDefinitions([policy], { kind, luaPath });
  if (definitions.filter(({ exception }) => !exception).length > 1) {
    const message = `holds several definitions: write ${file} with \`policy\`, \`definition\` and \`cases: []\` first`;
    throw new MoonsieveError('Ambiguous', message, { file: policy });
  }
  const head = existsSync(resolveBeside(file, TEST_SCHEMA)) ? formatModeline(TEST_SCHEMA) : '';
  return head + formatYaml({ policy: basename(policy), kind, cases: [] });
}

/**
 * Opens the test file to add a case to. `path` is that file, or a policy file, whose test file is named after it and
 * may be new. `kind` is written into a new test file, to say what a .lua policy selects.
 */
export async function openCaptureTestFile(path: string, options: CaptureOptions): Promise<CaptureTestFile> {
  const { kind, luaPath, param = [] } = options;
  if (path === STDIN || isFolder(path)) {
    throw new MoonsieveError('Invalid', 'give one test file, or one policy file', { file: path });
  }
  const file = isTestFile(path) ? path : getTestFilePath(path);
  const isNew = file !== path && !existsSync(file);
  const input = isNew
    ? { file, text: await buildEmptyTestFile(file, path, options) }
    : decodeText(await readInput(file));
  const test = await openTestFile(file, parseYaml(input, { uniqueKeys: true }), { luaPath });
  if (kind !== undefined && kind !== test.kind) {
    throw new MoonsieveError('Invalid', 'already says what its policy selects: leave out --kind', { file });
  }
  const [applied] = applyParamFlags([test.definition.spec.parameters ?? {}], param);
  const keys = param.map((flag) => flag.slice(0, flag.indexOf('=')));
  const parameters = keys.length > 0 ? pickFields(applied, keys) : undefined;
  return { ...input, definition: setParameters(test, parameters, []), parameters, exceptions: test.exceptions };
}

/** At this flow level, each object and each match of a case is written on one line. */
const CASE_FLOW_LEVEL = 3;

/** Finds where a block list ends: after its last value, and after any comments below it that are indented as far. */
function findListEnd(text: string, list: YamlNode, column: number): number {
  const lines = text.slice(0, list.end).split(/(?<=\n)/);
  const outside = new RegExp(String.raw`^(?:\s*$| {0,${Math.max(column - 1, 0)}}#)`);
  return lines.slice(0, lines.findLastIndex((line) => !outside.test(line)) + 1).join('').length;
}

/** Returns the text of one document with the case added to its `cases`, or unchanged if it has no such list. */
function appendToDocument(text: string, newCase: object, newline: string): string {
  const root = composeYaml(text, { allNodes: true }).find(({ members }) => members);
  const cases = root?.members?.findLast(({ name }) => name === 'cases')?.node;
  if (!root || !cases?.items) return text;
  const start = findStart(text, cases);
  const isFlow = text[start] === '[';
  const last = cases.items.at(-1);
  const insert = (at: number, addition: string): string => text.slice(0, at) + addition + text.slice(at);
  if (isFlow && last) return insert(last.end, `, ${JSON.stringify(newCase)}`);
  if (isFlow && text[findStart(text, root)] === '{') return insert(start + 1, JSON.stringify(newCase));

  const column = isFlow ? 2 : start - text.lastIndexOf('\n', start) - 1;
  const lines = formatYaml([newCase], CASE_FLOW_LEVEL).trimEnd().split('\n');
  const block = lines.map((line) => ' '.repeat(column) + line + newline).join('');
  // The case goes after the line on which the list ends, so that a comment on that line stays where it belongs.
  const lineEnd = text.indexOf('\n', (isFlow ? cases.end : findListEnd(text, cases, column)) - 1) + 1;
  const extended = lineEnd === 0 ? text + newline + block : insert(lineEnd, block);
  return isFlow ? extended.slice(0, start).replace(/ +$/, '') + extended.slice(cases.end) : extended;
}

/** Adds the case to the first document of a file that has a `cases` list. */
function appendToFile(text: string, newCase: object): string {
  for (const [start, end] of splitAtSeparators(text)) {
    const part = text.slice(start, end);
    const extended = appendToDocument(part, newCase, text.includes('\r\n') ? '\r\n' : '\n');
    if (extended !== part) return text.slice(0, start) + extended + text.slice(end);
  }
  return text;
}

function parsesAs(input: TextFile, value: object): boolean {
  try {
    return isDeepStrictEqual(parseYaml(input, { uniqueKeys: true })[0]?.value, JSON.parse(JSON.stringify(value)));
  } catch {
    return false;
  }
}

/**
 * Returns the text of a valid test file with one more case, and the rest as it was written. Throws Invalid if the new
 * text would not parse to exactly that.
 */
export function addCase(input: TextFile, newCase: object): string {
  const before = parseYaml(input, { uniqueKeys: true })[0]?.value as { cases: unknown[] };
  const text = appendToFile(input.text, newCase);
  if (parsesAs({ ...input, text }, { ...before, cases: [...before.cases, newCase] })) return text;
  const message =
    'a case cannot be added without changing the others: write `cases` as a plain list, and end the file with a line break';
  throw new MoonsieveError('Invalid', message, { file: input.file });
}
