import { z } from 'zod';
import type { ClusterRef } from '../model/cluster.ts';
import { asMoonsieveError, isRetryable, MoonsieveError } from '../model/errors.ts';
import { createCache } from './cache.ts';
import type { ClusterConnection, LocateEndpoint } from './connection.ts';
import { parseResponse, prefixError } from './failures.ts';
import { type Endpoint, mergeKubeconfigs, parseKubeconfig } from './kubeconfig.ts';

const REREAD_MS = 60_000;
const OBJECT_NAME = /^[a-z0-9][-a-z0-9.]{0,252}$/;

/**
 * These fields would make the worker run a program, or send one of its own files to a server of the author's choice.
 */
const LOCAL_FIELDS = ['exec', 'tokenFile', 'client-certificate', 'client-key', 'certificate-authority'] as const;

const secretSchema = z.object({ data: z.record(z.string(), z.string()).default({}) });
const sveltosClusterSchema = z.object({
  spec: z
    .object({
      kubeconfigName: z.string().optional(),
      kubeconfigKeyName: z.string().optional(),
      pullMode: z.boolean().optional(),
      workloadIdentity: z.unknown().optional(),
    })
    .default({}),
});

export interface ManagementAccess {
  getConnection(): Promise<ClusterConnection>;
  /** A kubeconfig from a Secret may use LOCAL_FIELDS and YAML aliases. */
  trusted: boolean;
  /** It aborts when this process closes its access to clusters. */
  closed: AbortSignal;
}

/**
 * Returns a function that finds a cluster's endpoint in the kubeconfig Secret that Sveltos or Cluster API keeps for it
 * in the management cluster.
 */
export function createSecretLocator(
  { kind, namespace = '', name }: ClusterRef,
  management: ManagementAccess,
): LocateEndpoint {
  const cache = createCache<Endpoint>(() => REREAD_MS);
  let lastGood: Endpoint | undefined;

  async function getObject<T>(root: string, type: string, object: string, schema: z.ZodType<T>): Promise<T> {
    const subject = `${type} ${namespace}/${object}`;
    if (!OBJECT_NAME.test(namespace) || !OBJECT_NAME.test(object)) {
      throw new MoonsieveError('Invalid', `${JSON.stringify(subject)} is not a valid namespace and name`);
    }
    const [action, path] = [`get ${subject}`, `${root}/namespaces/${namespace}/${type.toLowerCase()}s/${object}`];
    try {
      const connection = await management.getConnection();
      const { status, body } = await connection.request({ action, path, tolerate: [404], signal: management.closed });
      if (status === 404) throw new MoonsieveError('UnknownCluster', `there is no ${subject}`);
      return parseResponse(schema, body.toString(), action);
    } catch (error) {
      throw prefixError('management cluster', asMoonsieveError(error));
    }
  }

  async function findSecret(): Promise<{ secret: string; key?: string }> {
    if (kind === 'Cluster') return { secret: `${name}-kubeconfig`, key: 'value' };
    const { spec } = await getObject(
      '/apis/lib.projectsveltos.io/v1beta1',
      'SveltosCluster',
      name,
      sveltosClusterSchema,
    );
    if (spec.pullMode || spec.workloadIdentity) {
      const field = spec.pullMode ? 'pullMode' : 'workloadIdentity';
      throw new MoonsieveError('Invalid', `it has spec.${field}, and so no kubeconfig: give it a kubeconfig context`);
    }
    return { secret: spec.kubeconfigName || `${name}-sveltos-kubeconfig`, key: spec.kubeconfigKeyName };
  }

  async function readEndpoint(): Promise<Endpoint> {
    const { secret, key } = await findSecret();
    const { data } = await getObject('/api/v1', 'Secret', secret, secretSchema);
    const file = `Secret ${namespace}/${secret}`;
    const encoded = Object.entries(data).find(([candidate]) => !key || candidate === key)?.[1];
    if (encoded === undefined) throw new MoonsieveError('Invalid', `${file} has no ${key ? `key ${key}` : 'data'}`);
    const bytes = Buffer.from(encoded, 'base64');
    const config = mergeKubeconfigs([parseKubeconfig(bytes, file, { aliases: management.trusted })]);
    const context = config.names.length === 1 ? config.names[0] : config.current;
    const endpoint = context === undefined ? undefined : config.findEndpoint(context);
    if (!endpoint) throw new MoonsieveError('Invalid', 'set current-context to one of its contexts', { file });
    if (management.trusted) return endpoint;
    const fields = { ...endpoint.cluster, ...endpoint.user };
    const local = LOCAL_FIELDS.find((field) => fields[field]);
    if (local) {
      const advice = 'put the credentials in the Secret, or pass --trust-secret-kubeconfigs';
      throw new MoonsieveError('Invalid', `${local} would use this machine's programs or files: ${advice}`, { file });
    }
    return { ...endpoint, isUntrusted: true, fingerprint: `untrusted ${endpoint.fingerprint}` };
  }

  async function load(rejected: Endpoint | undefined): Promise<Endpoint> {
    try {
      lastGood = await readEndpoint();
    } catch (error) {
      // During an outage of the management cluster the last good endpoint stays in use, so that the fleet keeps
      // running.
      if (rejected || !isRetryable(asMoonsieveError(error).reason)) lastGood = undefined;
      if (!lastGood) throw error;
    }
    return lastGood;
  }

  return (rejected) =>
    cache(
      '',
      () => load(rejected),
      (cached) => cached !== rejected,
    );
}
