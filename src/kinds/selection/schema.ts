import { z } from 'zod';
import { durationSchema } from '../../model/field-schemas.ts';
import { isJsonObject, type JsonObject } from '../../model/json.ts';
import { toScript } from '../../model/origin.ts';
import { createInvalidError, validate } from '../../model/validate.ts';
import { type SpecReader, targetFields } from '../common-fields.ts';
import { policyFields, readPolicyFields, readPolicyInfo } from './policy-fields.ts';
import { isWildcardSelector, readBareSelector, readSelectors, resourceSelectorSchema } from './resource-selector.ts';

// This file validates moonsieve's Selection and reads it into its normalised form.

export const selectionSpecSchema = z.strictObject({
  ...policyFields,
  resourceSelectors: z.array(resourceSelectorSchema).min(1, 'needs at least one selector').optional(),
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
    const selectors = readBareSelector(resourceSelectors[0], origin, ['spec', 'resourceSelectors', 0]);
    return { spec: { resourceSelectors: selectors }, ...targets, intervalMs: interval };
  }
  const fields = validate(selectionSpecSchema, value, origin, ['spec']);
  const policy = readPolicyFields(fields, origin);
  if (!fields.resourceSelectors) {
    throw createInvalidError([{ path: ['spec', 'resourceSelectors'], message: 'is required, or else use' }], origin);
  }
  return {
    ...readPolicyInfo(fields),
    spec: {
      ...policy,
      resourceSelectors: fields.resourceSelectors.flatMap((selector, index) =>
        readSelectors(selector, ['spec', 'resourceSelectors', index], origin),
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
