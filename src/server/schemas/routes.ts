import { createRoute } from '@hono/zod-openapi';
import { z } from 'zod';
import { cluster, createCountSchema, cursor, filterSchema, name, namespace, search, since } from './parameters.ts';
import {
  errorSchema,
  eventSchema,
  historySchema,
  matchesPageSchema,
  resultsPageSchema,
  waitingSchema,
  workersSchema,
} from './results.ts';
import {
  definitionDetailsSchema,
  definitionsSchema,
  exceptionsSchema,
  filtersSchema,
  findingsPageSchema,
  gapsPageSchema,
  overviewSchema,
  sessionSchema,
  trendSchema,
} from './views.ts';

// These are the routes under /api/v1. The server checks requests against them, and the OpenAPI document is made from them.

const ERRORS = Object.fromEntries(
  Object.entries({
    400: 'A parameter is wrong. The message names it.',
    401: 'The token is missing or unknown.',
    403: 'The token may not see this, or the server does not answer for this Host.',
    404: 'There is no such definition or cluster, or the token does not see it.',
    503: 'There is no answer: Redis is away, for example.',
  }).map(([status, description]) => [
    status,
    { description, content: { 'application/json': { schema: errorSchema } } },
  ]),
);

type ReadRoute<Query extends z.ZodObject, Body extends z.ZodType> = {
  method: 'get';
  path: string;
  summary: string;
  request: { query: Query };
  responses: { 200: { description: string; content: Record<string, { schema: Body }> } };
};

function declareRead<Query extends z.ZodObject, Body extends z.ZodType>(
  path: string,
  summary: string,
  query: Query,
  schema: Body,
  type = 'application/json',
): ReadRoute<Query, Body> {
  const responses = { 200: { description: 'OK', content: { [type]: { schema } } }, ...ERRORS };
  return { method: 'get', path, summary, request: { query }, responses };
}

const noParameters = z.strictObject({});

const type = z
  .enum(['Selection', 'SyncSet', 'Action'])
  .optional()
  .describe('Only the definitions that are run as this.');

const targetsSchema = filterSchema.pick({ name: true, cluster: true, namespace: true });

export const ROUTES = {
  openapi: declareRead('/openapi.json', 'This document', noParameters, z.object({ openapi: z.string() })),
  results: declareRead(
    '/results',
    'Results without their matches, by definition and then by cluster',
    targetsSchema.extend({ limit: createCountSchema(1000, 100), cursor }),
    resultsPageSchema,
  ),
  matches: declareRead(
    '/matches',
    'The matches of selections, by definition, cluster and object. It is a 503 if none of the results has an answer.',
    targetsSchema.extend({ limit: createCountSchema(10_000, 500), cursor }),
    matchesPageSchema,
  ),
  events: declareRead(
    '/events',
    'The change feed as server-sent events, from its oldest. Last-Event-ID resumes it. An event called `failure` ends it.',
    targetsSchema.extend({
      since: since.optional(),
      objects: createCountSchema(1e9, 1e9).describe('The most objects in each list of an event.'),
    }),
    eventSchema,
    'text/event-stream',
  ),
  overview: declareRead(
    '/overview',
    'Totals of findings, and a grid of clusters by policies',
    filterSchema.extend({ limit: createCountSchema(500, 50), cursor }),
    overviewSchema,
  ),
  filters: declareRead('/filters', 'The values that the filters can take', noParameters, filtersSchema),
  findings: declareRead(
    '/findings',
    'Matches grouped by their owner, the most severe first',
    filterSchema.extend({ q: search, limit: createCountSchema(1000, 50), cursor }),
    findingsPageSchema,
  ),
  csv: declareRead(
    '/findings.csv',
    'Every gap and every match of /findings, in the columns of `moonsieve status -o csv`',
    filterSchema.extend({ q: search }),
    z.string(),
    'text/csv',
  ),
  gaps: declareRead(
    '/gaps',
    'Why results are failed, overdue, pending or partial',
    filterSchema.extend({ type, limit: createCountSchema(200, 20), cursor }),
    gapsPageSchema,
  ),
  trend: declareRead(
    '/trend',
    'The findings of the last 30 days, in the fleet or in a namespace',
    z.strictObject({ namespace: namespace.optional() }),
    trendSchema,
  ),
  definitions: declareRead(
    '/definitions',
    'Definitions with their totals, by name',
    filterSchema.extend({ type }),
    definitionsSchema,
  ),
  definition: declareRead(
    '/definition',
    'One definition, with its remedy and its scripts',
    filterSchema.extend({ name }),
    definitionDetailsSchema,
  ),
  exceptions: declareRead('/exceptions', 'Exceptions, and how much each covers', targetsSchema, exceptionsSchema),
  history: declareRead(
    '/history',
    'The runs of an Action, newest first',
    targetsSchema.extend({
      name,
      limit: createCountSchema(200, 20),
      cursor,
      objects: createCountSchema(10_000, 10_000).describe('The most objects in the `items` of each run.'),
    }),
    historySchema,
  ),
  waiting: declareRead(
    '/waiting',
    'The objects that wait for a scheduled Action on one cluster',
    targetsSchema.extend({ name, cluster }),
    waitingSchema,
  ),
  workers: declareRead(
    '/workers',
    'The living workers and their pools. It is a 403 for a token that sees only some namespaces.',
    noParameters,
    workersSchema,
  ),
  session: declareRead('/session', 'Who is asking. It does not need Redis.', noParameters, sessionSchema),
};

export const logInRoute = createRoute({
  method: 'post',
  path: '/session',
  summary: 'Turns the token in Authorization into an HttpOnly cookie',
  responses: { 204: { description: 'The cookie is set.' }, ...ERRORS },
});

export const logOutRoute = createRoute({
  method: 'delete',
  path: '/session',
  summary: 'Clears the cookie',
  security: [],
  responses: { 204: { description: 'The cookie is cleared.' }, ...ERRORS },
});

export type RouteName = keyof typeof ROUTES;

/** The parameters of a route, as they stand in a URL. */
export type QueryText<Name extends RouteName> = z.input<(typeof ROUTES)[Name]['request']['query']>;

/** The same, once they are checked. */
export type Query<Name extends RouteName> = z.output<(typeof ROUTES)[Name]['request']['query']>;

/** The body of a route's answer. For `events`, it is one event. */
export type Answer<Name extends RouteName> = z.output<
  (typeof ROUTES)[Name]['responses'][200]['content'][string]['schema']
>;

export type ApiError = z.output<typeof errorSchema>;
