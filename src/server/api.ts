import { isDeepStrictEqual } from 'node:util';
import type { HttpBindings } from '@hono/node-server';
import { OpenAPIHono } from '@hono/zod-openapi';
import type { Context } from 'hono';
import { stream, streamSSE } from 'hono/streaming';
import { LRUCache } from 'lru-cache';
import type { z } from 'zod';
import type { Client } from '../client/index.ts';
import { MoonsieveError } from '../model/errors.ts';
import { NO_ORIGIN } from '../model/origin.ts';
import { createInvalidError, validate } from '../model/validate.ts';
import { listRuns, listWaiting } from './actions.ts';
import { takeCensus } from './census.ts';
import { CensusView } from './census-view.ts';
import { formatFindingsCsv } from './csv.ts';
import { describeDefinition, listDefinitions, listExceptions } from './definitions.ts';
import { toErrorResponse } from './errors.ts';
import { StreamLimit, sendEvents } from './event-stream.ts';
import { openEvents } from './events.ts';
import { listFindings } from './findings.ts';
import { listGaps } from './gaps.ts';
import { listMatches } from './matches.ts';
import { buildOverview, listFilterValues } from './overview.ts';
import { RecentRead } from './recent-read.ts';
import { listResults } from './results.ts';
import type { Filter } from './schemas/parameters.ts';
import { type Answer, logInRoute, logOutRoute, type Query, ROUTES, type RouteName } from './schemas/routes.ts';
import { createScope, findNamed, requireSelections, type Scope } from './scope.ts';
import { authenticate, logIn, logOut } from './sessions.ts';
import type { Tokens, Viewer } from './tokens.ts';
import { countGaps, sumEntries } from './totals.ts';

// This file connects each route of schemas/routes.ts to the code that answers it. Every one of them first checks who is
// asking, and its parameters, and is then given the request's scope.

export interface ServerEnv {
  Bindings: HttpBindings;
  Variables: { viewer?: Viewer };
}

export interface ApiOptions {
  client: Client;
  version: string;
  /** It gives undefined if the server takes no tokens. */
  readTokens: () => Promise<Tokens | undefined>;
  onBug: (error: unknown) => void;
}

interface CheckedRequest<Name extends RouteName> {
  query: Query<Name>;
  scope: Scope;
  viewer: Viewer;
  context: Context<ServerEnv>;
}

function readQuery<Name extends RouteName>(name: Name, { req }: Context): Query<Name> {
  const repeated = Object.entries(req.queries()).filter(([, values]) => values.length > 1);
  const errors = repeated.map(([key]) => ({ path: [key], message: 'is given more than once' }));
  if (errors.length > 0) throw createInvalidError(errors, NO_ORIGIN);
  return validate(ROUTES[name].request.query as z.ZodType, { ...req.query() }) as Query<Name>;
}

