import type { DefinitionDocument, ResultSummary } from '../client/index.ts';
import { formatClusterId, parseClusterId } from '../model/cluster.ts';
import type { Definition } from '../model/definition.ts';
import { asMoonsieveError, isRetryable } from '../model/errors.ts';
import type { Failure } from '../model/result.ts';
import type { RegistrySnapshot } from './cluster-registry.ts';
import { findUnstoredException } from './exceptions.ts';
import { type Inventories, mergeInventories, readInventories } from './inventory.ts';
import { getKindTraits } from './kinds.ts';
import {
  catchRefusal,
  isSpecStored,
  ORPHANED,
  REMOVED,
  type ReconcileContext,
  type Reconciler,
} from './reconcile-context.ts';
import { resolveResource } from './resolve.ts';
import { type CustomResource, formatDefinitionName, toDocument } from './resource.ts';
import { type Observation, toClusterInfo } from './status.ts';

// This file reconciles the kinds that keep running, such as Selection and SyncSet. They are safe to submit any number
// of times, so the controller submits one again whenever it has changed or Redis may have lost it.

/** What Redis has for one resource, combined with the inventories that the resource's status keeps. */
interface FleetView {
  registry: RegistrySnapshot;
  summaries: ResultSummary[];
  /** It is absent for a kind that tracks no objects. */
  inventories?: Inventories;
  /** The clusters whose inventory Redis may lack, and which the next submit must therefore deliver. */
  undelivered: string[];
}

/** `previous` is an earlier view from the same reconcile, whose inventories are newer than those in the status. */
async function readFleetView(context: ReconcileContext, previous?: FleetView): Promise<FleetView> {
  const { client, fleet, resource, state } = context;
  const registry = fleet.getRegistry();
  const summaries = await client.summaries(formatDefinitionName(resource));
  if (!getKindTraits(resource.kind).tracksInventory) return { registry, summaries, undelivered: [] };
  const kept = [...(previous?.inventories ?? readInventories(resource.status))].filter(([id]) => !registry.isGone(id));
  const inventories = mergeInventories(new Map(kept), summaries, state.inventoryDelivered);
  const undelivered = [...inventories.keys()].filter((id) => !state.inventoryDelivered.has(id));
  return { registry, summaries, inventories, undelivered };
}

/** Returns the number of clusters that the definition runs on. */
async function submit(
  { client, state }: ReconcileContext,
  document: DefinitionDocument,
  { inventories }: FleetView,
): Promise<number> {
  // If the reply is lost, Redis may have lost its data and then stored this submit, so no earlier delivery still counts.
  const forgetDeliveries = (error: unknown): never => {
    if (asMoonsieveError(error).mayHaveApplied) state.inventoryDelivered.clear();
    throw error;
  };
  const kept = inventories && [...inventories].map(([cluster, inventory]) => ({ cluster, inventory }));
  const summaries = await client.submit(document, { summaries: true, inventories: kept }).catch(forgetDeliveries);
  state.inventoryDelivered.clear();
  for (const { cluster } of summaries) state.inventoryDelivered.add(formatClusterId(cluster));
  return summaries.length;
}

/**
 * Returns a string that changes whenever the resource must be submitted again. The hash covers the labels and
 * annotations that matter. The registry is included because it decides what a bare name in `spec.clusters` stands for.
 */
function computeFingerprint(resource: CustomResource, definition: Definition, registry: RegistrySnapshot): string {
  const { hash, fieldValidation, uses, clusters = [] } = definition;
  const namedClusters = [...registry.registered.keys()]
    .filter((id) => clusters.includes(parseClusterId(id).name))
    .sort();
  return JSON.stringify([resource.metadata.generation, hash, fieldValidation, uses, namedClusters]);
}

/** A deletion cannot go on with an invalid spec, because the fault may be in the field that decides what is pruned. */
function explainBlockedDeletion({ reason, message }: Failure): Failure {
  const awaited = isRetryable(reason)
    ? 'Redis to take back the inventory'
    : 'a valid spec, since Redis has lost the last one';
  return { reason, message: `the deletion waits for ${awaited}: ${message}` };
}

