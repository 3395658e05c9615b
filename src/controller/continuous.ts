import type { DefinitionDocument, ResultSummary } from '../client/index.ts';
import { formatClusterId, parseClusterId } from '../model/cluster.ts';
import type { Failure } from '../model/result.ts';
import { type Inventories, mergeInventories, readInventories } from './inventory.ts';
import { getKindTraits } from './kinds.ts';
import { catchRefusal, ORPHANED, REMOVED, type ReconcileContext, type Reconciler } from './reconcile-context.ts';
import { formatDefinitionName, parseResourceDefinition, toDocument } from './resource.ts';
import { type Observation, toClusterInfo } from './status.ts';

// This file reconciles the kinds that keep running, such as Selection and SyncSet. They are safe to submit any number
// of times, so the controller submits one again whenever it has changed or Redis may have lost it.

/** What Redis has for one resource, combined with the inventories that the resource's status keeps. */
interface FleetView {
  summaries: ResultSummary[];
  /** It is absent for a kind that tracks no objects. */
  inventories?: Inventories;
  /** The clusters whose inventory Redis may lack, and which the next submit must therefore deliver. */
  undelivered: string[];
}

/** `previous` is an earlier view from the same reconcile, whose inventories are newer than those in the status. */
async function readFleetView(context: ReconcileContext, previous?: FleetView): Promise<FleetView> {
  const { client, registry, resource, state } = context;
  const summaries = await client.summaries(formatDefinitionName(resource));
  if (!getKindTraits(resource.kind).tracksInventory) return { summaries, undelivered: [] };
  const kept = [...(previous?.inventories ?? readInventories(resource.status))].filter(([id]) => !registry.isGone(id));
  const inventories = mergeInventories(new Map(kept), summaries, state.inventoryDelivered);
  const undelivered = [...inventories.keys()].filter((id) => !state.inventoryDelivered.has(id));
  return { summaries, inventories, undelivered };
}

async function submit(
  { client, state }: ReconcileContext,
  document: DefinitionDocument,
  { inventories }: FleetView,
): Promise<void> {
  // If the reply is lost, Redis may have lost its data and then stored this submit, so no earlier delivery still counts.
  state.inventoryDelivered.clear();
  const summaries = await client.submit(document, {
    summaries: true,
    inventories: inventories && [...inventories].map(([cluster, inventory]) => ({ cluster, inventory })),
  });
  for (const { cluster } of summaries) state.inventoryDelivered.add(formatClusterId(cluster));
}

/**
 * Returns a string that changes whenever the resource must be submitted again. The hash covers the labels and
 * annotations that matter. The registry is included because it decides what a bare name in `spec.clusters` stands for.
 */
function computeFingerprint({ resource, registry }: ReconcileContext): string {
  const { hash, fieldValidation, clusters = [] } = parseResourceDefinition(resource);
  const namedClusters = [...registry.registered].filter((id) => clusters.includes(parseClusterId(id).name)).sort();
  return JSON.stringify([resource.metadata.generation, hash, fieldValidation, namedClusters]);
}

/** A deletion cannot go on with an invalid spec, because the fault may be in the field that decides what is pruned. */
function explainBlockedDeletion({ reason, message }: Failure): Failure {
  return { reason, message: `the deletion waits for a valid spec, since Redis has lost the last one: ${message}` };
}

/** Makes Redis forget the definition, and deletes nothing on its clusters. */
async function orphan({ client, resource, state }: ReconcileContext): Promise<Observation | undefined> {
  const name = formatDefinitionName(resource);
  const summaries = await (state.lastSent === ORPHANED
    ? client.summaries(name)
    : client.remove(name, { orphan: true, summaries: true }));
  state.lastSent = ORPHANED;
  const clusters = toClusterInfo(resource.kind, summaries);
  return clusters.length > 0 ? { clusters, inventories: readInventories(resource.status) } : undefined;
}

export const continuousReconciler: Reconciler = {
  async apply(context) {
    const { resource, registry, state } = context;
    let view = await readFleetView(context);
    const refusal = await catchRefusal(async () => {
      const fingerprint = computeFingerprint(context);
      const targets = new Set(view.summaries.map(({ cluster }) => formatClusterId(cluster)));
      const isRunning = view.summaries.some(({ status }) => status !== 'Removed');
      const mustDeliver = view.undelivered.some((id) => targets.has(id) || registry.registered.has(id));
      if (state.lastSent === fingerprint && isRunning && !mustDeliver) return;
      await submit(context, toDocument(resource), view);
      state.lastSent = fingerprint;
      view = await readFleetView(context, view);
    });
    return { clusters: toClusterInfo(resource.kind, view.summaries), inventories: view.inventories, refusal };
  },

  async finalize(context) {
    const { client, resource, state } = context;
    if (state.isOrphaning) return orphan(context);
    let view = await readFleetView(context);
    // Redis can prune only what it tracks, so it first gets back any inventory that it has lost. A set that is submitted
    // without its targets applies nothing, and is removed from each cluster whose inventory comes with it.
    const { clusters: _named, clusterSelector: _selected, ...spec } = resource.spec;
    const deliverInventories = (): Promise<void> => submit(context, { ...toDocument(resource), spec }, view);
    const mustDeliver = view.undelivered.length > 0;
    const refusal = mustDeliver ? await catchRefusal(deliverInventories) : undefined;
    const isActive = view.summaries.some(({ status }) => status === 'Provisioned' || status === 'Provisioning');
    if (state.lastSent !== REMOVED || isActive || (mustDeliver && !refusal)) {
      await client.remove(formatDefinitionName(resource), { summaries: true });
      state.lastSent = REMOVED;
      view = await readFleetView(context, view);
    }
    const { summaries, inventories } = view;
    for (const { cluster, status } of summaries)
      if (status === 'Removed') inventories?.delete(formatClusterId(cluster));
    const clusters = toClusterInfo(resource.kind, summaries);
    if (clusters.length === 0 && !inventories?.size) return undefined;
    return {
      clusters,
      inventories,
      refusal: clusters.length === 0 && refusal ? explainBlockedDeletion(refusal) : undefined,
    };
  },
};
