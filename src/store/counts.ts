import { countByNamespace, type NamespaceCounts } from '../model/namespace-counts.ts';
import { type ResultSummary, summarizeResult } from '../model/result.ts';
import { combineQueries, mapQuery } from './commands.ts';
import type { Database } from './database.ts';
import type { TargetId } from './layout.ts';
import { presentEach, queryCountedTarget, queryWholeTarget } from './results.ts';
import { splitBySize } from './scan.ts';

// These functions read how many matches and findings each result has in each namespace, without reading the matches.

export interface CountedResult {
  target: TargetId;
  summary: ResultSummary;
  /** It has the namespaces with a match or an excepted object. It is absent, and never empty, if there is no answer to count. */
  byNamespace?: NamespaceCounts[];
}

const toTargetId = ({ definition, cluster }: TargetId): TargetId => ({ definition, cluster });

const toKey = ({ definition, cluster }: TargetId): string => `${definition}\0${cluster}`;

/** A worker of an earlier release saved no counts with its results, so their matches have to be read. */
async function countFromMatches(
  db: Database,
  uncounted: readonly CountedResult[],
): Promise<Map<string, CountedResult>> {
  const counted = new Map<string, CountedResult>();
  for (const batch of splitBySize(uncounted)) {
    const targets = await db.readEach(batch.map((id) => queryWholeTarget(db.layout, id)));
    for (const { target, result } of await presentEach(db, targets)) {
      const byNamespace = (result.matches ?? result.excepted) && countByNamespace(result);
      counted.set(toKey(target), { target: toTargetId(target), summary: summarizeResult(result), byNamespace });
    }
  }
  return counted;
}

/** Returns those of `ids` that exist, in the same order. */
export async function scanCounts(db: Database, ids: readonly TargetId[]): Promise<CountedResult[]> {
  const queries = ids.map((id) =>
    mapQuery(
      combineQueries(queryCountedTarget(db.layout, id), db.layout.target(id).counts.tryGet()),
      ([target, { value: stored }]) => target && { ...target, stored },
    ),
  );
  const uncounted = new Set<CountedResult>();
  const results = (await presentEach(db, await db.readEach(queries))).map(({ target, result }) => {
    const counted: CountedResult = { target: toTargetId(target), summary: summarizeResult(result, target.counts) };
    // An Action stores no matches, but it does store the objects that Exceptions keep from it.
    if (!result.matches && !result.excepted) return counted;
    if (counted.summary.matchCount === 0 && !target.byException?.length) counted.byNamespace = [];
    else if (target.stored && target.stored.resultHash === result.resultHash)
      counted.byNamespace = target.stored.byNamespace;
    else uncounted.add(counted);
    return counted;
  });
  if (uncounted.size === 0) return results;
  const recounted = await countFromMatches(db, [...uncounted]);
  return results.flatMap((it) => (uncounted.has(it) ? (recounted.get(toKey(it.target)) ?? []) : it));
}
