import { isCreatedAfter } from '../../../actions/choose-objects.ts';
import { findBlastRadiusBreach, listWritableMatches } from '../../../guard/matches.ts';
import type { WaitingObject } from '../../../model/action.ts';
import { toFailure } from '../../../model/build-result.ts';
import { DEFAULT_INTERVAL_MS } from '../../../model/definition.ts';
import { hasReason } from '../../../model/errors.ts';
import { groupBy } from '../../../model/group-by.ts';
import { advanceClocks, type ContinuityRules, hasWaited, type MatchClocks } from '../../../model/match-clocks.ts';
import type { CompletedOutcome, Failure, SelectedObject } from '../../../model/result.ts';
import { readsCluster, readsEventsOrLogs } from '../../../model/selection.ts';
import { saveClocks } from '../../../store/scheduled-actions.ts';
import type { ActionRun } from './outcome.ts';
import { selectAfresh } from './selection.ts';
import { type ActionSession, openSession, toClusterTime } from './session.ts';

// This file makes a scheduled Action's selection, and finds which of the matches have waited long enough.

/** Under `matchedFor`, a pause of this many intervals between two selections is a gap. So is none under the minimum. */
const INTERVALS_IN_A_GAP = 3;
const MIN_GAP_MS = 5000;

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

function getContinuityRules({
  spec,
  writes,
  intervalMs = DEFAULT_INTERVAL_MS,
}: ActionRun['definition']): ContinuityRules {
  const readsOthers =
    spec.lookups ?? spec.aggregatedSelection ?? spec.resourceSelectors.find(({ namespaceLabels }) => namespaceLabels);
  return {
    // An `occurrenceThreshold` by itself counts runs, however far apart they are.
    maxGapMs: writes.matchedForMs ? Math.max(INTERVALS_IN_A_GAP * intervalMs, MIN_GAP_MS) : Number.POSITIVE_INFINITY,
    judgesObjectsAlone: !readsOthers && !readsCluster(spec) && !readsEventsOrLogs(spec),
  };
}

async function selectInSession(
  session: ActionSession,
  stored: MatchClocks | undefined,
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
  const judgement = { hash: definition.hash, began, ended: context.db.now(), matches, run };
  const clocks = advanceClocks(stored, judgement, getContinuityRules(definition));
  if (lockHolder) await saveClocks(context.db, lockHolder, clocks);
  const isReady = (object: SelectedObject): boolean =>
    run !== undefined &&
    includes(object) &&
    hasWaited(clocks.byUid[object.match.uid ?? ''], definition.writes, run.time);
  return { session, outcome, matches, clocks, ready: matches.filter(isReady) };
}

/** Selects, and advances the `stored` clocks. `runTime` is the due time of the run that the selection is for, if any. */
export async function selectAndTime(
  run: ActionRun,
  stored: MatchClocks | undefined,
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

/** Says that the largest of the coming runs will be over its blast radius, if it will as things stand. */
export function forecastRefusal(
  { session, outcome }: TimedSelection,
  waiting: readonly WaitingObject[],
): string | undefined {
  const runs = [...groupBy(waiting, ({ until }) => until)];
  const [until, objects = []] = runs.sort(([, a], [, b]) => b.length - a.length)[0] ?? [];
  const breach = findBlastRadiusBreach(session.run.definition.writes, objects, outcome);
  return breach && `${until ? `the run at ${until}` : 'a run'} would write nothing, because ${breach}`;
}
