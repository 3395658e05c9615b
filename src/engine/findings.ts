import { findCoveringExceptions, toExceptionFields } from '../model/exception.ts';
import { groupBy } from '../model/group-by.ts';
import { canonicalizeMatch } from '../model/hash.ts';
import { compareText } from '../model/json.ts';
import { objectKey } from '../model/object.ts';
import { type Answer, type Match, manifestKey, type ScriptFailure } from '../model/result.ts';
import { isInNamespaces, type Selector } from '../model/selection.ts';
import { findFaultyCode, toScriptFailure } from './faults.ts';
import { mergeMatches } from './merge-matches.ts';
import { addOuterOwner } from './owners.ts';
import type { SelectionState } from './selection-state.ts';
import type { SelectorFindings } from './tasks.ts';

// Several selectors of one selection may list the same object. These functions combine their findings, so that each object
// has one verdict. Their maps are keyed by `manifestKey`, which for an object in a cluster is its `objectKey`.

/** A script's fault on one object, with the selector whose script it was. */
export type ObjectFault = SelectorFindings['faults'][number] & { selector: Selector };

export function sortByKey<T>(byKey: ReadonlyMap<string, T>): [string, T][] {
  return [...byKey].sort(([a], [b]) => compareText(a, b));
}

/** Manifests of one name are ordered by what is said of them, so that their files' names do not move `resultHash`. */
function sortMatches(matches: ReadonlyMap<string, Match>): Match[] {
  const sorted = sortByKey(matches).map(([, match]) => match);
  if (!sorted.some(({ source }) => source)) return sorted;
  return [...groupBy(sorted, objectKey).values()].flatMap((namesakes) =>
    namesakes.sort((a, b) => compareText(canonicalizeMatch(a), canonicalizeMatch(b))),
  );
}

/** Drops each match on a patched object that only repeats the match on its base, since the patch is not its cause. */
function dropInheritedMatches(matches: Map<string, Match>): Map<string, Match> {
  for (const [key, match] of matches) {
    const inherited = match.source?.base && matches.get(manifestKey({ ...match, source: match.source.base }));
    if (inherited && inherited.message === match.message && inherited.health === match.health) matches.delete(key);
  }
  return matches;
}

/** Returns the match of each object that any selector selected. */
export function collectSelected(selection: SelectionState): Map<string, Match> {
  const { scans } = selection;
  const matches = scans.flatMap(({ findings }) =>
    findings.selected.map(({ match }) => addOuterOwner(match, selection)),
  );
  return dropInheritedMatches(mergeMatches(matches));
}

/**
 * Returns an aggregate script's matches without those that `namespaces` rules out, and with their Exceptions and owners.
 * These are decided by the objects as they were listed, since the script may return an altered copy.
 */
export function collectAggregated(selection: SelectionState, returned: readonly Match[]): Map<string, Match> {
  const { spec, scans } = selection;
  const items = scans.flatMap(({ findings }) => findings.selected);
  const byKey = new Map(
    [objectKey, manifestKey].flatMap((toKey) => items.map((item) => [toKey(item.match), item] as const)),
  );
  const matches = returned.flatMap((match) => {
    const listed = byKey.get(manifestKey(match)) ?? byKey.get(objectKey(match));
    if (listed ? listed.isOutside : !isInNamespaces(spec.namespaces, match.namespace)) return [];
    if (!listed)
      return { ...match, ...toExceptionFields(findCoveringExceptions(spec.exceptions ?? [], match, undefined)) };
    const { exception, otherExceptions, owner } = addOuterOwner(listed.match, selection);
    return {
      ...match,
      ...(owner && { owner }),
      ...(exception && { exception }),
      ...(otherExceptions && { otherExceptions }),
    };
  });
  return dropInheritedMatches(mergeMatches(matches));
}

/** Sorts the matches, and sets apart those that an Exception covers. */
export function splitExcepted(matches: ReadonlyMap<string, Match>): Pick<Answer, 'matches' | 'excepted'> {
  const sorted = sortMatches(matches);
  const excepted = sorted.filter(({ exception }) => exception);
  return excepted.length > 0
    ? { matches: sorted.filter(({ exception }) => !exception), excepted }
    : { matches: sorted };
}

/** Returns the first fault of each object that has one. */
export function collectFaults({ scans }: SelectionState): Map<string, ObjectFault> {
  const faults = new Map<string, ObjectFault>();
  for (const { selector, findings } of scans.toReversed()) {
    for (const fault of findings.faults) faults.set(manifestKey(fault.object), { ...fault, selector });
  }
  return faults;
}

/**
 * Returns whether each listed object was skipped as terminating, which it is only if every selector that listed it
 * skipped it. The map is empty unless the selection names its listed objects.
 */
export function collectListed({ scans }: SelectionState): Map<string, boolean> {
  const listed = new Map<string, boolean>();
  for (const { findings } of scans) {
    for (const [key, skipped] of findings.names) listed.set(key, skipped && listed.get(key) !== false);
  }
  return listed;
}

export function toObjectError({ fault, selector, object }: ObjectFault): ScriptFailure {
  return toScriptFailure(fault, findFaultyCode(selector, fault), object);
}
