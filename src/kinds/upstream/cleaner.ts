import { z } from 'zod';
import { selectorStringSchema } from '../../model/labels.ts';
import { type FieldPath, type Origin, scriptAt } from '../../model/origin.ts';
import type { SelectionSpec, Selector } from '../../model/selection.ts';
import { validate } from '../../model/validate.ts';
import type { SpecReader } from '../envelope.ts';
import { selectorFields, selectorOf } from '../selection/resource-selector.ts';
import { ignored, unsupported } from '../unread-fields.ts';

const NO_METRICS = 'moonsieve does not query Prometheus, so the script would have no `metrics`';

const selectorSchema = z.strictObject({
  ...selectorFields,
  namespaceSelector: selectorStringSchema.optional(),
  evaluate: z.string().optional(),
  // These two are not k8s-cleaner's. They tell the guard that a write is meant to be this wide.
  all: z.boolean().optional(),
  optional: z.boolean().optional(),
  excludeDeleted: z.boolean().default(true),
  includeEvents: unsupported("moonsieve does not fetch an object's Events, so the script would have no `events`"),
  logSource: unsupported('moonsieve does not fetch logs, so the script would have no `logs`'),
  metricSource: unsupported(NO_METRICS),
  metricQueries: unsupported(NO_METRICS),
});

export const policySetSchema = z.strictObject({
  resourceSelectors: z.array(selectorSchema).min(1, 'needs at least one selector'),
  aggregatedSelection: z.string().optional(),
});

export const cleanerSpecSchema = z.strictObject({
  resourcePolicySet: policySetSchema,
  occurrenceThreshold: z
    .int()
    .max(1, 'is not supported above 1: moonsieve would report an object on the first run that it matches')
    .optional(),
  action: ignored,
  allNamespaces: ignored,
  blastRadiusLimit: ignored,
  deleteOptions: ignored,
  notifications: ignored,
  rollback: ignored,
  schedule: ignored,
  startingDeadlineSeconds: ignored,
  storeResourcePath: ignored,
  transform: z.string().optional(),
});

function cleanerSelector(fields: z.output<typeof selectorSchema>, path: FieldPath, origin: Origin): Selector {
  return {
    ...selectorOf(
      { ...fields, optional: fields.optional ?? true, includeDeletingResources: !fields.excludeDeleted },
      path,
      origin,
    ),
    namespaceLabels: fields.namespaceSelector?.length ? fields.namespaceSelector : undefined,
  };
}

/** The selection that stands at `spec.resourcePolicySet`. */
export function policySetOf(
  { resourceSelectors, aggregatedSelection }: z.output<typeof policySetSchema>,
  origin: Origin,
): SelectionSpec {
  const path = ['spec', 'resourcePolicySet'];
  return {
    upstream: 'Cleaner',
    resourceSelectors: resourceSelectors.map((selector, index) =>
      cleanerSelector(selector, [...path, 'resourceSelectors', index], origin),
    ),
    aggregatedSelection: scriptAt(aggregatedSelection, [...path, 'aggregatedSelection'], origin),
  };
}

/** k8s-cleaner's Cleaner, as the selection that it makes. It never writes. */
export const readCleaner: SpecReader = (value, origin) => {
  const { resourcePolicySet, transform } = validate(cleanerSpecSchema, value, origin, ['spec']);
  return {
    spec: policySetOf(resourcePolicySet, origin),
    transform: scriptAt(transform, ['spec', 'transform'], origin),
  };
};
