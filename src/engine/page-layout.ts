import type { Span } from '../model/source.ts';
import { OPEN_ARRAY, OPEN_OBJECT, scanValue, skipSpace, skipValue } from '../yaml/json-scan.ts';

// Finds the items in a page from an API server. Finding them and parsing each without its managedFields takes half as
// long as parsing the page.

/** Returns a page's `layout`, or undefined unless it is an object whose `items` are objects. Throws Invalid if it is no JSON. */
export function findLayout(bytes: Buffer): Uint32Array | undefined {
  const input = { file: '', bytes };
  let offsets: number[] | undefined;

  /** Scans a value, and has `scanField` scan one of its fields. */
  const scanWith = (start: number, field: string, scanField: (at: number) => number): number =>
    scanValue(input, start, 0, (key, _keyAt, at) => (key === field ? scanField(at) : skipValue(input, at)));

  function scanItem(start: number): number {
    let managedFields: Span | undefined;
    const end = scanWith(start, 'metadata', (metadataAt) => {
      managedFields = undefined;
      return scanWith(metadataAt, 'managedFields', (at) => (managedFields = [at, skipValue(input, at)])[1]);
    });
    if (bytes[start] === OPEN_OBJECT) offsets?.push(start, ...(managedFields ?? [end, end]), end);
    else offsets = undefined;
    return end;
  }

  const end = scanWith(skipSpace(bytes, 0), 'items', (itemsAt) => {
    offsets = bytes[itemsAt] === OPEN_ARRAY ? [] : undefined;
    return scanValue(input, itemsAt, 0, (_index, at) => scanItem(at));
  });
  return offsets && skipSpace(bytes, end) === bytes.length ? Uint32Array.from(offsets) : undefined;
}
