/** A Lua string: one character per byte. Such strings compare, slice and key a Map exactly as the bytes would. */
export type Bytes = string;

const NOT_ASCII = /[\u0080-\uffff]/;

export function toBytes(text: string): Bytes {
  return NOT_ASCII.test(text) ? Buffer.from(text).toString('latin1') : text;
}

export function toText(bytes: Bytes): string {
  return NOT_ASCII.test(bytes) ? Buffer.from(bytes, 'latin1').toString() : bytes;
}
