import type { CatalogEntry, Client, TargetId } from '../client/index.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import { findOffset, slicePage } from './cursors.ts';
import { describeGap, isWaitingCut, narrowRun } from './narrowing.ts';
import { findTargetsOn, readWholeResult } from './result-walk.ts';
import type { Answer, Query } from './schemas/routes.ts';
import {
  createUnknownClusterError,
  createUnknownNameError,
  findOneNamed,
  keepInScope,
  mayBeVisible,
  type Scope,
} from './scope.ts';

// This file answers /history and /waiting.

async function findAction(client: Client, scope: Scope, name: string): Promise<CatalogEntry> {
  const actions = (await client.catalog()).filter((it) => it.type === 'Action' && mayBeVisible(scope, it));
  return findOneNamed(actions, name);
}

/** A history outlives its Action. Nothing then says which namespaces it concerned, so a confined token does not get it. */
export async function listRuns(client: Client, scope: Scope, query: Query<'history'>): Promise<Answer<'history'>> {
  const { name, cluster, objects } = query;
  const { id } = await findAction(client, scope, name).catch((error) => {
    if (scope.confinedTo || !hasReason(error, 'NotFound')) throw error;
    return { id: name };
  });
  // In a scope, it is not known how many runs it takes to fill a page.
  const limit = scope.namespaces ? undefined : findOffset('history', query.cursor) + query.limit + 1;
  const runs = await client
    .history(id, { clusters: cluster === undefined ? cluster : [cluster], limit })
    .catch((error) => {
      if (hasReason(error, 'NotFound')) throw createUnknownNameError(name);
      throw hasReason(error, 'UnknownCluster') ? createUnknownClusterError(cluster ?? '') : error;
    });
  const { page, next } = slicePage(
    'history',
    runs.flatMap((run) => narrowRun(scope, run) ?? []),
    query,
  );
  return { runs: page.map((run) => ({ ...run, items: run.items.slice(0, objects) })), next };
}

export async function listWaiting(client: Client, scope: Scope, query: Query<'waiting'>): Promise<Answer<'waiting'>> {
  const action = await findAction(client, scope, query.name);
  if (!action.schedule)
    throw new MoonsieveError('Invalid', `name: ${action.id} has no schedule, so nothing waits for it`);
  const targets = (await findTargetsOn(client, scope, [action], query.cluster)).get(action.id) ?? [];
  if (targets.length > 1) throw new MoonsieveError('Ambiguous', 'cluster: stands for several clusters, so name one');
  const result = await readWholeResult(client, targets[0] as TargetId);
  const isKnown = result.schedule?.waitingCount !== undefined;
  return {
    waiting: isKnown ? keepInScope(scope, result.waiting ?? []) : undefined,
    isCut: isWaitingCut(result),
    gap: describeGap(scope, action, { ...result, result: undefined }),
  };
}
