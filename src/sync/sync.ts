import { forwardAbort } from '../async/cancellation.ts';
import type { ObjectApi } from '../kube/objects.ts';
import { toFailure } from '../model/build-result.ts';
import { MoonsieveError } from '../model/errors.ts';
import { type Inventory, rowKey } from '../model/inventory.ts';
import { describeObject } from '../model/object.ts';
import type { DesiredSet, SyncHooks, SyncResult, SyncStep } from './api.ts';
import type { SyncContext } from './context.ts';
import { discoverAndPlan } from './discovery.ts';
import { buildRows, createTracker, markPruning, markUnwritten, type TrackedRow, toStep } from './inventory-tracker.ts';
import { runPatches, toPatchStep } from './patches.ts';
import type { SyncPlan } from './plan.ts';
import { prune } from './prune.ts';
import { rollOut } from './rollout.ts';

// `sync` makes one cluster hold the objects of a set. It checks and orders them, applies them, runs the patches, checks
// readiness, and then prunes what has left the set. It knows nothing of Redis: the caller stores the inventory.

const DEFAULT_TIMEOUT_MS = 300_000;

/** Returns a Failed result that describes the first failed step, or undefined if no step has failed. */
function toFailedResult(inventory: Inventory, steps: SyncStep[]): SyncResult | undefined {
  const faults = steps.filter(({ reason }) => reason);
  const [first] = faults;
  if (!first?.reason) return undefined;
  const subject = `${first.patch === undefined ? '' : `patches[${first.patch}] of `}${describeObject(first)}`;
  const cause =
    first.message?.includes(`${subject} `) || first.message?.includes(`${subject}:`)
      ? first.message
      : `${subject}: ${first.message}`;
  const message = `${cause}${faults.length > 1 ? ` (and ${faults.length - 1} more)` : ''}`;
  return { inventory, steps, state: 'Failed', failure: { reason: first.reason, message } };
}

/** Returns the plan of a set, or else the result of a sync that must write nothing. It only reads. */
export async function planSet(
  api: ObjectApi,
  set: DesiredSet,
  inventory: Inventory,
  signal: AbortSignal,
): Promise<SyncPlan | SyncResult> {
  try {
    const plan = await discoverAndPlan(api, set, signal);
    return toFailedResult(inventory, plan.faults) ?? plan;
  } catch (error) {
    signal.throwIfAborted();
    return { inventory, steps: [], state: 'Failed', failure: toFailure(error) };
  }
}

/**
 * Applies, patches and prunes as far as is possible without waiting. Nothing is pruned until everything else has
 * succeeded and is ready. Returns the steps of the patches.
 */
async function applyAndPrune(
  context: SyncContext,
  plan: SyncPlan,
  desired: TrackedRow[],
  obsolete: TrackedRow[],
): Promise<SyncStep[]> {
  const { tracker, options } = context;
  if (!context.syncOtherCluster) markPruning(obsolete);
  await rollOut(context, plan.stages);
  const hasNoFailure = desired.every(({ reason }) => !reason);
  const applied = hasNoFailure && desired.every(({ actuation }) => actuation !== 'Pending');
  const patched = tracker.waiting?.patched === true;
  const outcome = patched ? 'Succeeded' : hasNoFailure ? 'Pending' : 'Skipped';
  // Patches come before readiness, since they may be what brings it about.
  const patches =
    applied && !patched
      ? await runPatches(context, plan.patches)
      : plan.patches.map((patch) => toPatchStep(patch, outcome));

  let mayPrune = hasNoFailure && patches.every(({ reason }) => !reason);
  const ready = applied && (options.dryRun || desired.every(({ reconcile }) => reconcile !== 'Pending'));
  if (mayPrune && ready) {
    const rest = (await context.syncOtherCluster?.(tracker.toInventory())) ?? 'Done';
    if (rest === 'Done') markPruning(obsolete);
    mayPrune = rest === 'Done' ? await prune(context, obsolete.map(rowKey)) : rest === 'Waiting';
  }
  for (const row of mayPrune ? [] : obsolete.filter(({ actuation }) => actuation === 'Pending')) {
    tracker.update(rowKey(row), {
      actuation: 'Skipped',
      reconcile: 'Skipped',
      message: 'nothing is pruned after a failure',
    });
  }
  return patches;
}

