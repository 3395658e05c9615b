import { z } from 'zod';
import type { ActionWrites } from '../../model/action.ts';
import type { Origin } from '../../model/origin.ts';
import { createInvalidError, validate } from '../../model/validate.ts';
import type { DocumentMetadata } from '../common-fields.ts';
import { readTenantUser } from '../common-fields.ts';

// This file reads the user and groups that an Action asks to impersonate, from Open Cluster Management's annotations.

const USER = 'acm.io/user-identity';
const GROUPS = 'acm.io/user-group';

const encodedSchema = z.base64('must be base64').transform((text) => Buffer.from(text, 'base64').toString());

/** A name must survive in an HTTP header unchanged. A server would take a blank one for no impersonation at all. */
const nameSchema = z.string().regex(/^[!-~](?:[ -~]*[!-~])?$/, {
  error: ({ input }) => `decodes to ${JSON.stringify(input)}, and a name is printable ASCII with no space at its ends`,
});

const annotationsSchema = z.object({
  [USER]: encodedSchema.pipe(nameSchema),
  [GROUPS]: encodedSchema
    .transform((text) => (text === '' ? [] : text.split(',')))
    .pipe(z.array(nameSchema))
    .default([]),
});

/**
 * Returns the identity in an Action's annotations, if any. A malformed one is refused, since ignoring it would run the
 * Action with the worker's own rights.
 */
export function readIdentity(
  { annotations = {}, labels = {} }: DocumentMetadata,
  origin: Origin,
): ActionWrites['identity'] {
  if (annotations[USER] === undefined && annotations[GROUPS] === undefined) return undefined;
  const path = ['metadata', 'annotations'];
  const { [USER]: user, [GROUPS]: groups } = validate(annotationsSchema, annotations, origin, path);
  if (readTenantUser(labels, origin)) {
    throw createInvalidError(
      [{ path: [...path, USER], message: "cannot be combined with a tenant's labels: keep one" }],
      origin,
    );
  }
  // The API server puts every impersonated user in system:authenticated by itself. Open Cluster Management renames
  // `icp:` groups in the same way.
  const named = groups.filter((it) => it !== 'system:authenticated').map((it) => it.replace(/^icp:[^:]*:/, 'mcm::'));
  return { user, groups: [...new Set(named)].sort() };
}

/**
 * Throws Invalid if a document has these annotations. Other kinds that write call this, since they would otherwise
 * ignore the identity and write with the worker's rights.
 */
export function refuseIdentity({ annotations = {} }: DocumentMetadata, origin: Origin): void {
  const annotation = [USER, GROUPS].find((name) => name in annotations);
  const message = "applies only to an Action: use a tenant's labels";
  if (annotation) throw createInvalidError([{ path: ['metadata', 'annotations', annotation], message }], origin);
}
