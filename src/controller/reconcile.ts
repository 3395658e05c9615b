import { isDeepStrictEqual } from 'node:util';
import type { ClusterApi } from '../kube/clusters.ts';
import type { ObjectRef } from '../model/object.ts';
import { validate } from '../model/validate.ts';
import { continuousReconciler } from './continuous.ts';
import { getKindTraits } from './kinds.ts';
import { createLease, deleteLease, isOrphaning } from './orphaning.ts';
import type { ReconcileContext } from './reconcile-context.ts';
import { FINALIZER, resourceSchema } from './resource.ts';
import { runOnceReconciler } from './run-once.ts';
import { buildStatus, type Observation } from './status.ts';

export interface ReconcileOptions extends Pick<ReconcileContext, 'client' | 'registry' | 'state'> {
  /** The namespace of the controller's Leases. */
  namespace: string;
  /** It is called for a fault that does not stop the reconcile. */
  onError: (error: unknown) => void;
}

/**
 * Reconciles one custom resource: it manages the finalizer, brings Redis in line with the spec, and brings the status
 * in line with Redis. It reads the resource afresh, and each write to it is conditional on that version. Returns true
 * while workers are still busy with the resource, so that the caller requeues it soon.
 */
export async function reconcile(
  api: ClusterApi,
  ref: ObjectRef & { uid: string },
  options: ReconcileOptions,
): Promise<boolean> {
  const live = await api.get(ref);
  if (live?.metadata?.uid !== ref.uid) return false;
  let resource = validate(resourceSchema, live);

  async function setFinalizers(finalizers: string[]): Promise<void> {
    const { resourceVersion } = resource.metadata;
    resource = validate(resourceSchema, await api.patch(ref, 'merge', { metadata: { resourceVersion, finalizers } }));
  }

  async function updateStatus(observation: Observation): Promise<void> {
    const status = buildStatus(resource, observation);
    if (isDeepStrictEqual(status, resource.status)) return;
    const patch = [
      { op: 'replace', path: '/metadata/resourceVersion', value: resource.metadata.resourceVersion },
      { op: 'add', path: '/status', value: status },
    ];
    resource = validate(resourceSchema, await api.patch(ref, 'json', patch, { subresource: 'status' }));
  }

  const { deletionTimestamp, finalizers } = resource.metadata;
  if (!finalizers.includes(FINALIZER)) {
    if (deletionTimestamp) return false;
    await setFinalizers([...finalizers, FINALIZER]);
  }
  const { state, namespace, onError } = options;
  const traits = getKindTraits(resource.kind);
  const leases = { api, namespace };
  if (deletionTimestamp) {
    state.isOrphaning ||= traits.writes && (await isOrphaning(leases, resource));
  } else if (!state.leaseAttempted && traits.prunesOnRemoval(resource.spec)) {
    const refusal = await createLease(leases, resource);
    if (refusal) onError(refusal);
    state.leaseAttempted = true;
  }
  const reconciler = traits.runsOnce ? runOnceReconciler : continuousReconciler;
  const context = { ...options, resource, updateStatus };
  const observation = await (deletionTimestamp ? reconciler.finalize(context) : reconciler.apply(context));
  if (!observation) {
    await setFinalizers(finalizers.filter((it) => it !== FINALIZER));
    if (state.isOrphaning && traits.tracksInventory) await deleteLease(leases, resource);
    return false;
  }
  await updateStatus(observation);
  return observation.clusters.some(({ status }) => status === 'Provisioning' || status === 'Removing');
}
