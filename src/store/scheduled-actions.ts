import { MoonsieveError } from '../model/errors.ts';
import type { MatchClocks } from '../model/match-clocks.ts';
import { HashField } from './commands.ts';
import { commitWithRetry, type Database } from './database.ts';
import type { TargetId } from './layout.ts';
import type { ScheduleRecord } from './records.ts';
import type { LockHolder } from './write-lock.ts';

// A scheduled Action keeps two things on its target: its next due time, and how long each object has matched. Losing either
// can only make a write come later, so one that cannot be read counts as absent.

export interface ScheduleState {
  schedule?: ScheduleRecord;
  clocks?: MatchClocks;
  /** It changes whenever any Exception is stored. */
  exceptionsRevision?: number;
}

export async function readScheduleState(db: Database, id: TargetId): Promise<ScheduleState> {
  const fields = db.layout.target(id);
  const [[schedule, clocks], revision] = await db.read(
    HashField.tryGetTogether(fields.schedule, fields.clocks),
    db.layout.exceptionsRevision.get(),
  );
  return { schedule: schedule.value, clocks: clocks.value, exceptionsRevision: revision.value };
}

/**
 * Saves the clocks at once, and not with the run's result, so that an object which was seen not to match starts again even
 * if the worker then dies. Throws Cancelled if a later run has the write lock, or if an edit may have erased the clocks.
 */
export function saveClocks(db: Database, { target, token }: LockHolder, clocks: MatchClocks): Promise<void> {
  const fields = db.layout.target(target);
  return commitWithRetry(db, async () => {
    const [[desired, holder]] = await db.read(HashField.tryGetTogether(fields.desired, fields.lockHolder));
    if (desired.value?.generation !== target.desired.generation || holder.value !== token) {
      throw new MoonsieveError('Cancelled', 'a later run has taken over, or the Action was edited or removed');
    }
    return { guards: [desired.unchanged, holder.unchanged], writes: [fields.clocks.set(clocks)], value: undefined };
  });
}
