import { MoonsieveError } from '../model/errors.ts';
import type { MatchClocks } from '../model/match-clocks.ts';
import { HashField } from './commands.ts';
import type { Database } from './database.ts';
import type { TargetId } from './layout.ts';
import type { ScheduleRecord } from './records.ts';
import type { LockHolder } from './write-lock.ts';

// A scheduled Action keeps two things on its target: its next due time, and how long each object has matched. Losing either
// can only make a write come later, so one that cannot be read counts as absent.

export async function readScheduleState(
  db: Database,
  id: TargetId,
): Promise<{ schedule?: ScheduleRecord; clocks?: MatchClocks }> {
  const fields = db.layout.target(id);
  const [[schedule, clocks]] = await db.read(HashField.tryGetTogether(fields.schedule, fields.clocks));
  return { schedule: schedule.value, clocks: clocks.value };
}

/**
 * Saves the clocks at once, and not with the run's result, so that an object which was seen not to match starts again even
 * if the worker then dies. Throws Cancelled if a later run has the write lock.
 */
export async function saveClocks(db: Database, { target, token }: LockHolder, clocks: MatchClocks): Promise<void> {
  const fields = db.layout.target(target);
  const [applied] = await db.commit([
    { guards: [fields.lockHolder.holds(token)], writes: [fields.clocks.set(clocks)] },
  ]);
  if (!applied) throw new MoonsieveError('Cancelled', 'a later run has taken over, or the cluster was removed');
}
