import { isDeepStrictEqual } from 'node:util';
import { toFailure } from '../model/build-result.ts';
import { hasReason } from '../model/errors.ts';
import type { ObjectRef } from '../model/object.ts';
import { validate } from '../model/validate.ts';
import { continuousReconciler } from './continuous.ts';
import { exceptionReconciler } from './exceptions.ts';
import { getKindTraits } from './kinds.ts';
import { createLease, deleteLease, isOrphaning } from './orphaning.ts';
import type { ReconcileContext, Reconciler, ReconcileState } from './reconcile-context.ts';
import { type CustomResource, FINALIZER, isScheduled, type ResourceStatus, resourceSchema } from './resource.ts';
import { runOnceReconciler } from './run-once.ts';
import { scheduledReconciler } from './scheduled.ts';
import { buildStatus, buildUnconfirmedStatus } from './status.ts';

/** This is the least time that an answer may go unconfirmed before it is overdue. */
const STATUS_TRUSTED_MS = 15_000;

/** `kubectl apply` creates its resources one by one, so a new or edited Action waits this long for the Exceptions that come after it. */
const SETTLE_MS = 1000;

export interface ReconcileOptions extends Omit<ReconcileContext, 'resource' | 'updateStatus'> {
  /** The namespace of the controller's Leases. */
  namespace: string;
  /** It is called for a fault that does not stop the reconcile. */
  onError: (error: unknown) => void;
}

/** Returns true if the status says how a resource that runs once has ended, which stays true however old it gets. */
function showsFinalOutcome(resource: CustomResource): boolean {
  if (isScheduled(resource) || resource.metadata.deletionTimestamp) return false;
  const { startedGeneration, clusters = 0, provisioned } = resource.status;
  return startedGeneration !== undefined && clusters > 0 && provisioned === clusters;
}

/** Whether an Action that may be about to be submitted still waits for SETTLE_MS to pass. Stopping one never waits. */
function isSettling(resource: CustomResource, { noticedAt }: ReconcileState): boolean {
  const { kind, metadata, spec, status } = resource;
  if (!getKindTraits(kind).runsOnce || metadata.deletionTimestamp) return false;
  const maySubmit = isScheduled(resource) ? spec.suspend !== true : status.startedGeneration === undefined;
  return maySubmit && performance.now() < noticedAt + SETTLE_MS;
}

function chooseReconciler(resource: CustomResource): Reconciler {
  const { runsOnce, hasTargets } = getKindTraits(resource.kind);
  if (runsOnce) return isScheduled(resource) ? scheduledReconciler : runOnceReconciler;
  return hasTargets ? continuousReconciler : exceptionReconciler;
}

/**
 * Reconciles one custom resource: it manages the finalizer, brings Redis in line with the spec, and brings the status
 * in line with Redis. It reads the resource afresh, and each write to it is conditional on that version. Returns true
 * while workers are still busy with the resource, so that the caller requeues it soon.
 */
export async function reconcile(ref: ObjectRef & { uid: string }, options: ReconcileOptions): Promise<boolean> {
  const { api, activity, state, namespace, onError } = options;
  const live = await api.get(ref);
  if (live?.metadata?.uid !== ref.uid) return false;
  let resource = validate(resourceSchema, live);

  async function setFinalizers(finalizers: string[]): Promise<void> {
    const { resourceVersion } = resource.metadata;
    resource = validate(resourceSchema, await api.patch(ref, 'merge', { metadata: { resourceVersion, finalizers } }));
  }

  async function writeStatus(status: ResourceStatus, isUndo = false): Promise<void> {
    if (isDeepStrictEqual(status, resource.status)) return;
    const patch = [
      { op: 'replace', path: '/metadata/resourceVersion', value: resource.metadata.resourceVersion },
      { op: 'add', path: '/status', value: status },
    ];
    const before = resource;
    // CRDs that have not been upgraded yet lack some fields, and must still take the Ready condition.
    const stored = await api.patch(ref, 'json', patch, {
      subresource: 'status',
      fieldValidation: 'warn',
      ...(isUndo && { permit: undefined }),
    });
    resource = validate(resourceSchema, stored);
    activity.reportStatus(before, resource);
  }

  const updateStatus: ReconcileContext['updateStatus'] = async (observation, { isUndo } = { isUndo: false }) => {
    await writeStatus(buildStatus(resource, observation), isUndo);
    return resource.status;
  };

  /** Keeps a status that can no longer be confirmed from reading as current, and throws the error on. */
  async function withdrawStatus(error: unknown): Promise<never> {
    const isCurrent = resource.status.observedGeneration === resource.metadata.generation;
    const isTrusted = isCurrent && (performance.now() < state.statusTrustedUntil || showsFinalOutcome(resource));
    const isInterrupted = hasReason(error, 'Conflict', 'NotFound', 'Cancelled', 'OutcomeUnknown');
    if (!isTrusted && !isInterrupted) await writeStatus(buildUnconfirmedStatus(resource, toFailure(error)));
    throw error;
  }

  const { deletionTimestamp, finalizers, generation } = resource.metadata;
  if (!finalizers.includes(FINALIZER)) {
    if (deletionTimestamp) return false;
    await setFinalizers([...finalizers, FINALIZER]);
  }
  const traits = getKindTraits(resource.kind);
  if ((state.generation ?? generation) !== generation) state.noticedAt = performance.now();
  [state.generation, state.isScheduled] = [generation, isScheduled(resource)];
  if (isSettling(resource, state)) return true;
  const leases = { api, namespace };
  if (deletionTimestamp) {
    state.isOrphaning ||= traits.writes && (await isOrphaning(leases, resource));
  } else if (!state.leaseAttempted && traits.prunesOnRemoval(resource.spec)) {
    const refusal = await createLease(leases, resource);
    if (refusal) onError(refusal);
    state.leaseAttempted = true;
  }
  const reconciler = chooseReconciler(resource);
  const context = { ...options, resource, updateStatus };
  const observation = await (deletionTimestamp ? reconciler.finalize(context) : reconciler.apply(context)).catch(
    withdrawStatus,
  );
  if (!observation) {
    await setFinalizers(finalizers.filter((it) => it !== FINALIZER));
    activity.reportRemoval(resource, state.isOrphaning === true);
    if (state.isOrphaning && traits.tracksInventory) await deleteLease(leases, resource);
    return false;
  }
  state.statusTrustedUntil = performance.now() + STATUS_TRUSTED_MS;
  await updateStatus(observation);
  if (observation.awaitedException || observation.exception?.provisioning) return true;
  return observation.clusters.some(
    ({ status, overdue }) => !overdue && (status === 'Provisioning' || status === 'Removing'),
  );
}
