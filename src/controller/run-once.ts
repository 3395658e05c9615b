import type { DefinitionDocument } from '../client/index.ts';
import { checkActionAge, isDestructiveAction } from '../guard/targets.ts';
import { toFailure } from '../model/build-result.ts';
import { formatClusterId } from '../model/cluster.ts';
import { hasReason, MoonsieveError, type Reason } from '../model/errors.ts';
import { hashParts } from '../model/hash.ts';
import type { Failure } from '../model/result.ts';
import { findUnstoredException } from './exceptions.ts';
import { catchRefusal, REMOVED, type ReconcileContext, type Reconciler } from './reconcile-context.ts';
import { resolveResource } from './resolve.ts';
import { type ClusterInfo, formatDefinitionName } from './resource.ts';
import { findReadyCondition, type Observation, toClusterInfo } from './status.ts';

// This file reconciles an Action without a schedule. It writes `status.startedGeneration` before it submits
// a resource, and never submits one that has it, whatever happens to Redis or to this process. It takes the
// mark off again only if it knows that Redis stored nothing, so that this leader or the next one can try again.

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
function markAsLost({ overdue: _overdue, ...info }: ClusterInfo): ClusterInfo {
  if (info.status === 'Provisioned' || info.status === 'Failed') return info;
  const failureMessage = `Redis no longer has this run, which may have taken effect. ${NOT_REPEATED}`;
  return { ...info, status: 'Failed', reason: 'OutcomeUnknown', failureMessage };
}

/** Reads the outcome on each cluster. A cluster that Redis no longer knows is taken from the resource's status. */
async function observe(context: ReconcileContext, startedGeneration: number): Promise<Observation> {
  const { client, fleet, resource } = context;
  fleet.assertReachable();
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

/** The API server wrote the creation time, so only its clock can tell the age. */
async function checkAge({ api, resource }: ReconcileContext): Promise<Failure | undefined> {
  const { generation, creationTimestamp = '' } = resource.metadata;
  // An edit shows that someone has looked at the resource since it was created, so only an unedited one can expire.
  if (generation !== 1 || !isDestructiveAction(resource)) return undefined;
  const now = await api.readClock();
  if (now === undefined) {
    const message = "its age is unknown, because the API server's answers have no Date header: check any proxy";
    return { reason: 'Unavailable', message };
  }
  return checkActionAge(resource, now - Date.parse(creationTimestamp), 'delete it and create it anew to run it');
}

/** Throws unless Redis is ready to take a submit, with every cluster that the resource may select in its registry. */
async function requireWritableFleet({ client, fleet }: ReconcileContext): Promise<void> {
  fleet.assertReachable();
  const [{ writeFault }] = await Promise.all([client.health(), fleet.refreshRegistry()]);
  if (writeFault) throw new MoonsieveError('RedisUnavailable', writeFault);
}

function explainRetry({ reason, message }: Failure): Failure {
  return { reason, message: `it has not been submitted, and will be tried again: ${message}` };
}

async function markAsStarted({ resource, state, updateStatus }: ReconcileContext): Promise<void> {
  const { generation } = resource.metadata;
  const ready = findReadyCondition(resource.status);
  // A retry keeps the reason of the last refusal, so that being refused again is no transition and makes no Event.
  const refusal =
    ready?.observedGeneration === generation
      ? { reason: ready.reason as Reason, message: 'it is being submitted again' }
      : undefined;
  try {
    await updateStatus({ clusters: [], startedGeneration: generation, starting: true, refusal });
  } catch (error) {
    if (hasReason(error, 'OutcomeUnknown')) state.isMarkedInVain = true;
    throw error;
  }
  state.isMarkedInVain = false;
}

/** Writes a status without `startedGeneration`. If that fails, the next reconcile remembers to. */
async function removeMark({ state, updateStatus }: ReconcileContext, observation: Observation): Promise<void> {
  state.isMarkedInVain = true;
  await updateStatus(observation, { isUndo: true });
  state.isMarkedInVain = false;
}

/**
 * Lets a later resource of the same name run. The history goes too, so that resources with generated names leave nothing
 * behind, unless it has a scheduled run.
 */
export async function forgetRuns({ client, resource }: ReconcileContext): Promise<void> {
  const name = formatDefinitionName(resource);
  const runs = await client
    .history(name)
    .catch((error: unknown) => (hasReason(error, 'NotFound') ? [] : Promise.reject(error)));
  await client.remove(name, {
    forget: true,
    keepHistory: runs.some(({ scheduledTime }) => scheduledTime),
    summaries: true,
  });
}

async function start(context: ReconcileContext): Promise<Observation> {
  const { client, fleet, activity, resource, state } = context;
  // A leader that dies after writing `startedGeneration` leaves it for good, so whatever could stop the submit comes first.
  const definition = await resolveResource(context).catch(toFailure);
  if ('reason' in definition) return { clusters: [], refusal: definition };
  const lapsed = await checkAge(context);
  if (lapsed) return { clusters: [], refusal: lapsed };
  const unwritable = await catchRefusal(() => requireWritableFleet(context));
  if (unwritable) return { clusters: [], refusal: explainRetry(unwritable) };
  const fingerprint = hashParts([
    `${resource.metadata.generation}`,
    ...[...fleet.getRegistry().registered.keys()].sort(),
  ]);
  if (state.refusedTargets?.fingerprint === fingerprint) return { clusters: [], refusal: state.refusedTargets.refusal };
  let awaitedException: string | undefined;
  const unprotected = await catchRefusal(async () => {
    awaitedException = await findUnstoredException(context, definition);
  });
  if (unprotected) return { clusters: [], refusal: explainRetry(unprotected) };
  if (awaitedException) return { clusters: [], awaitedException };
  await markAsStarted(context);
  const refusal = await catchRefusal(async () => {
    const summaries = await client.submit(definition.document as unknown as DefinitionDocument, { summaries: true });
    activity.reportSubmit(resource, summaries.length, true);
  });
  if (!refusal) return observe(context, resource.metadata.generation);
  const isForTargets = refusal.reason === 'Ambiguous' || refusal.reason === 'NoTarget';
  if (isForTargets) state.refusedTargets = { fingerprint, refusal };
  const observation = { clusters: [], refusal: isForTargets ? refusal : explainRetry(refusal) };
  await removeMark(context, observation);
  return observation;
}

export const runOnceReconciler: Reconciler = {
  async apply(context) {
    const { startedGeneration } = context.resource.status;
    if (startedGeneration === undefined) return start(context);
    if (!context.state.isMarkedInVain) return observe(context, startedGeneration);
    // Marking it afresh changes its resourceVersion, so no earlier write that is still on its way can undo the new mark.
    await removeMark(context, { clusters: [], starting: true });
    return start(context);
  },

  async finalize(context) {
    const { client, fleet, resource, state } = context;
    const { startedGeneration } = resource.status;
    if (startedGeneration === undefined || state.isMarkedInVain) return undefined;
    fleet.assertReachable();
    const name = formatDefinitionName(resource);
    const summaries = await (state.lastSent === REMOVED
      ? client.summaries(name)
      : client.remove(name, { summaries: true }));
    const clusters = toClusterInfo(resource.kind, summaries);
    state.lastSent = REMOVED;
    if (clusters.length > 0) return { clusters, startedGeneration };
    // An orphaned Action keeps its record, so that it does not run twice if its CRD is deleted and everything is
    // applied again.
    if (!state.isOrphaning) await forgetRuns(context);
    return undefined;
  },
};
