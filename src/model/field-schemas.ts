import { z } from 'zod';

// These schemas check the fields that several kinds of definition and several flags share: names, namespaces, API
// types, metadata and durations.

/** Returns the schema of a string that matches `pattern`. Its error says that the value is not `what`. */
export function createPatternSchema(pattern: RegExp, what: string): z.ZodString {
  return z.string().regex(pattern, { error: ({ input }) => `${JSON.stringify(input)} is not ${what}` });
}

export const namespaceSchema = createPatternSchema(
  /^(?:[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?)?$/,
  "a namespace: use at most 63 lower-case letters, digits or '-'",
);

export const groupVersionKindFields = {
  group: createPatternSchema(
    /^(?:[a-z0-9][-a-z0-9.]{0,252})?$/,
    'an API group such as apps, or "" for the core group',
  ).default(''),
  version: createPatternSchema(
    /^[a-z0-9][-a-z0-9]{0,62}$/,
    'an API version such as v1: the group has a field of its own',
  ),
  kind: createPatternSchema(/^[A-Za-z][-A-Za-z0-9]{0,62}$/, 'a kind such as Deployment'),
};

export const nameSchema = z.string().regex(/^[^/\p{Cc}\p{Cs}]{1,253}$/u, {
  error: ({ input }) => `${JSON.stringify(input)} is not a name: use 1 to 253 characters, without '/'`,
});

const setByServer = z.unknown().optional();

/**
 * Checks the metadata of a definition. The fields that a server adds are allowed, so that `kubectl get` output loads.
 */
export const metadataSchema = z.strictObject({
  name: nameSchema,
  namespace: namespaceSchema.optional(),
  labels: z.record(z.string(), z.string()).optional(),
  annotations: z.record(z.string(), z.string()).optional(),
  creationTimestamp: setByServer,
  deletionGracePeriodSeconds: setByServer,
  deletionTimestamp: setByServer,
  finalizers: setByServer,
  generateName: setByServer,
  generation: setByServer,
  managedFields: setByServer,
  ownerReferences: setByServer,
  resourceVersion: setByServer,
  selfLink: setByServer,
  uid: setByServer,
});

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const DURATION_PART = /(\d+(?:\.\d+)?)(ms|s|m|h)/g;
/** Node's timers fire at once beyond 2^31 ms. */
const MAX_DURATION_MS = 24 * 24 * 3_600_000;

/** Reads a Go duration such as `90s` or `1h30m` as milliseconds. */
export const durationSchema = z
  .string()
  .regex(new RegExp(`^(?:${DURATION_PART.source})+$`), {
    error: ({ input }) => `${JSON.stringify(input)} is not a duration such as 500ms, 30s, 5m or 1h30m`,
  })
  .transform((text) =>
    Math.round(
      [...text.matchAll(DURATION_PART)].reduce((sum, [, n, unit = '']) => sum + Number(n) * (UNIT_MS[unit] ?? 0), 0),
    ),
  )
  .refine((ms) => ms > 0 && ms <= MAX_DURATION_MS, 'a duration is from 1ms to 576h');
