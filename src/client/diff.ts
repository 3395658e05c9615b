import { mapConcurrently } from '../async/concurrency.ts';
import { buildRemovedResult, toResultIdentity } from '../model/build-result.ts';
import { diffMatches, type MatchChanges } from '../model/change-events.ts';
import { parseClusterId } from '../model/cluster.ts';
import { type Definition, requireReadOnly } from '../model/definition.ts';
import { listExceptions } from '../model/exception.ts';
import { type ObjectRef, objectKey } from '../model/object.ts';
import type { Match, Result } from '../model/result.ts';
import { throwFailure } from '../store/records.ts';
import { readTargetStates } from '../store/target-state.ts';
import type { FleetConnection } from './connection.ts';
import { type ChangeRequest, refuseDuplicates, validateClusterNames } from './definitions.ts';
import { select } from './select.ts';
import { planTrialRuns } from './trial-runs.ts';

/**
 * What a submit would do to one cluster's stored matches. `status` is Removed where the edit drops the cluster.
 * A Failed one has no `added`, `removed` or `changed`.
 */
export interface Diff extends Omit<Result, 'matches'>, Partial<MatchChanges> {}

const CLUSTERS_AT_ONCE = 32;

/**
 * Under `onError: Skip`, an object that the script fails on keeps its verdict. `errors` is cut short, and is in the order
 * of matches, so the script may have failed on any object after the last one that it names.
 */
function createUndecidedTest({ errors, counts }: Omit<Result, 'matches'>): (match: Match) => boolean {
  const keys = errors.map((error) => objectKey(error as ObjectRef));
  const last = (counts?.errors ?? 0) > errors.length ? keys.at(-1) : undefined;
  const named = new Set(keys);
  return (match) => named.has(objectKey(match)) || (last !== undefined && objectKey(match) > last);
}

function buildDiff(before: readonly Match[], { matches = [], ...result }: Result): Diff {
  if (result.status === 'Failed') return result;
  const { added, removed, changed } = diffMatches(before, matches);
  const isUndecided = createUndecidedTest(result);
  return { ...result, added, removed: removed.filter((match) => !isUndecided(match)), changed };
}

/** Runs each definition once on each cluster that a submit would target, and compares the answers with the stored matches. */
export async function diff(
  fleet: FleetConnection,
  definitions: readonly Definition[],
  options: ChangeRequest,
): Promise<Diff[]> {
  refuseDuplicates(definitions);
  const clusters = validateClusterNames(options.clusters) ?? [];
  const planned = await planTrialRuns(fleet.db, definitions.map(requireReadOnly), clusters);
  // An Exception may also cover a scheduled Action, which has no stored matches to compare.
  const runs = planned.filter(({ definition }) => !definition.writes);
  const exceptions = listExceptions(definitions);
  let done = 0;
  return mapConcurrently(runs, CLUSTERS_AT_ONCE, async ({ definition, target }) => {
    const result = target.desired.removing
      ? buildRemovedResult(toResultIdentity(definition, parseClusterId(target.cluster)))
      : await select(fleet, definition, target.cluster, options, { exceptions });
    const [stored] = await readTargetStates(fleet.db, [target]);
    if (stored?.unreadable) throwFailure(stored.unreadable);
    done++;
    options.onProgress?.(done, runs.length);
    return buildDiff(stored?.matches ?? [], result);
  });
}
