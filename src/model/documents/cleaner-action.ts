import { z } from 'zod';
import { isJsonObject } from '../json.ts';
import { NO_ORIGIN, type Origin } from '../origin.ts';
import { validate } from '../validate.ts';
import { ignored, unsupported } from './unread-fields.ts';

/** The fields that are passed on are checked as the Action's, where they have the same paths. */
const specSchema = z.strictObject({
  action: z
    .enum(['Delete', 'Transform', 'Scan'])
    .refine((action) => action !== 'Scan', 'is Scan, which writes nothing: submit it without --as-action')
    .nullish(),
  resourcePolicySet: z.looseObject({}),
  transform: ignored,
  deleteOptions: ignored,
  blastRadiusLimit: ignored,
  occurrenceThreshold: z.int().max(1, 'is not supported above 1: an Action selects only once').nullish(),
  notifications: unsupported('nobody would be told: follow moonsieve events instead'),
  rollback: unsupported('moonsieve keeps no copy of the objects, so there would be nothing to roll back to'),
  storeResourcePath: unsupported('moonsieve keeps no copy of the objects'),
  schedule: ignored,
  startingDeadlineSeconds: ignored,
});

/** The Action that does once what a Cleaner does on its schedule. Any other document is returned as it is. */
export function cleanerAsAction(document: unknown, origin: Origin = NO_ORIGIN): unknown {
  if (!isJsonObject(document) || document.kind !== 'Cleaner') return document;
  if (typeof document.apiVersion !== 'string' || !document.apiVersion.startsWith('apps.projectsveltos.io/'))
    return document;
  const { action, resourcePolicySet, transform, deleteOptions, blastRadiusLimit } = validate(
    specSchema,
    document.spec,
    origin,
    ['spec'],
  );
  const transforms = action === 'Transform';
  return {
    ...document,
    apiVersion: 'moonsieve.dev/v1',
    kind: 'Action',
    spec: {
      actionType: transforms ? 'Update' : 'Delete',
      resourcePolicySet,
      transform: transform || undefined,
      deleteOptions: transforms ? undefined : deleteOptions,
      blastRadiusLimit,
    },
  };
}
