import { z } from 'zod';
import { convertCleanerToAction } from '../kinds/upstream/cleaner-action.ts';
import { clusterIdSchema, formatClusterId } from '../model/cluster.ts';
import { listExceptions } from '../model/exception.ts';
import { fieldValidationSchema, setFieldValidation } from '../model/field-validation.ts';
import { trackedObjectSchema } from '../model/inventory.ts';
import { dryRunResultsSchema } from '../model/plan.ts';
import { toPublicResult } from '../model/public-result.ts';
import { validate } from '../model/validate.ts';
import { secretKeySchema } from '../secrets/encryption.ts';
import { readCatalog } from '../store/catalog.ts';
import type { RedisSettings } from '../store/connection.ts';
import { readTime } from '../store/inspection.ts';
import type { TargetId } from '../store/layout.ts';
import { readTrend } from '../store/trend.ts';
import { readFleetHealth, readWorkers } from '../store/workers.ts';
import type { Client, ClientSettings, Cluster } from './api.ts';
import { addCluster, labelCluster, listClusters, removeCluster } from './clusters.ts';
import { FleetConnection } from './connection.ts';
import { type DroppedTargets, remove, submit } from './definitions.ts';
import { diff } from './diff.ts';
import { copyDocument, copyNamedDocument, findSelectedPolicy, resolveDefinitions } from './documents.ts';
import { events } from './events.ts';
import { readActionHistory } from './history.ts';
import { cursorSchema, findTargets, readMatchesPage, readPublicResults, readPublicSummaries } from './results.ts';
import { openScan, sortByCluster } from './scan.ts';
import { select } from './select.ts';
import { listDefinitions, listExceptionStatuses, readCode, readDocument } from './stored-definitions.ts';
import type { ProgressOptions } from './waiting.ts';

// `connect` validates the arguments of each method of the client, and hands them to the file that does its work.

const toClusterName = (cluster: Cluster): string =>
  cluster && typeof cluster === 'object' ? formatClusterId(cluster) : cluster;

const createFunctionSchema = <T>(): z.ZodType<T> =>
  z.custom<T>((value) => typeof value === 'function', 'must be a function');

/** A misspelt `prefix` would otherwise reach another fleet. */
const settingsSchema = z.strictObject({
  redis: z.custom<RedisSettings['redis']>(),
  prefix: z.string().min(1, 'cannot be empty').optional(),
  secretKey: secretKeySchema.optional(),
  permit: createFunctionSchema<() => void>().optional(),
});

const clusterSchema = z.custom<Cluster>().transform(toClusterName);

const waitSchema = z.strictObject({
  timeoutMs: z.number().positive().or(z.literal(Number.POSITIVE_INFINITY)).optional(),
  signal: z.instanceof(AbortSignal).optional(),
});

const selectSchema = waitSchema.extend({ cluster: clusterSchema });

const patternSchema = z.string().min(1, 'cannot be empty');

const eventsSchema = waitSchema.pick({ signal: true }).extend({
  since: z.string().optional(),
  name: z.union([patternSchema, z.array(patternSchema).min(1, 'cannot be empty')]).optional(),
  follow: z.boolean().optional(),
});

const labelSchema = z.strictObject({
  labels: z.custom<Record<string, string>>().default({}),
  dryRun: z.boolean().optional(),
});

const addSchema = labelSchema.extend({ replace: z.boolean().optional() });

/** A misspelt `clusters` would otherwise make `remove` take the definition off every cluster. */
const targetSchema = waitSchema.extend({
  clusters: z.array(clusterSchema).optional(),
  onProgress: createFunctionSchema<ProgressOptions['onProgress']>().optional(),
});

const changeSchema = targetSchema.extend({ wait: z.boolean().optional(), summaries: z.boolean().optional() });

const printWarning = (message: string): void => console.error('warning: %s', message);

const submitFieldsSchema = changeSchema.extend({
  dryRun: z.boolean().optional(),
  plan: dryRunResultsSchema.optional(),
  asAction: z.boolean().optional(),
  once: z.boolean().optional(),
  scheduled: z.boolean().optional(),
  onWarning: createFunctionSchema<(message: string) => void>().optional(),
  fieldValidation: fieldValidationSchema.optional(),
  checkDropped: createFunctionSchema<(dropped: DroppedTargets[]) => void>().optional(),
  onDropped: createFunctionSchema<(dropped: DroppedTargets[]) => void>().optional(),
  inventories: z
    .array(
      z.object({ cluster: clusterSchema.pipe(clusterIdSchema), inventory: z.array(trackedObjectSchema).default([]) }),
    )
    .optional(),
});

const submitSchema = submitFieldsSchema.refine(({ asAction, once, scheduled }) => !scheduled || (asAction && !once), {
  path: ['scheduled'],
  error: 'needs asAction, and cannot be combined with once',
});

