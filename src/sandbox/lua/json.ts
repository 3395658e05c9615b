import { MoonsieveError } from '../../model/errors.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { formatNumber } from './number.ts';
import { Table, type TableBacking } from './table.ts';
import { type Bytes, createTooDeepError, getTypeName, type LuaValue, MAX_DEPTH, toBytes, toText } from './value.ts';

// Converts a Kubernetes object from JSON into a Lua table, and a script's result back into JSON. A script usually reads
// few fields of a large object, so each field is converted only when it is first read.

/** Keys and array indexes (from 0) that lead from the input to one of its fields. */
export type JsonPath = readonly (string | number)[];

/** Reports the fields that a script reads under `path`. */
interface ReadTracer {
  path: JsonPath;
  read: (path: JsonPath, value: Json | undefined) => void;
}

function descendTracer(tracer: ReadTracer | undefined, step: string | number): ReadTracer | undefined {
  return tracer && { path: [...tracer.path, step], read: tracer.read };
}

function getOwnField(object: JsonObject, key: string): Json | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Supplies a table's fields from the JSON that it came from, which is never changed. */
class JsonBacking implements TableBacking {
  private content: JsonObject | Json[] | (() => JsonObject);
  private readonly tracer: ReadTracer | undefined;

  constructor(content: JsonBacking['content'], tracer: ReadTracer | undefined) {
    this.content = content;
    this.tracer = tracer;
  }

  get source(): JsonObject | Json[] {
    if (typeof this.content === 'function') this.content = this.content();
    return this.content;
  }

  field(key: Bytes): LuaValue {
    if (Array.isArray(this.source)) return undefined;
    const name = toText(key);
    return fromJson(getOwnField(this.source, name), descendTracer(this.tracer, name));
  }

  keys(): Bytes[] {
    return Array.isArray(this.source) ? [] : Object.keys(this.source).map(toBytes);
  }
}

/** Arrays within arrays are converted by recursion to this depth. Reads of deeper ones are not traced. */
const MAX_RECURSION = 100;

/** Converts arrays that lie directly within one another, to any depth. */
function fromNestedArrays(outermost: Json[]): Table {
  const pending: [Json[], Table][] = [];
  const createLater = (array: Json[]): Table => {
    const table = new Table([], new JsonBacking(array, undefined));
    pending.push([array, table]);
    return table;
  };
  const root = createLater(outermost);
  for (const [array, table] of pending) {
    for (const item of array) {
      if (item !== null) table.set(table.items.length + 1, Array.isArray(item) ? createLater(item) : fromJson(item));
    }
  }
  return root;
}

function fromArray(array: Json[], tracer: ReadTracer | undefined, depth: number): Table {
  if (depth > MAX_RECURSION) return fromNestedArrays(array);
  const items: LuaValue[] = [];
  for (let at = 0; at < array.length; at++)
    if (array[at] !== null) items.push(fromJson(array[at], descendTracer(tracer, at), depth + 1));
  const table = new Table(items, new JsonBacking(array, tracer));
  if (tracer) {
    const first = [...items];
    const indexes = array.flatMap((item, at) => (item === null ? [] : at));
    table.onRead = (key) => {
      if (typeof key !== 'number' || !Number.isInteger(key) || key < 1 || items[key - 1] !== first[key - 1]) return;
      const index = indexes[key - 1] ?? key - 1 + array.length - first.length;
      tracer.read([...tracer.path, index], array[index]);
    };
  }
  return table;
}

/**
 * Converts JSON to a Lua value. As in Sveltos, a null field is absent, and after a null in an array the later items
 * move down.
 */
export function fromJson(json: Json | undefined, tracer?: ReadTracer, depth = 0): LuaValue {
  if (typeof json === 'string') return toBytes(json);
  if (typeof json !== 'object') return json;
  if (json === null) return undefined;
  if (Array.isArray(json)) return fromArray(json, tracer, depth);
  const table = new Table([], new JsonBacking(json, tracer));
  if (tracer) {
    table.onRead = (key) => {
      if (typeof key === 'string')
        tracer.read([...tracer.path, toText(key)], getOwnField(json, toText(key)) ?? undefined);
    };
  }
  return table;
}

