import { checkPrune, type ForeignObject } from '../guard/prune.ts';
import type { InventoryRow } from '../model/inventory.ts';
import { describeObject, type KubeObject } from '../model/object.ts';
import { ADOPTED, getAnnotation, isKept, OWNER, RESTORED_FROM } from './annotations.ts';
import type { Node } from './order.ts';
import type { DesiredSet } from './set.ts';

/** What becomes of a tracked object that has left the set. One that is held stays in the inventory. */
export interface Fate {
  action: 'Delete' | 'Hold' | 'Release' | 'Forget';
  message?: string;
  /** Deleting what it needs would take it along, so that stays as well. */
  shields?: boolean;
  /** Holding it fails the sync. */
  refused?: boolean;
}

/** Decides the fate of one live object. `applied` has the UID of every wanted object, and `foreign` what it contains of other sets. */
export function fateOf(
  set: DesiredSet,
  applied: ReadonlySet<string | undefined>,
  row: InventoryRow,
  live: KubeObject,
  foreign?: readonly ForeignObject[],
): Fate {
  const [owner, uid] = [getAnnotation(live, OWNER), live.metadata?.uid];
  if (applied.has(uid))
    return { action: 'Forget', message: 'it is still in the set, under another API group or for another cluster' };
  if (owner && owner !== set.owner) {
    return { action: 'Forget', message: `it belongs to ${JSON.stringify(owner)}`, shields: true };
  }
  if (row.uid !== undefined && row.uid !== uid && row.uid !== getAnnotation(live, RESTORED_FROM)) {
    return { action: 'Forget', message: 'someone has replaced it' };
  }
  if (!owner) return { action: 'Forget', message: `it has no ${OWNER} annotation` };
  if (set.mode === 'Upsert') return { action: 'Release', message: 'Upsert never deletes' };
  if (isKept(live)) return { action: 'Release', message: 'an annotation says to keep it', shields: true };
  if (getAnnotation(live, ADOPTED) !== undefined) return { action: 'Release', message: 'the set did not create it' };
  const held = !live.metadata?.deletionTimestamp && checkPrune(set, live, foreign);
  return held ? { action: 'Hold', ...held } : { action: 'Delete' };
}

/** The fates of `nodes`, which are in the order of application, once those that stay have saved what they need. */
export function fatesOf(nodes: readonly Node[], own: (node: Node) => Fate): Map<Node, Fate> {
  const fates = new Map(nodes.map((node) => [node, own(node)]));
  for (const node of nodes.toReversed()) {
    const { action, shields } = fates.get(node) as Fate;
    const message = `${describeObject(node.ref)} stays, and needs it`;
    for (const needed of node.needs) {
      const other = fates.get(needed) as Fate;
      // The object that stays is about to be forgotten, so merely holding this one would protect it for one pass.
      if (shields && other.action !== 'Forget') fates.set(needed, { action: 'Release', message, shields });
      else if (action === 'Hold' && other.action === 'Delete') fates.set(needed, { action: 'Hold', message });
    }
  }
  return fates;
}
