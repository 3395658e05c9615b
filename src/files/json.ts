import { hasReason, MoonsieveError } from '../model/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import type { FieldPath, Origin } from '../model/origin.ts';
import type { Span } from '../model/source.ts';
import {
  decodeString,
  LETTER_N,
  locateByte,
  NotJsonError,
  OPEN_ARRAY,
  OPEN_OBJECT,
  QUOTE,
  scanValue,
  skipSpace,
  skipValue,
} from '../yaml/json-scan.ts';
import { parseYaml } from '../yaml/parse.ts';
import { DUPLICATE_KEY } from '../yaml/refusals.ts';
import type { Document, ReadOptions } from './documents.ts';
import { decodeText, type FileBytes } from './input.ts';

// Reads a JSON file as documents. A cluster dump can be hundreds of megabytes, so `outlineJson` parses only what
// identifies each object, and keeps the rest as bytes for the sandbox.

/** The offsets of a member's key and value. An element of an array has the same for both. */
interface FieldOffsets {
  keyAt: number;
  valueAt: number;
}

/** Finds the line of a field in JSON that is known to be valid. It scans no object or array twice. */
class JsonIndex {
  readonly #input: FileBytes;
  /** The known children of each object and array, by its offset. */
  readonly #children = new Map<number, Map<PropertyKey, FieldOffsets>>();
  readonly #scanned = new Set<number>();

  constructor(input: FileBytes) {
    this.#input = input;
  }

  /**
   * Remembers a child of the value at `parentAt`. A reader that passes the child anyway calls this to save a later
   * scan.
   */
  record(parentAt: number, key: PropertyKey, field: FieldOffsets): void {
    const children = this.#children.get(parentAt) ?? new Map<PropertyKey, FieldOffsets>();
    this.#children.set(parentAt, children.set(key, field));
  }

