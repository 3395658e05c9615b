import { groupBy } from '../../model/groups.ts';
import { type ObjectRef, objectKey, sortByObject, splitObjectKey } from '../../model/object.ts';
import {
  type CompletedOutcome,
  MAX_REPORTED_ERRORS,
  type Match,
  type Outcome,
  type ScriptFailure,
} from '../../model/result.ts';
import { describeMissingNamespace } from '../../model/source.ts';

/** A completed run, by object, so that the verdicts on a few objects can be replaced. */
export interface Verdicts {
  /** Whether each listed object was skipped as terminating. */
  listed: Map<string, boolean>;
  matches: Map<string, Match>;
  errors: Map<string, (ScriptFailure & ObjectRef)[]>;
  undecided: Set<string>;
  warnings: Set<string>;
}

/** Undefined for a run that failed, or that does not tell all of its errors. */
export function verdictsOf(outcome: Outcome): Verdicts | undefined {
  if (!('answer' in outcome) || !outcome.listed || outcome.counts.errors > outcome.errors.length) return undefined;
  return {
    listed: outcome.listed,
    matches: new Map(outcome.answer.matches.map((match) => [objectKey(match), match])),
    errors: groupBy(outcome.errors as (ScriptFailure & ObjectRef)[], objectKey),
    undecided: new Set(outcome.undecided),
    warnings: new Set(outcome.warnings),
  };
}

function copyEntry<T>(target: Map<string, T>, source: Map<string, T>, key: string): boolean {
  const value = source.get(key);
  if (JSON.stringify(value) === JSON.stringify(target.get(key))) return false;
  if (value === undefined) target.delete(key);
  else target.set(key, value);
  return true;
}

/** Takes the verdicts on `keys` from a run over just those objects. Tells whether any differed. */
export function replaceVerdicts(verdicts: Verdicts, fresh: Verdicts, keys: Iterable<string>): boolean {
  let changed = false;
  for (const key of keys) {
    if (copyEntry(verdicts.listed, fresh.listed, key)) changed = true;
    if (copyEntry(verdicts.matches, fresh.matches, key)) changed = true;
    if (copyEntry(verdicts.errors, fresh.errors, key)) changed = true;
    // A namespace that holds an object has been created since the list.
    if (verdicts.warnings.delete(describeMissingNamespace(splitObjectKey(key).namespace))) changed = true;
    if (fresh.undecided.has(key)) verdicts.undecided.add(key);
    else verdicts.undecided.delete(key);
  }
  return changed;
}

/** What a run over all the objects would give. */
export function outcomeOf({ listed, matches, errors, undecided, warnings }: Verdicts): CompletedOutcome {
  const failures = sortByObject([...errors.values()].flat());
  let terminating = 0;
  for (const skipped of listed.values()) if (skipped) terminating++;
  return {
    answer: { matches: sortByObject(matches.values()) },
    errors: failures.slice(0, MAX_REPORTED_ERRORS),
    counts: {
      listed: listed.size,
      matched: matches.size,
      errors: failures.length,
      ...(terminating > 0 && { terminating }),
    },
    undecided: [...undecided],
    ...(warnings.size > 0 && { warnings: [...warnings] }),
  };
}
