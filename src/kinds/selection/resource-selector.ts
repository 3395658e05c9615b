import { z } from 'zod';
import type { JsonObject } from '../../model/json.ts';
import { labelFilterSchema, labelSelectorSchema, normaliseRequirements } from '../../model/labels.ts';
import { groupVersionKindFields, matchingText, namespaceSchema } from '../../model/object-schemas.ts';
import { type FieldPath, formatPath, type Origin, scriptAt } from '../../model/origin.ts';
import type { Selector } from '../../model/selection.ts';
import { validate } from '../../model/validate.ts';

/** The fields that every layout of a selector has. */
export const selectorFields = {
  ...groupVersionKindFields,
  namespace: namespaceSchema.optional(),
  labelFilters: z.array(labelFilterSchema).optional(),
};

/** Sveltos' ResourceSelector. */
export const sveltosSelectorSchema = z.strictObject({
  ...selectorFields,
  name: matchingText(/^[^/%\p{Cc}]{0,253}$/u, "an object's name").optional(),
  selector: labelSelectorSchema.optional(),
  evaluate: z.string().optional(),
  evaluateCEL: z.array(z.strictObject({ name: z.string(), rule: z.string().min(1) })).optional(),
  includeDeletingResources: z.boolean().optional(),
});

/** A script whose absence would widen the match, or hide ill health. */
export const requiredScriptSchema = z.string().regex(/\S/, 'the script is empty');

/** Argo CD calls no function, so a script in Sveltos' form would return nothing, and that is no verdict. */
export const argoScriptSchema = requiredScriptSchema.refine((lua) => {
  const entry = /\bfunction (evaluate\w*)/.exec(lua)?.[1];
  return entry === undefined || lua.split(entry).length > 2;
}, 'defines evaluate, which nothing calls: as in Argo CD, the script itself returns {status = "Healthy"}');

/** Sveltos' ResourceSelector with `optional`, with `health`, which is an Argo CD script, and with no need of a version. */
export const resourceSelectorSchema = sveltosSelectorSchema.extend({
  version: selectorFields.version.optional(),
  optional: z.boolean().optional(),
  health: argoScriptSchema.optional(),
  fromArgoCD: z.boolean().optional(),
});

/**
 * What a wildcard key of argocd-cm becomes. It stands alone, bare or in a Selection, since nothing that watches or
 * writes can follow a set of kinds that changes.
 */
const wildcardSelectorSchema = z.strictObject({
  group: matchingText(/^[-a-z0-9.*]{0,253}$/, 'an API group, in which * stands for any text').default(''),
  kind: matchingText(/^[-A-Za-z0-9.*]{1,253}$/, 'a kind, in which * stands for any text'),
  exceptKinds: z.array(z.string()).optional(),
  optional: z.literal(true),
  health: argoScriptSchema,
  fromArgoCD: z.literal(true),
});

export function isWildcardSelector({ fromArgoCD, group, kind }: JsonObject): boolean {
  return Boolean(fromArgoCD) && [group, kind].some((it) => JSON.stringify(it)?.includes('*'));
}

export function readBareSelector(document: JsonObject, origin: Origin, path: FieldPath = []): Selector {
  if (!isWildcardSelector(document))
    return selectorOf(validate(resourceSelectorSchema, document, origin, path), path, origin);
  const { exceptKinds, ...fields } = validate(wildcardSelectorSchema, document, origin, path);
  return { ...selectorOf(fields, path, origin), exceptKinds: exceptKinds?.length ? exceptKinds : undefined };
}

/** Normalises the ResourceSelector that stands at `path`. */
export function selectorOf(fields: z.output<typeof resourceSelectorSchema>, path: FieldPath, origin: Origin): Selector {
  const labels = normaliseRequirements([...(fields.labelFilters ?? []), ...(fields.selector ?? [])]);
  const rules = fields.evaluateCEL?.map((cel, index) => {
    const at = [...path, 'evaluateCEL', index, 'rule'];
    return { ...cel, field: formatPath(at), place: origin.script(at) };
  });
  const health = scriptAt(fields.health, [...path, 'health'], origin);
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
    evaluate: scriptAt(fields.evaluate, [...path, 'evaluate'], origin),
    health: health && { contract: 'ArgoCD', script: { ...health, fromArgoCD: fields.fromArgoCD || undefined } },
  };
}
