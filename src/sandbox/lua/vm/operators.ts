import { computePower, parseNumber } from '../number.ts';
import { isFunction, isTruthy, type LuaValue, type NativeFunction, Table } from '../value.ts';
import { call, pop, push } from './calls.ts';
import { raise } from './errors.ts';
import { lfunc, lobject, ltable, ltm, lvm, OP, type Proto, type Slot, type Thread } from './fengari.ts';
import { box, getTag, store, unbox } from './slots.ts';
import { fromByteArray, type VmString } from './text.ts';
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

Object.assign(ltable, {
  luaH_new: (): Table => new Table(),
  luaH_get: (thread: Thread, table: unknown, key: Slot): Slot =>
    table instanceof Table ? box(table.get(unbox(key))) : stockTables.luaH_get(thread, table, key),
  luaH_getstr: (table: Table, key: VmString): Slot => box(table.get(key.bytes)),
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
  if (typeof value === 'object' && 'metatable' in value) value.metatable = metatable ?? null;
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
    const handler = metatable?.get(thread.l_G.tmname[event]?.bytes);
    return handler === undefined ? null : box(event === ltm.TMS.TM_EQ ? EQUALS : handler);
  },
  luaT_callorderTM(thread: Thread, left: Slot, right: Slot, event: number): boolean | null {
    const handler = findSharedHandler(unbox(left), unbox(right), thread.l_G.tmname[event]?.bytes ?? '');
    return handler === undefined ? null : stockEvents.luaT_callorderTM(thread, left, right, event);
  },
});

export function isLessThan(left: LuaValue, right: LuaValue): boolean {
  return lvm.luaV_lessthan(running.thread, box(left), box(right)) === 1;
}

/** Reads `table[key]` as Lua code would, with metamethods. */
export function readIndex(table: LuaValue, key: LuaValue): LuaValue {
  const { thread } = running;
  const result = thread.top;
  push(thread, undefined);
  lvm.luaV_gettable(thread, box(table), box(key), result);
  return pop(thread, result)[0];
}

const FOLD_POWER = 4;
const stockObjects = { ...lobject };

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
  luaO_arith(thread: null, operator: number, left: Slot, right: Slot, result: Slot): void {
    if (operator === FOLD_POWER) store(result, computePower(left.value as number, right.value as number));
    else stockObjects.luaO_arith(thread, operator, left, right, result);
  },
});

/**
 * fengari's `^` calls Math.pow directly, and cannot be replaced. So each `^` becomes an xor, which no script can write.
 * An xor finds no integers, and so always reaches `luaT_trybinTM` below, which computes the power.
 */
export function reroutePowers({ code }: Proto): void {
  for (const instruction of code) if (instruction.opcode === OP.OP_POW) instruction.opcode = OP.OP_BXOR;
}

Object.assign(ltm, {
  luaT_trybinTM(thread: Thread, left: Slot, right: Slot, result: Slot, event: number): void {
    if (event !== ltm.TMS.TM_BXOR) return stockEvents.luaT_trybinTM(thread, left, right, result, event);
    const base = lvm.tonumber(left);
    const exponent = lvm.tonumber(right);
    if (base !== false && exponent !== false) store(result, computePower(base, exponent));
    else stockEvents.luaT_trybinTM(thread, left, right, result, ltm.TMS.TM_POW);
  },
});
