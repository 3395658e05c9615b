import { isJsonObject, type Json, type JsonObject, pickFields } from '../model/json.ts';
import {
  addKindToListedSecrets,
  hasSecretValues,
  isValuesField,
  LAST_APPLIED,
  listSecretValues,
  refersToSecret,
} from './find-secrets.ts';

// Hides Secret values. Every object or text that may contain them passes through this file before it is stored or
// shown.

export const MASK = '[masked]';

/**
 * An annotation is dropped if it contains a Secret value of this length. A shorter one, such as `true`, may be there by
 * chance.
 */
const MIN_LENGTH_IN_ANNOTATION = 8;

/** Matches a Secret's manifest in JSON or YAML. Its values may be earlier ones, which the Secret no longer has. */
const VALUES_FIELD = /(?:"(?:data|stringData)"|^(?:data|stringData))\s*:/m;

/** A value shorter than this is masked only as a word of its own, or a value of "a" would hide every message. */
const MIN_LENGTH_IN_WORD = 4;

/**
 * If the values are longer than this in all, a short piece of a message could match one by chance, so longer pieces are
 * compared.
 */
const MANY_CHARACTERS = 64 * 1024;

const HASH_BITS = 16;

/** Says what takes the place of a Secret's `data` or `stringData`. Undefined leaves the field out. */
export type ReplaceValues = (values: Json) => Json | undefined;

/**
 * Drops the annotations that contain Secret values. Like kubectl, kapp keeps the applied manifest in an annotation, and
 * OpenShift keeps a token in one.
 */
function dropRevealingAnnotations(object: JsonObject, annotations: JsonObject): JsonObject {
  const isSecret = refersToSecret(object.kind, object.apiVersion);
  const values = listSecretValues(object)
    .map((value) => value.trim())
    .filter((value) => value.length >= MIN_LENGTH_IN_ANNOTATION);
  const reveals = (key: string, text: Json): boolean =>
    typeof text === 'string' &&
    ((isSecret && (key === LAST_APPLIED || VALUES_FIELD.test(text))) ||
      hasSecretValues(text) ||
      values.some((value) => text.includes(value)));
  return Object.fromEntries(Object.entries(annotations).filter(([key, text]) => !reveals(key, text)));
}

function maskValue(value: Json, replaceValues?: ReplaceValues): Json {
  if (typeof value === 'string') return hasSecretValues(value) ? MASK : value;
  if (Array.isArray(value)) return value.map((item) => maskValue(item, replaceValues));
  if (!isJsonObject(value)) return value;
  const { kind, apiVersion, metadata } = value;
  const isSecret = refersToSecret(kind, apiVersion);
  const fields = Object.entries(addKindToListedSecrets(value)).flatMap(([field, part]): [string, Json][] => {
    if (isSecret && isValuesField(field)) {
      const replacement = replaceValues?.(part);
      return replacement === undefined ? [] : [[field, replacement]];
    }
    if (field !== 'metadata' || !isJsonObject(metadata) || !isJsonObject(metadata.annotations)) {
      return [[field, maskValue(part, replaceValues)]];
    }
    return [[field, { ...metadata, annotations: dropRevealingAnnotations(value, metadata.annotations) }]];
  });
  return Object.fromEntries(fields);
}

/** Returns a copy that is safe to store or show. It has no managedFields, and no Secret's values at any depth. */
export function maskObject(object: JsonObject, replaceValues?: ReplaceValues): JsonObject {
  if (!isJsonObject(object.metadata)) return maskValue(object, replaceValues) as JsonObject;
  const { managedFields: _managedFields, ...metadata } = object.metadata;
  return maskValue({ ...object, metadata }, replaceValues) as JsonObject;
}

/** Returns only what identifies an object: its type, and its metadata without the annotations. */
export function maskContent(object: JsonObject): JsonObject {
  const { annotations: _annotations, ...metadata } = isJsonObject(object.metadata) ? object.metadata : {};
  return { ...pickFields(object, ['apiVersion', 'kind', 'type']), metadata };
}

/** Changes to lower case and keeps each character at its index. */
function foldCase(text: string): string {
  return text.replaceAll('İ', 'i').toLowerCase();
}

/** Calls `visit` with the start of each substring of `length` characters, and with a hash of the last six of them. */
function forEachSubstring(text: string, length: number, visit: (start: number, hash: number) => void): void {
  let hash = 0;
  for (let end = 0; end < text.length; end++) {
    hash = ((hash << 3) ^ text.charCodeAt(end)) & (2 ** HASH_BITS - 1);
    if (end >= length - 1) visit(end - length + 1, hash);
  }
}

/**
 * Finds the substrings of `length` characters that occur both in a text and in a value, in one pass over the values.
 */
function findSharedSubstrings(texts: readonly string[], values: readonly string[], length: number): Set<string> {
  const substrings = new Set<string>();
  const hashes = new Uint8Array(2 ** HASH_BITS);
  for (const text of texts) {
    forEachSubstring(text, length, (start, hash) => {
      substrings.add(text.slice(start, start + length));
      hashes[hash] = 1;
    });
  }
  const shared = new Set<string>();
  for (const value of values) {
    forEachSubstring(value, length, (start, hash) => {
      if (hashes[hash] && substrings.has(value.slice(start, start + length)))
        shared.add(value.slice(start, start + length));
    });
  }
  return shared;
}

function markWholeValue(text: string, value: string, hidden: Uint8Array): void {
  const isInWord = (at: number): boolean => /[\p{L}\p{N}]/u.test(text[at] ?? '');
  for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + 1)) {
    const end = at + value.length;
    if (value.length >= MIN_LENGTH_IN_WORD || !(isInWord(at - 1) || isInWord(end))) hidden.fill(1, at, end);
  }
}

/**
 * Hides each of `secretValues` in the texts: whole or in part, and in any letter case. What also occurs in `publicText`,
 * such as the words of a script or the name of an object, is no secret and stays readable.
 */
export function maskTexts(texts: readonly string[], secretValues: Iterable<string>, publicText = ''): string[] {
  const values = [...new Set(Array.from(secretValues, (value) => foldCase(value.trim())))].filter(Boolean);
  if (values.length === 0) return [...texts];
  const minLength = values.reduce((sum, value) => sum + value.length, 0) > MANY_CHARACTERS ? 8 : 6;
  const foldedPublicText = foldCase(publicText);
  const isSecret = (part: string): boolean => part.length < MIN_LENGTH_IN_WORD || !foldedPublicText.includes(part);
  const foldedTexts = texts.map(foldCase);
  const shared = findSharedSubstrings(foldedTexts, values, minLength);
  const secretSubstrings = new Set([...shared].filter(isSecret));
  // A whole value is hidden to its ends, even if it begins or ends with a public word.
  const wholeValues = values.filter(
    (value) => (value.length < minLength || shared.has(value.slice(0, minLength))) && isSecret(value),
  );

  return texts.map((text, index) => {
    const folded = foldedTexts[index] ?? '';
    const hidden = new Uint8Array(text.length);
    for (const value of wholeValues) markWholeValue(folded, value, hidden);
    forEachSubstring(folded, minLength, (start) => {
      if (secretSubstrings.has(folded.slice(start, start + minLength))) hidden.fill(1, start, start + minLength);
    });
    return Array.from(hidden, (isHidden, at) => (isHidden ? (hidden[at - 1] ? '' : MASK) : text[at])).join('');
  });
}
