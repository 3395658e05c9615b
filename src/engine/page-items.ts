import { MoonsieveError } from '../model/errors.ts';
import { isJsonObject, type ParseJson } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { ListPage } from '../model/source.ts';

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

const exactItems = new WeakMap<readonly KubeObject[], KubeObject[]>();

/** Returns one of a page's `items` with its long integers as bigints. The page is parsed that way only once. */
export function readExactItem(page: ListPage, items: readonly KubeObject[], at: number): KubeObject {
  const exact = exactItems.get(items) ?? parsePageItems(page, parseWithBigints);
  exactItems.set(items, exact);
  return exact[at] as KubeObject;
}
