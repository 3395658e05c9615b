import { MoonsieveError } from '../../model/errors.ts';

// Defines how Lua's values look in TypeScript: strings, functions, tables and errors. The standard library in library/
// works only with these, and vm/ converts them to and from what fengari uses.

/**
 * A Lua string, with one character for each byte. Such strings compare, slice and key a Map exactly as the bytes would.
 */
export type Bytes = string;

const NOT_ASCII = /[\u0080-\uffff]/;

export function toBytes(text: string): Bytes {
  return NOT_ASCII.test(text) ? Buffer.from(text).toString('latin1') : text;
}

export function toText(bytes: Bytes): string {
  return NOT_ASCII.test(bytes) ? Buffer.from(bytes, 'latin1').toString() : bytes;
}

/** Any Lua value. `undefined` is nil. */
export type LuaValue = undefined | boolean | number | Bytes | Table | LuaFunction | Coroutine | Userdata;

export type LuaFunction = Closure | NativeFunction;

/** A function written in Lua. Only vm/ knows what is inside. */
export interface Closure {
  readonly type: 'function';
  readonly body?: undefined;
}

/** A function written in TypeScript. It returns an array to give several results, or none. */
export interface NativeFunction {
  readonly type: 'function';
  readonly body: (values: LuaValue[]) => LuaValue | LuaValue[];
}

export interface Coroutine {
  readonly type: 'thread';
  status: 'suspended' | 'running' | 'normal' | 'dead';
}

export interface Userdata {
  readonly type: 'userdata';
  metatable: Table | null;
}

export function getTypeName(value: LuaValue): string {
  if (value === undefined) return 'nil';
  return typeof value === 'object' ? value.type : typeof value;
}

export function isFunction(value: LuaValue): value is LuaFunction {
  return typeof value === 'object' && value.type === 'function';
}

export function isTruthy(value: LuaValue): boolean {
  return value !== undefined && value !== false;
}

/**
 * Supplies a table's string-keyed fields one at a time, as the script reads them, so that making the table costs
 * nothing.
 */
export interface TableBacking {
  field(key: Bytes): LuaValue;
  keys(): Bytes[];
}

/** gopher-lua keeps whole keys below this in a table's array part, which is what `#` measures. */
const MAX_INDEX = 67_108_864;
/** After this many holes in a row it is quicker to ask the array which indexes it has. */
const LONG_GAP = 4096;

function isIndex(key: LuaValue): key is number {
  return typeof key === 'number' && key >= 1 && key < MAX_INDEX && Number.isInteger(key);
}

/** The order of a table's other keys, worked out when it is first traversed. */
interface KeyOrder {
  keys: LuaValue[];
  places: Map<LuaValue, number>;
  /** Every key before this place is nil, so emptying a table with `next` does not pass them all again each time. */
  start: number;
}

function findOrAddKey({ keys, places }: KeyOrder, key: LuaValue): number {
  const place = places.get(key) ?? keys.push(key) - 1;
  places.set(key, place);
  return place;
}

/**
 * A Lua table that has the same length and order as in gopher-lua. A traversal gives the indexes in ascending order,
 * then the backing's keys sorted, then the other keys in order of insertion.
 */
export class Table {
  readonly type = 'table';
  metatable: Table | null = null;
  /** The values at 1, 2, and so on. There may be holes, but the last is never nil. */
  readonly items: LuaValue[];
  /** The other keys. A removed key stays, with nil, which hides it in the backing and keeps a traversal's place. */
  fields: Map<LuaValue, LuaValue> | undefined = undefined;
  readonly backing: TableBacking | undefined;
  /** It is called with each key that is read. */
  onRead: ((key: LuaValue) => void) | undefined = undefined;
  private order: KeyOrder | undefined = undefined;

  constructor(items: LuaValue[] = [], backing?: TableBacking) {
    this.items = items;
    this.backing = backing;
    this.trim();
  }

