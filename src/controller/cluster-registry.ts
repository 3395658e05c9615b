import { isDeepStrictEqual } from 'node:util';
import type { Client } from '../client/index.ts';
import { formatClusterId, parseClusterId } from '../model/cluster.ts';
import { asMoonsieveError, type MoonsieveError } from '../model/errors.ts';
import type { Labels } from '../model/labels.ts';
import type { Informer } from './informer.ts';
import { GROUP } from './resource.ts';

// This file registers each SveltosCluster and Cluster API Cluster of the management cluster in moonsieve's registry of
// clusters, with its labels, so that a `clusterSelector` can match it.

export const CLUSTER_KINDS = [
  { group: 'lib.projectsveltos.io', kind: 'SveltosCluster' },
  { group: 'cluster.x-k8s.io', kind: 'Cluster' },
] as const;

/**
 * This label marks the controller's own entries, so that after a restart it can tell them from those of `cluster add`.
 */
const OWNER_LABEL = `${GROUP}/registered-by`;

export type ClusterInformers = ReadonlyMap<(typeof CLUSTER_KINDS)[number]['kind'], Informer>;

export interface RegistrySnapshot {
  /** The labels of every registered cluster, whoever registered it, by its id. */
  registered: ReadonlyMap<string, Labels>;
  /** Returns true if a complete list shows that the cluster's object is gone, and nobody else has registered it. */
  isGone: (cluster: string) => boolean;
  /** Why the registry could not be made to agree with the cluster objects, as when Redis is full. */
  writeFault?: MoonsieveError;
}

/**
 * Makes the registry agree with the cluster objects. The entries of a kind that could not be listed stay as they are.
 * It throws only if the registry cannot be read.
 */
export async function syncClusterRegistry(client: Client, informers: ClusterInformers): Promise<RegistrySnapshot> {
  const stored = new Map((await client.listClusters()).map((it) => [formatClusterId(it), it.labels]));
  const registered = new Map(stored);
  const listedKinds = new Set<string | undefined>();
  const [additions, removals]: [Map<string, Labels>, string[]] = [new Map(), []];
  for (const [kind, { objects }] of informers) {
    if (!objects) continue;
    listedKinds.add(kind);
    const desired = new Map(
      [...objects.values()].map(({ namespace, name, labels }) => [
        formatClusterId({ kind, namespace, name }),
        { ...labels, [OWNER_LABEL]: 'controller' },
      ]),
    );
    for (const [id, labels] of desired) {
      const storedLabels = stored.get(id);
      const isRegisteredByHand = storedLabels && !storedLabels[OWNER_LABEL];
      if (!isRegisteredByHand && !isDeepStrictEqual(storedLabels, labels)) additions.set(id, labels);
    }
    for (const [id, labels] of stored) {
      if (labels[OWNER_LABEL] && parseClusterId(id).kind === kind && !desired.has(id)) removals.push(id);
    }
  }
  const isGone = (id: string): boolean =>
    listedKinds.has(parseClusterId(id).kind) && !registered.has(id) && !additions.has(id);
  try {
    // Removals come first, because a full Redis still takes them.
    for (const id of removals) {
      await client.removeCluster(id);
      registered.delete(id);
    }
    for (const [id, labels] of additions) {
      await client.addCluster(id, { labels, replace: true });
      registered.set(id, labels);
    }
  } catch (error) {
    return { registered, isGone, writeFault: asMoonsieveError(error) };
  }
  return { registered, isGone };
}
