import { distance } from 'fastest-levenshtein';
import type { Definition } from '../model/definition.ts';
import type { MoonsieveError } from '../model/errors.ts';
import { metadataSchema } from '../model/field-schemas.ts';
import { isJsonObject, type Json, type JsonObject } from '../model/json.ts';
import { splitApiVersion } from '../model/object.ts';
import { type FieldPath, NO_ORIGIN, type Origin } from '../model/origin.ts';
import { createInvalidError, type FieldError } from '../model/validate.ts';
import {
  addKindToListedSecrets,
  hasSecretValues,
  LAST_APPLIED,
  listOwnValues,
  listScalars,
  refersToSecret,
} from '../secrets/find-secrets.ts';
import { readYamlValue } from '../yaml/parse.ts';

// These checks find the definitions that hold a Secret's values. Such a definition is never stored as it was written.

const SECRET_FIELDS = ['apiVersion', 'kind', 'metadata', 'type', 'immutable', 'data', 'stringData'];

const METADATA_FIELDS = Object.keys(metadataSchema.shape);

const HAS_VALUES = "holds a Secret's values";

const RESEMBLES =
  "has stringData, or data under a kind that may stand for Secret, and so probably holds a Secret's values";

const USE_SOURCE = "put the manifest in a Secret that a SyncSet's policyRefs names, or use secretMappings";

const MAX_TYPOS = 2;
const MIN_ABBREVIATION = 3;

/** Whether a group belongs to a CRD. Only such a group has a dot and is outside Kubernetes' own domain. */
function isCustomGroup(group: string): boolean {
  return group.includes('.') && !group.includes('{{') && !/(?:^|\.)k8s\.io$/.test(group);
}

function isMisspeltSecret(word: string): boolean {
  const name = word.replace(/s?(?:list)?$/, '');
  if (name.length >= MIN_ABBREVIATION && 'secret'.startsWith(name)) return true;
  return ['secret', 'secretlist'].some((meant) => distance(name, meant) <= MAX_TYPOS);
}

/**
 * Whether a kind or a resource name, such as `Secrt`, `sec`, `secret/db` or a template, may stand for Secret. A definition
 * is stored before any cluster has said what its kinds are, so only the spelling can tell.
 */
function mayMeanSecret(kind: Json | undefined, apiVersion?: Json): boolean {
  if (typeof kind !== 'string') return false;
  if (kind.includes('{{')) return true;
  if (typeof apiVersion === 'string' && isCustomGroup(splitApiVersion(apiVersion).group)) return false;
  // The type may stand before a name or after a version, and may end in its group.
  const [type = '', afterSlash = ''] = kind
    .trim()
    .toLowerCase()
    .split(/[/\s]+/);
  const [name = '', ...group] = (/^(?:core|v\d\w*)$/.test(type) ? afterSlash : type).split('.');
  return !isCustomGroup(group.join('.')) && isMisspeltSecret(name);
}

/** Lists the fields that a Secret cannot have. Its values end up in one when a key is misspelt or indented too far. */
function listUnknownFields(secret: JsonObject): FieldPath[] {
  const listUnknown = (mapping: Json | undefined, known: readonly string[]): string[] =>
    Object.entries(isJsonObject(mapping) ? mapping : {})
      .filter(([field, value]) => !known.includes(field) && !field.startsWith('$') && listScalars(value).length > 0)
      .map(([field]) => field);
  return [
    ...listUnknown(secret, SECRET_FIELDS).map((field) => [field]),
    ...listUnknown(secret.metadata, METADATA_FIELDS).map((field) => ['metadata', field]),
  ];
}

function hasOwnValues(secret: JsonObject): boolean {
  const annotations = isJsonObject(secret.metadata) ? secret.metadata.annotations : undefined;
  return listOwnValues(secret).length > 0 || (isJsonObject(annotations) && Boolean(annotations[LAST_APPLIED]));
}

/** Whether a manifest of another kind, or an item of its list, has what were probably meant as a Secret's values. */
function resemblesSecret(manifest: JsonObject): boolean {
  const { kind, apiVersion, stringData, items } = manifest;
  if (typeof kind !== 'string') return false;
  if (listScalars(stringData).length > 0) return true;
  if (mayMeanSecret(kind, apiVersion) && listOwnValues(manifest).length > 0) return true;
  // The items of a typed list need not name their kind.
  const unnamed = Array.isArray(items) ? items.filter(isJsonObject).filter((item) => !item.kind) : [];
  return unnamed.some((item) => resemblesSecret({ apiVersion: apiVersion ?? '', ...item, kind }));
}

/** Finds the values in a whole Secret, or in a patch of one. A null removes a key, and so is not a value. */
function checkSecret(secret: JsonObject, path: FieldPath): FieldError[] {
  const unknown = listUnknownFields(secret);
  if (unknown.length > 0) {
    const message = 'is an unknown field of a Secret, and may hold its values';
    return unknown.map((field) => ({ path: [...path, ...field], message }));
  }
  return hasOwnValues(secret) || hasSecretValues(secret.metadata) ? [{ path, message: HAS_VALUES }] : [];
}

