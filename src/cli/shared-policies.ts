import type { Client, DroppedTargets } from '../client/index.ts';
import { formatClusterId } from '../model/cluster.ts';
import { definitionId } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import { isLeaving } from '../model/result.ts';
import { toPolicyId } from './stored-packs.ts';

// A policy that is in several packs is one stored Selection. This file keeps a submit or a removal of one pack from taking
// such a policy off a cluster on which another pack runs, since that pack would then miss its findings there.

/** By the id of a definition and then of a cluster, this names another pack that runs the definition there. */
export type SharedTargets = Map<string, Map<string, string>>;

/** Returns the ids of the clusters that a definition runs on, without those that it is being removed from. */
export async function listRunningClusters(client: Client, id: string): Promise<string[]> {
  const summaries = await client.summaries(id);
  return summaries.filter((summary) => !isLeaving(summary)).map(({ cluster }) => formatClusterId(cluster));
}

/**
 * Finds where other packs need the definitions that a command changes. A pack runs on a cluster if all of its policies do.
 * One whose policies are all among those definitions is changed as a whole, and so needs nothing.
 */
export async function findSharedTargets(client: Client, changedIds: readonly string[]): Promise<SharedTargets> {
  const { listPacks } = await import('../files/bundled-policies.ts');
  const running = new Set((await client.definitions()).filter(({ hasTarget }) => hasTarget).map(definitionId));
  const shared: SharedTargets = new Map();
  const clustersById = new Map<string, string[]>();
  for (const [pack, { policies }] of listPacks()) {
    const ids = policies.map(toPolicyId);
    const common = ids.filter((id) => changedIds.includes(id));
    if (common.length === 0 || common.length === ids.length || !ids.every((id) => running.has(id))) continue;
    const unread = ids.filter((id) => !clustersById.has(id));
    await Promise.all(unread.map(async (id) => clustersById.set(id, await listRunningClusters(client, id))));
    const clusters = ids.flatMap((id) => clustersById.get(id) ?? []);
    for (const [cluster, { length }] of groupBy(clusters, (it) => it)) {
      if (length < ids.length) continue;
      for (const id of common) shared.set(id, (shared.get(id) ?? new Map<string, string>()).set(cluster, pack));
    }
  }
  return shared;
}

/** Returns the names of the other packs, for a message. */
export function formatPackNames(packs: readonly string[]): string {
  return [...new Set(packs)].sort().join(' and ');
}

/**
 * Returns the `checkDropped` of a submit that was given `paths`, which stand for the definitions `submittedIds`. It concerns
 * only the policies that came with a pack. Whoever names a policy by itself means to move that policy.
 */
export async function guardSharedPolicies(
  client: Client,
  paths: readonly string[],
  submittedIds: readonly string[],
): Promise<((dropped: DroppedTargets[]) => void) | undefined> {
  const { isPackName, listPacks } = await import('../files/bundled-policies.ts');
  const packed = new Set(paths.filter(isPackName).flatMap((pack) => listPacks().get(pack)?.policies.map(toPolicyId)));
  if (packed.size === 0) return undefined;
  const shared = await findSharedTargets(client, submittedIds);
  return (dropped) => {
    const losses = dropped
      .filter((definition) => packed.has(definitionId(definition)))
      .flatMap((definition) =>
        definition.clusters.map(formatClusterId).flatMap((cluster) => {
          const pack = shared.get(definitionId(definition))?.get(cluster);
          return pack ? { policy: definition.name, cluster, pack } : [];
        }),
      );
    if (losses.length === 0) return;
    const packs = formatPackNames(losses.map(({ pack }) => pack));
    const policies = [...new Set(losses.map(({ policy }) => policy))];
    const clusters = [...new Set(losses.map(({ cluster }) => cluster))];
    const lines = [
      `nothing was stored, because ${packs} would lose shared policies on clusters that this submit does not select`,
      `policies: ${policies.join(', ')}`,
      `clusters: ${clusters.join(', ')}`,
      `Give a --cluster-selector that also matches those clusters, or submit ${packs} in the same command to move them together.`,
    ];
    throw new MoonsieveError('Invalid', lines.join('\n'));
  };
}
