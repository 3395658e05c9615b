import { definitionId } from '../../model/definition.ts';
import type { ForeignObject } from '../../model/guard/prune.ts';
import { type Inventory, refOfRow } from '../../model/inventory.ts';
import type { SyncProgress } from '../../model/sync-status.ts';
import { readObserved } from '../../store/observed.ts';
import { targetIdsOf } from '../../store/targets.ts';
import type { WriteRun } from './writer.ts';

// Content with `deploymentType: Local` goes to the management cluster once for each target. So several targets of a set
// can want the same object there, and the last one to let go of it prunes it.

async function readOtherTargets({
  context: { db },
  cluster,
  definition,
}: WriteRun): Promise<Map<string, SyncProgress>> {
  const others = (await targetIdsOf(db, [definitionId(definition)])).filter((target) => target.cluster !== cluster);
  const targets = await readObserved(db, others);
  return new Map(targets.flatMap((it) => (it.progress ? [[it.cluster, it.progress as SyncProgress] as const] : [])));
}

/** Lists the UIDs that the set still wants for its other targets, or in `sibling`, this target's other inventory. */
export async function listSharedUids(run: WriteRun, sibling: Inventory | undefined): Promise<string[]> {
  const others = [...(await readOtherTargets(run)).values()].flatMap(({ inventory, local }) => [inventory, local]);
  const rows = [sibling, ...others].flatMap((inventory) => inventory?.objects ?? []);
  return rows.flatMap(({ strategy, uid }) => (strategy === 'Apply' && uid ? uid : []));
}

/** Lists what the set keeps in the management cluster for its other targets. */
export async function listOthersLocalObjects(run: WriteRun): Promise<ForeignObject[]> {
  return [...(await readOtherTargets(run))].flatMap(([cluster, { local }]) => {
    const owner = `${definitionId(run.definition)} for ${cluster}`;
    return (local?.objects ?? []).filter(({ uid }) => uid).map((row) => ({ ...refOfRow(row), owner }));
  });
}

/** Says in the message of a step or a failure that it is not about the target. */
export function markLocal<T extends { message?: string }>(subject: T): T {
  return { ...subject, message: ['in the management cluster', subject.message].filter(Boolean).join(': ') };
}
