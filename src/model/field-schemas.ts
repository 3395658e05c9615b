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

/** These say which definition and cluster a result is of, in a file that `-o json` has printed. */
export const resultIdentityFields = {
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  cluster: z.object({
    name: z.string(),
    namespace: z.string().optional(),
    kind: z.enum(['SveltosCluster', 'Cluster']).optional(),
  }),
};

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

const DAY_MS = 86_400_000;
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: DAY_MS };

function createDurationSchema(units: string, examples: string): z.ZodType<number, string> {
  const part = new RegExp(`(\\d+(?:\\.\\d+)?)(${units})`, 'g');
  return createPatternSchema(new RegExp(`^(?:${part.source})+$`), `a duration such as ${examples}`).transform((text) =>
    Math.round([...text.matchAll(part)].reduce((sum, [, n, unit = '']) => sum + Number(n) * (UNIT_MS[unit] ?? 0), 0)),
  );
}

/** Reads a Go duration such as `90s` or `1h30m` as milliseconds. The limit is that of Node's timers, which is 2^31 ms. */
export const durationSchema = createDurationSchema('ms|s|m|h', '500ms, 30s, 5m or 1h30m').refine(
  (ms) => ms > 0 && ms <= 24 * DAY_MS,
  'a duration is from 1ms to 576h',
);

/** Reads a duration that no timer waits for, and that may also be given in days of 24 hours. */
export const longDurationSchema = createDurationSchema('ms|s|m|h|d', '30m, 12h or 7d').refine(
  (ms) => ms > 0 && ms <= 3650 * DAY_MS,
  'a duration is from 1ms to 3650d',
);
