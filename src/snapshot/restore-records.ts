import { mapConcurrently } from '../async/concurrency.ts';
import { getKind } from '../kinds/registry.ts';
import type { ClusterApi } from '../kube/clusters.ts';
import { parseClusterId } from '../model/cluster.ts';
import { definitionId } from '../model/definition.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import { coversCluster } from '../model/exception.ts';
import { type InventoryRow, rowToObjectRef } from '../model/inventory.ts';
import type { SyncProgress } from '../model/sync-status.ts';
import {
  type ImportOutcome,
  importAction,
  importCluster,
  importDefinition,
  importHistory,
  matchAllSelectors,
  toDefinitionRecord,
} from '../store/import.ts';
import { importTarget, isUnfinishedAction } from '../store/import-target.ts';
import type { DefinitionRecord } from '../store/records.ts';
import type { SavedDefinition, SavedInventory, SavedTarget } from '../store/saved.ts';
import { getAnnotation, OWNER_ANNOTATION, RESTORED_FROM_ANNOTATION } from '../sync/annotations.ts';
import { getUidAndGeneration } from '../sync/inventory-tracker.ts';
import type { RestoreContext } from './restore-context.ts';
import { type SnapshotIndex, toRecordKey } from './verify.ts';

// This step of a restore puts the fleet's records back into Redis: clusters, definitions, results, inventories, and the
// records that Actions have run. With `--cluster`, the records of the old cluster become those of the new one.

const REQUESTS_AT_ONCE = 16;

/** Returns the snapshot's cluster that the destination replaces, if there is one. Throws Ambiguous rather than guess. */
export function findReplacedCluster({ header, clusters }: SnapshotIndex, destination: string): string | undefined {
  if (header.cluster !== undefined) return header.cluster;
  if (clusters.has(destination)) return destination;
  if (clusters.size < 2) return [...clusters.keys()][0];
  const advice = 'take it with --cluster, or restore it without';
  throw new MoonsieveError(
    'Ambiguous',
    `the snapshot does not say which of its ${clusters.size} clusters ${destination} replaces: ${advice}`,
  );
}

/**
 * Points an inventory row at the live object's uid, if a restore created that object from the one in the row. On a new
 * cluster (`moved`), it is enough that the set owns the live object, and any other row loses its uid.
 */
async function relinkInventoryRow(
  api: ClusterApi,
  owner: string,
  moved: boolean,
  row: InventoryRow,
): Promise<InventoryRow> {
  const { uid, generation: _generation, resourceVersion: _version, ...rest } = row;
  const live = await api.get(rowToObjectRef(row)).catch((error: unknown) => {
    if (hasReason(error, 'KindNotServed', 'Forbidden')) return undefined;
    throw error;
  });
  const restored = live && uid !== undefined && getAnnotation(live, RESTORED_FROM_ANNOTATION) === uid;
  if (live && (restored || (moved && getAnnotation(live, OWNER_ANNOTATION) === owner)))
    return { ...rest, ...getUidAndGeneration(live) };
  return moved ? rest : row;
}

async function restoreProgress(
  saved: SavedInventory,
  api: ClusterApi | undefined,
  moved: boolean,
): Promise<SyncProgress> {
  const { definition, cluster: _cluster, ...progress } = saved;
  if (!api) return progress;
  // The inventory keeps only its rows. Which patches have run, and what is awaited, was true only of the old objects.
  const objects = await mapConcurrently(saved.inventory.objects, REQUESTS_AT_ONCE, (row) =>
    relinkInventoryRow(api, definition, moved, row),
  );
  return { ...progress, inventory: { objects } };
}

/**
 * Returns a target as it is on the new cluster. The old cluster's answer is stale there until a worker has run it again,
 * but a definition that runs only once, as an Action does, stays done.
 */
function moveTarget(target: SavedTarget, cluster: string, record: DefinitionRecord): SavedTarget {
  const { lastRun, result, removing } = target;
  const staysCurrent = getKind(record).runOnce !== undefined || lastRun?.removed;
  return {
    ...target,
    cluster,
    // The document still names the old cluster, and submitting it again must not empty the new one.
    named: target.named ?? ((!removing && record.clusters.includes(cluster)) || undefined),
    lastRun: !lastRun || staysCurrent ? lastRun : { ...lastRun, current: false, answered: false },
    result: result && { ...result, cluster: parseClusterId(cluster) },
  };
}

