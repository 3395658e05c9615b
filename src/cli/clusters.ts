import type { Clusters, ClustersOptions } from '../kube/clusters.ts';
import { durationSchema } from '../model/field-schemas.ts';
import type { ParseJson } from '../model/json.ts';
import { type FlagValues, groupFlags } from './command.ts';
import { switchSchema, textSchema } from './flags.ts';

// The commands that talk to Kubernetes API servers themselves share these flags, and this way to connect.

export const CLUSTER_ACCESS_FLAGS = groupFlags('Cluster access:', {
  '--kubeconfig <file>': {
    help: 'default: $KUBECONFIG, ~/.kube/config, or the credentials of the Pod',
    type: textSchema,
    env: true,
  },
  '--management-context <name>': {
    help: 'the context whose Secrets hold the kubeconfigs of managed clusters',
    type: textSchema,
    env: true,
  },
  '--trust-secret-kubeconfigs': {
    help: 'let a kubeconfig from a Secret run plugins and read local files',
    type: switchSchema,
    env: true,
  },
  '--request-timeout <duration>': { help: 'for each request to a cluster', type: durationSchema, env: true },
  '--credential-timeout <duration>': { help: 'for a credential plugin', type: durationSchema, env: true },
});

type ClusterAccessFlags = Partial<FlagValues<typeof CLUSTER_ACCESS_FLAGS>>;

export function toClusterAccess(flags: ClusterAccessFlags): ClustersOptions {
  const { kubeconfig, managementContext, trustSecretKubeconfigs } = flags;
  const timeouts = { requestTimeoutMs: flags.requestTimeout, credentialTimeoutMs: flags.credentialTimeout };
  return { kubeconfig, managementContext, trustSecretKubeconfigs, ...timeouts };
}

/** The caller must close the clusters. */
export async function openClusters(flags: ClusterAccessFlags, parseJson?: ParseJson): Promise<Clusters> {
  const { Clusters } = await import('../kube/clusters.ts');
  return new Clusters({ ...toClusterAccess(flags), parseJson });
}
