import { z } from 'zod';
import { scriptAt } from '../../model/origin.ts';
import { validate } from '../../model/validate.ts';
import type { SpecReader } from '../envelope.ts';
import { requiredScriptSchema } from '../selection/resource-selector.ts';
import { flatSelector, flatSpecSchema, isFlat, sveltosSelectors, sveltosSelectorsSchema } from './sveltos-selectors.ts';

export const healthCheckSpecSchema = z.strictObject({
  resourceSelectors: sveltosSelectorsSchema.min(1, 'needs at least one selector'),
  evaluateHealth: requiredScriptSchema,
  collectResources: z.boolean().optional(),
  // It only permits batches, and one batch of everything is right for either value.
  evaluateIndependently: z.boolean().optional(),
});

const readFlat: SpecReader = (value, origin) => {
  const fields = validate(flatSpecSchema, value, origin, ['spec']);
  const { evaluate: script, ...selector } = flatSelector(fields, ['spec'], origin);
  return {
    spec: {
      upstream: 'Sveltos',
      resourceSelectors: [{ ...selector, health: { contract: 'Sveltos', script } }],
      collectResources: fields.collectResources || undefined,
    },
  };
};

export const readHealthCheck: SpecReader = (value, origin, metadata) => {
  if (isFlat(value)) return readFlat(value, origin, metadata);
  const fields = validate(healthCheckSpecSchema, value, origin, ['spec']);
  return {
    spec: {
      upstream: 'Sveltos',
      resourceSelectors: sveltosSelectors(fields.resourceSelectors, ['spec'], origin),
      evaluateHealth: scriptAt(fields.evaluateHealth, ['spec', 'evaluateHealth'], origin),
      collectResources: fields.collectResources || undefined,
    },
  };
};
