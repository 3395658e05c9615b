import { DEFAULT_NAMESPACE, type ObjectRef, toObjectRef } from '../../model/object.ts';
import type { Selector } from '../../model/selection.ts';
import type { Source } from '../../model/source.ts';
import { type ListedObject, listWithSources } from '../list-objects.ts';

export type ExplainTarget = Pick<ObjectRef, 'namespace' | 'name'>;

export interface Lookup {
  /** Files may hold several manifests of one name. */
  found: ListedObject[];
  /** Objects of that name in other namespaces, as far as the source gave them. */
  namesakes: ObjectRef[];
}

/** The objects of a selector's type with this name. None of the selector's filters is sent, since one may drop it. */
export async function lookUp(source: Source, selector: Selector, target: ExplainTarget): Promise<Lookup> {
  const { group, version, kind, exceptKinds, optional } = selector;
  const named = await listWithSources(source, { group, version, kind, exceptKinds, ...target }, optional);
  const found = named.filter(({ object }) => {
    const { namespace } = toObjectRef(object);
    return target.namespace === namespace || target.namespace === (namespace ?? DEFAULT_NAMESPACE);
  });
  return { found, namesakes: found.length > 0 ? [] : named.map(({ object }) => toObjectRef(object)) };
}
