import { formatNumber, isInt64, parseNumber } from '../number.ts';
import { type Bytes, type LuaValue, toText } from '../value.ts';
import { toPlainString } from './base.ts';
import { fromCodePoint, splitRunes, toCodePoint } from './utf8.ts';

// Implements Lua's `string.format` for policy scripts. gopher-lua, which Sveltos and Argo CD use, hands it to Go's fmt
// package, so the verbs, the quoting and the `%!` error markers are Go's.

/** The value is 0.DIGITS times 10 to the `point`. There are no trailing zeros, so zero has no digits. */
interface Decimal {
  digits: string;
  point: number;
}

function trimZeros(digits: string, point: number): Decimal {
  let length = digits.length;
  while (digits[length - 1] === '0') length--;
  return { digits: digits.slice(0, length), point: length === 0 ? 1 : point };
}

function toExactDecimal(size: number): Decimal {
  let whole = size;
  let doublings = 0;
  for (; !Number.isInteger(whole); doublings++) whole *= 2;
  const digits = String(BigInt(whole) * 5n ** BigInt(doublings));
  return trimZeros(digits, digits.length - doublings);
}

function toShortestDecimal(size: number): Decimal {
  const [mantissa = '', exponent] = size.toExponential().split('e');
  return trimZeros(mantissa.replace('.', ''), Number(exponent) + 1);
}

function roundDecimal({ digits, point }: Decimal, count: number): Decimal {
  if (count >= digits.length) return { digits, point };
  if (count < 0) return trimZeros('', point);
  const kept = BigInt(digits.slice(0, count));
  const rest = digits.slice(count);
  const result = String(rest > '5' || (rest === '5' && kept % 2n === 1n) ? kept + 1n : kept);
  return trimZeros(result, point + result.length - count);
}

function formatFixed({ digits, point }: Decimal, places: number): string {
  const whole = point > 0 ? digits.slice(0, point).padEnd(point, '0') : '0';
  const fraction = '0'.repeat(Math.max(-point, 0)) + digits.slice(Math.max(point, 0));
  return places > 0 ? `${whole}.${fraction.padEnd(places, '0')}` : whole;
}

function formatScientific({ digits, point }: Decimal, places: number): string {
  const exponent = String(Math.abs(point - 1)).padStart(2, '0');
  return `${formatFixed({ digits, point: 1 }, places)}e${point < 1 ? '-' : '+'}${exponent}`;
}

/**
 * Writes a finite number that is not negative as `%e`, `%f` or `%g`. Without a precision, `%g` has the fewest digits
 * that read back. Go rounds a double's exact value, and a tie to even. toFixed would round a tie away from zero, and
 * gives up at 1e21.
 */
function formatDecimal(size: number, verb: string, precision: number | undefined): string {
  if (verb === 'g') {
    const decimal =
      precision === undefined ? toShortestDecimal(size) : roundDecimal(toExactDecimal(size), precision || 1);
    const { digits, point } = decimal;
    const isFixed = point > -4 && point <= (precision === undefined ? 6 : precision || 1);
    return isFixed ? formatFixed(decimal, digits.length - point) : formatScientific(decimal, digits.length - 1);
  }
  const places = precision ?? 6;
  const decimal = toExactDecimal(size);
  if (verb === 'e') return formatScientific(roundDecimal(decimal, places + 1), places);
  return formatFixed(roundDecimal(decimal, decimal.point + places), places);
}

/** One `%` directive of a format string, such as `%-8.2f`. */
interface Directive {
  flags: string;
  width: number;
  precision: number | undefined;
  verb: string;
}

