import { isDeepStrictEqual } from 'node:util';
import { isJsonObject, type Json, type JsonObject } from './json.ts';

function getMember(object: JsonObject, key: string): Json {
  return Object.hasOwn(object, key) ? (object[key] ?? null) : null;
}

/**
 * Returns the JSON merge patch (RFC 7386) that turns `before` into `after`. A null field and an absent one count as
 * equal.
 */
export function createMergePatch(before: JsonObject, after: JsonObject): JsonObject {
  const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
  const changes = [...keys].flatMap((key): [string, Json][] => {
    const [old, now] = [getMember(before, key), getMember(after, key)];
    if (!isJsonObject(old) || !isJsonObject(now)) return isDeepStrictEqual(old, now) ? [] : [[key, now]];
    const inner = createMergePatch(old, now);
    return Object.keys(inner).length > 0 ? [[key, inner]] : [];
  });
  return Object.fromEntries(changes);
}
