import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from '../../store/database.ts';
import type { RunState } from '../../store/records.ts';
import { readTargets, type Target } from '../../store/targets.ts';
import type { ParsedAssignment } from '../jobs/assignments.ts';

const CHECK_MS = 5000;

async function readStates(db: Database, runnables: readonly ParsedAssignment[]): Promise<(RunState | undefined)[]> {
  const ids = runnables.map(({ assignment }) => assignment.target);
  const states = new Map((await readTargets(db, ids)).map(({ definition, state }) => [definition, state]));
  return ids.map(({ definition }) => states.get(definition));
}

/** The same generations, with what has been recorded for them by now. */
export async function withStoredState(
  db: Database,
  runnables: readonly ParsedAssignment[],
): Promise<ParsedAssignment[]> {
  const states = await readStates(db, runnables);
  return runnables.map(({ definition, assignment: { record, target } }, index) => ({
    definition,
    assignment: { record, target: { ...target, state: states[index] } },
  }));
}

/**
 * Returns when the store no longer holds what a member last wrote: a stalled twin has written over it, or Redis has lost
 * its last writes. On a quiet cluster there is no next write to find that out.
 */
export async function awaitOverwrite(
  db: Database,
  members: readonly (ParsedAssignment & { observed?: Target })[],
  signal: AbortSignal,
): Promise<void> {
  for (;;) {
    const written = members.map(({ observed }) => observed?.state);
    await sleep(CHECK_MS, undefined, { signal });
    const stored = await readStates(db, members);
    const isOverwritten = ({ observed }: (typeof members)[number], index: number): boolean => {
      const [ours, theirs] = [written[index], stored[index]];
      // A member that has written meanwhile has been checked by that write.
      if (observed?.state !== ours) return false;
      return theirs?.token !== ours?.token || theirs?.revision !== ours?.revision;
    };
    if (members.some(isOverwritten)) return;
  }
}
