import { setTimeout as sleep } from 'node:timers/promises';
import type { ClusterApi } from '../kube/clusters.ts';
import { findDefinedKinds, formatGroupKind, isCrd } from '../model/crds.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import { isJsonObject } from '../model/json.ts';
import { type KubeObject, type ObjectRef, objectKey, splitApiVersion, toObjectRef } from '../model/object.ts';
import { getField, getListField, getStringField } from '../readiness/conditions.ts';
import { computeReadiness } from '../readiness/readiness.ts';
import { getAnnotation, RESTORED_FROM_ANNOTATION } from '../sync/annotations.ts';
import { isUnchanged, retryOnConflict, toPreconditions } from '../sync/preconditions.ts';
import { decryptResource } from './encryption.ts';
import { addWaitForState } from './extension-state.ts';
import {
  formatObjectName,
  ignoreUnservedKind,
  type RestoreContext,
  type RestoreOutcome,
  restoreEach,
} from './restore-context.ts';
import { findExclusionReason, sanitizeObject } from './sanitize.ts';

// This step of a restore creates the snapshot's objects on a cluster. It skips those that a controller will create again,
// and changes an object that exists only with `--update`.

/** Only a restore's create uses this field manager, so an object that has it still lacks its saved managers. */
const RESTORE_MANAGER = 'moonsieve-restore';
const CRD_WAIT_MS = 60_000;
const CRD_POLL_MS = 100;

interface ObjectRestoreContext extends RestoreContext {
  api: ClusterApi;
  hasController: (saved: KubeObject) => Promise<boolean>;
  /** It has the namespaces that this restore has created or is creating, so that each is created once. */
  namespaces: Map<string, Promise<void>>;
}

/** Lists the objects that would create `object` again: its controller, and for a Deployment's Pod that Deployment. */
function listControllers(object: KubeObject): ObjectRef[] {
  const owner = getListField(object, 'metadata.ownerReferences').find(({ controller }) => controller === true);
  // A controller would put an empty claim in the place of one that it owns, so a claim is always restored.
  if (!owner || formatGroupKind(object) === 'PersistentVolumeClaim') return [];
  const [apiVersion, kind, name] = [
    getStringField(owner, 'apiVersion'),
    getStringField(owner, 'kind'),
    getStringField(owner, 'name'),
  ];
  const ref = { apiVersion, kind, namespace: object.metadata?.namespace, name };
  const suffix = `-${object.metadata?.labels?.['pod-template-hash']}`;
  if (kind !== 'ReplicaSet' || !name.endsWith(suffix)) return [ref];
  return [ref, { ...ref, kind: 'Deployment', name: name.slice(0, -suffix.length) }];
}

/** Returns a test of whether a saved object has a controller in the snapshot or on the cluster, which will recreate it. */
function createControllerCheck(
  { index, mapNamespace }: RestoreContext,
  api: ClusterApi,
): (saved: KubeObject) => Promise<boolean> {
  const lookups = new Map<string, Promise<boolean>>();

  async function isOnCluster({ apiVersion, kind, namespace, name }: ObjectRef): Promise<boolean> {
    const served = await api.resolve({ group: splitApiVersion(apiVersion).group, kind }).catch(ignoreUnservedKind);
    if (!served) return false;
    const mapped = served.namespaced && namespace ? mapNamespace(namespace) : undefined;
    const live = await api.get({ apiVersion: served.apiVersion, kind, namespace: mapped, name });
    return live !== undefined && !live.metadata?.deletionTimestamp;
  }

  return async (saved) => {
    const controllers = listControllers(saved);
    const keys = controllers.flatMap((ref) => [objectKey(ref), objectKey({ ...ref, namespace: undefined })]);
    if (keys.some((key) => index.restorable.has(key))) return true;
    for (const ref of controllers) {
      if (!lookups.has(objectKey(ref))) lookups.set(objectKey(ref), isOnCluster(ref));
      if (await lookups.get(objectKey(ref))) return true;
    }
    return false;
  };
}

/**
 * Gives a created object its saved managedFields. With server-side apply, a field that is later dropped from a manifest
 * is deleted only if its manager still owns it.
 */
async function restoreManagers(
  { api, dryRun }: ObjectRestoreContext,
  saved: KubeObject,
  live: KubeObject,
): Promise<void> {
  const managedFields = getListField(saved, 'metadata.managedFields').filter(({ subresource }) => !subresource);
  const pending = getListField(live, 'metadata.managedFields').some(({ manager }) => manager === RESTORE_MANAGER);
  if (dryRun || !pending || !managedFields.some(({ operation }) => operation === 'Apply')) return;
  await api.patch(toObjectRef(live), 'merge', { metadata: { uid: live.metadata?.uid, managedFields } });
}

async function createNamespace({ api, dryRun, onRestored }: ObjectRestoreContext, name: string): Promise<void> {
  try {
    await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }, { dryRun });
    onRestored({ what: 'Namespace', name, outcome: 'Created' });
  } catch (error) {
    if (!hasReason(error, 'Conflict')) throw error;
  }
}

/**
 * Clears a claim's `volumeName` if that volume is not in the snapshot, and is missing on the cluster or bound to another
 * claim. The claim would otherwise stay Pending for ever.
 */
