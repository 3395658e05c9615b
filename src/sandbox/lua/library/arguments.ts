import { formatNumber, parseNumber } from '../number.ts';
import { Table } from '../table.ts';
import { type Bytes, getTypeName, isFunction, type LuaFunction, type LuaValue, type NativeFunction } from '../value.ts';
import { describeArgumentSource, raise } from '../vm/errors.ts';

// Lets the other files in this folder define Lua's library functions in TypeScript. It checks their arguments, with the
// errors that gopher-lua (the Lua of Sveltos and Argo CD) gives.

/** Returns a string as it is, a number as a string, and undefined for anything else. */
export function coerceToString(value: LuaValue): Bytes | undefined {
  if (typeof value === 'string') return value;
  return typeof value === 'number' ? formatNumber(value) : undefined;
}

/**
 * The arguments of one call to a library function. Positions count from 1, and a `fallback` makes an argument optional.
 */
export class Arguments {
  readonly values: LuaValue[];
  private readonly name: string;

  constructor(name: string, values: LuaValue[]) {
    this.name = name;
    this.values = values;
  }

  at(position: number): LuaValue {
    return this.values[position - 1];
  }

  any(position: number): LuaValue {
    return position <= this.values.length ? this.at(position) : this.reject(position, 'value expected');
  }

  string(position: number, fallback?: Bytes): Bytes {
    return coerceToString(this.at(position) ?? fallback) ?? this.rejectType(position, 'string');
  }

  number(position: number): number {
    const value = this.at(position);
    const n = typeof value === 'string' ? parseNumber(value) : value;
    return typeof n === 'number' ? n : this.rejectType(position, 'number');
  }

  /** Drops any fraction. Unlike `number`, it does not accept a string. */
  integer(position: number, fallback?: number): number {
    const value = this.at(position) ?? fallback;
    return typeof value === 'number' ? Math.trunc(value) || 0 : this.rejectType(position, 'number');
  }

  table(position: number): Table {
    const value = this.at(position);
    return value instanceof Table ? value : this.rejectType(position, 'table');
  }

  function(position: number): LuaFunction {
    const value = this.at(position);
    return isFunction(value) ? value : this.rejectType(position, 'function');
  }

  rejectType(position: number, type: string): never {
    const source = describeArgumentSource(position);
    this.reject(position, `${type} expected, got ${getTypeName(this.at(position))}${source ? ` from ${source}` : ''}`);
  }

  reject(position: number, reason: string): never {
    raise(`bad argument #${position} to ${this.name} (${reason})`);
  }
}

const MAX_SHOWN_BYTES = 200;

/** Text is quoted without escapes, so that the masker still recognises a Secret's value in it. */
function describeValue(value: LuaValue): Bytes {
  if (typeof value === 'string')
    return `"${value.slice(0, MAX_SHOWN_BYTES)}${value.length > MAX_SHOWN_BYTES ? '...' : ''}"`;
  if (typeof value === 'object') return `a ${value.type}`;
  return value === undefined ? 'nil' : `the ${typeof value} ${coerceToString(value) ?? value}`;
}

/** Raises an error that shows a malformed value, as in `"8GB" is not a quantity`. */
export function refuseValue(value: LuaValue, expected: string): never {
  return raise(`${describeValue(value)} is not ${expected}`);
}

export type LibraryFunction = (args: Arguments) => LuaValue | LuaValue[];

export function defineFunction(name: string, body: LibraryFunction, isStateless = false): NativeFunction {
  return { type: 'function', body: (values) => body(new Arguments(name, values)), isStateless };
}

/** The members of a library such as `string`. All runs share them, and nothing in them can be changed from Lua. */
export type Library = ReadonlyMap<Bytes, NativeFunction | number | Bytes>;

export function defineLibrary(members: Record<string, LibraryFunction | number | Bytes>): Library {
  return new Map(
    Object.entries(members).map(([name, member]) => [
      name,
      typeof member === 'function' ? defineFunction(name, member, true) : member,
    ]),
  );
}

/** Makes one run's table of a library, in constant time. What a script does to that table affects no other run. */
export function openLibrary(members: Library): Table {
  return new Table([], { field: (key) => members.get(key), keys: () => [...members.keys()] });
}
