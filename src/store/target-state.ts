import type { Match, Result } from '../model/result.ts';
import { type Command, combineQueries, HashField, mapQuery } from './commands.ts';
import type { Database } from './database.ts';
import type { Layout, TargetId } from './layout.ts';
import { queryMatches, type StoredMatches } from './matches.ts';
import type { ResultRecord } from './records.ts';
import { type Target, toTarget } from './targets.ts';

/**
 * A target with everything that workers have saved for it. Its `matches` are what the change feed has reported so far.
 * They are also those of `result`, unless the definition has since been run as another user, which discards them there.
 */
export interface TargetState extends Target, StoredMatches {
  result?: Result;
  progress?: object;
  /** The token of the last run that took the write lock. */
  lockHolder?: number;
}

/** Puts a stored result together with its matches. */
export function attachMatches(record: ResultRecord, matches: Match[], unconfirmed?: readonly Match[]): Result {
  const result = (record.matches === undefined ? record : { ...record, matches }) as Result;
  return unconfirmed ? { ...result, unconfirmedMatches: [...unconfirmed] } : result;
}

/** Returns those of `ids` that exist. It reads all of their matches: to count them, use `readSummaries`. */
export async function readTargetStates(db: Database, ids: readonly TargetId[]): Promise<TargetState[]> {
  const queries = ids.map((id) => {
    const { desired, state, result, unconfirmedMatches, progress, lockHolder } = db.layout.target(id);
    const fields = HashField.getTogether(desired, state, result, unconfirmedMatches, progress, lockHolder);
    return mapQuery(
      combineQueries(fields, queryMatches(db.layout, id)),
      ([values, stored]): TargetState | undefined => {
        const [desired, state, { value: record }, unconfirmed, progress, lockHolder] = values;
        const target = toTarget(id, desired, state);
        const result = record && attachMatches(record, stored.matches, unconfirmed.value);
        return target && { ...target, ...stored, result, progress: progress.value, lockHolder: lockHolder.value };
      },
    );
  });
  return (await db.readEach(queries)).filter((target) => target !== undefined);
}

/** Writes all of a result but its matches, which `replaceMatches` must write in the same transaction. */
export function writeResult(layout: Layout, id: TargetId, { unconfirmedMatches, ...result }: Result): Command[] {
  const fields = layout.target(id);
  return [
    fields.result.set({ ...result, matches: result.matches?.length }),
    unconfirmedMatches ? fields.unconfirmedMatches.set(unconfirmedMatches) : fields.unconfirmedMatches.delete(),
    layout.stale.setMembership(fields.hash.key, result.stale === true),
  ];
}

/** Returns the saved result, unless it was got as another user: one tenant's matches are never shown as another's. */
export function getResultAs(
  { state, result }: Pick<TargetState, 'state' | 'result'>,
  impersonate: string | undefined,
): Result | undefined {
  return state?.impersonate === impersonate ? result : undefined;
}
