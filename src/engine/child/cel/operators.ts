import {
  type CelFunc,
  CelScalar,
  type CelValue,
  celFunc,
  celType,
  celUint,
  isCelList,
  isCelMap,
  isCelType,
  isCelUint,
} from '@bufbuild/cel';
import { isReflectMessage } from '@bufbuild/protobuf/reflect';
import { hasKey, isOptional } from './access.ts';
import { type Time, toNanos } from './time.ts';

// The CEL operators for which @bufbuild/cel gives a different answer from cel-go. Each replaces the library's overload
// for the same types.

const { BOOL, DOUBLE, DYN, INT, STRING, UINT } = CelScalar;

const MIN_INT = -(2n ** 63n);

function toNumeric(value: CelValue): bigint | number | undefined {
  if (typeof value === 'bigint' || typeof value === 'number') return value;
  return isCelUint(value) ? value.value : undefined;
}

function isEqual(a: CelValue | undefined, b: CelValue | undefined): boolean {
  if (a === undefined || b === undefined || typeof a === 'string') return a === b;
  const [x, y] = [toNumeric(a), toNumeric(b)];
  // An integer is rounded to a double when it is compared with one.
  if (x !== undefined && y !== undefined) return typeof x === typeof y ? x === y : Number(x) === Number(y);
  if (isCelList(a)) return isCelList(b) && a.size === b.size && [...a].every((item, at) => isEqual(item, b.get(at)));
  if (isCelMap(a)) return isCelMap(b) && a.size === b.size && [...a].every(([key, item]) => isEqual(item, b.get(key)));
  if (isOptional(a) || isOptional(b)) return isOptional(a) && isOptional(b) && isEqual(a.content, b.content);
  if (isCelType(a)) return isCelType(b) && a.name === b.name;
  if (a instanceof Uint8Array) return b instanceof Uint8Array && Buffer.compare(a, b) === 0;
  if (isReflectMessage(a)) return isReflectMessage(b, a.desc) && toNanos(a as Time) === toNanos(b as Time);
  return a === b;
}

function isIn(item: CelValue, collection: CelValue): boolean {
  if (isCelMap(collection)) return hasKey(collection, item);
  if (isCelList(collection)) return [...collection].some((other) => isEqual(item, other));
  throw new Error(`in needs a list or a map, but this is ${celType(collection).name}`);
}

/** JavaScript orders strings by UTF-16 unit, which puts an emoji before U+FFFF. Go orders their UTF-8. */
function compareStrings(a: string, b: string): number {
  return Buffer.compare(Buffer.from(a), Buffer.from(b));
}

function compareDoubles(a: CelValue, b: CelValue): number {
  const [x, y] = [Number(toNumeric(a)), Number(toNumeric(b))];
  if (Number.isNaN(x) || Number.isNaN(y)) throw new Error('NaN values cannot be ordered');
  return Number(x > y) - Number(x < y);
}

const ORDER_OPERATORS: Record<string, (order: number) => boolean> = {
  '_<_': (order) => order < 0,
  '_<=_': (order) => order <= 0,
  '_>_': (order) => order > 0,
  '_>=_': (order) => order >= 0,
};

const DOUBLE_OPERAND_TYPES = [
  [DOUBLE, DOUBLE],
  [DOUBLE, INT],
  [DOUBLE, UINT],
  [INT, DOUBLE],
  [UINT, DOUBLE],
] as const;

export const OPERATORS: CelFunc[] = [
  celFunc('_==_', [DYN, DYN], BOOL, isEqual),
  celFunc('_!=_', [DYN, DYN], BOOL, (a, b) => !isEqual(a, b)),
  celFunc('_ in _', [DYN, DYN], BOOL, isIn),
  ...Object.entries(ORDER_OPERATORS).flatMap(([name, acceptsOrder]) => [
    celFunc(name, [STRING, STRING], BOOL, (a, b) => acceptsOrder(compareStrings(a, b))),
    ...DOUBLE_OPERAND_TYPES.map((types) =>
      celFunc(name, types, BOOL, (a: CelValue, b: CelValue) => acceptsOrder(compareDoubles(a, b))),
    ),
  ]),
  celFunc('_/_', [UINT, UINT], UINT, (a, b) => {
    if (b.value === 0n) throw new Error('division by zero');
    return celUint(a.value / b.value);
  }),
  celFunc('_%_', [INT, INT], INT, (a, b) => {
    if (b === 0n) throw new Error('modulus by zero');
    if (a === MIN_INT && b === -1n) throw new Error('integer overflow');
    return a % b;
  }),
];
