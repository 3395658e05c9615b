import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { isSecret, LAST_APPLIED } from '../model/masking.ts';
import type { KubeObject } from '../model/object.ts';
import type { Source } from '../model/source.ts';
import { itemsOf } from '../policy/items.ts';
import type { Read } from '../policy/traces.ts';

export const MASK = '[masked]';

/** This many characters in a row in common with a value are taken to be a piece of it. */
const PIECE = 6;
/** Pieces are sought only in the start of a value, since a Helm release is a Secret of a megabyte. */
const SEARCHED = 16 * 1024;
/** A value shorter than this is masked only as a word of its own, or a value of "a" would hide every message. */
const DISTINCT = 4;

/** The values of the Secrets that a run has come across. */
export interface Secrets {
  /** The same source, whose Secrets are remembered as they are listed. */
  watching(source: Source): Source;
  /** Hides each value, in base64 or decoded, whole or in part, in any letter case. */
  mask(text: string): string;
}

function lastApplied({ metadata }: KubeObject): JsonObject {
  try {
    const applied: unknown = JSON.parse(metadata?.annotations?.[LAST_APPLIED] ?? '{}');
    return isJsonObject(applied) ? applied : {};
  } catch {
    return { stringData: { unparsed: metadata?.annotations?.[LAST_APPLIED] ?? '' } };
  }
}

function textsIn(map: Json | undefined): string[] {
  const values = isJsonObject(map) ? Object.values(map) : [map ?? ''];
  return values.map((value) => (typeof value === 'string' ? value : JSON.stringify(value)));
}

function valuesOf(secret: KubeObject): string[] {
  return [secret, lastApplied(secret)].flatMap(({ data, stringData }) => [
    ...textsIn(data).flatMap((text) => [text, Buffer.from(text, 'base64').toString()]),
    ...textsIn(stringData).flatMap((text) => [text, Buffer.from(text).toString('base64')]),
  ]);
}

/** Keeps each character at its index. */
function folded(text: string): string {
  return text.replaceAll('İ', 'i').toLowerCase();
}

function hiddenIn(text: string, values: ReadonlySet<string>): Uint8Array {
  const hidden = new Uint8Array(text.length);
  const isWord = (at: number): boolean => /[\p{L}\p{N}]/u.test(text[at] ?? '');
  for (const value of values) {
    for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + 1)) {
      const end = at + value.length;
      if (value.length >= DISTINCT || !(isWord(at - 1) || isWord(end))) hidden.fill(1, at, end);
    }
  }
  const pieces = new Map<string, boolean>();
  for (let at = 0; at + PIECE <= text.length; at++) pieces.set(text.slice(at, at + PIECE), false);
  for (const value of pieces.size > 0 ? values : []) {
    for (let at = 0; at + PIECE <= Math.min(value.length, SEARCHED); at++) {
      const piece = value.slice(at, at + PIECE);
      if (pieces.has(piece)) pieces.set(piece, true);
    }
  }
  for (let at = 0; at < text.length; at++) if (pieces.get(text.slice(at, at + PIECE))) hidden.fill(1, at, at + PIECE);
  return hidden;
}

export function createSecrets(): Secrets {
  const values = new Set<string>();
  return {
    watching: (source) => ({
      serverVersion: (signal) => source.serverVersion(signal),
      async *list(query, signal) {
        for await (const page of source.list(query, signal)) {
          const found = isSecret({ apiVersion: page.apiVersion, kind: page.kind }) ? itemsOf(page) : [];
          for (const value of found.flatMap(valuesOf)) if (value.trim()) values.add(folded(value.trim()));
          yield page;
        }
      },
    }),
    mask(text) {
      if (values.size === 0) return text;
      const hidden = hiddenIn(folded(text), values);
      return Array.from(hidden, (isHidden, at) => (isHidden ? (hidden[at - 1] ? '' : MASK) : text[at])).join('');
    },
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
