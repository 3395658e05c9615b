import { parsePageItems } from '../engine/items.ts';
import type { Read } from '../engine/traces.ts';
import { isJsonObject, type Json } from '../model/json.ts';
import type { Source } from '../model/source.ts';
import { MASK, maskTexts } from '../secrets/masking.ts';
import { LAST_APPLIED, listSecretValues } from '../secrets/secrets.ts';

/** The values of the Secrets that a run has come across. */
export interface Secrets {
  /** The same source, whose Secrets are remembered as they are listed. */
  watching(source: Source): Source;
  /** Remembers the Secrets at any depth of an object that no source listed. */
  remember(object: Json): void;
  /** Hides each value, in base64 or decoded, whole or in part, in any letter case. */
  mask(text: string): string;
}

export function createSecrets(): Secrets {
  const values = new Set<string>();
  const remember = (object: Json): void => {
    for (const value of listSecretValues(object)) values.add(value);
  };
  return {
    remember,
    watching: (source) => ({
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

/** Whether a field of a Secret is one of its values, or holds them as text. */
export function isSecretField([first, second, third]: Read['path']): boolean {
  return first === 'data' || first === 'stringData' || (second === 'annotations' && third === LAST_APPLIED);
}

/** `value` with each of its strings and numbers masked, and each key that the script `lua` does not spell out. */
export function maskJson(value: Json, lua: string, secrets: Secrets): Json {
  if (typeof value === 'string') return secrets.mask(value);
  if (typeof value === 'number') return secrets.mask(String(value)) === String(value) ? value : MASK;
  if (Array.isArray(value)) return value.map((item) => maskJson(item, lua, secrets));
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, part]) => [maskKey(key, lua, secrets), maskJson(part, lua, secrets)]),
  );
}

export function maskKey(key: string, lua: string, secrets: Secrets): string {
  return lua.includes(key) ? key : secrets.mask(key);
}