/** Makes Redis forget the definition, and deletes nothing on its clusters. */
async function orphan({ client, fleet, resource, state }: ReconcileContext): Promise<Observation | undefined> {
  fleet.assertReachable();
  const name = formatDefinitionName(resource);
  const summaries = await (state.lastSent === ORPHANED
    ? client.summaries(name)
    : client.remove(name, { orphan: true, summaries: true }));
  state.lastSent = ORPHANED;
  const clusters = toClusterInfo(resource.kind, summaries);
  return clusters.length > 0 ? { clusters, inventories: readInventories(resource.status) } : undefined;
}

/** Returns true if Redis runs this very definition, and has every inventory that it can use. */
function isUpToDate({ summaries, undelivered, registry }: FleetView, { hash }: Definition): boolean {
  const targets = new Set(summaries.map(({ cluster }) => formatClusterId(cluster)));
  if (undelivered.some((id) => targets.has(id) || registry.registered.has(id))) return false;
  // A failover can take Redis back to the version before.
  const hasOtherVersion = summaries.some((it) => it.status === 'Provisioned' && it.hash !== hash);
  return !hasOtherVersion && summaries.some(({ status }) => status !== 'Removed');
}

export const continuousReconciler: Reconciler = {
  async apply(context) {
    const { resource, fleet, activity, state } = context;
    let view = await readFleetView(context);
    let hasSubmitted = false;
    let awaitedException: string | undefined;
    const refusal = await catchRefusal(async () => {
      const definition = await resolveResource(context);
      const wasSent = state.lastSent === computeFingerprint(resource, definition, view.registry);
      if (wasSent && isUpToDate(view, definition) && (await isSpecStored(context, definition))) return;
      const fingerprint = computeFingerprint(resource, definition, await fleet.refreshRegistry());
      // A Selection that ran before its Exceptions were stored would report the objects that they cover as matches.
      if (!definition.writes && !(await isSpecStored(context, definition))) {
        awaitedException = await findUnstoredException(context, definition);
        if (awaitedException) return;
      }
      const clusters = await submit(context, definition.document as unknown as DefinitionDocument, view);
      [state.lastSent, hasSubmitted] = [fingerprint, true];
      // A definition without a target cannot be told from a lost one, so it is submitted at each resync, in silence.
      if (wasSent && clusters === 0) return;
      const isEdited = resource.status.observedGeneration !== resource.metadata.generation;
      const wasRunning = view.summaries.some(({ status, hash }) => status !== 'Removed' && hash === definition.hash);
      activity.reportSubmit(resource, clusters, isEdited || (clusters > 0 && !wasRunning));
    });
    if (awaitedException) return { clusters: [], awaitedException };
    if (hasSubmitted) view = await readFleetView(context, view);
    return { clusters: toClusterInfo(resource.kind, view.summaries), inventories: view.inventories, refusal };
  },

  async finalize(context) {
    const { client, resource, state } = context;
    if (state.isOrphaning) return orphan(context);
    let view = await readFleetView(context);
    // Redis can prune only what it tracks, so it first gets back any inventory that it has lost. A set that is submitted
    // without its targets applies nothing, and is removed from each cluster whose inventory comes with it.
    const { clusters: _named, clusterSelector: _selected, ...spec } = resource.spec;
    const deliverInventories = (): Promise<number> => submit(context, { ...toDocument(resource), spec }, view);
    const { undelivered } = view;
    const mustDeliver = undelivered.length > 0;
    const refusal = mustDeliver ? await catchRefusal(deliverInventories) : undefined;
    const isActive = view.summaries.some(({ status }) => status === 'Provisioned' || status === 'Provisioning');
    if (state.lastSent !== REMOVED || isActive || (mustDeliver && !refusal)) {
      await client.remove(formatDefinitionName(resource), { summaries: true });
      state.lastSent = REMOVED;
      view = await readFleetView(context, view);
    }
    const { summaries, inventories } = view;
    // The removal has gone ahead, since it makes room in a full Redis, but it prunes only what Redis knew of.
    const isDeliveryPending = refusal !== undefined && isRetryable(refusal.reason);
    for (const { cluster, status } of summaries) {
      const id = formatClusterId(cluster);
      if (status === 'Removed' && !(isDeliveryPending && undelivered.includes(id))) inventories?.delete(id);
    }
    const clusters = toClusterInfo(resource.kind, summaries);
    if (clusters.length === 0 && !inventories?.size) return undefined;
    return {
      clusters,
      inventories,
      refusal: clusters.length === 0 && refusal ? explainBlockedDeletion(refusal) : undefined,
    };
  },
};
