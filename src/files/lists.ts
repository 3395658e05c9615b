import { isList } from '../kinds/manifests.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import type { Origin } from '../model/origin.ts';
import { createInvalidError } from '../model/validate.ts';
import { type Document, narrowOrigin } from './documents.ts';

// Unpacks Kubernetes lists, such as the output of `kubectl get`, into their items, and refuses a list that is
// incomplete.

/** A document, or an item of a list. */
export interface DocumentOrItem extends Document {
  /** The type that a typed list, such as a PodList, gives to the items that do not state their own. */
  implied?: { apiVersion: Json; kind: string };
}

export function readMetadata({ metadata }: JsonObject): JsonObject {
  return isJsonObject(metadata) ? metadata : {};
}

/** A dump that was cut short has `items` and no kind. A custom kind may have `items` too, but then it has a name. */
function isListOrCutDump(value: JsonObject): boolean {
  return isList(value) || ('items' in value && !readMetadata(value).name);
}

function readItems(list: JsonObject, origin: Origin): DocumentOrItem[] {
  const { apiVersion = null, kind, items } = list;
  // kubectl writes a list's kind after its items, which is how a YAML dump that was cut short shows.
  if (typeof kind !== 'string' || kind === '') {
    throw createInvalidError(
      [{ path: [], message: 'this list has items but no kind: the file may be cut short' }],
      origin,
    );
  }
  if (items !== null && !Array.isArray(items)) {
    throw createInvalidError(
      [{ path: ['items'], message: 'a list needs an array of items, even an empty one' }],
      origin,
    );
  }
  const implied = /.List$/.test(kind) ? { apiVersion, kind: kind.slice(0, -'List'.length) } : undefined;
  return (items ?? []).map((value, index) => ({ value, origin: narrowOrigin(origin, ['items', index]), implied }));
}

function flatten(item: DocumentOrItem): DocumentOrItem[] {
  const { value, origin } = item;
  if (Array.isArray(value)) {
    return value.flatMap((element, index) => flatten({ value: element, origin: narrowOrigin(origin, [index]) }));
  }
  return isJsonObject(value) && isListOrCutDump(value) ? readItems(value, origin).flatMap(flatten) : [item];
}

function rethrow(error: unknown): never {
  throw error;
}

/**
 * Replaces each list among the documents of a file by its items. An incomplete list is an Invalid error, which is
 * passed to `onError` or else thrown.
 */
export function flattenLists(
  documents: readonly Document[],
  onError: (error: unknown) => void = rethrow,
): DocumentOrItem[] {
  const unfinished = new Map<Json | undefined, Origin>();
  for (const { value, origin } of documents) {
    if (!isJsonObject(value) || !isListOrCutDump(value)) continue;
    if (readMetadata(value).continue) unfinished.set(value.kind, origin);
    else unfinished.delete(value.kind);
  }
  for (const origin of unfinished.values()) {
    const message = 'this is one page of a longer list: dump all of it, as kubectl get does';
    onError(createInvalidError([{ path: ['metadata', 'continue'], message }], origin));
  }
  return documents.flatMap((document) => {
    try {
      return flatten(document);
    } catch (error) {
      onError(error);
      return [];
    }
  });
}
