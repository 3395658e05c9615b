import { isJsonObject, type Json } from './json.ts';
import type { FieldPath } from './origin.ts';

/**
 * Lua has one empty table for both `[]` and `{}`. This gives each empty table in a script's output the type of what
 * stood in its place `before`. For any other, `findType` is asked for the field's OpenAPI type.
 */
export function resolveEmptyTables(
  after: Json,
  before: Json | undefined,
  findType: (path: FieldPath) => string | undefined = () => undefined,
  path: FieldPath = [],
): Json {
  if (typeof after !== 'object' || after === null) return after;
  if (Object.keys(after).length === 0) {
    const type = Array.isArray(before) ? 'array' : isJsonObject(before) ? 'object' : findType(path);
    return type === 'array' ? [] : type === 'object' ? {} : after;
  }
  if (Array.isArray(after)) {
    const items = Array.isArray(before) ? before : [];
    return after.map((item, index) => resolveEmptyTables(item, items[index], findType, [...path, index]));
  }
  const fields = new Map(isJsonObject(before) ? Object.entries(before) : []);
  return Object.fromEntries(
    Object.entries(after).map(([key, field]) => [
      key,
      resolveEmptyTables(field, fields.get(key), findType, [...path, key]),
    ]),
  );
}
