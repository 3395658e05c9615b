import { isDeepStrictEqual } from 'node:util';
import { isJsonObject, type Json, type JsonObject } from './json.ts';

function member(object: JsonObject, key: string): Json {
  return Object.hasOwn(object, key) ? (object[key] ?? null) : null;
}

/** The RFC 7386 patch that makes `after` of `before`. It is empty if they differ only in null against absent fields. */
export function createMergePatch(before: JsonObject, after: JsonObject): JsonObject {
  const keys = new Set([...Object.keys(before), ...Object.keys(after)]);
  const changes = [...keys].flatMap((key): [string, Json][] => {
    const [old, now] = [member(before, key), member(after, key)];
    if (!isJsonObject(old) || !isJsonObject(now)) return isDeepStrictEqual(old, now) ? [] : [[key, now]];
    const inner = createMergePatch(old, now);
    return Object.keys(inner).length > 0 ? [[key, inner]] : [];
  });
  return Object.fromEntries(changes);
}
