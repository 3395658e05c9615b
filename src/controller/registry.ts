import { isDeepStrictEqual } from 'node:util';
import type { Client } from '../client/index.ts';
import { formatClusterId, parseClusterId } from '../model/cluster.ts';
import type { Mirror } from './mirror.ts';
import { GROUP } from './resource.ts';

export const CLUSTER_KINDS = [
  { group: 'lib.projectsveltos.io', kind: 'SveltosCluster' },
  { group: 'cluster.x-k8s.io', kind: 'Cluster' },
] as const;

/** In the registry itself, so that a restarted controller knows its own entries from those of `cluster add`. */
const MARK = `${GROUP}/registered-by`;

export type ClusterMirrors = ReadonlyMap<(typeof CLUSTER_KINDS)[number]['kind'], Mirror>;

export interface Registry {
  registered: ReadonlySet<string>;
  /** A complete list shows that the cluster's object is gone, and nobody else has registered it. */
  isGone: (cluster: string) => boolean;
}

/** Makes the registry agree with the cluster objects. A kind that could not be listed is left as it is. */
export async function fillRegistry(client: Client, mirrors: ClusterMirrors): Promise<Registry> {
  const entries = new Map((await client.listClusters()).map((it) => [formatClusterId(it), it.labels]));
  const registered = new Set(entries.keys());
  const listed = new Set<string | undefined>();
  for (const [kind, { objects }] of mirrors) {
    if (!objects) continue;
    listed.add(kind);
    const wanted = new Map(
      [...objects.values()].map(({ namespace, name, labels }) => [
        formatClusterId({ kind, namespace, name }),
        { ...labels, [MARK]: 'controller' },
      ]),
    );
    for (const [id, labels] of wanted) {
      const entry = entries.get(id);
      if (entry && (!entry[MARK] || isDeepStrictEqual(entry, labels))) continue;
      await client.addCluster(id, { labels, replace: true });
      registered.add(id);
    }
    for (const [id, labels] of entries) {
      if (!labels[MARK] || parseClusterId(id).kind !== kind || wanted.has(id)) continue;
      await client.removeCluster(id);
      registered.delete(id);
    }
  }
  return { registered, isGone: (id) => listed.has(parseClusterId(id).kind) && !registered.has(id) };
}
