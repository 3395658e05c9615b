import type { ResultIdentity } from '../model/build-result.ts';
import type { ChangeEvent } from '../model/change-events.ts';
import { formatClusterId } from '../model/cluster.ts';
import { matchesDefinitionName } from '../model/definition.ts';
import { isProblem } from '../model/findings.ts';
import { findGap, type Gap } from '../model/gaps.ts';
import { isAtLeast } from '../model/policy-info.ts';
import type { Match, ResultSummary } from '../model/result.ts';
import { matchesWildcard } from '../model/type-match.ts';
import type { Route } from './receivers-file.ts';

// These functions apply a receiver's `match`. A receiver for some namespaces still hears that a policy fails, since that
// hides matches from it too. But it gets only the reason, because a message may name an object of another namespace.

function matchesAny(patterns: readonly string[] | undefined, ...texts: (string | undefined)[]): boolean {
  return patterns?.some((pattern) => texts.some((text) => text && matchesWildcard(pattern, text))) ?? true;
}

/** Whether the receiver hears of this definition on this cluster at all. */
export function isRouted(route: Route, subject: ResultIdentity): boolean {
  return (
    isAtLeast(subject.severity, route.severity ?? 'info') &&
    (route.policies?.some((pattern) => matchesDefinitionName(pattern, subject)) ?? true) &&
    matchesAny(route.clusters, formatClusterId(subject.cluster), subject.cluster.name) &&
    matchesAny(route.categories, subject.category)
  );
}

function routeObjects<T extends { namespace?: string }>({ namespaces }: Route, objects: T[]): T[] {
  return namespaces ? objects.filter(({ namespace }) => matchesAny(namespaces, namespace)) : objects;
}

/** Returns the matches that people are told of. */
export function routeProblems(route: Route, matches: Match[]): Match[] {
  return routeObjects(route, matches).filter(isProblem);
}

/** Returns the part of an event that the receiver gets, if there is one. */
export function routeEvent(route: Route, event: ChangeEvent): ChangeEvent | undefined {
  if (!isRouted(route, event)) return undefined;
  if (!route.namespaces) return event;
  const { failureMessage: _message, warnings: _warnings, action, ...rest } = event;
  const [added = [], removed = [], changed = []] = [event.added, event.removed, event.changed].map((matches) =>
    routeObjects(route, matches),
  );
  const items = routeObjects(route, action?.items ?? []);
  if (event.type === 'Changed' && added.length + removed.length + changed.length + items.length === 0) return undefined;
  return { ...rest, added, removed, changed, ...(action && { action: { ...action, items } }) };
}

/** Returns the gap of a result, in the words that the receiver may read. */
export function routeGap({ namespaces }: Route, summary: ResultSummary): Gap | undefined {
  return findGap(namespaces ? { ...summary, failureMessage: undefined, errors: [] } : summary);
}
