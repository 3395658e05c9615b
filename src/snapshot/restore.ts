import type { Clusters } from '../kube/clusters.ts';
import { parseClusterId } from '../model/cluster.ts';
import { Connection, type RedisSettings } from '../store/connection.ts';
import { openDatabase } from '../store/database.ts';
import { resolveClusters } from '../store/registry.ts';
import { restoreExtensions } from './extension-state.ts';
import type { RestoreContext } from './restore-context.ts';
import { restoreObjects } from './restore-objects.ts';
import { findReplacedCluster, restoreRecords } from './restore-records.ts';

interface RestoreOptions extends Omit<RestoreContext, 'db' | 'destination'> {
  store: RedisSettings;
  clusters: Clusters;
  /** This names the cluster to restore the objects to. Without it, only the records are restored. */
  cluster?: string;
}

/**
 * Restores a file that `verifySnapshot` has checked. It keeps no state of its own, so after a failure it is simply run
 * again. The records come last, so that a running worker finds a SyncSet only once its objects exist and are in its
 * inventory.
 */
export async function restoreSnapshot({ store, clusters, cluster: name, ...options }: RestoreOptions): Promise<void> {
  const connection = new Connection(store);
  try {
    const db = openDatabase(connection);
    const [cluster] = await resolveClusters(db, name === undefined ? [] : [name]);
    const destination = cluster === undefined ? undefined : { cluster, api: clusters.connect(parseClusterId(cluster)) };
    const origin = destination && findReplacedCluster(options.index, destination.cluster);
    // Nothing is written to Redis or to the cluster unless both of them answer.
    await Promise.all([db.read(), destination?.api.serverVersion()]);
    const context: RestoreContext = { ...options, db, destination };
    if (destination) {
      await restoreObjects(context, destination.api);
      await restoreExtensions(context, destination.api);
    }
    await restoreRecords(context, origin);
  } finally {
    connection.close();
  }
}
