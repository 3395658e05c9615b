import type { ActionRow } from '../model/action.ts';
import { isJsonObject } from '../model/json.ts';
import { type KubeObject, splitApiVersion } from '../model/object.ts';
import { type Acting, type Ending, refOfRow } from './requests.ts';

/**
 * What a cluster shows of a write whose answer was lost. `Untouched` means that it has not taken effect, and that of it
 * and a second request under the same precondition at most one can.
 */
export type Evidence = Ending | 'Untouched' | 'None';

function isWrittenBy(fieldManager: string, { metadata }: KubeObject): boolean {
  const entries = metadata?.managedFields;
  return Array.isArray(entries) && entries.some((entry) => isJsonObject(entry) && entry.manager === fieldManager);
}

async function generatedName({ api, options }: Acting, row: ActionRow): Promise<string | undefined> {
  const query = { ...splitApiVersion(row.apiVersion), kind: row.kind, namespace: row.namespace, metadataOnly: true };
  for await (const { json } of api.list(query, options.signal)) {
    const page = Buffer.from(json);
    if (!page.includes(options.fieldManager)) continue;
    const { items } = JSON.parse(page.toString()) as { items: KubeObject[] };
    // A copy of the object keeps its managedFields, so only one alone is evidence.
    const [made, ...copies] = items.filter((item) => isWrittenBy(options.fieldManager, item));
    if (made) return copies.length === 0 ? made.metadata?.name : undefined;
  }
  return undefined;
}

function evidenceOfDelete({ uid, resourceVersion }: ActionRow, live: KubeObject | undefined): Evidence {
  // Without a uid, it is not known that there ever was such an object.
  if (!uid) return 'None';
  if (live?.metadata?.uid !== uid)
    return { outcome: 'Succeeded', message: 'the answer was lost, but the object is gone' };
  if (!live.metadata.deletionTimestamp || live.metadata.resourceVersion === resourceVersion) return 'Untouched';
  return { outcome: 'Succeeded', message: 'the answer was lost, but the object is being deleted' };
}

/** Only reads. An object's absence is no evidence against a Create: it may yet arrive, or have been deleted since. */
export async function seekEvidence(acting: Acting, row: ActionRow): Promise<Evidence> {
  const { api, operation, options } = acting;
  const name = row.name || (await generatedName(acting, row));
  if (!name) return 'None';
  const live = await api.get({ ...refOfRow(row), name }, options.signal);
  if (operation.verb === 'Delete' || operation.verb === 'DeleteMatches') return evidenceOfDelete(row, live);
  if (!live) return 'None';
  if (isWrittenBy(options.fieldManager, live)) {
    return { outcome: 'Succeeded', message: 'the answer was lost, but the object shows the write', object: live };
  }
  const { uid, resourceVersion } = live.metadata ?? {};
  return row.resourceVersion && row.resourceVersion === resourceVersion && row.uid === uid ? 'Untouched' : 'None';
}
