import type { Bytes } from '../value.ts';

// Replaces the strings of fengari, the Lua VM, which are byte arrays, with JavaScript strings, so that a string passes
// between an object, the VM and the library as it is. fengari-settings.ts installs them before the VM loads, so this
// file must not import fengari.ts.

/** Up to this length a loop beats the call into Buffer. */
const MAX_SHORT_LENGTH = 48;

export function toByteArray(bytes: Bytes): Uint8Array {
  if (bytes.length > MAX_SHORT_LENGTH) return Buffer.from(bytes, 'latin1');
  const array = new Uint8Array(bytes.length);
  for (let at = 0; at < bytes.length; at++) array[at] = bytes.charCodeAt(at);
  return array;
}

export function fromByteArray(array: Uint8Array): Bytes {
  if (array.length <= MAX_SHORT_LENGTH) return Reflect.apply(String.fromCharCode, undefined, array);
  return Buffer.from(array.buffer, array.byteOffset, array.length).toString('latin1');
}

/** A name or a string as fengari's parser and its error messages need it. The parser has one object for each text. */
export class SourceText {
  readonly bytes: Bytes;

  constructor(bytes: Bytes) {
    this.bytes = bytes;
  }

  getstr(): Uint8Array {
    return toByteArray(this.bytes);
  }
}

/** The parser treats `break` as a jump to a label of this name, which is the only text that it makes up itself. */
const BREAK_LABEL = new SourceText('break');

const makeString = (_: unknown, array: Uint8Array): Bytes => fromByteArray(array);

/** fengari's own hash gives `"\1\35"` and `"\18\3"` one table slot, and orders strings wrongly. Here a string is its own hash. */
export const STRING_MODULE = {
  luaS_bless: makeString,
  luaS_new: makeString,
  luaS_newliteral: (): SourceText => BREAK_LABEL,
  luaS_hash: fromByteArray,
  luaS_hashlongstr: (text: unknown): unknown => text,
  luaS_eqlngstr: (a: unknown, b: unknown): boolean => a === b,
};
