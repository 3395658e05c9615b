import type { Bytes } from '../value.ts';

// Replaces the strings of fengari, the Lua VM, which are byte arrays, with ones that the library can also read as
// JavaScript strings. fengari-settings.ts installs them before the VM loads, so this file must not import fengari.ts.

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

/**
 * Takes the place of fengari's TString. The library needs Bytes and fengari needs an array, so each is made on first
 * use.
 */
export class VmString {
  private string: Bytes | undefined;
  private array: Uint8Array | undefined;

  constructor(string: Bytes | undefined, array?: Uint8Array) {
    this.string = string;
    this.array = array;
  }

  get bytes(): Bytes {
    return (this.string ??= fromByteArray(this.getstr()));
  }

  getstr(): Uint8Array {
    return (this.array ??= toByteArray(this.bytes));
  }

  tsslen(): number {
    return this.string === undefined ? this.getstr().length : this.string.length;
  }
}

/** This is not an arrow function, because fengari calls it with `new` in one place. */
function copyText(_: unknown, array: Uint8Array): VmString {
  return new VmString(fromByteArray(array));
}

/** fengari's own hash gives `"\1\35"` and `"\18\3"` one table slot, and orders strings wrongly. Here a string is its own hash. */
export const STRING_MODULE = {
  TString: VmString,
  luaS_bless: (_: unknown, array: Uint8Array): VmString => new VmString(undefined, array),
  luaS_new: copyText,
  luaS_newliteral: (_: unknown, ascii: string): VmString => new VmString(ascii),
  luaS_hash: fromByteArray,
  luaS_hashlongstr: (text: VmString): Bytes => text.bytes,
  luaS_eqlngstr: (a: VmString, b: VmString): boolean => a.bytes === b.bytes,
};
