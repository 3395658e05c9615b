import { hasReason } from '../model/errors.ts';
import type { ParseJson } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { ListQuery, Source } from '../model/source.ts';
import { itemsOf } from '../policy/items.ts';

/** The objects with the query's name. To a Source, filters are only hints, so some may be of other namespaces. */
export async function objectsNamed(
  source: Source,
  query: ListQuery,
  optional = false,
  parseJson?: ParseJson,
): Promise<KubeObject[]> {
  let found: KubeObject[] = [];
  try {
    for await (const page of source.list(query)) {
      const named = itemsOf(page, parseJson).filter(({ metadata }) => metadata?.name === query.name);
      found = [...(page.restarted ? [] : found), ...named];
    }
  } catch (error) {
    if (!optional || !hasReason(error, 'KindNotServed')) throw error;
  }
  return found;
}
