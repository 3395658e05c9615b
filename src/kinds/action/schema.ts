import { z } from 'zod';
import { ACTION_TYPES, type ActionOperation, type DeleteOptions, MATCH_LIMIT } from '../../model/action.ts';
import { type FieldPath, type Origin, toScript } from '../../model/origin.ts';
import type { SelectionSpec } from '../../model/selection.ts';
import { createInvalidError, validate } from '../../model/validate.ts';
import { type SpecReader, targetFields } from '../common-fields.ts';
import { policyFields, readPolicyFields, readPolicyInfo } from '../selection/policy-fields.ts';
import { readSelectors, requiredScriptSchema, sveltosSelectorSchema } from '../selection/resource-selector.ts';
import { policySetSchema, readPolicySet } from '../upstream/cleaner.ts';
import { readIdentity } from './identity.ts';
import { kubeSchema, patchingKubeSchema, readNamedOperation } from './named-object.ts';
import { readSchedule, scheduleFields } from './schedule-fields.ts';

// This file validates an Action, or Open Cluster Management's ManagedClusterAction, and reads it into a selection and
// an operation.

export const actionSpecSchema = z.strictObject({
  actionType: z.enum(ACTION_TYPES),
  ...policyFields,
  kube: patchingKubeSchema.optional(),
  resourceSelectors: z
    .array(
      sveltosSelectorSchema.partial({ version: true }).extend({
        optional: z.boolean().optional(),
        includeWorkloads: z.boolean().optional(),
        all: z.boolean().optional(),
      }),
    )
    .min(1, 'needs at least one selector')
    .optional(),
  aggregatedSelection: requiredScriptSchema.optional(),
  resourcePolicySet: policySetSchema.optional(),
  transform: requiredScriptSchema.optional(),
  deleteOptions: z
    .strictObject({
      gracePeriodSeconds: z.int().min(0).optional(),
      propagationPolicy: z.enum(['Background', 'Foreground', 'Orphan']).optional(),
    })
    .optional(),
  blastRadiusLimit: z
    .strictObject({
      maxCount: z.int().min(0).max(MATCH_LIMIT.max, `is not supported above ${MATCH_LIMIT.max}`).optional(),
      maxPercentage: z.int().min(1).max(100).optional(),
    })
    .optional(),
  allNamespaces: z.boolean().optional(),
  ...scheduleFields,
  ...targetFields,
});

type ActionFields = z.output<typeof actionSpecSchema>;

/**
 * Throws Invalid for fields that do not go together. Even one that would merely have no effect is refused, because its
 * author meant a different action.
 */
function checkCombination(fields: ActionFields, origin: Origin): void {
  const { actionType, kube, resourceSelectors, resourcePolicySet, transform } = fields;
  const selects = Boolean(resourceSelectors ?? resourcePolicySet);
  const templateName = (kube?.template?.metadata as { name?: unknown } | undefined)?.name;
  const templated = actionType === 'Create' || actionType === 'Update';
  type Rule = [broken: unknown, path: FieldPath, message: string];
  const rules: Rule[] = [
    [!kube && !selects, ['kube'], 'is required, or else resourceSelectors or use'],
    [kube && selects, ['kube'], 'cannot be combined with selectors: name one object, or select some'],
    [resourceSelectors && resourcePolicySet, ['resourcePolicySet'], 'cannot be combined with resourceSelectors'],
    [fields.aggregatedSelection && !resourceSelectors, ['aggregatedSelection'], 'needs resourceSelectors beside it'],
    [
      selects && (actionType === 'Create' || actionType === 'Patch'),
      ['actionType'],
      'is Delete or Update with selectors',
    ],
    [selects && actionType === 'Update' && !transform, ['transform'], 'is required to update matches'],
    [
      transform && !(selects && actionType === 'Update'),
      ['transform'],
      'would not run: only an update of matches has one',
    ],
    [fields.deleteOptions && actionType !== 'Delete', ['deleteOptions'], 'applies only to a Delete'],
    [fields.blastRadiusLimit && !selects, ['blastRadiusLimit'], 'applies only to selectors'],
    [(kube?.patch ?? kube?.patchType) && actionType !== 'Patch', ['kube', 'patch'], 'applies only to a Patch'],
    [kube?.template && !templated, ['kube', 'template'], 'applies only to a Create or an Update'],
    [kube?.template && kube.name && kube.name !== templateName, ['kube', 'name'], "differs from the template's name"],
    ...(['namespaces', 'lookups', 'parameters', 'modules', 'schedule'] as const).map(
      (field): Rule => [fields[field] && kube, [field], 'applies only to selectors'],
    ),
  ];
  const faults = rules.filter(([broken]) => broken).map(([, path, message]) => ({ path: ['spec', ...path], message }));
  if (faults.length > 0) throw createInvalidError(faults, origin);
}

