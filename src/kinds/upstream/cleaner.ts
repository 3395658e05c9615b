import { z } from 'zod';
import { selectorStringSchema } from '../../model/label-schemas.ts';
import { type FieldPath, type Origin, toScript } from '../../model/origin.ts';
import type { LogSource, SelectionSpec, Selector } from '../../model/selection.ts';
import { createInvalidError, validate } from '../../model/validate.ts';
import type { SpecReader } from '../common-fields.ts';
import { ignoredField, refuseField } from '../common-fields.ts';
import { normalizeSelector, selectorFields } from '../selection/resource-selector.ts';

// This file reads k8s-cleaner's Cleaner as a Selection, which reports what the Cleaner would act on.

const NO_METRICS = 'moonsieve does not query Prometheus, so the script would have no `metrics`';

const DEFAULT_TAIL_LINES = 50;

const logSourceSchema = z.strictObject({
  containers: z.array(z.string().min(1, 'cannot be empty')).nullish(),
  tailLines: z.int().min(1, 'must be at least 1, or every log would be empty').nullish(),
  previous: z.boolean().nullish(),
});

const selectorSchema = z.strictObject({
  ...selectorFields,
  namespaceSelector: selectorStringSchema.optional(),
  evaluate: z.string().optional(),
  // These two are not k8s-cleaner's. They tell the guard that a write is meant to be this wide.
  all: z.boolean().optional(),
  optional: z.boolean().optional(),
  excludeDeleted: z.boolean().default(true),
  includeEvents: z.boolean().nullish(),
  logSource: logSourceSchema.nullish(),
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
    .max(1, 'is not supported above 1 in a Cleaner that only selects: submit --as-action --scheduled honours it')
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

function normalizeLogSource({ containers, tailLines, previous }: z.output<typeof logSourceSchema>): LogSource {
  return {
    containers: containers?.length ? [...new Set(containers)].sort() : undefined,
    tailLines: tailLines ?? DEFAULT_TAIL_LINES,
    previous: previous || undefined,
  };
}

function normalizeCleanerSelector(fields: z.output<typeof selectorSchema>, path: FieldPath, origin: Origin): Selector {
  const { includeEvents, logSource, optional = true, excludeDeleted } = fields;
  const selector = normalizeSelector({ ...fields, optional, includeDeletingResources: !excludeDeleted }, path, origin);
  if (logSource && (selector.group !== '' || selector.kind !== 'Pod')) {
    const message = 'applies only to kind: Pod, so the script would judge empty logs';
    throw createInvalidError([{ path: [...path, 'logSource'], message }], origin);
  }
  return {
    ...selector,
    // Only `evaluate` is given Events and logs, so without it there is nothing to read them for.
    ...(selector.evaluate && includeEvents && { includeEvents }),
    ...(selector.evaluate && logSource && { logSource: normalizeLogSource(logSource) }),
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
