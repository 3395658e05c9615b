import { groupBy } from '../model/group-by.ts';
import { formatSelector, type LabelRequirement } from '../model/labels.ts';
import type { Selector } from '../model/selection.ts';
import type { ListQuery } from '../model/source.ts';
import { hasWildcard, type TypeQuery } from '../model/type-match.ts';
import { findAggregateScript, type SelectionState, type SelectorScan } from './selection-state.ts';

// This file decides which LIST requests to make for the `resourceSelectors` of some definitions, so that all selectors of one
// Kubernetes kind and namespace share one. Afterwards it reports which lists each definition read, so that they can be watched.

/** Many proxies refuse a URL of more than 8 KB, and the URL of a later page also has a long `continue` token. */
const MAX_ENCODED_SELECTOR_LENGTH = 4000;

/** One LIST request of the engine. Selections that shared a list are given the very same object. */
export interface ListRead {
  /** Two lists have the same key if they are of the same type and namespace, whatever else narrows them. */
  key: string;
  query: ListQuery;
  /** A watch of `query` from this version sees every change that the list did not. Objects that come from files have none. */
  resourceVersion?: string;
}

/** A list that is yet to be read, and the scans that share it. */
export interface SharedList {
  list: ListRead;
  scans: SelectorScan[];
}

/** What one selector, of a scan or of a lookup, asks of a list. */
export interface ListNeed {
  selector: Selector;
  metadataOnly: boolean;
  checkNamespace: boolean;
}

function readsOnlyMetadata({ selector, selection: { spec } }: SelectorScan): boolean {
  if (selector.evaluate || selector.evaluateCEL || selector.health?.script) return false;
  if (spec.collectResources || findAggregateScript(spec)) return false;
  return (selector.fieldFilters ?? []).every(({ field }) => field.startsWith('metadata.'));
}

/** Whether the namespace is written in the spec, and so may be a typo that deserves a warning. One found by its labels exists. */
function hasLiteralNamespace({ selector: { namespace }, selectorIndex, selection: { spec } }: SelectorScan): boolean {
  return (
    namespace !== undefined &&
    [spec.resourceSelectors[selectorIndex]?.namespace, ...(spec.namespaces ?? [])].includes(namespace)
  );
}

export function toListNeed(scan: SelectorScan): ListNeed {
  return { selector: scan.selector, metadataOnly: readsOnlyMetadata(scan), checkNamespace: hasLiteralNamespace(scan) };
}

/** Returns the label requirements that every one of the selectors has. */
function findSharedLabels([first, ...others]: readonly ListNeed[]): LabelRequirement[] {
  let shared = first?.selector.labels ?? [];
  for (const { selector } of others) {
    if (shared.length === 0) break;
    const terms = new Set(selector.labels?.map((requirement) => formatSelector([requirement])));
    shared = shared.filter((requirement) => terms.has(formatSelector([requirement])));
  }
  return shared;
}

/**
 * Returns as many of the requirements as fit in a URL, or undefined for none. The list may then hold more objects than
 * were asked for, which is safe because the engine applies every filter again.
 */
export function fitLabelsInUrl(labels: readonly LabelRequirement[] = []): LabelRequirement[] | undefined {
  // A requirement that demands a label usually narrows a list far more than one that forbids a label.
  const demandsLabel = ({ operator }: LabelRequirement): boolean => operator === 'In' || operator === 'Exists';
  const fitting = new Set<LabelRequirement>();
  let room = MAX_ENCODED_SELECTOR_LENGTH;
  for (const requirement of [...labels.filter(demandsLabel), ...labels.filter((it) => !demandsLabel(it))]) {
    // This is the length of the requirement once it is percent-encoded.
    const { length } = new URLSearchParams({ '': `${formatSelector([requirement])},` }).toString();
    if (length > room) continue;
    room -= length;
    fitting.add(requirement);
  }
  return fitting.size > 0 ? labels.filter((requirement) => fitting.has(requirement)) : undefined;
}

/** The core group has only ever had v1, so its selectors share a list whether or not they name that version. */
export function toListKey({ group, version, kind, namespace, exceptKinds }: Selector): string {
  return [group, group === '' && version === 'v1' ? undefined : version, kind, namespace, exceptKinds].join('/');
}

/** Returns the narrowest query that meets all these needs, which have the same `toListKey`. */
export function buildQuery(needs: readonly ListNeed[]): ListQuery {
  const { group, version, kind, exceptKinds, namespace, name } = (needs[0] as ListNeed).selector;
  return {
    group,
    version: needs.every(({ selector }) => selector.version === version) ? version : undefined,
    kind,
    exceptKinds,
    namespace,
    ...(needs.some((need) => need.checkNamespace) && { checkNamespace: true }),
    name: needs.every(({ selector }) => selector.name === name) ? name : undefined,
    labels: fitLabelsInUrl(findSharedLabels(needs)),
    metadataOnly: needs.every((need) => need.metadataOnly),
  };
}

/**
 * Plans one list for each kind and namespace, narrowed by the filters that all its scans have. A selector for one
 * namespace does not share the list of all namespaces, since the identity may be allowed the first and not the second.
 */
export function shareLists(scans: readonly SelectorScan[]): SharedList[] {
  const groups = groupBy(scans, ({ selector }) => toListKey(selector));
  return Array.from(groups, ([key, sharers]) => ({
    list: { key, query: buildQuery(sharers.map(toListNeed)) },
    scans: sharers,
  }));
}

/** Returns every list that a selection read, each once. There is none for an optional kind that the cluster lacks. */
export function getListsRead({ scans, lookups, consultedLists }: SelectionState): ListRead[] {
  return [...new Set([...consultedLists, ...[...lookups, ...scans].flatMap(({ list }) => list ?? [])])];
}

/** Returns the optional kinds of a selection's selectors and lookups that the cluster turned out not to serve. */
export function listUnservedTypes({ scans, lookups }: SelectionState): TypeQuery[] {
  const unserved = [...scans.filter((scan) => scan.unserved), ...lookups.filter(({ list }) => !list)];
  return unserved.flatMap(({ selector: { group, version, kind } }) =>
    hasWildcard({ group, kind }) ? [] : { group, version, kind },
  );
}
