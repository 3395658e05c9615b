import type { Client, DefinitionDocument } from '../client/index.ts';
import type { ClusterApi } from '../kube/clusters.ts';
import { toFailure } from '../model/build-result.ts';
import type { Definition } from '../model/definition.ts';
import { asMoonsieveError, hasReason, isRetryable, MoonsieveError } from '../model/errors.ts';
import { toCanonicalJson } from '../model/hash.ts';
import type { Failure } from '../model/result.ts';
import type { Activity } from './activity.ts';
import type { FleetMonitor } from './fleet-monitor.ts';
import { type CustomResource, formatDefinitionName, type ResourceStatus } from './resource.ts';
import type { Observation } from './status.ts';

// This is the contract between reconcile.ts and the reconcilers: continuous.ts, run-once.ts, scheduled.ts and exceptions.ts.

export const REMOVED = 'removed';
export const ORPHANED = 'orphaned';

/** The requests that a reconcile makes to the management cluster. */
export type ReconcileApi = Pick<ClusterApi, 'get' | 'list' | 'create' | 'patch' | 'delete' | 'readClock'>;

/**
 * What this process remembers about one resource from one reconcile to the next. It is never stored, and losing it in
 * a change of leader only costs one more submit.
 */
export interface ReconcileState {
  /** At this time, by `performance.now()`, this leader first saw the resource, or last saw it or what it depends on change. */
  noticedAt: number;
  /** The generation that the last reconcile read. */
  generation?: number;
  /** It is a scheduled Action, and is reconciled again when an Exception changes. */
  isScheduled?: boolean;
  /** The last change that was sent to Redis: the fingerprint of a submit, or REMOVED, or ORPHANED. */
  lastSent?: string;
  /** The names that its `use` leads to. It is reconciled again when a Selection with one of them changes. */
  usedNames?: readonly string[];
  /** The resource is being deleted, and must leave what it wrote on the clusters. */
  isOrphaning?: boolean;
  /** The controller has tried to create the resource's Lease. */
  leaseAttempted?: boolean;
  /** The clusters for which Redis is known to have received the inventory that the resource's status keeps. */
  inventoryDelivered: Set<string>;
  /** Until this time, by `performance.now()`, the status may stand although Redis cannot be read. */
  statusTrustedUntil: number;
  /** This leader may have written `startedGeneration`, and knows that Redis has stored no submit of the resource. */
  isMarkedInVain?: boolean;
  /** A submit that was refused for its targets. It is not repeated until the resource or the registry has changed. */
  refusedTargets?: { fingerprint: string; refusal: Failure };
}

/** Everything that one reconcile of one resource works with. */
export interface ReconcileContext {
  api: ReconcileApi;
  client: Client;
  fleet: FleetMonitor;
  activity: Activity;
  resource: CustomResource;
  state: ReconcileState;
  /**
   * Writes the resource's status, and returns it as it was stored. Throws Conflict if the resource has changed since it was
   * read or last written. With `isUndo`, it takes back this process' own write, which it may do even if it has stopped leading.
   */
  updateStatus: (observation: Observation, options?: { isUndo: boolean }) => Promise<ResourceStatus>;
}

export interface Reconciler {
  /** Submits the resource's definition if that is due, and returns what its status should show. */
  apply(context: ReconcileContext): Promise<Observation>;
  /** Removes the definition of a resource that is being deleted. Returns undefined once its finalizer may be removed. */
  finalize(context: ReconcileContext): Promise<Observation | undefined>;
}

/**
 * Calls `submit`, and returns the failure if it certainly stored nothing, as when the definition is invalid, Redis is full
 * or this process no longer leads. Returns undefined on success. Throws if it may have been stored.
 */
export async function catchRefusal(submit: () => unknown): Promise<Failure | undefined> {
  try {
    await submit();
    return undefined;
  } catch (error) {
    if (!(error instanceof MoonsieveError) || error.mayHaveApplied) throw error;
    return toFailure(error);
  }
}

type StoreContext = Pick<ReconcileContext, 'client' | 'resource'>;

/** Returns the resource's document as Redis has it, or undefined if Redis has none that can be read. */
export async function readStored({ client, resource }: StoreContext): Promise<DefinitionDocument | undefined> {
  try {
    return await client.get(formatDefinitionName(resource));
  } catch (error) {
    if (!hasReason(error, 'NotFound') && isRetryable(asMoonsieveError(error).reason)) throw error;
    return undefined;
  }
}

/** A result's hash leaves out the targets and the interval, so only the stored spec shows that Redis has lost an edit of those. */
export async function isSpecStored(context: StoreContext, { document }: Definition): Promise<boolean> {
  const stored = await readStored(context);
  return stored !== undefined && toCanonicalJson({ spec: stored.spec }) === toCanonicalJson({ spec: document.spec });
}