function readActionSelection(
  { resourcePolicySet, resourceSelectors = [], aggregatedSelection }: ActionFields,
  origin: Origin,
): SelectionSpec {
  if (resourcePolicySet) return readPolicySet(resourcePolicySet, origin);
  return {
    resourceSelectors: resourceSelectors.flatMap((it, index) =>
      readSelectors(it, ['spec', 'resourceSelectors', index], origin),
    ),
    aggregatedSelection: toScript(aggregatedSelection, ['spec', 'aggregatedSelection'], origin),
  };
}

function readOperation(
  { actionType, kube, transform, deleteOptions = {} }: ActionFields,
  origin: Origin,
): ActionOperation {
  const deletion: DeleteOptions | undefined = Object.values(deleteOptions).some((it) => it !== undefined)
    ? deleteOptions
    : undefined;
  if (kube) return readNamedOperation(actionType, kube, deletion, origin);
  const script = toScript(transform, ['spec', 'transform'], origin);
  return script ? { verb: 'TransformMatches', transform: script } : { verb: 'DeleteMatches', deletion };
}

export const readAction: SpecReader = (value, origin, metadata) => {
  const fields = validate(actionSpecSchema, value, origin, ['spec']);
  const policy = readPolicyFields(fields, origin);
  checkCombination(fields, origin);
  const { maxCount, maxPercentage } = fields.blastRadiusLimit ?? {};
  const optional = fields.resourcePolicySet?.resourceSelectors.flatMap((it, index) => (it.optional ? index : []));
  return {
    ...readPolicyInfo(fields),
    ...readSchedule(fields, origin),
    spec: { ...readActionSelection(fields, origin), ...policy },
    writes: {
      type: 'Action',
      operation: readOperation(fields, origin),
      identity: readIdentity(metadata, origin),
      maxCount: maxCount === MATCH_LIMIT.default ? undefined : maxCount,
      maxPercentage: maxPercentage === 100 ? undefined : maxPercentage,
      optionalSelectors: optional?.length ? optional : undefined,
      matchedForMs: fields.matchedFor,
      occurrenceThreshold: fields.occurrenceThreshold === 1 ? undefined : fields.occurrenceThreshold,
    },
    clusters: fields.clusters,
    clusterSelector: fields.clusterSelector,
  };
};

const outlineSchema = z.object({ actionType: z.string().default(''), ...scheduleFields, ...targetFields });

/** The outline of an encrypted Action lacks the fields that say what it does, so it is read as one that cannot run. */
export const readActionOutline: SpecReader = (value, origin) => {
  const { actionType, clusterSelector, ...fields } = validate(outlineSchema, value, origin, ['spec']);
  return {
    ...readSchedule(fields, origin),
    spec: { resourceSelectors: [] },
    writes: { type: 'Action', operation: { verb: 'Invalid', actionType } },
    clusterSelector,
  };
};

export const managedSpecSchema = z.strictObject({ actionType: z.string().default(''), kube: kubeSchema.prefault({}) });

const statusSchema = z.object({ conditions: z.array(z.object({ type: z.string(), status: z.string() })) });

function readManagedOperation(value: unknown, status: unknown, origin: Origin): ActionOperation {
  const { actionType, kube } = validate(managedSpecSchema, value, origin, ['spec']);
  const conditions = statusSchema.safeParse(status).data?.conditions ?? [];
  if (conditions.some((it) => it.type === 'Completed' && it.status === 'True')) return { verb: 'Done' };
  const known = actionType === 'Create' || actionType === 'Update' || actionType === 'Delete';
  return known ? readNamedOperation(actionType, kube, undefined, origin) : { verb: 'Invalid', actionType };
}

/** Reads a ManagedClusterAction, whose namespace names the cluster that it runs on. */
export const readManagedClusterAction: SpecReader = (value, origin, metadata, status) => ({
  spec: { resourceSelectors: [] },
  writes: {
    type: 'Action',
    operation: readManagedOperation(value, status, origin),
    identity: readIdentity(metadata, origin),
  },
  clusters: metadata.namespace ? [metadata.namespace] : undefined,
});
