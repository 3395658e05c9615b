import { getTypeName, isTruthy, type LuaValue } from '../value.ts';
import { call } from '../vm/calls.ts';
import { raise } from '../vm/errors.ts';
import { isLessThan } from '../vm/operators.ts';
import { type Arguments, coerceToString, defineLibrary } from './arguments.ts';

// Implements Lua's `table` library for policy scripts, as in gopher-lua, which Sveltos and Argo CD use.

function concat(args: Arguments): LuaValue {
  const table = args.table(1);
  const { length } = table.items;
  const separator = args.string(2, '');
  const first = args.integer(3, 1);
  const last = Math.min(args.integer(4, length), length);
  if (first < 1 && args.values.length === 3) return '';
  const parts: string[] = [];
  for (let index = Math.max(first, 1); index <= last; index++) {
    const item = table.get(index);
    parts.push(
      coerceToString(item) ?? raise(`invalid value (${getTypeName(item)}) at index ${index} in table for concat`),
    );
  }
  return parts.join(separator);
}

function insert(args: Arguments): LuaValue[] {
  const table = args.table(1);
  const { items } = table;
  if (args.values.length < 2) raise('wrong number of arguments to insert');
  const [index, value] = args.values.length === 2 ? [items.length + 1, args.at(2)] : [args.integer(2), args.at(3)];
  if (index >= 1 && index <= items.length) table.splice(index - 1, 0, value);
  else table.set(index, value);
  return [];
}

function remove(args: Arguments): LuaValue {
  const table = args.table(1);
  const index = args.integer(2, 0);
  return table.splice(index < 1 ? -1 : index - 1, 1);
}

function sort(args: Arguments): LuaValue[] {
  const table = args.table(1);
  const order = args.at(2) === undefined ? undefined : args.function(2);
  const less = order ? (a: LuaValue, b: LuaValue): boolean => isTruthy(call(order, [a, b])[0]) : isLessThan;
  // Each value is wrapped, because Array.sort would move a nil to the end without comparing it.
  const cells = Array.from(table.items, (_, at) => ({ value: table.get(at + 1) }));
  cells.sort((a, b) => (less(a.value, b.value) ? -1 : Number(less(b.value, a.value))));
  for (const [at, { value }] of cells.entries()) table.set(at + 1, value);
  return [];
}

function getLength(args: Arguments): number {
  return args.table(1).items.length;
}

export const TABLE = defineLibrary({ concat, getn: getLength, insert, maxn: getLength, remove, sort });
