import type { ReplacementTargets } from '../guard/targets.ts';
import { getKind } from '../kinds/registry.ts';
import { buildResult, keepLastAnswer, toResultIdentity } from '../model/build-result.ts';
import { parseClusterId } from '../model/cluster.ts';
import { objectKey } from '../model/object.ts';
import {
  type Failure,
  type Match,
  type Result,
  type ResultSummary,
  type SummaryCounts,
  summarizeResult,
} from '../model/result.ts';
import { describeMissingWorker } from '../model/workers.ts';
import { combineQueries, HashField, mapQuery, type Query, splitIntoBatches } from './commands.ts';
import type { Database } from './database.ts';
import { readDefinitions } from './definitions.ts';
import {
  type Coverage,
  createCoverageFinder,
  followsExceptions,
  hasAppliedCoverage,
  readExceptions,
  warnOfUnreadableExceptions,
} from './exceptions.ts';
import type { Layout, TargetId } from './layout.ts';
import { queryMatches } from './matches.ts';
import { deriveOverdueTime } from './overdue.ts';
import { type DefinitionRecord, NEVER, type ResultRecord } from './records.ts';
import { describeUnreadableCluster, readClusterPools } from './registry.ts';
import { assembleResult, getResultAs, queryTargetState } from './target-state.ts';
import { findUnreadableResult, isAnswered, isCurrent, type Target, toTarget } from './targets.ts';
import { findUnservedPools } from './workers.ts';
import { findUnreadableProgress } from './write-lock.ts';

// These functions read results as users see them: whole, as summaries, or a page of matches at a time.

export interface TargetWithResult extends Target {
  result?: Result;
  progress?: object;
  /** The stored time at which its result becomes overdue. */
  overdueAt?: number;
}

/** Its result's lists have not been read. They are empty, and `counts` says what they hold. */
export interface CountedTarget extends TargetWithResult, Pick<ResultRecord, 'byException'> {
  counts: SummaryCounts;
}

/** Shows the severity and the category that the definition has now. They are in no hash, so the answer holds. */
function relabelResult(
  { severity: _severity, category: _category, ...result }: Result,
  record: DefinitionRecord,
): Result {
  return { ...toResultIdentity(record, result.cluster), ...result };
}

/**
 * Provisioning and Removing are never stored. They are a target that no run has completed yet in its present generation,
 * and with the Exceptions that cover it now.
 */
function presentResult(record: DefinitionRecord, target: TargetWithResult, coverage: Coverage | undefined): Result {
  const { desired, cluster, progress } = target;
  const isUpToDate = isCurrent(target) && hasAppliedCoverage(target, coverage);
  const current = isUpToDate && target.result ? relabelResult(target.result, record) : undefined;
  const result = current ?? {
    ...toResultIdentity(record, parseClusterId(cluster)),
    status: desired.removing ? 'Removing' : 'Provisioning',
    ...keepLastAnswer(getResultAs(target, record.impersonate)),
    errors: [],
  };
  const resubmitted = current !== undefined && !isAnswered(target);
  return getKind(record).presentResult(result, { document: record.document, progress, resubmitted });
}

/** Nothing that is stored for such a target can be trusted, so it shows no matches. */
function presentUnreadable(record: DefinitionRecord, target: TargetId, failure: Failure): Result {
  return buildResult(toResultIdentity(record, parseClusterId(target.cluster)), failure);
}

/** Adds a target's stored overdue time to what `query` reads of it, as of the same moment. */
function withOverdueTime<T extends TargetWithResult>(
  layout: Layout,
  id: TargetId,
  query: Query<T | undefined>,
): Query<T | undefined> {
  const both = combineQueries(query, layout.overdueAt.getTime(layout.target(id).hash.key));
  return mapQuery(both, ([target, overdueAt]) => target && { ...target, overdueAt });
}

/** Returns the result of each target whose definition still exists, with what a reader must know of its age and its pool. */
export async function presentEach<T extends TargetWithResult>(
  db: Database,
  read: readonly (T | undefined)[],
): Promise<{ target: T; result: Result }[]> {
  const now = db.now();
  const targets = read.filter((target) => target !== undefined);
  const [exceptions, records, pools] = await Promise.all([
    readExceptions(db),
    readDefinitions(
      db,
      targets.map(({ definition }) => definition),
    ),
    readClusterPools(
      db,
      targets.map(({ cluster }) => cluster),
    ),
  ]);
  const unserved = await findUnservedPools(db, pools.values());
  const findCoverage = createCoverageFinder(exceptions, db.now());
  const doubts = warnOfUnreadableExceptions(exceptions);
  return targets.flatMap((target) => {
    const record = records.get(target.definition);
    if (!record) return [];
    const pool = pools.get(target.cluster);
    const unreadable = record.unreadable ?? target.unreadable;
    if (unreadable || pool === undefined) {
      const failure = unreadable ?? describeUnreadableCluster(target.cluster);
      return [{ target, result: presentUnreadable(record, target, failure) }];
    }
    const result = { ...presentResult(record, target, findCoverage(record, target)) };
    if (doubts.length > 0 && followsExceptions(record)) result.warnings = [...(result.warnings ?? []), ...doubts];
    const overdueAt = target.overdueAt ?? deriveOverdueTime(record, target);
    if (overdueAt < now) result.overdue = true;
    if (unserved.has(pool) && overdueAt !== NEVER) {
      result.warnings = [...(result.warnings ?? []), describeMissingWorker(pool)];
    }
    return [{ target, result }];
  });
}

