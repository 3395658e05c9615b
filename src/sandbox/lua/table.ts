import type { Bytes, LuaValue } from './value.ts';

// Defines the Lua table, which every script's data is made of. It can fetch its fields when they are first read, and can
// tell a guard of each change.

/**
 * Supplies a table's string-keyed fields one at a time, as the script reads them, so that making the table costs
 * nothing.
 */
export interface TableBacking {
  field(key: Bytes): LuaValue;
  keys(): Bytes[];
}

/** Hears of every change to a table, so that it can put the table back as it was. */
export interface TableGuard {
  /** The field is about to be assigned. */
  beforeAssigning(table: Table, key: LuaValue): void;
  /** The items or the metatable are about to change. */
  beforeRearranging(table: Table): void;
  /** The backing has supplied this table, which from now on is part of the guarded one. */
  adopt(child: Table): void;
}

/** gopher-lua keeps whole keys below this in a table's array part, which is what `#` measures. */
const MAX_INDEX = 67_108_864;
/** After this many holes in a row it is quicker to ask the array which indexes it has. */
const LONG_GAP = 4096;
const MAX_REFETCHED_LENGTH = 128;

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
  /** Only `setMetatable` changes this. */
  readonly metatable: Table | null = null;
  readonly backing: TableBacking | undefined;
  /** It is called with each key that is read. */
  onRead: ((key: LuaValue) => void) | undefined = undefined;
  guard: TableGuard | undefined = undefined;
  private list: LuaValue[];
  private map: Map<LuaValue, LuaValue> | undefined = undefined;
  private order: KeyOrder | undefined = undefined;

  constructor(items: LuaValue[] = [], backing?: TableBacking) {
    this.list = items;
    this.backing = backing;
    this.trim();
  }

  /** The values at 1, 2, and so on. There may be holes, but the last is never nil. */
  get items(): readonly LuaValue[] {
    return this.list;
  }

  /** The other keys. A removed key stays, with nil, which hides it in the backing and keeps a traversal's place. */
  get fields(): ReadonlyMap<LuaValue, LuaValue> | undefined {
    return this.map;
  }

  get(key: LuaValue): LuaValue {
    this.onRead?.(key);
    if (typeof key !== 'string') return isIndex(key) ? this.list[key - 1] : this.map?.get(key);
    const known = this.map?.get(key);
    if (known !== undefined || this.backing === undefined || this.map?.has(key)) return known;
    const value = this.backing.field(key);
    // A table is kept, since each read must give the same one. A small value is cheaper to fetch again than to keep.
    if (typeof value === 'string' ? value.length <= MAX_REFETCHED_LENGTH : typeof value !== 'object') return value;
    (this.map ??= new Map()).set(key, value);
    if (value instanceof Table) this.guard?.adopt(value);
    return value;
  }

  /** The caller must make sure that the key is neither nil nor NaN. */
  set(key: LuaValue, value: LuaValue): void {
    if (isIndex(key)) {
      this.guard?.beforeRearranging(this);
      if (value !== undefined || key <= this.list.length) this.list[key - 1] = value;
      if (value === undefined) this.trim();
      return;
    }
    if (value === undefined && this.backing === undefined && !this.map?.has(key)) return;
    this.guard?.beforeAssigning(this, key);
    (this.map ??= new Map()).set(key, value);
    if (this.order) this.order.start = Math.min(this.order.start, findOrAddKey(this.order, key));
  }

  /** Removes items from an offset, which counts from 0, and puts others in their place. Returns the first one removed. */
  splice(offset: number, count: number, ...added: LuaValue[]): LuaValue {
    this.guard?.beforeRearranging(this);
    const [removed] = this.list.splice(offset, count, ...added);
    this.trim();
    return removed;
  }

  setMetatable(metatable: Table | null): void {
    this.guard?.beforeRearranging(this);
    Object.assign(this, { metatable });
  }

  /** Undoes the assignments to a field, which had the value `earlier` unless `fields` lacked it. Its guard is not told. */
  revertField(key: LuaValue, earlier: { value: LuaValue } | undefined): void {
    if (earlier) this.map?.set(key, earlier.value);
    else this.map?.delete(key);
    this.order = undefined;
  }

  /** Restores the rule that the last item is not nil. */
  private trim(): void {
    const { list } = this;
    let length = list.length;
    while (length > 0 && list[length - 1] === undefined) {
      length = list.length - length < LONG_GAP ? length - 1 : (this.listIndexes().at(-1) ?? 0);
    }
    if (length < list.length) list.length = length;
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
