import { z } from 'zod';
import { holdsRoundedNumber, isJsonObject, type Json, ROUNDED } from '../json.ts';
import type { KubeObject } from '../object.ts';
import { LAST_APPLIED } from '../secrets.ts';

const USE_MAPPINGS = "holds a Secret's values, which would be stored in Redis: use secretMappings";

const text = z.string().min(1, 'cannot be empty');
const strings = z.record(z.string(), z.string()).nullish();

/** The bounds in a CRD's schema are floating-point to the server too, so they lose nothing. */
export function keepsItsDigits(object: { kind: string }): boolean {
  return object.kind === 'CustomResourceDefinition' || !holdsRoundedNumber(object);
}

/** An object to apply. The API server checks the rest of it. */
export const manifestSchema = z
  .looseObject({
    apiVersion: text,
    kind: text.refine((kind) => kind !== 'List', 'is List: give its items instead'),
    metadata: z.looseObject({ name: text, namespace: z.string().nullish(), labels: strings, annotations: strings }),
  })
  .refine(keepsItsDigits, ROUNDED)
  .transform((object) => JSON.parse(JSON.stringify(object)) as KubeObject);

/** A null removes a key, and so is no value. */
function isFilled(value: Json | undefined): boolean {
  return isJsonObject(value) ? Object.values(value).some(isFilled) : value !== undefined && value !== null;
}

function holdsValues(secret: Json | undefined): boolean {
  if (!isJsonObject(secret)) return false;
  const { data, stringData, metadata } = secret;
  const annotations = isJsonObject(metadata) && metadata.annotations;
  return [data, stringData, isJsonObject(annotations) ? annotations[LAST_APPLIED] : null].some(isFilled);
}

/** Wider than what a server takes for a Secret, since a definition with a misspelt one is stored all the same. */
export function meansSecret(resource: unknown, apiVersion: unknown = ''): boolean {
  return /^secrets?(?:[./ ](?:core|v\d\w*)?)*$/i.test(`${String(resource)} ${String(apiVersion)}`);
}

/** Also looks into a List. */
export function holdsSecret(object: unknown): boolean {
  if (!isJsonObject(object)) return false;
  if (meansSecret(object.kind, object.apiVersion)) return holdsValues(object);
  return Array.isArray(object.items) && object.items.some(holdsSecret);
}

function operationHoldsValues(operation: Json): boolean {
  if (!isJsonObject(operation) || typeof operation.path !== 'string') return false;
  const keys = operation.path.split('/').slice(1);
  const unescaped = keys.map((key) => key.replaceAll('~1', '/'));
  return holdsValues(unescaped.reduceRight<Json>((value, key) => ({ [key]: value }), operation.value ?? null));
}

/** Only workers parse a patch that is YAML or a template, so here it is judged by its words. */
export function patchHoldsValues(patch: string): boolean {
  let parsed: Json;
  try {
    parsed = JSON.parse(patch) as Json;
  } catch {
    return /\b(?:data|stringData|last-applied-configuration)\b/.test(patch);
  }
  return Array.isArray(parsed) ? parsed.some(operationHoldsValues) : holdsValues(parsed);
}

export const inlineManifestSchema = manifestSchema.refine((object) => !holdsSecret(object), USE_MAPPINGS);

export const patchTextSchema = z.string('must be a string of JSON or YAML: write `patch: |`').min(1, 'cannot be empty');

/** Hive's SyncObjectPatch. */
export const patchSchema = z
  .strictObject({
    apiVersion: text,
    kind: text,
    name: text,
    namespace: z.string().optional(),
    patch: patchTextSchema,
    patchType: z.enum(['strategic', 'merge', 'json', '']).optional(),
    // Hive declares it, and never reads it.
    applyMode: z.enum(['ApplyOnce', 'AlwaysApply']).optional(),
  })
  .refine((it) => !(meansSecret(it.kind, it.apiVersion) && patchHoldsValues(it.patch)), {
    path: ['patch'],
    error: USE_MAPPINGS,
  });
