import { MoonsieveError } from '../model/errors.ts';
import type { Json, JsonObject } from '../model/json.ts';
import type { FieldPath, Origin } from '../model/origin.ts';
import { type Document, DUPLICATE_KEY } from './document.ts';
import type { Input } from './input.ts';
import { OPEN_ARRAY, OPEN_OBJECT, placeOfByte, scanValue, skipSpace } from './json-scan.ts';

type Reader = (start: number, depth: number) => { value: Json; end: number };

function originAt(input: Input, start: number): Origin {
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
    field: (path) => placeOfByte(input, locate(path).keyAt),
    script: (path) => ({ ...placeOfByte(input, locate(path).valueAt), inline: true }),
  };
}

/** Values may follow one another, as in the output of `jq` or of several kubectl commands. */
function readAll(input: Input, read: Reader): Document[] {
  const documents: Document[] = [];
  for (let at = skipSpace(input.bytes, 0); at < input.bytes.length; ) {
    const { value, end } = read(at, 0);
    if (value !== null) documents.push({ value, origin: originAt(input, at) });
    at = skipSpace(input.bytes, end);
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

export function parseJson(input: Input, uniqueKeys: boolean): Document[] {
  return readAll(input, wholeReader(input, uniqueKeys ? scanUnique : scanValue));
}

/** The whole JSON of each mapping in an outline. */
export type Originals = ReadonlyMap<JsonObject, Buffer>;

/** Checks all of the JSON, but builds only what identifies objects and lists: their type, name, labels and items. */
export function outlineJson(input: Input): { documents: Document[]; originals: Originals } {
  const { bytes } = input;
  const originals = new Map<JsonObject, Buffer>();
  const whole = wholeReader(input, scanValue);

  const pick = (fields: Record<string, Reader>, start: number, depth: number): ReturnType<Reader> => {
    if (bytes[start] !== OPEN_OBJECT) return whole(start, depth);
    const value: JsonObject = {};
    const end = scanValue(input, start, depth, (key, _keyAt, valueAt) => {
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
      const end = scanValue(input, start, depth, (_index, at) => {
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
  return { documents: readAll(input, outline), originals };
}
