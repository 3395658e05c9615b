import { z } from 'zod';

// These schemas check the names by which a user points at Kubernetes objects.

/** Returns the schema of a string that matches `pattern`. Its error says that the value is not `what`. */
export function matchingText(pattern: RegExp, what: string): z.ZodString {
  return z.string().regex(pattern, { error: ({ input }) => `${JSON.stringify(input)} is not ${what}` });
}

export const namespaceSchema = matchingText(
  /^(?:[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?)?$/,
  "a namespace: use at most 63 lower-case letters, digits or '-'",
);

export const groupVersionKindFields = {
  group: matchingText(
    /^(?:[a-z0-9][-a-z0-9.]{0,252})?$/,
    'an API group such as apps, or "" for the core group',
  ).default(''),
  version: matchingText(/^[a-z0-9][-a-z0-9]{0,62}$/, 'an API version such as v1: the group has a field of its own'),
  kind: matchingText(/^[A-Za-z][-A-Za-z0-9]{0,62}$/, 'a kind such as Deployment'),
};

export const nameSchema = z.string().regex(/^[^/\p{Cc}\p{Cs}]{1,253}$/u, {
  error: ({ input }) => `${JSON.stringify(input)} is not a name: use 1 to 253 characters, without '/'`,
});

const setByServer = z.unknown().optional();

/** The metadata of a definition. The fields that a server adds are allowed, so that `kubectl get` output loads. */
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
