import { z } from 'zod';
import { findInlineSecrets } from '../../guard/secrets.ts';
import { clusterIdSchema } from '../../model/cluster.ts';
import { type DefinitionContent } from '../../model/definition.ts';
import { durationSchema } from '../../model/duration.ts';
import { describeError } from '../../model/errors.ts';
import { isJsonObject, type Json, type JsonObject } from '../../model/json.ts';
import { labelSelectorSchema } from '../../model/labels.ts';
import { type KubeObject, splitApiVersion } from '../../model/object.ts';
import { namespaceSchema } from '../../model/object-schemas.ts';
import { type FieldPath, type Origin, scriptAt } from '../../model/origin.ts';
import type { SelectionSpec } from '../../model/selection.ts';
import { mapStrings, replaceVariables, TEMPLATE_ANNOTATION, type TemplateDialect } from '../../model/template.ts';
import { createInvalidError, validate } from '../../model/validate.ts';
import { findTemplateDialect, PROTECTED_KINDS, type SyncSetWrites } from '../../model/writes.ts';
import { refuseIdentity } from '../action/identity.ts';
import { type Metadata, type SpecReader, targetFields } from '../envelope.ts';
import { type Manifest, patchSchema, resourceSchema, validateManifests } from '../manifests.ts';
import {
  argoScriptSchema,
  resourceSelectorSchema,
  selectorFields,
  selectorOf,
} from '../selection/resource-selector.ts';
import { selectionSpecSchema } from '../selection/schema.ts';

const nameSchema = z.string().regex(/^[a-z0-9][-a-z0-9.]{0,252}$/, {
  error: ({ input }) => `${JSON.stringify(input)} is not the name of a ConfigMap or Secret`,
});

const sourceSchema = z.strictObject({ name: nameSchema, namespace: namespaceSchema.optional() });

const gateSchema = selectionSpecSchema.pick({ resourceSelectors: true, aggregatedSelection: true, onError: true });

/** What the three kinds share. Hive's take our fields too, or they could never opt in to a prune. */
const commonSchema = z.strictObject({
  resources: z.array(resourceSchema).default([]),
  patches: z.array(patchSchema).default([]),
  secretMappings: z
    .array(
      z.strictObject({
        sourceRef: sourceSchema,
        targetRef: sourceSchema.extend({ namespace: namespaceSchema.min(1, 'is required') }),
      }),
    )
    .default([]),
  policyRefs: z
    .array(
      sourceSchema.extend({
        kind: z.enum(['ConfigMap', 'Secret']),
        deploymentType: z.enum(['Remote', 'Local']).optional(),
      }),
    )
    .default([]),
  resourceApplyMode: z.enum(['Upsert', 'Sync', '']).optional(),
  applyBehavior: z.enum(['Apply', 'CreateOnly', 'CreateOrUpdate', '']).optional(),
  inventoryPolicy: z.enum(['AdoptAndKeep', 'AdoptIfNoInventory', 'MustMatch']).optional(),
  allowPrune: z.array(z.enum([...PROTECTED_KINDS, 'EmptySet'])).default([]),
  when: z.looseObject({}).optional(),
  wait: z.boolean().optional(),
  timeout: durationSchema.optional(),
  health: z
    .array(z.strictObject({ group: selectorFields.group, kind: selectorFields.kind, script: argoScriptSchema }))
    .default([]),
  interval: durationSchema.optional(),
});

type Fields = Omit<z.output<typeof commonSchema>, 'resources'> & { resources: KubeObject[] };

const hiveSchema = commonSchema.extend({
  enableResourceTemplates: z.boolean().optional(),
  enablePatchTemplates: z.boolean().optional(),
});

export const syncSetSpecSchema = commonSchema.extend({ allNamespaces: z.boolean().optional(), ...targetFields });

export const hiveSyncSetSchema = hiveSchema.extend({
  clusterDeploymentRefs: z.array(z.strictObject({ name: clusterIdSchema })).default([]),
});

export const selectorSyncSetSchema = hiveSchema.extend({ clusterDeploymentSelector: labelSelectorSchema.prefault({}) });

const some = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined);

function gateOf(when: unknown, origin: Origin): SelectionSpec {
  const path = ['spec', 'when'];
  if (!isJsonObject(when)) return { resourceSelectors: [] };
  if (!('resourceSelectors' in when)) {
    return { resourceSelectors: [selectorOf(validate(resourceSelectorSchema, when, origin, path), path, origin)] };
  }
  const fields = validate(gateSchema, when, origin, path);
  return {
    resourceSelectors: fields.resourceSelectors.map((selector, index) =>
      selectorOf(selector, [...path, 'resourceSelectors', index], origin),
    ),
    aggregatedSelection: scriptAt(fields.aggregatedSelection, [...path, 'aggregatedSelection'], origin),
    onError: fields.onError === 'Skip' ? 'Skip' : undefined,
  };
}

/** Hive's rule: a set that has a namespace reads from that one alone, and any other must say where it reads. */
function sourceNamespace(given: string | undefined, own: string | undefined, at: FieldPath, origin: Origin): string {
  const namespace = given || own;
  if (namespace && (!own || namespace === own)) return namespace;
  const message = own
    ? `a set in namespace ${own} may read only from there`
    : 'is required, since the set has no namespace of its own';
  throw createInvalidError([{ path: ['spec', ...at, 'namespace'], message }], origin);
}

