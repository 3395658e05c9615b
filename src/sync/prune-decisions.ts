import { checkPrune, type ForeignObject } from '../guard/prune.ts';
import type { InventoryRow } from '../model/inventory.ts';
import { describeObject, type KubeObject } from '../model/object.ts';
import {
  ADOPTED_ANNOTATION,
  getAnnotation,
  hasKeepAnnotation,
  OWNER_ANNOTATION,
  RESTORED_FROM_ANNOTATION,
} from './annotations.ts';
import type { DesiredSet } from './api.ts';
import type { ObjectNode } from './order.ts';

// This file decides what happens to each tracked object that is no longer in its set. It makes no requests: prune.ts
// carries the decisions out.

/** What to do with a tracked object that has left the set. */
export interface PruneDecision {
  /**
   * `Block` leaves the object on the cluster and in the inventory. `Release` removes the set's annotations from it.
   * `Forget` drops it from the inventory without touching it.
   */
  action: 'Delete' | 'Block' | 'Release' | 'Forget';
  message?: string;
  /** The object stays, so its dependencies must stay too. Deleting its Namespace, for example, would delete it. */
  keepsDependencies?: boolean;
  /** The blocked prune makes the whole sync fail. */
  failsSync?: boolean;
}

/**
 * Decides what to do with one live object, without regard to its dependents. `desiredUids` has the UID of every object
 * that is still desired. `foreign` lists the objects of other sets that would be deleted along with this one.
 */
export function decidePrune(
  set: DesiredSet,
  desiredUids: ReadonlySet<string | undefined>,
  row: InventoryRow,
  live: KubeObject,
  foreign?: readonly ForeignObject[],
): PruneDecision {
  const [owner, uid] = [getAnnotation(live, OWNER_ANNOTATION), live.metadata?.uid];
  if (desiredUids.has(uid))
    return { action: 'Forget', message: 'it is still in the set, under another API group or for another cluster' };
  if (owner && owner !== set.owner) {
    return { action: 'Forget', message: `it belongs to ${JSON.stringify(owner)}`, keepsDependencies: true };
  }
  if (row.uid !== undefined && row.uid !== uid && row.uid !== getAnnotation(live, RESTORED_FROM_ANNOTATION)) {
    return { action: 'Forget', message: 'someone has replaced it' };
  }
  if (!owner) return { action: 'Forget', message: `it has no ${OWNER_ANNOTATION} annotation` };
  if (set.mode === 'Upsert') return { action: 'Release', message: 'Upsert never deletes' };
  if (hasKeepAnnotation(live))
    return { action: 'Release', message: 'an annotation says to keep it', keepsDependencies: true };
  if (getAnnotation(live, ADOPTED_ANNOTATION) !== undefined)
    return { action: 'Release', message: 'the set did not create it' };
  const blocked = !live.metadata?.deletionTimestamp && checkPrune(set, live, foreign);
  return blocked ? { action: 'Block', ...blocked } : { action: 'Delete' };
}

/**
 * Decides for each of `nodes`, which must be in apply order. It starts from `decideAlone`, and then spares the
 * dependencies of every object that stays on the cluster.
 */
export function decidePrunes(
  nodes: readonly ObjectNode[],
  decideAlone: (node: ObjectNode) => PruneDecision,
): Map<ObjectNode, PruneDecision> {
  const decisions = new Map(nodes.map((node) => [node, decideAlone(node)]));
  for (const node of nodes.toReversed()) {
    const { action, keepsDependencies } = decisions.get(node) as PruneDecision;
    const message = `${describeObject(node.ref)} stays, and needs it`;
    for (const dependency of node.dependencies) {
      const other = decisions.get(dependency) as PruneDecision;
      // The object that stays is about to leave the inventory, so merely blocking the prune of its dependency would
      // protect that only until the next sync.
      if (keepsDependencies && other.action !== 'Forget')
        decisions.set(dependency, { action: 'Release', message, keepsDependencies });
      else if (action === 'Block' && other.action === 'Delete') decisions.set(dependency, { action: 'Block', message });
    }
  }
  return decisions;
}
