import { z } from 'zod';
import { isJsonObject } from './json.ts';
import type { Origin } from './origin.ts';
import { validate } from './validate.ts';

// Reads and sets the annotation by which a definition chooses the `fieldValidation` of its writes, as `kubectl
// --validate` does.

/** The setting is an annotation, so that upstream kinds can carry it too, and so that it changes no hash. */
const ANNOTATION = 'moonsieve.dev/field-validation';

/** Under `strict` the API server refuses a write that has an unknown field. Under `warn` it drops the field. */
export const fieldValidationSchema = z.enum(['strict', 'warn']);

export type FieldValidation = z.output<typeof fieldValidationSchema>;

export function readFieldValidation(annotations: Record<string, string>, origin: Origin): FieldValidation | undefined {
  const path = ['metadata', 'annotations', ANNOTATION];
  return validate(fieldValidationSchema.optional(), annotations[ANNOTATION], origin, path);
}

/** Returns the document with the annotation. One that is malformed is returned as it is, for its parser to refuse. */
export function setFieldValidation(document: unknown, fieldValidation: FieldValidation | undefined): unknown {
  if (!fieldValidation || !isJsonObject(document) || !isJsonObject(document.metadata)) return document;
  const annotations = document.metadata.annotations ?? {};
  if (!isJsonObject(annotations)) return document;
  const metadata = { ...document.metadata, annotations: { ...annotations, [ANNOTATION]: fieldValidation } };
  return { ...document, metadata };
}
