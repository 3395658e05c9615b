import { z } from 'zod';
import type { ActionWrites } from '../../model/action.ts';
import type { Origin } from '../../model/origin.ts';
import { createInvalidError, validate } from '../../model/validate.ts';
import type { Metadata } from '../envelope.ts';
import { readTenantUser } from '../tenant.ts';

const USER = 'acm.io/user-identity';
const GROUPS = 'acm.io/user-group';

const encodedSchema = z.base64('must be base64').transform((text) => Buffer.from(text, 'base64').toString());

/** What an HTTP header carries unchanged. A server would take a blank one for no impersonation at all. */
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

/** Anything doubtful is refused, since ignoring it would run the Action with the worker's own rights. */
export function identityOf({ annotations = {}, labels = {} }: Metadata, origin: Origin): ActionWrites['identity'] {
  if (annotations[USER] === undefined && annotations[GROUPS] === undefined) return undefined;
  const path = ['metadata', 'annotations'];
  const { [USER]: user, [GROUPS]: groups } = validate(annotationsSchema, annotations, origin, path);
  if (readTenantUser(labels, origin)) {
    throw createInvalidError(
      [{ path: [...path, USER], message: "cannot be combined with a tenant's labels: keep one" }],
      origin,
    );
  }
  // The API server puts every impersonated user in system:authenticated. The renaming is upstream's.
  const named = groups.filter((it) => it !== 'system:authenticated').map((it) => it.replace(/^icp:[^:]*:/, 'mcm::'));
  return { user, groups: [...new Set(named)].sort() };
}

/** For the other kinds that write, which would otherwise do so with the worker's rights. */
export function refuseIdentity({ annotations = {} }: Metadata, origin: Origin): void {
  const claimed = [USER, GROUPS].find((name) => name in annotations);
  const message = "applies only to an Action: use a tenant's labels";
  if (claimed) throw createInvalidError([{ path: ['metadata', 'annotations', claimed], message }], origin);
}
