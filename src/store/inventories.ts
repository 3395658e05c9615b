import { clusterRef } from '../model/cluster.ts';
import { groupBy } from '../model/groups.ts';
import { type InventoryRow, rowKey, type Tracked } from '../model/inventory.ts';
import type { SyncProgress } from '../model/sync-status.ts';
import type { Database, Transaction } from './database.ts';
import { type DefinitionRecord, decode, encode } from './records.ts';
import { removal, type Target } from './targets.ts';

/** What a SyncSet tracked on each cluster, as its submitter kept it. */
export type Inventories = readonly { cluster: string; inventory: readonly Tracked[] }[];

interface Submit {
  id: string;
  record: DefinitionRecord;
  token: number;
  /** The targets before the submit, and those that it keeps, adds or drops. */
  targets: readonly Target[];
  planned: readonly Target[];
}

/** The registry is lost along with the inventory, and a cluster's absence from it must not read as "prune everything". */
function mightCover({ clusterSelector, clusters }: DefinitionRecord, unregistered: string): boolean {
  const { name } = clusterRef(unregistered);
  return clusterSelector !== undefined || clusters.some((it) => clusterRef(it).name === name);
}

/** Undefined if the set tracks all of them already. */
function withRows(
  progress: SyncProgress | undefined,
  rows: readonly Tracked[],
  hash: string,
): SyncProgress | undefined {
  const missing = new Map(rows.map((row) => [rowKey(row), row]));
  for (const row of progress?.inventory.objects ?? []) missing.delete(rowKey(row));
  if (missing.size === 0) return undefined;
  const now = new Date().toISOString();
  const base = progress ?? { inventory: { objects: [] }, hash, mapped: [], patches: [], probed: now, changed: now };
  const added = [...missing.values()].map(
    (row): InventoryRow => ({ ...row, strategy: 'Apply', actuation: 'Pending', reconcile: 'Pending' }),
  );
  return { ...base, inventory: { ...base.inventory, objects: [...base.inventory.objects, ...added] } };
}

/** Adds the objects to each cluster's progress. `targets` are the clusters that took theirs, as they are now wanted. */
export async function planInventories(
  db: Database,
  { id, record, token, targets, planned }: Submit,
  inventories: Inventories,
): Promise<Transaction & { targets: Target[] }> {
  const plan: Transaction & { targets: Target[] } = { guards: [], writes: [], targets: [] };
  const given = [
    ...groupBy(
      inventories.filter(({ inventory }) => inventory.length > 0),
      ({ cluster }) => cluster,
    ),
  ];
  if (given.length === 0) return plan;
  const known = new Map([...targets, ...planned].map(({ cluster, wanted }) => [cluster, wanted]));
  const replies = await db.read<(string | number | null)[]>(
    ...given.flatMap(([cluster]) => [
      ['HGET', db.keys.target(id, cluster), 'progress'],
      ['HEXISTS', db.keys.registry, cluster],
    ]),
  );
  for (const [index, [cluster, entries]] of given.entries()) {
    const [text, registered] = [replies[2 * index] as string | null, replies[2 * index + 1] === 1];
    const wanted = known.get(cluster);
    if (!wanted && !registered && mightCover(record, cluster)) continue;
    const rows = entries.flatMap(({ inventory }) => inventory);
    const progress = withRows(decode<SyncProgress>(text), rows, record.hash);
    const renewed = { ...(wanted ?? removal(token)), request: token, ...(progress && { generation: token }) };
    plan.targets.push({ definition: id, cluster, wanted: renewed });
    if (!progress) continue;
    const key = db.keys.target(id, cluster);
    plan.guards.push([['HGET', key, 'progress'], text]);
    // Taking the hold stops a run that is under way, whose next save would drop the rows again.
    plan.writes.push(['HSET', key, 'progress', encode(progress), 'holder', String(token)]);
  }
  return plan;
}
