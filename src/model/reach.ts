import { actsOnMatches } from './action.ts';
import { findBuiltInScope } from './built-in-kinds.ts';
import type { Definition } from './definition.ts';
import type { ResultSummary } from './result.ts';
import { isInNamespaces, type SelectionSpec } from './selection.ts';

// A definition's reach is the namespaces in which it can find or change objects. It decides whether the definition, or a
// failure of it, concerns the team that owns a namespace.

/** An entry may contain `*`, and an empty one stands for cluster-scoped objects. Undefined stands for every namespace. */
export type Reach = readonly string[] | undefined;

/** Whether a script judges all the objects together, so that the verdict on one may rest on any other. */
export function hasAggregate({ aggregatedSelection, evaluateHealth, classifier }: SelectionSpec): boolean {
  return Boolean(aggregatedSelection ?? evaluateHealth ?? classifier);
}

function findSelectionReach(spec: SelectionSpec): Reach {
  const { namespaces, resourceSelectors } = spec;
  const named = resourceSelectors.map((selector) => {
    // An aggregate script may report other objects than it is given.
    if (findBuiltInScope(selector) === 'Cluster' && !hasAggregate(spec)) return '';
    return selector.namespaceLabels ? undefined : selector.namespace;
  });
  if (!named.every((namespace) => namespace !== undefined)) return namespaces;
  return [...new Set(named)].filter((namespace) => isInNamespaces(namespaces, namespace));
}

/** A SyncSet's reach is empty, because only its inventory on a cluster says where its objects are. */
export function findReach({ spec, writes }: Pick<Definition, 'spec' | 'writes'>): Reach {
  if (writes?.type === 'SyncSet') return [];
  if (!writes || actsOnMatches(writes.operation)) return findSelectionReach(spec);
  const { operation } = writes;
  const object = 'address' in operation ? operation.address : 'template' in operation && operation.template.metadata;
  return object && object.namespace ? [object.namespace] : [];
}

/** Whether a reach takes in any of these namespaces. */
export function reaches(reach: Reach, namespaces: readonly string[]): boolean {
  return namespaces.some((namespace) => isInNamespaces(reach, namespace));
}

/**
 * Returns the namespaces of the objects that a partial result did not judge, if its answer is whole in every other. It
 * returns undefined if it may be partial anywhere.
 */
export function findUnjudgedNamespaces(definition: { hasAggregate?: boolean }, result: ResultSummary): Reach {
  const { partial, stale, counts, errors } = result;
  if (!partial || stale || definition.hasAggregate || counts?.unjudged || counts?.errors !== errors.length)
    return undefined;
  const namespaces = errors.map(({ namespace }) => namespace);
  return namespaces.every((namespace) => namespace !== undefined) ? [...new Set(namespaces)].sort() : undefined;
}
