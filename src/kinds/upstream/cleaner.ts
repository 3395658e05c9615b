import { z } from 'zod';
import { selectorStringSchema } from '../../model/label-schemas.ts';
import { type FieldPath, type Origin, toScript } from '../../model/origin.ts';
import type { SelectionSpec, Selector } from '../../model/selection.ts';
import { validate } from '../../model/validate.ts';
import type { SpecReader } from '../common-fields.ts';
import { ignoredField, refuseField } from '../common-fields.ts';
import { normalizeSelector, selectorFields } from '../selection/resource-selector.ts';

// This file reads k8s-cleaner's Cleaner as a Selection, which reports what the Cleaner would act on.

const NO_METRICS = 'moonsieve does not query Prometheus, so the script would have no `metrics`';

const selectorSchema = z.strictObject({
  ...selectorFields,
  namespaceSelector: selectorStringSchema.optional(),
  evaluate: z.string().optional(),
  // These two are not k8s-cleaner's. They tell the guard that a write is meant to be this wide.
  all: z.boolean().optional(),
  optional: z.boolean().optional(),
  excludeDeleted: z.boolean().default(true),
  includeEvents: refuseField("moonsieve does not fetch an object's Events, so the script would have no `events`"),
  logSource: refuseField('moonsieve does not fetch logs, so the script would have no `logs`'),
  metricSource: refuseField(NO_METRICS),
  metricQueries: refuseField(NO_METRICS),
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
  action: ignoredField,
  allNamespaces: ignoredField,
  blastRadiusLimit: ignoredField,
  deleteOptions: ignoredField,
  notifications: ignoredField,
  rollback: ignoredField,
  schedule: ignoredField,
  startingDeadlineSeconds: ignoredField,
  storeResourcePath: ignoredField,
  transform: z.string().optional(),
});

function normalizeCleanerSelector(fields: z.output<typeof selectorSchema>, path: FieldPath, origin: Origin): Selector {
  return {
    ...normalizeSelector(
      { ...fields, optional: fields.optional ?? true, includeDeletingResources: !fields.excludeDeleted },
      path,
      origin,
    ),
    namespaceLabels: fields.namespaceSelector?.length ? fields.namespaceSelector : undefined,
  };
}

/** Returns the selection that `spec.resourcePolicySet` describes. */
export function readPolicySet(
  { resourceSelectors, aggregatedSelection }: z.output<typeof policySetSchema>,
  origin: Origin,
): SelectionSpec {
  const path = ['spec', 'resourcePolicySet'];
  return {
    upstream: 'Cleaner',
    resourceSelectors: resourceSelectors.map((selector, index) =>
      normalizeCleanerSelector(selector, [...path, 'resourceSelectors', index], origin),
    ),
    aggregatedSelection: toScript(aggregatedSelection, [...path, 'aggregatedSelection'], origin),
  };
}

/** Reads a Cleaner as the selection that it makes. The result never writes. */
export const readCleaner: SpecReader = (value, origin) => {
  const { resourcePolicySet, transform } = validate(cleanerSpecSchema, value, origin, ['spec']);
  return {
    spec: readPolicySet(resourcePolicySet, origin),
    transform: toScript(transform, ['spec', 'transform'], origin),
  };
};
