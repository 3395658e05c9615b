import { z } from 'zod';
import { hasRoundedNumber, isJsonObject, type Json, type JsonObject, ROUNDED_NUMBER_MESSAGE } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { FieldPath, Origin } from '../model/origin.ts';
import { validate } from '../model/validate.ts';

// This file validates the Kubernetes manifests and patches that a definition carries, or that a set reads from a
// ConfigMap or Secret.

const text = z.string().min(1, 'cannot be empty');
const strings = z.record(z.string(), z.string()).nullish();

/**
 * Whether an object has no whole number so large that JavaScript would round it. A CRD is exempt, because the server
 * reads the bounds in its schema as floating-point numbers too.
 */
export function hasExactNumbers(object: { kind: string }): boolean {
  return object.kind === 'CustomResourceDefinition' || !hasRoundedNumber(object);
}

/** Checks only what identifies an object. The API server checks the rest. */
const manifestSchema = z
  .looseObject({
    apiVersion: text,
    kind: text,
    metadata: z.looseObject({ name: text, namespace: z.string().nullish(), labels: strings, annotations: strings }),
  })
  .refine(hasExactNumbers, ROUNDED_NUMBER_MESSAGE)
  .transform((object) => JSON.parse(JSON.stringify(object)) as KubeObject);

/** Checks one item of a set's `resources`, which is an object or a List. `validateManifests` checks the rest. */
export const resourceSchema = z.looseObject({ apiVersion: text, kind: text });

const listSchema = z.object({
  apiVersion: text,
  kind: text,
  metadata: z
    .object({ continue: z.string().max(0, 'says that this is one page of a longer list').nullish() })
    .nullish(),
  items: z.array(z.looseObject({})),
});

/** Whether a manifest is a List. A custom kind may end in List too, but its objects have a name. */
export function isList({ kind, metadata }: Record<string, unknown>): boolean {
  const hasName = isJsonObject(metadata) && Boolean(metadata.name);
  return kind === 'List' || (typeof kind === 'string' && kind.endsWith('List') && !hasName);
}

/** An object to apply, and where it stands in its document. */
export interface Manifest {
  object: KubeObject;
  path: FieldPath;
}

/** Validates an object, or each item of a List. The items of a typed list, such as a RoleList, need not name their kind. */
export function validateManifests(value: unknown, origin: Origin, path: FieldPath = []): Manifest[] {
  if (!isJsonObject(value) || !isList(value)) return [{ object: validate(manifestSchema, value, origin, path), path }];
  const { apiVersion, kind, items } = validate(listSchema, value, origin, path);
  const implied = kind === 'List' ? {} : { apiVersion, kind: kind.slice(0, -'List'.length) };
  return items.flatMap((item, index) => validateManifests({ ...implied, ...item }, origin, [...path, 'items', index]));
}

function fillBlankValues(object: JsonObject, field: 'labels' | 'annotations'): JsonObject {
  const { metadata } = object;
  if (!isJsonObject(metadata) || !isJsonObject(metadata[field])) return object;
  const entries = Object.entries(metadata[field]).map(([key, value]) => [key, value ?? '']);
  return { ...object, metadata: { ...metadata, [field]: Object.fromEntries(entries) as JsonObject } };
}

/** kubectl reads a label or an annotation without a value as an empty string. This does so for an object or a List. */
export function fillBlankMetadata(value: Json): Json {
  if (!isJsonObject(value)) return value;
  if (isList(value) && Array.isArray(value.items)) return { ...value, items: value.items.map(fillBlankMetadata) };
  return fillBlankValues(fillBlankValues(value, 'labels'), 'annotations');
}

/** Fills the blanks in a set's annotations and resources. Its own labels name a tenant, so a blank one stays a fault. */
export function fillBlankSetMetadata(document: JsonObject): JsonObject {
  const { spec } = document;
  if (!isJsonObject(spec)) return document;
  const resources = Array.isArray(spec.resources) && { resources: spec.resources.map(fillBlankMetadata) };
  return { ...fillBlankValues(document, 'annotations'), spec: { ...spec, ...resources } };
}

export const patchTextSchema = z.string('must be a string of JSON or YAML: write `patch: |`').min(1, 'cannot be empty');

/** One item of a set's `patches`, which is Hive's SyncObjectPatch. */
export const patchSchema = z.strictObject({
  apiVersion: text,
  kind: text,
  name: text,
  namespace: z.string().optional(),
  patch: patchTextSchema,
  patchType: z.enum(['strategic', 'merge', 'json', '']).optional(),
  // Hive's CRD has no such field, so its API server drops it whatever it says.
  applyMode: z.string().optional(),
});
