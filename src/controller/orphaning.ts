import { CRD } from '../model/crds.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import type { ObjectRef } from '../model/object.ts';
import { getKindTraits } from './kinds.ts';
import type { ReconcileApi } from './reconcile-context.ts';
import { type CustomResource, GROUP, type ObjectMeta } from './resource.ts';

// `kubectl delete --cascade=orphan` adds a finalizer that the garbage collector takes off again within moments, so a
// controller that is down never sees it. Each Sync set therefore owns a Lease. The garbage collector takes the owner
// reference off that Lease only in an orphaning deletion, which leaves lasting evidence of one.

export const ORPHAN_FINALIZER = 'orphan';

/** The management cluster, and the namespace in which the controller keeps its Leases. */
export interface LeaseAccess {
  api: ReconcileApi;
  namespace: string;
}

function locateLease({ namespace }: LeaseAccess, { uid }: ObjectMeta): ObjectRef {
  return { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', namespace, name: `moonsieve-${uid}` };
}

function ignoreMissingOrForbidden(error: unknown): undefined {
  if (hasReason(error, 'Forbidden', 'NotFound')) return undefined;
  throw error;
}

/** Creates the resource's Lease, unless it exists. Returns an error to report if the controller may not create it. */
export async function createLease(leases: LeaseAccess, resource: CustomResource): Promise<MoonsieveError | undefined> {
  const { apiVersion, kind, ...names } = locateLease(leases, resource.metadata);
  const { name, uid } = resource.metadata;
  const ownerReferences = [{ apiVersion: resource.apiVersion, kind: resource.kind, name, uid }];
  try {
    await leases.api.create({ apiVersion, kind, metadata: { ...names, ownerReferences } });
  } catch (error) {
    if (hasReason(error, 'Conflict')) return undefined;
    if (!hasReason(error, 'Forbidden', 'NotFound')) throw error;
    const consequence = 'without its Lease, a deletion with --cascade=orphan is noticed only while the controller runs';
    return new MoonsieveError(error.reason, `${consequence}: ${error.message}`);
  }
  return undefined;
}

/** Deletes the Lease of an orphaned resource. The garbage collector deletes only a Lease that still has its owner. */
export async function deleteLease(leases: LeaseAccess, { metadata }: CustomResource): Promise<void> {
  await leases.api.delete(locateLease(leases, metadata)).catch(ignoreMissingOrForbidden);
}

/**
 * Returns true if a resource that is being deleted must leave what it wrote on the clusters, because it was deleted
 * with `--cascade=orphan` or because its CRD is being deleted.
 */
export async function isOrphaning(leases: LeaseAccess, { kind, metadata }: CustomResource): Promise<boolean> {
  if (metadata.finalizers.includes(ORPHAN_FINALIZER)) return true;
  const crd = await leases.api.get({ ...CRD, name: `${kind.toLowerCase()}s.${GROUP}` });
  if (!crd || crd.metadata?.deletionTimestamp) return true;
  const lease = getKindTraits(kind).tracksInventory
    ? await leases.api.get(locateLease(leases, metadata)).catch(ignoreMissingOrForbidden)
    : undefined;
  return lease !== undefined && !lease.metadata?.ownerReferences;
}
