import { z } from 'zod';
import {
  gapSchema,
  gapStateSchema,
  matchSchema,
  nextSchema,
  scheduleSchema,
  scriptFailureSchema,
  severitySchema,
  timeSchema,
} from './results.ts';

// These schemas describe the views that the server works out for the console. A view names a definition by its id, such as
// `Selection/big-claims`, and a cluster as `--cluster` does, so that either can be passed back as a filter.

const readTimeSchema = timeSchema.describe("When these counts were read, by Redis' clock.");

const bySeveritySchema = z.record(severitySchema, z.number());

export const sessionSchema = z.object({
  version: z.string(),
  name: z.string().optional().describe("The token's name. It is absent if the server takes no tokens."),
  namespaces: z.array(z.string()).optional().describe('It is present if the token sees only these.'),
});

export const totalSchema = z
  .object({
    results: z.number(),
    answered: z.number().describe('How many of the results have an answer, even an old one.'),
    findings: z.number().describe('A workload and its Pods are one finding, and a Healthy match is none.'),
    findingsBySeverity: bySeveritySchema,
    matches: z.number().describe('The objects that make up the findings.'),
    excepted: z.number(),
    gaps: z
      .record(gapStateSchema, z.number())
      .describe('Unless all are 0, the other numbers are not the whole and current answer.'),
  })
  .meta({ id: 'Total' });

const definitionSchema = z.object({
  id: z.string(),
  kind: z.string(),
  namespace: z.string().optional(),
  name: z.string(),
  type: z.enum(['Selection', 'SyncSet', 'Action']).describe('What it is run as, whatever the kind of its document.'),
  severity: severitySchema.describe('It is medium if the definition states none.'),
  category: z.string().optional(),
});

export const cellSchema = z
  .object({
    findings: z.number().optional().describe('It is absent, and never 0, if there is no answer.'),
    state: gapStateSchema.optional().describe('It is absent if the answer is whole and current.'),
    idle: z.literal(true).optional().describe('The policy had no object to judge.'),
  })
  .meta({ id: 'Cell' });

export const overviewSchema = z.object({
  time: readTimeSchema,
  total: totalSchema,
  bySeverity: z.record(severitySchema, totalSchema),
  policies: z.array(definitionSchema.extend({ total: totalSchema })).describe('The worst come first.'),
  clusters: z
    .array(
      z.object({
        id: z.string(),
        labels: z.record(z.string(), z.string()),
        total: totalSchema,
        cells: z
          .array(cellSchema.nullable())
          .describe('One for each of `policies`. Null means that it does not run here.'),
      }),
    )
    .describe('One page of `clusterCount`. The worst come first.'),
  clusterCount: z.number(),
  next: nextSchema,
  namespaces: z
    .array(z.object({ name: z.string().describe('It is empty for cluster-scoped objects.'), total: totalSchema }))
    .describe('The worst 100 of the `namespaceCount` that have findings or excepted objects.'),
  namespaceCount: z.number(),
  writers: z
    .object({ SyncSet: totalSchema, Action: totalSchema })
    .describe('The results of what writes. They have no findings, and are in no other total.'),
});

export const filtersSchema = z
  .object({
    policies: z.array(z.string()),
    clusters: z.array(z.string()),
    namespaces: z.array(z.string()),
    categories: z.array(z.string()),
    labels: z.array(z.string()).describe('The labels of clusters, each as KEY=VALUE.'),
  })
  .describe('Each list is sorted, and cut at 5,000.');

export const findingsPageSchema = z.object({
  time: readTimeSchema,
  findings: z.array(
    z
      .object({
        policy: z.string(),
        cluster: z.string(),
        severity: severitySchema,
        kind: z.string().describe('That of the workload which owns the matches, or of the one match.'),
        namespace: z.string().optional(),
        name: z.string(),
        since: timeSchema.optional().describe('The earliest of its matches.'),
        state: gapStateSchema.optional().describe('It is absent if the answer is whole and current.'),
        matchCount: z.number(),
        matches: z.array(matchSchema.omit({ resource: true })).describe('The first 20.'),
      })
      .meta({ id: 'Finding' }),
  ),
  gapCount: z.number().describe('How many of the results that the filters select lack a whole and current answer.'),
  next: nextSchema.describe('A long search gives short or empty pages. Only a page without `next` is the last.'),
});

export const gapsPageSchema = z.object({
  time: readTimeSchema,
  gaps: z.array(
    z.object({
      ...gapSchema.shape,
      severity: severitySchema,
      reason: z.string().optional(),
      errors: z.array(scriptFailureSchema).describe('The first 10 of `errorCount`.'),
      errorCount: z.number().describe("In a namespace, it counts only among the result's first 100 errors."),
    }),
  ),
  count: z.number(),
  countInAnyState: z.number().describe('What `count` would be without the filter `state`.'),
  next: nextSchema,
});

export const trendSchema = z.object({
  points: z
    .array(
      z.object({
        time: timeSchema,
        findingsBySeverity: bySeveritySchema,
        gaps: z.number().describe('How many results then lacked a whole and current answer.'),
        followsBreak: z.literal(true).optional().describe('Nothing is known of the time since the point before.'),
      }),
    )
    .describe('The oldest comes first, and the last is the present. They lie further apart the older they are.'),
});

const definitionRowSchema = definitionSchema.extend({
  description: z.string().optional(),
  total: totalSchema,
  actionType: z.string().optional().describe('What an Action does to its objects.'),
  lastSuccessTime: timeSchema
    .optional()
    .describe('Of a SyncSet or an Action, the oldest over its clusters. A token for some namespaces does not get it.'),
  objects: z.number().optional().describe('How many objects a SyncSet tracks, over all its clusters.'),
  schedule: scheduleSchema
    .optional()
    .describe("A scheduled Action's latest run, its earliest next run and all that waits, over its clusters."),
});

export const definitionsSchema = z.object({ time: readTimeSchema, definitions: z.array(definitionRowSchema) });

export const definitionDetailsSchema = definitionRowSchema.extend({
  time: readTimeSchema,
  remediation: z.string().optional(),
  warnings: z.array(z.object({ message: z.string(), clusters: z.number() })).describe('The first 20.'),
  selectors: z.array(z.string()).optional().describe('The objects that it reads. It is absent when `scripts` is.'),
  parameters: z.record(z.string(), z.unknown()).optional(),
  scripts: z
    .array(
      z.object({
        field: z.string().describe('Where it stands in the document, such as `spec.resourceSelectors[0].evaluate`.'),
        language: z.enum(['lua', 'cel']),
        source: z.string(),
        module: z.string().optional().describe('For a module, this is the name that `require` takes.'),
        file: z.string().describe('An error in this script has the same `file`.'),
        line: z.number().describe('The `line` of an error in its first line.'),
        inline: z.boolean().optional().describe('An error in any of its lines has `line`.'),
      }),
    )
    .optional()
    .describe('It is absent if the token may not read them, or if the definition is encrypted.'),
});

export const exceptionsSchema = z.object({
  time: readTimeSchema,
  exceptions: z.array(
    z.object({
      namespace: z.string().optional(),
      name: z.string(),
      state: z.enum(['InUse', 'Unused', 'Expired', 'Unknown', 'Unreadable']),
      message: z.string().optional().describe('It explains every state but InUse.'),
      reason: z.string().optional().describe("Its author's reason."),
      until: timeSchema.optional(),
      definitions: z.array(z.string()),
      excepted: z.number().describe('How many objects it covers in the results that the filters select.'),
    }),
  ),
});
