import { setTimeout as sleep } from 'node:timers/promises';
import type { ClusterApi } from '../kube/clusters.ts';
import { findDefinedKinds, formatGroupKind, isCrd } from '../model/crds.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import { isJsonObject } from '../model/json.ts';
import { type KubeObject, objectKey, splitApiVersion, toObjectRef } from '../model/object.ts';
import { getField, getStringField, listAt } from '../readiness/conditions.ts';
import { computeReadiness } from '../readiness/readiness.ts';
import { getAnnotation, RESTORED_FROM } from '../sync/annotations.ts';
import { isUnchanged, retryOnConflict, toPreconditions } from '../sync/pass.ts';
import { createControllerCheck } from './controllers.ts';
import { holdForState } from './extensions.ts';
import { exclusionOf, freshCopy } from './fresh.ts';
import { eachObject, placeOf, type Restoring, unlessUnserved, type Verdict } from './restoring.ts';
import { unseal } from './sealing.ts';

/** Only of a create, so an object that has this manager has not had its own put back yet. */
const CREATOR = 'moonsieve-restore';
const CRD_WAIT_MS = 60_000;
const CRD_POLL_MS = 100;

interface Placing extends Restoring {
  api: ClusterApi;
  hasController: (saved: KubeObject) => Promise<boolean>;
  /** Those that this restore makes because an object needs them. */
  namespaces: Map<string, Promise<void>>;
}

/** With server-side apply, a field that is later dropped from a manifest goes only if its manager still owns it. */
async function restoreManagers({ api, dryRun }: Placing, saved: KubeObject, live: KubeObject): Promise<void> {
  const managedFields = listAt(saved, 'metadata.managedFields').filter(({ subresource }) => !subresource);
  const pending = listAt(live, 'metadata.managedFields').some(({ manager }) => manager === CREATOR);
  if (dryRun || !pending || !managedFields.some(({ operation }) => operation === 'Apply')) return;
  await api.patch(toObjectRef(live), 'merge', { metadata: { uid: live.metadata?.uid, managedFields } });
}

async function makeNamespace({ api, dryRun, onRestored }: Placing, name: string): Promise<void> {
  try {
    await api.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }, { dryRun });
    onRestored({ what: 'Namespace', name, outcome: 'Created' });
  } catch (error) {
    if (!hasReason(error, 'Conflict')) throw error;
  }
}

/** A claim that names a volume which is not coming would wait for ever, so it is provisioned afresh. */
async function unbindIfLost({ api, survey, onWarning }: Placing, claim: KubeObject): Promise<void> {
  const ref = { apiVersion: 'v1', kind: 'PersistentVolume', name: getStringField(claim, 'spec.volumeName') };
  if (!ref.name || !isJsonObject(claim.spec) || survey.notable.has(objectKey(ref))) return;
  const volume = await api.get(ref);
  const holder =
    volume && `${getStringField(volume, 'spec.claimRef.namespace')}/${getStringField(volume, 'spec.claimRef.name')}`;
  if (volume && (!getField(volume, 'spec.claimRef') || holder === placeOf(toObjectRef(claim)))) return;
  delete claim.spec.volumeName;
  onWarning(
    `PersistentVolumeClaim ${placeOf(toObjectRef(claim))} cannot have the volume ${ref.name}, and gets a new one`,
  );
}

async function create(placing: Placing, saved: KubeObject, object: KubeObject): Promise<Verdict> {
  const { api, dryRun, fieldValidation, namespaces } = placing;
  const { namespace } = toObjectRef(object);
  if (formatGroupKind(object) === 'PersistentVolumeClaim') await unbindIfLost(placing, object);
  const send = (): Promise<KubeObject> =>
    api.create(holdForState(saved, object), { dryRun, fieldValidation, fieldManager: CREATOR });
  const stored = await send().catch(async (error: unknown) => {
    if (!namespace || !hasReason(error, 'NotFound')) throw error;
    if (!namespaces.has(namespace)) namespaces.set(namespace, makeNamespace(placing, namespace));
    await namespaces.get(namespace);
    return dryRun ? undefined : send();
  });
  if (!stored) return { outcome: 'Created', message: 'the server cannot check it until its namespace exists' };
  await restoreManagers(placing, saved, stored);
  if (object.kind === 'Namespace') namespaces.set(toObjectRef(object).name, Promise.resolve());
  return { outcome: 'Created' };
}

