import { setTimeout as sleep } from 'node:timers/promises';
import type { Failure } from '../../model/result.ts';
import { isOutOfMemory } from '../../store/connection.ts';
import type { Database } from '../../store/database.ts';
import { type FinishedRun, saveRuns } from '../../store/runs.ts';
import type { TargetState } from '../../store/target-state.ts';

// A Redis that has reached its `maxmemory` takes no new answer. Workers then save a small failure in its place, so that the
// old answer is marked stale and the cause is named.

export const REDIS_FULL: Failure = {
  reason: 'RedisUnavailable',
  message: 'Redis is full, so no new answer can be stored: remove definitions, or raise its maxmemory',
};

const RESULT_TOO_LARGE: Failure = {
  reason: 'LimitExceeded',
  message: "Redis has no room for this result: narrow the selection, or raise Redis' maxmemory",
};

const ROOM_CHECK_MS = 250;
const MAX_ROOM_CHECKS = 12;

/** A large request keeps Redis full for a moment, even if it was refused. Returns whether Redis is still full after that. */
async function staysFull(db: Database): Promise<boolean> {
  for (let checks = 0; checks < MAX_ROOM_CHECKS; checks++) {
    await sleep(ROOM_CHECK_MS);
    await db.token();
    if (!db.wasFull()) return false;
  }
  return true;
}

/** When each Redis was last found to stay full, by `performance.now()`. It spares each later job the wait. */
const foundFullAt = new WeakMap<Database, number>();
const FULL_FOR_MS = 5000;

/** Returns the failure for a run that is about to begin, if Redis is full. It costs nothing while Redis has room. */
export async function checkRoom(db: Database): Promise<Failure | undefined> {
  if (!db.wasFull()) return undefined;
  if (performance.now() - (foundFullAt.get(db) ?? Number.NEGATIVE_INFINITY) < FULL_FOR_MS) return REDIS_FULL;
  if (!(await staysFull(db))) return undefined;
  foundFullAt.set(db, performance.now());
  return REDIS_FULL;
}

/** A run to be saved. `failInstead` gives the run that is saved in its place if Redis has no room for it. */
export interface RunToSave extends FinishedRun {
  failInstead?: (failure: Failure) => FinishedRun;
  matchCount?: number;
}

async function saveFailures(
  db: Database,
  runs: readonly RunToSave[],
  failure: Failure,
): Promise<Map<FinishedRun, TargetState>> {
  const originals = new Map(runs.map((run) => [run.failInstead?.(failure) ?? run, run]));
  const saved = await saveRuns(db, [...originals.keys()]);
  return new Map(Array.from(saved, ([run, state]) => [originals.get(run) as RunToSave, state]));
}

/** Returns undefined if Redis refused the runs and has room again. If it stays full, they are saved as failures. */
async function trySave(
  db: Database,
  runs: readonly RunToSave[],
  known?: readonly TargetState[],
): Promise<Map<FinishedRun, TargetState> | undefined> {
  try {
    return await saveRuns(db, runs, known);
  } catch (error) {
    if (!isOutOfMemory(error)) throw error;
  }
  await db.token();
  const noRoom = await checkRoom(db);
  return noRoom && saveFailures(db, runs, noRoom);
}

/**
 * Saves runs as `saveRuns` does. If Redis refuses them for lack of room, each is tried again by itself, because Redis may
 * have been full for only a moment, and one large result must not fail the others. One that still does not fit is saved as a failure.
 */
export async function saveWhatFits(
  db: Database,
  runs: readonly RunToSave[],
  known?: readonly TargetState[],
): Promise<Map<FinishedRun, TargetState>> {
  const together = await trySave(db, runs, known);
  if (together) return together;
  const saved = new Map<FinishedRun, TargetState>();
  for (const run of runs) {
    const alone = (await trySave(db, [run])) ?? (await saveFailures(db, [run], RESULT_TOO_LARGE));
    for (const entry of alone) saved.set(...entry);
  }
  return saved;
}
