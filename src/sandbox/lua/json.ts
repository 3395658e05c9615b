import { MoonsieveError } from '../../model/errors.ts';
import type { Json, JsonObject } from '../../model/json.ts';
import { type Bytes, toBytes, toText } from './bytes.ts';
import { MAX_DEPTH, tooDeep } from './fault.ts';
import { numberToText } from './number.ts';
import { type Backing, Table, typeOf, type Value } from './value.ts';

/** Keys and array indexes (from 0) that lead from the input to one of its fields. */
export type Path = readonly (string | number)[];

interface Watch {
  path: Path;
  read: (path: Path, value: Json | undefined) => void;
}

function below(watch: Watch | undefined, step: string | number): Watch | undefined {
  return watch && { path: [...watch.path, step], read: watch.read };
}

function member(object: JsonObject, key: string): Json | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** The JSON that a table came from. It is only ever read. */
class JsonBacking implements Backing {
  readonly source: JsonObject | Json[];
  private readonly watch: Watch | undefined;

  constructor(source: JsonObject | Json[], watch: Watch | undefined) {
    this.source = source;
    this.watch = watch;
  }

  field(key: Bytes): Value {
    if (Array.isArray(this.source)) return undefined;
    const name = toText(key);
    return fromJson(member(this.source, name), below(this.watch, name));
  }

  keys(): Bytes[] {
    return Array.isArray(this.source) ? [] : Object.keys(this.source).map(toBytes);
  }
}

function fromArray(array: Json[], watch: Watch | undefined): Table {
  const items: Value[] = [];
  for (let at = 0; at < array.length; at++) if (array[at] !== null) items.push(fromJson(array[at], below(watch, at)));
  const table = new Table(items, new JsonBacking(array, watch));
  if (watch) {
    const first = [...items];
    const indexes = array.flatMap((item, at) => (item === null ? [] : at));
    table.onRead = (key) => {
      if (typeof key !== 'number' || !Number.isInteger(key) || key < 1 || items[key - 1] !== first[key - 1]) return;
      const index = indexes[key - 1] ?? key - 1 + array.length - first.length;
      watch.read([...watch.path, index], array[index]);
    };
  }
  return table;
}

/** As upstream, null is an absent key, and in an array the later items move down. An object is filled on first touch. */
export function fromJson(json: Json | undefined, watch?: Watch): Value {
  if (typeof json === 'string') return toBytes(json);
  if (typeof json !== 'object') return json;
  if (json === null) return undefined;
  if (Array.isArray(json)) return fromArray(json, watch);
  const table = new Table([], new JsonBacking(json, watch));
  if (watch) {
    table.onRead = (key) => {
      if (typeof key === 'string') watch.read([...watch.path, toText(key)], member(json, toText(key)) ?? undefined);
    };
  }
  return table;
}

interface Walk {
  path: (string | number)[];
  open: Set<Table>;
}

function unfit(what: string, { path }: Walk): MoonsieveError {
  const place = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`)).join('');
  return new MoonsieveError('LuaError', `result${place} is ${what}, which JSON cannot hold`);
}

function child(value: Value, step: string | number, walk: Walk): Json {
  walk.path.push(step);
  const json = convert(value, walk);
  walk.path.pop();
  return json;
}

function toArray(table: Table, source: Json[] | undefined, walk: Walk): Json[] {
  const items = Array.from(table.items, (item, at) => child(item, at + 1, walk));
  if (source?.filter((item) => item !== null).length !== items.length) return items;
  let next = 0;
  const merged = source.map((item) => (item === null ? null : (items[next++] as Json)));
  return merged.every((item, at) => isSame(item, source[at])) ? source : merged;
}

/** Half of a surrogate pair does not survive UTF-8, yet the script has not changed it. */
function isSame(json: Json | undefined, original: Json | undefined): boolean {
  return json === original || (typeof original === 'string' && json === original.toWellFormed());
}

function keyText(key: Value, walk: Walk): string {
  if (typeof key === 'object') throw unfit(`a table with a ${key.type} as a key`, walk);
  return typeof key === 'number' ? numberToText(key) : toText(String(key));
}

function toObject(table: Table, source: JsonObject | undefined, walk: Walk): JsonObject {
  let object = source ?? {};
  for (const [key, value] of table.fields ?? []) {
    const name = keyText(key, walk);
    const json = value === undefined ? undefined : child(value, name, walk);
    if (isSame(json, member(object, name))) continue;
    if (object === source) object = { ...source };
    if (json === undefined) delete object[name];
    else if (name !== '__proto__') object[name] = json;
    else Object.defineProperty(object, name, { value: json, enumerable: true, writable: true, configurable: true });
  }
  return object;
}

function convert(value: Value, walk: Walk): Json {
  if (typeof value === 'string') return toText(value);
  if (typeof value === 'number' && !Number.isFinite(value)) throw unfit(numberToText(value), walk);
  if (typeof value !== 'object') return value ?? null;
  if (value.type !== 'table') throw unfit(`a ${typeOf(value)}`, walk);
  if (walk.open.has(value)) throw unfit('a table that contains itself', walk);
  if (walk.open.size >= MAX_DEPTH) throw tooDeep("the result's tables");

  const source = value.backing instanceof JsonBacking ? value.backing.source : undefined;
  if (value.backing && !source) for (const key of value.backing.keys()) value.get(key);
  const wasArray = Array.isArray(source);
  const hasNoFields = (): boolean => [...(value.fields?.values() ?? [])].every((field) => field === undefined);
  walk.open.add(value);
  const json =
    value.items.length > 0 || (wasArray && hasNoFields())
      ? toArray(value, wasArray ? source : undefined, walk)
      : toObject(value, wasArray ? undefined : source, walk);
  walk.open.delete(value);
  return json;
}

/**
 * A script's result. As in Sveltos, a table with indexes is an array with null for holes, and any other is an object.
 * What came from JSON and is unchanged is the very same value; what changed keeps its nulls and its empty arrays.
 */
export function toJson(value: Value): Json | undefined {
  return value === undefined ? undefined : convert(value, { path: [], open: new Set() });
}
