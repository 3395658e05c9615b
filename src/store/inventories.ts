import { getKind } from '../kinds/registry.ts';
import { parseClusterId } from '../model/cluster.ts';
import { groupBy } from '../model/group-by.ts';
import type { TrackedObject } from '../model/inventory.ts';
import { combineQueries } from './commands.ts';
import { type Database, type PlannedChange, planNoChange } from './database.ts';
import type { DefinitionRecord } from './records.ts';
import { type DesiredTarget, requestRemoval } from './targets.ts';

// After Redis has lost its data, a submitter can hand back the inventories that it kept, so that a set can still prune.

/** What a set tracked on each cluster, as its submitter kept it. */
export type Inventories = readonly { cluster: string; inventory: readonly TrackedObject[] }[];

interface Submission {
  id: string;
  record: DefinitionRecord;
  token: number;
  /** The targets before the submit, followed by those that it keeps, adds or drops. */
  targets: readonly DesiredTarget[];
}

/** The registry is lost along with the inventory, and a cluster's absence from it must not read as "prune everything". */
function mightSelect({ clusterSelector, clusters }: DefinitionRecord, unregistered: string): boolean {
  const { name } = parseClusterId(unregistered);
  return clusterSelector !== undefined || clusters.some((it) => parseClusterId(it).name === name);
}

/** Plans adding the objects to each cluster's progress. Its value is the targets that took theirs, as they are now desired. */
export async function planInventories(
  db: Database,
  { id, record, token, targets }: Submission,
  inventories: Inventories,
): Promise<PlannedChange<DesiredTarget[]>> {
  const plan = planNoChange<DesiredTarget[]>([]);
  const given = [
    ...groupBy(
      inventories.filter(({ inventory }) => inventory.length > 0),
      ({ cluster }) => cluster,
    ),
  ];
  const rules = getKind(record).inventory;
  if (!rules || given.length === 0) return plan;
  const known = new Map(targets.map(({ cluster, desired }) => [cluster, desired]));
  const { target, registry } = db.layout;
  const stored = await db.readEach(
    given.map(([cluster]) =>
      combineQueries(target({ definition: id, cluster }).progress.tryGet(), registry.field(cluster).tryGet()),
    ),
  );
  for (const [index, [before, registration]] of stored.entries()) {
    const [cluster, entries] = given[index] as (typeof given)[number];
    const desired = known.get(cluster);
    if (!desired && !registration.value && mightSelect(record, cluster)) continue;
    // The submitter's copy may lack objects, so it does not replace an inventory that cannot be read.
    if (before.unreadable) continue;
    const progress = rules.adopt(
      before.value,
      entries.flatMap(({ inventory }) => inventory),
      record.hash,
    );
    const renewed = { ...(desired ?? requestRemoval(token)), request: token, ...(progress && { generation: token }) };
    plan.value.push({ definition: id, cluster, desired: renewed });
    if (!progress) continue;
    const fields = target({ definition: id, cluster });
    plan.guards.push(before.unchanged);
    // Taking the write lock stops a run that is under way, whose next save would drop the rows again.
    plan.writes.push(fields.progress.set(progress), fields.lockHolder.set(token));
  }
  return plan;
}
