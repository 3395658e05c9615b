import { readFile } from 'node:fs/promises';
import type { OutgoingHttpHeaders } from 'node:http';
import { MoonsieveError } from '../model/errors.ts';
import { createCache } from './cache.ts';
import type { Route } from './connection-pool.ts';
import { buildExecInfo, type ExecCredential, runPlugin } from './exec-plugin.ts';
import { getErrorCode } from './failures.ts';
import type { Endpoint } from './kubeconfig.ts';
import { chooseProxy } from './proxy.ts';
import { createTlsLoader, type LoadTlsSettings, type TlsConfig } from './tls.ts';

// This file turns a kubeconfig's cluster and user into what a request needs: a route with its TLS settings and proxy,
// a token, and impersonation headers.

/**
 * Token files and certificates are read again after this long, or sooner after a 401, since they may be replaced on
 * disk.
 */
const REREAD_MS = 60_000;

export interface Credentials {
  route: Route;
  /** It is `user:password`, for basic authentication. */
  auth?: string;
  token?: string;
  execCredential?: ExecCredential;
  /** When they must be loaded again, in epoch milliseconds. */
  expires: number;
}

/** Returns an endpoint's cached credentials. Pass those that the server `rejected` to have them loaded again. */
export type CredentialStore = (endpoint: Endpoint, rejected?: Credentials) => Promise<Credentials>;

const getTtlMs = ({ expires }: { expires: number }): number => expires - Date.now();

async function readStaticToken({ token, tokenFile, 'auth-provider': provider }: Endpoint['user']): Promise<string> {
  if (provider && provider.name !== 'oidc') {
    throw new MoonsieveError('Invalid', `auth-provider ${provider.name} is not supported: use its exec plugin`);
  }
  if (!tokenFile) return (token || provider?.config?.['id-token'] || '').trim();
  // As in kubectl, `token` stands in for a file that is missing or empty.
  const inFile = await readFile(tokenFile, 'utf8').catch((error: unknown) => (token ? '' : Promise.reject(error)));
  const text = inFile.trim() || token?.trim();
  if (!text) throw new MoonsieveError('Unauthorized', `the token file ${tokenFile} is empty`);
  return text;
}

/** Reads a field that a kubeconfig gives either as base64 or as the path of a file. */
async function readPem(data: string | null | undefined, file: string | null | undefined): Promise<string | undefined> {
  if (data) return Buffer.from(data, 'base64').toString();
  return file ? readFile(file, 'utf8') : undefined;
}

async function readTlsConfig({ cluster, user }: Endpoint): Promise<TlsConfig> {
  const cert = await readPem(user['client-certificate-data'], user['client-certificate']);
  return {
    ca: await readPem(cluster['certificate-authority-data'], cluster['certificate-authority']),
    cert,
    // As in kubectl, a key without a certificate is ignored.
    key: cert ? await readPem(user['client-key-data'], user['client-key']) : undefined,
    insecure: Boolean(cluster['insecure-skip-tls-verify']),
  };
}

async function buildRoute(
  { cluster, isUntrusted }: Endpoint,
  config: TlsConfig,
  loadTls: LoadTlsSettings,
): Promise<Route> {
  const server = new URL(cluster.server);
  const serverName = cluster['tls-server-name'] || undefined;
  const tls = server.protocol === 'https:' ? await loadTls(config, [serverName ?? server.hostname]) : undefined;
  const proxy = chooseProxy(server, cluster['proxy-url'], process.env);
  if (proxy?.protocol !== 'https') return { server, tls, proxy };
  // kubectl applies the cluster's TLS fields to the proxy as well. The author of a Secret has no such say over this
  // machine's own proxy, because whoever passes for that proxy is sent its password.
  const proxyTls =
    isUntrusted && !cluster['proxy-url']
      ? await loadTls({}, [proxy.host])
      : await loadTls({ ...config, withExtraRoots: true }, [proxy.host, serverName ?? proxy.host]);
  return { server, tls, proxy: { ...proxy, tls: proxyTls } };
}

export function createCredentialStore(pluginMs: number, closed: AbortSignal): CredentialStore {
  const credentials = createCache<Credentials>(getTtlMs);
  const plugins = createCache<ExecCredential>(getTtlMs);
  const loadTls = createTlsLoader(REREAD_MS);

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
    try {
      // As in kubectl, an http:// server is sent no credentials, and its TLS fields are ignored.
      if (new URL(endpoint.cluster.server).protocol === 'http:') {
        return { route: await buildRoute(endpoint, {}, loadTls), expires: Date.now() + REREAD_MS };
      }
      const { username, password } = endpoint.user;
      const staticToken = await readStaticToken(endpoint.user);
      const tls = await readTlsConfig(endpoint);
      // As in kubectl, the plugin runs only for a user who has no other credentials.
      const hasOther = staticToken || username || (tls.cert && tls.key);
      const execCredential = hasOther ? undefined : await getExecCredential(endpoint, rejected?.execCredential);
      const { clientCertificateData: cert, clientKeyData: key } = execCredential ?? {};
      return {
        route: await buildRoute(endpoint, cert && key ? { ...tls, cert, key } : tls, loadTls),
        auth: username ? `${username}:${password ?? ''}` : undefined,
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
    if (values) headers[`impersonate-extra-${encodeURIComponent(key)}`] = values;
  }
  return headers;
}
