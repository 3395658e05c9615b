import { z } from 'zod';
import type { DocumentOfKind, ResourceSelector } from '../kinds/inputs.ts';
import { recallOrigin } from '../kinds/loaded.ts';
import { isBareSelector, parseDefinition } from '../kinds/parse.ts';
import { cleanerAsAction } from '../kinds/upstream/cleaner-action.ts';
import type { ChangeEvent } from '../model/change.ts';
import { type ClusterRef, clusterId, clusterIdSchema } from '../model/cluster.ts';
import { type Definition } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { type FieldValidation, fieldValidationSchema, setFieldValidation } from '../model/field-validation.ts';
import { type Tracked, trackedSchema } from '../model/inventory.ts';
import { type Result, toPublicResult } from '../model/public-result.ts';
import { validate } from '../model/validate.ts';
import { secretKeySchema } from '../secrets/secret-key.ts';
import type { RedisSettings } from '../store/connection.ts';
import type { Relabelling } from '../store/membership.ts';
import {
  type AddOptions,
  addCluster,
  type LabelOptions,
  labelCluster,
  listClusters,
  type RegisteredCluster,
  removeCluster,
} from './clusters.ts';
import { remove, status, submit } from './definitions.ts';
import { type Diff, diff } from './diff.ts';
import { type EventOptions, events } from './events.ts';
import { Link } from './link.ts';
import { select } from './select.ts';
import type { WaitOptions } from './waiting.ts';

interface ClientSettings extends RedisSettings {
  /** The content of the workers' `--secret-key-file`. `submit` encrypts a definition that has a Secret's values with it. */
  secretKey?: string | Uint8Array;
}

/** A name as `--cluster` takes it, or the `cluster` of a Result. */
type Cluster = string | ClusterRef;

interface TargetOptions extends WaitOptions {
  clusters?: readonly Cluster[];
}

interface ChangeOptions extends TargetOptions {
  /** Return only when every target has succeeded or first failed. */
  wait?: boolean;
}

interface SubmitOptions extends ChangeOptions {
  /** Store and write nothing, and give each result the `plan` of what would be written, as checked by the server. */
  dryRun?: boolean;
  /** Submit each Cleaner as an Action of the same name, which deletes or transforms its matches once. */
  asAction?: boolean;
  /** With `asAction`: confirms that a Cleaner with a `schedule` is to run now, and only once. */
  once?: boolean;
  /** `warn` lets the API server drop unknown fields from what these definitions write. The default is `strict`. */
  fieldValidation?: FieldValidation;
  /** Earlier results of this SyncSet. It tracks their objects again, and so can prune them after Redis lost its data. */
  inventories?: readonly { cluster: Cluster; inventory?: readonly Tracked[] }[];
}

interface RemoveOptions extends ChangeOptions {
  /** Forget what the definition wrote to the clusters, and delete nothing. */
  orphan?: boolean;
  /** Only for an Action: also erase the record that it ran, so that a submit runs it again. */
  forget?: boolean;
}

/** Every method rejects with a MoonsieveError. A run that fails is no rejection: it is a Result with status Failed. */
export interface Client {
  /** Runs a selection once, on a worker. Nothing is stored. */
  select<Kind extends string>(
    selection: ResourceSelector | DocumentOfKind<Kind>,
    options: WaitOptions & { cluster: Cluster },
  ): Promise<Result>;
  /** Stores definitions, all or none, and has them run now and on their interval. `clusters` adds to their targets. */
  submit<Kind extends string>(
    definition: DocumentOfKind<Kind> | readonly DocumentOfKind<Kind>[],
    options?: SubmitOptions,
  ): Promise<Result[]>;
  /** One result for each cluster, none for an unknown name, and without a name those of every definition. */
  status(name?: string): Promise<Result[]>;
  /** Takes a definition off `clusters`, or without that option removes it. An unknown name gives no results. */
  remove(name: string, options?: RemoveOptions): Promise<Result[]>;
  /** What `submit` would change on each cluster. It runs on the workers and stores nothing. */
  diff<Kind extends string>(definition: DocumentOfKind<Kind>, options?: TargetOptions): Promise<Diff[]>;
  /** The change feed, oldest first. Throws CursorExpired if events after `since` may have been dropped. */
  events(options?: EventOptions): AsyncIterable<ChangeEvent>;
  /** Registers a cluster for `clusterSelector`. Without `replace`, it rejects with Protected rather than drop a label. */
  addCluster(cluster: Cluster, options?: AddOptions): Promise<Relabelling>;
  /** Sets or removes single labels of a registered cluster. */
  labelCluster(cluster: Cluster, options: LabelOptions): Promise<Relabelling>;
  listClusters(): Promise<RegisteredCluster[]>;
  /** Forgets a cluster and its results, and deletes nothing on it. False if it was unknown. */
  removeCluster(cluster: Cluster): Promise<boolean>;
  close(): Promise<void>;
}

