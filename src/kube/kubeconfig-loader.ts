import { existsSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { MoonsieveError } from '../model/errors.ts';
import { getErrorCode } from './failures.ts';
import {
  type Endpoint,
  type Kubeconfig,
  type KubeconfigFile,
  mergeKubeconfigs,
  parseKubeconfig,
} from './kubeconfig.ts';

// This file finds and reads this machine's kubeconfig files as kubectl does, and reads them again when they change.

const IN_CLUSTER = 'in-cluster';
const MAX_NAMES_SHOWN = 10;
/** A failure is cached this long, so that a broken file is not parsed again for each of a fleet's requests. */
const FAILURE_KEPT_MS = 2000;

async function buildInClusterConfig(): Promise<KubeconfigFile> {
  const { KubeConfig } = await import('@kubernetes/client-node');
  const config = new KubeConfig();
  config.loadFromCluster();
  const [name, cluster, user] = [IN_CLUSTER, config.getCurrentCluster(), config.getCurrentUser()];
  return {
    file: name,
    document: {
      'current-context': name,
      contexts: [{ name, context: { cluster: name, user: name } }],
      clusters: [{ name, cluster: { server: cluster?.server, 'certificate-authority': cluster?.caFile } }],
      users: [{ name, user: { tokenFile: user?.authProvider.config.tokenFile } }],
    },
  };
}

async function readKubeconfig(file: string): Promise<KubeconfigFile> {
  const bytes = await readFile(file).catch((error: unknown) => {
    throw new MoonsieveError('Invalid', `cannot read the kubeconfig (${getErrorCode(error)})`, { file });
  });
  return parseKubeconfig(bytes, file);
}

/**
 * Returns a string that changes when the file is written or replaced. A pipe can be read only once, so its stamp is
 * fixed.
 */
function readFileStamp(file: string): string {
  try {
    const stats = statSync(file);
    return stats.isFile() ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : 'stream';
  } catch (error) {
    return getErrorCode(error);
  }
}

/** Returns a function that gives the contexts as they are now. It parses the files again only after a change. */
export function createKubeconfigLoader(given: string | undefined): () => Promise<Kubeconfig> {
  const named = (given || process.env.KUBECONFIG || '').split(delimiter).filter(Boolean);
  const paths = named.length > 0 ? named : [join(homedir(), '.kube', 'config')];
  let cached: { stamp: string; config: Promise<Kubeconfig>; failedAt?: number } | undefined;

  async function load(): Promise<Kubeconfig> {
    const present = paths.filter((path) => existsSync(path));
    // A list may name files that are missing, but when they all are, it is a mistake.
    const files = await Promise.all((present.length > 0 ? present : named).map(readKubeconfig));
    if (process.env.KUBERNETES_SERVICE_HOST) files.push(await buildInClusterConfig());
    return mergeKubeconfigs(files);
  }

  return () => {
    const stamp = paths.map(readFileStamp).join();
    const retry = cached?.failedAt !== undefined && Date.now() - cached.failedAt > FAILURE_KEPT_MS;
    if (cached?.stamp === stamp && !retry) return cached.config;
    const loading: typeof cached = { stamp, config: load() };
    loading.config.catch(() => {
      loading.failedAt = Date.now();
    });
    cached = loading;
    return loading.config;
  };
}

/** Returns a context's endpoint, or throws UnknownCluster with the names of the contexts that exist. */
export function requireEndpoint(config: Kubeconfig, context: string): Endpoint {
  const endpoint = config.findEndpoint(context);
  if (endpoint) return endpoint;
  const { names } = config;
  const more = names.length > MAX_NAMES_SHOWN ? ` and ${names.length - MAX_NAMES_SHOWN} more` : '';
  const choices =
    names.length > 0
      ? `the contexts are ${names.slice(0, MAX_NAMES_SHOWN).join(', ')}${more}`
      : 'there are none, so give a kubeconfig with --kubeconfig or KUBECONFIG';
  throw new MoonsieveError('UnknownCluster', `no kubeconfig context has this name: ${choices}`);
}