/** Puts the records into the store. Those of the cluster `origin` become the destination's, unless it has its own. */
export async function restoreRecords(context: RestoreContext, origin: string | undefined): Promise<void> {
  const { reader, index, destination, onRestored, onWarning } = context;
  const rename = (cluster: string): string => (destination && cluster === origin ? destination.cluster : cluster);
  const renameAll = (clusters: string[]): string[] => [...new Set(clusters.map(rename))];
  let definition: DefinitionRecord | undefined;
  let isDefinitionKept = false;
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
    const { exception } = definition;
    if (exception && origin && coversCluster(exception, origin) && !coversCluster(exception, rename(origin))) {
      onWarning(
        `${definitionId(definition)} applies on ${origin}, and not on ${rename(origin)}: edit its spec.clusters`,
      );
    }
    return importDefinition(context, definition);
  }

  async function restoreTarget(saved: SavedTarget, record: DefinitionRecord): Promise<ImportOutcome> {
    const cluster = rename(saved.cluster);
    const moved = cluster !== saved.cluster;
    const api = saved.cluster === origin ? destination?.api : undefined;
    const own = inventory?.definition === saved.definition && inventory.cluster === saved.cluster;
    const progress = inventory && own ? await restoreProgress(inventory, api, moved) : undefined;
    const target = { record, target: moved ? moveTarget(saved, cluster, record) : saved, progress, isDefinitionKept };
    const outcome = await importTarget(context, target);
    if (outcome === 'Created' && isUnfinishedAction(target)) {
      onWarning(`${saved.definition} had not finished on ${saved.cluster}, and runs only if it is submitted again`);
    }
    if (outcome === 'Skipped' && record.schedule && isDefinitionKept) {
      onWarning(`${saved.definition} is not put back on ${cluster}: to have it write there, submit it again`);
    }
    if (outcome === 'Created' && record.schedule && !record.schedule.suspend && !saved.removing) {
      onWarning(`${saved.definition} runs on ${cluster} again from its next due time, and its objects wait anew`);
    }
    return outcome;
  }

  for (const span of index.records) {
    for (const record of reader.read('gardener', span)) {
      if (record.type === 'inventory') {
        inventory = record.data;
      } else if (record.type === 'definition') {
        const outcome = await restoreDefinition(record.data);
        isDefinitionKept = outcome === 'Kept';
        onRestored({ what: record.type, name: definitionId(definition as DefinitionRecord), outcome });
      } else {
        const cluster = rename(record.data.cluster);
        const name = record.type === 'cluster' ? cluster : `${record.data.definition} on ${cluster}`;
        const moved = cluster !== record.data.cluster;
        // Past runs stay with the cluster on which they were made.
        if (record.type === 'history' || (record.type === 'action' && record.data.scheduled)) {
          const outcome = await (record.type === 'history'
            ? importHistory(context, record.data)
            : importAction(context, record.data));
          onRestored({ what: record.type, name: `${record.data.definition} on ${record.data.cluster}`, outcome });
          continue;
        }
        // The record is kept for the old cluster too, since the Action has run there and it may become a target again.
        if (moved && record.type === 'action') await importAction(context, record.data);
        if (moved && index.clusters.get(cluster)?.has(toRecordKey(record))) {
          onRestored({ what: record.type, name, outcome: 'Skipped', message: `${cluster} has its own` });
          continue;
        }
        const outcome = await (record.type === 'result'
          ? restoreTarget(record.data, definition as DefinitionRecord)
          : record.type === 'action'
            ? importAction(context, { ...record.data, cluster })
            : importCluster(context, { ...record.data, cluster }));
        const message = outcome === 'Skipped' ? 'its definition has since been edited or removed' : undefined;
        onRestored({ what: record.type, name, outcome, message });
      }
    }
  }
  if (!context.dryRun) await matchAllSelectors(context.db);
}