const nameOf = (cluster: Cluster): string => (cluster && typeof cluster === 'object' ? clusterId(cluster) : cluster);

/** A misspelt `prefix` would otherwise reach another fleet. */
const settingsSchema = z.strictObject({
  redis: z.custom<RedisSettings['redis']>(),
  prefix: z.string().min(1, 'cannot be empty').optional(),
  secretKey: secretKeySchema.optional(),
});

const clusterSchema = z.custom<Cluster>().transform(nameOf);

const waitSchema = z.strictObject({
  timeoutMs: z.number().positive().or(z.literal(Number.POSITIVE_INFINITY)).optional(),
  signal: z.instanceof(AbortSignal).optional(),
});

const selectSchema = waitSchema.extend({ cluster: clusterSchema });

const eventsSchema = waitSchema
  .pick({ signal: true })
  .extend({ since: z.string().optional(), follow: z.boolean().optional() });

const labelSchema = z.strictObject({
  labels: z.custom<Record<string, string>>().default({}),
  dryRun: z.boolean().optional(),
});

const addSchema = labelSchema.extend({ replace: z.boolean().optional() });

/** A misspelt `clusters` would otherwise make `remove` take the definition off every cluster. */
const targetSchema = waitSchema.extend({ clusters: z.array(clusterSchema).optional() });

const changeSchema = targetSchema.extend({ wait: z.boolean().optional() });

const submitSchema = changeSchema.extend({
  dryRun: z.boolean().optional(),
  asAction: z.boolean().optional(),
  once: z.boolean().default(false),
  fieldValidation: fieldValidationSchema.optional(),
  inventories: z
    .array(z.object({ cluster: clusterSchema.pipe(clusterIdSchema), inventory: z.array(trackedSchema).default([]) }))
    .optional(),
});
const removeSchema = changeSchema.extend({ orphan: z.boolean().optional(), forget: z.boolean().optional() });

const checked = <T>(schema: z.ZodType<T>, options: object = {}): T => validate(schema, options, undefined, ['options']);

const checkedName = (name: string): string => validate(z.string(), name, undefined, ['name']);

function namedDefinition(document: unknown): Definition {
  const definition = parseDefinition(document, recallOrigin(document));
  if (!isBareSelector(definition.document)) return definition;
  throw new MoonsieveError('Invalid', 'a bare ResourceSelector has no name to be stored under: put it in a Selection');
}

/** Connects in the background. While Redis is down, a call fails with RedisUnavailable within 10 seconds. */
export function connect(settings: ClientSettings): Client {
  const { secretKey, ...redis } = checked(settingsSchema, settings);
  const link = new Link(redis);
  return {
    select: async (selection, options) => {
      const { cluster, ...waiting } = checked(selectSchema, options);
      return toPublicResult(await select(link, parseDefinition(selection, recallOrigin(selection)), cluster, waiting));
    },
    async submit(documents, options) {
      const { asAction, once, fieldValidation, ...change } = checked(submitSchema, options);
      const given = [documents]
        .flat()
        .map((document) => setFieldValidation(asAction ? cleanerAsAction(document, once) : document, fieldValidation));
      return (await submit(link, given.map(namedDefinition), { ...change, secretKey })).map(toPublicResult);
    },
    status: async (name) => (await status(link, name === undefined ? name : checkedName(name))).map(toPublicResult),
    remove: async (name, options) =>
      (await remove(link, checkedName(name), checked(removeSchema, options))).map(toPublicResult),
    diff: async (document, options) => diff(link, namedDefinition(document), checked(targetSchema, options)),
    events: (options) => events(link, checked(eventsSchema, options)),
    addCluster: async (cluster, options) => addCluster(link, nameOf(cluster), checked(addSchema, options)),
    labelCluster: async (cluster, options) => labelCluster(link, nameOf(cluster), checked(labelSchema, options)),
    listClusters: () => listClusters(link),
    removeCluster: async (cluster) => removeCluster(link, nameOf(cluster)),
    close: () => link.close(),
  };
}
