import { type ClusterRef, clusterIdSchema, clusterRef } from '../model/cluster.ts';
import { compareText } from '../model/json.ts';
import { type Labels, labelsSchema } from '../model/labels.ts';
import { validate } from '../model/validate.ts';
import { forgetCluster, registerCluster } from '../store/membership.ts';
import { readRegistry, resolveClusters } from '../store/registry.ts';
import type { Link } from './link.ts';

export interface RegisteredCluster extends ClusterRef {
  labels: Labels;
}

/** No definition's name holds a slash, so these turns are apart from theirs. */
const turnOf = (cluster: string): string[] => [`cluster/${cluster}`];

export function addCluster(link: Link, name: string, labels: Labels): Promise<void> {
  const cluster = validate(clusterIdSchema, name, undefined, ['name']);
  const checked = validate(labelsSchema, labels, undefined, ['labels']);
  return link.inTurn(turnOf(cluster), async () => {
    if (!(await registerCluster(link.db, cluster, checked))) return;
    await link.produce((producer) => producer.addForClusters('reconcile', [cluster]));
  });
}

export async function listClusters({ db }: Link): Promise<RegisteredCluster[]> {
  const registry = [...(await readRegistry(db))].sort(([a], [b]) => compareText(a, b));
  return registry.map(([id, labels]) => ({ ...clusterRef(id), labels }));
}

export function removeCluster(link: Link, name: string): Promise<boolean> {
  const given = validate(clusterIdSchema, name, undefined, ['name']);
  return link.inTurn(turnOf(given), async () => {
    const [cluster = given] = await resolveClusters(link.db, [given]);
    return forgetCluster(link.db, cluster);
  });
}
