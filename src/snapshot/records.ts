import { mapConcurrently } from '../async/concurrency.ts';
import type { ClusterApi } from '../kube/clusters.ts';
import { parseClusterId } from '../model/cluster.ts';
import { definitionId } from '../model/definition.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import { type InventoryRow, rowToObjectRef } from '../model/inventory.ts';
import type { SyncProgress } from '../model/sync-status.ts';
import {
  type ImportOutcome,
  importAction,
  importCluster,
  importDefinition,
  matchAllSelectors,
  toDefinitionRecord,
} from '../store/import.ts';
import { importTarget, isUnfinishedAction } from '../store/import-target.ts';
import type { DefinitionRecord } from '../store/records.ts';
import type { SavedDefinition, SavedInventory, SavedTarget } from '../store/saved.ts';
import { getAnnotation, OWNER, RESTORED_FROM } from '../sync/annotations.ts';
import { getUidAndGeneration } from '../sync/journal.ts';
import type { Restoring } from './restoring.ts';
import { type Survey, slotOf } from './survey.ts';

const LANES = 16;

/** The cluster whose place the destination takes, if there is one. Throws Ambiguous rather than guess. */
export function originOf({ header, clusters }: Survey, destination: string): string | undefined {
  if (header.cluster !== undefined) return header.cluster;
  if (clusters.has(destination)) return destination;
  if (clusters.size < 2) return [...clusters.keys()][0];
  const advice = 'take it with --cluster, or restore it without';
  throw new MoonsieveError(
    'Ambiguous',
    `the snapshot does not say which of its ${clusters.size} clusters ${destination} replaces: ${advice}`,
  );
}

/** An object that a restore did not make is followed only to another cluster, and there only if the set owns it. */
async function followRow(api: ClusterApi, owner: string, moved: boolean, row: InventoryRow): Promise<InventoryRow> {
  const { uid, generation: _generation, resourceVersion: _version, ...rest } = row;
  const live = await api.get(rowToObjectRef(row)).catch((error: unknown) => {
    if (hasReason(error, 'KindNotServed', 'Forbidden')) return undefined;
    throw error;
  });
  const restored = live && uid !== undefined && getAnnotation(live, RESTORED_FROM) === uid;
  if (live && (restored || (moved && getAnnotation(live, OWNER) === owner)))
    return { ...rest, ...getUidAndGeneration(live) };
  return moved ? rest : row;
}

async function progressOf(saved: SavedInventory, api: ClusterApi | undefined, moved: boolean): Promise<SyncProgress> {
  const { definition, cluster: _cluster, ...progress } = saved;
  if (!api) return progress;
  // Which patches have run, and what is being waited for, are for the destination's own objects to say.
  const objects = await mapConcurrently(saved.inventory.objects, LANES, (row) =>
    followRow(api, definition, moved, row),
  );
  return { ...progress, inventory: { objects } };
}

/** One cluster's answer is not another's, so it is stale until the new one has given its own. What an Action did stays done. */
function movedTarget(target: SavedTarget, cluster: string, record: DefinitionRecord): SavedTarget {
  const { lastRun, result, removing } = target;
  const stands = record.writes === 'Action' || lastRun?.removed;
  return {
    ...target,
    cluster,
    // The document still names the old cluster, and submitting it again must not empty the new one.
    named: target.named ?? ((!removing && record.clusters.includes(cluster)) || undefined),
    lastRun: !lastRun || stands ? lastRun : { ...lastRun, current: false, answered: false },
    result: result && { ...result, cluster: parseClusterId(cluster) },
  };
}

/** Puts the records into the store. Those of `origin` become the destination's, unless it has its own. */
export async function restoreRecords(restoring: Restoring, origin: string | undefined): Promise<void> {
  const { file, survey, destination, onRestored, onWarning } = restoring;
  const rename = (cluster: string): string => (destination && cluster === origin ? destination.cluster : cluster);
  const renameAll = (clusters: string[]): string[] => [...new Set(clusters.map(rename))];
  let definition: DefinitionRecord | undefined;
  let inventory: SavedInventory | undefined;

  function restoreDefinition(saved: SavedDefinition): Promise<ImportOutcome> {
    const [clusters, dropped] = [renameAll(saved.clusters), renameAll(saved.dropped)];
    definition = toDefinitionRecord({
      ...saved,
      clusters,
      dropped,
      awaited: saved.awaited && renameAll(saved.awaited),
    });
    if (!saved.removed && saved.clusters.some((cluster) => rename(cluster) !== cluster)) {
      onWarning(`${definitionId(definition)} names ${origin}: edit its file before you submit it again`);
    }
    return importDefinition(restoring, definition);
  }

  async function restoreTarget(saved: SavedTarget, record: DefinitionRecord): Promise<ImportOutcome> {
    const cluster = rename(saved.cluster);
    const moved = cluster !== saved.cluster;
    const api = saved.cluster === origin ? destination?.api : undefined;
    const own = inventory?.definition === saved.definition && inventory.cluster === saved.cluster;
    const progress = inventory && own ? await progressOf(inventory, api, moved) : undefined;
    const target = { record, target: moved ? movedTarget(saved, cluster, record) : saved, progress };
    const outcome = await importTarget(restoring, target);
    if (outcome === 'Created' && isUnfinishedAction(target)) {
      onWarning(`${saved.definition} had not finished on ${saved.cluster}, and runs only if it is submitted again`);
    }
    return outcome;
  }

  for (const span of survey.records) {
    for (const record of file.read('gardener', span)) {
      if (record.type === 'inventory') {
        inventory = record.data;
      } else if (record.type === 'definition') {
        const outcome = await restoreDefinition(record.data);
        onRestored({ what: record.type, name: definitionId(definition as DefinitionRecord), outcome });
      } else {
        const cluster = rename(record.data.cluster);
        const name = record.type === 'cluster' ? cluster : `${record.data.definition} on ${cluster}`;
        const moved = cluster !== record.data.cluster;
        // The old cluster may become a target again, and the Action has run there.
        if (moved && record.type === 'action') await importAction(restoring, record.data);
        if (moved && survey.clusters.get(cluster)?.has(slotOf(record))) {
          onRestored({ what: record.type, name, outcome: 'Skipped', message: `${cluster} has its own` });
          continue;
        }
        const outcome = await (record.type === 'result'
          ? restoreTarget(record.data, definition as DefinitionRecord)
          : record.type === 'action'
            ? importAction(restoring, { ...record.data, cluster })
            : importCluster(restoring, { ...record.data, cluster }));
        const message = outcome === 'Skipped' ? 'its definition has since been edited or removed' : undefined;
        onRestored({ what: record.type, name, outcome, message });
      }
    }
  }
  if (!restoring.dryRun) await matchAllSelectors(restoring.db);
}