/** Returns what one operation of a JSON patch sets, as a merge patch would say it. */
function nestOperation(operation: Json): Json {
  if (!isJsonObject(operation) || typeof operation.path !== 'string') return operation;
  const keys = operation.path.split('/').slice(1);
  return keys.reduceRight<Json>((value, key) => ({ [key.replaceAll('~1', '/')]: value }), operation.value ?? null);
}

/**
 * Whether a patch sets `stringData` at any depth. It may reach into a Secret that is embedded in its target, without
 * repeating that Secret's `kind`.
 */
function setsStringData(value: Json | undefined): boolean {
  if (typeof value !== 'object' || value === null) return false;
  const sets = ([field, part]: [string, Json]): boolean =>
    field === 'stringData' ? listScalars(part).length > 0 : setsStringData(part);
  return Object.entries(value).some(sets);
}

function checkPatch(text: string, { kind, apiVersion, resource }: JsonObject, path: FieldPath): FieldError[] {
  const targetIsSecret = refersToSecret(kind, apiVersion) || refersToSecret(resource);
  const mayBeSecret = targetIsSecret || mayMeanSecret(kind, apiVersion) || mayMeanSecret(resource);
  let patch: Json;
  try {
    patch = readYamlValue('patch', text, { allowTemplates: true });
  } catch {
    // A template may parse only once it is rendered, so it is judged by its words.
    const namesValues = (mayBeSecret ? /data\b|last-applied-configuration/i : /\bstringData\b/).test(text);
    return namesValues || hasSecretValues(text) ? [{ path, message: HAS_VALUES }] : [];
  }
  const changes = Array.isArray(patch) ? patch.map(nestOperation) : [patch];
  if (targetIsSecret) return changes.filter(isJsonObject).flatMap((change) => checkSecret(change, path));
  const setsValues = mayBeSecret && changes.filter(isJsonObject).some(hasOwnValues);
  return setsValues || hasSecretValues(changes) || setsStringData(changes) ? [{ path, message: HAS_VALUES }] : [];
}

/** Searches any part of a document, including manifests that are embedded in strings. */
function checkValue(value: Json | undefined, path: FieldPath): FieldError[] {
  if (typeof value === 'string') return hasSecretValues(value) ? [{ path, message: HAS_VALUES }] : [];
  if (Array.isArray(value)) return value.flatMap((item, index) => checkValue(item, [...path, index]));
  if (!isJsonObject(value)) return [];
  const isSecret = refersToSecret(value.kind, value.apiVersion);
  // A selector, a patch or a reference also has `kind: Secret`, but no manifest's fields.
  if (isSecret && (isJsonObject(value.metadata) || listOwnValues(value).length > 0)) return checkSecret(value, path);
  const named = addKindToListedSecrets(value);
  if (resemblesSecret(named)) return [{ path, message: RESEMBLES }];
  return Object.entries(named).flatMap(([field, part]) =>
    field === 'patch' && typeof part === 'string'
      ? checkPatch(part, value, [...path, field])
      : checkValue(part, [...path, field]),
  );
}

/** Finds each place in a document that holds a Secret's values, or may. No fault quotes a value. */
export function findInlineSecrets(document: JsonObject): FieldError[] {
  return checkValue(document, []);
}

/** Whether a definition has a script that rewrites Secrets. A value in it cannot be told from the rest of the script. */
export function transformsSecrets({ spec, writes }: Definition): boolean {
  if (writes?.type !== 'Action' || writes.operation.verb !== 'TransformMatches') return false;
  return spec.resourceSelectors.some(({ group, kind }) => mayMeanSecret(kind, `${group ?? ''}/`));
}

function explainInlineSecrets(document: JsonObject, origin: Origin, harm: string): MoonsieveError | undefined {
  const faults = findInlineSecrets(document).map(({ path, message }) => ({ path, message: `${message}, ${harm}` }));
  return faults.length > 0 ? createInvalidError(faults, origin) : undefined;
}

/** Returns the refusal to submit the document without a key, if it needs one. */
export function explainMissingKey(document: JsonObject, origin: Origin): MoonsieveError | undefined {
  const advice = `give submit and the workers --secret-key-file (secretKey in the library), ${USE_SOURCE}`;
  return explainInlineSecrets(document, origin, `which Redis may store only encrypted: ${advice}`);
}

/** Throws Invalid if a custom resource holds a Secret's values. No key would keep them from those who can read it. */
export function guardCustomResource(document: JsonObject): void {
  const harm = `which a custom resource keeps in etcd in the clear: ${USE_SOURCE}`;
  const refusal = explainInlineSecrets(document, NO_ORIGIN, harm);
  if (refusal) throw refusal;
}
