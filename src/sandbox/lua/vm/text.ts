import type { Bytes } from '../bytes.ts';

/** Up to this length a loop beats the call into Buffer. */
const SHORT = 48;

export function encode(bytes: Bytes): Uint8Array {
  if (bytes.length > SHORT) return Buffer.from(bytes, 'latin1');
  const array = new Uint8Array(bytes.length);
  for (let at = 0; at < bytes.length; at++) array[at] = bytes.charCodeAt(at);
  return array;
}

export function decode(array: Uint8Array): Bytes {
  if (array.length <= SHORT) return Reflect.apply(String.fromCharCode, undefined, array);
  return Buffer.from(array.buffer, array.byteOffset, array.length).toString('latin1');
}

/** Takes the place of fengari's TString. The library wants Bytes and fengari an array, so each is made when first needed. */
export class Text {
  private string: Bytes | undefined;
  private array: Uint8Array | undefined;

  constructor(string: Bytes | undefined, array?: Uint8Array) {
    this.string = string;
    this.array = array;
  }

  get bytes(): Bytes {
    return (this.string ??= decode(this.getstr()));
  }

  getstr(): Uint8Array {
    return (this.array ??= encode(this.bytes));
  }

  tsslen(): number {
    return this.string === undefined ? this.getstr().length : this.string.length;
  }
}

/** A declaration, because fengari calls it with `new` in one place. */
function copyText(_: unknown, array: Uint8Array): Text {
  return new Text(decode(array));
}

/** fengari's own hash gives `"\1\35"` and `"\18\3"` one table slot, and orders strings wrongly. Here a string is its own hash. */
export const STRING_MODULE = {
  TString: Text,
  luaS_bless: (_: unknown, array: Uint8Array): Text => new Text(undefined, array),
  luaS_new: copyText,
  luaS_newliteral: (_: unknown, ascii: string): Text => new Text(ascii),
  luaS_hash: decode,
  luaS_hashlongstr: (text: Text): Bytes => text.bytes,
  luaS_eqlngstr: (a: Text, b: Text): boolean => a.bytes === b.bytes,
};
