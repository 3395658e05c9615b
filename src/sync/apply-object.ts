import type { KubeObject } from '../model/object.ts';
import {
  ADOPTED_ANNOTATION,
  DEPLOYED_ANNOTATION,
  getAnnotation,
  ignoresMutation,
  OWNER_ANNOTATION,
  RENDERED_FOR_ANNOTATION,
} from './annotations.ts';
import { applyManifest, createFromManifest, patchWithManifest } from './apply-requests.ts';
import { type SyncContext } from './context.ts';
import { getUidAndGeneration, type TrackedRow } from './inventory-tracker.ts';
import type { ObjectNode } from './order.ts';
import { isUnchanged, retryOnConflict, toPreconditions } from './preconditions.ts';

// This file creates or updates one object of a set. It decides whether the set may adopt an object that exists already,
// and adds the annotations that mark the set as its owner.

/** How the set owns an object that it may write to. Both fields end up in the object's annotations. */
interface OwnerAnnotations {
  /** The object existed before the set did, so the set updates it but never deletes it. */
  adopted: boolean;
  /** The target whose content the object has, if several targets of the set write to the same cluster. */
  renderedFor?: string;
}

/** Returns the manifest with the set's annotations and the given preconditions in its metadata. */
function addOwnerMetadata(
  object: KubeObject,
  owner: string,
  { adopted, renderedFor }: OwnerAnnotations,
  preconditions: object,
): KubeObject {
  const ours = {
    [OWNER_ANNOTATION]: owner,
    [DEPLOYED_ANNOTATION]: 'true',
    ...(adopted && { [ADOPTED_ANNOTATION]: 'true' }),
    ...(renderedFor && { [RENDERED_FOR_ANNOTATION]: renderedFor }),
  };
  const annotations = { ...object.metadata?.annotations, ...ours };
  return { ...object, metadata: { ...object.metadata, ...preconditions, annotations } };
}

/** Returns the changes to an object's row after a successful write. */
function describeWrite(stored: KubeObject, action: TrackedRow['action'], adopted: boolean): Partial<TrackedRow> {
  // An object with a status will soon have another resourceVersion, so a later write with this one as its precondition
  // would only fail.
  const resourceVersion = stored.status === undefined ? stored.metadata?.resourceVersion : undefined;
  return {
    action,
    actuation: 'Succeeded',
    adopted: adopted || undefined,
    resourceVersion,
    ...getUidAndGeneration(stored),
  };
}

/**
 * Decides by the set's inventory policy whether it may write to an existing object, and whether that is an adoption.
 */
function decideOwnership(
  { set, tracker }: SyncContext,
  key: string,
  live: KubeObject,
): OwnerAnnotations | { refusal: string } {
  const { adoption = 'AdoptAndKeep' } = set;
  const owner = getAnnotation(live, OWNER_ANNOTATION);
  if (owner && owner !== set.owner) {
    return {
      refusal: `it belongs to ${JSON.stringify(owner)}: take it out of that set, or remove its ${OWNER_ANNOTATION} annotation`,
    };
  }
  if (!owner && adoption === 'MustMatch')
    return { refusal: 'it exists and no set owns it: delete it, or allow adoption' };
  if (adoption === 'AdoptIfNoInventory') return { adopted: false };
  // Someone may have erased the annotations, in which case the row still knows whether the object was adopted.
  const { uid, adopted } = tracker.getRow(key);
  const known = uid === live.metadata?.uid;
  return { adopted: getAnnotation(live, ADOPTED_ANNOTATION) !== undefined || (known ? adopted === true : !owner) };
}

/**
 * Works as `decideOwnership`, and also refuses an object for which another target of the set renders different content.
 * The target that wrote it first keeps it for as long as it renders it, or the two would overwrite it in turn.
 */
