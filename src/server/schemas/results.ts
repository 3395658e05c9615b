import { z } from 'zod';
import { SEVERITIES } from '../../model/policy-info.ts';

// These schemas describe results, matches, events and runs as the HTTP API gives them. They are the client's own types,
// and a field that a token for some namespaces is not given is optional here.

export const timeSchema = z.string().meta({ format: 'date-time' });

export const severitySchema = z.enum(SEVERITIES);

export const nextSchema = z.string().optional().describe('The `cursor` of the next page. It is absent on the last.');

export const errorSchema = z.object({ reason: z.string(), message: z.string() }).meta({ id: 'Error' });

const clusterSchema = z
  .object({
    name: z.string(),
    namespace: z.string().optional(),
    kind: z.enum(['SveltosCluster', 'Cluster']).optional(),
  })
  .meta({ id: 'Cluster' });

const objectSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  uid: z.string().optional(),
});

const placeSchema = z.object({ file: z.string(), line: z.number() });

export const matchSchema = objectSchema
  .extend({
    message: z.string().optional(),
    health: z.string().optional(),
    owner: z.object({ kind: z.string(), name: z.string() }).optional(),
    since: timeSchema.optional().describe('When the object began to match.'),
    source: placeSchema.optional(),
    resource: z.unknown().optional().describe('The object itself, if the policy has `collectResources`.'),
  })
  .meta({ id: 'Match' });

export const scriptFailureSchema = objectSchema
  .partial()
  .extend({ file: z.string(), line: z.number().optional(), message: z.string() })
  .meta({ id: 'ScriptFailure' });

export const gapStateSchema = z.enum(['Failed', 'Overdue', 'Pending', 'Partial']);

export const gapSchema = z
  .object({
    policy: z.string().describe('The id of the definition, such as `Selection/big-claims`.'),
    cluster: z.string().optional().describe('It is absent for a definition that runs on no cluster.'),
    state: gapStateSchema,
    message: z.string(),
  })
  .meta({ id: 'Gap', description: 'A result whose matches are not the whole and current answer.' });

const resultIdentitySchema = z.object({
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  cluster: clusterSchema,
  severity: severitySchema.optional(),
  category: z.string().optional(),
  hash: z.string(),
  resultHash: z.string().optional(),
  reason: z.string().optional(),
  failureMessage: z.string().optional(),
  warnings: z.array(z.string()).optional(),
});

const caveatsSchema = z.object({
  stale: z.literal(true).optional().describe('The matches are those of an earlier run.'),
  overdue: z.literal(true).optional().describe('No worker has confirmed the result in time.'),
  partial: z.literal(true).optional().describe('Some objects were not judged.'),
});

const outcomeSchema = z.enum(['Pending', 'Unknown', 'Succeeded', 'Skipped', 'Failed']);

const outcomeCountsSchema = z.partialRecord(outcomeSchema, z.number());

const actionItemSchema = objectSchema
  .extend({ outcome: outcomeSchema, reason: z.string().optional(), message: z.string().optional() })
  .meta({ id: 'ActionItem' });

const inventoryEntrySchema = objectSchema
  .omit({ apiVersion: true })
  .extend({
    group: z.string(),
    version: z.string(),
    strategy: z.enum(['Apply', 'Delete']),
    actuation: z.enum(['Pending', 'Succeeded', 'Skipped', 'Failed']),
    reconcile: z.enum(['Pending', 'Succeeded', 'Skipped', 'Failed', 'Timeout']),
    message: z.string().optional(),
  })
  .meta({ id: 'InventoryEntry' });

export const scheduleSchema = z.object({
  cron: z.string(),
  timeZone: z.string(),
  suspended: z.literal(true).optional(),
  lastRunTime: timeSchema.optional(),
  nextRunTime: timeSchema.optional().describe('It is in the past while a run is due and cannot be completed.'),
  waitingCount: z.number().optional().describe('It is absent, and never 0, if the number is unknown.'),
});

