import { setTimeout as sleep } from 'node:timers/promises';
import { isCrd } from '../model/crds.ts';
import { asMoonsieveError, hasReason, type MoonsieveError } from '../model/errors.ts';
import { describeObject, type KubeObject } from '../model/object.ts';
import { computeReadiness } from '../readiness/readiness.ts';
import type { Entry } from './journal.ts';
import type { Node } from './order.ts';
import { forEach, type Pass } from './pass.ts';
import { put } from './put.ts';

/** A new CRD is usually established within these pauses, which saves the set a second pass. */
const CRD_PAUSES_MS = [20, 50, 100, 300, 500];

type Seen = [Node, KubeObject];

function unready(
  { journal }: Pass,
  { key }: Node,
  { reason, message }: Pick<MoonsieveError, 'reason' | 'message'>,
): void {
  journal.note(key, { reconcile: 'Failed', reason, message });
}

async function judge(pass: Pass, seen: Seen[]): Promise<void> {
  const { set, journal, health, options } = pass;
  if (seen.length === 0 || options.dryRun) return;
  try {
    const verdicts = set.wait ? await health?.(seen.map(([, live]) => live)) : undefined;
    for (const [index, [node, live]] of seen.entries()) {
      const { status, message } = verdicts?.[index] ?? computeReadiness(live, pass.now());
      if (status === 'Current') journal.note(node.key, { reconcile: 'Succeeded' });
      else if (!set.wait && !isCrd(live)) journal.note(node.key, { reconcile: 'Skipped' });
      else if (status === 'Failed') unready(pass, node, { reason: 'NotReady', message });
      else journal.note(node.key, { message: message || 'it is not ready' });
    }
  } catch (error) {
    options.signal.throwIfAborted();
    for (const [node] of seen) unready(pass, node, asMoonsieveError(error));
  }
}

function awaited({ journal }: Pass, nodes: Node[]): Node[] {
  const isAwaited = ({ actuation, reconcile }: Entry): boolean => actuation === 'Succeeded' && reconcile === 'Pending';
  return nodes.filter(({ key }) => isAwaited(journal.entry(key)));
}

async function observe(pass: Pass, nodes: Node[]): Promise<void> {
  const seen: Seen[] = [];
  async function read(node: Node): Promise<void> {
    const live = await pass.api.get(node.ref, pass.options.signal);
    if (live && live.metadata?.uid === pass.journal.entry(node.key).uid) seen.push([node, live]);
    else
      unready(pass, node, {
        reason: 'NotReady',
        message: `someone ${live ? 'replaced' : 'deleted'} it before it was ready`,
      });
  }
  await forEach(pass, nodes, read, (node, error) => unready(pass, node, error));
  await judge(pass, seen);
}

/** Whether `node` is to be applied now. One that needs something that has failed is skipped. */
function isDue({ journal, options }: Pass, { key, needs }: Node, blocked: Set<string>): boolean {
  if (journal.entry(key).actuation !== 'Pending') return false;
  const failed = needs.find((needed) => journal.entry(needed.key).reason || blocked.has(needed.key));
  if (failed) {
    blocked.add(key);
    const message = `it needs ${describeObject(failed.ref)}, which has failed or was skipped`;
    journal.note(key, { actuation: 'Skipped', reconcile: 'Skipped', message });
    return false;
  }
  return options.dryRun === true || needs.every((needed) => journal.entry(needed.key).reconcile !== 'Pending');
}

function putFailed({ journal, options }: Pass, { key, needs }: Node, error: MoonsieveError): void {
  const absent = hasReason(error, 'KindNotServed', 'NotFound');
  const unmade = needs.find((needed) => ['Create', 'Update'].includes(journal.entry(needed.key).action));
  if (options.dryRun && absent && unmade) {
    const message = `the server cannot check it until ${describeObject(unmade.ref)} is applied`;
    journal.note(key, { action: 'Create', actuation: 'Succeeded', message });
  } else if (error.reason === 'KindNotServed' && needs.some(({ ref }) => isCrd(ref))) {
    // Discovery lags behind a CRD's conditions.
    journal.note(key, { message: 'its kind is not served yet' });
  } else journal.fail(key, error);
}

/** Applies objects that do not depend on each other, and returns those that now belong to the set. */
async function applyStage(pass: Pass, nodes: Node[]): Promise<Seen[]> {
  const seen: Seen[] = [];
  const stale: Node[] = [];
  async function apply(node: Node): Promise<void> {
    const stored = await put(pass, node);
    if (stored === 'StaleUid') stale.push(node);
    else if (stored) seen.push([node, stored]);
  }
  await forEach(pass, nodes, apply, (node, error) => putFailed(pass, node, error));
  if (stale.length === 0) return seen;
  // One save serves all the rows that have lost their UID, as every row has after its Namespace was deleted.
  await pass.journal.flush();
  return [...seen, ...(await applyStage(pass, stale))];
}

/** Applies every object whose dependencies are ready, and records how ready each is. */
export async function rollOut(pass: Pass, stages: Node[][]): Promise<void> {
  const blocked = new Set<string>();
  await observe(pass, awaited(pass, stages.flat()));
  for (const stage of stages) {
    const due = stage.filter((node) => isDue(pass, node, blocked));
    if (due.length === 0) continue;
    await pass.journal.checkpoint(due.length);
    await judge(pass, await applyStage(pass, due));

    const crds = pass.options.dryRun ? [] : due.filter(({ ref }) => isCrd(ref));
    for (const pause of CRD_PAUSES_MS) {
      if (awaited(pass, crds).length === 0) break;
      await sleep(pause);
      await observe(pass, awaited(pass, crds));
    }
  }
}
