import { z } from 'zod';
import { type FieldPath, type Origin, scriptAt } from '../../model/origin.ts';
import type { Selector } from '../../model/selection.ts';
import { selectorFields, selectorOf, sveltosSelectorSchema } from '../selection/resource-selector.ts';

export const sveltosSelectorsSchema = z.array(sveltosSelectorSchema);

/** The `resourceSelectors` at `path`. Upstream reads a kind that a cluster does not serve as an empty list. */
export function sveltosSelectors(
  selectors: z.output<typeof sveltosSelectorsSchema>,
  path: FieldPath,
  origin: Origin,
): Selector[] {
  return selectors.map((fields, index) =>
    selectorOf({ ...fields, optional: true }, [...path, 'resourceSelectors', index], origin),
  );
}

/** A selector as Sveltos wrote it until early 2024, when `script` became `evaluate`. */
export const flatSelectorSchema = z.strictObject({ ...selectorFields, script: z.string().optional() });

/** The spec of an EventSource or a HealthCheck of that time, which was itself the one selector. */
export const flatSpecSchema = flatSelectorSchema.extend({ collectResources: z.boolean().optional() });

/** Real manifests pair any apiVersion with either layout, so only the fields tell. */
export function isFlat(spec: Record<string, unknown>): boolean {
  return !('resourceSelectors' in spec) && Object.keys(flatSelectorSchema.shape).some((field) => field in spec);
}

export function flatSelector(fields: z.output<typeof flatSelectorSchema>, path: FieldPath, origin: Origin): Selector {
  return {
    ...selectorOf({ ...fields, optional: true }, path, origin),
    evaluate: scriptAt(fields.script, [...path, 'script'], origin),
  };
}
