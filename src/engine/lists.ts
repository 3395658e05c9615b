import { groupBy } from '../model/groups.ts';
import { formatSelector } from '../model/labels.ts';
import type { ListQuery } from '../model/source.ts';
import { findAggregateScript, type Part } from './tally.ts';

export interface SharedList {
  query: ListQuery;
  parts: Part[];
}

function readsOnlyMetadata({ selector, tally: { spec } }: Part): boolean {
  if (selector.evaluate || selector.evaluateCEL || selector.health?.script) return false;
  if (spec.collectResources || findAggregateScript(spec)) return false;
  return (selector.fieldFilters ?? []).every(({ field }) => field.startsWith('metadata.'));
}

/** A namespace that was found by its labels is known to exist. */
function namesItsNamespace({ selector, index, tally }: Part): boolean {
  return selector.namespace !== undefined && selector.namespace === tally.spec.resourceSelectors[index]?.namespace;
}

function queryOf(parts: [Part, ...Part[]]): ListQuery {
  const { group, version, kind, exceptKinds, namespace, name, labels = [] } = parts[0].selector;
  const shared = labels.filter((requirement) => {
    const term = formatSelector([requirement]);
    return parts.every(({ selector }) => selector.labels?.some((other) => formatSelector([other]) === term));
  });
  return {
    group,
    version,
    kind,
    exceptKinds,
    namespace,
    ...(parts.some(namesItsNamespace) && { checkNamespace: true }),
    name: parts.every(({ selector }) => selector.name === name) ? name : undefined,
    labels: shared.length > 0 ? shared : undefined,
    metadataOnly: parts.every(readsOnlyMetadata),
  };
}

/**
 * One list for each kind and namespace, narrowed by the filters that all its sharers have. A selector for one
 * namespace does not ride on a list of all, since the identity may be allowed the first and not the second.
 */
export function shareLists(parts: readonly Part[]): SharedList[] {
  const groups = groupBy(parts, ({ selector }) =>
    [selector.group, selector.version, selector.kind, selector.namespace, selector.exceptKinds].join('/'),
  );
  return Array.from(groups.values(), (sharers) => ({ query: queryOf(sharers), parts: sharers }));
}
