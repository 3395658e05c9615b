import { z } from 'zod';
import { isJsonObject, type Json } from '../json.ts';
import { isSecret, LAST_APPLIED } from '../masking.ts';
import type { KubeObject } from '../object.ts';

const USE_MAPPINGS = "holds a Secret's values, which would be stored in Redis: use secretMappings";

const text = z.string().min(1, 'cannot be empty');
const strings = z.record(z.string(), z.string()).nullish();

/** An object to apply. The API server checks the rest of it. */
export const manifestSchema = z
  .looseObject({
    apiVersion: text,
    kind: text,
    metadata: z.looseObject({ name: text, namespace: z.string().nullish(), labels: strings, annotations: strings }),
  })
  .transform((object) => JSON.parse(JSON.stringify(object)) as KubeObject);

/** A null removes a key, and so is no value. */
function isFilled(value: Json | undefined): boolean {
  return isJsonObject(value) ? Object.values(value).some(isFilled) : value !== undefined && value !== null;
}

export function holdsValues(secret: Json | undefined): boolean {
  if (!isJsonObject(secret)) return false;
  const { data, stringData, metadata } = secret;
  const annotations = isJsonObject(metadata) && metadata.annotations;
  return [data, stringData, isJsonObject(annotations) ? annotations[LAST_APPLIED] : null].some(isFilled);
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

export const inlineManifestSchema = manifestSchema.refine(
  (object) => !(isSecret(object) && holdsValues(object)),
  USE_MAPPINGS,
);

/** Hive's SyncObjectPatch. */
export const patchSchema = z
  .strictObject({
    apiVersion: text,
    kind: text,
    name: text,
    namespace: z.string().optional(),
    patch: text,
    patchType: z.enum(['strategic', 'merge', 'json', '']).optional(),
    // Hive declares it, and never reads it.
    applyMode: z.enum(['ApplyOnce', 'AlwaysApply']).optional(),
  })
  .refine((it) => !(isSecret(it) && patchHoldsValues(it.patch)), { path: ['patch'], error: USE_MAPPINGS });
