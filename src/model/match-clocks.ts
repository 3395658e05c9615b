import type { ActionWrites, WaitingObject } from './action.ts';
import { compareText } from './json.ts';
import type { SelectedObject } from './result.ts';
import { findNextTime, type Schedule } from './schedule.ts';

// A scheduled Action selects at each of its runs, and on its interval between them. This file keeps count of how long each
// object has matched, and works out which run may write to it. All times are in milliseconds since 1970.

export interface MatchClock {
  since: number;
  /** The number of runs in a row in which the object has matched. */
  runs: number;
  /** The object's resourceVersion when it was last judged. */
  version?: string;
  /** A gap between two selections has started the clock again. */
  restarted?: true;
}

/** The clocks of the objects that matched in the last selection. An object that replaces another has a new UID. */
export interface MatchClocks {
  /** The hash of the definition that selected them. */
  hash: string;
  /** When that selection began. */
  judgedAt: number;
  /** The due time of the last run that is counted in `runs`. */
  countedRun?: number;
  /** The revision of the fleet's Exceptions before that selection. */
  exceptionsRevision?: number;
  /** The start and the end of the last gap that started any clock again. */
  lastGap?: [from: number, to: number];
  byUid: Record<string, MatchClock>;
}

/** One selection that has succeeded. */
export interface Judgement {
  hash: string;
  exceptionsRevision?: number;
  began: number;
  ended: number;
  /** The objects that may be written to. Those that an Exception covers are not among them. */
  matches: readonly SelectedObject[];
  /** If the selection is that of a run, this has its due time, and tells which objects existed then. */
  run?: { time: number; includes: (object: SelectedObject) => boolean };
}

/** If an object goes unjudged for longer than this, it may have stopped matching unnoticed, and its clock starts again. */
export interface GapLimits {
  changedMs: number;
  unchangedMs: number;
  /** This holds too if an Exception was stored meanwhile, which may have covered the object and ended since. */
  afterExceptionMs: number;
}

/** Returns the clocks after a selection. A run is counted once, however often workers have to begin it. */
export function advanceClocks(
  stored: MatchClocks | undefined,
  { hash, exceptionsRevision, began, ended, matches, run }: Judgement,
  limits: GapLimits,
): MatchClocks {
  const before = stored?.hash === hash ? stored : undefined;
  // Nobody knows when within a selection an object was read, so this is the longest that the gap can have been.
  const gapMs = ended - (before?.judgedAt ?? 0);
  const mayHaveMissedException = before?.exceptionsRevision !== exceptionsRevision && gapMs > limits.afterExceptionMs;
  const newRun = run && run.time > (before?.countedRun ?? 0) ? run : undefined;
  let lastGap = before?.lastGap;
  const byUid: MatchClocks['byUid'] = {};
  for (const object of matches) {
    const {
      match: { uid = '' },
      resourceVersion: version,
    } = object;
    let clock = before?.byUid[uid];
    if (
      clock &&
      (mayHaveMissedException || gapMs > (clock.version === version ? limits.unchangedMs : limits.changedMs))
    ) {
      clock = { since: ended, runs: 0, restarted: true };
      lastGap = [ended - gapMs, ended];
    }
    clock ??= { since: ended, runs: 0 };
    byUid[uid] = { ...clock, runs: clock.runs + Number(newRun?.includes(object) ?? false), version };
  }
  return { hash, exceptionsRevision, judgedAt: began, countedRun: newRun?.time ?? before?.countedRun, lastGap, byUid };
}

type WaitRules = Pick<ActionWrites, 'matchedForMs' | 'occurrenceThreshold'>;

/** Whether the run that was due at `time`, and that `clock` has counted, may write to the object. */
export function hasWaited(
  clock: MatchClock | undefined,
  { matchedForMs, occurrenceThreshold }: WaitRules,
  time: number,
): boolean {
  if (!clock || (matchedForMs && clock.since + matchedForMs > time)) return false;
  return clock.runs >= (occurrenceThreshold ?? 0);
}

/** Returns a function that finds the first run, from `due` on, for which an object will have waited long enough. */
function createForecast(
  { matchedForMs, occurrenceThreshold = 1 }: WaitRules,
  schedule: Schedule,
  due: number,
): (clock: MatchClock) => number {
  const coming = [due];
  // It is asked about the oldest clock first, so most clocks share the answer of the one before.
  let afterWait = due;
  return ({ since, runs }) => {
    const missing = Math.max(occurrenceThreshold - runs, 1);
    while (coming.length < missing) coming.push(findNextTime(schedule, coming.at(-1) as number, due));
    if (matchedForMs && since + matchedForMs > afterWait)
      afterWait = findNextTime(schedule, since + matchedForMs - 1, due);
    return Math.max(coming[missing - 1] as number, afterWait);
  };
}

/** Says when each match will be written to, soonest first. `due` is the next due time, and is absent while there is none. */
export function listWaiting(
  matches: readonly SelectedObject[],
  { byUid }: MatchClocks,
  rules: WaitRules,
  { schedule, due }: { schedule: Schedule; due?: number },
): WaitingObject[] {
  const forecast = due === undefined ? undefined : createForecast(rules, schedule, due);
  return matches
    .map(({ match }) => ({ match, clock: byUid[match.uid ?? ''] as MatchClock }))
    .sort((a, b) => a.clock.since - b.clock.since)
    .map(
      ({ match: { apiVersion, kind, namespace, name, uid }, clock }): WaitingObject => ({
        apiVersion,
        kind,
        namespace,
        name,
        uid,
        since: new Date(clock.since).toISOString(),
        ...(rules.occurrenceThreshold && { occurrences: clock.runs }),
        ...(forecast && { until: new Date(forecast(clock)).toISOString() }),
      }),
    )
    .sort((a, b) => compareText(a.until ?? '', b.until ?? ''));
}