export function queryWholeTarget(layout: Layout, id: TargetId): Query<TargetWithResult | undefined> {
  return withOverdueTime(layout, id, queryTargetState(layout, id));
}

export async function readResults(db: Database, ids: readonly TargetId[]): Promise<Result[]> {
  const targets = await db.readEach(ids.map((id) => queryWholeTarget(db.layout, id)));
  return (await presentEach(db, targets)).map(({ result }) => result);
}

export function queryCountedTarget(layout: Layout, id: TargetId): Query<CountedTarget | undefined> {
  const { desired, state, result, progress } = layout.target(id);
  const query = combineQueries(
    HashField.tryGetTogether(desired, state, result, progress),
    layout.format1Matches(id).count(),
  );
  const counted = mapQuery(query, ([[desired, state, stored, progress], unpaged]) => {
    const record = stored.value;
    const target = toTarget(id, desired, state);
    const counts = { matchCount: (record?.matches ?? 0) + unpaged, outcomeCounts: record?.outcomeCounts };
    const unreadable = findUnreadableProgress(id, progress) ?? target?.unreadable ?? findUnreadableResult(id, stored);
    return (
      target && {
        ...target,
        result: record && assembleResult(record, []),
        progress: progress.value,
        counts,
        byException: record?.byException,
        unreadable,
      }
    );
  });
  return withOverdueTime<CountedTarget>(layout, id, counted);
}

async function presentSummaries(
  db: Database,
  targets: readonly (CountedTarget | undefined)[],
): Promise<ResultSummary[]> {
  return (await presentEach(db, targets)).map(({ target, result }) => summarizeResult(result, target.counts));
}

/** It reads no match, so its cost does not grow with their number. */
export async function readSummaries(db: Database, ids: readonly TargetId[]): Promise<ResultSummary[]> {
  return presentSummaries(db, await db.readEach(ids.map((id) => queryCountedTarget(db.layout, id))));
}

/** A summary, and how many objects each Exception took out of the answer that it describes. */
export interface ExceptionTally {
  summary: ResultSummary;
  byException: Map<string, number>;
}

export async function readExceptionTallies(db: Database, ids: readonly TargetId[]): Promise<ExceptionTally[]> {
  const targets = await db.readEach(ids.map((id) => queryCountedTarget(db.layout, id)));
  return (await presentEach(db, targets)).map(({ target, result }) => ({
    summary: summarizeResult(result, target.counts),
    byException: new Map(target.byException),
  }));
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
    if (first) first.unreadable ??= findUnreadableResult(id, { unreadable: stored.damage });
    matches = matches.concat(stored.matches);
    isAtEnd = stored.pages.length < maxPages;
  }
  const [summary] = await presentSummaries(db, [first]);
  if (summary?.matchCount === undefined) return summary && { summary, matches: [] };
  const range = matches.slice(0, limit);
  return { summary, matches: range, lastKey: isAtEnd && matches.length <= limit ? undefined : findLastKey(range) };
}

/** Reads whether the clusters that edits of a Sync set have added are ready, so that those that they dropped may be pruned. */
export async function readReplacement(db: Database, definition: string): Promise<ReplacementTargets> {
  const record = (await readDefinitions(db, [definition])).get(definition);
  const { awaited = [], stranded } = record ?? {};
  for (const clusters of splitIntoBatches(awaited, 100)) {
    const queries = clusters.map((cluster) => {
      const fields = db.layout.target({ definition, cluster });
      const query = combineQueries(
        HashField.tryGetTogether(fields.desired, fields.state, fields.result),
        db.layout.overdueAt.getTime(fields.hash.key),
      );
      return mapQuery(query, ([[desired, state, { value: result }], overdueAt]) => {
        const target = toTarget({ definition, cluster }, desired, state);
        if (!target || target.desired.removing) return { cluster, status: 'Removed' as const };
        const status = (isCurrent(target) && result?.status) || 'Provisioning';
        const isOverdue = (overdueAt ?? deriveOverdueTime(record ?? {}, { ...target, result })) < db.now();
        return { cluster, status: status === 'Provisioned' && isOverdue ? ('overdue' as const) : status };
      });
    });
    const unready = (await db.readEach(queries)).find(({ status }) => status !== 'Provisioned');
    if (unready) return { unready };
  }
  return { stranded };
}
