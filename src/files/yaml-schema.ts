import { FAILSAFE_SCHEMA, Type } from 'js-yaml';

// kubectl's scalars are YAML 1.1's, less timestamps and base 60, plus the forms that Go's number parsers accept.

const WORDS = new Map<string, null | boolean | number>(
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

const PREFIXED = /^([-+]?)0(x[0-9a-f]+|b[01]+|o?[0-7]+)$/i;
const DECIMAL = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;

function readPlain(text: string): null | boolean | number | string {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(text)) return text;
  const bare = text.startsWith('._') ? text : text.replaceAll('_', '');
  const [, sign, digits] = PREFIXED.exec(bare) ?? [];
  if (digits) {
    const size = Number(/^\d/.test(digits) ? `0o${digits}` : `0${digits}`);
    if (size <= 2 ** 64) return sign === '-' ? 0 - size : size;
  }
  // A commit such as 12e45678 is too large for a number, and so stays a string.
  return DECIMAL.test(bare) && Number.isFinite(Number(bare)) ? Number(bare) + 0 : text;
}

const CORE = 'tag:yaml.org,2002:';

function scalarType(name: string, holds: (value: unknown) => boolean): Type {
  return new Type(CORE + name, {
    kind: 'scalar',
    resolve: (text: string | null) => holds(readPlain(text ?? '~')),
    construct: (text: string | null) => readPlain(text ?? '~'),
  });
}

export const KUBECTL_SCHEMA = FAILSAFE_SCHEMA.extend({
  implicit: [
    scalarType('plain', (value) => typeof value !== 'string'),
    new Type(`${CORE}merge`, { kind: 'scalar', resolve: (text) => text === '<<' }),
  ],
  explicit: [
    scalarType('null', (value) => value === null),
    scalarType('bool', (value) => typeof value === 'boolean'),
    scalarType('int', Number.isInteger),
    scalarType('float', (value) => typeof value === 'number'),
    new Type(`${CORE}binary`, {
      kind: 'scalar',
      construct: (text: string | null) => Buffer.from(text ?? '', 'base64').toString(),
    }),
    // Any other tag is ignored.
    ...(['scalar', 'sequence', 'mapping'] as const).map(
      (kind) => new Type('', { kind, multi: true, construct: (value: unknown) => value ?? '' }),
    ),
  ],
});
