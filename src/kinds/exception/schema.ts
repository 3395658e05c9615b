import { z } from 'zod';
import { listBuiltInResources } from '../../model/built-in-resources.ts';
import type { ObjectPattern } from '../../model/exception.ts';
import { createPatternSchema } from '../../model/field-schemas.ts';
import { isJsonObject } from '../../model/json.ts';
import { labelSelectorSchema, selectorStringSchema } from '../../model/label-schemas.ts';
import type { FieldPath } from '../../model/origin.ts';
import { matchesWildcard } from '../../model/type-match.ts';
import { createInvalidError, type FieldError, validate } from '../../model/validate.ts';
import { type DocumentMetadata, type SpecReader, TENANT_LABELS } from '../common-fields.ts';

// This file validates an Exception. A field that is left out covers more, so a blank one is refused and never dropped:
// it is what an unset template variable leaves behind.

const WILDCARD = 'in which * stands for any text';

const objectPatternSchema = z.strictObject({
  group: createPatternSchema(/^[-a-z0-9.*]{0,253}$/, `an API group, ${WILDCARD}`).optional(),
  kind: createPatternSchema(/^[A-Za-z*][-A-Za-z0-9*]{0,62}$/, `a kind such as Service, ${WILDCARD}`).optional(),
  namespace: createPatternSchema(/^[-a-z0-9*]{1,63}$/, `a namespace, ${WILDCARD}`).optional(),
  name: createPatternSchema(/^(?=.*\S)[^/%\p{Cc}]{1,253}$/u, `an object's name, ${WILDCARD}`).optional(),
  selector: z.union([selectorStringSchema, labelSelectorSchema], 'must be a string or a LabelSelector').optional(),
});

export const exceptionSpecSchema = z.strictObject({
  policies: z
    .array(createPatternSchema(/^(?=.*\S)[^/\p{Cc}]{1,253}$/u, `a policy's name without its kind, ${WILDCARD}`))
    .min(1, 'needs at least one name: write "*" if you mean every policy'),
  clusters: z
    .array(createPatternSchema(/^(?=.*\S)\P{Cc}+$/u, `a cluster's name, ${WILDCARD}`))
    .min(1, 'needs at least one name: take it out if you mean every cluster')
    .optional(),
  objects: z.array(objectPatternSchema).min(1, 'needs at least one entry'),
  reason: z.string().regex(/\S/, 'is blank: say why these objects are excepted'),
  until: z.iso
    .datetime({
      offset: true,
      error: ({ input }) => `${JSON.stringify(input)} is not a time in RFC 3339, such as 2027-03-01T00:00:00Z`,
    })
    .optional(),
});

type ObjectFields = z.output<typeof objectPatternSchema>;

const BLANK = 'is blank, and so would cover more than you may mean: fill it in, or take it out';

/** Finds the fields that were written with no value. `parseDefinition` keeps their keys. */
function findNulls(value: unknown, path: FieldPath): FieldError[] {
  if (value === undefined) return [{ path, message: BLANK }];
  if (Array.isArray(value)) return value.flatMap((item, index) => findNulls(item, [...path, index]));
  return isJsonObject(value) ? Object.entries(value).flatMap(([key, field]) => findNulls(field, [...path, key])) : [];
}

/** Kinds are compared exactly, so a name that only kubectl takes, such as `svc` or `Services`, would protect nothing. */
function explainMisspeltKind({ group, kind }: ObjectFields): string | undefined {
  if (kind === undefined) return undefined;
  const meant = listBuiltInResources().find(
    (it) => matchesWildcard(group ?? '*', it.group) && [...it.names, ...it.shortNames].includes(kind.toLowerCase()),
  );
  const fault = `${JSON.stringify(kind)} would cover nothing`;
  if (/^[a-z]/.test(kind)) {
    return `${fault}: write ${meant?.kind ?? "the kind as in the object's manifest, which starts with a capital"}`;
  }
  if (!meant || meant.kind === kind) return undefined;
  return `${fault}: write ${meant.kind}, or give the group if you mean a custom resource`;
}

function findEntryFaults(entry: ObjectFields, path: FieldPath, confinedTo: string | undefined): FieldError[] {
  const { kind, namespace, name, selector } = entry;
  if (selector?.length === 0 || selector?.some((it) => it.operator === 'NotIn' && it.values?.includes(''))) {
    return [{ path: [...path, 'selector'], message: BLANK }];
  }
  const misspelling = explainMisspeltKind(entry);
  if (misspelling) return [{ path: [...path, 'kind'], message: misspelling }];
  if (!(kind ?? namespace ?? name ?? selector)) {
    const advice = 'give a kind, a namespace, a name or a selector, or write name: "*" if you mean every object';
    return [{ path, message: `names no object: ${advice}` }];
  }
  // A reader takes metadata.namespace for a boundary, but Kubernetes drops it from a cluster-scoped custom resource.
  // So every entry has to say it again.
  if (!confinedTo || namespace === confinedTo) return [];
  const advice = `set it to ${confinedTo}, or take metadata.namespace out`;
  const message = `is not ${confinedTo}, so this would cover objects outside the Exception's own namespace: ${advice}`;
  return [{ path: [...path, 'namespace'], message }];
}

function findTenantLabels({ labels = {} }: DocumentMetadata): FieldError[] {
  return TENANT_LABELS.filter((label) => label in labels).map((label) => ({
    path: ['metadata', 'labels', label],
    message: 'would not confine an Exception to that tenant: take it out, and narrow spec.policies and spec.objects',
  }));
}

function toObjectPattern({ selector, ...fields }: ObjectFields): ObjectPattern {
  return { ...fields, ...(selector && { labels: selector }) };
}

export const readException: SpecReader = (value, origin, metadata) => {
  const { policies, clusters, objects, reason, until } = validate(exceptionSpecSchema, value, origin, ['spec']);
  const nulls = findNulls(value, ['spec']);
  const faults = [
    ...(nulls.length > 0
      ? nulls
      : objects.flatMap((entry, index) => findEntryFaults(entry, ['spec', 'objects', index], metadata.namespace))),
    ...findTenantLabels(metadata),
  ];
  if (faults.length > 0) throw createInvalidError(faults, origin);
  return {
    spec: { resourceSelectors: [] },
    exception: {
      policies,
      ...(clusters && { clusters }),
      objects: objects.map(toObjectPattern),
      reason,
      ...(until && { until: Date.parse(until) }),
    },
  };
};
