import { readFile } from 'node:fs/promises';
import type { Agent, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { checkServerIdentity } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { forwardAbort } from '../async/cancellation.ts';
import { MoonsieveError } from '../model/errors.ts';
import { createCache } from './cache.ts';
import { buildExecInfo, type ExecCredential, runPlugin } from './exec-plugin.ts';
import { getErrorCode } from './failures.ts';
import type { Endpoint } from './kubeconfig.ts';

// This file turns a kubeconfig's cluster and user into what a request needs: TLS options, a token, a proxy agent and
// impersonation headers.

/**
 * Token files and certificates are read again after this long, or sooner after a 401, since they may be replaced on
 * disk.
 */
const REREAD_MS = 60_000;

export interface Credentials {
  /** The TLS settings and basic authentication. They include an agent only when there is a proxy. */
  options: RequestOptions;
  token?: string;
  execCredential?: ExecCredential;
  /** When they must be loaded again, in epoch milliseconds. */
  expires: number;
}

/** Returns an endpoint's cached credentials. Pass those that the server `rejected` to have them loaded again. */
export type CredentialStore = (endpoint: Endpoint, rejected?: Credentials) => Promise<Credentials>;

const getTtlMs = ({ expires }: { expires: number }): number => expires - Date.now();

const toBase64 = (pem: string | null | undefined): string | undefined =>
  pem ? Buffer.from(pem).toString('base64') : undefined;

async function readStaticToken({ token, tokenFile, 'auth-provider': provider }: Endpoint['user']): Promise<string> {
  if (provider && provider.name !== 'oidc') {
    throw new MoonsieveError('Invalid', `auth-provider ${provider.name} is not supported: use its exec plugin`);
  }
  const text = tokenFile ? await readFile(tokenFile, 'utf8') : token || provider?.config?.['id-token'];
  if (tokenFile && !text?.trim()) throw new MoonsieveError('Unauthorized', `the token file ${tokenFile} is empty`);
  return text?.trim() ?? '';
}

async function buildTlsOptions(
  cluster: Endpoint['cluster'],
  user: Endpoint['user'],
  execCredential: ExecCredential | undefined,
  tunnelIdleMs: number,
): Promise<RequestOptions> {
  const { KubeConfig } = await import('@kubernetes/client-node');
  const caData = cluster['certificate-authority-data'] || undefined;
  const certData = toBase64(execCredential?.clientCertificateData) || user['client-certificate-data'] || undefined;
  const keyData = toBase64(execCredential?.clientKeyData) || user['client-key-data'] || undefined;
  const config = new KubeConfig();
  config.loadFromClusterAndUser(
    {
      name: 'cluster',
      server: cluster.server,
      caData,
      caFile: caData ? undefined : (cluster['certificate-authority'] ?? undefined),
      skipTLSVerify: Boolean(cluster['insecure-skip-tls-verify']) || cluster.server.startsWith('http:'),
      tlsServerName: cluster['tls-server-name'] ?? undefined,
      // kubectl leaves name lookup to a SOCKS proxy.
      proxyUrl: cluster['proxy-url']?.replace(/^socks5:/, 'socks5h:'),
    },
    {
      name: 'user',
      certData,
      certFile: certData ? undefined : (user['client-certificate'] ?? undefined),
      keyData,
      keyFile: keyData ? undefined : (user['client-key'] ?? undefined),
      username: user.username ?? undefined,
      password: user.password ?? '',
    },
  );
  const options: RequestOptions = { timeout: tunnelIdleMs };
  await config.applyToHTTPSOptions(options);
  return options;
}

/**
 * Returns options that send a request through the cluster's `proxy-url`. `newAgent` is used unless an earlier agent has
 * the same settings, and so may have tunnels open already.
 */
type RouteThroughProxy = (cluster: Endpoint['cluster'], options: RequestOptions, newAgent: Agent) => RequestOptions;

function createProxyRouter(closed: AbortSignal): RouteThroughProxy {
  const agents = new Map<string, Agent>();
  forwardAbort(closed, () => {
    for (const agent of agents.values()) agent.destroy();
  });

  return (cluster, options, newAgent) => {
    const { ca, cert, key, servername, rejectUnauthorized } = options;
    const id = JSON.stringify([cluster['proxy-url'], cluster.server, ca, cert, key, servername, rejectUnauthorized]);
    // client-node's agents keep no connection alive, and it has no option for that.
    const agent = agents.get(id) ?? Object.assign(newAgent, { keepAlive: true });
    agents.set(id, agent);
    // client-node's SOCKS agent would check the certificate of an IP address against "localhost".
    const host = servername ?? urlToHttpOptions(new URL(cluster.server)).hostname ?? '';
    return { ...options, agent, checkServerIdentity: (_, peer) => checkServerIdentity(host, peer) };
  };
}

export function createCredentialStore(pluginMs: number, tunnelIdleMs: number, closed: AbortSignal): CredentialStore {
  const credentials = createCache<Credentials>(getTtlMs);
  const plugins = createCache<ExecCredential>(getTtlMs);
  const routeThroughProxy = createProxyRouter(closed);

  function getExecCredential(
    { cluster, user: { exec } }: Endpoint,
    rejected?: ExecCredential,
  ): Promise<ExecCredential> | undefined {
    if (!exec) return undefined;
    const info = buildExecInfo(exec, cluster);
    const run = (): Promise<ExecCredential> => runPlugin(exec, info, pluginMs, closed);
    return plugins(JSON.stringify([exec, info]), run, (cached) => cached !== rejected);
  }

  async function load(endpoint: Endpoint, rejected?: Credentials): Promise<Credentials> {
    const { cluster } = endpoint;
    // As in kubectl, credentials are sent only over TLS.
    const user = new URL(cluster.server).protocol === 'https:' ? endpoint.user : {};
    try {
      const staticToken = await readStaticToken(user);
      const execCredential = staticToken
        ? undefined
        : await getExecCredential({ ...endpoint, user }, rejected?.execCredential);
      const { agent, timeout: _, ...options } = await buildTlsOptions(cluster, user, execCredential, tunnelIdleMs);
      return {
        options: cluster['proxy-url'] ? routeThroughProxy(cluster, options, agent as Agent) : options,
        token: staticToken || execCredential?.token || undefined,
        execCredential,
        expires: Math.min(Date.now() + REREAD_MS, execCredential?.expires ?? Number.POSITIVE_INFINITY),
      };
    } catch (error) {
      if (error instanceof MoonsieveError) throw error;
      const what = (error as NodeJS.ErrnoException).path ?? 'the credentials';
      throw new MoonsieveError('Unauthorized', `cannot load ${what} (${getErrorCode(error)}): check the kubeconfig`);
    }
  }

  return (endpoint, rejected) =>
    credentials(
      endpoint.fingerprint,
      () => load(endpoint, rejected),
      (cached) => cached !== rejected,
    );
}

/**
 * Impersonating a tenant replaces all of the kubeconfig's own impersonation, so that the tenant never gains its groups.
 */
export function buildImpersonationHeaders(
  user: Endpoint['user'],
  tenant: string | undefined,
  groups: readonly string[] = [],
): OutgoingHttpHeaders {
  if (tenant !== undefined || groups.length > 0) {
    // A server would take a blank header for no impersonation at all.
    const invalid = [tenant ?? '', ...groups].find((name) => !/^[!-~]([ -~]*[!-~])?$/.test(name));
    if (invalid !== undefined) throw new MoonsieveError('Invalid', `cannot impersonate ${JSON.stringify(invalid)}`);
    return { 'impersonate-user': tenant, ...(groups.length > 0 && { 'impersonate-group': [...groups] }) };
  }
  const headers: OutgoingHttpHeaders = {};
  if (user.as) headers['impersonate-user'] = user.as;
  if (user['as-uid']) headers['impersonate-uid'] = user['as-uid'];
  if (user['as-groups']) headers['impersonate-group'] = user['as-groups'];
  for (const [key, values] of Object.entries(user['as-user-extra'] ?? {})) {
    headers[`impersonate-extra-${encodeURIComponent(key)}`] = values;
  }
  return headers;
}
