import { z } from 'zod';
import { createPatternSchema, groupVersionKindFields, namespaceSchema } from '../../model/field-schemas.ts';
import type { JsonObject } from '../../model/json.ts';
import { labelFilterSchema, labelSelectorSchema } from '../../model/label-schemas.ts';
import { normaliseRequirements } from '../../model/labels.ts';
import { type FieldPath, formatPath, type Origin, toScript } from '../../model/origin.ts';
import type { Selector } from '../../model/selection.ts';
import { createInvalidError, validate } from '../../model/validate.ts';
import { WORKLOAD_TYPES } from '../../model/workloads.ts';

// This file validates and normalises a ResourceSelector, which says which objects to list and how to filter them. All
// kinds use it.

/** The fields that every layout of a selector has. */
export const selectorFields = {
  ...groupVersionKindFields,
  namespace: namespaceSchema.optional(),
  labelFilters: z.array(labelFilterSchema).optional(),
};

/** The ResourceSelector exactly as Sveltos has it. */
export const sveltosSelectorSchema = z.strictObject({
  ...selectorFields,
  name: createPatternSchema(/^[^/%\p{Cc}]{0,253}$/u, "an object's name").optional(),
  selector: labelSelectorSchema.optional(),
  evaluate: z.string().optional(),
  evaluateCEL: z.array(z.strictObject({ name: z.string(), rule: z.string().min(1) })).optional(),
  includeDeletingResources: z.boolean().optional(),
});

/**
 * A script that may not be blank, because without it more objects would match, or an unhealthy one would look healthy.
 */
export const requiredScriptSchema = z.string().regex(/\S/, 'the script is empty');

/**
 * A health script in Argo CD's form. Argo CD calls no function, so a script that only defines `evaluate`, as Sveltos'
 * do, would return nothing and is refused.
 */
export const argoScriptSchema = requiredScriptSchema.refine((lua) => {
  const entry = /\bfunction (evaluate\w*)/.exec(lua)?.[1];
  return entry === undefined || lua.split(entry).length > 2;
}, 'defines evaluate, which nothing calls: as in Argo CD, the script itself returns {status = "Healthy"}');

/**
 * moonsieve's ResourceSelector. It extends Sveltos' with `optional`, `includeWorkloads` and `health`, an Argo CD script, and
 * needs no version.
 */
export const resourceSelectorSchema = sveltosSelectorSchema.extend({
  version: selectorFields.version.optional(),
  optional: z.boolean().optional(),
  includeWorkloads: z.boolean().optional(),
  health: argoScriptSchema.optional(),
  fromArgoCD: z.boolean().optional(),
});

/**
 * The selector that a wildcard key of argocd-cm is converted to. It must be the only selector of a Selection, or a bare
 * one, since nothing that watches or writes can follow a changing set of kinds.
 */
const wildcardSelectorSchema = z.strictObject({
  group: createPatternSchema(/^[-a-z0-9.*]{0,253}$/, 'an API group, in which * stands for any text').default(''),
  kind: createPatternSchema(/^[-A-Za-z0-9.*]{1,253}$/, 'a kind, in which * stands for any text'),
  exceptKinds: z.array(z.string()).optional(),
  optional: z.literal(true),
  health: argoScriptSchema,
  fromArgoCD: z.literal(true),
});

export function isWildcardSelector({ fromArgoCD, group, kind }: JsonObject): boolean {
  return Boolean(fromArgoCD) && [group, kind].some((it) => JSON.stringify(it)?.includes('*'));
}

export function readBareSelector(
  document: JsonObject,
  origin: Origin,
  path: FieldPath = [],
): [Selector, ...Selector[]] {
  if (!isWildcardSelector(document))
    return readSelectors(validate(resourceSelectorSchema, document, origin, path), path, origin);
  const { exceptKinds, ...fields } = validate(wildcardSelectorSchema, document, origin, path);
  return [{ ...normalizeSelector(fields, path, origin), exceptKinds: exceptKinds?.length ? exceptKinds : undefined }];
}

/** Returns the selectors that the one at `path` stands for: itself, and with `includeWorkloads` one for each workload. */
export function readSelectors(
  fields: z.output<typeof resourceSelectorSchema>,
  path: FieldPath,
  origin: Origin,
): [Selector, ...Selector[]] {
  const selector = normalizeSelector(fields, path, origin);
  if (!fields.includeWorkloads) return [selector];
  if (selector.group !== '' || selector.kind !== 'Pod') {
    throw createInvalidError([{ path: [...path, 'includeWorkloads'], message: 'applies only to kind: Pod' }], origin);
  }
  return [selector, ...WORKLOAD_TYPES.map((type) => ({ ...selector, ...type }))];
}

/** Normalises the ResourceSelector that stands at `path`. */
export function normalizeSelector(
  fields: z.output<typeof resourceSelectorSchema>,
  path: FieldPath,
  origin: Origin,
): Selector {
  const labels = normaliseRequirements([...(fields.labelFilters ?? []), ...(fields.selector ?? [])]);
  const rules = fields.evaluateCEL?.map((cel, index) => {
    const at = [...path, 'evaluateCEL', index, 'rule'];
    return { ...cel, field: formatPath(at), place: origin.script(at) };
  });
  const health = toScript(fields.health, [...path, 'health'], origin);
  return {
    group: fields.group,
    version: fields.version,
    kind: fields.kind,
    namespace: fields.namespace || undefined,
    name: fields.name || undefined,
    labels: labels.length > 0 ? labels : undefined,
    includeDeletingResources: fields.includeDeletingResources || undefined,
    optional: fields.optional || undefined,
    evaluateCEL: rules?.length ? rules : undefined,
    evaluate: toScript(fields.evaluate, [...path, 'evaluate'], origin),
    health: health && { contract: 'ArgoCD', script: { ...health, fromArgoCD: fields.fromArgoCD || undefined } },
  };
}
