import { z } from 'zod';
import { clusterIdSchema } from '../cluster.ts';
import { labelSelectorSchema, type Requirement, selectorStringSchema } from '../labels.ts';
import type { Origin, Script } from '../origin.ts';
import type { SelectionSpec } from '../selection.ts';
import type { Writes } from '../writes.ts';
import { namespaceSchema } from './resource-selector.ts';
import { ignored } from './unread-fields.ts';

export const nameSchema = z.string().regex(/^[^/\p{Cc}\p{Cs}]{1,253}$/u, {
  error: ({ input }) => `${JSON.stringify(input)} is not a name: use 1 to 253 characters, without '/'`,
});

/** What every document kind shares. The fields that a server adds are allowed, so that `kubectl get` output loads. */
export const envelopeSchema = z.strictObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.strictObject({
    name: nameSchema,
    namespace: namespaceSchema.optional(),
    labels: z.record(z.string(), z.string()).optional(),
    annotations: z.record(z.string(), z.string()).optional(),
    creationTimestamp: ignored,
    deletionGracePeriodSeconds: ignored,
    deletionTimestamp: ignored,
    finalizers: ignored,
    generateName: ignored,
    generation: ignored,
    managedFields: ignored,
    ownerReferences: ignored,
    resourceVersion: ignored,
    selfLink: ignored,
    uid: ignored,
  }),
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

/** What a document's `spec` says. */
export interface Content {
  /** For a definition that writes, what it reads first. It may then have no selectors. */
  spec: SelectionSpec;
  writes?: Writes;
  /** A Cleaner's, for its tests. Only `writes` ever reaches a cluster. */
  transform?: Script;
  clusters?: string[];
  /** Empty for every registered cluster, and absent for none. */
  clusterSelector?: Requirement[];
  intervalMs?: number;
  watch?: boolean;
}

/** Validates the `spec` of one document kind, and throws Invalid. Paths given to `origin` start with `spec`. */
export type SpecReader = (
  spec: Record<string, unknown>,
  origin: Origin,
  metadata: Metadata,
  status?: unknown,
) => Content;
