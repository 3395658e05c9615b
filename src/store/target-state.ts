import { countByNamespace, type NamespaceCounts } from '../model/namespace-counts.ts';
import { countOutcomes, getActionItems, type Match, type Result } from '../model/result.ts';
import { type Command, combineQueries, HashField, mapQuery, type Query } from './commands.ts';
import type { Database } from './database.ts';
import type { Layout, TargetId } from './layout.ts';
import { queryExcepted, queryMatches, type StoredMatches } from './matches.ts';
import type { ResultDetails, ResultRecord } from './records.ts';
import { findUnreadableResult, type Target, toTarget } from './targets.ts';
import { findUnreadableProgress } from './write-lock.ts';

/**
 * A target with everything that workers have saved for it. Its `matches` are what the change feed has reported so far.
 * They are also those of `result`, unless the definition has since been run as another user, which discards them there.
 */
export interface TargetState extends Target, StoredMatches {
  result?: Result;
  /** These are the `excepted` of the result, and how Redis holds them. */
  excepted: StoredMatches;
  progress?: object;
  /** The token of the last run that took the write lock. */
  lockHolder?: number;
}

/** Puts a stored result together with its matches and its details. */
export function assembleResult(
  { outcomeCounts: _counts, byException, ...record }: ResultRecord,
  matches: Match[],
  details?: ResultDetails,
  excepted: Match[] = [],
): Result {
  return {
    ...record,
    ...(record.matches !== undefined && { matches }),
    ...(byException && { excepted }),
    ...details,
  } as Result;
}

/** Gives undefined if there is no such target. */
export function queryTargetState(layout: Layout, id: TargetId): Query<TargetState | undefined> {
  const { desired, state, result, details, progress, lockHolder } = layout.target(id);
  const fields = HashField.tryGetTogether(desired, state, result, details, progress, lockHolder);
  return mapQuery(
    combineQueries(fields, queryMatches(layout, id), queryExcepted(layout, id)),
    ([values, stored, excepted]) => {
      const [desired, state, record, details, progress, lockHolder] = values;
      const target = toTarget(id, desired, state);
      if (!target) return undefined;
      const unreadable =
        target.unreadable ??
        findUnreadableResult(id, record, details, { unreadable: stored.damage ?? excepted.damage });
      return {
        ...target,
        ...stored,
        excepted,
        result:
          record.value && !unreadable
            ? assembleResult(record.value, stored.matches, details.value, excepted.matches)
            : undefined,
        progress: progress.value,
        lockHolder: lockHolder.value,
        unreadable: findUnreadableProgress(id, progress) ?? unreadable,
      };
    },
  );
}

/** Returns those of `ids` that exist. It reads all of their matches: to count them, use `readSummaries`. */
export async function readTargetStates(db: Database, ids: readonly TargetId[]): Promise<TargetState[]> {
  const targets = await db.readEach(ids.map((id) => queryTargetState(db.layout, id)));
  return targets.filter((target) => target !== undefined);
}

function sumByException(byNamespace: readonly NamespaceCounts[]): ResultRecord['byException'] {
  const totals = new Map<string, number>();
  for (const [name, count] of byNamespace.flatMap(({ byException = [] }) => byException)) {
    totals.set(name, (totals.get(name) ?? 0) + count);
  }
  return [...totals];
}

/** Writes all of a result but its pages, which `replaceMatches` and `replaceExcepted` must write in the same transaction. */
export function writeResult(layout: Layout, id: TargetId, { excepted, waiting, ...result }: Result): Command[] {
  const { matches, unconfirmedMatches, stale = false } = result;
  const items = getActionItems(result);
  const byNamespace = countByNamespace({ matches, excepted });
  const record: ResultRecord = {
    ...result,
    matches: matches?.length,
    byException: excepted && sumByException(byNamespace),
    unconfirmedMatches: unconfirmedMatches && [],
    ...(items && { result: { items: [] }, outcomeCounts: countOutcomes(items) }),
  };
  const fields = layout.target(id);
  return [
    fields.result.set(record),
    unconfirmedMatches || items || waiting
      ? fields.details.set({ unconfirmedMatches, result: items && result.result, waiting })
      : fields.details.delete(),
    byNamespace.length > 0 ? fields.counts.set({ resultHash: result.resultHash, byNamespace }) : fields.counts.delete(),
    layout.stale.setMembership(fields.hash.key, stale),
  ];
}

/** Returns the saved result, unless it was got as another user: one tenant's matches are never shown as another's. */
export function getResultAs(
  { state, result }: Pick<TargetState, 'state' | 'result'>,
  impersonate: string | undefined,
): Result | undefined {
  return state?.impersonate === impersonate ? result : undefined;
}
