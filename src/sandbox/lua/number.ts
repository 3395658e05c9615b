// Prints, parses and computes Lua numbers as gopher-lua does. It is written in Go, whose results differ from
// JavaScript's, and a script must give the same answer here as in Sveltos or Argo CD.

const INT64_BOUND = 2 ** 63;
const NUMERAL = /^[ \t\n]*([+-]?)(0x[\da-f]+|(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)[ \t\n]*$/i;

export function isInt64(n: number): boolean {
  return Number.isInteger(n) && n >= -INT64_BOUND && n < INT64_BOUND;
}

/**
 * Implements `tostring` for a number. A whole number within int64 has all of its digits, and any other is Go's shortest
 * `%g`.
 */
export function formatNumber(n: number): string {
  if (Number.isSafeInteger(n)) return String(n);
  if (isInt64(n)) return String(BigInt(n));
  if (Number.isNaN(n)) return 'NaN';
  if (!Number.isFinite(n)) return n > 0 ? '+Inf' : '-Inf';
  const size = Math.abs(n);
  return size >= 1e-4 && size < 1e6 ? String(n) : n.toExponential().replace(/e([+-])(\d)$/, 'e$10$2');
}

/** Reads a decimal or hexadecimal numeral, as `tonumber` and arithmetic on a string do. */
export function parseNumber(text: string): number | undefined {
  const [, sign, digits] = NUMERAL.exec(text) ?? [];
  const size = Number(digits);
  if (!Number.isFinite(size)) return undefined;
  return sign === '-' ? -size : size;
}

/** Implements Lua's `%`, whose result has the sign of the divisor. */
export function computeModulo(a: number, b: number): number {
  const rest = a % b;
  return (b > 0 && rest < 0) || (b < 0 && rest > 0) ? rest + b : rest;
}

/** Multiplies out a whole exponent, as Go does. `Math.pow(10, -4)` is not 0.0001, and varies with the version of Node. */
export function computePower(base: number, exponent: number): number {
  if (base === 1 || (base === -1 && Math.abs(exponent) === Number.POSITIVE_INFINITY)) return 1;
  if (exponent === -0.5 && base > 0) return 1 / Math.sqrt(base);
  if (!Number.isSafeInteger(exponent)) return base ** exponent;
  let product = 1;
  for (let rest = Math.abs(exponent), square = base; rest > 0; rest = Math.floor(rest / 2), square *= square) {
    if (rest % 2 === 1) product *= square;
  }
  if (exponent >= 0) return product;
  return Number.isFinite(product) ? 1 / product : base ** exponent;
}
