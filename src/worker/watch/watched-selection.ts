import { EventEmitter, once } from 'node:events';
import type { ChangeTracker } from '../../engine/change-tracker.ts';
import type { Evaluation } from '../../engine/evaluation.ts';
import type { ListRead } from '../../engine/lists.ts';
import type { Source } from '../../model/source.ts';
import type { Database } from '../../store/database.ts';
import { MIN_OVERDUE_MS } from '../../store/overdue.ts';
import type { RunState } from '../../store/records.ts';
import type { TargetState } from '../../store/target-state.ts';
import { readTargets } from '../../store/targets.ts';
import { type ParsedAssignment, toStoredDefinitions } from '../jobs/assignments.ts';
import type { JobContext } from '../jobs/context.ts';
import { evaluateOnCluster } from '../jobs/evaluation.ts';
import { saveResults, toFinishedRun } from '../jobs/finished-runs.ts';
import type { Confirmer } from './confirmer.ts';

// One selection within a watch session, and how the session keeps its stored result in step with Redis.

export interface WatchedSelection extends ParsedAssignment {
  /** The session watches these lists for it. There are none while it only waits for a retry. */
  lists: readonly ListRead[];
  /** This is present while a changed object can be judged by itself. Otherwise each change means a new evaluation. */
  tracker?: ChangeTracker;
  /** This is the target as the watch last saved it. */
  saved?: TargetState;
  /** When the work began that its saved result does not yet reflect. */
  busySince?: number;
}

async function readRunStates(db: Database, selections: readonly ParsedAssignment[]): Promise<(RunState | undefined)[]> {
  const ids = selections.map(({ assignment }) => assignment.target);
  const states = new Map((await readTargets(db, ids)).map(({ definition, state }) => [definition, state]));
  return ids.map(({ definition }) => states.get(definition));
}

/**
 * Returns the selections for a new session. It reads each one's run state again, since the session before has saved
 * results, and the store rejects a run that does not know of the latest one.
 */
export async function loadWatchedSelections(
  db: Database,
  assignments: readonly ParsedAssignment[],
): Promise<WatchedSelection[]> {
  const states = await readRunStates(db, assignments);
  return assignments.map(({ definition, assignment: { record, target } }, index) => ({
    definition,
    assignment: { record, target: { ...target, state: states[index] } },
    lists: [],
  }));
}

/**
 * Whether the store refused the selection's last result, because its definition was edited or another worker now owns this
 * watch. The session must then end.
 */
export function wasRejected({ saved }: WatchedSelection): boolean {
  return saved === undefined;
}

/** Saves the new result of each selection. The caller must check `wasRejected` afterwards. */
export async function saveWatchedResults(
  context: JobContext,
  evaluations: ReadonlyMap<WatchedSelection, Pick<Evaluation, 'toResult'>>,
  token: number,
  started: number,
): Promise<void> {
  const runs = new Map(
    Array.from(evaluations, ([selection, evaluation]) => {
      const { assignment, saved } = selection;
      return [toFinishedRun({ ...assignment, target: saved ?? assignment.target }, token, evaluation), selection];
    }),
  );
  const known = [...evaluations.keys()].flatMap(({ saved }) => saved ?? []);
  const saved = await saveResults(context, [...runs.keys()], started, known);
  for (const [run, selection] of runs) selection.saved = saved.get(run);
}

/** Evaluates selections from new lists, and saves their results. `token` must have been taken before the call. */
export async function evaluateAndSave(
  context: JobContext,
  cluster: string,
  selections: readonly WatchedSelection[],
  token: number,
  source: Source,
): Promise<Map<WatchedSelection, Evaluation>> {
  const started = performance.now();
  const found = await evaluateOnCluster(context, cluster, toStoredDefinitions(selections), {
    source,
    trackChanges: true,
  });
  const evaluations = new Map(selections.map((selection, index) => [selection, found[index] as Evaluation]));
  await saveWatchedResults(context, evaluations, token, started);
  return evaluations;
}

/** Confirms the selections' results, and returns when Redis no longer has one. `getBehindSince` goes by `performance.now()`. */
export async function confirmUntilOverwritten(
  confirmer: Confirmer,
  selections: readonly WatchedSelection[],
  getBehindSince: (selection: WatchedSelection) => number,
  signal: AbortSignal,
): Promise<'ResultOverwritten'> {
  const events = new EventEmitter();
  const removers = selections.map((selection) =>
    confirmer.add({
      getConfirmation(now) {
        const lagMs = Math.max(performance.now() - getBehindSince(selection), 0);
        return selection.saved && { target: selection.saved, overdueAt: Math.round(now + MIN_OVERDUE_MS - lagMs) };
      },
      onUnconfirmed(target) {
        if (selection.saved === target && selection.busySince === undefined) events.emit('overwritten');
      },
    }),
  );
  try {
    await once(events, 'overwritten', { signal });
    return 'ResultOverwritten';
  } finally {
    for (const remove of removers) remove();
  }
}