/** Plans the set, carries the plan out, and saves the final inventory. */
async function runSync(
  start: Omit<SyncContext, 'tracker'>,
  inventory: Inventory,
  save: SyncHooks['save'],
): Promise<SyncResult> {
  const { api, set, options } = start;
  const plan = await planSet(api, set, inventory, options.signal);
  if ('state' in plan) return plan;

  const hash = set.removing ? '' : set.hash;
  const waiting = inventory.waiting?.hash === hash && !options.dryRun ? inventory.waiting : undefined;
  const [desired, obsolete] = buildRows(set, plan, inventory, waiting !== undefined);
  const rows = [...desired, ...obsolete];
  const tracker = createTracker(rows, { patched: inventory.patched, waiting }, plan.patches.length, save);
  // The prune guard needs every object that the whole set still desires. It gets the planned ones, since the plan has
  // removed any namespace from a cluster-scoped object.
  const objects = [...plan.stages.flat().map(({ object }) => object), ...(set.objectsOnOtherCluster ?? [])];
  const patches = await applyAndPrune({ ...start, set: { ...set, objects }, tracker }, plan, desired, obsolete);
  markUnwritten(desired, inventory);

  const pending = rows.filter(({ reconcile, dropped }) => reconcile === 'Pending' && !dropped);
  const { timeoutMs = DEFAULT_TIMEOUT_MS } = set;
  const since = waiting?.since ?? start.now();
  for (const row of start.now() - since >= timeoutMs ? pending.filter(({ message }) => message) : []) {
    tracker.update(rowKey(row), {
      reconcile: 'Timeout',
      reason: 'Timeout',
      message: `after ${timeoutMs / 1000} s, ${row.message}`,
    });
  }
  const steps = [...desired.map(toStep), ...patches, ...obsolete.map(toStep)];
  const waits = pending.length > 0 && !options.dryRun && steps.every(({ reason }) => !reason);
  tracker.waiting = waits
    ? { hash, since, patched: patches.every(({ outcome }) => outcome === 'Succeeded') }
    : undefined;
  await tracker.save();
  const saved = options.dryRun ? inventory : tracker.toInventory();
  const result = toFailedResult(saved, steps) ?? { inventory: saved, steps, state: waits ? 'Waiting' : 'Done' };
  return options.dryRun ? { ...result, planned: tracker.toInventory() } : result;
}

/**
 * Brings a cluster as near to `desired` as it can without waiting. `inventory` must be the one that was last saved. A
 * failure of the set or of the cluster is returned as a result. This throws only what `save` or `confirm` threw, or
 * when the signal aborts.
 */
export async function sync(
  api: ObjectApi,
  desired: DesiredSet,
  inventory: Inventory,
  hooks: SyncHooks,
): Promise<SyncResult> {
  const { health, findForeign, listShared, sharing, syncOtherCluster, dryRun, signal, now = Date.now } = hooks;
  const set = desired.removing ? { ...desired, objects: [], patches: [] } : desired;
  const stop = new AbortController();
  const stopForwarding = forwardAbort(signal, (reason) =>
    stop.abort(reason instanceof MoonsieveError ? reason : new MoonsieveError('Cancelled', 'the sync was cancelled')),
  );

  /** Calls a hook, except in a dry run. If the hook throws, every request of the sync is aborted. */
  async function callOrAbort(hook: () => Promise<void> | undefined): Promise<void> {
    stop.signal.throwIfAborted();
    try {
      if (!dryRun) await hook();
    } catch (error) {
      stop.abort(error);
      throw error;
    }
  }

  try {
    const permit = (): Promise<void> => callOrAbort(() => hooks.confirm?.());
    const options = {
      dryRun,
      confidential: set.confidential,
      fieldValidation: set.fieldValidation,
      permit,
      signal: stop.signal,
    };
    return await runSync(
      { api, set, health, findForeign, listShared, sharing, syncOtherCluster, now, options },
      inventory,
      (latest) => callOrAbort(() => hooks.save(latest)),
    );
  } finally {
    stopForwarding();
  }
}
