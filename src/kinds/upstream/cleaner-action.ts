import { z } from 'zod';
import { prefixPlace } from '../../model/errors.ts';
import { isJsonObject } from '../../model/json.ts';
import type { Origin } from '../../model/origin.ts';
import { createInvalidError, type FieldError, validate } from '../../model/validate.ts';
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
  occurrenceThreshold: z.int().min(0).nullish(),
  notifications: z.array(z.unknown()).nullish(),
  rollback: refuseField('moonsieve keeps no copy of the objects, so there would be nothing to roll back to'),
  storeResourcePath: refuseField('moonsieve keeps no copy of the objects'),
  schedule: ignoredField,
  startingDeadlineSeconds: ignoredField,
});

type CleanerFields = z.output<typeof specSchema>;

export interface CleanerOptions {
  /** Confirms that the Cleaner is to run now and only once, whatever its schedule. */
  once?: boolean;
  /** The Action takes over the Cleaner's schedule. */
  scheduled?: boolean;
  onWarning?: (message: string) => void;
}

/** This is `* 0 * * *` and its like, which k8s-cleaner's examples use to mean "daily". */
const EVERY_MINUTE_OF_AN_HOUR = /^\s*(?:(?:CRON_)?TZ=\S+\s+)?\*\s+\d+\s/;

function findTimingFaults(
  { schedule, occurrenceThreshold }: CleanerFields,
  { once, scheduled }: CleanerOptions,
): FieldError[] {
  const refuse = (field: string, message: string): FieldError[] => [{ path: ['spec', field], message }];
  if (scheduled) {
    return (schedule ?? null) === null
      ? refuse('schedule', 'is required with --scheduled: add one, or run the Cleaner now with --once')
      : [];
  }
  if (schedule && !once) {
    const advice = 'keep it with --scheduled or scheduled: true, or confirm that with --once or once: true';
    return refuse('schedule', `would be ignored, and the Cleaner would write at once: ${advice}`);
  }
  return (occurrenceThreshold ?? 0) > 1
    ? refuse('occurrenceThreshold', 'is not supported above 1 in an Action that runs once: use --scheduled')
    : [];
}

/** A blank threshold is passed on, so that the Action refuses it as it would its own. */
function toScheduleFields({ schedule, startingDeadlineSeconds, occurrenceThreshold }: CleanerFields): object {
  const holdsBack = occurrenceThreshold === null || (occurrenceThreshold ?? 0) > 1;
  return { schedule, startingDeadlineSeconds, ...(holdsBack && { occurrenceThreshold }) };
}

/** Lists what the Action does otherwise than the Cleaner's author may expect. */
function listSurprises({ notifications, schedule }: CleanerFields, { scheduled }: CleanerOptions): FieldError[] {
  const surprises: FieldError[] = [];
  if (notifications?.length) {
    const message = "its notifications are not sent: its runs go to the operator's receivers, set by worker --notify";
    surprises.push({ path: ['spec', 'notifications'], message });
  }
  if (scheduled && typeof schedule === 'string' && EVERY_MINUTE_OF_AN_HOUR.test(schedule)) {
    const advice = `to run once in it, write "${schedule.replace('*', '0')}"`;
    surprises.push({ path: ['spec', 'schedule'], message: `"${schedule}" runs every minute of that hour: ${advice}` });
  }
  return surprises;
}

/**
 * Returns the Action that does what a Cleaner does, either once or on the Cleaner's schedule. Throws Invalid for any other
 * document, since whoever asked for an Action expects a write.
 */
export function convertCleanerToAction(
  document: unknown,
  options: CleanerOptions,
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
  const faults = findTimingFaults(fields, options);
  if (faults.length > 0) throw createInvalidError(faults, origin);
  const name = isJsonObject(document.metadata) && document.metadata.name;
  for (const { path, message } of listSurprises(fields, options)) {
    options.onWarning?.(prefixPlace(`Cleaner ${JSON.stringify(name)}: ${message}`, origin.field(path)));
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
      ...(options.scheduled && toScheduleFields(fields)),
    },
  };
  rememberOrigin(converted, origin);
  return converted;
}
