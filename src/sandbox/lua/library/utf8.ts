import { type Bytes, toBytes, toText } from '../value.ts';

// Splits Lua strings, which are bytes, into UTF-8 characters and changes their case, as Go does. Like Go, this folder
// calls one character a rune.

const MULTIBYTE = String.raw`[\xc2-\xdf][\x80-\xbf]|(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf])[\x80-\xbf]|(?:\xf0[\x90-\xbf]|[\xf1-\xf3][\x80-\xbf]|\xf4[\x80-\x8f])[\x80-\xbf]{2}`;
const RUNE = new RegExp(`${MULTIBYTE}|.`, 'gs');
const CASED = new RegExp(`${MULTIBYTE}|[a-zA-Z]+`, 'g');
const REPLACEMENT = 0xfffd;

/** Splits as Go ranges over a string: a piece for each character, and one for each byte that is not valid UTF-8. */
export function splitRunes(bytes: Bytes): Bytes[] {
  return bytes.match(RUNE) ?? [];
}

export function toCodePoint(rune: Bytes): number {
  return toText(rune).codePointAt(0) ?? REPLACEMENT;
}

export function fromCodePoint(code: number): Bytes {
  return toBytes(String.fromCodePoint(code >= 0 && code <= 0x10ffff ? code : REPLACEMENT));
}

/** Go maps one character to one, so `ß` stays as it is where JavaScript would make two of it. */
function changeCase(bytes: Bytes, change: (text: string) => string): Bytes {
  if (!/[\x80-\xff]/.test(bytes)) return change(bytes);
  return bytes.replace(CASED, (piece) => {
    const text = toText(piece);
    const changed = change(text);
    return changed.length === text.length ? toBytes(changed) : piece;
  });
}

export function toUpperCase(bytes: Bytes): Bytes {
  return changeCase(bytes, (text) => text.toUpperCase());
}

export function toLowerCase(bytes: Bytes): Bytes {
  return changeCase(bytes, (text) => (text === 'İ' ? 'I' : text).toLowerCase());
}
