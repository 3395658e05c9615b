import { FAILSAFE_SCHEMA, type Schema, Type } from 'js-yaml';

// Decides whether an unquoted YAML value is null, a boolean, a number or a string, exactly as kubectl does. Its rules
// are those of YAML 1.1 without timestamps and base 60, plus the forms that Go's number parsers accept.

type Scalar = null | boolean | number | bigint | string;

const WORDS = new Map<string, Scalar>(
  (
    [
      [null, '~ null Null NULL'],
      [true, 'y Y yes Yes YES on On ON true True TRUE'],
      [false, 'n N no No NO off Off OFF false False FALSE'],
      [Number.POSITIVE_INFINITY, '.inf .Inf .INF +.inf +.Inf +.INF'],
      [Number.NEGATIVE_INFINITY, '-.inf -.Inf -.INF'],
      [Number.NaN, '.nan .NaN .NAN'],
    ] as const
  ).flatMap(([value, words]) => words.split(' ').map((word) => [word, value] as const)),
);

const LONGEST_WORD = 5;
const DIGIT_NINE = 0x39;
const NUMBER_LIKE = /^[-+.\d][-+.\w]*$/;
const SMALL_INTEGER = /^(?:0|[1-9]\d{0,14})$/;
const INTEGER = /^([-+]?)(0[xX][\da-fA-F]+|0[bB][01]+|0[oO]?[0-7]+|0|[1-9]\d{0,19})$/;
const DECIMAL = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const BASE64 = /^[A-Za-z\d+/]*={0,2}$/;

/** Reads an int64, or without a sign a uint64. Go also takes a sign after `0b`. */
function readInteger(text: string): bigint | undefined {
  const [, sign, digits] = INTEGER.exec(text.replaceAll('_', '').replace(/^0b([-+])/, '$10b')) ?? [];
  if (!digits) return undefined;
  const size = BigInt(/^0\d/.test(digits) ? `0o${digits}` : digits);
  if (sign === '-') return size <= 2n ** 63n ? -size : undefined;
  return size < 2n ** (sign ? 63n : 64n) ? size : undefined;
}

/** Returns the value of a scalar that has no quotes and no tag. An integer beyond 2^53 is a bigint. */
export function readPlainScalar(text: string): Scalar {
  const word = text.length <= LONGEST_WORD ? WORDS.get(text) : undefined;
  if (word !== undefined) return word;
  // Most scalars start with a letter, and no number does.
  if (text.charCodeAt(0) > DIGIT_NINE || !NUMBER_LIKE.test(text)) return text;
  if (SMALL_INTEGER.test(text)) return Number(text);
  const integer = readInteger(text);
  if (integer !== undefined) return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
  const bare = text.replace(text.startsWith('.') ? /(?<=\d)_(?=\d)/g : /_/g, '');
  // A commit such as 12e45678 is too large for a number, and so stays a string.
  return DECIMAL.test(bare) && Number.isFinite(Number(bare)) ? Number(bare) + 0 : text;
}

export const CORE_TAG = 'tag:yaml.org,2002:';

/** The tag of a plain scalar that turned out not to be a string. */
export const RESOLVED_TAG = `${CORE_TAG}plain`;

/** Writes a number as Go writes a float32 in the format `g`. */
function formatFloat(value: number): string {
  const single = Math.fround(value);
  if (Number.isNaN(single)) return '.nan';
  if (!Number.isFinite(single)) return single > 0 ? '.inf' : '-.inf';
  let digits = 1;
  while (Math.fround(Number(single.toPrecision(digits))) !== single) digits++;
  const shortest = Number(single.toPrecision(digits));
  const isShort = shortest === 0 || (Math.abs(shortest) >= 1e-4 && Math.abs(shortest) < 1e6);
  return isShort ? String(shortest) : shortest.toExponential().replace(/e([-+])(\d)$/, 'e$10$2');
}

/**
 * Returns the JSON key that kubectl makes of a YAML key that is a number. `written` is the key's text, after any tag.
 */
export function nameNumberKey(value: number, written: string, tag: string | null): string {
  const text = written.replace(/["'\s]/g, '');
  const integer = readInteger(text);
  if (integer !== undefined && tag !== `${CORE_TAG}float`) return String(integer);
  return value === 0 && integer === undefined && text.startsWith('-') ? '-0' : formatFloat(value);
}

/**
 * Builds a js-yaml schema that reads scalars with `read`. js-yaml passes each Type the scalar's text, or null if it has
 * none, or its parsed value if the scalar is on the line below its tag.
 */
function createSchema(read: (text: string) => Scalar): Schema {
  const createScalarType = (tag: string, accepts: (value: Scalar) => boolean): Type =>
    new Type(tag, {
      kind: 'scalar',
      resolve: (text: Scalar) => accepts(read(String(text ?? '') || '~')),
      construct: (text: Scalar) => read(String(text ?? '') || '~'),
    });
  const joinLines = (text: Scalar): string => String(text ?? '').replace(/[\r\n]/g, '');
  return FAILSAFE_SCHEMA.extend({
    implicit: [createScalarType(RESOLVED_TAG, (value) => typeof value !== 'string')],
    explicit: [
      createScalarType(`${CORE_TAG}null`, (value) => value === null),
      createScalarType(`${CORE_TAG}bool`, (value) => typeof value === 'boolean'),
      createScalarType(`${CORE_TAG}int`, (value) => typeof value === 'bigint' || Number.isInteger(value)),
      createScalarType(`${CORE_TAG}float`, (value) => typeof value === 'bigint' || typeof value === 'number'),
      new Type(`${CORE_TAG}binary`, {
        kind: 'scalar',
        resolve: (text: Scalar) => BASE64.test(joinLines(text)) && joinLines(text).length % 4 === 0,
        construct: (text: Scalar) => Buffer.from(joinLines(text), 'base64').toString(),
      }),
      // Any other tag is ignored. So are these two, where no collection follows them.
      new Type(`${CORE_TAG}map`, { kind: 'mapping', construct: (value: unknown) => value ?? '' }),
      new Type(`${CORE_TAG}seq`, { kind: 'sequence', construct: (value: unknown) => value ?? '' }),
      ...(['scalar', 'sequence', 'mapping'] as const).map(
        (kind) => new Type('', { kind, multi: true, construct: (value: unknown) => value ?? '' }),
      ),
    ],
  });
}

export const EXACT_SCHEMA = createSchema(readPlainScalar);

export const ROUNDING_SCHEMA = createSchema((text) => {
  const value = readPlainScalar(text);
  return typeof value === 'bigint' ? Number(value) : value;
});
