import { listModules, listScripts, readsCluster, type SelectionSpec } from '../model/selection.ts';
import { NoVersionError, type Source } from '../model/source.ts';
import type { ClusterFacts } from './tasks.ts';

/** Returns what scripts see as `ms.cluster`. Throws if a cluster cannot be asked for its version. Files may have none. */
export async function readClusterFacts(
  source: Pick<Source, 'serverVersion'>,
  cluster: Omit<ClusterFacts, 'version'> = { labels: {} },
  signal?: AbortSignal,
): Promise<ClusterFacts> {
  try {
    return { ...cluster, version: await source.serverVersion(signal) };
  } catch (error) {
    if (error instanceof NoVersionError) return cluster;
    throw error;
  }
}

export const NO_LABELS_WARNING = "ms.cluster.labels is empty here, since only a worker reads the fleet's registry";

export function readsClusterLabels(spec: SelectionSpec): boolean {
  return (
    readsCluster(spec) && [...listScripts(spec), ...listModules(spec)].some(({ lua }) => lua.includes('cluster.labels'))
  );
}