const removeSchema = changeSchema.extend({
  orphan: z.boolean().optional(),
  forget: z.boolean().optional(),
  keepHistory: z.boolean().optional(),
  mustExist: z.boolean().optional(),
});

const statusSchema = z.strictObject({
  clusters: z.array(clusterSchema.pipe(clusterIdSchema)).min(1, 'cannot be empty').optional(),
});

const historySchema = statusSchema.extend({ limit: z.int().positive().optional() });

const pageSchema = z.strictObject({
  cluster: clusterSchema.pipe(clusterIdSchema),
  limit: z.int().positive().default(500),
  cursor: cursorSchema.optional(),
});

const targetIdsSchema = z.array(z.object({ definition: z.string(), cluster: z.string() }));

const trendSchema = z.strictObject({
  namespaces: z.array(z.string()).min(1, 'cannot be empty').optional(),
  definitionNamespaces: z.array(z.string()).optional(),
});

const healthSchema = z.strictObject({ probeWrites: z.boolean().optional() });

const validateOptions = <T>(schema: z.ZodType<T>, options: object = {}): T =>
  validate(schema, options, undefined, ['options']);

const validateName = (name: string): string => validate(z.string(), name, undefined, ['name']);

const validateOptionalName = (name: string | undefined): string | undefined =>
  name === undefined ? name : validateName(name);

/** Connects in the background. While Redis is down, a call fails with RedisUnavailable within 10 seconds. */
export function connect(settings: ClientSettings): Client {
  const { secretKey, permit, ...redis } = validateOptions(settingsSchema, settings);
  const fleet = new FleetConnection(redis, permit);
  const { db } = fleet;
  const findRequestedTargets = (name: string | undefined, options: object | undefined): Promise<TargetId[]> =>
    findTargets(db, name === undefined ? name : [validateName(name)], validateOptions(statusSchema, options).clusters);
  const targets: Client['targets'] = async (name, options) => {
    const names = name === undefined ? name : [name].flat().map(validateName);
    return findTargets(db, names, validateOptions(statusSchema, options).clusters);
  };
  return {
    select: async (selection, options) => {
      const { cluster, ...waiting } = validateOptions(selectSchema, options);
      const given = await resolveDefinitions([selection].flat().map(copyDocument));
      const exceptions = listExceptions(given);
      return toPublicResult(await select(fleet, findSelectedPolicy(given), cluster, waiting, { exceptions }));
    },
    async submit(documents, options) {
      const { asAction, once, scheduled, onWarning, fieldValidation, ...change } = validateOptions(
        submitSchema,
        options,
      );
      const asCleaner = { once, scheduled, onWarning: onWarning ?? printWarning };
      const given = [documents]
        .flat()
        .map((document) =>
          setFieldValidation(asAction ? convertCleanerToAction(document, asCleaner) : document, fieldValidation),
        );
      return (await submit(fleet, given.map(copyNamedDocument), { ...change, secretKey })) as never;
    },
    status: async (name, options) => readPublicResults(db, await findRequestedTargets(name, options)),
    summaries: async (name, options) => readPublicSummaries(db, await findRequestedTargets(name, options)),
    scan: async (name, options) => openScan(db, sortByCluster(await targets(name, options))),
    targets,
    scanTargets: (ids) => openScan(db, validate(targetIdsSchema, ids, undefined, ['targets'])),
    catalog: () => readCatalog(db),
    definitions: async (name) => listDefinitions(db, validateOptionalName(name)),
    exceptions: async (name) => listExceptionStatuses(db, validateOptionalName(name)),
    get: async (name) => readDocument(db, validateName(name)),
    code: async (name) => readCode(db, validateName(name)),
    async matches(name, options) {
      const { cluster, cursor = '', limit } = validateOptions(pageSchema, options);
      return readMatchesPage(db, validateName(name), cluster, cursor, limit);
    },
    history: async (name, options) =>
      readActionHistory(db, validateName(name), validateOptions(historySchema, options)),
    trend: async (options) => readTrend(db, validateOptions(trendSchema, options)),
    remove: async (name, options) =>
      (await remove(fleet, validateName(name), validateOptions(removeSchema, options))) as never,
    diff: async (documents, options) =>
      diff(
        fleet,
        await resolveDefinitions([documents].flat().map(copyNamedDocument)),
        validateOptions(targetSchema, options),
      ),
    events: (options) => events(fleet, validateOptions(eventsSchema, options)),
    addCluster: async (cluster, options) =>
      addCluster(fleet, toClusterName(cluster), validateOptions(addSchema, options)),
    labelCluster: async (cluster, options) =>
      labelCluster(fleet, toClusterName(cluster), validateOptions(labelSchema, options)),
    listClusters: () => listClusters(fleet),
    removeCluster: async (cluster) => removeCluster(fleet, toClusterName(cluster)),
    workers: () => readWorkers(db),
    health: async (options) => readFleetHealth(db, validateOptions(healthSchema, options)),
    now: async () => new Date(await readTime(db)),
    close: () => fleet.close(),
  };
}
