import { z } from 'zod';
import { findInlineSecrets } from '../../guard/secrets.ts';
import { clusterIdSchema } from '../../model/cluster.ts';
import { type DefinitionContent } from '../../model/definition.ts';
import { describeError } from '../../model/errors.ts';
import { durationSchema, namespaceSchema } from '../../model/field-schemas.ts';
import { isJsonObject, type Json, type JsonObject } from '../../model/json.ts';
import { labelSelectorSchema } from '../../model/label-schemas.ts';
import { type KubeObject, splitApiVersion } from '../../model/object.ts';
import { type FieldPath, type Origin, toScript } from '../../model/origin.ts';
import type { SelectionSpec } from '../../model/selection.ts';
import { mapStrings, replaceVariables, TEMPLATE_ANNOTATION, type TemplateDialect } from '../../model/template.ts';
import { createInvalidError, validate } from '../../model/validate.ts';
import { findTemplateDialect, PROTECTED_KINDS, type SyncSetWrites } from '../../model/writes.ts';
import { refuseIdentity } from '../action/identity.ts';
import { type DocumentMetadata, type SpecReader, targetFields } from '../common-fields.ts';
import { type Manifest, patchSchema, resourceSchema, validateManifests } from '../manifests.ts';
import { readPolicyFields } from '../selection/policy-fields.ts';
import {
  argoScriptSchema,
  readSelectors,
  resourceSelectorSchema,
  selectorFields,
} from '../selection/resource-selector.ts';
import { selectionSpecSchema } from '../selection/schema.ts';

// This file validates moonsieve's SyncSet and Hive's SyncSet and SelectorSyncSet, and reads all three into one form.

const nameSchema = z.string().regex(/^[a-z0-9][-a-z0-9.]{0,252}$/, {
  error: ({ input }) => `${JSON.stringify(input)} is not the name of a ConfigMap or Secret`,
});

const sourceSchema = z.strictObject({ name: nameSchema, namespace: namespaceSchema.optional() });

const whenSchema = selectionSpecSchema
  .pick({ resourceSelectors: true, aggregatedSelection: true, onError: true, namespaces: true, lookups: true })
  .required({ resourceSelectors: true });

/**
 * The fields that the three documents share. Hive's two accept moonsieve's fields as well, or they could never set
 * `allowPrune`.
 */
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

type SetFields = Omit<z.output<typeof commonSchema>, 'resources'> & { resources: KubeObject[] };

const hiveSchema = commonSchema.extend({
  enableResourceTemplates: z.boolean().optional(),
  enablePatchTemplates: z.boolean().optional(),
});

export const syncSetSpecSchema = commonSchema.extend({ allNamespaces: z.boolean().optional(), ...targetFields });

export const hiveSyncSetSchema = hiveSchema.extend({
  clusterDeploymentRefs: z.array(z.strictObject({ name: clusterIdSchema })).default([]),
});

export const selectorSyncSetSchema = hiveSchema.extend({ clusterDeploymentSelector: labelSelectorSchema.prefault({}) });

/** A field at its default must be absent, so that it does not change the hash. */
const omitIfEmpty = <T>(items: T[]): T[] | undefined => (items.length > 0 ? items : undefined);

/**
 * Reads `when`, which is either one selector or a whole selection. A set without it gets a selection with no selectors.
 */
function readWhen(when: unknown, origin: Origin): SelectionSpec {
  const path = ['spec', 'when'];
  if (!isJsonObject(when)) return { resourceSelectors: [] };
  if (!('resourceSelectors' in when)) {
    return {
      resourceSelectors: readSelectors(validate(resourceSelectorSchema, when, origin, path), path, origin),
    };
  }
  const fields = validate(whenSchema, when, origin, path);
  return {
    ...readPolicyFields(fields, origin, path),
    resourceSelectors: fields.resourceSelectors.flatMap((selector, index) =>
      readSelectors(selector, [...path, 'resourceSelectors', index], origin),
    ),
    aggregatedSelection: toScript(fields.aggregatedSelection, [...path, 'aggregatedSelection'], origin),
    onError: fields.onError === 'Skip' ? 'Skip' : undefined,
  };
}

/**
 * Returns the namespace of a source. As in Hive, a set that has a namespace may read only from there, and any other set
 * must name one.
 */
function resolveSourceNamespace(
  given: string | undefined,
  own: string | undefined,
  at: FieldPath,
  origin: Origin,
): string {
  const namespace = given || own;
  if (namespace && (!own || namespace === own)) return namespace;
  const message = own
    ? `a set in namespace ${own} may read only from there`
    : 'is required, since the set has no namespace of its own';
  throw createInvalidError([{ path: ['spec', ...at, 'namespace'], message }], origin);
}

/**
 * Throws Invalid if a health script could never run. Its objects would be left to the kstatus rules, which take most
 * kinds to be ready at once.
 */
