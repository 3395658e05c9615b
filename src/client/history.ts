import { MoonsieveError } from '../model/errors.ts';
import type { HistoryEntry } from '../model/history.ts';
import { findAction, listRecordedClusters } from '../store/actions.ts';
import type { Database } from '../store/database.ts';
import { readHistory } from '../store/history.ts';
import { matchesCluster } from '../store/inspection.ts';
import { resolveClusters } from '../store/registry.ts';
import { listTargetIds } from '../store/targets.ts';

/** Throws NotFound for an unknown Action, and UnknownCluster for a cluster that it has nothing to do with. */
export async function readActionHistory(
  db: Database,
  name: string,
  { clusters, limit }: { clusters?: readonly string[]; limit?: number },
): Promise<HistoryEntry[]> {
  const id = await findAction(db, name);
  if (!id) throw new MoonsieveError('NotFound', `no Action is called ${name}, and none of that name has a history`);
  const recorded = await listRecordedClusters(db, id);
  if (!clusters) return readHistory(db, id, recorded, limit);
  const known = [...recorded, ...(await listTargetIds(db, [id])).map(({ cluster }) => cluster)];
  const patterns = await resolveClusters(db, clusters);
  const unknown = patterns.find((pattern) => !known.some((cluster) => matchesCluster(pattern, cluster)));
  if (unknown) throw new MoonsieveError('UnknownCluster', `${id} does not run on ${unknown}, and has no history there`);
  const wanted = recorded.filter((cluster) => patterns.some((pattern) => matchesCluster(pattern, cluster)));
  return readHistory(db, id, wanted, limit);
}
