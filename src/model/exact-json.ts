import { isInteger, parse, stringify } from 'lossless-json';

// Reads and writes JSON with 64-bit integers, which Kubernetes objects may have and JSON.parse rounds. Here such an
// integer is a bigint. It is kept separate from json.ts, so that the many modules that import that file do not load
// lossless-json.

/** Matches where a number of 16 digits or more may begin. Any shorter integer is below 2^53. */
const LONG_NUMBER = /(?:^|[:,[])\s*-?\d{16}/;

function parseNumber(text: string): number | bigint {
  return isInteger(text) && !Number.isSafeInteger(Number(text)) ? BigInt(text) : Number(text);
}

/** Parses JSON and keeps every integer's digits. Most texts have no long number, and JSON.parse is ten times as fast. */
export function parseExactJson(text: string): unknown {
  return LONG_NUMBER.test(text) ? parse(text, null, parseNumber) : JSON.parse(text);
}

export function stringifyExactJson(value: unknown): string {
  return stringify(value) ?? 'null';
}
