// Go rounds a double's exact value, and a tie to even. toFixed rounds a tie away from zero, and gives up at 1e21.

/** The value is 0.DIGITS times 10 to the `point`. There are no trailing zeros, so zero has no digits. */
interface Decimal {
  digits: string;
  point: number;
}

function trimmed(digits: string, point: number): Decimal {
  let length = digits.length;
  while (digits[length - 1] === '0') length--;
  return { digits: digits.slice(0, length), point: length === 0 ? 1 : point };
}

function exact(size: number): Decimal {
  let whole = size;
  let doublings = 0;
  for (; !Number.isInteger(whole); doublings++) whole *= 2;
  const digits = String(BigInt(whole) * 5n ** BigInt(doublings));
  return trimmed(digits, digits.length - doublings);
}

function shortest(size: number): Decimal {
  const [mantissa = '', exponent] = size.toExponential().split('e');
  return trimmed(mantissa.replace('.', ''), Number(exponent) + 1);
}

function rounded({ digits, point }: Decimal, count: number): Decimal {
  if (count >= digits.length) return { digits, point };
  if (count < 0) return trimmed('', point);
  const kept = BigInt(digits.slice(0, count));
  const rest = digits.slice(count);
  const result = String(rest > '5' || (rest === '5' && kept % 2n === 1n) ? kept + 1n : kept);
  return trimmed(result, point + result.length - count);
}

function fixed({ digits, point }: Decimal, places: number): string {
  const whole = point > 0 ? digits.slice(0, point).padEnd(point, '0') : '0';
  const fraction = '0'.repeat(Math.max(-point, 0)) + digits.slice(Math.max(point, 0));
  return places > 0 ? `${whole}.${fraction.padEnd(places, '0')}` : whole;
}

function scientific({ digits, point }: Decimal, places: number): string {
  const exponent = String(Math.abs(point - 1)).padStart(2, '0');
  return `${fixed({ digits, point: 1 }, places)}e${point < 1 ? '-' : '+'}${exponent}`;
}

/** `%e`, `%f` or `%g` of a finite number that is not negative. Without a precision, `%g` has the fewest digits that read back. */
export function decimalText(size: number, verb: string, precision: number | undefined): string {
  if (verb === 'g') {
    const decimal = precision === undefined ? shortest(size) : rounded(exact(size), precision || 1);
    const { digits, point } = decimal;
    const isFixed = point > -4 && point <= (precision === undefined ? 6 : precision || 1);
    return isFixed ? fixed(decimal, digits.length - point) : scientific(decimal, digits.length - 1);
  }
  const places = precision ?? 6;
  const decimal = exact(size);
  if (verb === 'e') return scientific(rounded(decimal, places + 1), places);
  return fixed(rounded(decimal, decimal.point + places), places);
}
