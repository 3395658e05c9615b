import { isJsonObject, type Json } from '../model/json.ts';
import { MASK } from './masking.ts';

// A script can copy a Secret's value into any string, number or key of a table that it builds. These functions mask such
// a table before it is shown.

interface TextMasker {
  mask(text: string): string;
}

/** Masks a key, unless the script `lua` spells it out. */
export function maskKey(key: string, lua: string, secrets: TextMasker): string {
  return lua.includes(key) ? key : secrets.mask(key);
}

/** Returns `value` with each of its strings and numbers masked, and each key that the script `lua` does not spell out. */
export function maskJson(value: Json, lua: string, secrets: TextMasker): Json {
  if (typeof value === 'string') return secrets.mask(value);
  if (typeof value === 'number') return secrets.mask(String(value)) === String(value) ? value : MASK;
  if (Array.isArray(value)) return value.map((item) => maskJson(item, lua, secrets));
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [maskKey(key, lua, secrets), maskJson(part, lua, secrets)]),
  );
}
