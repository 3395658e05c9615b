import { isDeepStrictEqual } from 'node:util';
import type { DefinitionDocument, ResultSummary } from '../client/index.ts';
import { formatClusterId } from '../model/cluster.ts';
import type { Definition } from '../model/definition.ts';
import { isRetryable, MoonsieveError } from '../model/errors.ts';
import { toCanonicalJson } from '../model/hash.ts';
import { isJsonObject } from '../model/json.ts';
import { type Failure, isLeaving } from '../model/result.ts';
import { findUnstoredException } from './exceptions.ts';
import { confineDocument, planTargets, type TargetPlan, warnOfTargets } from './pinned-targets.ts';
import { catchRefusal, REMOVED, type ReconcileContext, type Reconciler, readStored } from './reconcile-context.ts';
import { resolveResource } from './resolve.ts';
import { formatDefinitionName, type ResourceStatus, SCHEDULE_IS_PERMANENT } from './resource.ts';
import { forgetRuns } from './run-once.ts';
import { observeSchedule } from './schedule-status.ts';
import { findReadyCondition, type Observation } from './status.ts';

// This file reconciles an Action that has a schedule. It is submitted whenever Redis does not have its present spec, and
// at no other time. While that spec cannot run, the version in Redis is suspended, so that nothing is written on the
// strength of a spec that the resource no longer shows.

const OUTDATED_CRD: Failure = {
  reason: 'UnsupportedFormat',
  message: 'the CRD of Actions is older than the controller, and drops status.targets: apply deploy/base/crds.yaml',
};

/** What Redis has of the Action. */
interface StoredAction {
  document?: DefinitionDocument;
  summaries: ResultSummary[];
  /** The sorted ids of the clusters that it runs on. */
  clusters: string[];
}

/** What one reconcile has found out so far. It is still needed if a later step fails. */
interface Findings {
  /** As far as is known, Redis runs the resource's present spec. */
  isCurrent: boolean;
  /** The status as it is stored now. `context.resource` keeps the one from before this reconcile wrote to it. */
  status: ResourceStatus;
  plan?: TargetPlan;
  stored?: StoredAction;
  awaitedException?: string;
}

async function readStoredAction(context: ReconcileContext): Promise<StoredAction> {
  // In this order, a Redis that loses its data between the two reads gives no document.
  const summaries = await context.client.summaries(formatDefinitionName(context.resource));
  const document = await readStored(context);
  const running = summaries.filter((summary) => !isLeaving(summary));
  return { document, summaries, clusters: running.map(({ cluster }) => formatClusterId(cluster)).sort() };
}

function isUpToDate(stored: StoredAction, document: DefinitionDocument, { active }: TargetPlan): boolean {
  if (!isDeepStrictEqual(stored.clusters, active)) return false;
  const serialize = ({ metadata, spec }: DefinitionDocument): string => toCanonicalJson({ metadata, spec });
  const accepted = [document, confineDocument(document, active)].map(serialize);
  return active.length === 0 || (stored.document !== undefined && accepted.includes(serialize(stored.document)));
}

const explainHold = ({ reason, message }: Failure): Failure => ({ reason, message: `it does not run: ${message}` });

/** Writes the clusters to the status before they are submitted, so that no later leader chooses them again. */
async function savePinnedTargets(
  { resource, updateStatus }: ReconcileContext,
  { summaries }: StoredAction,
  { pinned }: TargetPlan,
): Promise<ResourceStatus> {
  if (resource.status.targets?.generation === pinned.generation) return resource.status;
  // Keeping the last refusal makes the next one no transition, and so no Event.
  const refusal = explainHold(OUTDATED_CRD);
  const wasRefused = findReadyCondition(resource.status)?.message === refusal.message;
  const observation = { ...observeSchedule(resource, summaries, {}), targets: pinned };
  return updateStatus({ ...observation, starting: true, ...(wasRefused && { refusal }) });
}

async function submit(context: ReconcileContext, document: DefinitionDocument, plan: TargetPlan): Promise<void> {
  const { client, activity, resource } = context;
  if (plan.active.length === 0) {
    await client.remove(formatDefinitionName(resource), { summaries: true });
    return;
  }
  // The selector stays if it can, since Redis then drops a cluster that stops matching even while no controller runs.
  await client.submit(plan.unpinned.length > 0 ? confineDocument(document, plan.active) : document, {
    summaries: true,
  });
  activity.reportSubmit(resource, plan.active.length, true);
}

/** A suspended Action writes nothing, so no Exception holds it back. */
async function findAwaitedException(context: ReconcileContext, definition: Definition): Promise<string | undefined> {
  return definition.schedule?.suspend ? undefined : findUnstoredException(context, definition);
}