/** Returns the table of an object that is fetched only if the script looks into it. */
export function fromLazyJson(fetch: () => JsonObject): Table {
  return new Table([], new JsonBacking(fetch, undefined));
}

/** The path to the value that is being converted to JSON, and the tables along it, which reveal a cycle. */
interface JsonConversion {
  path: (string | number)[];
  open: Set<Table>;
}

function createNotJsonError(what: string, { path }: JsonConversion): MoonsieveError {
  const place = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`)).join('');
  return new MoonsieveError('LuaError', `result${place} is ${what}, which JSON cannot hold`);
}

function convertChild(value: LuaValue, step: string | number, conversion: JsonConversion): Json {
  conversion.path.push(step);
  const json = convertToJson(value, conversion);
  conversion.path.pop();
  return json;
}

function toArray(table: Table, source: Json[] | undefined, conversion: JsonConversion): Json[] {
  const items = Array.from(table.items, (item, at) => convertChild(item, at + 1, conversion));
  if (source?.filter((item) => item !== null).length !== items.length) return items;
  let next = 0;
  const merged = source.map((item) => (item === null ? null : (items[next++] as Json)));
  return merged.every((item, at) => isSame(item, source[at])) ? source : merged;
}

/** Half of a surrogate pair does not survive UTF-8, yet the script has not changed it. */
function isSame(json: Json | undefined, original: Json | undefined): boolean {
  return json === original || (typeof original === 'string' && json === original.toWellFormed());
}

function formatKey(key: LuaValue, conversion: JsonConversion): string {
  if (typeof key === 'object') throw createNotJsonError(`a table with a ${key.type} as a key`, conversion);
  return typeof key === 'number' ? formatNumber(key) : toText(String(key));
}

function toObject(table: Table, source: JsonObject | undefined, conversion: JsonConversion): JsonObject {
  let object = source ?? {};
  // The fields that a table's JSON has are already in `source`, but those of a library must be fetched.
  const fields = table.backing && !(table.backing instanceof JsonBacking) ? table.entries() : table.fields;
  for (const [key, value] of fields ?? []) {
    const name = formatKey(key, conversion);
    const json = value === undefined ? undefined : convertChild(value, name, conversion);
    if (isSame(json, getOwnField(object, name))) continue;
    if (object === source) object = { ...source };
    if (json === undefined) delete object[name];
    else if (name !== '__proto__') object[name] = json;
    else Object.defineProperty(object, name, { value: json, enumerable: true, writable: true, configurable: true });
  }
  return object;
}

function convertToJson(value: LuaValue, conversion: JsonConversion): Json {
  if (typeof value === 'string') return toText(value);
  if (typeof value === 'number' && !Number.isFinite(value)) throw createNotJsonError(formatNumber(value), conversion);
  if (typeof value !== 'object') return value ?? null;
  if (value.type !== 'table') throw createNotJsonError(`a ${getTypeName(value)}`, conversion);
  if (conversion.open.has(value)) throw createNotJsonError('a table that contains itself', conversion);
  if (conversion.open.size >= MAX_DEPTH) throw createTooDeepError("the result's tables");

  const source = value.backing instanceof JsonBacking ? value.backing.source : undefined;
  const wasArray = Array.isArray(source);
  const hasNoFields = (): boolean => [...(value.fields?.values() ?? [])].every((field) => field === undefined);
  conversion.open.add(value);
  const json =
    value.items.length > 0 || (wasArray && hasNoFields())
      ? toArray(value, wasArray ? source : undefined, conversion)
      : toObject(value, wasArray ? undefined : source, conversion);
  conversion.open.delete(value);
  return json;
}

/**
 * Converts a script's result to JSON. As in Sveltos, a table with indexes is an array with null for holes, and any
 * other is an object. A table that came from JSON and is unchanged gives the very same value, and one that changed
 * keeps its nulls and its empty arrays.
 */
export function toJson(value: LuaValue): Json | undefined {
  return value === undefined ? undefined : convertToJson(value, { path: [], open: new Set() });
}
