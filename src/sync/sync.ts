import type { ObjectApi } from '../kube/objects.ts';
import { MoonsieveError } from '../model/errors.ts';
import { type Inventory, rowKey } from '../model/inventory.ts';
import { describeObject } from '../model/object.ts';
import { toFailure } from '../model/status.ts';
import { discoverAndPlan } from './discovery.ts';
import { entriesOf, letGo, markUnwritten } from './entries.ts';
import { createJournal, type Entry, stepOf } from './journal.ts';
import type { Pass } from './pass.ts';
import { patchStep, runPatches } from './patches.ts';
import type { Plan } from './plan.ts';
import { prune } from './prune.ts';
import { rollOut } from './rollout.ts';
import type { DesiredSet, Step, SyncHooks, SyncResult } from './set.ts';

const DEFAULT_TIMEOUT_MS = 300_000;

function failed(inventory: Inventory, steps: Step[]): SyncResult | undefined {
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
): Promise<Plan | SyncResult> {
  try {
    const plan = await discoverAndPlan(api, set, signal);
    return failed(inventory, plan.faults) ?? plan;
  } catch (error) {
    signal.throwIfAborted();
    return { inventory, steps: [], state: 'Failed', failure: toFailure(error) };
  }
}

/** Takes the set as far as it can go now. Returns the steps of its patches. */
async function advance(pass: Pass, plan: Plan, wanted: Entry[], left: Entry[]): Promise<Step[]> {
  const { journal, options } = pass;
  if (!pass.syncRest) letGo(left);
  await rollOut(pass, plan.stages);
  const sound = wanted.every(({ reason }) => !reason);
  const applied = sound && wanted.every(({ actuation }) => actuation !== 'Pending');
  const patched = journal.waiting?.patched === true;
  const outcome = patched ? 'Succeeded' : sound ? 'Pending' : 'Skipped';
  // Patches come before readiness, since they may be what brings it about.
  const patches =
    applied && !patched ? await runPatches(pass, plan.patches) : plan.patches.map((patch) => patchStep(patch, outcome));

  let safe = sound && patches.every(({ reason }) => !reason);
  const ready = applied && (options.dryRun || wanted.every(({ reconcile }) => reconcile !== 'Pending'));
  if (safe && ready) {
    const rest = (await pass.syncRest?.(journal.inventory())) ?? 'Done';
    if (rest === 'Done') letGo(left);
    safe = rest === 'Done' ? await prune(pass, left.map(rowKey)) : rest === 'Waiting';
  }
  for (const entry of safe ? [] : left.filter(({ actuation }) => actuation === 'Pending')) {
    journal.note(rowKey(entry), {
      actuation: 'Skipped',
      reconcile: 'Skipped',
      message: 'nothing is pruned after a failure',
    });
  }
  return patches;
}

async function converge(
  start: Omit<Pass, 'journal'>,
  inventory: Inventory,
  save: SyncHooks['save'],
): Promise<SyncResult> {
  const { api, set, options } = start;
  const plan = await planSet(api, set, inventory, options.signal);
  if ('state' in plan) return plan;

  const hash = set.removing ? '' : set.hash;
  const waiting = inventory.waiting?.hash === hash && !options.dryRun ? inventory.waiting : undefined;
  const [wanted, left] = entriesOf(set, plan, inventory, waiting !== undefined);
  const entries = [...wanted, ...left];
  const journal = createJournal(entries, { patched: inventory.patched, waiting }, plan.patches.length, save);
  // The prune's guard asks what the whole set still wants, and must not see a namespace that the plan has dropped.
  const objects = [...plan.stages.flat().map(({ object }) => object), ...(set.elsewhere ?? [])];
  const patches = await advance({ ...start, set: { ...set, objects }, journal }, plan, wanted, left);
  markUnwritten(wanted, inventory);

  const pending = entries.filter(({ reconcile, dropped }) => reconcile === 'Pending' && !dropped);
  const { timeoutMs = DEFAULT_TIMEOUT_MS } = set;
  const since = waiting?.since ?? start.now();
  for (const entry of start.now() - since >= timeoutMs ? pending.filter(({ message }) => message) : []) {
    journal.note(rowKey(entry), {
      reconcile: 'Timeout',
      reason: 'Timeout',
      message: `after ${timeoutMs / 1000} s, ${entry.message}`,
    });
  }
  const steps = [...wanted.map(stepOf), ...patches, ...left.map(stepOf)];
  const waits = pending.length > 0 && !options.dryRun && steps.every(({ reason }) => !reason);
  journal.waiting = waits
    ? { hash, since, patched: patches.every(({ outcome }) => outcome === 'Succeeded') }
    : undefined;
  await journal.flush();
  const saved = options.dryRun ? inventory : journal.inventory();
  const result = failed(saved, steps) ?? { inventory: saved, steps, state: waits ? 'Waiting' : 'Done' };
  return options.dryRun ? { ...result, planned: journal.inventory() } : result;
}

/**
 * Brings a cluster as near to `desired` as it can without waiting, given the inventory as last saved. A failure of the
 * set or the cluster is a result. It throws only what `save` or `confirm` threw, or when the signal aborts.
 */
export async function sync(
  api: ObjectApi,
  desired: DesiredSet,
  inventory: Inventory,
  hooks: SyncHooks,
): Promise<SyncResult> {
  const { health, findForeign, listShared, sharing, syncRest, dryRun, signal, now = Date.now } = hooks;
  const set = desired.removing ? { ...desired, objects: [], patches: [] } : desired;
  const stop = new AbortController();
  const cancel = (): void =>
    stop.abort(
      signal.reason instanceof MoonsieveError
        ? signal.reason
        : new MoonsieveError('Cancelled', 'the sync was cancelled'),
    );
  async function orStop(hook: () => Promise<void> | undefined): Promise<void> {
    stop.signal.throwIfAborted();
    try {
      if (!dryRun) await hook();
    } catch (error) {
      stop.abort(error);
      throw error;
    }
  }

  signal.addEventListener('abort', cancel);
  if (signal.aborted) cancel();
  try {
    const permit = (): Promise<void> => orStop(() => hooks.confirm?.());
    const options = {
      dryRun,
      confidential: set.confidential,
      fieldValidation: set.fieldValidation,
      permit,
      signal: stop.signal,
    };
    return await converge(
      { api, set, health, findForeign, listShared, sharing, syncRest, now, options },
      inventory,
      (latest) => orStop(() => hooks.save(latest)),
    );
  } finally {
    signal.removeEventListener('abort', cancel);
  }
}
