export type Json = null | boolean | number | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json;
}

/** A parser is `JSON.parse`, or `parseExactJson` where an integer beyond 2^53 must keep its digits. */
export type ParseJson = (text: string) => unknown;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Returns those fields of a mapping that have one of `names`. */
export function pickFields(value: Json | undefined, names: readonly string[]): JsonObject {
  return Object.fromEntries(Object.entries(value ?? {}).filter(([name]) => names.includes(name)));
}

export const ROUNDED_NUMBER_MESSAGE = 'holds a whole number beyond 2^53, which would lose digits';

/**
 * Whether the value contains, at any depth, a 64-bit integer that is too large for a JavaScript number to keep exactly.
 */
export function hasRoundedNumber(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) <= 2 ** 63;
  return typeof value === 'object' && value !== null && Object.values(value).some(hasRoundedNumber);
}

/** Orders by UTF-16 code unit, so that the order does not depend on the locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}
