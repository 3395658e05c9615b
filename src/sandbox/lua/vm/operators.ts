// What fengari's instructions do with numbers, tables and errors, bent to gopher-lua's rules.

import { Fault } from '../fault.ts';
import { parseNumber } from '../number.ts';
import { isFunction, isTruthy, type Native, Table, type Value } from '../value.ts';
import { call, pop, push } from './calls.ts';
import { ldebug, ldo, lfunc, lobject, lopcodes, ltable, ltm, lvm, OP } from './fengari.ts';
import { type Frame, type Instruction, type Slot, TAG, type Thread } from './internals.ts';
import { box, store, tagOf, unbox } from './slots.ts';
import { decode, encode, type Text } from './text.ts';
import { protoOf, raise, running } from './threads.ts';

function instructionOf({ l_code, l_savedpc }: Frame): Instruction | undefined {
  return l_code[l_savedpc - 1];
}

// With doubles from the lexer and the library, `#` and string coercion were the last sources of 32-bit integers.
Object.assign(lobject.TValue.prototype, {
  setivalue(this: Slot, n: number): void {
    store(this, n);
  },
});
Object.assign(lobject, {
  luaO_str2num(array: Uint8Array, result: Slot): number {
    const n = parseNumber(decode(array));
    if (n === undefined || instructionOf(running.thread.ci)?.opcode === OP.OP_FORPREP) return 0;
    store(result, n);
    return array.length + 1;
  },
});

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

const { luaT_callorderTM: stockCompare } = { ...ltm };

Object.assign(ltm, {
  fasttm(thread: Thread, metatable: Table | null, event: number): Slot | null {
    const handler = metatable?.get(thread.l_G.tmname[event]?.bytes);
    return handler === undefined ? null : box(event === ltm.TMS.TM_EQ ? EQUALS : handler);
  },
  luaT_callorderTM(thread: Thread, left: Slot, right: Slot, event: number): boolean | null {
    const handler = sharedHandler(unbox(left), unbox(right), thread.l_G.tmname[event]?.bytes ?? '');
    return handler === undefined ? null : stockCompare(thread, left, right, event);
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

const CONSTANT_BIT = 256;

/** fengari names what was indexed. The key says which of the accesses on the line it was. */
function keyNote({ ci, stack }: Thread): string {
  const { opcode, B = 0, C = 0 } = instructionOf(ci) ?? {};
  const operand = opcode === OP.OP_SETTABLE || opcode === OP.OP_SETTABUP ? B : C;
  const key = lopcodes.ISK(operand) ? protoOf(ci)?.k[operand - CONSTANT_BIT] : stack[ci.l_base + operand];
  return protoOf(ci) && key?.type === TAG.string ? ` with key '${(key.value as Text).bytes}'` : '';
}

Object.assign(ldebug, { luaG_runerror: (_: Thread, message: Uint8Array): never => raise(decode(message)) });
Object.assign(ldo, {
  luaD_throw(thread: Thread): never {
    // In a Lua function, fengari has pushed the message and then a copy with its own idea of the position.
    const message = (thread.stack[thread.top - (protoOf(thread.ci) ? 2 : 1)]?.value as Text).bytes;
    return raise(message.startsWith('attempt to index') ? message + keyNote(thread) : message);
  },
});

/** Where the running native's caller got an argument (from 1), such as `field 'items'`, if the code shows it. */
export function argumentSource(position: number): string | undefined {
  const { thread } = running;
  const { ci, top } = thread;
  const argument = thread.stack[ci.funcOff + position];
  const opcode = ci.previous ? instructionOf(ci.previous)?.opcode : undefined;
  if (!argument || ci.funcOff + position >= ci.top || (opcode !== OP.OP_CALL && opcode !== OP.OP_TAILCALL)) return;
  // fengari does not export the analysis, only the error that uses it.
  try {
    thread.ci = ci.previous as Frame;
    return ldebug.luaG_typeerror(thread, argument, encode('pass'));
  } catch (error) {
    if (!(error instanceof Fault) || typeof error.value !== 'string') throw error;
    return /\(((?:field|global|local|upvalue) '[^?].*')\)$/s.exec(error.value)?.[1];
  } finally {
    Object.assign(thread, { ci, top });
  }
}
