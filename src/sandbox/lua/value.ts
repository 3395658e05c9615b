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

/** The order of a table's other keys, worked out when it is first traversed. */
interface Order {
  keys: Value[];
  places: Map<Value, number>;
  /** Every key before this place is nil, so emptying a table with `next` does not pass them all again each time. */
  start: number;
}

function placeIn({ keys, places }: Order, key: Value): number {
  const place = places.get(key) ?? keys.push(key) - 1;
  places.set(key, place);
  return place;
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
  private order: Order | undefined = undefined;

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
    if (this.order && value !== undefined) this.order.start = Math.min(this.order.start, placeIn(this.order, key));
  }

  /** Restores the rule that the last item is not nil, after `items` was edited directly. */
  trim(): void {
    const { items } = this;
    let length = items.length;
    while (length > 0 && items[length - 1] === undefined) {
      length = items.length - length < LONG_GAP ? length - 1 : (this.indexes().at(-1) ?? 0);
    }
    if (length < items.length) items.length = length;
  }

  /** The key that follows `key` in a traversal, which starts and ends with nil. */
  keyAfter(key: Value): Value {
    const inItems = key === undefined || isIndex(key);
    if (inItems && (key ?? 0) < this.items.length) return this.indexAfter(key ?? 0);
    if (this.fields === undefined && this.backing === undefined) return undefined;
    const order = (this.order ??= this.arrange());
    const { keys, places } = order;
    let place = inItems ? order.start : (places.get(key) ?? keys.length) + 1;
    while (place < keys.length && this.get(keys[place]) === undefined) place++;
    if (inItems) order.start = place;
    return keys[place];
  }

  *entries(): Generator<[Value, Value]> {
    for (let key = this.keyAfter(undefined); key !== undefined; key = this.keyAfter(key)) yield [key, this.get(key)];
  }

  private indexes(): number[] {
    return Object.entries(this.items).flatMap(([at, item]) => (item === undefined ? [] : Number(at) + 1));
  }

  private indexAfter(index: number): number | undefined {
    for (let at = index; at < index + LONG_GAP; at++) if (this.items[at] !== undefined) return at + 1;
    return this.indexes().find((later) => later > index);
  }

  private arrange(): Order {
    const order: Order = { keys: [], places: new Map(), start: 0 };
    for (const key of this.backing?.keys().sort() ?? []) placeIn(order, key);
    for (const key of this.fields?.keys() ?? []) placeIn(order, key);
    return order;
  }
}

export function record(fields: Record<string, Value>): Table {
  const table = new Table();
  for (const [key, value] of Object.entries(fields)) table.set(key, value);
  return table;
}
