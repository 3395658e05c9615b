import { z } from 'zod';
import { durationSchema } from '../duration.ts';
import { scriptAt } from '../origin.ts';
import { validate } from '../validate.ts';
import { type SpecReader, targetFields } from './envelope.ts';
import { resourceSelectorSchema, selectorOf } from './resource-selector.ts';

export const selectionSpecSchema = z.strictObject({
  resourceSelectors: z.array(resourceSelectorSchema).min(1, 'needs at least one selector'),
  aggregatedSelection: z.string().optional(),
  onError: z.enum(['Fail', 'Skip']).optional(),
  collectResources: z.boolean().optional(),
  ...targetFields,
  interval: durationSchema.optional(),
  watch: z.boolean().optional(),
});

export const readSelection: SpecReader = (value, origin) => {
  const fields = validate(selectionSpecSchema, value, origin, ['spec']);
  return {
    spec: {
      resourceSelectors: fields.resourceSelectors.map((selector, index) =>
        selectorOf(selector, ['spec', 'resourceSelectors', index], origin),
      ),
      aggregatedSelection: scriptAt(fields.aggregatedSelection, ['spec', 'aggregatedSelection'], origin),
      collectResources: fields.collectResources || undefined,
      onError: fields.onError === 'Skip' ? 'Skip' : undefined,
    },
    clusters: fields.clusters,
    clusterSelector: fields.clusterSelector,
    intervalMs: fields.interval,
    watch: fields.watch,
  };
};
