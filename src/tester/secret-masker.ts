import { parsePageItems } from '../engine/page-items.ts';
import type { InputRead } from '../engine/traces.ts';
import type { Json } from '../model/json.ts';
import type { Source } from '../model/source.ts';
import { LAST_APPLIED, listSecretValues } from '../secrets/find-secrets.ts';
import { maskTexts } from '../secrets/masking.ts';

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

export function createSecretMasker(): SecretMasker {
  const values = new Set<string>();
  const remember = (object: Json): void => {
    for (const value of listSecretValues(object)) values.add(value);
  };
  return {
    remember,
    wrapSource: (source) => ({
      serverVersion: (signal) => source.serverVersion(signal),
      readLogs: source.readLogs,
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
export function isSecretField([first, second, third]: InputRead['path']): boolean {
  return first === 'data' || first === 'stringData' || (second === 'annotations' && third === LAST_APPLIED);
}
