import { z } from 'zod';
import { durationSchema } from '../../model/field-schemas.ts';
import { isJsonObject, type JsonObject } from '../../model/json.ts';
import { toScript } from '../../model/origin.ts';
import { validate } from '../../model/validate.ts';
import { type SpecReader, targetFields } from '../common-fields.ts';
import {
  isWildcardSelector,
  normalizeSelector,
  readBareSelector,
  resourceSelectorSchema,
} from './resource-selector.ts';

// This file validates moonsieve's Selection and reads it into its normalised form.

export const selectionSpecSchema = z.strictObject({
  resourceSelectors: z.array(resourceSelectorSchema).min(1, 'needs at least one selector'),
  aggregatedSelection: z.string().optional(),
  onError: z.enum(['Fail', 'Skip']).optional(),
  collectResources: z.boolean().optional(),
  ...targetFields,
  interval: durationSchema.optional(),
  watch: z.boolean().optional(),
});

/**
 * A Selection of one wildcard selector. `load` gives a wildcard key of argocd-cm in this form, because it needs a name
 * to be submitted.
 */
const wildcardSpecSchema = z.strictObject({
  resourceSelectors: z.tuple([z.custom<JsonObject>((it) => isJsonObject(it) && isWildcardSelector(it))]),
  ...targetFields,
  interval: durationSchema.optional(),
});

export const readSelection: SpecReader = (value, origin) => {
  const wildcard = wildcardSpecSchema.safeParse(value).data;
  if (wildcard) {
    const { resourceSelectors, interval, ...targets } = wildcard;
    const selector = readBareSelector(resourceSelectors[0], origin, ['spec', 'resourceSelectors', 0]);
    return { spec: { resourceSelectors: [selector] }, ...targets, intervalMs: interval };
  }
  const fields = validate(selectionSpecSchema, value, origin, ['spec']);
  return {
    spec: {
      resourceSelectors: fields.resourceSelectors.map((selector, index) =>
        normalizeSelector(selector, ['spec', 'resourceSelectors', index], origin),
      ),
      aggregatedSelection: toScript(fields.aggregatedSelection, ['spec', 'aggregatedSelection'], origin),
      collectResources: fields.collectResources || undefined,
      onError: fields.onError === 'Skip' ? 'Skip' : undefined,
    },
    clusters: fields.clusters,
    clusterSelector: fields.clusterSelector,
    intervalMs: fields.interval,
    watch: fields.watch,
  };
};
