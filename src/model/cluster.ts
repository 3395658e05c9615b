import { z } from 'zod';
import { matchesWildcard } from './type-match.ts';

/**
 * Names a cluster. It is a kubeconfig context or, with `kind` and `namespace`, a cluster object in a management
 * cluster.
 */
export interface ClusterRef {
  name: string;
  namespace?: string;
  kind?: 'SveltosCluster' | 'Cluster';
}

const MANAGED = /^(SveltosCluster|Cluster):([a-z0-9-]+)\/([a-z0-9.-]+)$/;

/** Spells a cluster as jobs, Redis keys and `--cluster` do: `prod-1`, or `SveltosCluster:fleet/prod-1`. */
export function formatClusterId({ name, namespace, kind }: ClusterRef): string {
  return kind ? `${kind}:${namespace}/${name}` : name;
}

export function parseClusterId(id: string): ClusterRef {
  const [, kind, namespace, name] = MANAGED.exec(id) ?? [];
  return name ? { name, namespace, kind: kind as ClusterRef['kind'] } : { name: id };
}

/** Whether `pattern` fits the cluster's id, or the bare name of a cluster in a management cluster. */
export function fitsCluster(pattern: string, cluster: string): boolean {
  return matchesWildcard(pattern, cluster) || matchesWildcard(pattern, parseClusterId(cluster).name);
}

export const clusterIdSchema = z
  .string()
  .regex(/^[^\p{Cc}\p{Cs}]{1,400}$/u, 'a cluster name is 1 to 400 characters, without control characters');
