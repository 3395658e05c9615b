// What fengari's instructions do with tables, metatables and functions, bent to gopher-lua's rules.
import { isFunction, isTruthy, type Native, Table, type Value } from '../value.ts';
import { call, pop, push } from './calls.ts';
import { lfunc, lobject, ltable, ltm, lvm } from './fengari.ts';
import type { Slot, Thread } from './internals.ts';
import { box, tagOf, unbox } from './slots.ts';
import type { Text } from './text.ts';
import { raise, running } from './threads.ts';

Object.assign(lobject.LClosure.prototype, { type: 'function' });
// Lua 5.3 reuses a function's last closure. In 5.1 each is distinct, and here it would outlive its run.
Object.defineProperty(lfunc.Proto.prototype, 'cache', { get: () => null, set: () => {} });

export function rawSet(table: Table, key: Value, value: Value): void {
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
  luaH_getstr: (table: Table, key: Text): Slot => box(table.get(key.bytes)),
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

export function metatableOf(value: Value): Table | undefined {
  if (typeof value === 'object' && 'metatable' in value) return value.metatable ?? undefined;
  return running.thread.l_G.mt[tagOf(value) & TYPE_BITS] ?? undefined;
}

/** A table or userdata has its own metatable. Any other value shares one with its whole type, for the length of the run. */
export function setMetatable(value: Value, metatable: Table | undefined): void {
  if (typeof value === 'object' && 'metatable' in value) value.metatable = metatable ?? null;
  else running.thread.l_G.mt[tagOf(value) & TYPE_BITS] = metatable ?? null;
}

/** In Lua 5.1 a comparison's metamethod applies only if both sides have the same one. */
function sharedHandler(left: Value, right: Value, event: string): Value {
  const handler = metatableOf(left)?.get(event);
  return isFunction(handler) && handler === metatableOf(right)?.get(event) ? handler : undefined;
}

const EQUALS: Native = {
  type: 'function',
  body: ([left, right]) => {
    const handler = sharedHandler(left, right, '__eq');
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
    const handler = sharedHandler(unbox(left), unbox(right), thread.l_G.tmname[event]?.bytes ?? '');
    return handler === undefined ? null : stockEvents.luaT_callorderTM(thread, left, right, event);
  },
});

export function lessThan(left: Value, right: Value): boolean {
  return lvm.luaV_lessthan(running.thread, box(left), box(right)) === 1;
}

/** `table[key]`, with metamethods. */
export function index(table: Value, key: Value): Value {
  const { thread } = running;
  const result = thread.top;
  push(thread, undefined);
  lvm.luaV_gettable(thread, box(table), box(key), result);
  return pop(thread, result)[0];
}
