import { formatClusterId } from '../../model/cluster.ts';
import { hasReason } from '../../model/errors.ts';
import type { FeedPosition } from '../../model/receivers.ts';
import type { Database } from '../../store/database.ts';
import { findPosition, readEvents } from '../../store/feed.ts';
import { claimDueReports, listReportedClusters, readRequests } from '../../store/policy-reports.ts';
import { readClusterPools } from '../../store/registry.ts';

// This file finds the clusters that need a `report` job, so that runs and clients need not know that reports exist. The
// change feed and the requests of clients only make a job come sooner: each job also sets a time for the next.

/** A worker that is further behind the feed than this goes to its end. */
const MAX_FEED_READS = 10;

/** Returns a function that gives the clusters which have had an event since it was last called. */
function followFeed(db: Database): () => Promise<Set<string>> {
  let position: FeedPosition | undefined;
  return async () => {
    const clusters = new Set<string>();
    try {
      for (let reads = 0; position && reads < MAX_FEED_READS; reads++) {
        const before: FeedPosition = position;
        for (const { cursor, cluster } of await readEvents(db, before)) {
          clusters.add(formatClusterId(cluster));
          position = { cursor };
        }
        if (position === before) return clusters;
      }
    } catch (error) {
      if (!hasReason(error, 'CursorExpired', 'UnsupportedFormat')) throw error;
    }
    position = await findPosition(db);
    return clusters;
  };
}

/** Returns a function that enqueues a job for each cluster of the pool that needs one. At its first call, all of them do. */
export function createReportTrigger(
  db: Database,
  pool: string,
  enqueue: (poolsByCluster: ReadonlyMap<string, string>) => Promise<void>,
): () => Promise<void> {
  const readChangedClusters = followFeed(db);
  let seen: Map<string, number> | undefined;
  return async () => {
    const [changed, requests, due] = await Promise.all([
      readChangedClusters(),
      readRequests(db),
      claimDueReports(db, pool),
    ]);
    const touched = [...requests.keys()].filter((it) => changed.has(it) || requests.get(it) !== seen?.get(it));
    // A cluster leaves the requests once its removed targets are forgotten, but may still have their reports.
    const pools = await readClusterPools(db, seen ? touched : [...touched, ...(await listReportedClusters(db))]);
    const own = [...pools.keys()].filter((cluster) => pools.get(cluster) === pool);
    await enqueue(new Map([...due, ...own].map((cluster) => [cluster, pool])));
    seen = requests;
  };
}
