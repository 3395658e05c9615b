import { type ChangeEvent, createEvents } from '../model/change-events.ts';
import type { Result } from '../model/result.ts';
import type { Command } from './commands.ts';
import { createConflictError, type Database, MAX_CONFLICTS, type PlannedChange } from './database.ts';
import { deleteDefinitionIfUnused } from './definitions.ts';
import type { Layout, TargetId } from './layout.ts';
import { replaceExcepted, replaceMatches } from './matches.ts';
import { type Cadence, markRun } from './overdue.ts';
import type { RunState } from './records.ts';
import { getResultAs, readTargetStates, type TargetState, writeResult } from './target-state.ts';
import { deleteTarget, type Target } from './targets.ts';

/** A run that has ended and is to be saved. */
export interface FinishedRun {
  /** The target as it was read before the run. */
  target: Target;
  /** The run took this token before it read the cluster. */
  token: number;
  cadence: Cadence;
  impersonate?: string;
  /** The hash of the Exceptions that the run applied. */
  exceptions?: string;
  /** The run had the target's write lock. */
  writes?: true;
  /** What its event says of an Action's run. */
  report?: Pick<ChangeEvent, 'action' | 'run'>;
  /** These are applied if and only if its result is saved. */
  commands?: Command[];
  /** Its result may be large, so a full Redis refuses it. */
  needsRoom?: boolean;
  /**
   * Builds what is saved, given the result before it and Redis' time. It is called again if another writer comes between. While work is
   * still under way on the cluster, it returns no result.
   */
  conclude(previous: Result | undefined, now: number): { result?: Result } & Pick<RunState, 'due' | 'failing'>;
}

function planSave(layout: Layout, run: FinishedRun, before: TargetState, now: number): PlannedChange<TargetState> {
  const { definition, cluster, desired } = before;
  const { result, due, failing } = run.conclude(getResultAs(before, run.impersonate), now);
  const state: RunState = {
    generation: desired.generation,
    token: run.token,
    revision: (before.state?.revision ?? 0) + 1,
    due,
    exceptions: run.exceptions,
    ...(result ? { impersonate: run.impersonate } : { impersonate: before.state?.impersonate, waiting: true, failing }),
    ...(result?.status === 'Removed' && { removed: true }),
  };
  const fields = layout.target(before);
  const guards = [...before.unchanged, ...(run.writes ? [fields.lockHolder.holds(before.lockHolder)] : [])];
  const unchanged: Target['unchanged'] = [before.unchanged[0], fields.state.holds(state)];
  const stateWrites = [fields.state.set(state), markRun(layout, before, run.cadence, state, now)];
  if (!result) return { guards, writes: stateWrites, value: { ...before, state, unchanged } };

  const matches = result.status === 'Failed' ? before.matches : (result.matches ?? []);
  const replaced = replaceMatches(layout, before, before, matches);
  const excepted = replaceExcepted(layout, before, before.excepted, result.excepted);
  const events = createEvents(before.result, result, replaced.changes, run.writes, run.report);
  return {
    guards,
    writes: [
      ...stateWrites,
      ...writeResult(layout, before, result),
      ...replaced.writes,
      ...excepted.writes,
      ...(run.commands ?? []),
      ...(state.removed ? [fields.progress.delete(), fields.schedule.delete(), fields.clocks.delete()] : []),
      ...events.map((event) => layout.feed.append(event)),
    ],
    needsRoom: run.needsRoom,
    value: { definition, cluster, desired, state, unchanged, result, ...replaced.after, excepted: excepted.after },
  };
}

/** Whether something has happened to the target that the run did not know of, so that its result must be refused. */
function isSuperseded({ target, token }: FinishedRun, { desired, state, lockHolder = 0 }: TargetState): boolean {
  // The later run may yet write to the cluster and die, so the target has to stay due.
  if (lockHolder > token) return true;
  if (desired.generation !== target.desired.generation) return true;
  // Of two runs that overlap, the one that began later may still have read the cluster first.
  return state?.revision !== target.state?.revision || (state !== undefined && state.token > token);
}

/**
 * Saves each run's result together with its events, and returns the targets as they then are. A run is refused, and is
 * missing from the map, if its target is gone, has a new generation, or holds a result that the run did not know of.
 * `known` are targets as the caller saved them last, which then need not be read.
 */
export async function saveRuns(
  db: Database,
  runs: readonly FinishedRun[],
  known: readonly TargetState[] = [],
): Promise<Map<FinishedRun, TargetState>> {
  const toKey = ({ definition, cluster }: TargetId): string => `${definition}\0${cluster}`;
  const saved = new Map<FinishedRun, TargetState>();
  const current = new Map(known.map((target) => [toKey(target), target]));
  let pending = runs;
  for (let attempt = 0; pending.length > 0; attempt++) {
    if (attempt === MAX_CONFLICTS) throw createConflictError();
    const unread = pending.map(({ target }) => target).filter((target) => !current.has(toKey(target)));
    for (const target of await readTargetStates(db, unread)) current.set(toKey(target), target);
    const plans = pending.flatMap((run) => {
      const before = current.get(toKey(run.target));
      return before && !isSuperseded(run, before) ? [{ run, ...planSave(db.layout, run, before, db.now()) }] : [];
    });
    const applied = await db.commit(plans);
    for (const [index, { run, value }] of plans.entries()) if (applied[index]) saved.set(run, value);
    pending = plans.filter((_, index) => !applied[index]).map(({ run }) => run);
    current.clear();
  }
  return saved;
}

/** Forgets targets whose Removed result has been kept for long enough, unless a submit has brought them back. */
export async function expireTargets(db: Database, targets: readonly Target[]): Promise<void> {
  await db.commit(
    targets.flatMap((target) => [
      { guards: target.unchanged, writes: deleteTarget(db.layout, target) },
      deleteDefinitionIfUnused(db.layout, target.definition),
    ]),
  );
}
