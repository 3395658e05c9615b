import type { KubeObject } from '../model/object.ts';
import { ADOPTED, annotationOf, DEPLOYED, ignoresMutation, OWNER } from './annotations.ts';
import { type Entry, identityOf } from './journal.ts';
import { applyManifest, createFromManifest, patchWithManifest } from './manifest-writes.ts';
import type { Node } from './order.ts';
import { despiteConflicts, isUnchanged, type Pass, preconditionsOf } from './pass.ts';

function stamped(object: KubeObject, owner: string, adopted: boolean, preconditions: object): KubeObject {
  const ours = { [OWNER]: owner, [DEPLOYED]: 'true', ...(adopted && { [ADOPTED]: 'true' }) };
  const annotations = { ...object.metadata?.annotations, ...ours };
  return { ...object, metadata: { ...object.metadata, ...preconditions, annotations } };
}

function written(stored: KubeObject, action: Entry['action'], adopted: boolean): Partial<Entry> {
  // An object with a status will soon have another version, and a write that assumed this one would be wasted.
  const resourceVersion = stored.status === undefined ? stored.metadata?.resourceVersion : undefined;
  return { action, actuation: 'Succeeded', adopted: adopted || undefined, resourceVersion, ...identityOf(stored) };
}

/** Whether the set may write to `live`, and if so whether as a guest that will never delete it. */
function claimOf({ set, journal }: Pass, key: string, live: KubeObject): { adopted: boolean } | { refusal: string } {
  const { adoption = 'AdoptAndKeep' } = set;
  const owner = annotationOf(live, OWNER);
  if (owner && owner !== set.owner) {
    return {
      refusal: `it belongs to ${JSON.stringify(owner)}: take it out of that set, or remove its ${OWNER} annotation`,
    };
  }
  if (!owner && adoption === 'MustMatch')
    return { refusal: 'it exists and no set owns it: delete it, or allow adoption' };
  if (adoption === 'AdoptIfNoInventory') return { adopted: false };
  // An edit can wipe the annotations, and the row still knows whose the object was.
  const { uid, adopted } = journal.entry(key);
  const known = uid === live.metadata?.uid;
  return { adopted: annotationOf(live, ADOPTED) !== undefined || (known ? adopted === true : !owner) };
}

async function update(pass: Pass, { key, object }: Node, live: KubeObject): Promise<KubeObject | undefined> {
  const { set, journal } = pass;
  if (live.metadata?.deletionTimestamp) {
    journal.note(key, { message: 'it is being deleted, and will be created again when it is gone' });
    return undefined;
  }
  if (set.behavior === 'CreateOnly' || ignoresMutation(object)) {
    if (annotationOf(live, OWNER) === set.owner) {
      journal.note(key, { action: 'Unchanged', actuation: 'Succeeded', ...identityOf(live) });
      return live;
    }
    const message = 'it already exists, and is only to be created';
    journal.note(key, { action: 'Unchanged', actuation: 'Skipped', reconcile: 'Skipped', message });
    return undefined;
  }
  const claim = claimOf(pass, key, live);
  if ('refusal' in claim) {
    journal.note(key, { actuation: 'Skipped', reconcile: 'Skipped', reason: 'Conflict', message: claim.refusal });
    return undefined;
  }
  const body = stamped(object, set.owner, claim.adopted, preconditionsOf(live));
  const metadata = { ...body.metadata, annotations: { [ADOPTED]: null, ...body.metadata?.annotations } };
  const stored = await (set.behavior === 'CreateOrUpdate'
    ? patchWithManifest(pass, live, { ...body, metadata })
    : applyManifest(pass, body));
  const action = isUnchanged(live, stored) ? 'Unchanged' : 'Update';
  journal.note(key, written(stored, action, claim.adopted));
  return stored;
}

/** Creates or updates one object, only ever on the condition that it is as it was read. Returns it if it is now the set's. */
export function put(pass: Pass, node: Node): Promise<KubeObject | undefined> {
  const { api, set, journal, options } = pass;
  const { key, ref, object } = node;
  return despiteConflicts(async (again) => {
    const { uid, resourceVersion, adopted } = journal.entry(key);
    // Most objects are as the set left them, or absent if they are new to it. Assuming so saves a read.
    const assume = !again && set.behavior === 'Apply' && !ignoresMutation(object) && !options.dryRun;
    if (assume && uid && resourceVersion && !adopted) {
      const stored = await applyManifest(pass, stamped(object, set.owner, false, { uid, resourceVersion }));
      const action = stored.metadata?.resourceVersion === resourceVersion ? 'Unchanged' : 'Update';
      journal.note(key, written(stored, action, false));
      return stored;
    }
    const live = assume && uid === undefined ? undefined : await api.get(ref, options.signal);
    if (uid !== undefined && uid !== live?.metadata?.uid) {
      // If the old UID outlived a crash, the object about to be written would pass for someone else's replacement.
      journal.note(key, { uid: undefined, generation: undefined, resourceVersion: undefined, adopted: undefined });
      await journal.flush();
    }
    if (live) return update(pass, node, live);
    const stored = await createFromManifest(pass, stamped(object, set.owner, false, {}));
    journal.note(key, written(stored, 'Create', false));
    return stored;
  });
}
