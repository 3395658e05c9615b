import { findAggregateScript } from '../../engine/selection-state.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { parseExactJson } from '../../model/exact-json.ts';
import { pickFields } from '../../model/json.ts';
import { type KubeObject, objectKey, toObjectRef } from '../../model/object.ts';
import { findRejectingFilter, listLookupSelectors, type SelectionSpec } from '../../model/selection.ts';
import type { Source } from '../../model/source.ts';
import { describeTypes, hasWildcard, matchesType, readType } from '../../model/type-match.ts';
import { maskObject } from '../../secrets/masking.ts';
import { listObjects } from '../object-lookup.ts';

// Fetches from a live cluster the objects that `capture` was asked for, and the others that a policy may compare them
// with.

const NAMESPACES = { group: '', version: 'v1', kind: 'Namespace' };
const EVENTS = { group: '', version: 'v1', kind: 'Event' };

/**
 * Fetches the objects called `[NAMESPACE/]NAME`. A bare name means the cluster-scoped object, if there is one. Throws if there
 * are none, or if the name is in several namespaces.
 */
async function fetchByName({ resourceSelectors }: SelectionSpec, source: Source, path: string): Promise<KubeObject[]> {
  const [, namespace, name] = /^(?:([^/]+)\/)?([^/]+)$/.exec(path) ?? [];
  if (!name) throw new MoonsieveError('Invalid', `${JSON.stringify(path)} is not NAMESPACE/NAME or NAME`);
  const lists = resourceSelectors.map(async ({ group, version, kind, optional, ...selector }) => {
    const scope = namespace ?? (selector.namespaceLabels ? undefined : selector.namespace);
    const objects = await listObjects(
      source,
      { group, version, kind, namespace: scope, name },
      optional,
      parseExactJson,
    );
    return objects.filter(({ metadata }) => !scope || metadata?.namespace === scope);
  });
  const found = (await Promise.all(lists)).flat();
  if (found.length === 0) {
    const types = describeTypes(resourceSelectors) || 'none';
    throw new MoonsieveError('Invalid', `the cluster has no ${path} among the kinds that the policy selects: ${types}`);
  }
  const clusterScoped = found.filter(({ metadata }) => !metadata?.namespace);
  if (clusterScoped.length > 0) return clusterScoped;
  const choices = new Set(found.map(({ metadata }) => `${metadata?.namespace}/${name}`));
  if (choices.size > 1) throw new MoonsieveError('Ambiguous', `${path} may be ${[...choices].join(' or ')}: give one`);
  return found;
}

/** Of several objects with one key, this keeps the last, in the place of the first. */
function dropRepeats(objects: readonly KubeObject[]): KubeObject[] {
  return [...new Map(objects.map((object) => [objectKey(toObjectRef(object)), object])).values()];
}

const selectsNamespacesByLabel = (spec: SelectionSpec): boolean =>
  spec.resourceSelectors.some((it) => it.namespaceLabels);

/**
 * Fetches the objects at each `[NAMESPACE/]NAME`, of every kind that the policy selects. Its other filters are not
 * applied. A policy that picks namespaces by label gets their Namespaces too.
 */
export async function fetchNamedObjects(
  spec: SelectionSpec,
  source: Source,
  paths: readonly string[],
): Promise<KubeObject[]> {
  const objects = (await Promise.all(paths.map((path) => fetchByName(spec, source, path)))).flat();
  if (selectsNamespacesByLabel(spec)) {
    for (const name of new Set(objects.flatMap(({ metadata }) => metadata?.namespace ?? []))) {
      objects.push(...(await listObjects(source, { ...NAMESPACES, name })));
    }
  }
  return dropRepeats(objects);
}

/** Fetches what the selectors list, if a script or a count is given all of that at once. */
function fetchSelectedObjects(spec: SelectionSpec, source: Source): Promise<KubeObject[]>[] {
  if (!findAggregateScript(spec) && !spec.classifier) return [];
  const lists = spec.resourceSelectors.map(({ group, version, kind, name, labels, optional, ...selector }) => {
    const namespace = selector.namespaceLabels ? undefined : selector.namespace;
    return listObjects(source, { group, version, kind, namespace, name, labels }, optional, parseExactJson);
  });
  return selectsNamespacesByLabel(spec) ? [...lists, listObjects(source, NAMESPACES)] : lists;
}

/** Fetches the objects of the lookups. Those of which scripts see only the metadata have no more, and come first. */
function fetchLookedUpObjects(spec: SelectionSpec, source: Source): Promise<KubeObject[]>[] {
  const selectors = listLookupSelectors(spec)
    .filter((it) => 'audit' in source || !hasWildcard(it))
    .toSorted((a, b) => Number(!a.metadataOnly) - Number(!b.metadataOnly));
  return selectors.map(async (selector) => {
    const { group, version, kind, namespace, name, labels, optional } = selector;
    // A fixture of a kind that the policy selects is judged too, so it has to be whole.
    const isSelected = spec.resourceSelectors.some((it) =>
      matchesType({ ...it, version: undefined }, { group, kind, version: '' }),
    );
    const metadataOnly = selector.metadataOnly && !isSelected;
    // Only a Secret's values tell which of its annotations repeat one, so Secrets are read whole.
    const query = { group, version, kind, namespace, name, labels, metadataOnly: metadataOnly && kind !== 'Secret' };
    const objects = await listObjects(source, query, optional, parseExactJson);
    return objects
      .filter((object) => !findRejectingFilter(selector, object))
      .map((object) =>
        metadataOnly ? (pickFields(maskObject(object), ['apiVersion', 'kind', 'metadata']) as KubeObject) : object,
      );
  });
}

/** Fetches the Events that may be about the captured objects. Those of a cluster-scoped object can be in any namespace. */
function fetchEvents(spec: SelectionSpec, source: Source, captured: readonly KubeObject[]): Promise<KubeObject[]>[] {
  if (!spec.resourceSelectors.some(({ includeEvents }) => includeEvents)) return [];
  const judged = captured.filter((object) => spec.resourceSelectors.some((it) => matchesType(it, readType(object))));
  const namespaces = findAggregateScript(spec) ? [undefined] : judged.map(({ metadata }) => metadata?.namespace);
  return Array.from(new Set(namespaces), (namespace) => listObjects(source, { ...EVENTS, namespace }));
}

/**
 * Fetches the other objects on which the policy's answer for the `captured` ones can depend. Those in the same
 * namespaces as the captured objects come last, because capture shrinks the fixture by dropping objects from the front.
 */
export async function fetchRelatedObjects(
  spec: SelectionSpec,
  source: Source,
  captured: readonly KubeObject[],
): Promise<KubeObject[]> {
  const lists = [
    ...fetchLookedUpObjects(spec, source),
    ...fetchSelectedObjects(spec, source),
    ...fetchEvents(spec, source, captured),
  ];
  const others = dropRepeats([...captured, ...(await Promise.all(lists)).flat()]).slice(captured.length);
  const namespaces = new Set(captured.map(({ metadata }) => metadata?.namespace));
  const rankByNamespace = ({ metadata }: KubeObject): number => Number(namespaces.has(metadata?.namespace));
  return others.sort((a, b) => rankByNamespace(a) - rankByNamespace(b));
}
