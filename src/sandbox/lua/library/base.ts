import { parseNumber } from '../number.ts';
import { Table } from '../table.ts';
import {
  type Bytes,
  type Coroutine,
  getTypeName,
  isFunction,
  isTruthy,
  LuaException,
  type LuaValue,
  type NativeFunction,
  toText,
} from '../value.ts';
import { call, protectedCall } from '../vm/calls.ts';
import { createCoroutine, getCurrentCoroutine, resume, suspend } from '../vm/coroutines.ts';
import { raise, raiseValue } from '../vm/errors.ts';
import { getMetatable, rawSet, setMetatable } from '../vm/operators.ts';
import { findScriptLine } from '../vm/threads.ts';
import { type Arguments, coerceToString, defineFunction, defineLibrary } from './arguments.ts';
import { getRunState } from './run-state.ts';

// Implements Lua 5.1's basic functions, such as `pairs`, `pcall` and `tostring`, and the `coroutine` table, for policy
// scripts. They behave as in gopher-lua, which Sveltos and Argo CD use.

/** The most values that one call may return. gopher-lua's whole stack holds 5,120. */
export const MAX_RESULTS = 1_000_000;

/** Works like Lua's `tostring`, but ignores the `__tostring` metamethod. */
export function toPlainString(value: LuaValue): Bytes {
  if (typeof value !== 'object') return coerceToString(value) ?? String(value ?? 'nil');
  const addresses = (getRunState().addresses ??= new Map<LuaValue, number>());
  const address = addresses.get(value) ?? addresses.size + 1;
  addresses.set(value, address);
  return `${value.type}: 0x${address.toString(16).padStart(8, '0')}`;
}

export function tostring(value: LuaValue): LuaValue {
  const handler = getMetatable(value)?.get('__tostring');
  return isFunction(handler) ? call(handler, [value])[0] : toPlainString(value);
}

function tonumber(args: Arguments): LuaValue {
  const value = args.any(1);
  const base = args.integer(2, 10);
  if (typeof value !== 'string') return typeof value === 'number' ? value : undefined;
  if (args.at(2) === undefined || value.includes('.')) return parseNumber(value);
  if (base === 10) return /x/i.test(value) ? undefined : parseNumber(value);
  const digits = /^[ \t\n]*[+-]?([\da-z]+)[ \t\n]*$/i.exec(value)?.[1];
  const isValid = base >= 2 && base <= 36 && digits?.split('').every((digit) => Number.parseInt(digit, 36) < base);
  return isValid && !/^\W*0x/i.test(base === 16 ? value : '') ? Number.parseInt(value, base) : undefined;
}

function next(args: Arguments): LuaValue | LuaValue[] {
  const table = args.table(1);
  const key = table.findNextKey(args.at(2));
  return key === undefined ? undefined : [key, table.get(key)];
}

const nextPair = defineFunction('pairs', next);

function findNextItem(args: Arguments): LuaValue[] {
  const index = args.integer(2) + 1;
  const value = args.table(1).get(index);
  return value === undefined ? [] : [index, value];
}

const nextItem: NativeFunction = { ...defineFunction('ipairs', findNextItem), iteratesItems: true };

function select(args: Arguments): LuaValue | LuaValue[] {
  const count = args.values.length - 1;
  if (args.at(1) === '#') return count;
  const from = args.integer(1);
  if (from === 0 || from < -count) args.reject(1, 'index out of range');
  return args.values.slice(from);
}

function unpack(args: Arguments): LuaValue[] {
  const table = args.table(1);
  const first = args.integer(2, 1);
  const length = args.integer(3, table.items.length) - first + 1;
  if (length > MAX_RESULTS) raise('too many results to unpack');
  return Array.from({ length }, (_, at) => table.get(first + at));
}

function setmetatable(args: Arguments): LuaValue {
  const value = args.at(1) ?? args.rejectType(1, 'table');
  const metatable = args.at(2) === undefined ? undefined : args.table(2);
  if (getMetatable(value)?.get('__metatable') !== undefined) raise('cannot change a protected metatable');
  setMetatable(value, metatable);
  return value;
}

function xpcall(args: Arguments): LuaValue[] {
  const handler = args.function(2);
  const results = protectedCall(args.function(1), []);
  if (!(results instanceof LuaException)) return [true, ...results];
  const handled = protectedCall(handler, [results.value]);
  return [false, handled instanceof LuaException ? handled.value : handled[0]];
}

export const BASE = defineLibrary({
  _VERSION: 'Lua 5.1',
  assert: (args) => (isTruthy(args.at(1)) ? args.values : raise(args.string(2, 'assertion failed!'))),
  collectgarbage: () => [],
  error: (args) => {
    const value = args.at(1);
    const level = args.integer(2, 1);
    return typeof value === 'string' && level > 0 ? raise(value, level) : raiseValue(value);
  },
  getmetatable: (args) => {
    const metatable = getMetatable(args.any(1));
    return metatable?.get('__metatable') ?? metatable;
  },
  ipairs: (args) => [nextItem, args.table(1), 0],
  newproxy: ({ values: [model] }) => {
    const metatable = model === true ? new Table() : getTypeName(model) === 'userdata' && getMetatable(model);
    return { type: 'userdata', metatable: metatable || null };
  },
  next,
  pairs: (args) => [nextPair, args.table(1), undefined],
  pcall: (args) => {
    const results = protectedCall(args.any(1), args.values.slice(1));
    return results instanceof LuaException ? [false, results.value] : [true, ...results];
  },
  print: ({ values }) => {
    getRunState().hasReachedOut = true;
    getRunState().print(toText(values.map((value) => toPlainString(tostring(value))).join('\t')));
    return [];
  },
  rawequal: (args) => args.any(1) === args.any(2),
  rawget: (args) => args.table(1).get(args.any(2)),
  rawset: (args) => {
    rawSet(args.table(1), args.any(2), args.any(3));
    return args.at(1);
  },
  select,
  setmetatable,
  tonumber,
  tostring: (args) => tostring(args.any(1)),
  type: (args) => getTypeName(args.any(1)),
  unpack,
  xpcall,
});

function readCoroutineArgument(args: Arguments): Coroutine {
  const value = args.at(1);
  return typeof value === 'object' && value.type === 'thread' ? value : args.rejectType(1, 'thread');
}

export const COROUTINE = defineLibrary({
  create: (args) => createCoroutine(args.function(1)),
  resume: (args) => {
    const results = resume(readCoroutineArgument(args), args.values.slice(1));
    return results instanceof LuaException ? [false, results.value] : [true, ...results];
  },
  running: getCurrentCoroutine,
  status: (args) => readCoroutineArgument(args).status,
  wrap: (args) => {
    const coroutine = createCoroutine(args.function(1));
    return defineFunction('wrap', ({ values }) => {
      const results = resume(coroutine, values);
      if (results instanceof LuaException) throw new LuaException(results.value, results.line ?? findScriptLine());
      return results;
    });
  },
  yield: ({ values }) => suspend(values),
});
