import { MoonsieveError } from '../model/errors.ts';
import type { Json } from '../model/json.ts';
import { indexLines, type Origin } from '../model/origin.ts';
import { createInvalidError } from '../model/validate.ts';
import { composeYaml, type YamlOptions } from './compose.ts';
import { findStart, YamlError, type YamlNode } from './node.ts';
import { createOrigin, type YamlSection } from './origin.ts';
import { MAX_DEPTH, TOO_DEEP } from './refusals.ts';

// Reads YAML with the values that kubectl would give it, so that a policy sees in a file what it would see on a
// cluster. It also refuses a file whose aliases would expand to a huge size.

export interface ParseOptions extends YamlOptions {
  /** The offset at which the YAML starts, in a file that opens with JSON. */
  start?: number;
  /** Accepts a second `apiVersion` and `kind` in one document. The last of each key wins, as in kubectl. */
  allowJoined?: boolean;
}

export interface YamlDocument {
  /** The value is null for an empty document. With `exactIntegers`, it may contain bigints. */
  value: Json;
  origin: Origin;
}

/** Aliases may add about this many bytes of JSON to a file, beyond the growth that `MAX_GROWTH` allows. */
const ALIAS_ALLOWANCE = 8 * 2 ** 20;
const MAX_GROWTH = 10;
const BYTES_PER_VALUE = 4;
const BYTES_PER_MERGED_KEY = 16;
const ALIAS_BOMB = `aliases expand this file to more than ${MAX_GROWTH} times its size`;

/**
 * kubectl cuts a file at these lines, and parses each part by itself. Files that were joined may each have kept a byte
 * order mark. A `---` that ends a directive is left to the parser.
 */
const SEPARATOR = /^\uFEFF?---(?<!^%.*\r?\n---)[ \t]*(?:#.*)?(?:\r\n?|\n|(?![^]))\uFEFF?/gm;

/** Gives the start and the end of each part of the text that lies between separators. */
export function* splitAtSeparators(text: string, from = 0): Generator<[start: number, end: number]> {
  let start = text[from] === '\uFEFF' ? from + 1 : from;
  for (const { index, 0: separator } of text.matchAll(SEPARATOR)) {
    yield [start, index];
    start = index + separator.length;
  }
  yield [start, text.length];
}

/** Refuses what JSON cannot hold, and a document that aliases make too large or deep to walk. Returns its size. */
function checkValues({ value: root, origin }: YamlDocument, maxBytes: number): number {
  const path: (string | number)[] = [];
  let bytes = 0;
  const check = (value: Json | undefined): void => {
    bytes += BYTES_PER_VALUE + (typeof value === 'string' ? value.length : 0);
    if (bytes > maxBytes) throw new MoonsieveError('Invalid', ALIAS_BOMB, origin.field(path.slice(0, 1)));
    if (typeof value === 'number' && !Number.isFinite(value)) {
      throw createInvalidError([{ path, message: 'JSON has no infinity or NaN: quote it' }], origin);
    }
    if (typeof value !== 'object' || value === null) return;
    if (path.length >= MAX_DEPTH) throw new MoonsieveError('Invalid', TOO_DEEP, origin.field(path));
    for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
      if (typeof key === 'string') bytes += key.length;
      path.push(key);
      check((value as Record<string, Json>)[key]);
      path.pop();
    }
  };
  check(root);
  return bytes;
}

/**
 * Refuses two objects in one document. `kubectl get -o yaml >> file` writes no `---`, and if the last of each key won,
 * all but the last list would be lost.
 */
function refuseJoinedDocuments({ text, locate }: YamlSection, { members = [] }: YamlNode): void {
  const [apiVersion, kind] = ['apiVersion', 'kind'].map((key) => members.filter(({ name }) => name === key)[1]);
  if (!apiVersion || !kind) return;
  const place = locate(Math.min(findStart(text, apiVersion.key), findStart(text, kind.key)));
  throw new MoonsieveError('Invalid', 'a second apiVersion and kind: put --- between two documents', place);
}

/** Reads the documents of a YAML file one by one, with the values that kubectl gives them. Throws Invalid. */
export function* readYaml(file: string, content: string, options: ParseOptions = {}): Generator<YamlDocument> {
  const locateInFile = indexLines(file, content);
  const allowance = ALIAS_ALLOWANCE + MAX_GROWTH * content.length;
  let bytes = 0;
  let mergedBytes = 0;
  const onMerge = (keys: number, offset: number): void => {
    mergedBytes += keys * BYTES_PER_MERGED_KEY;
    if (mergedBytes > allowance) throw new YamlError(ALIAS_BOMB, offset);
  };

  let isFirst = true;
  for (const [start, end] of splitAtSeparators(content, options.start)) {
    const text = content.slice(start, end);
    const section: YamlSection = { text, locate: (offset) => locateInFile(start + offset) };
    let roots: YamlNode[];
    try {
      roots = composeYaml(text, { ...options, onMerge });
    } catch (error) {
      if (!(error instanceof YamlError)) throw error;
      throw new MoonsieveError('Invalid', error.message, section.locate(error.offset));
    }
    let wholeRoots: YamlNode[] | undefined;
    for (const [index, root] of roots.entries()) {
      // Comments above the first separator are no document.
      if (isFirst && !root.kind && !root.tag) continue;
      if (!options.allowJoined) refuseJoinedDocuments(section, root);
      const origin = createOrigin(section, root, () => {
        wholeRoots ??= composeYaml(text, { ...options, allNodes: true });
        return wholeRoots[index] ?? root;
      });
      const document = { value: root.value as Json, origin };
      bytes += checkValues(document, allowance - bytes);
      yield document;
    }
    isFirst = false;
  }
}

/** Parses the documents of a YAML file, and leaves out the empty ones. Throws Invalid. */
export function parseYaml({ file, text }: { file: string; text: string }, options?: ParseOptions): YamlDocument[] {
  return [...readYaml(file, text, options)].filter(({ value }) => value !== null);
}

/** Returns the value of a text that has one document, or null if it has none. Throws Invalid. */
export function readYamlValue(file: string, text: string, options?: YamlOptions): Json {
  const [first, second] = parseYaml({ file, text }, options);
  if (second) throw new MoonsieveError('Invalid', 'expected only one YAML document', second.origin.field([]));
  return first?.value ?? null;
}