function checkHealth({ health, wait, resources }: SetFields, origin: Origin): void {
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

function readWrites(fields: SetFields, { namespace }: DocumentMetadata, origin: Origin): SyncSetWrites {
  checkHealth(fields, origin);
  return {
    type: 'SyncSet',
    resources: omitIfEmpty(fields.resources),
    patches: omitIfEmpty(
      fields.patches.map(({ applyMode: _unread, namespace, patchType, ...patch }) => ({
        ...patch,
        namespace: namespace || undefined,
        patchType: patchType || 'strategic',
      })),
    ),
    secretMappings: omitIfEmpty(
      fields.secretMappings.map(({ sourceRef, targetRef }, index) => {
        const from = resolveSourceNamespace(
          sourceRef.namespace,
          namespace,
          ['secretMappings', index, 'sourceRef'],
          origin,
        );
        return { sourceRef: { name: sourceRef.name, namespace: from }, targetRef };
      }),
    ),
    policyRefs: omitIfEmpty(
      fields.policyRefs.map(({ deploymentType, ...ref }, index) => ({
        ...ref,
        ...(deploymentType === 'Local' && { deploymentType }),
        namespace: resolveSourceNamespace(ref.namespace, namespace, ['policyRefs', index], origin),
      })),
    ),
    mode: fields.resourceApplyMode === 'Sync' ? 'Sync' : undefined,
    behavior: fields.applyBehavior === 'Apply' ? undefined : fields.applyBehavior || undefined,
    adoption: fields.inventoryPolicy === 'AdoptAndKeep' ? undefined : fields.inventoryPolicy,
    allowPrune: omitIfEmpty([...new Set(fields.allowPrune)].sort()),
    wait: fields.wait || undefined,
    health: omitIfEmpty(
      fields.health.flatMap(({ script: lua, ...type }, index) => {
        const script = toScript(lua, ['spec', 'health', index, 'script'], origin);
        return script ? [{ ...type, script }] : [];
      }),
    ),
  };
}

/** Throws Invalid if a resource or patch uses template syntax that is not supported. */
function checkTemplates(writes: SyncSetWrites, manifests: Manifest[], origin: Origin): void {
  const check = (value: Json, dialect: TemplateDialect | undefined, path: FieldPath, owner: JsonObject): void => {
    try {
      if (dialect) mapStrings(value, (text) => replaceVariables(text, dialect, () => ''));
    } catch (error) {
      const withheld =
        "has a {{ that is not a supported template: it is not quoted, since it may be in a Secret's value";
      const message = findInlineSecrets(owner).length > 0 ? withheld : describeError(error);
      throw createInvalidError([{ path, message }], origin);
    }
  };
  for (const { object, path } of manifests) check(object, findTemplateDialect(writes, object), path, object);
  writes.patches?.forEach(({ patch, apiVersion, kind }, index) => {
    check(patch, writes.patchTemplates, ['spec', 'patches', index, 'patch'], { apiVersion, kind, patch });
  });
}

function readContent(
  fields: z.output<typeof hiveSchema>,
  metadata: DocumentMetadata,
  origin: Origin,
): DefinitionContent {
  refuseIdentity(metadata, origin);
  const annotated = metadata.annotations?.[TEMPLATE_ANNOTATION] === undefined ? undefined : 'Sveltos';
  const manifests = fields.resources.flatMap((it, index) =>
    validateManifests(it, origin, ['spec', 'resources', index]),
  );
  const writes: SyncSetWrites = {
    ...readWrites({ ...fields, resources: manifests.map(({ object }) => object) }, metadata, origin),
    timeoutMs: fields.timeout,
    resourceTemplates: fields.enableResourceTemplates ? 'Hive' : annotated,
    patchTemplates: fields.enablePatchTemplates ? 'Hive' : annotated,
  };
  checkTemplates(writes, manifests, origin);
  return { spec: readWhen(fields.when, origin), writes, intervalMs: fields.interval };
}

export const readSyncSet: SpecReader = (value, origin, metadata) => {
  const fields = validate(syncSetSpecSchema, value, origin, ['spec']);
  return {
    ...readContent(fields, metadata, origin),
    clusters: fields.clusters,
    clusterSelector: fields.clusterSelector,
  };
};

export const readHiveSyncSet: SpecReader = (value, origin, metadata) => {
  const fields = validate(hiveSyncSetSchema, value, origin, ['spec']);
  return { ...readContent(fields, metadata, origin), clusters: fields.clusterDeploymentRefs.map(({ name }) => name) };
};

export const readSelectorSyncSet: SpecReader = (value, origin, metadata) => {
  const fields = validate(selectorSyncSetSchema, value, origin, ['spec']);
  // The kind is cluster-scoped, so a server would drop the namespace.
  const content = readContent(fields, { ...metadata, namespace: undefined }, origin);
  return { ...content, clusterSelector: fields.clusterDeploymentSelector };
};
