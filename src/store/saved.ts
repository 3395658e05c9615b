import { z } from 'zod';
import type { ActionRow } from '../model/action.ts';
import { clusterIdSchema } from '../model/cluster.ts';
import type { PastRun } from '../model/history.ts';
import { inventorySchema } from '../model/inventory.ts';
import type { JsonObject } from '../model/json.ts';
import type { ScriptPlace } from '../model/origin.ts';
import { actionPlanSchema } from '../model/plan.ts';
import { SEVERITIES } from '../model/policy-info.ts';
import type { Match, Result } from '../model/result.ts';

// These are the store's records as a snapshot holds them. They know nothing of Redis: no key, index or token. Later releases
// must keep reading them, so a field may be added here only if it is optional.

/** Checks the shape of a value and keeps it as it is, the order of its fields included. */
function checkShapeOnly<T>(shape: z.ZodType): z.ZodType<T> {
  return z.custom<T>((value) => shape.safeParse(value).success);
}

const text = z.string();
const flag = z.literal(true).optional();
const refSchema = z.object({ apiVersion: text, kind: text, namespace: text.optional(), name: text });
const mappingSchema = checkShapeOnly<JsonObject>(z.object({}));
const targetId = { definition: text, cluster: clusterIdSchema };

const clusterSchema = z.object({ cluster: clusterIdSchema, labels: z.record(text, text) });

const definitionSchema = z.object({
  name: text,
  document: mappingSchema,
  places: z.record(text, checkShapeOnly<ScriptPlace>(z.object({}))),
  /** The clusters that the document names, as they were resolved, and those of them that were removed by name. */
  clusters: z.array(clusterIdSchema),
  dropped: z.array(clusterIdSchema),
  removed: flag,
  awaited: z.array(clusterIdSchema).optional(),
  stranded: flag,
  planned: flag,
  /** The outline of an encrypted document lacks these three. */
  severity: z.enum(SEVERITIES).optional(),
  category: text.optional(),
  uses: z.array(text).optional(),
});

const progressSchema = z.object({
  ...targetId,
  inventory: inventorySchema,
  local: inventorySchema.optional(),
  hash: text,
  mapped: z.array(text),
  patches: z.array(refSchema.extend({ outcome: z.enum(['Succeeded', 'Failed']).optional(), message: text.optional() })),
  unknown: text.optional(),
  closed: flag,
  probed: text,
  changed: text,
});

const runSchema = z.object({
  /** It ran the definition as it now is, and it began after the latest submit. */
  current: z.boolean(),
  answered: z.boolean(),
  /** It is absent when only another submit runs it again. */
  nextRunTime: z.iso.datetime().optional(),
  waiting: flag,
  failing: flag,
  removed: flag,
  impersonate: text.optional(),
  /** The hash of the Exceptions that it applied. */
  exceptions: text.optional(),
});

const resultSchema = z.object({
  status: text,
  hash: text,
  errors: z.array(z.unknown()),
  matches: z.array(refSchema).optional(),
  excepted: z.array(refSchema).optional(),
});

const targetSchema = z.object({
  ...targetId,
  named: flag,
  removing: flag,
  orphan: flag,
  byEdit: flag,
  plan: actionPlanSchema.optional(),
  lastRun: runSchema.optional(),
  result: checkShapeOnly<Result>(resultSchema).optional(),
  /** The matches that the change feed has reported. They are saved here only if the result has none of its own. */
  announced: z.array(checkShapeOnly<Match>(refSchema)).optional(),
});

const itemSchema = refSchema.extend({ outcome: text });

const actionSchema = z.object({
  ...targetId,
  id: text,
  hash: text,
  frozen: text,
  changed: text,
  object: mappingSchema.optional(),
  scheduled: z.object({ time: z.iso.datetime(), actionType: text, ended: flag }).optional(),
  rows: z.array(checkShapeOnly<ActionRow>(itemSchema)),
});

const pastRunSchema = z.object({ id: text, time: text, hash: text, outcome: text, items: z.array(itemSchema) });

const historySchema = z.object({ ...targetId, runs: z.array(checkShapeOnly<PastRun>(pastRunSchema)).min(1) });

/** A definition is followed by its results, and a result comes straight after its inventory. */
export const savedSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('cluster'), data: clusterSchema }),
  z.object({ type: z.literal('definition'), data: definitionSchema }),
  z.object({ type: z.literal('inventory'), data: progressSchema }),
  z.object({ type: z.literal('result'), data: targetSchema }),
  z.object({ type: z.literal('action'), data: actionSchema }),
  z.object({ type: z.literal('history'), data: historySchema }),
]);

export type Saved = z.output<typeof savedSchema>;
export type SavedCluster = z.output<typeof clusterSchema>;
export type SavedDefinition = z.output<typeof definitionSchema>;
export type SavedInventory = z.output<typeof progressSchema>;
export type SavedTarget = z.output<typeof targetSchema>;
export type SavedAction = z.output<typeof actionSchema>;
export type SavedHistory = z.output<typeof historySchema>;
