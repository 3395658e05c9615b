import type { Bytes } from '../bytes.ts';
import { numberToText, parseNumber } from '../number.ts';
import { isFunction, type LuaFunction, type Native, Table, typeOf, type Value } from '../value.ts';
import { argumentSource } from '../vm/errors.ts';
import { raise } from '../vm/threads.ts';

/** A string, or a number as one. */
export function asString(value: Value): Bytes | undefined {
  if (typeof value === 'string') return value;
  return typeof value === 'number' ? numberToText(value) : undefined;
}

/** What a native was called with, counted from 1 and checked as gopher-lua checks it. A fallback makes one optional. */
export class Arguments {
  readonly values: Value[];
  private readonly name: string;

  constructor(name: string, values: Value[]) {
    this.name = name;
    this.values = values;
  }

  at(position: number): Value {
    return this.values[position - 1];
  }

  any(position: number): Value {
    return position <= this.values.length ? this.at(position) : this.reject(position, 'value expected');
  }

  string(position: number, fallback?: Bytes): Bytes {
    return asString(this.at(position) ?? fallback) ?? this.expected(position, 'string');
  }

  number(position: number): number {
    const value = this.at(position);
    const n = typeof value === 'string' ? parseNumber(value) : value;
    return typeof n === 'number' ? n : this.expected(position, 'number');
  }

  /** Drops a fraction. Unlike `number`, takes no string. */
  integer(position: number, fallback?: number): number {
    const value = this.at(position) ?? fallback;
    return typeof value === 'number' ? Math.trunc(value) || 0 : this.expected(position, 'number');
  }

  table(position: number): Table {
    const value = this.at(position);
    return value instanceof Table ? value : this.expected(position, 'table');
  }

  function(position: number): LuaFunction {
    const value = this.at(position);
    return isFunction(value) ? value : this.expected(position, 'function');
  }

  expected(position: number, type: string): never {
    const source = argumentSource(position);
    this.reject(position, `${type} expected, got ${typeOf(this.at(position))}${source ? ` from ${source}` : ''}`);
  }

  reject(position: number, reason: string): never {
    raise(`bad argument #${position} to ${this.name} (${reason})`);
  }
}

export type Body = (args: Arguments) => Value | Value[];

export function native(name: string, body: Body): Native {
  return { type: 'function', body: (values) => body(new Arguments(name, values)) };
}

/** What every run's copy of a library starts from. Nothing in it can be changed from Lua. */
export type Library = ReadonlyMap<Bytes, Native | number | Bytes>;

export function library(members: Record<string, Body | number | Bytes>): Library {
  return new Map(
    Object.entries(members).map(([name, member]) => [
      name,
      typeof member === 'function' ? native(name, member) : member,
    ]),
  );
}

/** A table of the library's members, made in constant time. What a script does to it stays in it. */
export function open(members: Library): Table {
  return new Table([], { field: (key) => members.get(key), keys: () => [...members.keys()] });
}
