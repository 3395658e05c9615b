import { parseClusterId } from '../model/cluster.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import type { Labels } from '../model/labels.ts';
import type { Failure } from '../model/result.ts';
import { DEFAULT_POOL, findPool } from '../model/workers.ts';
import { type Command, combineQueries } from './commands.ts';
import type { Database } from './database.ts';
import type { Layout } from './layout.ts';
import { throwFailure, toUnreadableFailure } from './records.ts';

// The registry holds the labels of the clusters that a `clusterSelector` can select.

export function describeUnreadableCluster(cluster: string): Failure {
  const why = 'Its record in Redis is damaged, or of a newer format';
  return toUnreadableFailure(`the labels of cluster ${cluster}`, why, 'To replace them, run `moonsieve cluster add`');
}

/** Returns the labels of every registered cluster, by cluster id. They are undefined where they cannot be read. */
export async function readRegistry(db: Database): Promise<Map<string, Labels | undefined>> {
  const [records] = await db.read(db.layout.registry.tryGetAll());
  return new Map(Array.from(records, ([id, { value }]) => [id, value?.labels]));
}

/** Returns undefined for a cluster that is not registered. */
export async function readLabels(db: Database, cluster: string): Promise<Labels | undefined> {
  const [{ value, unreadable }] = await db.read(db.layout.registry.field(cluster).tryGet());
  return unreadable ? throwFailure(describeUnreadableCluster(cluster)) : value?.labels;
}

/** Returns the pool that serves each of the clusters, by cluster id. It leaves out a cluster whose labels cannot be read. */
export async function readClusterPools(db: Database, clusters: Iterable<string>): Promise<Map<string, string>> {
  const distinct = [...new Set(clusters)];
  const records = await db.readEach(distinct.map((cluster) => db.layout.registry.field(cluster).tryGet()));
  return new Map(
    records.flatMap(({ value, unreadable }, at) =>
      unreadable ? [] : [[distinct[at] as string, findPool(value?.labels)]],
    ),
  );
}

/** Returns the cluster id for each name. A bare name is a kubeconfig context, unless only a management cluster has it. */
export async function resolveClusters(db: Database, names: readonly string[]): Promise<string[]> {
  const { registry, namesakes } = db.layout;
  const found = await db.readEach(
    names.map((name) => combineQueries(registry.field(name).tryGet(), namesakes(name).listMembers())),
  );
  return found.map(([registered, candidates], index) => {
    const name = names[index] as string;
    if (registered.value || registered.unreadable || parseClusterId(name).kind) return name;
    if (candidates.length < 2) return candidates[0] ?? name;
    throw new MoonsieveError('Ambiguous', `cluster ${name} could be any of: ${candidates.join(', ')}`);
  });
}

/** Returns the pool of the cluster that a name stands for. An ambiguous name goes to the default pool, which reports that. */
export async function resolvePool(db: Database, name: string): Promise<string> {
  try {
    const [cluster = name] = await resolveClusters(db, [name]);
    return findPool(await readLabels(db, cluster));
  } catch (error) {
    if (hasReason(error, 'Ambiguous')) return DEFAULT_POOL;
    throw error;
  }
}

/** Registers a cluster with `labels`, or without them takes it out of the registry. */
export function writeRegistration(
  layout: Layout,
  cluster: string,
  labels: Labels | undefined,
  token: number,
): Command[] {
  const { kind, name } = parseClusterId(cluster);
  const record = layout.registry.field(cluster);
  return [
    labels ? record.set({ labels }) : record.delete(),
    layout.registryRevision.set(token),
    ...(kind ? [layout.namesakes(name).setMembership(cluster, labels !== undefined)] : []),
  ];
}
