import type { InventoryRow } from '../model/inventory.ts';
import { describeObject, type KubeObject, refOf } from '../model/object.ts';
import { ADOPTED, annotationOf, isKept, OWNER, RESTORED_FROM } from './annotations.ts';
import { definedKinds, groupKindOf, isCrd } from './crds.ts';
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

/** Decides the fate of one live object. `applied` has the UID of every wanted object. */
export function fateOf(
  set: DesiredSet,
  applied: ReadonlySet<string | undefined>,
  row: InventoryRow,
  live: KubeObject,
): Fate {
  const [owner, uid] = [annotationOf(live, OWNER), live.metadata?.uid];
  if (applied.has(uid)) return { action: 'Forget', message: 'it is still in the set, under another API group' };
  if (owner && owner !== set.owner) {
    return { action: 'Forget', message: `it belongs to ${JSON.stringify(owner)}`, shields: true };
  }
  if (row.uid !== undefined && row.uid !== uid && row.uid !== annotationOf(live, RESTORED_FROM)) {
    return { action: 'Forget', message: 'someone has replaced it' };
  }
  if (!owner) return { action: 'Forget', message: `it has no ${OWNER} annotation` };
  if (set.mode === 'Upsert') return { action: 'Release', message: 'Upsert never deletes' };
  if (isKept(live)) return { action: 'Release', message: 'an annotation says to keep it', shields: true };
  if (annotationOf(live, ADOPTED) !== undefined) return { action: 'Release', message: 'the set did not create it' };
  return live.metadata?.deletionTimestamp ? { action: 'Delete' } : guard(set, live);
}

function guard({ objects, prune, removing }: DesiredSet, live: KubeObject): Fate {
  const [groupKind, { name }] = [groupKindOf(live), refOf(live)];
  if (objects.length === 0 && !removing && !prune?.empty) {
    return {
      action: 'Hold',
      message: 'the set is empty: remove the set, or list EmptySet in allowPrune',
      refused: true,
    };
  }
  if (!isCrd(live) && groupKind !== 'Namespace' && groupKind !== 'PersistentVolumeClaim') return { action: 'Delete' };
  const defined = definedKinds([live]);
  const held = objects.find(
    (object) => (groupKind === 'Namespace' && object.metadata?.namespace === name) || defined.has(groupKindOf(object)),
  );
  if (held)
    return { action: 'Hold', message: `${describeObject(refOf(held))} is still in the set, and would go with it` };
  if (prune?.kinds?.some((kind) => kind === live.kind)) return { action: 'Delete' };
  return {
    action: 'Hold',
    message: `a ${live.kind} is pruned only if the set lists that kind in allowPrune`,
    refused: removing,
  };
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
