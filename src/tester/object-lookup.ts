import { parsePageItems } from '../engine/page-items.ts';
import { hasReason } from '../model/errors.ts';
import type { ParseJson } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { DEFAULT_NAMESPACE, type ObjectRef, toObjectRef } from '../model/object.ts';
import type { FilePlace } from '../model/result.ts';
import type { Selector } from '../model/selection.ts';
import { findItemNamespace, type ListQuery, type Source } from '../model/source.ts';

// Reads whole objects from a cluster or from files without running a policy, for `capture` and `--explain`.

export interface ListedObject {
  object: KubeObject;
  /** It is set only for an object that was read from a file. */
  source?: FilePlace;
  /** A manifest that needs a namespace and names none counts as being in `default`. */
  namespace?: string;
}

/**
 * Lists the objects of a query, each with its place in a file. Only the query's name is enforced: a Source treats the
 * other filters as hints, and may return more. With `optional`, a kind that is not served gives no objects.
 */
async function listWithSources(
  source: Source,
  query: ListQuery,
  optional = false,
  parseJson?: ParseJson,
): Promise<ListedObject[]> {
  let found: ListedObject[] = [];
  try {
    for await (const page of source.list(query)) {
      const items = parsePageItems(page, parseJson)
        .map((object, index) => ({
          object,
          source: page.sources?.[index],
          namespace: findItemNamespace(object, page),
        }))
        .filter(({ object }) => !query.name || object.metadata?.name === query.name);
      found = [...(page.restarted ? [] : found), ...items];
    }
  } catch (error) {
    if (!optional || !hasReason(error, 'KindNotServed')) throw error;
  }
  return found;
}

export async function listObjects(...request: Parameters<typeof listWithSources>): Promise<KubeObject[]> {
  return (await listWithSources(...request)).map(({ object }) => object);
}

/** The object that the user asked `--explain` about. */
export type ExplainTarget = Pick<ObjectRef, 'namespace' | 'name'>;

interface NameLookup {
  /** There can be several, because files may have more than one manifest with the same name. */
  found: ListedObject[];
  /** If nothing was found, these are the objects of that name in other namespaces, as far as the source listed them. */
  namesakes: ObjectRef[];
}

/**
 * Finds the objects of a selector's type by name. The selector's filters are not applied, since they may drop the
 * object.
 */
export async function findObjectsByName(
  source: Source,
  selector: Selector,
  target: ExplainTarget,
): Promise<NameLookup> {
  const { group, version, kind, exceptKinds, optional } = selector;
  const named = await listWithSources(source, { group, version, kind, exceptKinds, ...target }, optional);
  const found = named.filter(({ object }) => {
    const { namespace } = toObjectRef(object);
    return target.namespace === namespace || target.namespace === (namespace ?? DEFAULT_NAMESPACE);
  });
  return { found, namesakes: found.length > 0 ? [] : named.map(({ object }) => toObjectRef(object)) };
}
