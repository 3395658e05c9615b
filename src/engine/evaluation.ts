import { buildResult, type ResultIdentity } from '../model/build-result.ts';
import type { Limits } from '../model/limits.ts';
import type { Outcome, Result } from '../model/result.ts';
import type { TypeQuery } from '../model/type-match.ts';
import { ChangeTracker } from './change-tracker.ts';
import { getListsRead, type ListRead, listUnservedTypes } from './lists.ts';
import type { FinishedSelection } from './select.ts';
import { checkSizeLimits, measureErrors, measureMatches } from './size-limits.ts';

// What `Engine.evaluate` returns for each definition: its Result, and what a watch needs to keep that Result current.

/** One run of one definition on one cluster. */
export interface Evaluation {
  /** What this run found, before it is combined with any earlier result. */
  outcome: Outcome;
  /** The run read these lists, so a change to any of them may change its result. An Action's preview reports none. */
  lists: readonly ListRead[];
  /** The cluster does not serve these optional kinds. The result may change once it does. */
  unservedTypes?: readonly TypeQuery[];
  /**
   * Returns the Result. A caller that stores results passes the one before: a failure then keeps the last answer, marked
   * stale, and an object that a script failed on keeps its last verdict.
   */
  toResult(previous?: Result): Result;
  /**
   * Returns a tracker that keeps `result`, which `toResult` gave, current through `Engine.judgeChanges`. It returns
   * undefined if a changed object cannot be judged by itself: any change to `lists` then needs a new evaluation.
   * It is present only if the option `trackChanges` was set.
   */
  track?(result: Result): ChangeTracker | undefined;
}

/** Wraps an outcome that read no lists, such as the failure of a definition that could not be run at all. */
export function createEvaluation(identity: ResultIdentity, outcome: Outcome): Evaluation {
  return { outcome, lists: [], toResult: (previous) => buildResult(identity, outcome, previous) };
}

/** The matches that are kept from `previous` count against the limits too, or a result could grow with every run. */
function buildResultWithinLimits(
  identity: ResultIdentity,
  outcome: Outcome,
  limits: Limits,
  previous?: Result,
): Result {
  const result = buildResult(identity, outcome, previous);
  const { matches = [], errors } = result;
  if ('reason' in outcome || matches.length === outcome.answer.matches.length) return result;
  const size = { matches: matches.length, answerBytes: measureMatches(matches) + measureErrors(errors) };
  const failure = checkSizeLimits(size, limits);
  return failure ? buildResult(identity, failure, previous) : result;
}

/** The evaluation keeps the selection's findings in memory only if `trackChanges` is set. */
export function toEvaluation(
  identity: ResultIdentity,
  { selection, outcome }: FinishedSelection,
  limits: Limits,
  trackChanges: boolean,
): Evaluation {
  const tracked = trackChanges ? selection : undefined;
  return {
    outcome,
    lists: getListsRead(selection),
    unservedTypes: listUnservedTypes(selection),
    toResult: (previous) => buildResultWithinLimits(identity, outcome, limits, previous),
    ...(tracked && { track: (result) => ChangeTracker.start(tracked, result, limits) }),
  };
}
