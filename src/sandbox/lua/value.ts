import { MoonsieveError } from '../../model/errors.ts';
import type { Table } from './table.ts';

// Defines how Lua's values look in TypeScript: strings, functions and errors. The standard library in library/
// works only with these, and vm/ converts them to and from what fengari uses.

/**
 * A Lua string, with one character for each byte. Such strings compare, slice and key a Map exactly as the bytes would.
 */
export type Bytes = string;

const NOT_ASCII = /[\u0080-\uffff]/;
/** Up to this length a loop beats a regular expression. */
const MAX_SHORT_LENGTH = 24;

function isAscii(text: string): boolean {
  if (text.length > MAX_SHORT_LENGTH) return !NOT_ASCII.test(text);
  let bits = 0;
  for (let at = 0; at < text.length; at++) bits |= text.charCodeAt(at);
  return bits < 0x80;
}

export function toBytes(text: string): Bytes {
  return isAscii(text) ? text : Buffer.from(text).toString('latin1');
}

export function toText(bytes: Bytes): string {
  return isAscii(bytes) ? bytes : Buffer.from(bytes, 'latin1').toString();
}

/** Any Lua value. `undefined` is nil. */
export type LuaValue = undefined | boolean | number | Bytes | Table | LuaFunction | Coroutine | Userdata;

export type LuaFunction = Closure | NativeFunction;

/** A function written in Lua. Only vm/ knows what is inside. */
export interface Closure {
  readonly type: 'function';
  readonly body?: undefined;
}

/** A function written in TypeScript. It returns an array to give several results, or none. */
export interface NativeFunction {
  readonly type: 'function';
  readonly body: (values: LuaValue[]) => LuaValue | LuaValue[];
  /** The function is a member of a library. Unlike an iterator, it remembers nothing between calls. */
  readonly isStateless?: boolean;
  /** It is the iterator that `ipairs` returns. */
  readonly iteratesItems?: true;
}

export interface Coroutine {
  readonly type: 'thread';
  status: 'suspended' | 'running' | 'normal' | 'dead';
}

export interface Userdata {
  readonly type: 'userdata';
  metatable: Table | null;
}

export function getTypeName(value: LuaValue): string {
  if (value === undefined) return 'nil';
  return typeof value === 'object' ? value.type : typeof value;
}

export function isFunction(value: LuaValue): value is LuaFunction {
  return typeof value === 'object' && value.type === 'function';
}

export function isTruthy(value: LuaValue): boolean {
  return value !== undefined && value !== false;
}

/** Calls, and tables that are turned into JSON, may nest this deep. */
export const MAX_DEPTH = 500;

/**
 * A Lua error that has been raised, which `pcall` may catch. It does not extend Error, since a JavaScript stack trace
 * is slow to make and of no use here.
 */
export class LuaException {
  readonly value: LuaValue;
  /** The line in the policy's own script at which the error was raised. */
  readonly line: number | undefined;

  constructor(value: LuaValue, line: number | undefined) {
    this.value = value;
    this.line = line;
  }
}

/** `pcall` does not catch this error, because exceeding a limit must always fail the run. */
export function createTooDeepError(what: string, line?: number): MoonsieveError {
  return new MoonsieveError('LimitExceeded', `stack overflow: ${what} nest more than ${MAX_DEPTH} deep`, { line });
}
