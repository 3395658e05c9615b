import { z } from 'zod';
import { labelKeySchema, labelValueSchema } from '../../model/label-schemas.ts';
import { type Origin, toScript } from '../../model/origin.ts';
import type { Selector } from '../../model/selection.ts';
import { validate } from '../../model/validate.ts';
import type { SpecReader } from '../common-fields.ts';
import {
  flatSelectorSchema,
  normalizeFlatSelector,
  normalizeSveltosSelectors,
  sveltosSelectorsSchema,
} from './sveltos.ts';

// This file reads Sveltos' Classifier as a Selection that gives labels to a cluster that meets its constraints.

const versionConstraintSchema = z.strictObject({
  version: z.string().regex(/^v?\d+(?:\.\d+(?:\.\d+(?:-[-\w.]+)?(?:\+[-\w.]+)?|\.[xX*])?|(?:\.[xX*]){1,2})?$/, {
    error: ({ input }) => `${JSON.stringify(input)} is not a version such as 1.30.2 or 1.30`,
  }),
  comparison: z.enum(['Equal', 'NotEqual', 'GreaterThan', 'LessThan', 'GreaterThanOrEqualTo', 'LessThanOrEqualTo']),
});

const flatConstraintSchema = flatSelectorSchema.extend({
  fieldFilters: z
    .array(
      z.strictObject({
        field: z.string().regex(/^\w+(?:\.\w+)*$/, 'must be a path such as status.phase'),
        operation: z.enum(['Equal', 'Different']),
        value: z.string().default(''),
      }),
    )
    .default([]),
  minCount: z.int().min(0).default(0),
  maxCount: z.int().min(0).optional(),
});

export const classifierSpecSchema = z
  .strictObject({
    classifierLabels: z.array(z.strictObject({ key: labelKeySchema, value: labelValueSchema.default('') })),
    kubernetesVersionConstraints: z.array(versionConstraintSchema).default([]),
    deployedResourceConstraint: z
      .strictObject({ resourceSelectors: sveltosSelectorsSchema, aggregatedClassification: z.string().optional() })
      .optional(),
    deployedResourceConstraints: z.array(flatConstraintSchema).optional(),
  })
  .refine((spec) => !(spec.deployedResourceConstraint && spec.deployedResourceConstraints), {
    path: ['deployedResourceConstraints'],
    error: 'is the older form of deployedResourceConstraint: keep one of the two',
  });

/** Returns the Classifier's selectors. Unlike Sveltos' other kinds, it sees objects that are being deleted. */
function readSelectors(fields: z.output<typeof classifierSpecSchema>, origin: Origin): Selector[] {
  if (fields.deployedResourceConstraints) {
    return fields.deployedResourceConstraints.map((constraint, index) => ({
      ...normalizeFlatSelector(constraint, ['spec', 'deployedResourceConstraints', index], origin),
      includeDeletingResources: true,
      fieldFilters: constraint.fieldFilters.length > 0 ? constraint.fieldFilters : undefined,
      count: { min: constraint.minCount, max: constraint.maxCount },
    }));
  }
  const selectors = (fields.deployedResourceConstraint?.resourceSelectors ?? []).map((selector) => ({
    ...selector,
    includeDeletingResources: selector.includeDeletingResources ?? true,
  }));
  return normalizeSveltosSelectors(selectors, ['spec', 'deployedResourceConstraint'], origin);
}

export const readClassifier: SpecReader = (value, origin) => {
  const fields = validate(classifierSpecSchema, value, origin, ['spec']);
  const versions = fields.kubernetesVersionConstraints;
  return {
    spec: {
      upstream: 'Sveltos',
      resourceSelectors: readSelectors(fields, origin),
      classifier: {
        labels: Object.fromEntries(fields.classifierLabels.map((label) => [label.key, label.value])),
        versionConstraints: versions.length > 0 ? versions : undefined,
        aggregatedClassification: toScript(
          fields.deployedResourceConstraint?.aggregatedClassification,
          ['spec', 'deployedResourceConstraint', 'aggregatedClassification'],
          origin,
        ),
      },
    },
  };
};
