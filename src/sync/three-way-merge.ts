import { isDeepStrictEqual } from 'node:util';
import { groupBy } from '../model/group-by.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { type FieldSet, isLeaf, type Ownership } from './field-managers.ts';

// This is the merge of server-side apply, made on the client for the manifests that the server will not merge.
// managedFields say which fields the set wrote before, and by which keys each list is merged.

/** A live object with a manifest merged into it. */
export interface MergedObject {
  object: JsonObject;
  /** For each mapping in `object` that the manifest has too, the fields that the manifest does not name. */
  unnamed: Map<Json | undefined, string[]>;
}

/** The owners of one field. Either is absent if it owns nothing there. */
type Owners = Partial<Ownership>;

function findChild(fields: FieldSet | undefined, name: string): FieldSet | undefined {
  return fields && Object.hasOwn(fields, name) ? fields[name] : undefined;
}

function descend({ ours, theirs }: Owners, name: string): Owners {
  return { ours: findChild(ours, name), theirs: findChild(theirs, name) };
}

const listNames = ({ ours, theirs }: Owners): string[] => Object.keys({ ...ours, ...theirs });

/** A value that is owned without any of its parts, such as a selector, is replaced whole. */
function isAtomic({ ours, theirs }: Owners): boolean {
  return Boolean(ours ?? theirs) && isLeaf({ ...ours, ...theirs });
}

/** Returns how managedFields name the items of a list, or nothing for a list that is replaced whole. */
function findItemNamer(owners: Owners): ((item: Json) => string) | undefined {
  const names = listNames(owners).filter((name) => /^[kv]:/.test(name));
  const keys = names.map((name) => JSON.parse(name.slice(2)) as Json);
  const [first] = keys;
  if (first === undefined) return undefined;
  const fields = isJsonObject(first) ? Object.keys(first) : [];
  return (item) => {
    // A port's protocol is the one key of the built-in kinds that a manifest may leave to its default.
    const filled: Json = isJsonObject(item) ? { protocol: 'TCP', ...item } : item;
    const key = isJsonObject(filled) ? Object.fromEntries(fields.map((field) => [field, filled[field]])) : filled;
    return names[keys.findIndex((known) => isDeepStrictEqual(known, key))] ?? JSON.stringify(key);
  };
}

/** Merges a manifest into a live object. With no ownership, that is a JSON merge patch. */
export function mergeManifest(live: JsonObject, manifest: JsonObject, ownership: Owners): MergedObject {
  const unnamed: MergedObject['unnamed'] = new Map();

  /** Returns what remains of a value that the manifest does not name: all but what the set alone had written. */
  function keepUnnamed(value: Json, owners: Owners): Json[] {
    if (!owners.ours) return [value];
    if (!owners.theirs) return [];
    if (isLeaf(owners.ours) || isLeaf(owners.theirs)) return [value];
    return [isJsonObject(value) ? mergeMapping(value, {}, owners) : merge(value, [], owners)];
  }

  function mergeMapping(stored: JsonObject, desired: JsonObject, owners: Owners): JsonObject {
    const old = new Map(Object.entries(stored));
    const kept = [...old]
      .filter(([key]) => !Object.hasOwn(desired, key))
      .flatMap(([key, value]) => keepUnnamed(value, descend(owners, `f:${key}`)).map((rest) => [key, rest] as const));
    const named = Object.entries(desired)
      .filter(([, value]) => value !== null)
      .map(([key, value]) => [key, merge(old.get(key), value, descend(owners, `f:${key}`))] as const);
    const merged = Object.fromEntries([...kept, ...named]);
    unnamed.set(
      merged,
      kept.map(([key]) => key),
    );
    return merged;
  }

  function mergeList(stored: Json[], desired: Json[], owners: Owners): Json[] {
    const nameItem = findItemNamer(owners);
    if (!nameItem) return desired;
    const [old, now] = [groupBy(stored, nameItem), groupBy(desired, nameItem)];
    const named = desired.map((item) => {
      const name = nameItem(item);
      const isUnique = old.get(name)?.length === 1 && now.get(name)?.length === 1;
      return isUnique ? merge(old.get(name)?.[0], item, descend(owners, name)) : item;
    });
    const keepOthers = (items: Json[]): Json[] =>
      items.flatMap((item) => (now.has(nameItem(item)) ? [] : keepUnnamed(item, descend(owners, nameItem(item)))));
    // Order matters among init containers and variables, so what others put in front stays there.
    const first = Math.max(
      stored.findIndex((item) => now.has(nameItem(item))),
      0,
    );
    return [...keepOthers(stored.slice(0, first)), ...named, ...keepOthers(stored.slice(first))];
  }

  function merge(stored: Json | undefined, desired: Json, owners: Owners): Json {
    if (Array.isArray(desired)) return Array.isArray(stored) ? mergeList(stored, desired, owners) : desired;
    if (!isJsonObject(desired)) return desired;
    return mergeMapping(isJsonObject(stored) && !isAtomic(owners) ? stored : {}, desired, owners);
  }

  return { object: mergeMapping(structuredClone(live), manifest, ownership), unnamed };
}
