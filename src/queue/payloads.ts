import { z } from 'zod';
import { parseDefinition } from '../kinds/parse.ts';
import { deserializeDefinition, serializeDefinition } from '../kinds/serialize.ts';
import { clusterIdSchema } from '../model/cluster.ts';
import { type Definition, requireReadOnly } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { listExceptions, type NamedException, requireRunnable } from '../model/exception.ts';
import { isJsonObject, type JsonObject } from '../model/json.ts';
import { type ActionPlan, actionPlanSchema } from '../model/plan.ts';
import { validate } from '../model/validate.ts';

// This file names the BullMQ queues, and builds and validates the payloads of their jobs. The payloads are a documented
// format, which other programs may write.

const PAYLOAD_VERSION = 1;

/** Every worker reads these queues, whose jobs run definitions. */
export const QUEUE_NAMES = ['select', 'reconcile', 'watch', 'write'] as const;

/** Only workers with `--policy-reports` use the queue `report`. */
export type QueueName = (typeof QUEUE_NAMES)[number] | 'report';

/**
 * Each pool has its own set of queues. Returns the name that BullMQ knows, such as `select` or `select.edge`. A `notify`
 * queue takes its receiver's name in place of a pool's.
 */
export function formatQueueName(name: QueueName | 'notify', pool: string): string {
  return pool ? `${name}.${pool}` : name;
}

/** The queues whose jobs name only a cluster. */
export type ClusterQueue = 'reconcile' | 'watch' | 'write' | 'report';

const clusterPayloadSchema = z.strictObject({ version: z.literal(PAYLOAD_VERSION), cluster: clusterIdSchema });

const selectPayloadSchema = clusterPayloadSchema.extend({
  selection: z.custom<JsonObject>(isJsonObject, 'is required: a Selection or a ResourceSelector'),
  places: z
    .record(z.string(), z.object({ file: z.string(), line: z.number(), inline: z.boolean().optional() }))
    .optional(),
  /** These documents apply beside the stored Exceptions, and in place of those of the same name. */
  exceptions: z.array(z.custom<JsonObject>(isJsonObject, 'must be an Exception')).optional(),
  /** For a definition that writes, it says whether to plan an apply or a removal. */
  dryRun: z.enum(['apply', 'remove']).optional(),
  /** The dry run of an Action keeps to these objects. */
  plan: actionPlanSchema.optional(),
});

export type DryRunMode = z.infer<typeof selectPayloadSchema>['dryRun'];

function parsePayload<T>(schema: z.ZodType<T>, data: unknown): T {
  if (isJsonObject(data) && typeof data.version === 'number' && data.version > PAYLOAD_VERSION) {
    const message = `the job has version ${data.version}, and this worker reads version ${PAYLOAD_VERSION}: upgrade it`;
    throw new MoonsieveError('UnsupportedFormat', message);
  }
  return validate(schema, data);
}

/** The payload has only the cluster's name, because the job reads the desired state from Redis when it runs. */
export function buildClusterPayload(cluster: string): z.infer<typeof clusterPayloadSchema> {
  return { version: PAYLOAD_VERSION, cluster };
}

export function parseClusterPayload(data: unknown): string {
  return parsePayload(clusterPayloadSchema, data).cluster;
}

/** What a `select` job is asked to run. */
export interface SelectRequest {
  cluster: string;
  definition: Definition;
  exceptions: NamedException[];
  dryRun?: DryRunMode;
  plan?: ActionPlan;
}

export function buildSelectPayload(
  cluster: string,
  definition: Definition,
  dryRun?: DryRunMode,
  exceptions: readonly Definition[] = [],
  plan?: ActionPlan,
): z.infer<typeof selectPayloadSchema> {
  const { document, places } = serializeDefinition(definition);
  const given = exceptions.length > 0 ? { exceptions: exceptions.map((it) => it.document) } : {};
  return { ...buildClusterPayload(cluster), selection: document, places, dryRun, ...given, ...(plan && { plan }) };
}

export function parseSelectPayload(data: unknown): SelectRequest {
  const { cluster, selection, places, dryRun, plan, exceptions: given = [] } = parsePayload(selectPayloadSchema, data);
  const definition = requireRunnable(deserializeDefinition({ document: selection, places }));
  const exceptions = listExceptions(given.map((document) => parseDefinition(document)));
  if (exceptions.length < given.length) throw new MoonsieveError('Invalid', 'exceptions: may hold only Exceptions');
  return dryRun && definition.writes
    ? { cluster, definition, exceptions, dryRun, plan }
    : { cluster, definition: requireReadOnly(definition), exceptions };
}
