import { MoonsieveError } from '../model/errors.ts';
import type { Json, JsonObject } from '../model/json.ts';
import type { FieldPath, Origin } from '../model/origin.ts';
import { type Document, DUPLICATE_KEY } from './document.ts';
import { scanValue, skipSpace } from './json-scan.ts';
import { placeAt, type TextFile } from './text.ts';

/** Judged by content, as kubectl judges it. JSON documents with `---` between them are YAML. */
export function isJson({ text }: TextFile): boolean {
  return /^\s*(?:\[\s*)?\{\s*["}]/.test(text) && !text.includes('\n---');
}

function originAt(input: TextFile, start: number): Origin {
  const locate = (path: FieldPath): { keyAt: number; valueAt: number } => {
    let found = { keyAt: start, valueAt: start };
    for (const step of path) {
      const parent = found;
      scanValue(input, parent.valueAt, 0, (key, keyAt, valueAt) => {
        if (key === step) found = { keyAt, valueAt };
        return scanValue(input, valueAt, 0);
      });
      if (found === parent) break;
    }
    return found;
  };
  return {
    field: (path) => placeAt(input, locate(path).keyAt),
    script: (path) => ({ ...placeAt(input, locate(path).valueAt), inline: true }),
  };
}

/** Values may follow one another, as in the output of `jq` or of several kubectl commands. */
function readAll(input: TextFile, read: (start: number) => { value: Json; end: number }): Document[] {
  const documents: Document[] = [];
  for (let at = skipSpace(input.text, 0); at < input.text.length; ) {
    const { value, end } = read(at);
    if (value !== null) documents.push({ value, origin: originAt(input, at) });
    at = skipSpace(input.text, end);
  }
  return documents;
}

function scanUnique(input: TextFile, start: number, depth: number): number {
  const keys = new Set<string | number>();
  return scanValue(input, start, depth, (key, keyAt, valueAt) => {
    if (keys.has(key)) throw new MoonsieveError('Invalid', DUPLICATE_KEY, placeAt(input, keyAt));
    keys.add(key);
    return scanUnique(input, valueAt, depth + 1);
  });
}

export function parseJson(input: TextFile, uniqueKeys: boolean): Document[] {
  return readAll(input, (start) => {
    const end = (uniqueKeys ? scanUnique : scanValue)(input, start, 0);
    return { value: JSON.parse(input.text.slice(start, end)) as Json, end };
  });
}

/** The fields that say what a document is. */
const HEADING_FIELDS = new Set(['apiVersion', 'kind', 'message']);
const METADATA_FIELDS = new Set(['name', 'namespace', 'labels', 'continue']);

/**
 * Checks all of the JSON, but builds only what tells objects and lists apart: their type, name, labels and items.
 * `texts` has the whole JSON of each mapping that stands for an object or a list.
 */
export function outlineJson(input: TextFile): { documents: Document[]; texts: Map<JsonObject, string> } {
  const { text } = input;
  const texts = new Map<JsonObject, string>();

  const whole = (start: number, depth: number): { value: Json; end: number } => {
    const end = scanValue(input, start, depth);
    return { value: JSON.parse(text.slice(start, end)) as Json, end };
  };
  const pick = (
    start: number,
    depth: number,
    readerOf: (key: string) => typeof whole | undefined,
  ): ReturnType<typeof whole> => {
    if (text[start] !== '{') return whole(start, depth);
    const value: JsonObject = {};
    const end = scanValue(input, start, depth, (key, _keyAt, valueAt) => {
      const child = readerOf(String(key))?.(valueAt, depth + 1);
      if (child) value[key] = child.value;
      return child?.end ?? scanValue(input, valueAt, depth + 1);
    });
    return { value, end };
  };
  const metadata: typeof whole = (start, depth) =>
    pick(start, depth, (key) => (METADATA_FIELDS.has(key) ? whole : undefined));
  const outline: typeof whole = (start, depth) => {
    if (text[start] === '[') {
      const value: Json[] = [];
      const end = scanValue(input, start, depth, (_index, at) => {
        const item = outline(at, depth + 1);
        value.push(item.value);
        return item.end;
      });
      return { value, end };
    }
    const read = pick(start, depth, (key) => {
      if (key === 'items') return outline;
      if (key === 'metadata') return metadata;
      return HEADING_FIELDS.has(key) ? whole : undefined;
    });
    if (text[start] === '{') texts.set(read.value as JsonObject, text.slice(start, read.end));
    return read;
  };
  return { documents: readAll(input, (start) => outline(start, 0)), texts };
}
