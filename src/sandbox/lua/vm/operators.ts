import { parseNumber } from '../number.ts';
import { Table } from '../table.ts';
import { type Bytes, isFunction, isTruthy, type LuaValue, type NativeFunction } from '../value.ts';
import { call, pop, push } from './calls.ts';
import { raise } from './errors.ts';
import { lfunc, lobject, ltable, ltm, lvm, OP, type Slot, type Thread } from './fengari.ts';
import { box, getTag, store, unbox } from './slots.ts';
import { fromByteArray } from './text.ts';
import { getCurrentInstruction, running } from './threads.ts';

// Changes what Lua's operators do in fengari, the Lua VM, so that indexing, comparison, arithmetic and metatables
// follow gopher-lua, which Sveltos and Argo CD use. Importing this file installs the changes.

Object.assign(lobject.LClosure.prototype, { type: 'function' });
// Lua 5.3 reuses a function's last closure. In 5.1 each is distinct, and here it would outlive its run.
Object.defineProperty(lfunc.Proto.prototype, 'cache', { get: () => null, set: () => {} });

export function rawSet(table: Table, key: LuaValue, value: LuaValue): void {
  if (key === undefined) raise('table index is nil');
  if (Number.isNaN(key)) raise('table index is NaN');
  table.set(key, value);
}

/** The code generator still keeps its constants in one of fengari's own tables. */
export const stockTables = { ...ltable };

/** fengari copies the result of a table's lookup before it makes the next, so they can all be given in one slot. */
const found = box(undefined);

function readField(table: Table, key: Slot): Slot {
  store(found, table.get(unbox(key)));
  return found;
}

Object.assign(ltable, {
  luaH_new: (): Table => new Table(),
  luaH_get: (thread: Thread, table: unknown, key: Slot): Slot =>
    table instanceof Table ? readField(table, key) : stockTables.luaH_get(thread, table, key),
  luaH_getstr: (table: Table, key: Bytes): Slot => box(table.get(key)),
  luaH_getn: (table: Table): number => table.items.length,
  luaH_setint: (table: Table, index: number, value: Slot): void => table.set(index, unbox(value)),
  luaH_setfrom(thread: Thread, table: unknown, key: Slot, value: Slot): void {
    if (table instanceof Table) rawSet(table, unbox(key), unbox(value));
    else stockTables.luaH_setfrom(thread, table, key, value);
  },
  invalidateTMcache: (): void => {},
});

/** The low bits of a tag are the type, and the rest its variant. */
const TYPE_BITS = 0x0f;

export function getMetatable(value: LuaValue): Table | undefined {
  if (typeof value === 'object' && 'metatable' in value) return value.metatable ?? undefined;
  return running.thread.l_G.mt[getTag(value) & TYPE_BITS] ?? undefined;
}

/** A table or userdata has its own metatable. Any other value shares one with its whole type, for the length of the run. */
export function setMetatable(value: LuaValue, metatable: Table | undefined): void {
  if (value instanceof Table) value.setMetatable(metatable ?? null);
  else if (typeof value === 'object' && value.type === 'userdata') value.metatable = metatable ?? null;
  else running.thread.l_G.mt[getTag(value) & TYPE_BITS] = metatable ?? null;
}

/** In Lua 5.1 a comparison's metamethod applies only if both sides have the same one. */
function findSharedHandler(left: LuaValue, right: LuaValue, event: string): LuaValue {
  const handler = getMetatable(left)?.get(event);
  return isFunction(handler) && handler === getMetatable(right)?.get(event) ? handler : undefined;
}

const EQUALS: NativeFunction = {
  type: 'function',
  body: ([left, right]) => {
    const handler = findSharedHandler(left, right, '__eq');
    return handler !== undefined && isTruthy(call(handler, [left, right])[0]);
  },
};

const stockEvents = { ...ltm };

Object.assign(ltm, {
  fasttm(thread: Thread, metatable: Table | null, event: number): Slot | null {
    const handler = metatable?.get(thread.l_G.tmname[event]);
    return handler === undefined ? null : box(event === ltm.TMS.TM_EQ ? EQUALS : handler);
  },
  luaT_callorderTM(thread: Thread, left: Slot, right: Slot, event: number): boolean | null {
    const handler = findSharedHandler(unbox(left), unbox(right), thread.l_G.tmname[event] ?? '');
    return handler === undefined ? null : stockEvents.luaT_callorderTM(thread, left, right, event);
  },
});

export function isLessThan(left: LuaValue, right: LuaValue): boolean {
  return lvm.luaV_lessthan(running.thread, box(left), box(right)) === 1;
}

/** Works like Lua's `==`, with metamethods. */
export function isEqual(left: LuaValue, right: LuaValue): boolean {
  if (left === right || typeof left !== 'object') return left === right;
  return lvm.luaV_equalobj(running.thread, box(left), box(right)) === 1;
}

/** Reads `table[key]` as Lua code would, with metamethods. */
export function readIndex(table: LuaValue, key: LuaValue): LuaValue {
  if (table instanceof Table && table.metatable === null) return table.get(key);
  const { thread } = running;
  const result = thread.top;
  push(thread, undefined);
  lvm.luaV_gettable(thread, box(table), box(key), result);
  return pop(thread, result)[0];
}

// Every number is a double, as in gopher-lua, so fengari's 32-bit integers must never be created. The lexer and the
// library give only doubles, which leaves `#` and the coercion of strings to replace here.
Object.assign(lobject.TValue.prototype, {
  setivalue(this: Slot, n: number): void {
    store(this, n);
  },
});

Object.assign(lobject, {
  luaO_str2num(array: Uint8Array, result: Slot): number {
    const n = parseNumber(fromByteArray(array));
    if (n === undefined || getCurrentInstruction(running.thread.ci)?.opcode === OP.OP_FORPREP) return 0;
    store(result, n);
    return array.length + 1;
  },
});
