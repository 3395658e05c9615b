import { z } from 'zod';
import { clusterIdSchema } from '../../model/cluster.ts';
import { namespaceSchema } from '../../model/field-schemas.ts';
import { selectorStringSchema } from '../../model/label-schemas.ts';
import { gapStateSchema, severitySchema } from './results.ts';

// These schemas check query parameters. An unknown or empty one is refused, because to ignore it would widen the answer.

const textSchema = z.string().min(1, 'cannot be empty').max(600, 'is over 600 characters');

export function createCountSchema(max: number, fallback: number): z.ZodType<number, string | undefined> {
  return z
    .string()
    .refine((text) => /^[1-9]\d*$/.test(text) && Number(text) <= max, `must be a whole number from 1 to ${max}`)
    .optional()
    .transform((text) => (text === undefined ? fallback : Number(text)))
    .describe(`From 1 to ${max}. The default is ${fallback}.`);
}

export const name = textSchema.describe('A definition, as NAME or KIND/NAME. A `*` stands for any text.');

export const cluster = clusterIdSchema.describe('A cluster. A `*` stands for any text.');

export const namespace = namespaceSchema.min(1, 'cannot be empty').describe('Only the objects in this namespace.');

export const cursor = z.string().max(8192, 'is not a cursor').optional().describe('The `next` of the page before.');

export const since = textSchema.describe(
  'The cursor of an event, `now`, a time in RFC 3339, or a duration such as `15m`.',
);

/** The console's views all take these. */
export const filterSchema = z
  .strictObject({
    name,
    cluster,
    namespace,
    severity: severitySchema,
    category: textSchema,
    selector: textSchema
      .pipe(selectorStringSchema)
      .describe('Only the clusters with these labels, such as `env=prod`.'),
    state: z
      .enum([...gapStateSchema.options, 'Findings', 'Clean'])
      .describe('Only the results in this state. Clean is a whole and current answer without findings.'),
  })
  .partial();

export type Filter = z.output<typeof filterSchema>;

export const search = textSchema
  .optional()
  .describe("Words that must each stand in a finding's policy, cluster, objects or messages, in any case.");