  get(key: LuaValue): LuaValue {
    this.onRead?.(key);
    if (isIndex(key)) return this.items[key - 1];
    const known = this.fields?.get(key);
    if (known !== undefined || this.backing === undefined || typeof key !== 'string') return known;
    if (this.fields?.has(key)) return undefined;
    const value = this.backing.field(key);
    if (value !== undefined) (this.fields ??= new Map()).set(key, value);
    return value;
  }

  /** The caller must make sure that the key is neither nil nor NaN. */
  set(key: LuaValue, value: LuaValue): void {
    if (isIndex(key)) {
      if (value !== undefined || key <= this.items.length) this.items[key - 1] = value;
      if (value === undefined) this.trim();
      return;
    }
    if (value === undefined && this.backing === undefined && !this.fields?.has(key)) return;
    (this.fields ??= new Map()).set(key, value);
    if (this.order && value !== undefined) this.order.start = Math.min(this.order.start, findOrAddKey(this.order, key));
  }

  /** Restores the rule that the last item is not nil, after `items` was edited directly. */
  trim(): void {
    const { items } = this;
    let length = items.length;
    while (length > 0 && items[length - 1] === undefined) {
      length = items.length - length < LONG_GAP ? length - 1 : (this.listIndexes().at(-1) ?? 0);
    }
    if (length < items.length) items.length = length;
  }

  /** Returns the key that follows `key` in a traversal, which starts and ends with nil. */
  findNextKey(key: LuaValue): LuaValue {
    const inItems = key === undefined || isIndex(key);
    if (inItems && (key ?? 0) < this.items.length) return this.findNextIndex(key ?? 0);
    if (this.fields === undefined && this.backing === undefined) return undefined;
    const order = (this.order ??= this.buildKeyOrder());
    const { keys, places } = order;
    let place = inItems ? order.start : (places.get(key) ?? keys.length) + 1;
    while (place < keys.length && this.get(keys[place]) === undefined) place++;
    if (inItems) order.start = place;
    return keys[place];
  }

  *entries(): Generator<[LuaValue, LuaValue]> {
    for (let key = this.findNextKey(undefined); key !== undefined; key = this.findNextKey(key))
      yield [key, this.get(key)];
  }

  private listIndexes(): number[] {
    return Object.entries(this.items).flatMap(([at, item]) => (item === undefined ? [] : Number(at) + 1));
  }

  private findNextIndex(index: number): number | undefined {
    for (let at = index; at < index + LONG_GAP; at++) if (this.items[at] !== undefined) return at + 1;
    return this.listIndexes().find((later) => later > index);
  }

  private buildKeyOrder(): KeyOrder {
    const order: KeyOrder = { keys: [], places: new Map(), start: 0 };
    for (const key of this.backing?.keys().sort() ?? []) findOrAddKey(order, key);
    for (const key of this.fields?.keys() ?? []) findOrAddKey(order, key);
    return order;
  }
}

export function createTable(fields: Record<string, LuaValue>): Table {
  const table = new Table();
  for (const [key, value] of Object.entries(fields)) table.set(key, value);
  return table;
}

/** Calls, and tables that are turned into JSON, may nest this deep. */
export const MAX_DEPTH = 500;

/**
 * A Lua error that has been raised, which `pcall` may catch. It does not extend Error, since a JavaScript stack trace
 * is slow to make and of no use here.
 */
export class LuaException {
  readonly value: LuaValue;
  /** The line in the policy's own script at which the error was raised. */
  readonly line: number | undefined;

  constructor(value: LuaValue, line: number | undefined) {
    this.value = value;
    this.line = line;
  }
}

/** `pcall` does not catch this error, because exceeding a limit must always fail the run. */
export function createTooDeepError(what: string, line?: number): MoonsieveError {
  return new MoonsieveError('LimitExceeded', `stack overflow: ${what} nest more than ${MAX_DEPTH} deep`, { line });
}
