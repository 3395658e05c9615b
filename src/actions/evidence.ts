import type { ActionRow } from '../model/action.ts';
import { type KubeObject, splitApiVersion } from '../model/object.ts';
import { type ActionContext, isWrittenBy, type RowOutcome, toRowRef } from './requests.ts';

// When the answer to an Action's write is lost, this file reads the cluster to find out whether the write took effect.

/**
 * What a cluster shows of a write whose answer was lost. `Untouched` means that the write has not taken effect, and
 * that it is safe to send again: its precondition lets at most one of the two requests succeed. `None` means that
 * nothing can be told.
 */
export type WriteEvidence = RowOutcome | 'Untouched' | 'None';

/** Finds the name that the server gave to an object that this Action created with `generateName`. */
async function findGeneratedName({ api, options }: ActionContext, row: ActionRow): Promise<string | undefined> {
  const query = { ...splitApiVersion(row.apiVersion), kind: row.kind, namespace: row.namespace, metadataOnly: true };
  for await (const { json } of api.list(query, options.signal)) {
    const page = Buffer.from(json);
    if (!page.includes(options.fieldManager)) continue;
    const { items } = JSON.parse(page.toString()) as { items: KubeObject[] };
    // A copy of the object keeps its managedFields, so the field manager is evidence only if exactly one object has it.
    const [made, ...copies] = items.filter((item) => isWrittenBy(options.fieldManager, item));
    if (made) return copies.length === 0 ? made.metadata?.name : undefined;
  }
  return undefined;
}

function findDeleteEvidence({ uid, resourceVersion }: ActionRow, live: KubeObject | undefined): WriteEvidence {
  // Without a uid, it is not known that there ever was such an object.
  if (!uid) return 'None';
  if (live?.metadata?.uid !== uid)
    return { outcome: 'Succeeded', message: 'the answer was lost, but the object is gone' };
  if (!live.metadata.deletionTimestamp || live.metadata.resourceVersion === resourceVersion) return 'Untouched';
  return { outcome: 'Succeeded', message: 'the answer was lost, but the object is being deleted' };
}

/**
 * Reads the row's object, and writes nothing. A missing object does not show that a Create failed: the request may
 * still arrive, or the object may have been deleted since.
 */
export async function findEvidence(action: ActionContext, row: ActionRow): Promise<WriteEvidence> {
  const { api, operation, options } = action;
  const name = row.name || (await findGeneratedName(action, row));
  if (!name) return 'None';
  const live = await api.get({ ...toRowRef(row), name }, options.signal);
  if (operation.verb === 'Delete' || operation.verb === 'DeleteMatches') return findDeleteEvidence(row, live);
  if (!live) return 'None';
  if (isWrittenBy(options.fieldManager, live)) {
    return { outcome: 'Succeeded', message: 'the answer was lost, but the object shows the write', object: live };
  }
  const { uid, resourceVersion } = live.metadata ?? {};
  return row.resourceVersion && row.resourceVersion === resourceVersion && row.uid === uid ? 'Untouched' : 'None';
}
