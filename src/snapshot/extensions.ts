import { isDeepStrictEqual } from 'node:util';
import type { ClusterApi } from '../kube/clusters.ts';
import { hasReason } from '../model/errors.ts';
import { isJsonObject } from '../model/json.ts';
import { type KubeObject, splitApiVersion, toObjectRef } from '../model/object.ts';
import { getAnnotation } from '../sync/annotations.ts';
import { retryOnConflict, toPreconditions } from '../sync/pass.ts';
import { type ExtensionEntry, referencesSchema } from './format.ts';
import { eachObject, placeOf, type Restoring, unlessUnserved, type Verdict } from './restoring.ts';
import { unsealState } from './sealing.ts';

const OPERATION = 'gardener.cloud/operation';
const WAIT = 'wait-for-state';

/** Undefined for an object that has no state. Other kinds use the name `status.resources` for other things. */
export function extensionOf(object: KubeObject): ExtensionEntry | undefined {
  const { spec, status } = object;
  if (!isJsonObject(status)) return undefined;
  const state = status.state ?? undefined;
  const resources = referencesSchema.min(1).safeParse(status.resources).data;
  if (state === undefined && !resources) return undefined;
  const purpose = isJsonObject(spec) && typeof spec.purpose === 'string' ? spec.purpose : undefined;
  return { ...toObjectRef(object), purpose, state, resources };
}

/** A Gardener extension that saw its object without the state would build its infrastructure a second time. */
export function holdForState(saved: KubeObject, object: KubeObject): KubeObject {
  if (splitApiVersion(saved.apiVersion).group !== 'extensions.gardener.cloud' || !extensionOf(saved)) return object;
  const annotations = { ...object.metadata?.annotations, [OPERATION]: WAIT };
  return { ...object, metadata: { ...object.metadata, annotations } };
}

async function writeState(
  { update, dryRun, fieldValidation }: Restoring,
  api: ClusterApi,
  entry: ExtensionEntry,
): Promise<Verdict> {
  const live = await api.get(entry).catch(unlessUnserved);
  if (!live) {
    return dryRun
      ? { outcome: 'Created', message: 'the server cannot check it until its object exists' }
      : { outcome: 'Skipped', message: 'has no object yet: run restore again when it has' };
  }
  const present = extensionOf(live);
  const { state = present?.state, resources = present?.resources } = entry;
  const kept = present && (!update || isDeepStrictEqual([state, resources], [present.state, present.resources]));
  let stored = live;
  if (!kept) {
    const status = { ...(isJsonObject(live.status) && live.status), ...(state !== undefined && { state }) };
    const object = { ...live, status: { ...status, ...(resources && { resources }) } };
    // A kind without the subresource takes its status with the rest.
    stored = await api.replace(object, { dryRun, fieldValidation, subresource: 'status' }).catch((error: unknown) => {
      if (hasReason(error, 'NotFound')) return api.replace(object, { dryRun, fieldValidation });
      throw error;
    });
  }
  if (getAnnotation(live, OPERATION) === WAIT && !dryRun) {
    const metadata = { ...toPreconditions(stored), annotations: { [OPERATION]: 'restore' } };
    await api.patch(entry, 'merge', { metadata });
  }
  return { outcome: kept ? 'Kept' : present ? 'Updated' : 'Created' };
}

/** Writes each saved state to the status of its object, also of one that was there before, unless that has a state. */
export async function restoreExtensions(restoring: Restoring, api: ClusterApi): Promise<void> {
  const { file, survey, mapNamespace } = restoring;
  for (const span of survey.extensions) {
    await eachObject(
      restoring,
      file
        .read('extensions', span)
        .map((it) => ({ ...unsealState(it, survey.key), namespace: it.namespace && mapNamespace(it.namespace) })),
      (entry) => ({ what: `${entry.kind} state`, name: placeOf(entry) }),
      (entry) => retryOnConflict(() => writeState(restoring, api, entry)),
    );
  }
}
