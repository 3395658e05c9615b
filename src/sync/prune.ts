import { type ForeignObject, isContainer } from '../guard/prune.ts';
import { hasReason } from '../model/errors.ts';
import type { KubeObject } from '../model/object.ts';
import { ADOPTED_ANNOTATION, OWNER_ANNOTATION } from './annotations.ts';
import { runConcurrently, type SyncContext } from './context.ts';
import { getUidAndGeneration } from './inventory-tracker.ts';
import { indexDependents, type ObjectNode, planApplyOrder } from './order.ts';
import { retryOnConflict, toPreconditions } from './preconditions.ts';
import { decidePrune, decidePrunes, type PruneDecision } from './prune-decisions.ts';
import { readTrackedObject } from './tracked-object.ts';

// This is the prune half of a sync. It reads each tracked object that has left the set, and deletes, releases or
// forgets it as prune-decisions.ts decides. Dependents are deleted before their dependencies.

const GONE = { actuation: 'Succeeded', reconcile: 'Succeeded', dropped: true } as const;
const SKIPPED = { actuation: 'Skipped', reconcile: 'Skipped' } as const;
const FORGOTTEN = { action: 'Forget', dropped: true } as const;

/**
 * Calls `write`, which must send the object's UID and resourceVersion as preconditions. After a conflict the object is
 * read and decided again. If the decision has changed, it is left for the next sync.
 */
function writeIfUnchanged(
  context: SyncContext,
  node: ObjectNode,
  decide: (live: KubeObject) => PruneDecision,
  write: (live: KubeObject) => Promise<void>,
): Promise<void> {
  const { tracker } = context;
  return retryOnConflict(async (isRetry) => {
    const live = isRetry ? await readTrackedObject(context, tracker.getRow(node.key)) : node.object;
    if (!live) tracker.update(node.key, GONE);
    else if (decide(live).action === decide(node.object).action) await write(live);
    else tracker.update(node.key, { message: 'it changed while it was being pruned' });
  }).catch((error: unknown) => {
    if (!hasReason(error, 'NotFound')) throw error;
    tracker.update(node.key, GONE);
  });
}

/** Removes the set's annotations from an object, and drops it from the inventory. */
async function releaseObject(
  { api, set, tracker, options }: SyncContext,
  { key, ref }: ObjectNode,
  live: KubeObject,
  decision: PruneDecision,
): Promise<void> {
  const metadata = { ...toPreconditions(live), annotations: { [OWNER_ANNOTATION]: null, [ADOPTED_ANNOTATION]: null } };
  await api.patch(ref, 'merge', { metadata }, options);
  const actuation = set.mode === 'Sync' ? 'Skipped' : 'Succeeded';
  tracker.update(key, { action: 'Release', actuation, dropped: true, message: decision.message });
}

/** Deletes an object. It stays in the inventory until it is seen to be gone, since finalizers may keep it. */
async function deleteObject(context: SyncContext, { key, ref }: ObjectNode, live: KubeObject): Promise<void> {
  const { api, tracker, options } = context;
  const terminating = Boolean(live.metadata?.deletionTimestamp);
  if (!terminating) await api.delete(ref, { ...options, ...toPreconditions(live) });
  tracker.update(key, { actuation: 'Succeeded', ...getUidAndGeneration(live) });
  const remaining = terminating
    ? live
    : options.dryRun
      ? undefined
      : await readTrackedObject(context, tracker.getRow(key));
  if (!remaining || options.dryRun || remaining.metadata?.uid !== live.metadata?.uid) return tracker.update(key, GONE);
  const finalizers = remaining.metadata?.finalizers;
  tracker.update(key, {
    message: `it is still being deleted${finalizers ? `, with the finalizers ${JSON.stringify(finalizers)}` : ''}`,
  });
}

/**
 * Lists the UIDs that the set's other inventories still desire. This inventory is saved first, so that when two of them
 * give up an object at the same time, at least one sees that it is the last.
 */
