import { parseNumber } from '../../number.ts';
import { Table } from '../../table.ts';
import { type Bytes, type LuaValue, toBytes } from '../../value.ts';
import { defineLibrary, refuseValue } from '../arguments.ts';
import { getMidnightMs, getNowSeconds } from '../os.ts';
import { followPath } from './objects.ts';

// Implements the functions of `require("moonsieve")` that read Kubernetes' quantities, times and durations as numbers.

const POWERS_OF_TEN = new Map(Object.entries({ n: -9, u: -6, m: -3, '': 0, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 }));
const POWERS_OF_TWO = new Map(Object.entries({ Ki: 10, Mi: 20, Gi: 30, Ti: 40, Pi: 50, Ei: 60 }));

function parseQuantity(text: Bytes): number | undefined {
  const [, digits, suffix = ''] = /^([+-]?[\d.]+)(.*)$/s.exec(text) ?? [];
  if (digits === undefined) return undefined;
  const bits = POWERS_OF_TWO.get(suffix);
  if (bits !== undefined) {
    const count = parseNumber(digits);
    return count && count * 2 ** bits;
  }
  // It is read as one numeral, so that "300m" is exactly the number that 0.3 is.
  const exponent = POWERS_OF_TEN.get(suffix) ?? /^[eE]([+-]?\d+)$/.exec(suffix)?.[1];
  return exponent === undefined ? undefined : parseNumber(`${digits}e${exponent}`);
}

const HOURS = String.raw`([01]\d|2[0-3]):([0-5]\d)`;
const TIME = new RegExp(String.raw`^(\d{4})-(\d\d)-(\d\d)[Tt]${HOURS}:([0-5]\d)(\.\d+)?(?:[Zz]|([+-])${HOURS})$`);

function parseTime(text: Bytes): number | undefined {
  const match = TIME.exec(text);
  if (!match) return undefined;
  const read = (group: number): number => Number(match[group] ?? 0);
  const midnight = getMidnightMs(read(1), read(2), read(3));
  // A day that does not exist, such as February 30, is carried over into another month.
  if (new Date(midnight).getUTCMonth() + 1 !== read(2)) return undefined;
  const zoneOffset = (match[8] === '-' ? -60 : 60) * (read(9) * 60 + read(10));
  return midnight / 1000 + read(4) * 3600 + read(5) * 60 + read(6) - zoneOffset + read(7);
}

const WHOLE_UNITS = new Map(Object.entries({ s: 1, m: 60, h: 3600, d: 86_400 }));
const UNITS_PER_SECOND = new Map(Object.entries({ ms: 1e3, us: 1e6, [toBytes('µs')]: 1e6, ns: 1e9 }));

function parseDuration(text: Bytes): number | undefined {
  const unsigned = text.replace(/^[+-]/, '');
  if (unsigned === '0') return 0;
  const part = /([\d.]+)([^\d.]+)/y;
  let seconds = 0;
  do {
    const [, digits = '', unit = ''] = part.exec(unsigned) ?? [];
    const count = parseNumber(digits);
    if (count === undefined || !(WHOLE_UNITS.has(unit) || UNITS_PER_SECOND.has(unit))) return undefined;
    seconds += (count * (WHOLE_UNITS.get(unit) ?? 1)) / (UNITS_PER_SECOND.get(unit) ?? 1);
  } while (part.lastIndex < unsigned.length);
  return text.startsWith('-') ? -seconds : seconds;
}

/** Nil stays nil, since a field may be absent. Any other value that does not parse is an error. */
function readText(value: LuaValue, parse: (text: Bytes) => number | undefined, expected: string): number | undefined {
  if (value === undefined) return undefined;
  return (typeof value === 'string' ? parse(value) : undefined) ?? refuseValue(value, expected);
}

function readTime(value: LuaValue): number | undefined {
  return readText(value, parseTime, 'an RFC 3339 time such as 2026-01-02T03:04:05Z');
}

export const UNIT_FUNCTIONS = defineLibrary({
  age: ({ values: [since] }) => {
    const seconds = readTime(since instanceof Table ? followPath(since, 'metadata.creationTimestamp') : since);
    return seconds === undefined ? undefined : getNowSeconds() - seconds;
  },
  duration: (args) => readText(args.at(1), parseDuration, 'a duration such as 90s, 1h30m or 7d'),
  quantity: ({ values: [value] }) =>
    typeof value === 'number' ? value : readText(value, parseQuantity, 'a quantity such as 500m or 8Gi'),
  time: (args) => readTime(args.at(1)),
});
