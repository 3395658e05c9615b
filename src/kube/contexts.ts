import { existsSync, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { MoonsieveError } from '../model/errors.ts';
import { codeOf } from './failures.ts';
import {
  type Endpoint,
  type Kubeconfig,
  type KubeconfigFile,
  mergeKubeconfigs,
  parseKubeconfig,
} from './kubeconfig.ts';

const IN_CLUSTER = 'in-cluster';
const MAX_NAMES_SHOWN = 10;
/** A failure is kept this long, so that a broken file is not parsed once for each of a fleet's requests. */
const FAILURE_KEPT_MS = 2000;

async function inCluster(): Promise<KubeconfigFile> {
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
  const text = await readFile(file, 'utf8').catch((error: unknown) => {
    throw new MoonsieveError('Invalid', `cannot read the kubeconfig (${codeOf(error)})`, { file });
  });
  return parseKubeconfig(text, file);
}

/** Differs after any write to the file, or a swap of it. A pipe can be read only once, so it never changes. */
function stampOf(file: string): string {
  try {
    const stats = statSync(file);
    return stats.isFile() ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : 'stream';
  } catch (error) {
    return codeOf(error);
  }
}

/** Returns a function that gives the contexts as they are now. It parses the files again only after a change. */
export function followKubeconfig(given: string | undefined): () => Promise<Kubeconfig> {
  const named = (given || process.env.KUBECONFIG || '').split(delimiter).filter(Boolean);
  const paths = named.length > 0 ? named : [join(homedir(), '.kube', 'config')];
  let known: { stamp: string; config: Promise<Kubeconfig>; failedAt?: number } | undefined;

  async function load(): Promise<Kubeconfig> {
    const present = paths.filter((path) => existsSync(path));
    // A list may name files that are missing, but when they all are, it is a mistake.
    const files = await Promise.all((present.length > 0 ? present : named).map(readKubeconfig));
    if (process.env.KUBERNETES_SERVICE_HOST) files.push(await inCluster());
    return mergeKubeconfigs(files);
  }

  return () => {
    const stamp = paths.map(stampOf).join();
    const retry = known?.failedAt !== undefined && Date.now() - known.failedAt > FAILURE_KEPT_MS;
    if (known?.stamp === stamp && !retry) return known.config;
    const loading: typeof known = { stamp, config: load() };
    loading.config.catch(() => {
      loading.failedAt = Date.now();
    });
    known = loading;
    return loading.config;
  };
}

/** Throws UnknownCluster, with the names that would have worked. */
export function endpointOf(config: Kubeconfig, context: string): Endpoint {
  const endpoint = config.endpoint(context);
  if (endpoint) return endpoint;
  const { names } = config;
  const more = names.length > MAX_NAMES_SHOWN ? ` and ${names.length - MAX_NAMES_SHOWN} more` : '';
  const choices =
    names.length > 0
      ? `the contexts are ${names.slice(0, MAX_NAMES_SHOWN).join(', ')}${more}`
      : 'there are none, so give a kubeconfig with --kubeconfig or KUBECONFIG';
  throw new MoonsieveError('UnknownCluster', `no kubeconfig context has this name: ${choices}`);
}
