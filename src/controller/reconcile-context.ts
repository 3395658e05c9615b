import type { Client } from '../client/index.ts';
import { toFailure } from '../model/build-result.ts';
import { hasReason } from '../model/errors.ts';
import type { Failure } from '../model/result.ts';
import type { RegistrySnapshot } from './cluster-registry.ts';
import type { CustomResource } from './resource.ts';
import type { Observation } from './status.ts';

// This is the contract between reconcile.ts and the two reconcilers, continuous.ts and run-once.ts.

export const REMOVED = 'removed';
export const ORPHANED = 'orphaned';

/**
 * What this process remembers about one resource from one reconcile to the next. It is never stored, and losing it in
 * a restart only costs one more submit.
 */
export interface ReconcileState {
  /** The last change that was sent to Redis: the fingerprint of a submit, or REMOVED, or ORPHANED. */
  lastSent?: string;
  /** The resource is being deleted, and must leave what it wrote on the clusters. */
  isOrphaning?: boolean;
  /** The controller has tried to create the resource's Lease. */
  leaseAttempted?: boolean;
  /** The clusters for which Redis is known to have received the inventory that the resource's status keeps. */
  inventoryDelivered: Set<string>;
}

/** Everything that one reconcile of one resource works with. */
export interface ReconcileContext {
  client: Client;
  registry: RegistrySnapshot;
  resource: CustomResource;
  state: ReconcileState;
  /** Writes the resource's status. Throws Conflict if the resource has changed since it was read. */
  updateStatus: (observation: Observation) => Promise<void>;
}

export interface Reconciler {
  /** Submits the resource's definition if that is due, and returns what its status should show. */
  apply(context: ReconcileContext): Promise<Observation>;
  /** Removes the definition of a resource that is being deleted. Returns undefined once its finalizer may be removed. */
  finalize(context: ReconcileContext): Promise<Observation | undefined>;
}

/**
 * Calls `submit`, and returns the failure if it refuses the definition, in which case nothing was stored. Returns
 * undefined on success, and throws any other error.
 */
export async function catchRefusal(submit: () => unknown): Promise<Failure | undefined> {
  try {
    await submit();
    return undefined;
  } catch (error) {
    if (hasReason(error, 'Invalid', 'NoTarget', 'Ambiguous')) return toFailure(error);
    throw error;
  }
}