const DIRECTIVE = /%([-+# 0]*)(\d{0,6})(?:\.(\d{0,6}))?(?:\[([1-9]\d*)\])?(.?)/gs;
const RADIX: Record<string, number> = { b: 2, o: 8, d: 10, i: 10, x: 16, X: 16 };
const PREFIX: Record<string, string> = { b: '0b', o: '0', x: '0x', X: '0x' };
const FLOAT_VERBS = 'eEfFgG';
const ESCAPED = '\x07\b\f\n\r\t\v\\"';
const ESCAPE_LETTERS = 'abfnrtv\\"';

function pad(text: Bytes, { flags, width }: Directive, mayUseZeros = true): Bytes {
  const missing = width && width - splitRunes(text).length;
  if (missing <= 0) return text;
  if (flags.includes('-')) return text + ' '.repeat(missing);
  return (mayUseZeros && flags.includes('0') ? '0' : ' ').repeat(missing) + text;
}

function addSignAndPad(isNegative: boolean, digits: string, directive: Directive, mayUseZeros: boolean): Bytes {
  const { flags, width } = directive;
  const sign = isNegative ? '-' : (['+', ' '].find((flag) => flags.includes(flag)) ?? '');
  const isZeroFilled = mayUseZeros && flags.includes('0') && !flags.includes('-');
  return pad(sign + (isZeroFilled ? digits.padStart(width - sign.length, '0') : digits), directive, false);
}

function formatInteger(n: number, directive: Directive): Bytes {
  if (!Number.isFinite(n)) return pad(formatNumber(n), directive, false);
  const { flags, precision, verb } = directive;
  const whole = BigInt(Math.trunc(Math.abs(n)));
  if (precision === 0 && whole === 0n) return pad('', directive, false);
  const digits = whole.toString(RADIX[verb]).padStart(precision ?? 0, '0');
  const hasPrefix = flags.includes('#') && !(verb === 'o' && digits.startsWith('0'));
  const text = (hasPrefix ? (PREFIX[verb] ?? '') : '') + digits;
  return addSignAndPad(n <= -1, verb === 'X' ? text.toUpperCase() : text, directive, precision === undefined);
}

function formatFloat(n: number, directive: Directive): Bytes {
  if (!Number.isFinite(n)) return pad(formatNumber(n), directive, false);
  const { precision, verb } = directive;
  const text = formatDecimal(Math.abs(n), verb.toLowerCase(), precision);
  return addSignAndPad(n < 0 || Object.is(n, -0), verb < 'a' ? text.toUpperCase() : text, directive, true);
}

function quoteRune(rune: Bytes): Bytes {
  if (ESCAPED.includes(rune)) return `\\${ESCAPE_LETTERS[ESCAPED.indexOf(rune)]}`;
  const hex = (code: number, length: number): string => code.toString(16).padStart(length, '0');
  if (rune.length === 1) return rune >= ' ' && rune <= '~' ? rune : `\\x${hex(rune.charCodeAt(0), 2)}`;
  if (/[\p{L}\p{M}\p{N}\p{P}\p{S}]/u.test(toText(rune))) return rune;
  return rune.length < 4 ? `\\u${hex(toCodePoint(rune), 4)}` : `\\U${hex(toCodePoint(rune), 8)}`;
}

function formatString(whole: Bytes, directive: Directive): Bytes | undefined {
  const { precision, verb } = directive;
  if (verb === 'x' || verb === 'X') {
    const hex = Buffer.from(whole.slice(0, precision), 'latin1').toString('hex');
    return pad(verb === 'X' ? hex.toUpperCase() : hex, directive);
  }
  const text = precision === undefined ? whole : splitRunes(whole).slice(0, precision).join('');
  if (verb === 'q') return pad(`"${splitRunes(text).map(quoteRune).join('')}"`, directive);
  return verb === 's' || verb === 'v' ? pad(text, directive) : undefined;
}

function formatNumberArgument(n: number, directive: Directive): Bytes | undefined {
  const { verb } = directive;
  if (verb === 'v') {
    const plain = { ...directive, flags: directive.flags.replace(/[+#]/g, '') };
    return isInt64(n) ? formatInteger(n, plain) : formatFloat(n, { ...plain, verb: 'g' });
  }
  if (verb === 'c') return pad(fromCodePoint(Math.trunc(n)), directive);
  if (verb in RADIX) return formatInteger(n, directive);
  return FLOAT_VERBS.includes(verb) ? formatFloat(n, directive) : formatString(formatNumber(n), directive);
}

function formatArgument(value: LuaValue, directive: Directive): Bytes | undefined {
  const { verb } = directive;
  if (typeof value === 'number') return formatNumberArgument(value, directive);
  if (typeof value === 'boolean' && verb === 't') return pad(String(value), directive);
  if (typeof value === 'string' && (RADIX[verb] === 10 || FLOAT_VERBS.includes(verb))) {
    const n = parseNumber(value) ?? (RADIX[verb] === 10 ? 0 : undefined);
    return n === undefined ? undefined : formatNumberArgument(n, directive);
  }
  return formatString(toPlainString(value), directive);
}

function describeGoType(value: LuaValue): string {
  if (typeof value === 'number') return isInt64(value) ? 'int64=' : 'float64=';
  if (typeof value === 'boolean') return 'lua.LBool=';
  return typeof value === 'string' ? 'string=' : '';
}

export function format(template: Bytes, values: LuaValue[]): Bytes {
  let next = 0;
  return template.replace(
    DIRECTIVE,
    (_, ...[flags = '', width, precision, position, verb = '']: (string | undefined)[]) => {
      if (verb === '%') return verb;
      if (verb === '') return '%!(NOVERB)';
      if (position) next = Number(position) - 1;
      if (next >= values.length) return `%!${verb}(MISSING)`;
      const value = values[next++];
      const directive = {
        flags,
        width: Number(width),
        precision: precision === undefined ? undefined : Number(precision),
        verb,
      };
      return formatArgument(value, directive) ?? `%!${verb}(${describeGoType(value)}${toPlainString(value)})`;
    },
  );
}
