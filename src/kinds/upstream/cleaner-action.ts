import { z } from 'zod';
import { isJsonObject } from '../../model/json.ts';
import type { Origin } from '../../model/origin.ts';
import { createInvalidError, validate } from '../../model/validate.ts';
import { ignoredField, refuseField } from '../common-fields.ts';
import { recallOrigin, rememberOrigin } from '../document-origins.ts';

// This file converts k8s-cleaner's Cleaner into an Action, for `submit --as-action`.

export const NOT_A_CLEANER = 'is not a Cleaner, so --as-action would have no effect on it: submit it without that flag';

/**
 * The fields of a Cleaner. Those that are marked as ignored but copied are validated later, as the Action's fields of
 * the same paths.
 */
const specSchema = z.strictObject({
  action: z
    .enum(['Delete', 'Transform', 'Scan'])
    .refine((action) => action !== 'Scan', 'is Scan, which writes nothing: submit it without --as-action')
    .nullish(),
  resourcePolicySet: z.looseObject({}),
  transform: ignoredField,
  deleteOptions: ignoredField,
  blastRadiusLimit: ignoredField,
  allNamespaces: ignoredField,
  occurrenceThreshold: z.int().max(1, 'is not supported above 1: an Action selects only once').nullish(),
  notifications: refuseField('nobody would be told: follow moonsieve events instead'),
  rollback: refuseField('moonsieve keeps no copy of the objects, so there would be nothing to roll back to'),
  storeResourcePath: refuseField('moonsieve keeps no copy of the objects'),
  schedule: ignoredField,
  startingDeadlineSeconds: ignoredField,
});

/**
 * Returns the Action that does once what a Cleaner does on its schedule. `once` confirms that the schedule is to be
 * ignored. Throws Invalid for any other document, since whoever asked for an Action expects a write.
 */
export function convertCleanerToAction(
  document: unknown,
  once: boolean,
  origin: Origin = recallOrigin(document),
): unknown {
  const { apiVersion, kind, spec } = isJsonObject(document) ? document : {};
  if (
    !isJsonObject(document) ||
    kind !== 'Cleaner' ||
    !String(apiVersion as string).startsWith('apps.projectsveltos.io/')
  ) {
    throw createInvalidError([{ path: ['kind'], message: NOT_A_CLEANER }], origin);
  }
  const fields = validate(specSchema, spec, origin, ['spec']);
  const { action, resourcePolicySet, transform, deleteOptions, blastRadiusLimit, allNamespaces } = fields;
  if (fields.schedule && !once) {
    const message =
      'would be ignored, and the Cleaner would write at once: confirm that with --once, or with once: true';
    throw createInvalidError([{ path: ['spec', 'schedule'], message }], origin);
  }
  const transforms = action === 'Transform';
  const converted = {
    ...document,
    apiVersion: 'moonsieve.dev/v1',
    kind: 'Action',
    spec: {
      actionType: transforms ? 'Update' : 'Delete',
      resourcePolicySet,
      transform: transform || undefined,
      deleteOptions: transforms ? undefined : deleteOptions,
      blastRadiusLimit,
      allNamespaces,
    },
  };
  rememberOrigin(converted, origin);
  return converted;
}