export const resultSchema = resultIdentitySchema
  .extend({
    status: z.enum(['Provisioning', 'Provisioned', 'Failed', 'Removing', 'Removed']),
    ...caveatsSchema.shape,
    matchCount: z.number().optional().describe('It is absent, and never 0, if there is no answer.'),
    counts: z
      .object({
        listed: z.number().optional(),
        matched: z.number(),
        excepted: z.number().optional(),
        errors: z.number(),
      })
      .optional(),
    errors: z.array(scriptFailureSchema),
    lastSuccessTime: timeSchema.optional(),
    inventory: z.array(inventoryEntrySchema).optional(),
    localInventory: z.array(inventoryEntrySchema).optional(),
    conditions: z
      .array(z.object({ type: z.string(), status: z.string(), reason: z.string(), message: z.string() }))
      .optional(),
    outcomeCounts: outcomeCountsSchema.optional(),
    schedule: scheduleSchema.optional(),
  })
  .meta({ id: 'Result', description: 'One definition on one cluster, without its matches.' });

export const resultsPageSchema = z.object({
  results: z.array(resultSchema),
  gaps: z.array(gapSchema).describe('The definitions that run on no cluster, and so have no result.'),
  next: nextSchema,
});

export const matchesPageSchema = z.object({
  matches: z.array(
    z.object({
      ...matchSchema.shape,
      policy: z.string().describe('The id of the definition.'),
      cluster: clusterSchema,
      severity: severitySchema.optional(),
      ...caveatsSchema.shape,
    }),
  ),
  resultCount: z.number().describe('How many results this page spans. If it is 0, nothing was checked.'),
  gaps: z.array(gapSchema).describe('The first 100 of `gapCount`.'),
  gapCount: z.number().describe('How many of the results that this page spans lack a whole and current answer.'),
  next: nextSchema,
});

export const eventSchema = resultIdentitySchema
  .extend({
    cursor: z.string(),
    time: timeSchema,
    type: z.enum(['Changed', 'Failed', 'Recovered', 'Removed']),
    initial: z.literal(true).optional(),
    partial: z.literal(true).optional(),
    added: z.array(matchSchema),
    removed: z.array(matchSchema),
    changed: z.array(matchSchema),
    action: z.object({ actionType: z.string(), items: z.array(actionItemSchema) }).optional(),
    run: z.string().optional(),
    omitted: z
      .object({ added: z.number(), removed: z.number(), changed: z.number(), items: z.number() })
      .optional()
      .describe('How many objects the parameter `objects` has cut from each list.'),
  })
  .meta({ id: 'Event' });

export const historySchema = z.object({
  runs: z.array(
    z
      .object({
        id: z.string(),
        cluster: clusterSchema,
        time: timeSchema,
        scheduledTime: timeSchema.optional(),
        actionType: z.string().optional(),
        outcome: z.enum(['Succeeded', 'Failed', 'Unfinished']),
        reason: z.string().optional(),
        failureMessage: z.string().optional(),
        outcomeCounts: outcomeCountsSchema.describe('It counts every object of the run, also those not in `items`.'),
        items: z.array(actionItemSchema),
      })
      .meta({ id: 'Run' }),
  ),
  next: nextSchema,
});

export const waitingSchema = z.object({
  waiting: z
    .array(objectSchema.extend({ since: timeSchema, occurrences: z.number().optional(), until: timeSchema.optional() }))
    .optional()
    .describe('Those that are written to soonest come first. It is absent, and never empty, if what waits is unknown.'),
  isCut: z.boolean().describe('More objects may wait than are listed.'),
  gap: gapSchema.optional(),
});

export const workersSchema = z.object({
  time: timeSchema,
  workers: z.array(
    z.object({
      id: z.string(),
      host: z.string(),
      pid: z.number(),
      version: z.string(),
      pool: z.string().optional(),
      startTime: timeSchema,
      lastSeenTime: timeSchema,
      allowWrites: z.boolean(),
      policyReports: z.literal(true).optional(),
      concurrency: z.number(),
      jobs: z.record(z.string(), z.number()).describe('The jobs that it is running, by queue.'),
    }),
  ),
  pools: z.array(
    z.object({
      name: z.string().describe('It is empty for the default pool.'),
      clusters: z.number(),
      workers: z.number(),
    }),
  ),
  overdueResults: z.number(),
  staleResults: z.number(),
});
