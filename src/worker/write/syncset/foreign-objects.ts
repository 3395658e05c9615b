import { mapConcurrently } from '../../../async/concurrency.ts';
import { parsePageItems } from '../../../engine/page-items.ts';
import { type ForeignObject, isDeletedWith } from '../../../guard/prune.ts';
import type { ClusterApi } from '../../../kube/clusters.ts';
import type { ApiResource } from '../../../kube/discovery.ts';
import { isCrd } from '../../../model/crds.ts';
import { definitionId } from '../../../model/definition.ts';
import { hasReason } from '../../../model/errors.ts';
import { rowToObjectRef } from '../../../model/inventory.ts';
import { type KubeObject, objectKey, sortByObject, splitApiVersion, toObjectRef } from '../../../model/object.ts';
import type { SyncProgress } from '../../../model/sync-status.ts';
import { readClusterTargets } from '../../../store/targets.ts';
import { readEachProgress } from '../../../store/write-lock.ts';
import { getAnnotation, OWNER_ANNOTATION } from '../../../sync/annotations.ts';
import type { WriteRun } from '../writer.ts';

// Before a set prunes a Namespace or a CRD, this file looks for objects of other sets that would be deleted with it.

const LISTS_AT_ONCE = 8;

/** Lists what the inventories in Redis track on the run's cluster. */
export async function listTracked({ context: { db }, cluster }: WriteRun): Promise<ForeignObject[]> {
  const targets = await readClusterTargets(db, cluster);
  const progresses = await readEachProgress(db, targets);
  return targets.flatMap(({ definition: owner }, index) => {
    // The progress of another kind need not have an inventory.
    const rows = (progresses[index] as Partial<SyncProgress> | undefined)?.inventory?.objects ?? [];
    return rows.filter(({ uid }) => uid !== undefined).map((row) => ({ ...rowToObjectRef(row), owner }));
  });
}

/** Lists the objects of one kind that have an owner annotation. A kind that the worker may not list gives none. */
async function listAnnotated(
  api: ClusterApi,
  { apiVersion, kind }: ApiResource,
  namespace: string | undefined,
  signal: AbortSignal,
): Promise<ForeignObject[]> {
  const found: ForeignObject[] = [];
  try {
    for await (const page of api.list(
      { ...splitApiVersion(apiVersion), kind, namespace, metadataOnly: true },
      signal,
    )) {
      for (const object of parsePageItems(page)) {
        const owner = getAnnotation(object, OWNER_ANNOTATION);
        if (owner && !object.metadata?.deletionTimestamp) found.push({ ...toObjectRef(object), owner });
      }
    }
  } catch (error) {
    if (!hasReason(error, 'Forbidden', 'KindNotServed')) throw error;
  }
  return found;
}

/**
 * Lists the objects of other sets that deleting a Namespace or a CRD would delete too. Those that are `tracked` in Redis need
 * no rights on the cluster. The owner annotations also show the sets of other fleets and tools, in the kinds that the
 * worker may list.
 */
export async function findForeignObjects(
  run: WriteRun,
  api: ClusterApi,
  container: KubeObject,
  tracked: readonly ForeignObject[],
): Promise<ForeignObject[]> {
  const { signal } = run.context;
  const isContained = isDeletedWith(container);
  const namespace = isCrd(container) ? undefined : container.metadata?.name;
  const resources = (await api.listResources(signal)).filter((resource) =>
    isContained({ ...resource, namespace: resource.namespaced ? namespace : undefined, name: '' }),
  );
  const annotated = await mapConcurrently(resources, LISTS_AT_ONCE, (it) => listAnnotated(api, it, namespace, signal));
  const own = definitionId(run.definition);
  const foreign = [...tracked, ...annotated.flat()].filter((it) => it.owner !== own && isContained(it));
  return sortByObject(new Map(foreign.map((object) => [objectKey(object), object])).values());
}
