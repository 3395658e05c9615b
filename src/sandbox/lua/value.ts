import type { Bytes } from './bytes.ts';

/** A Lua value as the library sees it. `undefined` is nil. */
export type Value = undefined | boolean | number | Bytes | Table | LuaFunction | Coroutine | Userdata;

export type LuaFunction = Closure | Native;

/** A function written in Lua. Only vm/ knows what is inside. */
export interface Closure {
  readonly type: 'function';
  readonly body?: undefined;
}

/** A function written in TypeScript. An array is several results, or none. */
export interface Native {
  readonly type: 'function';
  readonly body: (values: Value[]) => Value | Value[];
}

export interface Coroutine {
  readonly type: 'thread';
  status: 'suspended' | 'running' | 'normal' | 'dead';
}

export interface Userdata {
  readonly type: 'userdata';
  metatable: Table | null;
}

export function typeOf(value: Value): string {
  if (value === undefined) return 'nil';
  return typeof value === 'object' ? value.type : typeof value;
}

export function isFunction(value: Value): value is LuaFunction {
  return typeof value === 'object' && value.type === 'function';
}

export function isTruthy(value: Value): boolean {
  return value !== undefined && value !== false;
}

/** String-keyed content that a table takes over field by field, as the script touches it. */
export interface Backing {
  field(key: Bytes): Value;
  keys(): Bytes[];
}

/** gopher-lua keeps whole keys below this in a table's array part, which is what `#` measures. */
const MAX_INDEX = 67_108_864;
/** After this many holes in a row it is quicker to ask the array which indexes it has. */
const LONG_GAP = 4096;

function isIndex(key: Value): key is number {
  return typeof key === 'number' && key >= 1 && key < MAX_INDEX && Number.isInteger(key);
}

/** A table with gopher-lua's length and order: indexes ascending, the backing's keys sorted, then order of insertion. */
export class Table {
  readonly type = 'table';
  metatable: Table | null = null;
  /** The values at 1, 2, and so on. There may be holes, but the last is never nil. */
  readonly items: Value[];
  /** The other keys. A removed key stays, with nil, which hides it in the backing and keeps a traversal's place. */
  fields: Map<Value, Value> | undefined = undefined;
  readonly backing: Backing | undefined;
  /** Told of each key that is read. */
  onRead: ((key: Value) => void) | undefined = undefined;
  private order: { keys: Value[]; places: Map<Value, number> } | undefined = undefined;

  constructor(items: Value[] = [], backing?: Backing) {
    this.items = items;
    this.backing = backing;
    this.trim();
  }

  get(key: Value): Value {
    this.onRead?.(key);
    if (isIndex(key)) return this.items[key - 1];
    const known = this.fields?.get(key);
    if (known !== undefined || this.backing === undefined || typeof key !== 'string') return known;
    if (this.fields?.has(key)) return undefined;
    const value = this.backing.field(key);
    if (value !== undefined) (this.fields ??= new Map()).set(key, value);
    return value;
  }

  /** The key is neither nil nor NaN. */
  set(key: Value, value: Value): void {
    if (isIndex(key)) {
      if (value !== undefined || key <= this.items.length) this.items[key - 1] = value;
      if (value === undefined) this.trim();
      return;
    }
    if (value === undefined && this.backing === undefined && !this.fields?.has(key)) return;
    (this.fields ??= new Map()).set(key, value);
    if (this.order && !this.order.places.has(key)) this.order.places.set(key, this.order.keys.push(key) - 1);
  }

  /** Restores the rule that the last item is not nil, after `items` was edited directly. */
  trim(): void {
    let length = this.items.length;
    while (length > 0 && this.items[length - 1] === undefined) length--;
    if (length < this.items.length) this.items.length = length;
  }

  /** The key that follows `key` in a traversal, which starts and ends with nil. */
  keyAfter(key: Value): Value {
    const inItems = key === undefined || isIndex(key);
    if (inItems && (key ?? 0) < this.items.length) return this.indexAfter(key ?? 0);
    if (this.fields === undefined && this.backing === undefined) return undefined;
    const { keys, places } = (this.order ??= this.arrange());
    for (let place = inItems ? 0 : (places.get(key) ?? keys.length) + 1; place < keys.length; place++) {
      if (this.get(keys[place]) !== undefined) return keys[place];
    }
    return undefined;
  }

  *entries(): Generator<[Value, Value]> {
    for (let key = this.keyAfter(undefined); key !== undefined; key = this.keyAfter(key)) yield [key, this.get(key)];
  }

  private indexAfter(index: number): number {
    for (let at = index; at < index + LONG_GAP; at++) if (this.items[at] !== undefined) return at + 1;
    return this.items.reduce<number>((first, item, at) => {
      return at >= index && item !== undefined ? Math.min(first, at + 1) : first;
    }, this.items.length);
  }

  private arrange(): { keys: Value[]; places: Map<Value, number> } {
    const keys: Value[] = this.backing?.keys().sort() ?? [];
    const places = new Map<Value, number>();
    for (const key of keys) places.set(key, places.size);
    for (const key of this.fields?.keys() ?? []) if (!places.has(key)) places.set(key, keys.push(key) - 1);
    return { keys, places };
  }
}

export function record(fields: Record<string, Value>): Table {
  const table = new Table();
  for (const [key, value] of Object.entries(fields)) table.set(key, value);
  return table;
}
