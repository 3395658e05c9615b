import { celError } from '@bufbuild/cel';
import type { Constant } from '@bufbuild/cel-spec/cel/expr/syntax_pb.js';
import { NullValue } from '@bufbuild/protobuf/wkt';

// Recognizes and decodes the literals of CEL for the parser: strings, bytes, numbers, booleans and null.

type Literal = Constant['constantKind'];

const RAW_STRING = /[bB]?[rR](?:"""[^]*?"""|'''[^]*?'''|"[^"\r\n]*"|'[^'\r\n]*')/;
const STRING = /[bB]?(?:"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^\\"\r\n])*"|'(?:\\.|[^\\'\r\n])*')/;
const NUMBER = /0x[\da-fA-F]+[uU]?|\d*\.\d+(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+|\d+[uU]?/;

/** This is the source of a regular expression that matches any literal, without its sign. */
export const LITERAL = [RAW_STRING, STRING, NUMBER, /(?:true|false|null)\b/].map(({ source }) => source).join('|');

const QUOTED = /^([bB]?)([rR]?)("""|'''|"|')([^]*)\3$/;
const ESCAPE = /\\(?:([0-3][0-7]{2})|[xX]([\da-fA-F]{2})|u([\da-fA-F]{4})|U([\da-fA-F]{8})|(.))/g;

const ESCAPED: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

function decodeEscapes(text: string, isBytes: boolean, at: number): string {
  return text.replace(
    ESCAPE,
    (written, octal?: string, hex?: string, short?: string, long?: string, other?: string) => {
      if (other && `\\?"'\``.includes(other)) return other;
      if (other && ESCAPED[other]) return ESCAPED[other];
      const code = octal ? Number.parseInt(octal, 8) : Number.parseInt(hex ?? short ?? long ?? '', 16);
      const isCodePoint = code < 0xd800 || (code > 0xdfff && code <= 0x10ffff);
      if (!isCodePoint || (isBytes && (short || long))) throw celError(`${written} is not a valid escape`, at);
      return String.fromCodePoint(code);
    },
  );
}

function readQuoted([, bytes, raw, , body = '']: RegExpExecArray, at: number): Literal {
  // In bytes an escape stands for one byte, so the text around it is first spelled with one character for each byte.
  const text = (bytes ? Buffer.from(body).toString('latin1') : body).replace(/\r\n?/g, '\n');
  const value = raw ? text : decodeEscapes(text, Boolean(bytes), at);
  return bytes ? { case: 'bytesValue', value: Buffer.from(value, 'latin1') } : { case: 'stringValue', value };
}

/** Returns undefined for a number that is out of its type's range. */
function readNumber(text: string): Literal | undefined {
  const [, sign, digits, unsigned] = /^(-?)(0x[\da-f]+|\d+)(u?)$/i.exec(text) ?? [];
  if (!digits) return Number.isFinite(Number(text)) ? { case: 'doubleValue', value: Number(text) } : undefined;
  const value = sign ? -BigInt(digits) : BigInt(digits);
  if (unsigned) return BigInt.asUintN(64, value) === value ? { case: 'uint64Value', value } : undefined;
  return BigInt.asIntN(64, value) === value ? { case: 'int64Value', value } : undefined;
}

/** Decodes one literal. `at` is its offset in the rule, which an error reports. */
export function readLiteral(text: string, at: number): Literal {
  if (text === 'null') return { case: 'nullValue', value: NullValue.NULL_VALUE };
  if (text === 'true' || text === 'false') return { case: 'boolValue', value: text === 'true' };
  const quoted = QUOTED.exec(text);
  const literal = quoted ? readQuoted(quoted, at) : readNumber(text);
  if (!literal) throw celError(`${text} is out of range`, at);
  return literal;
}
