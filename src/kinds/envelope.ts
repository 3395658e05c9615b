import { z } from 'zod';
import { clusterIdSchema } from '../model/cluster.ts';
import type { DefinitionContent } from '../model/definition.ts';
import { labelSelectorSchema, selectorStringSchema } from '../model/labels.ts';
import { metadataSchema } from '../model/object-schemas.ts';
import type { Origin } from '../model/origin.ts';
import { ignored } from './unread-fields.ts';

/** The fields that every type of document has. */
export const envelopeSchema = z.strictObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: metadataSchema,
  spec: z.looseObject({}),
  status: ignored,
});

export type Metadata = z.output<typeof envelopeSchema>['metadata'];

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
  metadata: Metadata,
  status?: unknown,
) => DefinitionContent;
