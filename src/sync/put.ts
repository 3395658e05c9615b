import type { KubeObject } from '../model/object.ts';
import { ADOPTED, DEPLOYED, getAnnotation, ignoresMutation, OWNER, RENDERED_FOR } from './annotations.ts';
import { type Entry, getUidAndGeneration } from './journal.ts';
import { applyManifest, createFromManifest, patchWithManifest } from './manifest-writes.ts';
import type { Node } from './order.ts';
import { isUnchanged, type Pass, retryOnConflict, toPreconditions } from './pass.ts';

/** On what terms the set writes an object. */
interface Claim {
  /** As a guest that will never delete it. */
  adopted: boolean;
  renderedFor?: string;
}

function stamped(
  object: KubeObject,
  owner: string,
  { adopted, renderedFor }: Claim,
  preconditions: object,
): KubeObject {
  const ours = {
    [OWNER]: owner,
    [DEPLOYED]: 'true',
    ...(adopted && { [ADOPTED]: 'true' }),
    ...(renderedFor && { [RENDERED_FOR]: renderedFor }),
  };
  const annotations = { ...object.metadata?.annotations, ...ours };
  return { ...object, metadata: { ...object.metadata, ...preconditions, annotations } };
}

function written(stored: KubeObject, action: Entry['action'], adopted: boolean): Partial<Entry> {
  // An object with a status will soon have another version, and a write that assumed this one would be wasted.
  const resourceVersion = stored.status === undefined ? stored.metadata?.resourceVersion : undefined;
  return {
    action,
    actuation: 'Succeeded',
    adopted: adopted || undefined,
    resourceVersion,
    ...getUidAndGeneration(stored),
  };
}

/** Whether the set may write to `live`. */
function claimOf({ set, journal }: Pass, key: string, live: KubeObject): Claim | { refusal: string } {
  const { adoption = 'AdoptAndKeep' } = set;
  const owner = getAnnotation(live, OWNER);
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
  return { adopted: getAnnotation(live, ADOPTED) !== undefined || (known ? adopted === true : !owner) };
}

/** The target that wrote an object first keeps it for as long as it wants it, or two would overwrite it in turn. */
async function claimAmongTargets(
  pass: Pass,
  { key, ref }: Node,
  live: KubeObject,
): Promise<Claim | { refusal: string }> {
  const { sharing } = pass;
  const claim = claimOf(pass, key, live);
  if (!sharing || 'refusal' in claim) return claim;
  const holder = getAnnotation(live, RENDERED_FOR) ?? sharing.target;
  const content = holder === sharing.target ? 'Same' : await sharing.compare(holder, ref);
  if (content !== 'Different') return { ...claim, renderedFor: content === 'Same' ? holder : sharing.target };
  const advice = "put the cluster's name in its name, or make its content the same for every target";
  return { refusal: `the set renders different content for it for cluster ${holder}, which came first: ${advice}` };
}

async function update(pass: Pass, node: Node, live: KubeObject): Promise<KubeObject | undefined> {
  const { set, journal } = pass;
  const { key, object } = node;
  if (live.metadata?.deletionTimestamp) {
    journal.note(key, { message: 'it is being deleted, and will be created again when it is gone' });
    return undefined;
  }
  if (set.behavior === 'CreateOnly' || ignoresMutation(object)) {
    if (getAnnotation(live, OWNER) === set.owner) {
      journal.note(key, { action: 'Unchanged', actuation: 'Succeeded', ...getUidAndGeneration(live) });
      return live;
    }
    const message = 'it already exists, and is only to be created';
    journal.note(key, { action: 'Unchanged', actuation: 'Skipped', reconcile: 'Skipped', message });
    return undefined;
  }
  const claim = await claimAmongTargets(pass, node, live);
  if ('refusal' in claim) {
    journal.note(key, { actuation: 'Skipped', reconcile: 'Skipped', reason: 'Conflict', message: claim.refusal });
    return undefined;
  }
  const body = stamped(object, set.owner, claim, toPreconditions(live));
  const metadata = { ...body.metadata, annotations: { [ADOPTED]: null, ...body.metadata?.annotations } };
  const stored = await (set.behavior === 'CreateOrUpdate'
    ? patchWithManifest(pass, live, { ...body, metadata })
    : applyManifest(pass, body));
  const action = isUnchanged(live, stored) ? 'Unchanged' : 'Update';
  journal.note(key, written(stored, action, claim.adopted));
  return stored;
}

/**
 * Creates or updates one object, with a precondition that it is still as it was read. Returns the object if it now
 * belongs to the set. Returns `StaleUid`, having written nothing, if the object that its row tracked has been deleted or
 * replaced. The caller must then save the inventory and call again.
 */
export function put(pass: Pass, node: Node): Promise<KubeObject | 'StaleUid' | undefined> {
  const { api, set, journal, sharing, options } = pass;
  const { key, ref, object } = node;
  return retryOnConflict(async (again) => {
    const { uid, resourceVersion, adopted } = journal.entry(key);
    // Most objects are as the set left them, or absent if they are new to it. Assuming so saves a read.
    const assume = !again && set.behavior === 'Apply' && !ignoresMutation(object) && !options.dryRun;
    if (assume && uid && resourceVersion && !adopted && !sharing) {
      const stored = await applyManifest(
        pass,
        stamped(object, set.owner, { adopted: false }, { uid, resourceVersion }),
      );
      const action = stored.metadata?.resourceVersion === resourceVersion ? 'Unchanged' : 'Update';
      journal.note(key, written(stored, action, false));
      return stored;
    }
    const live = assume && uid === undefined ? undefined : await api.get(ref, options.signal);
    if (uid !== undefined && uid !== live?.metadata?.uid) {
      // If the old UID outlived a crash, the object about to be written would pass for someone else's replacement.
      journal.note(key, { uid: undefined, generation: undefined, resourceVersion: undefined, adopted: undefined });
      return 'StaleUid';
    }
    if (live) return update(pass, node, live);
    const stored = await createFromManifest(
      pass,
      stamped(object, set.owner, { adopted: false, renderedFor: sharing?.target }, {}),
    );
    journal.note(key, written(stored, 'Create', false));
    return stored;
  });
}
