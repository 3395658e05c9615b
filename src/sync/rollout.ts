import { setTimeout as sleep } from 'node:timers/promises';
import { isCrd } from '../model/crds.ts';
import { asMoonsieveError, hasReason, type MoonsieveError } from '../model/errors.ts';
import { describeObject, type KubeObject } from '../model/object.ts';
import { computeReadiness } from '../readiness/readiness.ts';
import { applyObject } from './apply-object.ts';
import { runConcurrently, type SyncContext } from './context.ts';
import type { TrackedRow } from './inventory-tracker.ts';
import type { ObjectNode } from './order.ts';

// This is the apply half of a sync. It applies the objects stage by stage, and checks whether each is ready before it
// applies those that depend on it.

/** A new CRD is usually established within these pauses, so its objects need not wait for another sync. */
const CRD_PAUSES_MS = [20, 50, 100, 300, 500];

/** An object of the set, and that object as the API server last returned it. */
type ObservedObject = [ObjectNode, KubeObject];

function markNotReady(
  { tracker }: SyncContext,
  { key }: ObjectNode,
  { reason, message }: Pick<MoonsieveError, 'reason' | 'message'>,
): void {
  tracker.update(key, { reconcile: 'Failed', reason, message });
}

/** Records whether each object is ready, by the set's health scripts or else by the kstatus rules. */
async function recordReadiness(context: SyncContext, observed: ObservedObject[]): Promise<void> {
  const { set, tracker, health, options } = context;
  if (observed.length === 0 || options.dryRun) return;
  try {
    const scripted = set.wait ? await health?.(observed.map(([, live]) => live)) : undefined;
    for (const [index, [node, live]] of observed.entries()) {
      const { status, message } = scripted?.[index] ?? computeReadiness(live, context.now());
      if (status === 'Current') tracker.update(node.key, { reconcile: 'Succeeded' });
      else if (!set.wait && !isCrd(live)) tracker.update(node.key, { reconcile: 'Skipped' });
      else if (status === 'Failed') markNotReady(context, node, { reason: 'NotReady', message });
      else tracker.update(node.key, { message: message || 'it is not ready' });
    }
  } catch (error) {
    options.signal.throwIfAborted();
    for (const [node] of observed) markNotReady(context, node, asMoonsieveError(error));
  }
}

/** Returns the objects that have been applied and are not ready yet. */
function listAwaited({ tracker }: SyncContext, nodes: ObjectNode[]): ObjectNode[] {
  const isAwaited = ({ actuation, reconcile }: TrackedRow): boolean =>
    actuation === 'Succeeded' && reconcile === 'Pending';
  return nodes.filter(({ key }) => isAwaited(tracker.getRow(key)));
}

/** Reads objects that were applied earlier, and records whether each has become ready. */
async function refreshReadiness(context: SyncContext, nodes: ObjectNode[]): Promise<void> {
  const observed: ObservedObject[] = [];
  async function read(node: ObjectNode): Promise<void> {
    const live = await context.api.get(node.ref, context.options.signal);
    if (live && live.metadata?.uid === context.tracker.getRow(node.key).uid) observed.push([node, live]);
    else
      markNotReady(context, node, {
        reason: 'NotReady',
        message: `someone ${live ? 'replaced' : 'deleted'} it before it was ready`,
      });
  }
  await runConcurrently(context, nodes, read, (node, error) => markNotReady(context, node, error));
  await recordReadiness(context, observed);
}

/**
 * Returns whether an object can be applied now. If one of its dependencies has failed or is in `blocked`, the object is
 * recorded as Skipped and added to `blocked`.
 */
function checkDependencies(
  { tracker, options }: SyncContext,
  { key, dependencies }: ObjectNode,
  blocked: Set<string>,
): boolean {
  if (tracker.getRow(key).actuation !== 'Pending') return false;
  const failed = dependencies.find(
    (dependency) => tracker.getRow(dependency.key).reason || blocked.has(dependency.key),
  );
  if (failed) {
    blocked.add(key);
    const message = `it needs ${describeObject(failed.ref)}, which has failed or was skipped`;
    tracker.update(key, { actuation: 'Skipped', reconcile: 'Skipped', message });
    return false;
  }
  return (
    options.dryRun === true ||
    dependencies.every((dependency) => tracker.getRow(dependency.key).reconcile !== 'Pending')
  );
}

/** Records a failed apply, unless the object only failed because its Namespace or CRD is not there yet. */
function recordApplyError(
  { tracker, options }: SyncContext,
  { key, dependencies }: ObjectNode,
  error: MoonsieveError,
): void {
  const absent = hasReason(error, 'KindNotServed', 'NotFound');
  const unapplied = dependencies.find((dependency) =>
    ['Create', 'Update'].includes(tracker.getRow(dependency.key).action),
  );
  if (options.dryRun && absent && unapplied) {
    const message = `the server cannot check it until ${describeObject(unapplied.ref)} is applied`;
    tracker.update(key, { action: 'Create', actuation: 'Succeeded', message });
  } else if (error.reason === 'KindNotServed' && dependencies.some(({ ref }) => isCrd(ref))) {
    // Discovery lags behind a CRD's conditions, so the object stays Pending and the next sync tries it again.
    tracker.update(key, { message: 'its kind is not served yet' });
  } else tracker.markFailed(key, error);
}

/** Applies objects that do not depend on each other, and returns those that now belong to the set. */
async function applyStage(context: SyncContext, nodes: ObjectNode[]): Promise<ObservedObject[]> {
  const observed: ObservedObject[] = [];
  const stale: ObjectNode[] = [];
  async function apply(node: ObjectNode): Promise<void> {
    const stored = await applyObject(context, node);
    if (stored === 'StaleUid') stale.push(node);
    else if (stored) observed.push([node, stored]);
  }
  await runConcurrently(context, nodes, apply, (node, error) => recordApplyError(context, node, error));
  if (stale.length === 0) return observed;
  // One save serves all the rows that have lost their UID, as every row has after its Namespace was deleted.
  await context.tracker.save();
  return [...observed, ...(await applyStage(context, stale))];
}

/** Applies every object whose dependencies are ready, and records how ready each is. */
export async function rollOut(context: SyncContext, stages: ObjectNode[][]): Promise<void> {
  const blocked = new Set<string>();
  await refreshReadiness(context, listAwaited(context, stages.flat()));
  for (const stage of stages) {
    const due = stage.filter((node) => checkDependencies(context, node, blocked));
    if (due.length === 0) continue;
    await context.tracker.checkpoint(due.length);
    await recordReadiness(context, await applyStage(context, due));

    const crds = context.options.dryRun ? [] : due.filter(({ ref }) => isCrd(ref));
    for (const pause of CRD_PAUSES_MS) {
      if (listAwaited(context, crds).length === 0) break;
      await sleep(pause);
      await refreshReadiness(context, listAwaited(context, crds));
    }
  }
}
