import { z } from 'zod';
import type { Client } from '../client/index.ts';
import { createCursorCodec } from './cursors.ts';
import { narrowResult } from './narrowing.ts';
import { findDefinitions, readWholeResult, walkResults } from './result-walk.ts';
import type { Answer, Query } from './schemas/routes.ts';
import type { Scope } from './scope.ts';

// This file answers /results.

/** The cursor names the first result of the next page, so it stays valid while results come and go. */
const cursorCodec = createCursorCodec('results', z.object({ definition: z.string(), cluster: z.string() }));

export async function listResults(client: Client, scope: Scope, query: Query<'results'>): Promise<Answer<'results'>> {
  const page: Answer<'results'> = { results: [], gaps: [] };
  const from = cursorCodec.decode(query.cursor);
  const definitions = await findDefinitions(client, scope, query.name);
  for await (const { definition, results, gap } of walkResults(client, scope, definitions, { ...query, from })) {
    if (gap) page.gaps.push(gap);
    for (const counted of results) {
      if (page.results.length === query.limit) return { ...page, next: cursorCodec.encode(counted.target) };
      const needsItems = scope.namespaces && definition.type === 'Action';
      const action = needsItems ? await readWholeResult(client, counted.target) : undefined;
      page.results.push(narrowResult(scope, definition, counted, action));
    }
  }
  return page;
}
