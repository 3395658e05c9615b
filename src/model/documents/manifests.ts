import { z } from 'zod';
import { holdsRoundedNumber, ROUNDED } from '../json.ts';
import type { KubeObject } from '../object.ts';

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

export const patchTextSchema = z.string('must be a string of JSON or YAML: write `patch: |`').min(1, 'cannot be empty');

/** Hive's SyncObjectPatch. */
export const patchSchema = z.strictObject({
  apiVersion: text,
  kind: text,
  name: text,
  namespace: z.string().optional(),
  patch: patchTextSchema,
  patchType: z.enum(['strategic', 'merge', 'json', '']).optional(),
  // Hive declares it, and never reads it.
  applyMode: z.enum(['ApplyOnce', 'AlwaysApply']).optional(),
});
