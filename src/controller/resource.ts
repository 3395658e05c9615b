import { z } from 'zod';
import { guardCustomResource } from '../guard/secrets.ts';
import type { DefinitionDocument } from '../kinds/typed-documents.ts';
import type { Definition } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { trackedObjectSchema } from '../model/inventory.ts';
import { isJsonObject } from '../model/json.ts';
import { LAST_APPLIED } from '../secrets/find-secrets.ts';
import { getKindTraits, RESOURCE_KINDS } from './kinds.ts';

// This file has the schemas of moonsieve's custom resources and their status, and turns a resource into a definition.

export const GROUP = 'moonsieve.dev';
export const VERSION = 'v1';
export const FINALIZER = `${GROUP}/remove`;

/** The API server and the controller both refuse an Action that has lost its schedule with these words. */
export const SCHEDULE_IS_PERMANENT =
  'cannot be taken out or left blank, because the Action would run at once: set suspend to true to pause it, or create another Action';

const lastRunSchema = z.object({
  time: z.string(),
  written: z.int().describe('How many objects it changed or deleted.'),
  failureMessage: z.string().optional(),
});

/** The state of a resource on one cluster. It is Sveltos' ClusterInfo, with the fields from `reason` on added. */
const clusterInfoSchema = z.object({
  cluster: z.object({
    kind: z.enum(['SveltosCluster', 'Cluster']).optional(),
    namespace: z.string().optional(),
    name: z.string(),
  }),
  hash: z.string(),
  status: z.enum(['Provisioning', 'Provisioned', 'Failed', 'Removing', 'Removed']),
  failureMessage: z.string().optional(),
  reason: z.string().optional(),
  partial: z.boolean().optional().describe('A script failed on some objects, under onError: Skip.'),
  overdue: z.boolean().optional().describe('No worker has confirmed this result for longer than it should take.'),
  warnings: z.array(z.string()).optional(),
  matched: z.int().optional().describe('Absent unless the last run was complete, of this spec, and is not overdue.'),
  lastRun: lastRunSchema.optional(),
  nextRunTime: z.string().optional(),
  waitingCount: z.int().optional().describe('How many objects wait for a run. Absent unless that is known.'),
});

const scheduleSchema = z
  .object({
    cron: z.string(),
    timeZone: z.string(),
    suspended: z.boolean().describe('It is also true while the spec cannot run.'),
    lastRunTime: z.string().describe('The latest on any cluster.'),
    nextRunTime: z.string().describe('The earliest on any cluster.'),
    waitingCount: z.int().describe('On all clusters. Absent unless every cluster has its own.'),
  })
  .partial();

const pinnedTargetsSchema = z.object({ generation: z.int(), clusters: z.array(z.string()) });

const conditionSchema = z.object({
  type: z.string(),
  status: z.enum(['True', 'False', 'Unknown']),
  reason: z.string(),
  message: z.string(),
  observedGeneration: z.int(),
  lastTransitionTime: z.string(),
});

export const statusSchema = z
  .object({
    observedGeneration: z.int(),
    conditions: z.array(conditionSchema),
    clusters: z.int().describe('How many clusters it runs on, including any that clusterInfo has no room for.'),
    provisioned: z.int(),
    failed: z.int(),
    overdue: z.int().describe('How many clusters have an overdue result, whatever its status.'),
    warnings: z.array(z.string()).describe('The first few different warnings of all clusters.'),
    clusterInfo: z.array(clusterInfoSchema).describe('Failures come first, and then overdue results.'),
    matched: z.int().describe('On all clusters. Absent unless every cluster has its own.'),
    excepted: z.int().describe('How many matches it covers. Absent unless that is known.'),
    inventory: z
      .array(z.object({ clusters: z.array(z.string()), objects: z.array(trackedObjectSchema.omit({ uid: true })) }))
      .describe('What the set tracks, kept in case Redis loses it.'),
    startedGeneration: z
      .int()
      .describe('Set before the Action is submitted. While it is set, it is submitted again only with a schedule.'),
    schedule: scheduleSchema,
    targets: pinnedTargetsSchema.describe('The clusters that a scheduled Action keeps to until its next edit.'),
  })
  .partial();

