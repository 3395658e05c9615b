import { z } from 'zod';
import { clusterIdSchema } from '../model/cluster.ts';
import type { DefinitionContent } from '../model/definition.ts';
import { metadataSchema } from '../model/field-schemas.ts';
import { labelSelectorSchema, selectorStringSchema } from '../model/label-schemas.ts';
import { type Labels } from '../model/labels.ts';
import type { Origin } from '../model/origin.ts';
import { createInvalidError } from '../model/validate.ts';

// These are the fields that the documents of all kinds share, and the pieces from which their schemas are built.

/** The schema of another project's field that does not affect which objects are selected, and so may hold anything. */
export const ignoredField = z.unknown().optional();

const isUnset = (value: unknown): boolean => !value || (Array.isArray(value) && value.length === 0);

/**
 * Returns the schema of another project's field that moonsieve cannot honour, and that would change the answer. It
 * accepts only the empty default that a server fills in.
 */
export function refuseField(why: string): z.ZodOptional<z.ZodUnknown> {
  return z.unknown().refine(isUnset, `is not supported: ${why}`).optional();
}

/** The fields that every type of document has. */
export const envelopeSchema = z.strictObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: metadataSchema,
  spec: z.looseObject({}),
  status: ignoredField,
});

export type DocumentMetadata = z.output<typeof envelopeSchema>['metadata'];

/** The fields of a `spec` that say on which clusters it runs. */
export const targetFields = {
  clusters: z.array(clusterIdSchema).optional(),
  clusterSelector: z
    .union([selectorStringSchema, labelSelectorSchema], 'must be a string or a LabelSelector')
    .optional(),
};

/** Validates the `spec` of one document kind, and throws Invalid. Paths given to `origin` start with `spec`. */
export type SpecReader = (
  spec: Record<string, unknown>,
  origin: Origin,
  metadata: DocumentMetadata,
  status?: unknown,
) => DefinitionContent;

const NAME_LABEL = 'projectsveltos.io/serviceaccount-name';
const NAMESPACE_LABEL = 'projectsveltos.io/serviceaccount-namespace';

export const TENANT_LABELS = [NAME_LABEL, NAMESPACE_LABEL];

/**
 * Returns the user that a definition's requests impersonate, by Sveltos' mapping of a tenant to a service account. One
 * label without the other is refused, since ignoring it would run the definition with the worker's own rights.
 */
export function readTenantUser(labels: Labels, origin: Origin): string | undefined {
  if (labels[NAME_LABEL] === undefined && labels[NAMESPACE_LABEL] === undefined) return undefined;
  const faults = TENANT_LABELS.filter((label) => !/^[a-z0-9][-a-z0-9.]{0,252}$/.test(labels[label] ?? '')).map(
    (label) => ({
      path: ['metadata', 'labels', label],
      message: 'a tenant needs both the name and the namespace of a service account, in lower case',
    }),
  );
  if (faults.length > 0) throw createInvalidError(faults, origin);
  return `system:serviceaccount:projectsveltos:${labels[NAMESPACE_LABEL]}--${labels[NAME_LABEL]}`;
}