async function unbindMissingVolume({ api, index, onWarning }: ObjectRestoreContext, claim: KubeObject): Promise<void> {
  const ref = { apiVersion: 'v1', kind: 'PersistentVolume', name: getStringField(claim, 'spec.volumeName') };
  if (!ref.name || !isJsonObject(claim.spec) || index.referenced.has(objectKey(ref))) return;
  const volume = await api.get(ref);
  const boundClaim =
    volume && `${getStringField(volume, 'spec.claimRef.namespace')}/${getStringField(volume, 'spec.claimRef.name')}`;
  if (volume && (!getField(volume, 'spec.claimRef') || boundClaim === formatObjectName(toObjectRef(claim)))) return;
  delete claim.spec.volumeName;
  onWarning(
    `PersistentVolumeClaim ${formatObjectName(toObjectRef(claim))} cannot have the volume ${ref.name}, and gets a new one`,
  );
}

async function createObject(
  context: ObjectRestoreContext,
  saved: KubeObject,
  object: KubeObject,
): Promise<RestoreOutcome> {
  const { api, dryRun, fieldValidation, namespaces } = context;
  const { namespace } = toObjectRef(object);
  if (formatGroupKind(object) === 'PersistentVolumeClaim') await unbindMissingVolume(context, object);
  const send = (): Promise<KubeObject> =>
    api.create(addWaitForState(saved, object), { dryRun, fieldValidation, fieldManager: RESTORE_MANAGER });
  const stored = await send().catch(async (error: unknown) => {
    if (!namespace || !hasReason(error, 'NotFound')) throw error;
    if (!namespaces.has(namespace)) namespaces.set(namespace, createNamespace(context, namespace));
    await namespaces.get(namespace);
    return dryRun ? undefined : send();
  });
  if (!stored) return { outcome: 'Created', message: 'the server cannot check it until its namespace exists' };
  await restoreManagers(context, saved, stored);
  if (object.kind === 'Namespace') namespaces.set(toObjectRef(object).name, Promise.resolve());
  return { outcome: 'Created' };
}

async function keepOrUpdate(
  context: ObjectRestoreContext,
  saved: KubeObject,
  object: KubeObject,
  live: KubeObject,
): Promise<RestoreOutcome> {
  const { api, update, dryRun, fieldValidation } = context;
  if (live.metadata?.deletionTimestamp) {
    throw new MoonsieveError('NotReady', 'it is being deleted: run restore again when it is gone');
  }
  if (!update) {
    await restoreManagers(context, saved, live);
    return { outcome: 'Kept' };
  }
  // An update does not turn the live object into a copy of the saved one, so it keeps its own restored-from annotation.
  const origin = getAnnotation(live, RESTORED_FROM_ANNOTATION) ?? null;
  const annotations = { ...object.metadata?.annotations, [RESTORED_FROM_ANNOTATION]: origin };
  const metadata = {
    ...object.metadata,
    ...(object.metadata?.annotations && { annotations }),
    ...toPreconditions(live),
  };
  const stored = await api.patch(toObjectRef(object), 'merge', { ...object, metadata }, { dryRun, fieldValidation });
  await restoreManagers(context, saved, stored);
  return { outcome: isUnchanged(live, stored) ? 'Kept' : 'Updated' };
}

/** Waits until a CRD is established and its kind is in discovery, which lags behind the CRD's conditions. */
async function awaitServed({ api }: ObjectRestoreContext, crd: KubeObject): Promise<void> {
  const [version] = [...findDefinedKinds([crd]).values()].flatMap(({ versions }) => versions);
  const type = { group: getStringField(crd, 'spec.group'), version, kind: getStringField(crd, 'spec.names.kind') };
  for (const deadline = Date.now() + CRD_WAIT_MS; ; await sleep(CRD_POLL_MS)) {
    const { status, message } = computeReadiness((await api.get(toObjectRef(crd))) ?? crd, Date.now());
    if (status === 'Current' && (!version || (await api.resolve(type).catch(ignoreUnservedKind)))) return;
    if (status === 'Failed' || Date.now() > deadline)
      throw new MoonsieveError('NotReady', message || 'it is not served');
  }
}

async function restoreObject(
  context: ObjectRestoreContext,
  saved: KubeObject,
  object: KubeObject,
): Promise<RestoreOutcome> {
  const { api, index, dryRun } = context;
  const needed = index.referenced.has(objectKey(toObjectRef(saved)));
  const message =
    findExclusionReason(saved) ?? (!needed && (await context.hasController(saved)) ? 'has a controller' : undefined);
  if (message) return { outcome: 'Skipped', message };
  if (dryRun && index.definedKinds.has(formatGroupKind(object))) {
    const served = await api
      .resolve({ ...splitApiVersion(object.apiVersion), kind: object.kind })
      .catch(ignoreUnservedKind);
    if (!served) return { outcome: 'Created', message: 'the server cannot check it until its CRD exists' };
  }
  const outcome = await retryOnConflict(async () => {
    const live = await api.get(toObjectRef(object));
    return live ? keepOrUpdate(context, saved, object, live) : createObject(context, saved, object);
  });
  if (isCrd(object) && !dryRun) await awaitServed(context, object);
  return outcome;
}

/** Creates the objects that the cluster lacks, in order, with one span of the file in memory at a time. */
export async function restoreObjects(shared: RestoreContext, api: ClusterApi): Promise<void> {
  const { reader, index, mapNamespace } = shared;
  const context: ObjectRestoreContext = {
    ...shared,
    api,
    hasController: createControllerCheck(shared, api),
    namespaces: new Map(),
  };
  for (const span of index.resources) {
    const items = reader.read('resources', span).map((entry) => {
      const saved = decryptResource(entry, index.key);
      return { saved, object: sanitizeObject(saved, mapNamespace) };
    });
    await restoreEach(
      context,
      items,
      ({ object }) => ({ what: object.kind, name: formatObjectName(toObjectRef(object)) }),
      ({ saved, object }) => restoreObject(context, saved, object),
    );
  }
}
