import { hasReason, MoonsieveError } from '../model/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { DUPLICATE_KEY } from '../yaml/refusals.ts';
import type { Document, ReadOptions } from './document.ts';
import { decode, type Input } from './input.ts';
import { JsonIndex } from './json-index.ts';
import { NotJsonError, OPEN_ARRAY, OPEN_OBJECT, placeOfByte, scanValue, skipSpace } from './json-scan.ts';
import { parseYaml } from './yaml.ts';

type Reader = (start: number, depth: number) => { value: Json; end: number };

/** As kubectl does, reads the rest of a file as YAML, from the byte after its last whole JSON value. */
function readRestAsYaml(input: Input, from: number, notJson: NotJsonError, options: ReadOptions): Document[] {
  const content = decode(input);
  const start = input.bytes.toString('utf8', 0, from).length;
  let documents: Document[];
  try {
    documents = parseYaml(content, { ...options, start });
  } catch (error) {
    // The format that reads further is the one that the author meant.
    throw hasReason(error, 'Invalid') && (error.line ?? 0) <= (notJson.line ?? 0) ? notJson : error;
  }
  // An error message that a command wrote after its output can pass for YAML.
  const [first] = documents;
  const startsDocument = /^\s*(?:\{|(?:#.*[\r\n]\s*)*---)/.test(content.text.slice(start));
  if (from > 0 && first && !startsDocument && !(isJsonObject(first.value) && 'kind' in first.value)) throw notJson;
  return documents;
}

/** Values may follow one another, as in the output of `jq` or of several kubectl commands. */
function readAll(input: Input, index: JsonIndex, read: Reader, options: ReadOptions): Document[] {
  const documents: Document[] = [];
  let from = 0;
  try {
    for (let at = skipSpace(input.bytes, from); at < input.bytes.length; at = skipSpace(input.bytes, from)) {
      const { value, end } = read(at, 0);
      if (value !== null) documents.push({ value, origin: index.createOrigin(at) });
      from = end;
    }
  } catch (error) {
    if (!(error instanceof NotJsonError)) throw error;
    return documents.concat(readRestAsYaml(input, from, error, options));
  }
  return documents;
}

function scanUnique(input: Input, start: number, depth: number): number {
  const keys = new Set<string | number>();
  return scanValue(input, start, depth, (key, keyAt, valueAt) => {
    if (keys.has(key)) throw new MoonsieveError('Invalid', DUPLICATE_KEY, placeOfByte(input, keyAt));
    keys.add(key);
    return scanUnique(input, valueAt, depth + 1);
  });
}

function wholeReader(input: Input, scan: typeof scanUnique): Reader {
  return (start, depth) => {
    const end = scan(input, start, depth);
    return { value: JSON.parse(input.bytes.toString('utf8', start, end)) as Json, end };
  };
}

export function parseJson(input: Input, options: ReadOptions): Document[] {
  return readAll(input, new JsonIndex(input), wholeReader(input, options.uniqueKeys ? scanUnique : scanValue), options);
}

/** The whole JSON of each mapping in an outline. A document that had to be read as YAML is whole, and is not in it. */
export type Originals = ReadonlyMap<JsonObject, Buffer>;

/** Checks all of the JSON, but builds only what identifies objects and lists: their type, name, labels and items. */
export function outlineJson(input: Input, options: ReadOptions = {}): { documents: Document[]; originals: Originals } {
  const { bytes } = input;
  const originals = new Map<JsonObject, Buffer>();
  const index = new JsonIndex(input);
  const whole = wholeReader(input, scanValue);

  const pick = (fields: Record<string, Reader>, start: number, depth: number): ReturnType<Reader> => {
    if (bytes[start] !== OPEN_OBJECT) return whole(start, depth);
    const value: JsonObject = {};
    const end = scanValue(input, start, depth, (key, keyAt, valueAt) => {
      if (key === 'items') index.record(start, key, { keyAt, valueAt });
      const child = Object.hasOwn(fields, key) ? fields[key]?.(valueAt, depth + 1) : undefined;
      if (child) value[key] = child.value;
      return child?.end ?? scanValue(input, valueAt, depth + 1);
    });
    return { value, end };
  };
  const metadata: Reader = (start, depth) =>
    pick({ name: whole, namespace: whole, labels: whole, continue: whole }, start, depth);
  const outline: Reader = (start, depth) => {
    if (bytes[start] === OPEN_ARRAY) {
      const value: Json[] = [];
      const end = scanValue(input, start, depth, (position, at) => {
        index.record(start, position, { keyAt: at, valueAt: at });
        const item = outline(at, depth + 1);
        value.push(item.value);
        return item.end;
      });
      return { value, end };
    }
    const read = pick({ apiVersion: whole, kind: whole, metadata, items: outline }, start, depth);
    if (bytes[start] === OPEN_OBJECT) originals.set(read.value as JsonObject, bytes.subarray(start, read.end));
    return read;
  };
  return { documents: readAll(input, index, outline, options), originals };
}
