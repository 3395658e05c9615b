import { type ActionWrites, MATCH_LIMIT } from '../model/action.ts';
import { MoonsieveError } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import { describeObject, type ObjectRef, objectKey, splitApiVersion, splitObjectKey } from '../model/object.ts';
import type { CompletedOutcome, Failure, SelectedObject } from '../model/result.ts';
import { isInNamespaces, listLookupSelectors, type SelectionSpec } from '../model/selection.ts';
import type { Writes } from '../model/writes.ts';

// These checks make sure that a selection is complete and within its limits before anything is written because of it.

/**
 * Returns the selection as a write must run it. An object looks unused if its users are missing from the input. So a
 * kind that is not served fails unless the author called it optional, and an aggregate script sees terminating objects.
 */
export function tightenSelection(spec: SelectionSpec, writes: Writes): SelectionSpec {
  const declaredOptional = writes.type === 'Action' ? writes.optionalSelectors : undefined;
  const resourceSelectors = spec.resourceSelectors.map((selector, index) => ({
    ...selector,
    // Every selector of a Cleaner is optional for as long as it only reads.
    optional: spec.upstream === 'Cleaner' ? declaredOptional?.includes(index) || undefined : selector.optional,
    includeDeletingResources: Boolean(spec.aggregatedSelection) || selector.includeDeletingResources,
  }));
  return { ...spec, resourceSelectors };
}

/** Adds advice to the failure of a tightened selection whose kind is not served. */
export function explainUnservedKind(failure: Failure): Failure {
  if (failure.reason !== 'KindNotServed') return failure;
  const advice = 'set optional: true on its selector if a cluster without the kind counts as having none of it';
  return { ...failure, message: `${failure.message}. Nothing was written: ${advice}` };
}

/**
 * Throws NotFound if an aggregate script or a lookup went without the objects of a namespace that does not exist. A
 * typo in that name would make used objects look unused. `isMissing` is asked only about a namespace that gave nothing.
 */
export async function guardNamespaces(
  tightened: SelectionSpec,
  { answer, listed }: CompletedOutcome,
  isMissing: (namespace: string) => Promise<boolean>,
): Promise<void> {
  if (answer.matches.length === 0) return;
  const consulted = [
    ...(tightened.aggregatedSelection ? tightened.resourceSelectors : []),
    ...listLookupSelectors(tightened),
  ];
  const known = new Set(Array.from(listed?.keys() ?? [], (key) => splitObjectKey(key).namespace));
  for (const { namespace, kind, optional } of consulted) {
    if (!namespace || optional || known.has(namespace) || !(await isMissing(namespace))) continue;
    const advice = 'correct it, or set optional: true on the selector if the namespace may be absent';
    const why = `the namespace ${namespace} of the ${kind} selector does not exist, and a typo there makes used objects look unused`;
    throw new MoonsieveError('NotFound', `nothing was written, because ${why}: ${advice}`);
  }
}

/**
 * Returns the matches that may be written to, each as the API server listed it. `spec` is the author's own, not the
 * tightened one. Throws Invalid if an aggregate script returned an object that it was not given.
 */
export function listWritableMatches(spec: SelectionSpec, selection: CompletedOutcome): SelectedObject[] {
  const selected = new Map(selection.selected?.map((it) => [objectKey(it.match), it]));
  const wantsTerminating = ({ apiVersion, kind }: ObjectRef): boolean =>
    spec.resourceSelectors.some(
      (it) => it.includeDeletingResources && it.kind === kind && it.group === splitApiVersion(apiVersion).group,
    );
  return selection.answer.matches.flatMap((returned) => {
    const listed = selected.get(objectKey(returned));
    const uid = listed?.match.uid;
    if (!listed || !uid || (returned.uid ?? uid) !== uid) {
      const why = listed && !uid ? 'has no uid' : 'is not among the objects that aggregatedSelection was given';
      throw new MoonsieveError('Invalid', `nothing was written, because ${describeObject(returned)} ${why}`);
    }
    return listed.terminating && !wantsTerminating(returned) ? [] : listed;
  });
}

interface ActionContent {
  spec: SelectionSpec;
  writes: ActionWrites;
}

/**
 * Says how `matches` are too many, if they are. The percentage is of each kind by itself, and within the Action's
 * `namespaces`, so that objects which were listed only for reference do not dilute it.
 */
export function findBlastRadiusBreach(
  { spec, writes }: ActionContent,
  matches: readonly ObjectRef[],
  { listed }: CompletedOutcome,
): string | undefined {
  const { maxCount = MATCH_LIMIT.default, maxPercentage = 100 } = writes;
  // No share is over 100%, and a scheduled Action asks at every selection, so the listed objects are not counted for nothing.
  if (matches.length <= maxCount && maxPercentage === 100) return undefined;
  const describe = (share: string, field: string, limit: number): string =>
    `${share} match and blastRadiusLimit.${field} is ${limit}: narrow the selection, or raise it`;
  const candidates = [...(listed?.keys() ?? [])].filter((key) =>
    isInNamespaces(spec.namespaces, splitObjectKey(key).namespace || undefined),
  );
  if (matches.length > maxCount)
    return describe(`${matches.length} of ${candidates.length} objects`, 'maxCount', maxCount);
  const readKind = (key: string): string => {
    const { group, kind } = splitObjectKey(key);
    return `${kind}.${group}`;
  };
  const listedByKind = groupBy(candidates, readKind);
  for (const [kind, ofKind] of groupBy(matches, (match) => readKind(objectKey(match)))) {
    const total = listedByKind.get(kind)?.length ?? ofKind.length;
    if (Math.floor((ofKind.length * 100) / total) <= maxPercentage) continue;
    return describe(`${ofKind.length} of ${total} objects of kind ${ofKind[0].kind}`, 'maxPercentage', maxPercentage);
  }
  return undefined;
}

/** Returns the failure of a run that would write to too many `matches`. */
export function checkBlastRadius(
  action: ActionContent,
  matches: readonly ObjectRef[],
  selection: CompletedOutcome,
): Failure | undefined {
  const breach = findBlastRadiusBreach(action, matches, selection);
  return breach ? { reason: 'LimitExceeded', message: `nothing was written, because ${breach}` } : undefined;
}
