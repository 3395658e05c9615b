import { parsePageItems } from '../engine/items.ts';
import type { Read } from '../engine/traces.ts';
import { isJsonObject, type Json } from '../model/json.ts';
import type { Source } from '../model/source.ts';
import { MASK, maskTexts } from '../secrets/masking.ts';
import { LAST_APPLIED, listSecretValues } from '../secrets/secrets.ts';

// Keeps Secret values out of what `--explain`, `check` and a transform's preview print, even after a script has copied
// a value into a message or another field.

/** Remembers the values of the Secrets that a run has seen, and masks them in text. */
export interface SecretMasker {
  /** Returns a source that lists the same objects, and remembers each Secret as it is listed. */
  wrapSource(source: Source): Source;
  /** Remembers the Secrets at any depth of an object that no source listed. */
  remember(object: Json): void;
  /** Masks each remembered value, in base64 or decoded, whole or in part, and in any letter case. */
  mask(text: string): string;
}

export function createSecrets(): SecretMasker {
  const values = new Set<string>();
  const remember = (object: Json): void => {
    for (const value of listSecretValues(object)) values.add(value);
  };
  return {
    remember,
    wrapSource: (source) => ({
      serverVersion: (signal) => source.serverVersion(signal),
      async *list(query, signal) {
        for await (const page of source.list(query, signal)) {
          const { buffer, byteOffset, byteLength } = page.json;
          const mayHoldSecrets =
            page.kind === 'Secret' || Buffer.from(buffer, byteOffset, byteLength).includes('Secret');
          if (mayHoldSecrets) remember(parsePageItems(page));
          yield page;
        }
      },
    }),
    mask: (text) => maskTexts([text], values)[0] ?? '',
  };
}

/** Says whether a field of a Secret is one of its values, or the last-applied annotation, which repeats them. */
export function isSecretField([first, second, third]: Read['path']): boolean {
  return first === 'data' || first === 'stringData' || (second === 'annotations' && third === LAST_APPLIED);
}

/**
 * Returns a copy of `value` in which Secret values are masked in strings, numbers and keys. `lua` is the script that
 * made it.
 */
export function maskJson(value: Json, lua: string, secrets: SecretMasker): Json {
  if (typeof value === 'string') return secrets.mask(value);
  if (typeof value === 'number') return secrets.mask(String(value)) === String(value) ? value : MASK;
  if (Array.isArray(value)) return value.map((item) => maskJson(item, lua, secrets));
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [maskKey(key, lua, secrets), maskJson(part, lua, secrets)]),
  );
}

/** Masks a key, unless the script `lua` contains it: such a key was written by the author, and reveals nothing. */
export function maskKey(key: string, lua: string, secrets: SecretMasker): string {
  return lua.includes(key) ? key : secrets.mask(key);
}
