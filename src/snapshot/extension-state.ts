import { isDeepStrictEqual } from 'node:util';
import type { ClusterApi } from '../kube/clusters.ts';
import { hasReason } from '../model/errors.ts';
import { isJsonObject } from '../model/json.ts';
import { type KubeObject, splitApiVersion, toObjectRef } from '../model/object.ts';
import { getAnnotation } from '../sync/annotations.ts';
import { retryOnConflict, toPreconditions } from '../sync/preconditions.ts';
import { decryptExtension } from './encryption.ts';
import { type ExtensionEntry, referencesSchema } from './format.ts';
import {
  formatObjectName,
  ignoreUnservedKind,
  type RestoreContext,
  type RestoreOutcome,
  restoreEach,
} from './restore-context.ts';

// A Gardener extension keeps what it has built in its object's `status.state` and `status.resources`. A create drops the
// status, so a snapshot saves that state apart, and a restore writes it back once the object exists.

const OPERATION = 'gardener.cloud/operation';
const WAIT = 'wait-for-state';

/** Returns undefined for an object without state. A `status.resources` that is not in Gardener's shape is no state. */
export function toExtensionEntry(object: KubeObject): ExtensionEntry | undefined {
  const { spec, status } = object;
  if (!isJsonObject(status)) return undefined;
  const state = status.state ?? undefined;
  const resources = referencesSchema.min(1).safeParse(status.resources).data;
  if (state === undefined && !resources) return undefined;
  const purpose = isJsonObject(spec) && typeof spec.purpose === 'string' ? spec.purpose : undefined;
  return { ...toObjectRef(object), purpose, state, resources };
}

/**
 * Returns `object` with the annotation that tells a Gardener extension to wait, if `saved` has state. An extension that
 * saw its object without the state would build its infrastructure a second time.
 */
export function addWaitForState(saved: KubeObject, object: KubeObject): KubeObject {
  if (splitApiVersion(saved.apiVersion).group !== 'extensions.gardener.cloud' || !toExtensionEntry(saved))
    return object;
  const annotations = { ...object.metadata?.annotations, [OPERATION]: WAIT };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

async function writeState(
  { update, dryRun, fieldValidation }: RestoreContext,
  api: ClusterApi,
  entry: ExtensionEntry,
): Promise<RestoreOutcome> {
  const live = await api.get(entry).catch(ignoreUnservedKind);
  if (!live) {
    return dryRun
      ? { outcome: 'Created', message: 'the server cannot check it until its object exists' }
      : { outcome: 'Skipped', message: 'has no object yet: run restore again when it has' };
  }
  const liveEntry = toExtensionEntry(live);
  const { state = liveEntry?.state, resources = liveEntry?.resources } = entry;
  const isKept =
    liveEntry && (!update || isDeepStrictEqual([state, resources], [liveEntry.state, liveEntry.resources]));
  let stored = live;
  if (!isKept) {
    const status = { ...(isJsonObject(live.status) && live.status), ...(state !== undefined && { state }) };
    const object = { ...live, status: { ...status, ...(resources && { resources }) } };
    // A kind that has no status subresource takes its status with the rest of the object.
    stored = await api.replace(object, { dryRun, fieldValidation, subresource: 'status' }).catch((error: unknown) => {
      if (hasReason(error, 'NotFound')) return api.replace(object, { dryRun, fieldValidation });
      throw error;
    });
  }
  if (getAnnotation(live, OPERATION) === WAIT && !dryRun) {
    const metadata = { ...toPreconditions(stored), annotations: { [OPERATION]: 'restore' } };
    await api.patch(entry, 'merge', { metadata });
  }
  return { outcome: isKept ? 'Kept' : liveEntry ? 'Updated' : 'Created' };
}

/** Writes each saved state to the status of its object. An object that has a state keeps it, unless `update` is set. */
export async function restoreExtensions(context: RestoreContext, api: ClusterApi): Promise<void> {
  const { reader, index, mapNamespace } = context;
  for (const span of index.extensions) {
    await restoreEach(
      context,
      reader
        .read('extensions', span)
        .map((it) => ({ ...decryptExtension(it, index.key), namespace: it.namespace && mapNamespace(it.namespace) })),
      (entry) => ({ what: `${entry.kind} state`, name: formatObjectName(entry) }),
      (entry) => retryOnConflict(() => writeState(context, api, entry)),
    );
  }
}
