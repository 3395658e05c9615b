import type { ReplacementTargets } from '../guard/targets.ts';
import { getKind } from '../kinds/registry.ts';
import { keepLastAnswer, toResultIdentity } from '../model/build-result.ts';
import { parseClusterId } from '../model/cluster.ts';
import { objectKey } from '../model/object.ts';
import { type Match, type Result, type ResultSummary, type SummaryCounts, summarizeResult } from '../model/result.ts';
import { combineQueries, HashField, mapQuery, type Query, splitIntoBatches } from './commands.ts';
import type { Database } from './database.ts';
import { readDefinitions } from './definitions.ts';
import type { Layout, TargetId } from './layout.ts';
import { queryMatches } from './matches.ts';
import type { DefinitionRecord } from './records.ts';
import { assembleResult, getResultAs, readTargetStates } from './target-state.ts';
import { isAnswered, isCurrent, type Target, toTarget } from './targets.ts';

// These functions read results as users see them: whole, as summaries, or a page of matches at a time.

interface TargetWithResult extends Target {
  result?: Result;
  progress?: object;
}

/** Its result's lists have not been read. They are empty, and `counts` says what they hold. */
interface CountedTarget extends TargetWithResult {
  counts: SummaryCounts;
}

/** Provisioning and Removing are never stored. They are a target whose generation no run has completed yet. */
function presentResult(record: DefinitionRecord, target: TargetWithResult): Result {
  const { desired, cluster, progress } = target;
  const current = isCurrent(target) ? target.result : undefined;
  const result = current ?? {
    ...toResultIdentity(record, parseClusterId(cluster)),
    status: desired.removing ? 'Removing' : 'Provisioning',
    ...keepLastAnswer(getResultAs(target, record.impersonate)),
    errors: [],
  };
  const resubmitted = current !== undefined && !isAnswered(target);
  return getKind(record).presentResult(result, { document: record.document, progress, resubmitted });
}

/** Calls `present` for each target whose definition still exists. */
async function presentEach<T extends Target, R>(
  db: Database,
  targets: readonly T[],
  present: (record: DefinitionRecord, target: T) => R,
): Promise<R[]> {
  const records = await readDefinitions(
    db,
    targets.map(({ definition }) => definition),
  );
  return targets.flatMap((target) => {
    const record = records.get(target.definition);
    return record ? [present(record, target)] : [];
  });
}

export async function readResults(db: Database, ids: readonly TargetId[]): Promise<Result[]> {
  return presentEach(db, await readTargetStates(db, ids), presentResult);
}

function queryCountedTarget(layout: Layout, id: TargetId): Query<CountedTarget | undefined> {
  const { desired, state, result, progress } = layout.target(id);
  const query = combineQueries(
    HashField.getTogether(desired, state, result, progress),
    layout.format1Matches(id).count(),
  );
  return mapQuery(query, ([[desired, state, { value: record }, progress], unpaged]) => {
    const target = toTarget(id, desired, state);
    const counts = { matchCount: (record?.matches ?? 0) + unpaged, outcomeCounts: record?.outcomeCounts };
    return target && { ...target, result: record && assembleResult(record, []), progress: progress.value, counts };
  });
}

async function readCountedTargets(db: Database, ids: readonly TargetId[]): Promise<CountedTarget[]> {
  const targets = await db.readEach(ids.map((id) => queryCountedTarget(db.layout, id)));
  return targets.filter((target) => target !== undefined);
}

function presentSummary(record: DefinitionRecord, target: CountedTarget): ResultSummary {
  return summarizeResult(presentResult(record, target), target.counts);
}

/** It reads no match, so its cost does not grow with their number. */
export async function readSummaries(db: Database, ids: readonly TargetId[]): Promise<ResultSummary[]> {
  return presentEach(db, await readCountedTargets(db, ids), presentSummary);
}

/** Some of the matches of one result, which are all of the answer that `summary` describes. */
export interface MatchRange {
  summary: ResultSummary;
  matches: Match[];
  /** The `objectKey` to go on after. It is absent at the end. */
  lastKey?: string;
}

/** Reads up to `limit` of the matches whose `objectKey` sorts after `after`. Returns undefined if there is no such target. */
export async function readMatchRange(
  db: Database,
  id: TargetId,
  after: string,
  limit: number,
): Promise<MatchRange | undefined> {
  let first: CountedTarget | undefined;
  let matches: Match[] = [];
  let isAtEnd = false;
  const findLastKey = (found: readonly Match[]): string =>
    found.length > 0 ? objectKey(found.at(-1) as Match) : after;
  for (let maxPages = 2; !isAtEnd && matches.length <= limit; maxPages *= 2) {
    const [target, stored] = await db.read(
      queryCountedTarget(db.layout, id),
      queryMatches(db.layout, id, findLastKey(matches), maxPages),
    );
    // If the answer has changed since the first read, the range ends early rather than mix two answers.
    if (first && target?.result?.resultHash !== first.result?.resultHash) break;
    first ??= target;
    matches = matches.concat(stored.matches);
    isAtEnd = stored.pages.length < maxPages;
  }
  const [summary] = await presentEach(db, first ? [first] : [], presentSummary);
  if (summary?.matchCount === undefined) return summary && { summary, matches: [] };
  const range = matches.slice(0, limit);
  return { summary, matches: range, lastKey: isAtEnd && matches.length <= limit ? undefined : findLastKey(range) };
}

/** Returns how many results have failed and show the matches of an earlier run. */
export async function countStale(db: Database): Promise<number> {
  const [count] = await db.read(db.layout.stale.count());
  return count;
}

/** Reads whether the clusters that edits of a Sync set have added are ready, so that those that they dropped may be pruned. */
export async function readReplacement(db: Database, definition: string): Promise<ReplacementTargets> {
  const { awaited = [], stranded } = (await readDefinitions(db, [definition])).get(definition) ?? {};
  for (const clusters of splitIntoBatches(awaited, 100)) {
    const queries = clusters.map((cluster) => {
      const { desired, state, result } = db.layout.target({ definition, cluster });
      return mapQuery(HashField.getTogether(desired, state, result), ([desired, state, result]) => {
        const target = toTarget({ definition, cluster }, desired, state);
        if (!target || target.desired.removing) return { cluster, status: 'Removed' as const };
        return { cluster, status: (isCurrent(target) && result.value?.status) || 'Provisioning' };
      });
    });
    const unready = (await db.readEach(queries)).find(({ status }) => status !== 'Provisioned');
    if (unready) return { unready };
  }
  return { stranded };
}