export type ResourceStatus = z.output<typeof statusSchema>;
export type ClusterInfo = z.output<typeof clusterInfoSchema>;
export type PinnedTargets = z.output<typeof pinnedTargetsSchema>;
export type Condition = z.output<typeof conditionSchema>;

const stringMapSchema = z.record(z.string(), z.string()).optional();

export const metadataSchema = z.object({
  name: z.string(),
  namespace: z.string().optional(),
  uid: z.string(),
  resourceVersion: z.string(),
  generation: z.int().default(0),
  creationTimestamp: z.string().optional(),
  deletionTimestamp: z.string().optional(),
  finalizers: z.array(z.string()).default([]),
  labels: stringMapSchema,
  annotations: stringMapSchema,
});

export type ObjectMeta = z.output<typeof metadataSchema>;

/** A Selection, SyncSet, Action or Exception in the management cluster. Its spec has not been checked yet. */
export const resourceSchema = z.looseObject({
  apiVersion: z.string(),
  kind: z.enum(RESOURCE_KINDS),
  metadata: metadataSchema,
  spec: z.looseObject({}).default({}),
  status: statusSchema.default({}),
});

export type CustomResource = z.output<typeof resourceSchema>;

/** Whether the resource is an Action that has a schedule, or has had one. */
export function isScheduled({ kind, spec, status }: CustomResource): boolean {
  return getKindTraits(kind).runsOnce && (typeof spec.schedule === 'string' || status.schedule !== undefined);
}

/** Returns `stored`, with null in each field that it lacks and that is null in `applied`. */
function restoreNulls(stored: unknown, applied: unknown): unknown {
  if (Array.isArray(stored) && Array.isArray(applied))
    return stored.map((item, index) => restoreNulls(item, applied[index]));
  if (!isJsonObject(stored) || !isJsonObject(applied)) return stored;
  const nulls = Object.entries(applied).filter(([, value]) => value === null);
  const fields = Object.entries(stored).map(([field, value]) => [field, restoreNulls(value, applied[field])]);
  return Object.fromEntries([...nulls, ...fields]);
}

/**
 * Returns the spec as its author wrote it. `kubectl apply` drops a field that was left blank, and a selector that loses a
 * filter matches more. Its last-applied annotation still has the field.
 */
function readWrittenSpec({ metadata, spec }: CustomResource): CustomResource['spec'] {
  try {
    const applied = JSON.parse(metadata.annotations?.[LAST_APPLIED] ?? '{}') as Partial<CustomResource>;
    return restoreNulls(spec, applied.spec) as CustomResource['spec'];
  } catch {
    return spec;
  }
}

/** Returns the resource as the document that the client's `submit` takes. */
export function toDocument(resource: CustomResource): DefinitionDocument {
  // Only an Exception can have other fields here, such as an `until` that is indented too little. They are refused later.
  const { apiVersion, kind, metadata, spec: _spec, status: _status, ...others } = resource;
  const { [LAST_APPLIED]: _copy, ...annotations } = metadata.annotations ?? {};
  const spec = readWrittenSpec(resource);
  return { ...others, apiVersion, kind, metadata: { name: metadata.name, labels: metadata.labels, annotations }, spec };
}

/** Returns a resource's definition, or throws Invalid or NoTarget if it cannot run as a resource. */
export function checkResourceDefinition(definition: Definition): Definition {
  if (definition.writes) guardCustomResource(definition.document);
  if (definition.clusters?.length || definition.clusterSelector) return definition;
  throw new MoonsieveError('NoTarget', 'it has no target: set spec.clusters or spec.clusterSelector');
}

/**
 * Returns the name by which the client finds the resource's definition. The empty namespace rules out any namespaced
 * one.
 */
export function formatDefinitionName({ kind, metadata }: CustomResource): string {
  return `${kind}//${metadata.name}`;
}
