import { z } from 'zod';
import { clusterIdSchema } from '../../model/cluster.ts';
import { labelsSchema } from '../../model/label-schemas.ts';
import { FILTER_NAMES } from '../suites/case.ts';
import { objectSchema } from '../suites/fixtures.ts';

// The schema of a *.test.yaml file. An editor shows the descriptions, through the JSON Schema that `init` writes.

const pathSchema = z.string().min(1, 'cannot be empty');

export const kubernetesVersionSchema = z.string().regex(/^v?\d+\.\d+/, 'must be a version such as v1.34.3');

export const clusterSchema = z.strictObject({ name: clusterIdSchema.optional(), labels: labelsSchema.optional() });

const settingFields = {
  now: z
    .preprocess(
      // RFC 3339 and YAML both allow a space for the T.
      (value) => (typeof value === 'string' ? value.replace(' ', 'T') : value),
      z.iso.datetime({ offset: true, error: 'must be an RFC 3339 time such as 2026-01-01T00:00:00Z' }),
    )
    .transform((value) => new Date(value))
    .optional()
    .describe('The time that scripts see'),
  kubernetesVersion: kubernetesVersionSchema
    .optional()
    .describe("For ms.cluster.version and a Classifier's constraints"),
  cluster: clusterSchema.optional().describe('The name and the labels in ms.cluster'),
  parameters: z
    .record(z.string(), z.unknown())
    .optional()
    .describe("These replace the defaults of the policy's parameters"),
};

const objectRefFields = { apiVersion: z.string(), kind: z.string(), namespace: z.string(), name: z.string() };

const hasField = (pattern: object): boolean => Object.keys(pattern).length > 0;
const NO_FIELD_MESSAGE = 'needs a field to compare, such as name';

const matchSchema = z
  .strictObject({
    ...objectRefFields,
    uid: z.string(),
    message: z.string(),
    health: z.enum(['Healthy', 'Suspended', 'Progressing', 'Missing', 'Degraded', 'Unknown', '']),
  })
  .partial()
  .refine(hasField, NO_FIELD_MESSAGE);

const filteredSchema = z
  .strictObject({ ...objectRefFields, by: z.enum(FILTER_NAMES) })
  .partial()
  .refine(hasField, NO_FIELD_MESSAGE);

const objectsSchema = z.array(z.union([pathSchema, objectSchema], 'must be a path or an object'));

export const logsSchema = z.array(
  z.strictObject({
    pod: z.string().describe('NAME or NAMESPACE/NAME'),
    container: z.string(),
    previous: z.boolean().optional().describe("It is the log of the container's previous instance"),
    text: z.string(),
  }),
);

export const caseSchema = z
  .strictObject({
    name: z.string().regex(/\S/, 'cannot be empty'),
    objects: objectsSchema.default([]).describe('Files, folders or objects: together they are the cluster'),
    logs: logsSchema.optional().describe("What a Cleaner's logSource reads. A container without one has not run."),
    ...settingFields,
    matches: z.array(matchSchema).optional().describe('The exact set of matches. Fields left out are not compared.'),
    excepted: z
      .array(matchSchema)
      .optional()
      .describe("The exact set of objects that the policy file's Exceptions cover"),
    filtered: z.array(filteredSchema).optional().describe('The exact set of objects that never reach a script'),
    classification: z
      .strictObject({
        matching: z.boolean(),
        labels: z.record(z.string(), z.string()).optional(),
        message: z.string().optional(),
      })
      .optional()
      .describe("A Classifier's verdict"),
    updated: objectsSchema
      .min(1, 'cannot be empty')
      .optional()
      .describe('Files or objects: what the transform makes of the matches'),
    error: z.string().regex(/\S/, 'cannot be empty').optional().describe('Part of the failure message'),
  })
  .refine(
    ({ matches, excepted, filtered, classification, updated, error }) =>
      matches ?? excepted ?? filtered ?? classification ?? updated ?? error,
    'expects nothing: add matches (`matches: []` for none), filtered, classification, updated or error',
  );

/**
 * It leaves the cases to `caseSchema`, which is applied to each by itself so that a bad one does not stop the others.
 */
export const testFileSchema = z.strictObject({
  policy: pathSchema.describe('The file under test, relative to this one'),
  kind: z.string().optional().describe('What a .lua policy selects, such as v1/Pod or apps/v1/Deployment'),
  definition: z.string().optional().describe('NAME or KIND/NAME, when the policy file holds several definitions'),
  ...settingFields,
  cases: z.array(z.unknown()),
});
