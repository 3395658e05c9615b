import { type CelFunc, CelScalar, celFunc, celUint } from '@bufbuild/cel';

// CEL's conversions from and to strings, by the rules of Go's strconv. Those of @bufbuild/cel follow JavaScript, in
// which "" converts to 0.

const { BOOL, BYTES, DOUBLE, INT, STRING, UINT } = CelScalar;

const BOOLS = new Map([
  ...['1', 't', 'T', 'true', 'True', 'TRUE'].map((text) => [text, true] as const),
  ...['0', 'f', 'F', 'false', 'False', 'FALSE'].map((text) => [text, false] as const),
]);

const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const HEXADECIMAL = /^([+-]?)0x(?=\.?[\da-f])([\da-f]*)(?:\.([\da-f]*))?p([+-]?\d+)$/i;

const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

/** Throws a conversion error. The text is quoted without escapes, so that the masker can recognize a Secret's value. */
export function failConversion(text: string, type: string): never {
  throw new Error(`cannot convert "${text}" to ${type}`);
}

function parseInt64(text: string): bigint {
  const value = /^[+-]?\d+$/.test(text) ? BigInt(text) : undefined;
  return value !== undefined && BigInt.asIntN(64, value) === value ? value : failConversion(text, 'int');
}

function parseUint64(text: string): bigint {
  const value = /^\d+$/.test(text) ? BigInt(text) : undefined;
  return value !== undefined && BigInt.asUintN(64, value) === value ? value : failConversion(text, 'uint');
}

/** Parses a decimal or hexadecimal float, or returns NaN. An underscore may stand between two digits, or after `0x`. */
function parseFinite(text: string): number {
  const hex = HEXADECIMAL.exec(text.replace(/(?<=[\da-fx])_(?=[\da-f])/gi, ''));
  if (hex) {
    const [, sign, whole, fraction = '', exponent] = hex;
    // The power of two is applied in halves, since by itself it may be out of range.
    const power = Math.min(Number(exponent) - 4 * fraction.length, 2000);
    const half = Math.trunc(power / 2);
    return Number(`${sign}1`) * Number(`0x${whole}${fraction}`) * 2 ** half * 2 ** (power - half);
  }
  const decimal = text.replace(/(?<=\d)_(?=\d)/g, '');
  return DECIMAL.test(decimal) ? Number(decimal) : Number.NaN;
}

function parseDouble(text: string): number {
  if (/^nan$/i.test(text)) return Number.NaN;
  if (/^[+-]?inf(?:inity)?$/i.test(text)) return text.startsWith('-') ? -Infinity : Infinity;
  const value = parseFinite(text);
  return Number.isFinite(value) ? value : failConversion(text, 'double');
}

/** Formats as Go's `%g` does: a million is 1e+06. */
function formatDouble(value: number): string {
  if (Number.isNaN(value)) return 'NaN';
  if (!Number.isFinite(value)) return value > 0 ? '+Inf' : '-Inf';
  if (Object.is(value, -0)) return '-0';
  const size = Math.abs(value);
  if (size === 0 || (size >= 1e-4 && size < 1e6)) return String(value);
  return value.toExponential().replace(/(?<=e[+-])\d$/, '0$&');
}

export const CONVERSIONS: CelFunc[] = [
  celFunc('int', [STRING], INT, parseInt64),
  celFunc('uint', [STRING], UINT, (text) => celUint(parseUint64(text))),
  celFunc('double', [STRING], DOUBLE, parseDouble),
  celFunc('bool', [STRING], BOOL, (text) => BOOLS.get(text) ?? failConversion(text, 'bool')),
  celFunc('string', [DOUBLE], STRING, formatDouble),
  celFunc('string', [BYTES], STRING, (bytes) => utf8.decode(bytes)),
];
