import { isCreatedAfter } from '../../../actions/choose-objects.ts';
import type { ActionContext } from '../../../actions/requests.ts';
import { judgesEachObject } from '../../../engine/change-tracker.ts';
import { findBlastRadiusBreach, listWritableMatches } from '../../../guard/matches.ts';
import type { WaitingObject } from '../../../model/action.ts';
import { toFailure } from '../../../model/build-result.ts';
import { DEFAULT_INTERVAL_MS } from '../../../model/definition.ts';
import { hasReason } from '../../../model/errors.ts';
import { groupBy } from '../../../model/group-by.ts';
import { advanceClocks, type GapLimits, hasWaited, type MatchClocks } from '../../../model/match-clocks.ts';
import type { CompletedOutcome, Failure, SelectedObject } from '../../../model/result.ts';
import { readsCluster, type SelectionSpec } from '../../../model/selection.ts';
import { type ScheduleState, saveClocks } from '../../../store/scheduled-actions.ts';
import type { ActionRun } from './outcome.ts';
import { selectAfresh } from './selection.ts';
import { type ActionSession, openSession, toClusterTime } from './session.ts';

// This file makes a scheduled Action's selection, and finds which of the matches have waited long enough.

/** An object may go unjudged for this many intervals, and always for the times that follow. */
const INTERVALS_IN_A_GAP = 3;
const MIN_GAP_MS = { changed: 5000, unchanged: 15_000 };

/** A scheduled Action's selection that has succeeded. */
export interface TimedSelection {
  session: ActionSession;
  outcome: CompletedOutcome;
  /** Every object that may be written to, now or later. */
  matches: SelectedObject[];
  clocks: MatchClocks;
  /** Those of `matches` that the run may write to. It is empty if the selection is that of no run. */
  ready: SelectedObject[];
}

/** Whether an object can start or stop matching while it stays as it is, other than by growing older. */
function readsBeyondObject(spec: SelectionSpec): boolean {
  const readsNamespaces = spec.resourceSelectors.some(({ namespaceLabels }) => namespaceLabels);
  return !judgesEachObject(spec) || spec.lookups !== undefined || readsNamespaces || readsCluster(spec);
}

function getGapLimits({ spec, writes, intervalMs = DEFAULT_INTERVAL_MS }: ActionRun['definition']): GapLimits {
  const { matchedForMs, occurrenceThreshold } = writes;
  const limitIf = (applies: unknown, leastMs: number): number =>
    applies ? Math.max(INTERVALS_IN_A_GAP * intervalMs, leastMs) : Number.POSITIVE_INFINITY;
  // An `occurrenceThreshold` counts runs, whatever the object did between them.
  return {
    changedMs: limitIf(matchedForMs, MIN_GAP_MS.changed),
    unchangedMs: limitIf(matchedForMs && readsBeyondObject(spec), MIN_GAP_MS.unchanged),
    afterExceptionMs: limitIf(matchedForMs ?? occurrenceThreshold, MIN_GAP_MS.changed),
  };
}

/** The warning lasts for as long as any object waits whose clock a gap has started again. */
function warnOfGap({ byUid, lastGap = [0, 0] }: MatchClocks): string[] {
  const count = Object.values(byUid).filter(({ restarted }) => restarted).length;
  const [from, to] = lastGap.map((time) => new Date(time).toISOString());
  return count > 0
    ? [`the wait began again for ${count} of the matches, because nothing was judged from ${from} to ${to}`]
    : [];
}

async function selectInSession(
  session: ActionSession,
  stored: ScheduleState,
  runTime: number | undefined,
): Promise<TimedSelection | Failure> {
  const { context, definition, lockHolder } = session.run;
  // A run that begins late leaves alone what was created after it was due.
  const cutoff = runTime === undefined ? undefined : await toClusterTime(session, runTime);
  const includes = ({ created }: SelectedObject): boolean => !isCreatedAfter(created, cutoff);
  const began = context.db.now();
  const outcome = await selectAfresh(session.run, session.api);
  if ('reason' in outcome) return outcome;
  const matches = listWritableMatches(definition.spec, outcome);
  const run = runTime === undefined ? undefined : { time: runTime, includes };
  const judgement = {
    hash: definition.hash,
    exceptionsRevision: stored.exceptionsRevision,
    began,
    ended: context.db.now(),
    matches,
    run,
  };
  const clocks = advanceClocks(stored.clocks, judgement, getGapLimits(definition));
  if (lockHolder) await saveClocks(context.db, lockHolder, clocks);
  const isReady = (object: SelectedObject): boolean =>
    run !== undefined &&
    includes(object) &&
    hasWaited(clocks.byUid[object.match.uid ?? ''], definition.writes, run.time);
  const warnings = [...(outcome.warnings ?? []), ...warnOfGap(clocks)];
  return {
    session,
    outcome: { ...outcome, warnings: warnings.length > 0 ? warnings : undefined },
    matches,
    clocks,
    ready: matches.filter(isReady),
  };
}

/** Selects, and advances the `stored` clocks. `runTime` is the due time of the run that the selection is for, if any. */
export async function selectAndTime(
  run: ActionRun,
  stored: ScheduleState,
  runTime?: number,
): Promise<TimedSelection | Failure> {
  const session = await openSession(run);
  if ('reason' in session) return session;
  const selection = await selectInSession(session, stored, runTime).catch((error: unknown) => {
    if (hasReason(error, 'RedisUnavailable', 'Cancelled')) throw error;
    return toFailure(error);
  });
  run.context.signal.throwIfAborted();
  return selection;
}

/**
 * Makes a run's check of whether an object still matches also ask whether it has waited long enough. It has not if it is
 * found changed so long after the selection that it may have stopped matching in between.
 */
export function requireWait(
  { session, clocks, ready }: TimedSelection,
  recheckMatch: ActionContext['recheckMatch'],
): ActionContext['recheckMatch'] {
  const { context, definition } = session.run;
  const uids = new Set(ready.map(({ match }) => match.uid));
  return async (row, staleVersion) => {
    const current = uids.has(row.uid) ? await recheckMatch(row, staleVersion) : undefined;
    const isChanged = current?.resourceVersion !== clocks.byUid[row.uid ?? '']?.version;
    return isChanged && context.db.now() - clocks.judgedAt > getGapLimits(definition).changedMs ? undefined : current;
  };
}

/** Says that the largest of the coming runs will be over its blast radius, if it will as things stand. */
export function forecastRefusal(
  { session, outcome }: TimedSelection,
  waiting: readonly WaitingObject[],
): string | undefined {
  const runs = [...groupBy(waiting, ({ until }) => until)];
  const [until, objects = []] = runs.sort(([, a], [, b]) => b.length - a.length)[0] ?? [];
  const breach = findBlastRadiusBreach(session.run.definition, objects, outcome);
  return breach && `${until ? `the run at ${until}` : 'a run'} would write nothing, because ${breach}`;
}