/** Submits the resource's present spec, unless Redis has it or it waits for an Exception. Throws if it cannot run. */
async function submitIfChanged(context: ReconcileContext, findings: Findings): Promise<void> {
  const { fleet, resource } = context;
  const definition = await resolveResource(context);
  if (!definition.schedule) throw new MoonsieveError('Invalid', `spec.schedule: ${SCHEDULE_IS_PERMANENT}`);
  const document = definition.document as unknown as DefinitionDocument;
  let registry = await fleet.refreshRegistry();
  const stored = await readStoredAction(context);
  // If Redis has only just lost the Action, it has lost that registry too.
  if (!stored.document) registry = await fleet.refreshRegistry();
  const plan = planTargets(resource, definition, registry, stored.document !== undefined);
  Object.assign(findings, { plan, stored, isCurrent: isUpToDate(stored, document, plan) });
  findings.status = await savePinnedTargets(context, stored, plan);
  if (!findings.status.targets) throw new MoonsieveError(OUTDATED_CRD.reason, OUTDATED_CRD.message);
  findings.awaitedException = await findAwaitedException(context, definition);
  if (findings.awaitedException || findings.isCurrent) return;
  await submit(context, document, plan);
  Object.assign(findings, { stored: undefined, isCurrent: true });
  // Redis may have lost the Exceptions just before it took the submit.
  findings.awaitedException = await findAwaitedException(context, definition);
}

/**
 * Keeps the version in Redis from writing. Suspending it preserves its objects' clocks. If that is refused, as it is by a
 * full Redis, the Action is removed.
 */
async function stopWrites(context: ReconcileContext): Promise<void> {
  const { client, resource } = context;
  const { document, clusters } = await readStoredAction(context);
  const spec = isJsonObject(document?.spec) ? document.spec : {};
  if (clusters.length === 0 || spec.suspend === true) return;
  const suspended =
    spec.schedule && document && confineDocument({ ...document, spec: { ...spec, suspend: true } }, clusters);
  if (suspended && !(await catchRefusal(() => client.submit(suspended, { summaries: true })))) return;
  await client.remove(formatDefinitionName(resource), { summaries: true });
}

/** Whether the next reconcile may well get past the failure, and no version that is known to be outdated runs until then. */
function isWorthRetrying({ reason }: Failure, { isCurrent }: Findings): boolean {
  return reason === 'Conflict' || reason === 'Cancelled' || (isCurrent && isRetryable(reason));
}

export const scheduledReconciler: Reconciler = {
  async apply(context): Promise<Observation> {
    const { client, fleet, resource } = context;
    fleet.assertReachable();
    const isSuspended = resource.spec.suspend === true;
    const isEdited = resource.status.targets?.generation !== resource.metadata.generation;
    const findings: Findings = { isCurrent: !isEdited && !isSuspended, status: resource.status };
    const failure = await catchRefusal(() => submitIfChanged(context, findings));
    if (failure && isWorthRetrying(failure, findings)) throw new MoonsieveError(failure.reason, failure.message);
    const { plan, stored, status, awaitedException } = findings;
    const isHeld = Boolean(failure ?? awaitedException);
    if (isHeld) await stopWrites(context);

    const summaries = stored && !isHeld ? stored.summaries : await client.summaries(formatDefinitionName(resource));
    const facts = {
      suspended: isHeld || isSuspended,
      isCurrent: !isHeld,
      lacksClusters: Boolean(plan?.missing.length),
    };
    const warnings = plan && warnOfTargets(plan);
    const noTarget = plan?.active.length === 0 && warnings?.[0];
    return {
      ...observeSchedule({ ...resource, status }, summaries, facts),
      ...(plan && { targets: plan.pinned }),
      ...(noTarget && { refusal: { reason: 'NoTarget', message: noTarget } }),
      ...(failure && { refusal: explainHold(failure) }),
      warnings,
      awaitedException,
    };
  },

  async finalize(context) {
    const { client, fleet, resource, state } = context;
    fleet.assertReachable();
    const name = formatDefinitionName(resource);
    let { summaries, clusters } = await readStoredAction(context);
    // A failover can bring back an Action that has been removed.
    if (state.lastSent !== REMOVED || clusters.length > 0) summaries = await client.remove(name, { summaries: true });
    state.lastSent = REMOVED;
    const observation = observeSchedule(resource, summaries, {});
    if (observation.clusters.length > 0) return observation;
    if (!state.isOrphaning) await forgetRuns(context);
    return undefined;
  },
};
