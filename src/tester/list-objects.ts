import { parsePageItems } from '../engine/items.ts';
import { hasReason } from '../model/errors.ts';
import type { ParseJson } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { FilePlace } from '../model/result.ts';
import type { ListQuery, Source } from '../model/source.ts';

export interface ListedObject {
  object: KubeObject;
  /** Only from files. */
  source?: FilePlace;
}

/** Lists the objects of a query. Only its name is applied: to a Source the other filters are hints, so there may be more. */
export async function listWithSources(
  source: Source,
  query: ListQuery,
  optional = false,
  parseJson?: ParseJson,
): Promise<ListedObject[]> {
  let found: ListedObject[] = [];
  try {
    for await (const page of source.list(query)) {
      const items = parsePageItems(page, parseJson)
        .map((object, index) => ({ object, source: page.sources?.[index] }))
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
