import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';

/** The fields by which Kubernetes' lists are merged. A mount or a port may have a name too, so `name` comes last. */
const MERGE_KEYS = ['mountPath', 'devicePath', 'containerPort', 'port', 'ip', 'topologyKey', 'name'];

function mergeList(base: readonly Json[], patch: readonly Json[]): Json[] {
  const items = patch.filter((item) => !isJsonObject(item) || item.$patch !== 'replace');
  const key = MERGE_KEYS.find((field) => items.every((item) => isJsonObject(item) && field in item));
  if (key === undefined || items.length === 0 || items.length < patch.length) return items;
  const merged = new Map<Json | undefined, Json>(
    base.map((item) => [isJsonObject(item) ? (item[key] ?? item) : item, item]),
  );
  for (const item of items as JsonObject[]) {
    if (item.$patch === 'delete') merged.delete(item[key]);
    else merged.set(item[key], mergeValue(merged.get(item[key]), item));
  }
  return [...merged.values()];
}

function mergeValue(base: Json | undefined, patch: Json): Json {
  if (Array.isArray(patch)) return mergeList(Array.isArray(base) ? base : [], patch);
  return isJsonObject(patch) ? mergeObject(isJsonObject(base) ? base : {}, patch) : patch;
}

/**
 * Applies a strategic merge patch without a schema: a list whose items all have one of Kubernetes' merge keys is
 * merged by it, and any other list is replaced.
 */
export function mergeObject(base: JsonObject, { $patch: directive, ...patch }: JsonObject): JsonObject {
  const merged = new Map(directive === 'replace' ? [] : Object.entries(base));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null || (isJsonObject(value) && value.$patch === 'delete')) merged.delete(key);
    else merged.set(key, mergeValue(merged.get(key), value));
  }
  return Object.fromEntries(merged);
}