async function revisit(placing: Placing, saved: KubeObject, object: KubeObject, live: KubeObject): Promise<Verdict> {
  const { api, update, dryRun, fieldValidation } = placing;
  if (live.metadata?.deletionTimestamp) {
    throw new MoonsieveError('NotReady', 'it is being deleted: run restore again when it is gone');
  }
  if (!update) {
    await restoreManagers(placing, saved, live);
    return { outcome: 'Kept' };
  }
  // This very object is not a copy that a restore made.
  const origin = getAnnotation(live, RESTORED_FROM) ?? null;
  const annotations = { ...object.metadata?.annotations, [RESTORED_FROM]: origin };
  const metadata = {
    ...object.metadata,
    ...(object.metadata?.annotations && { annotations }),
    ...toPreconditions(live),
  };
  const stored = await api.patch(toObjectRef(object), 'merge', { ...object, metadata }, { dryRun, fieldValidation });
  await restoreManagers(placing, saved, stored);
  return { outcome: isUnchanged(live, stored) ? 'Kept' : 'Updated' };
}

/** Discovery lags behind a CRD's conditions, so both are waited for. */
async function awaitServed({ api }: Placing, crd: KubeObject): Promise<void> {
  const [version] = [...findDefinedKinds([crd]).values()].flatMap(({ versions }) => versions);
  const type = { group: getStringField(crd, 'spec.group'), version, kind: getStringField(crd, 'spec.names.kind') };
  for (const deadline = Date.now() + CRD_WAIT_MS; ; await sleep(CRD_POLL_MS)) {
    const { status, message } = computeReadiness((await api.get(toObjectRef(crd))) ?? crd, Date.now());
    if (status === 'Current' && (!version || (await api.resolve(type).catch(unlessUnserved)))) return;
    if (status === 'Failed' || Date.now() > deadline)
      throw new MoonsieveError('NotReady', message || 'it is not served');
  }
}

async function place(placing: Placing, saved: KubeObject, object: KubeObject): Promise<Verdict> {
  const { api, survey, dryRun } = placing;
  const needed = survey.notable.has(objectKey(toObjectRef(saved)));
  const message =
    exclusionOf(saved) ?? (!needed && (await placing.hasController(saved)) ? 'has a controller' : undefined);
  if (message) return { outcome: 'Skipped', message };
  if (dryRun && survey.definedKinds.has(formatGroupKind(object))) {
    const served = await api
      .resolve({ ...splitApiVersion(object.apiVersion), kind: object.kind })
      .catch(unlessUnserved);
    if (!served) return { outcome: 'Created', message: 'the server cannot check it until its CRD exists' };
  }
  const verdict = await retryOnConflict(async () => {
    const live = await api.get(toObjectRef(object));
    return live ? revisit(placing, saved, object, live) : create(placing, saved, object);
  });
  if (isCrd(object) && !dryRun) await awaitServed(placing, object);
  return verdict;
}

/** Creates the objects that the cluster lacks, in order, holding one span of the file at a time. */
export async function restoreObjects(restoring: Restoring, api: ClusterApi): Promise<void> {
  const { file, survey, mapNamespace } = restoring;
  const placing: Placing = {
    ...restoring,
    api,
    hasController: createControllerCheck(restoring, api),
    namespaces: new Map(),
  };
  for (const span of survey.resources) {
    const items = file.read('resources', span).map((entry) => {
      const saved = unseal(entry, survey.key);
      return { saved, object: freshCopy(saved, mapNamespace) };
    });
    await eachObject(
      restoring,
      items,
      ({ object }) => ({ what: object.kind, name: placeOf(toObjectRef(object)) }),
      ({ saved, object }) => place(placing, saved, object),
    );
  }
}
