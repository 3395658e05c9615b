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

const exactItems = new WeakMap<readonly KubeObject[], KubeObject[]>();

/** Returns one of a page's `items` with its long integers as bigints. The page is parsed that way only once. */
export async function readExactItem(page: ListPage, items: readonly KubeObject[], at: number): Promise<KubeObject> {
  // Few pages need this parser, so it is loaded only here.
  const exact = exactItems.get(items) ?? parsePageItems(page, (await import('../model/exact-json.ts')).parseExactJson);
  exactItems.set(items, exact);
  return exact[at] as KubeObject;
}
