import { readFile } from 'node:fs/promises';
import type { Agent, OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { MoonsieveError } from '../model/errors.ts';
import { createCache } from './cache.ts';
import { codeOf } from './failures.ts';
import type { Endpoint } from './kubeconfig.ts';
import { execInfo, type Issued, runPlugin } from './plugin.ts';
import { createTunnels } from './tunnels.ts';

/** How soon a token file or a certificate that was replaced on disk is read again, when no 401 asks for it sooner. */
const REREAD_MS = 60_000;

export interface Credentials {
  /** TLS settings and basic authentication, and an agent only when there is a proxy. */
  options: RequestOptions;
  token?: string;
  issued?: Issued;
  expires: number;
}

/** The credentials of an endpoint. Pass back those that the server `rejected`, to have them loaded afresh. */
export type CredentialStore = (endpoint: Endpoint, rejected?: Credentials) => Promise<Credentials>;

const base64 = (pem: string | null | undefined): string | undefined =>
  pem ? Buffer.from(pem).toString('base64') : undefined;

async function staticToken({ token, tokenFile, 'auth-provider': provider }: Endpoint['user']): Promise<string> {
  if (provider && provider.name !== 'oidc') {
    throw new MoonsieveError('Invalid', `auth-provider ${provider.name} is not supported: use its exec plugin`);
  }
  const text = tokenFile ? await readFile(tokenFile, 'utf8') : token || provider?.config?.['id-token'];
  if (tokenFile && !text?.trim()) throw new MoonsieveError('Unauthorized', `the token file ${tokenFile} is empty`);
  return text?.trim() ?? '';
}

async function optionsOf(
  cluster: Endpoint['cluster'],
  user: Endpoint['user'],
  issued: Issued | undefined,
  tunnelIdleMs: number,
): Promise<RequestOptions> {
  const { KubeConfig } = await import('@kubernetes/client-node');
  const caData = cluster['certificate-authority-data'] || undefined;
  const certData = base64(issued?.clientCertificateData) || user['client-certificate-data'] || undefined;
  const keyData = base64(issued?.clientKeyData) || user['client-key-data'] || undefined;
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

export function createCredentialStore(pluginMs: number, tunnelIdleMs: number, closed: AbortSignal): CredentialStore {
  const credentials = createCache<Credentials>();
  const plugins = createCache<Issued>();
  const throughTunnel = createTunnels(closed);

  function issue({ cluster, user: { exec } }: Endpoint, rejected?: Issued): Promise<Issued> | undefined {
    if (!exec) return undefined;
    const info = execInfo(exec, cluster);
    const run = (): Promise<Issued> => runPlugin(exec, info, pluginMs, closed);
    return plugins(JSON.stringify([exec, info]), run, (known) => known !== rejected);
  }

  async function load(endpoint: Endpoint, rejected?: Credentials): Promise<Credentials> {
    const { cluster } = endpoint;
    // As in kubectl, credentials are sent only over TLS.
    const user = new URL(cluster.server).protocol === 'https:' ? endpoint.user : {};
    try {
      const given = await staticToken(user);
      const issued = given ? undefined : await issue({ ...endpoint, user }, rejected?.issued);
      const { agent, timeout: _, ...options } = await optionsOf(cluster, user, issued, tunnelIdleMs);
      return {
        options: cluster['proxy-url'] ? throughTunnel(cluster, options, agent as Agent) : options,
        token: given || issued?.token || undefined,
        issued,
        expires: Math.min(Date.now() + REREAD_MS, issued?.expires ?? Number.POSITIVE_INFINITY),
      };
    } catch (error) {
      if (error instanceof MoonsieveError) throw error;
      const what = (error as NodeJS.ErrnoException).path ?? 'the credentials';
      throw new MoonsieveError('Unauthorized', `cannot load ${what} (${codeOf(error)}): check the kubeconfig`);
    }
  }

  return (endpoint, rejected) =>
    credentials(
      endpoint.fingerprint,
      () => load(endpoint, rejected),
      (known) => known !== rejected,
    );
}

/** A tenant replaces the kubeconfig's own impersonation whole, or it would gain that one's groups. */
export function impersonationHeaders(
  user: Endpoint['user'],
  tenant: string | undefined,
  groups: readonly string[] = [],
): OutgoingHttpHeaders {
  if (tenant !== undefined || groups.length > 0) {
    // A server would take a blank header for no impersonation at all.
    const unfit = [tenant ?? '', ...groups].find((name) => !/^[!-~]([ -~]*[!-~])?$/.test(name));
    if (unfit !== undefined) throw new MoonsieveError('Invalid', `cannot impersonate ${JSON.stringify(unfit)}`);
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