async function listSharedUids(context: SyncContext): Promise<string[]> {
  if (!context.listShared) return [];
  await context.tracker.save();
  return context.listShared();
}

/** Prunes the tracked objects with these keys. Returns false, having written nothing, if one cannot be read. */
export async function prune(context: SyncContext, keys: string[]): Promise<boolean> {
  const { set, tracker } = context;
  const found: KubeObject[] = [];
  const foreign = new Map<string, ForeignObject[] | undefined>();
  async function read(key: string): Promise<void> {
    const row = tracker.getRow(key);
    if (row.unwritten) return tracker.update(key, { ...SKIPPED, ...FORGOTTEN, message: 'it was never applied' });
    const live = await readTrackedObject(context, row);
    if (!live) return tracker.update(key, GONE);
    found.push(live);
    if (!isContainer(live) || live.metadata?.deletionTimestamp) return;
    // The search for other sets' objects is costly, so it is made only when nothing else blocks the delete.
    if (decidePrune(set, new Set(), row, live).action === 'Delete') foreign.set(key, await context.findForeign?.(live));
  }
  await runConcurrently(context, keys, read, (key, error) => tracker.markFailed(key, error));
  if (keys.some((key) => tracker.getRow(key).reason)) return false;

  const leaving = new Set(keys);
  const staying = [...tracker.rows].filter(([key]) => !leaving.has(key)).map(([, { uid }]) => uid);
  const desiredUids = new Set([...staying, ...(found.length > 0 ? await listSharedUids(context) : [])]);
  const decideAlone = ({ key }: ObjectNode, live: KubeObject): PruneDecision =>
    decidePrune(set, desiredUids, tracker.getRow(key), live, foreign.get(key));
  const { stages } = planApplyOrder(found);
  const decisions = decidePrunes(stages.flat(), (node) => decideAlone(node, node.object));
  const getDecision = (node: ObjectNode): PruneDecision => decisions.get(node) as PruneDecision;
  const isDropped = ({ key }: ObjectNode): boolean => tracker.getRow(key).dropped === true;
  let hasWritten = false;

  async function writeEach(
    nodes: ObjectNode[],
    write: (node: ObjectNode, live: KubeObject) => Promise<void>,
  ): Promise<void> {
    if (nodes.length === 0) return;
    // The stored rows must say that their objects are being pruned before the first of them is.
    await (hasWritten ? tracker.checkpoint(nodes.length) : tracker.save());
    hasWritten = true;
    const writeOne = (node: ObjectNode): Promise<void> =>
      writeIfUnchanged(
        context,
        node,
        (live) => decideAlone(node, live),
        (live) => write(node, live),
      );
    await runConcurrently(context, nodes, writeOne, ({ key }, error) => tracker.markFailed(key, error));
  }

  // Releases go in apply order. A Namespace is thus released before the object that it was spared for, or a crash
  // between the two would leave it unprotected.
  for (const stage of stages) {
    const releasing = stage.filter((node) => getDecision(node).action === 'Release');
    await writeEach(releasing, (node, live) => releaseObject(context, node, live, getDecision(node)));
    if (!releasing.every(isDropped)) return true;
  }
  for (const [{ key }, { action, message, failsSync }] of decisions) {
    if (action === 'Forget') tracker.update(key, { ...SKIPPED, ...FORGOTTEN, message });
    if (action === 'Block') tracker.update(key, { ...SKIPPED, message, reason: failsSync ? 'Protected' : undefined });
  }

  const listDependents = indexDependents(stages.flat());
  const handled = new Set<ObjectNode>();
  // Only dependents from stages that were already handled can block a delete, so that a cycle among the live depends-on
  // annotations cannot block it for ever.
  const blocksDelete = (node: ObjectNode): boolean => handled.has(node) && !isDropped(node);
  for (const stage of stages.toReversed()) {
    const due = stage.filter(
      (node) => getDecision(node).action === 'Delete' && !listDependents(node).some(blocksDelete),
    );
    await writeEach(due, (node, live) => deleteObject(context, node, live));
    for (const node of stage) handled.add(node);
  }
  return true;
}
