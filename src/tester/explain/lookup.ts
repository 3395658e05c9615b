import { type KubeObject, type ObjectRef, refOf } from '../../model/object.ts';
import type { Selector } from '../../model/selection.ts';
import type { Source } from '../../model/source.ts';
import { listObjects } from '../list-objects.ts';

export type Target = Pick<ObjectRef, 'namespace' | 'name'>;

export interface Lookup {
  object?: KubeObject;
  /** Objects of that name in other namespaces, as far as the source gave them. */
  namesakes: ObjectRef[];
}

/** The object of a selector's type with this name. None of the selector's filters is sent, since one may drop it. */
export async function lookUp(source: Source, selector: Selector, target: Target): Promise<Lookup> {
  const { group, version, kind, optional } = selector;
  const named = await listObjects(source, { group, version, kind, ...target }, optional);
  const object = named.findLast((it) => refOf(it).namespace === target.namespace);
  return { object, namesakes: object ? [] : named.map(refOf) };
}
