import { checkActionAge } from '../guard/targets.ts';
import { formatClusterId } from '../model/cluster.ts';
import type { Failure } from '../model/result.ts';
import { catchRefusal, REMOVED, type ReconcileContext, type Reconciler } from './reconcile-context.ts';
import { type ClusterInfo, formatDefinitionName, parseResourceDefinition, toDocument } from './resource.ts';
import { type Observation, toClusterInfo } from './status.ts';

// This file reconciles the kinds that run once, such as Action. It writes `status.startedGeneration` before it submits
// a resource, and never submits one that has it, whatever happens to Redis or to this process.

const NOT_REPEATED =
  'It is not submitted again: see what it did, and then delete it and create it anew if it is to run';

const RUN_NOT_FOUND: Failure = {
  reason: 'OutcomeUnknown',
  message: `it was started, but Redis has no run of it. Either no cluster matched, or the run was lost. Only a Create runs on a cluster that matches later. ${NOT_REPEATED}`,
};

const EDIT_IGNORED: Failure = {
  reason: 'Conflict',
  message: `the edit is ignored, and the version before it has run or still may: clusterInfo says which. ${NOT_REPEATED}`,
};

/** Fails a run that Redis no longer has, unless it had already finished. */
function markAsLost(info: ClusterInfo): ClusterInfo {
  if (info.status === 'Provisioned' || info.status === 'Failed') return info;
  const failureMessage = `Redis no longer has this run, which may have taken effect. ${NOT_REPEATED}`;
  return { ...info, status: 'Failed', reason: 'OutcomeUnknown', failureMessage };
}

/** Reads the outcome on each cluster. A cluster that Redis no longer knows is taken from the resource's status. */
async function observe({ client, resource }: ReconcileContext, startedGeneration: number): Promise<Observation> {
  const summaries = await client.summaries(formatDefinitionName(resource));
  const live = toClusterInfo(resource.kind, summaries);
  const known = new Set(live.map(({ cluster }) => formatClusterId(cluster)));
  const earlier = resource.status.clusterInfo?.filter(({ cluster }) => !known.has(formatClusterId(cluster))) ?? [];
  const clusters = [...live, ...earlier.map(markAsLost)];
  const edited = resource.metadata.generation !== startedGeneration;
  return {
    clusters,
    startedGeneration,
    refusal: edited ? EDIT_IGNORED : clusters.length === 0 ? RUN_NOT_FOUND : undefined,
  };
}

async function start(context: ReconcileContext): Promise<Observation> {
  const { client, resource, updateStatus } = context;
  const { generation } = resource.metadata;
  // `startedGeneration` is permanent, so everything that could stop the submit is checked before it is written.
  const invalid = await catchRefusal(() => parseResourceDefinition(resource));
  if (invalid) return { clusters: [], refusal: invalid };
  // An edit shows that someone has looked at the resource since it was created, so only an unedited one can expire.
  const ageMs = generation === 1 ? Date.now() - Date.parse(resource.metadata.creationTimestamp ?? '') : 0;
  const expired = checkActionAge(resource, ageMs, 'delete it and create it anew to run it');
  if (expired) return { clusters: [], refusal: expired };
  // This read throws if Redis is down.
  await client.summaries(formatDefinitionName(resource));
  await updateStatus({ clusters: [], startedGeneration: generation, starting: true });
  const refusal = await catchRefusal(() => client.submit(toDocument(resource), { summaries: true }));
  return refusal ? { clusters: [], refusal } : observe(context, generation);
}

export const runOnceReconciler: Reconciler = {
  apply(context) {
    const { startedGeneration } = context.resource.status;
    return startedGeneration === undefined ? start(context) : observe(context, startedGeneration);
  },

  async finalize({ client, resource, state }) {
    const { startedGeneration } = resource.status;
    if (startedGeneration === undefined) return undefined;
    const name = formatDefinitionName(resource);
    const summaries = await (state.lastSent === REMOVED
      ? client.summaries(name)
      : client.remove(name, { summaries: true }));
    const clusters = toClusterInfo(resource.kind, summaries);
    state.lastSent = REMOVED;
    if (clusters.length > 0) return { clusters, startedGeneration };
    // An orphaned Action keeps its record, so that it does not run twice if its CRD is deleted and everything is
    // applied again.
    if (!state.isOrphaning) await client.remove(name, { forget: true, summaries: true });
    return undefined;
  },
};
