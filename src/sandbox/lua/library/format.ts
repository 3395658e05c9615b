// gopher-lua hands string.format to Go's fmt package, so the verbs, the quoting and the `%!` complaints are Go's.
import { type Bytes, toText } from '../bytes.ts';
import { isInt64, numberToText, parseNumber } from '../number.ts';
import type { Value } from '../value.ts';
import { plainString } from './base.ts';
import { decimalText } from './decimal.ts';
import { codeOf, runeOf, runesOf } from './runes.ts';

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

function padded(text: Bytes, { flags, width }: Directive, mayUseZeros = true): Bytes {
  const missing = width && width - runesOf(text).length;
  if (missing <= 0) return text;
  if (flags.includes('-')) return text + ' '.repeat(missing);
  return (mayUseZeros && flags.includes('0') ? '0' : ' ').repeat(missing) + text;
}

function signed(isNegative: boolean, digits: string, directive: Directive, mayUseZeros: boolean): Bytes {
  const { flags, width } = directive;
  const sign = isNegative ? '-' : (['+', ' '].find((flag) => flags.includes(flag)) ?? '');
  const isZeroFilled = mayUseZeros && flags.includes('0') && !flags.includes('-');
  return padded(sign + (isZeroFilled ? digits.padStart(width - sign.length, '0') : digits), directive, false);
}

function integerText(n: number, directive: Directive): Bytes {
  if (!Number.isFinite(n)) return padded(numberToText(n), directive, false);
  const { flags, precision, verb } = directive;
  const whole = BigInt(Math.trunc(Math.abs(n)));
  if (precision === 0 && whole === 0n) return padded('', directive, false);
  const digits = whole.toString(RADIX[verb]).padStart(precision ?? 0, '0');
  const hasPrefix = flags.includes('#') && !(verb === 'o' && digits.startsWith('0'));
  const text = (hasPrefix ? (PREFIX[verb] ?? '') : '') + digits;
  return signed(n <= -1, verb === 'X' ? text.toUpperCase() : text, directive, precision === undefined);
}

function floatText(n: number, directive: Directive): Bytes {
  if (!Number.isFinite(n)) return padded(numberToText(n), directive, false);
  const { precision, verb } = directive;
  const text = decimalText(Math.abs(n), verb.toLowerCase(), precision);
  return signed(n < 0 || Object.is(n, -0), verb < 'a' ? text.toUpperCase() : text, directive, true);
}

function quotedRune(rune: Bytes): Bytes {
  if (ESCAPED.includes(rune)) return `\\${ESCAPE_LETTERS[ESCAPED.indexOf(rune)]}`;
  const hex = (code: number, length: number): string => code.toString(16).padStart(length, '0');
  if (rune.length === 1) return rune >= ' ' && rune <= '~' ? rune : `\\x${hex(rune.charCodeAt(0), 2)}`;
  if (/[\p{L}\p{M}\p{N}\p{P}\p{S}]/u.test(toText(rune))) return rune;
  return rune.length < 4 ? `\\u${hex(codeOf(rune), 4)}` : `\\U${hex(codeOf(rune), 8)}`;
}

function stringText(whole: Bytes, directive: Directive): Bytes | undefined {
  const { precision, verb } = directive;
  if (verb === 'x' || verb === 'X') {
    const hex = Buffer.from(whole.slice(0, precision), 'latin1').toString('hex');
    return padded(verb === 'X' ? hex.toUpperCase() : hex, directive);
  }
  const text = precision === undefined ? whole : runesOf(whole).slice(0, precision).join('');
  if (verb === 'q') return padded(`"${runesOf(text).map(quotedRune).join('')}"`, directive);
  return verb === 's' || verb === 'v' ? padded(text, directive) : undefined;
}

function numberText(n: number, directive: Directive): Bytes | undefined {
  const { verb } = directive;
  if (verb === 'v') {
    const plain = { ...directive, flags: directive.flags.replace(/[+#]/g, '') };
    return isInt64(n) ? integerText(n, plain) : floatText(n, { ...plain, verb: 'g' });
  }
  if (verb === 'c') return padded(runeOf(Math.trunc(n)), directive);
  if (verb in RADIX) return integerText(n, directive);
  return FLOAT_VERBS.includes(verb) ? floatText(n, directive) : stringText(numberToText(n), directive);
}

function valueText(value: Value, directive: Directive): Bytes | undefined {
  const { verb } = directive;
  if (typeof value === 'number') return numberText(value, directive);
  if (typeof value === 'boolean' && verb === 't') return padded(String(value), directive);
  if (typeof value === 'string' && (RADIX[verb] === 10 || FLOAT_VERBS.includes(verb))) {
    const n = parseNumber(value) ?? (RADIX[verb] === 10 ? 0 : undefined);
    return n === undefined ? undefined : numberText(n, directive);
  }
  return stringText(plainString(value), directive);
}

function goType(value: Value): string {
  if (typeof value === 'number') return isInt64(value) ? 'int64=' : 'float64=';
  if (typeof value === 'boolean') return 'lua.LBool=';
  return typeof value === 'string' ? 'string=' : '';
}

export function format(template: Bytes, values: Value[]): Bytes {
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
      return valueText(value, directive) ?? `%!${verb}(${goType(value)}${plainString(value)})`;
    },
  );
}