export function createApi({ client, version, readTokens, onBug }: ApiOptions): OpenAPIHono<ServerEnv> {
  const api = new OpenAPIHono<ServerEnv>();
  const share = <T>(read: () => Promise<T>): RecentRead<T> => new RecentRead(read, () => client.now());
  const census = share(() => takeCensus(client));
  const exceptions = share(() => client.exceptions());
  const catalog = share(async () => new Map((await client.catalog()).map((it) => [it.id, it])));
  // Every open page asks for its overview again and again, and a large fleet's takes a while to add up.
  const overviews = new LRUCache<string, Answer<'overview'>>({ max: 20 });
  const streams = new StreamLimit();

  function route<Name extends RouteName>(
    name: Name,
    respond: (request: CheckedRequest<Name>) => Promise<Response>,
  ): void {
    api.openAPIRegistry.registerPath(ROUTES[name]);
    api.get(ROUTES[name].path, async (context) => {
      const viewer = authenticate(context, await readTokens());
      context.set('viewer', viewer);
      const query = readQuery(name, context);
      return respond({ query, scope: createScope(viewer, (query as Filter).namespace), viewer, context });
    });
  }

  function routeJson<Name extends RouteName>(
    name: Name,
    answer: (request: CheckedRequest<Name>) => Promise<Answer<Name>>,
  ): void {
    route(name, async (request) => request.context.json((await answer(request)) as object));
  }

  /** For a route that is answered from the census. `time` is when that was taken. */
  function routeView<Name extends RouteName>(
    name: Name,
    answer: (view: CensusView, query: Query<Name>, time: string) => Answer<Name> | Promise<Answer<Name>>,
  ): void {
    routeJson(name, async ({ query, scope }) => {
      const { value, time } = await census.getRecent();
      return answer(new CensusView(value, scope, query as Filter), query, new Date(time).toISOString());
    });
  }

  routeJson('results', ({ scope, query }) => listResults(client, scope, query));
  routeJson('matches', ({ scope, query }) => listMatches(client, scope, query));
  routeJson('history', ({ scope, query }) => listRuns(client, scope, query));
  routeJson('waiting', ({ scope, query }) => listWaiting(client, scope, query));
  routeView('overview', (view, query, time) => {
    const key = JSON.stringify([time, view.scope, query]);
    const overview = overviews.get(key) ?? { time, ...buildOverview(view, query) };
    overviews.set(key, overview);
    return overview;
  });
  routeView('filters', listFilterValues);
  routeView('findings', async (view, query, time) => {
    requireSelections(findNamed(view.visible, query.name), query.name);
    return { time, ...(await listFindings(client, view, query)) };
  });
  routeView('gaps', async (view, query, time) => ({ time, ...(await listGaps(client, view, query)) }));
  routeView('definitions', (view, query, time) => ({ time, definitions: listDefinitions(view, query) }));
  routeView('definition', async (view, query, time) => ({ time, ...(await describeDefinition(client, view, query)) }));
  routeView('exceptions', async (view, query, time) => ({
    time,
    exceptions: listExceptions(view, (await exceptions.getRecent()).value, query),
  }));

  routeView('trend', async (view, _query, time) => {
    const { points, hasStopped } = await client.trend({
      namespaces: view.scope.namespaces,
      definitionNamespaces: view.scope.confinedTo,
    });
    const total = sumEntries(view.selections.flatMap((definition) => [...view.listEntries(definition)]));
    const earlier = points.filter((point) => point.time < time);
    const followsBreak = (hasStopped && earlier.length > 0) || undefined;
    const present = { time, findingsBySeverity: total.findingsBySeverity, gaps: countGaps(total), followsBreak };
    return { points: total.results > 0 ? [...earlier, present] : earlier };
  });

  routeJson('workers', async ({ scope }) => {
    if (scope.confinedTo) throw new MoonsieveError('Forbidden', 'only a token for all namespaces sees the workers');
    const [time, workers, health] = await Promise.all([
      client.now(),
      client.workers(),
      client.health({ probeWrites: false }),
    ]);
    return { time: time.toISOString(), workers, ...health };
  });

  route('csv', async ({ scope, query, context }) => {
    const rows = formatFindingsCsv(client, new CensusView((await census.getFresh()).value, scope, query), query.q);
    context.header('content-type', 'text/csv; charset=utf-8');
    context.header('content-disposition', 'attachment; filename="findings.csv"');
    return stream(context, async (output) => {
      try {
        for await (const text of rows) {
          if (output.aborted) return;
          if (text) await output.write(text);
        }
      } catch (error) {
        // The download must fail, or a part of the file would pass for all of it.
        toErrorResponse(error, undefined, onBug);
        context.env.outgoing.destroy();
      }
    });
  });

  route('events', async ({ scope, query, viewer, context }) => {
    const { outgoing } = context.env;
    const ending = new AbortController();
    if (outgoing.destroyed) ending.abort();
    outgoing.once('close', () => ending.abort());
    streams.admit(viewer, ending.signal);
    const start = { lastEventId: context.req.header('last-event-id'), signal: ending.signal };
    const feed = await openEvents({ client, catalog }, scope, query, start);
    // nginx would otherwise hold the events back until its buffer is full.
    context.header('x-accel-buffering', 'no');
    return streamSSE(context, (output) =>
      sendEvents(output, feed, {
        ending,
        async check() {
          if (!isDeepStrictEqual(authenticate(context, await readTokens()), viewer)) {
            throw new MoonsieveError('Unauthorized', 'the token has been changed: connect again');
          }
          await client.now();
        },
        describeFailure: (error) => toErrorResponse(error, viewer, onBug).body,
        hangUp: () => outgoing.destroy(),
      }),
    );
  });

  routeJson('session', async ({ viewer }) => ({ version, ...viewer }));
  api.openapi(logInRoute, async (context) => {
    logIn(context, await readTokens());
    return context.body(null, 204);
  });
  api.openapi(logOutRoute, (context) => {
    logOut(context);
    return context.body(null, 204);
  });

  api.openAPIRegistry.registerComponent('securitySchemes', 'token', { type: 'http', scheme: 'bearer' });
  routeJson('openapi', async () =>
    api.getOpenAPI31Document({
      openapi: '3.1.0',
      info: { title: 'moonsieve', version },
      servers: [{ url: '/api/v1' }],
      security: [{ token: [] }],
    }),
  );
  return api;
}
