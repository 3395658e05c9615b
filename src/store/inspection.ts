import { fitsCluster } from '../model/cluster.ts';
import { MoonsieveError } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import { compareText } from '../model/json.ts';
import type { Database } from './database.ts';
import { listDefinitionIds } from './definitions.ts';
import type { TargetId } from './layout.ts';
import { resolveClusters } from './registry.ts';
import { listTargetIds, readTargets } from './targets.ts';

// These reads help a person look into the fleet: which targets are on some clusters, and which definitions run nowhere.
// None of them reads a result.

/** Returns the time on Redis' clock, in milliseconds since 1970. */
export async function readTime(db: Database): Promise<number> {
  await db.read(db.layout.definitions.count());
  return db.now();
}

async function listTargetsByCluster(db: Database, clusters: readonly string[]): Promise<TargetId[]> {
  const distinct = [...new Set(clusters)];
  const found = await db.readEach(distinct.map((cluster) => db.layout.definitionsOn(cluster).listMembers()));
  return distinct
    .flatMap((cluster, index) => (found[index] ?? []).map((definition) => ({ definition, cluster })))
    .sort((a, b) => compareText(a.definition, b.definition) || compareText(a.cluster, b.cluster));
}

/** A wildcard may also match the bare name of a cluster in a management cluster, as a name without one does. */
export function matchesCluster(pattern: string, cluster: string): boolean {
  if (!pattern.includes('*')) return pattern === cluster;
  return fitsCluster(pattern, cluster);
}

/**
 * Returns the targets on the clusters that `names` stand for, where `*` is a wildcard. They are those of `definitions`, or
 * without that of every definition. Throws UnknownCluster for a name that gives no target.
 */
export async function listTargetsOn(
  db: Database,
  names: readonly string[],
  definitions?: readonly string[],
): Promise<TargetId[]> {
  const patterns = await resolveClusters(db, names);
  const candidates =
    definitions || patterns.some((pattern) => pattern.includes('*'))
      ? await listTargetIds(db, definitions ?? (await listDefinitionIds(db)))
      : await listTargetsByCluster(db, patterns);
  const clusters = [...new Set(candidates.map(({ cluster }) => cluster))];
  const found = patterns.map((pattern) => clusters.filter((cluster) => matchesCluster(pattern, cluster)));
  const unknown = names.filter((_, index) => found[index]?.length === 0);
  if (unknown.length > 0) {
    const subject = definitions?.[0] ? `${definitions[0]} does not run` : 'no definition runs';
    throw new MoonsieveError('UnknownCluster', `${subject} on a cluster called ${unknown.join(' or ')}`);
  }
  const wanted = new Set(found.flat());
  return candidates.filter(({ cluster }) => wanted.has(cluster));
}

/** Returns those of the definitions that have a target which is not being removed. */
export async function findTargetedDefinitions(db: Database, definitions: readonly string[]): Promise<Set<string>> {
  const targeted = new Set<string>();
  async function inspect(ids: readonly TargetId[]): Promise<void> {
    for (const { definition, desired } of await readTargets(db, ids)) if (!desired.removing) targeted.add(definition);
  }
  const ids = await listTargetIds(db, definitions);
  // A definition's first target nearly always settles it, so a large fleet is rarely read whole.
  await inspect(Array.from(groupBy(ids, ({ definition }) => definition).values(), ([first]) => first));
  await inspect(ids.filter(({ definition }) => !targeted.has(definition)));
  return targeted;
}
