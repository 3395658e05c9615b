import { MoonsieveError } from '../model/errors.ts';
import { isJsonObject, type ParseJson } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { type ListPage, OFFSETS_PER_ITEM } from '../model/source.ts';

// A Source gives each page of a list as unparsed JSON. This file parses a page into its objects.

function tryParse({ json }: ListPage, parseJson: ParseJson): unknown {
  try {
    return parseJson(Buffer.from(json.buffer, json.byteOffset, json.byteLength).toString());
  } catch {
    // The parser's own message quotes the text, which may be a Secret's.
    return undefined;
  }
}

/** Returns the objects of a page, each with the page's apiVersion and kind. */
export function parsePageItems(page: ListPage, parseJson: ParseJson = JSON.parse): KubeObject[] {
  const list = tryParse(page, parseJson);
  const items = isJsonObject(list) && list.items !== undefined ? (list.items ?? []) : undefined;
  if (!Array.isArray(items) || !items.every(isJsonObject)) {
    throw new MoonsieveError('Invalid', `the list of ${page.kind} is not JSON with an array of objects as its items`);
  }
  for (const item of items) {
    item.apiVersion = page.apiVersion;
    item.kind = page.kind;
  }
  return items as KubeObject[];
}

/** The objects of a page, for a reader that takes them one at a time and seldom looks at their managedFields. */
export interface PageItems {
  readonly length: number;
  /** It may parse the object again on each call. */
  read(at: number): KubeObject;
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

/**
 * Returns the objects that `parsePageItems` does. If the page has a layout, each is parsed only when it is read, so that
 * it can be freed while that is still cheap. Its managedFields, which take as long as all the rest, are put off further.
 */
export function openPageItems(page: ListPage): PageItems {
  const { json, layout } = page;
  if (!layout) {
    const items = parsePageItems(page);
    return { length: items.length, read: (at) => items[at] as KubeObject };
  }
  const bytes = Buffer.from(json.buffer, json.byteOffset, json.byteLength);
  function read(at: number): KubeObject {
    const readText = (part: number): string =>
      bytes.toString('utf8', layout?.[OFFSETS_PER_ITEM * at + part], layout?.[OFFSETS_PER_ITEM * at + part + 1]);
    const [before, after] = [readText(0), readText(2)];
    const item = JSON.parse(after ? `${before}0${after}` : before) as KubeObject;
    if (after) deferManagedFields(item.metadata as object, () => readText(1));
    item.apiVersion = page.apiVersion;
    item.kind = page.kind;
    return item;
  }
  return { length: layout.length / OFFSETS_PER_ITEM, read };
}

/** Returns the same objects, each of which is parsed only once. */
export function keepPageItems(items: PageItems): PageItems {
  const kept: (KubeObject | undefined)[] = new Array(items.length);
  return { length: items.length, read: (at) => (kept[at] ??= items.read(at)) };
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

const exactItems = new WeakMap<PageItems, KubeObject[]>();

/** Returns one of a page's `items` with its long integers as bigints. The page is parsed that way only once. */
export function readExactItem(page: ListPage, items: PageItems, at: number): KubeObject {
  const exact = exactItems.get(items) ?? parsePageItems(page, parseWithBigints);
  exactItems.set(items, exact);
  return exact[at] as KubeObject;
}
