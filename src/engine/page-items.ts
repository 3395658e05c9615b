import { MoonsieveError } from '../model/errors.ts';
import { isJsonObject, type ParseJson } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { type ListPage, OFFSETS_PER_ITEM } from '../model/source.ts';
import { findLayout } from './page-layout.ts';

// A Source gives each page of a list as unparsed JSON. This file parses a page into its objects.

const toBuffer = ({ json }: ListPage): Buffer => Buffer.from(json.buffer, json.byteOffset, json.byteLength);

function tryParse(page: ListPage, parseJson: ParseJson): unknown {
  try {
    return parseJson(toBuffer(page).toString());
  } catch {
    // The parser's own message quotes the text, which may be a Secret's.
    return undefined;
  }
}

function addType(item: unknown, { apiVersion, kind }: ListPage): KubeObject {
  const object = item as KubeObject;
  object.apiVersion = apiVersion;
  object.kind = kind;
  return object;
}

/** The offsets that a layout has for each item. */
const OFFSET = { start: 0, managedFields: 1, afterManagedFields: 2, end: 3 };

/** Returns a function that gives the text of an item from one of its offsets to another. */
function createTextReader(page: ListPage, layout: Uint32Array): (at: number, from: number, to: number) => string {
  const bytes = toBuffer(page);
  return (at, from, to) =>
    bytes.toString('utf8', layout[OFFSETS_PER_ITEM * at + from], layout[OFFSETS_PER_ITEM * at + to]);
}

/** Returns the objects of a page, each with the page's apiVersion and kind. */
export function parsePageItems(page: ListPage, parseJson: ParseJson = JSON.parse): KubeObject[] {
  if (page.layout) {
    const readText = createTextReader(page, page.layout);
    const length = page.layout.length / OFFSETS_PER_ITEM;
    return Array.from({ length }, (_, at) => addType(parseJson(readText(at, OFFSET.start, OFFSET.end)), page));
  }
  const list = tryParse(page, parseJson);
  const items = isJsonObject(list) && list.items !== undefined ? (list.items ?? []) : undefined;
  if (!Array.isArray(items) || !items.every(isJsonObject)) {
    throw new MoonsieveError('Invalid', `the list of ${page.kind} is not JSON with an array of objects as its items`);
  }
  return items.map((item) => addType(item, page));
}

/** Matches each string and number of a JSON text. */
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/**
 * Parses JSON with its long integers as bigints. A parser that recurses would fail the whole page for one deep object, so
 * this parses the text a second time with those integers in quotes, and takes their digits from there.
 */
function parseWithBigints(text: string): unknown {
  type Parent = Record<string, unknown>;
  const quoteIfLong = (token: string): string =>
    /^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${token}"` : token;
  const root = JSON.parse(text) as Parent;
  const pending: [Parent, Parent][] = [[root, JSON.parse(text.replace(STRING_OR_NUMBER, quoteIfLong))]];
  for (const [parent, quoted] of pending) {
    for (const [key, child] of Object.entries(parent)) {
      const twin = quoted[key];
      if (typeof child === 'number' && typeof twin === 'string') parent[key] = BigInt(twin);
      else if (typeof child === 'object' && child !== null) pending.push([child as Parent, twin as Parent]);
    }
  }
  return root;
}

/** The objects of a page, for a reader that takes them one at a time and seldom looks at their managedFields. */
export interface PageItems {
  readonly length: number;
  /** It parses the object again on each call. */
  read: (at: number) => KubeObject;
  /** Returns the object with its long integers as bigints. */
  readExact: (at: number) => KubeObject;
}

/** Makes `managedFields` a property that is parsed when it is first read. */
function deferManagedFields(metadata: object, readText: () => string): void {
  Object.defineProperty(metadata, 'managedFields', {
    get(): unknown {
      const value: unknown = JSON.parse(readText());
      Object.defineProperty(metadata, 'managedFields', { value, writable: true });
      return value;
    },
  });
}

/** Returns undefined for a page without items, or a malformed one, which `parsePageItems` then deals with. */
function tryFindLayout(page: ListPage): Uint32Array | undefined {
  try {
    return findLayout(toBuffer(page));
  } catch {
    return undefined;
  }
}

/**
 * Returns the objects that `parsePageItems` does. Each is parsed only when it is read, so that it can be freed while that
 * is still cheap. Its managedFields, which take as long as all the rest, are put off further.
 */
export function openPageItems(page: ListPage): PageItems {
  let exactItems: KubeObject[] | undefined;
  const readExact = (at: number): KubeObject =>
    (exactItems ??= parsePageItems(page, parseWithBigints))[at] as KubeObject;
  const layout = page.layout ?? tryFindLayout(page);
  if (!layout) {
    const items = parsePageItems(page);
    return { length: items.length, read: (at) => items[at] as KubeObject, readExact };
  }
  const readText = createTextReader(page, layout);
  function read(at: number): KubeObject {
    const before = readText(at, OFFSET.start, OFFSET.managedFields);
    const after = readText(at, OFFSET.afterManagedFields, OFFSET.end);
    if (after === '') return addType(JSON.parse(before), page);
    const item = addType(JSON.parse(`${before}0${after}`), page);
    deferManagedFields(item.metadata as object, () => readText(at, OFFSET.managedFields, OFFSET.afterManagedFields));
    return item;
  }
  return { length: layout.length / OFFSETS_PER_ITEM, read, readExact };
}
