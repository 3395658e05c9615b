import { findLocalBoundary, guardLocalContent } from '../../../guard/local-content.ts';
import type { ClusterApi } from '../../../kube/clusters.ts';
import { parseClusterId } from '../../../model/cluster.ts';
import type { Inventory } from '../../../model/inventory.ts';
import type { SyncProgress } from '../../../model/sync-status.ts';
import type { DesiredSet, SyncHooks, SyncResult } from '../../../sync/api.ts';
import { planSet, sync } from '../../../sync/sync.ts';
import type { RenderedSet, SyncSetRun } from './content.ts';
import { findForeignObjects, listTracked } from './foreign-objects.ts';
import { createHealthHook } from './health-scripts.ts';
import { listOthersLocalObjects, listSharedUids, markLocal, shareLocalObjects } from './local-content.ts';

// A set can write to two clusters: the target, and for content with `deploymentType: Local` the management cluster.
// Each of these two parts has its own inventory. This file calls `sync` for each, in the right order.

export const tracksObjects = (inventory: Inventory | undefined): boolean => Boolean(inventory?.objects.length);

/** Syncs one part, and keeps `progress` up to date with it. */
async function syncPart(
  run: SyncSetRun,
  api: ClusterApi,
  set: DesiredSet,
  progress: SyncProgress,
  part: 'inventory' | 'local',
  hooks: Pick<SyncHooks, 'sharing' | 'syncOtherCluster'> = {},
): Promise<SyncResult> {
  const isLocal = part === 'local';
  const listShared = (): Promise<string[]> => listSharedUids(run, isLocal ? progress.inventory : progress.local);
  const result = await sync(api, set, progress[part] ?? { objects: [] }, {
    ...hooks,
    save: (inventory) => run.save({ ...progress, [part]: inventory }),
    confirm: run.confirm,
    health: createHealthHook(run, api),
    findForeign: async (container) =>
      findForeignObjects(run, api, container, await (isLocal ? listOthersLocalObjects(run) : listTracked(run))),
    listShared: isLocal || progress.local ? listShared : undefined,
    now: () => run.context.db.now(),
    dryRun: run.dryRun,
    signal: run.context.signal,
  });
  progress[part] = result.planned ?? result.inventory;
  return result;
}

/**
 * Combines the results of the two parts. The target's state counts unless it is Done. The steps are in the order in
 * which they were taken.
 */
function combineResults(local: SyncResult, remote: SyncResult | undefined): SyncResult {
  const steps = local.steps.map(markLocal);
  const firstPrune = steps.findIndex(({ action }) => ['Delete', 'Release', 'Forget'].includes(action));
  const decisive =
    remote && remote.state !== 'Done' ? remote : { ...local, failure: local.failure && markLocal(local.failure) };
  return {
    ...decisive,
    steps: steps.toSpliced(firstPrune < 0 ? steps.length : firstPrune, 0, ...(remote?.steps ?? [])),
  };
}

/**
 * Checks both parts before it writes either. As in Sveltos, Local content is applied first. It is pruned last, when the
 * target's part has succeeded and has taken up any object that moved to it.
 */
export async function syncParts(
  run: SyncSetRun,
  set: DesiredSet & RenderedSet,
  progress: SyncProgress,
): Promise<SyncResult> {
  const { context, cluster, definition } = run;
  const { objects, objectsOnOtherCluster: localObjects = [] } = set;
  const target = context.clusters.connect(parseClusterId(cluster), definition.impersonate);
  const syncTarget = (): Promise<SyncResult> => syncPart(run, target, set, progress, 'inventory');
  if (localObjects.length === 0 && !tracksObjects(progress.local)) return syncTarget();

  guardLocalContent(definition, localObjects);
  const checked = await planSet(target, set, progress.inventory, context.signal);
  if ('state' in checked) return checked;

  const management = await context.clusters.connectToManagement(definition.impersonate);
  const confined = findLocalBoundary(definition) !== undefined;
  const localSet: DesiredSet = { ...set, objects: localObjects, objectsOnOtherCluster: objects, patches: [], confined };
  let remote: SyncResult | undefined;
  const local = await syncPart(run, management, localSet, progress, 'local', {
    sharing: set.variesByTarget ? shareLocalObjects(run, localObjects) : undefined,
    async syncOtherCluster(inventory) {
      progress.local = inventory;
      remote = await syncTarget();
      return remote.state;
    },
  });
  return combineResults(local, remote);
}
