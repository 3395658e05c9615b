import { isDeepStrictEqual } from 'node:util';
import type { ForeignObject } from '../../../guard/prune.ts';
import { formatGroupKind } from '../../../model/crds.ts';
import { definitionId } from '../../../model/definition.ts';
import { hasReason } from '../../../model/errors.ts';
import { type Inventory, rowToObjectRef } from '../../../model/inventory.ts';
import type { KubeObject, ObjectRef } from '../../../model/object.ts';
import type { SyncProgress } from '../../../model/sync-status.ts';
import { readLabels, resolveClusters } from '../../../store/registry.ts';
import { listTargetIds, readTargets, selectsCluster, type Target } from '../../../store/targets.ts';
import { readEachProgress, readProgress } from '../../../store/write-lock.ts';
import type { TargetSharing } from '../../../sync/api.ts';
import { renderSet, type SyncSetRun } from './content.ts';

// Content with `deploymentType: Local` goes to the management cluster once for each target. So several targets of a set
// can desire the same object there, and the last one to give it up prunes it. This file finds out what the other
// targets desire.

async function readOtherTargets({
  context: { db },
  cluster,
  definition,
}: SyncSetRun): Promise<Map<string, SyncProgress>> {
  const others = (await listTargetIds(db, [definitionId(definition)])).filter((target) => target.cluster !== cluster);
  const progresses = (await readEachProgress(db, others)) as (SyncProgress | undefined)[];
  return new Map(others.flatMap((it, index) => (progresses[index] ? [[it.cluster, progresses[index]] as const] : [])));
}

/**
 * Lists the UIDs that the set still desires for its other targets, or in `sibling`, which is this target's other
 * inventory.
 */
export async function listSharedUids(run: SyncSetRun, sibling: Inventory | undefined): Promise<string[]> {
  const others = [...(await readOtherTargets(run)).values()].flatMap(({ inventory, local }) => [inventory, local]);
  const rows = [sibling, ...others].flatMap((inventory) => inventory?.objects ?? []);
  return rows.flatMap(({ strategy, uid }) => (strategy === 'Apply' && uid ? uid : []));
}

/** Lists what the set keeps in the management cluster for its other targets. */
export async function listOthersLocalObjects(run: SyncSetRun): Promise<ForeignObject[]> {
  return [...(await readOtherTargets(run))].flatMap(([cluster, { local }]) => {
    const owner = `${definitionId(run.definition)} for ${cluster}`;
    return (local?.objects ?? []).filter(({ uid }) => uid).map((row) => ({ ...rowToObjectRef(row), owner }));
  });
}

/**
 * Whether another target is being removed from the set. A dry run has not stored its edit, so it works out from the
 * document whether the edit would drop that target.
 */
async function isLeaving(
  { context: { db }, definition, dryRun }: SyncSetRun,
  { cluster, desired }: Target,
): Promise<boolean> {
  if (desired.removing) return true;
  if (!dryRun || desired.named) return false;
  const [clusters, labels] = await Promise.all([
    resolveClusters(db, definition.clusters ?? []),
    readLabels(db, cluster),
  ]);
  return !selectsCluster({ clusters, clusterSelector: definition.clusterSelector, dropped: [] }, cluster, labels);
}

/** Renders the Local content of another target. It has none if it is leaving, has applied none, or cannot render it. */
async function renderForOtherTarget(run: SyncSetRun, cluster: string): Promise<readonly KubeObject[]> {
  const { context, definition } = run;
  const id = { definition: definitionId(definition), cluster };
  const [[target], progress] = await Promise.all([readTargets(context.db, [id]), readProgress(context.db, id)]);
  if (!target || !(progress as SyncProgress | undefined)?.local || (await isLeaving(run, target))) return [];
  const policyRefs = definition.writes.policyRefs?.filter(({ deploymentType }) => deploymentType);
  try {
    return (await renderSet({ ...run, cluster }, { type: 'SyncSet', policyRefs })).objectsOnOtherCluster ?? [];
  } catch (error) {
    if (hasReason(error, 'Invalid')) return [];
    throw error;
  }
}

/** `ref` has no namespace if its kind is cluster-scoped, whatever the manifests say. */
function findCopies(objects: readonly KubeObject[], ref: ObjectRef): KubeObject[] {
  return objects.filter(
    (object) =>
      object.metadata?.name === ref.name &&
      formatGroupKind(object) === formatGroupKind(ref) &&
      (!ref.namespace || object.metadata.namespace === ref.namespace),
  );
}

/**
 * Returns the hook that compares `own` with what another target renders now. What that target last wrote would not do,
 * since every edit differs from it.
 */
export function shareLocalObjects(run: SyncSetRun, own: readonly KubeObject[]): TargetSharing {
  const rendered = new Map<string, Promise<readonly KubeObject[]>>();
  return {
    target: run.cluster,
    async compare(other, ref) {
      const objects = rendered.get(other) ?? renderForOtherTarget(run, other);
      rendered.set(other, objects);
      const theirs = findCopies(await objects, ref);
      if (theirs.length === 0) return 'None';
      return isDeepStrictEqual(theirs, findCopies(own, ref)) ? 'Same' : 'Different';
    },
  };
}

/** Says in the message of a step or a failure that it is not about the target. */
export function markLocal<T extends { message?: string }>(subject: T): T {
  return { ...subject, message: ['in the management cluster', subject.message].filter(Boolean).join(': ') };
}