async function decideSharedOwnership(
  context: SyncContext,
  { key, ref }: ObjectNode,
  live: KubeObject,
): Promise<OwnerAnnotations | { refusal: string }> {
  const { sharing } = context;
  const ownership = decideOwnership(context, key, live);
  if (!sharing || 'refusal' in ownership) return ownership;
  const firstTarget = getAnnotation(live, RENDERED_FOR_ANNOTATION) ?? sharing.target;
  const content = firstTarget === sharing.target ? 'Same' : await sharing.compare(firstTarget, ref);
  if (content !== 'Different') return { ...ownership, renderedFor: content === 'Same' ? firstTarget : sharing.target };
  const advice = "put the cluster's name in its name, or make its content the same for every target";
  return {
    refusal: `the set renders different content for it for cluster ${firstTarget}, which came first: ${advice}`,
  };
}

/** Updates an existing object if the set may. Returns the object if it now belongs to the set. */
async function updateObject(context: SyncContext, node: ObjectNode, live: KubeObject): Promise<KubeObject | undefined> {
  const { set, tracker } = context;
  const { key, object } = node;
  if (live.metadata?.deletionTimestamp) {
    tracker.update(key, { message: 'it is being deleted, and will be created again when it is gone' });
    return undefined;
  }
  if (set.behavior === 'CreateOnly' || ignoresMutation(object)) {
    if (getAnnotation(live, OWNER_ANNOTATION) === set.owner) {
      tracker.update(key, { action: 'Unchanged', actuation: 'Succeeded', ...getUidAndGeneration(live) });
      return live;
    }
    const message = 'it already exists, and is only to be created';
    tracker.update(key, { action: 'Unchanged', actuation: 'Skipped', reconcile: 'Skipped', message });
    return undefined;
  }
  const ownership = await decideSharedOwnership(context, node, live);
  if ('refusal' in ownership) {
    tracker.update(key, { actuation: 'Skipped', reconcile: 'Skipped', reason: 'Conflict', message: ownership.refusal });
    return undefined;
  }
  const body = addOwnerMetadata(object, set.owner, ownership, toPreconditions(live));
  const metadata = { ...body.metadata, annotations: { [ADOPTED_ANNOTATION]: null, ...body.metadata?.annotations } };
  const stored = await (set.behavior === 'CreateOrUpdate'
    ? patchWithManifest(context, live, { ...body, metadata })
    : applyManifest(context, body));
  const action = isUnchanged(live, stored) ? 'Unchanged' : 'Update';
  tracker.update(key, describeWrite(stored, action, ownership.adopted));
  return stored;
}

/**
 * Creates or updates one object, with a precondition that it is still as it was read. Returns the object if it now
 * belongs to the set. Returns `StaleUid`, having written nothing, if the object that its row tracked has been deleted or
 * replaced. The caller must then save the inventory and call again.
 */
export function applyObject(context: SyncContext, node: ObjectNode): Promise<KubeObject | 'StaleUid' | undefined> {
  const { api, set, tracker, sharing, options } = context;
  const { key, ref, object } = node;
  return retryOnConflict(async (isRetry) => {
    const { uid, resourceVersion, adopted } = tracker.getRow(key);
    // Most objects are as the set left them, or absent if they are new to it. Assuming so saves a read, and the
    // precondition catches a wrong guess.
    const skipsRead = !isRetry && set.behavior === 'Apply' && !ignoresMutation(object) && !options.dryRun;
    if (skipsRead && uid && resourceVersion && !adopted && !sharing) {
      const stored = await applyManifest(
        context,
        addOwnerMetadata(object, set.owner, { adopted: false }, { uid, resourceVersion }),
      );
      const action = stored.metadata?.resourceVersion === resourceVersion ? 'Unchanged' : 'Update';
      tracker.update(key, describeWrite(stored, action, false));
      return stored;
    }
    const live = skipsRead && uid === undefined ? undefined : await api.get(ref, options.signal);
    if (uid !== undefined && uid !== live?.metadata?.uid) {
      // The old UID must leave the stored row before the write. Otherwise, after a crash, a prune would take the newly
      // written object for someone else's replacement, and never delete it.
      tracker.update(key, { uid: undefined, generation: undefined, resourceVersion: undefined, adopted: undefined });
      return 'StaleUid';
    }
    if (live) return updateObject(context, node, live);
    const stored = await createFromManifest(
      context,
      addOwnerMetadata(object, set.owner, { adopted: false, renderedFor: sharing?.target }, {}),
    );
    tracker.update(key, describeWrite(stored, 'Create', false));
    return stored;
  });
}