/** A script that never runs leaves its objects to the built-in rules, which take most kinds for ready at once. */
function checkHealth({ health, wait, resources }: Fields, origin: Origin): void {
  if (health.length > 0 && !wait) {
    throw createInvalidError([{ path: ['spec', 'health'], message: 'has no effect without wait: true' }], origin);
  }
  health.forEach(({ group, kind }, index) => {
    const groups = resources.filter((it) => it.kind === kind).map((it) => splitApiVersion(it.apiVersion).group);
    if (groups.length === 0 || groups.includes(group)) return;
    const message = `must be ${JSON.stringify(groups[0])}, the group of the set's ${kind}`;
    throw createInvalidError([{ path: ['spec', 'health', index, 'group'], message }], origin);
  });
}

function writesOf(fields: Fields, { namespace }: Metadata, origin: Origin): SyncSetWrites {
  checkHealth(fields, origin);
  return {
    type: 'SyncSet',
    resources: some(fields.resources),
    patches: some(
      fields.patches.map(({ applyMode: _unread, namespace, patchType, ...patch }) => ({
        ...patch,
        namespace: namespace || undefined,
        patchType: patchType || 'strategic',
      })),
    ),
    secretMappings: some(
      fields.secretMappings.map(({ sourceRef, targetRef }, index) => {
        const from = sourceNamespace(sourceRef.namespace, namespace, ['secretMappings', index, 'sourceRef'], origin);
        return { sourceRef: { name: sourceRef.name, namespace: from }, targetRef };
      }),
    ),
    policyRefs: some(
      fields.policyRefs.map(({ deploymentType, ...ref }, index) => ({
        ...ref,
        ...(deploymentType === 'Local' && { deploymentType }),
        namespace: sourceNamespace(ref.namespace, namespace, ['policyRefs', index], origin),
      })),
    ),
    mode: fields.resourceApplyMode === 'Sync' ? 'Sync' : undefined,
    behavior: fields.applyBehavior === 'Apply' ? undefined : fields.applyBehavior || undefined,
    adoption: fields.inventoryPolicy === 'AdoptAndKeep' ? undefined : fields.inventoryPolicy,
    allowPrune: some([...new Set(fields.allowPrune)].sort()),
    wait: fields.wait || undefined,
    health: some(
      fields.health.flatMap(({ script: lua, ...type }, index) => {
        const script = scriptAt(lua, ['spec', 'health', index, 'script'], origin);
        return script ? [{ ...type, script }] : [];
      }),
    ),
  };
}

function checkTemplates(writes: SyncSetWrites, manifests: Manifest[], origin: Origin): void {
  const check = (value: Json, dialect: TemplateDialect | undefined, path: FieldPath, holder: JsonObject): void => {
    try {
      if (dialect) mapStrings(value, (text) => replaceVariables(text, dialect, () => ''));
    } catch (error) {
      const withheld =
        "has a {{ that is not a supported template: it is not quoted, since it may be in a Secret's value";
      const message = findInlineSecrets(holder).length > 0 ? withheld : describeError(error);
      throw createInvalidError([{ path, message }], origin);
    }
  };
  for (const { object, path } of manifests) check(object, findTemplateDialect(writes, object), path, object);
  writes.patches?.forEach(({ patch, apiVersion, kind }, index) => {
    check(patch, writes.patchTemplates, ['spec', 'patches', index, 'patch'], { apiVersion, kind, patch });
  });
}

function contentOf(fields: z.output<typeof hiveSchema>, metadata: Metadata, origin: Origin): DefinitionContent {
  refuseIdentity(metadata, origin);
  const annotated = metadata.annotations?.[TEMPLATE_ANNOTATION] === undefined ? undefined : 'Sveltos';
  const manifests = fields.resources.flatMap((it, index) =>
    validateManifests(it, origin, ['spec', 'resources', index]),
  );
  const writes: SyncSetWrites = {
    ...writesOf({ ...fields, resources: manifests.map(({ object }) => object) }, metadata, origin),
    timeoutMs: fields.timeout,
    resourceTemplates: fields.enableResourceTemplates ? 'Hive' : annotated,
    patchTemplates: fields.enablePatchTemplates ? 'Hive' : annotated,
  };
  checkTemplates(writes, manifests, origin);
  return { spec: gateOf(fields.when, origin), writes, intervalMs: fields.interval };
}

export const readSyncSet: SpecReader = (value, origin, metadata) => {
  const fields = validate(syncSetSpecSchema, value, origin, ['spec']);
  return { ...contentOf(fields, metadata, origin), clusters: fields.clusters, clusterSelector: fields.clusterSelector };
};

export const readHiveSyncSet: SpecReader = (value, origin, metadata) => {
  const fields = validate(hiveSyncSetSchema, value, origin, ['spec']);
  return { ...contentOf(fields, metadata, origin), clusters: fields.clusterDeploymentRefs.map(({ name }) => name) };
};

export const readSelectorSyncSet: SpecReader = (value, origin, metadata) => {
  const fields = validate(selectorSyncSetSchema, value, origin, ['spec']);
  // The kind is cluster-scoped, so a server would drop the namespace.
  const content = contentOf(fields, { ...metadata, namespace: undefined }, origin);
  return { ...content, clusterSelector: fields.clusterDeploymentSelector };
};