  /** Returns the origin of the document that starts at the offset `start`. */
  createOrigin(start: number): Origin {
    return {
      field: (path) => locateByte(this.#input, this.#findField(start, path).keyAt),
      script: (path) => ({ ...locateByte(this.#input, this.#findField(start, path).valueAt), inline: true }),
    };
  }

  /** Finds the field at the path, or its nearest ancestor that exists. */
  #findField(start: number, path: FieldPath): FieldOffsets {
    let field = { keyAt: start, valueAt: start };
    for (const step of path) {
      const child = this.#findChild(field.valueAt, step);
      if (!child) break;
      field = child;
    }
    return field;
  }

  #findChild(parentAt: number, step: PropertyKey): FieldOffsets | undefined {
    if (!this.#children.get(parentAt)?.has(step) && !this.#scanned.has(parentAt)) {
      this.#scanned.add(parentAt);
      scanValue(this.#input, parentAt, 0, (key, keyAt, valueAt) => {
        this.record(parentAt, key, { keyAt, valueAt });
        return skipValue(this.#input, valueAt);
      });
    }
    return this.#children.get(parentAt)?.get(step);
  }
}

type ValueReader = (start: number, depth: number) => { value: Json; end: number };

/** As kubectl does, reads the rest of a file as YAML, from the byte after its last whole JSON value. */
function readRestAsYaml(input: FileBytes, from: number, notJson: NotJsonError, options: ReadOptions): Document[] {
  const content = decodeText(input);
  const start = input.bytes.toString('utf8', 0, from).length;
  let documents: Document[];
  try {
    documents = parseYaml(content, { ...options, start });
  } catch (error) {
    // The error to report is that of the format that read further, since that is the one that the author meant.
    throw hasReason(error, 'Invalid') && (error.line ?? 0) <= (notJson.line ?? 0) ? notJson : error;
  }
  // An error message that a command wrote after its output can pass for YAML.
  const [first] = documents;
  const startsDocument = /^\s*(?:\{|(?:#.*[\r\n]\s*)*---)/.test(content.text.slice(start));
  if (from > 0 && first && !startsDocument && !(isJsonObject(first.value) && 'kind' in first.value)) throw notJson;
  return documents;
}

/**
 * Reads every top-level value. Several may follow one another, as in the output of `jq` or of several kubectl commands.
 */
function readTopLevelValues(input: FileBytes, index: JsonIndex, read: ValueReader, options: ReadOptions): Document[] {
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

function scanWithUniqueKeys(input: FileBytes, start: number, depth: number): number {
  const keys = new Set<string | number>();
  return scanValue(input, start, depth, (key, keyAt, valueAt) => {
    if (keys.has(key)) throw new MoonsieveError('Invalid', DUPLICATE_KEY, locateByte(input, keyAt));
    keys.add(key);
    return scanWithUniqueKeys(input, valueAt, depth + 1);
  });
}

function createWholeValueReader(input: FileBytes, scan: typeof scanWithUniqueKeys): ValueReader {
  return (start, depth) => {
    const end = scan(input, start, depth);
    const { bytes } = input;
    if (bytes[start] === QUOTE) return { value: decodeString(bytes, start, end), end };
    return { value: JSON.parse(bytes.toString('utf8', start, end)) as Json, end };
  };
}

export function parseJson(input: FileBytes, options: ReadOptions): Document[] {
  return readTopLevelValues(
    input,
    new JsonIndex(input),
    createWholeValueReader(input, options.uniqueKeys ? scanWithUniqueKeys : scanValue),
    options,
  );
}

/** The whole JSON of an object that `outlineJson` parsed in part. */
export interface OriginalObject {
  bytes: Buffer;
  /** Where in `bytes` the value of `metadata.managedFields` starts and ends. */
  managedFields: Span | undefined;
  /** It is false only if no mapping that is a field of the object, at any depth, has a null. */
  mayHaveNullField: boolean;
}

/** Maps each object that `outlineJson` gave to its original. A document that was read as YAML is not in it. */
export type OriginalJson = ReadonlyMap<JsonObject, OriginalObject>;

/** Checks all of the JSON, but builds only what identifies objects and lists: their type, name, labels and items. */
export function outlineJson(
  input: FileBytes,
  options: ReadOptions = {},
): { documents: Document[]; originals: OriginalJson } {
  const { bytes } = input;
  const originals = new Map<JsonObject, OriginalObject>();
  const index = new JsonIndex(input);
  const readWhole = createWholeValueReader(input, scanValue);
  let nullFields = 0;
  const countNullField = (): number => nullFields++;
  /** The place in the file of the managedFields of the metadata that was read last. */
  let managedFields: Span | undefined;

  const readFields = (fields: Map<unknown, ValueReader>, start: number, depth: number): ReturnType<ValueReader> => {
    if (bytes[start] !== OPEN_OBJECT) return readWhole(start, depth);
    const value: JsonObject = {};
    const end = scanValue(input, start, depth, (key, keyAt, valueAt) => {
      if (key === 'items') index.record(start, key, { keyAt, valueAt });
      if (bytes[valueAt] === LETTER_N) countNullField();
      const child = fields.get(key)?.(valueAt, depth + 1);
      if (child) value[key] = child.value;
      const valueEnd = child?.end ?? skipValue(input, valueAt, countNullField);
      if (key === 'managedFields' && fields === identityFields) managedFields = [valueAt, valueEnd];
      return valueEnd;
    });
    return { value, end };
  };
  const readLabels: ValueReader = (start, depth) => {
    const read = readWhole(start, depth);
    skipValue(input, start, countNullField);
    return read;
  };
  const identityFields = new Map(
    Object.entries({ name: readWhole, namespace: readWhole, labels: readLabels, continue: readWhole }),
  );
  const readIdentity: ValueReader = (start, depth) => {
    managedFields = undefined;
    return readFields(identityFields, start, depth);
  };
  const readItems: ValueReader = (start, depth) => {
    const value: Json[] = [];
    const end = scanValue(input, start, depth, (position, at) => {
      index.record(start, position, { keyAt: at, valueAt: at });
      const item = readOutline(at, depth + 1);
      value.push(item.value);
      return item.end;
    });
    return { value, end };
  };
  const readOutline: ValueReader = (start, depth) => {
    if (bytes[start] === OPEN_ARRAY) return readItems(start, depth);
    if (bytes[start] !== OPEN_OBJECT) return readWhole(start, depth);
    const nullFieldsBefore = nullFields;
    const read = readFields(objectFields, start, depth);
    const object = read.value as JsonObject;
    // What was read last within an object that has items may belong to one of those.
    const own = 'metadata' in object && !('items' in object) ? managedFields : undefined;
    originals.set(object, {
      bytes: bytes.subarray(start, read.end),
      managedFields: own && [own[0] - start, own[1] - start],
      mayHaveNullField: nullFields > nullFieldsBefore,
    });
    return read;
  };
  const objectFields = new Map(
    Object.entries({ apiVersion: readWhole, kind: readWhole, metadata: readIdentity, items: readOutline }),
  );
  return { documents: readTopLevelValues(input, index, readOutline, options), originals };
}
