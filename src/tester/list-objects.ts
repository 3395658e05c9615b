import { hasReason } from '../model/errors.ts';
import type { ParseJson } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { ListQuery, Source } from '../model/source.ts';
import { itemsOf } from '../policy/items.ts';

/** Lists the objects of a query. Only its name is applied: to a Source the other filters are hints, so there may be more. */
export async function listObjects(
  source: Source,
  query: ListQuery,
  optional = false,
  parseJson?: ParseJson,
): Promise<KubeObject[]> {
  let found: KubeObject[] = [];
  try {
    for await (const page of source.list(query)) {
      const items = itemsOf(page, parseJson).filter(({ metadata }) => !query.name || metadata?.name === query.name);
      found = [...(page.restarted ? [] : found), ...items];
    }
  } catch (error) {
    if (!optional || !hasReason(error, 'KindNotServed')) throw error;
  }
  return found;
}
