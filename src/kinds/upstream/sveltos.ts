import { z } from 'zod';
import { type FieldPath, type Origin, toScript } from '../../model/origin.ts';
import type { Selector } from '../../model/selection.ts';
import { createInvalidError, validate } from '../../model/validate.ts';
import type { SpecReader } from '../common-fields.ts';
import { refuseField } from '../common-fields.ts';
import {
  normalizeSelector,
  requiredScriptSchema,
  selectorFields,
  sveltosSelectorSchema,
} from '../selection/resource-selector.ts';

// This file reads Sveltos' EventSource and HealthCheck as Selections. Each has two layouts: the current one with
// `resourceSelectors`, and an older, flat one. The Classifier shares their selectors.

export const sveltosSelectorsSchema = z.array(sveltosSelectorSchema);

/**
 * Normalises the `resourceSelectors` under `path`. All are optional, because Sveltos reads a kind that a cluster does
 * not serve as an empty list.
 */
export function normalizeSveltosSelectors(
  selectors: z.output<typeof sveltosSelectorsSchema>,
  path: FieldPath,
  origin: Origin,
): Selector[] {
  return selectors.map((fields, index) =>
    normalizeSelector({ ...fields, optional: true }, [...path, 'resourceSelectors', index], origin),
  );
}

/** A selector as Sveltos wrote it until early 2024, when `script` became `evaluate`. */
export const flatSelectorSchema = z.strictObject({ ...selectorFields, script: z.string().optional() });

/** The spec of an EventSource or a HealthCheck of that time, which was itself the one selector. */
export const flatSpecSchema = flatSelectorSchema.extend({ collectResources: z.boolean().optional() });

/**
 * Whether a spec has the older layout. Real manifests pair any apiVersion with either layout, so only the fields can
 * tell.
 */
function isFlat(spec: Record<string, unknown>): boolean {
  return !('resourceSelectors' in spec) && Object.keys(flatSelectorSchema.shape).some((field) => field in spec);
}

export function normalizeFlatSelector(
  fields: z.output<typeof flatSelectorSchema>,
  path: FieldPath,
  origin: Origin,
): Selector {
  return {
    ...normalizeSelector({ ...fields, optional: true }, path, origin),
    evaluate: toScript(fields.script, [...path, 'script'], origin),
  };
}

export const eventSourceSpecSchema = z.strictObject({
  resourceSelectors: sveltosSelectorsSchema.default([]),
  aggregatedSelection: z.string().optional(),
  collectResources: z.boolean().optional(),
  messagingMatchCriteria: refuseField('it matches CloudEvents on NATS, and moonsieve reads only Kubernetes objects'),
});

const readFlatEventSource: SpecReader = (value, origin) => {
  const fields = validate(flatSpecSchema, value, origin, ['spec']);
  return {
    spec: {
      upstream: 'Sveltos',
      resourceSelectors: [normalizeFlatSelector(fields, ['spec'], origin)],
      collectResources: fields.collectResources || undefined,
    },
  };
};

export const readEventSource: SpecReader = (value, origin, metadata) => {
  if (isFlat(value)) return readFlatEventSource(value, origin, metadata);
  const fields = validate(eventSourceSpecSchema, value, origin, ['spec']);
  if (fields.resourceSelectors.length === 0) {
    throw createInvalidError([{ path: ['spec', 'resourceSelectors'], message: 'needs at least one selector' }], origin);
  }
  return {
    spec: {
      upstream: 'Sveltos',
      resourceSelectors: normalizeSveltosSelectors(fields.resourceSelectors, ['spec'], origin),
      aggregatedSelection: toScript(fields.aggregatedSelection, ['spec', 'aggregatedSelection'], origin),
      collectResources: fields.collectResources || undefined,
    },
  };
};

export const healthCheckSpecSchema = z.strictObject({
  resourceSelectors: sveltosSelectorsSchema.min(1, 'needs at least one selector'),
  evaluateHealth: requiredScriptSchema,
  collectResources: z.boolean().optional(),
  // This field only allows objects to be evaluated in batches, and one batch of everything is right for either value.
  evaluateIndependently: z.boolean().optional(),
});

const readFlatHealthCheck: SpecReader = (value, origin) => {
  const fields = validate(flatSpecSchema, value, origin, ['spec']);
  const { evaluate: script, ...selector } = normalizeFlatSelector(fields, ['spec'], origin);
  return {
    spec: {
      upstream: 'Sveltos',
      resourceSelectors: [{ ...selector, health: { contract: 'Sveltos', script } }],
      collectResources: fields.collectResources || undefined,
    },
  };
};

export const readHealthCheck: SpecReader = (value, origin, metadata) => {
  if (isFlat(value)) return readFlatHealthCheck(value, origin, metadata);
  const fields = validate(healthCheckSpecSchema, value, origin, ['spec']);
  return {
    spec: {
      upstream: 'Sveltos',
      resourceSelectors: normalizeSveltosSelectors(fields.resourceSelectors, ['spec'], origin),
      evaluateHealth: toScript(fields.evaluateHealth, ['spec', 'evaluateHealth'], origin),
      collectResources: fields.collectResources || undefined,
    },
  };
};
