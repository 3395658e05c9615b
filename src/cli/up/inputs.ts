import { createHash } from 'node:crypto';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { z } from 'zod';
import { clusterIdSchema, parseClusterId } from '../../model/cluster.ts';
import { type Definition, definitionId } from '../../model/definition.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { groupBy } from '../../model/group-by.ts';
import { hasWildcard } from '../../model/type-match.ts';
import type { FolderOptions } from '../../worker/folders/folder.ts';
import { CLUSTER_ACCESS_FLAGS } from '../clusters.ts';
import type { FlagSet, FlagValues } from '../command.ts';
import { splitExceptions, warnOfExpiredExceptions } from '../exceptions.ts';
import { FILE_FLAGS, KIND_FLAG, LUA_PATH_FLAG, PARAM_FLAG, switchSchema } from '../flags.ts';
import { type FleetPolicy, LIMIT_FLAGS, readFleetPolicies } from '../policies.ts';
import { expandClusterName, SOURCE_FLAGS } from '../sources.ts';
import { warn } from '../terminal.ts';

// `up` reads and checks its policies, its folders and its kubeconfig here, before it starts anything.

const DEFAULT_PACK = 'recommended';

const namedPathSchema = z
  .string()
  .regex(/^[^=]+=./s, { error: ({ input }) => `${JSON.stringify(input)} is not NAME=PATH, such as prod=dumps/prod` })
  .transform((value) => ({
    name: value.slice(0, value.indexOf('=')),
    // A shell leaves a tilde in the middle of a word alone.
    path: value.slice(value.indexOf('=') + 1).replace(/^~(?=\/|$)/, homedir),
  }))
  .pipe(z.object({ name: clusterIdSchema, path: z.string() }));

export const INPUT_FLAGS = {
  '--cluster <name>': SOURCE_FLAGS['--cluster <name>'],
  '--from <name=path>': {
    help: 'a folder or a file of manifests or dumps that stands for a cluster',
    type: z.array(namedPathSchema),
  },
  ...FILE_FLAGS,
  '--kubernetes-version <version>': SOURCE_FLAGS['--kubernetes-version <version>'],
  '--poll': { help: "list each cluster on a policy's interval, and do not watch it", type: switchSchema },
  ...PARAM_FLAG,
  ...LUA_PATH_FLAG,
  ...KIND_FLAG,
  ...CLUSTER_ACCESS_FLAGS,
  ...LIMIT_FLAGS,
} satisfies FlagSet;

type InputFlags = FlagValues<typeof INPUT_FLAGS>;

/** What one `up` is to run, and where. */
export interface FleetInputs {
  /** An Exception has no clusters. */
  policies: (FleetPolicy & { clusters: string[] })[];
  folders: Map<string, FolderOptions>;
  /** For each cluster, this has a hash of the paths or the API server that its name stands for. */
  origins: Map<string, string>;
}

const hashOrigin = (parts: unknown[]): string => createHash('sha256').update(JSON.stringify(parts)).digest('hex');

/** Returns the policies and the Exceptions. Throws Invalid if one is bad or writes. */
async function readReadOnlyPolicies(paths: string[], flags: InputFlags): Promise<FleetPolicy[]> {
  const all = await readFleetPolicies(paths.length > 0 ? paths : [DEFAULT_PACK], flags);
  const definitions = all.map(({ definition }) => definition);
  const writing = definitions.find(({ writes }) => writes);
  if (writing) {
    const advice = 'leave it out, or submit it to a fleet whose workers have --allow-writes';
    throw new MoonsieveError('Invalid', `${definitionId(writing)} writes to clusters, and up only reads: ${advice}`);
  }
  warnOfExpiredExceptions(splitExceptions(definitions).exceptions, new Date());
  return all;
}

/** Throws Invalid for files that `select --from` would refuse. */
async function checkFolders(flags: InputFlags): Promise<FleetInputs['folders']> {
  const { from = [], exclude, allowEmpty, kubernetesVersion: serverVersion } = flags;
  if (from.length === 0 && (exclude || allowEmpty)) {
    throw new MoonsieveError('Invalid', `--${exclude ? 'exclude' : 'allow-empty'} is about files, and needs --from`);
  }
  const { openFolder } = await import('../../worker/folders/folder.ts');
  const folders: FleetInputs['folders'] = new Map();
  for (const [name, given] of groupBy(from, ({ name }) => name)) {
    const options = { paths: given.map(({ path }) => path), exclude, allowEmpty, serverVersion };
    await openFolder(options);
    folders.set(name, options);
  }
  return folders;
}

/** Returns the function that gives a definition's live clusters, by the rules of `select`, and notes their origins. */
async function createContextChooser(
  flags: InputFlags,
  { folders, origins }: Omit<FleetInputs, 'policies'>,
): Promise<(definition: Definition) => string[]> {
  if (flags.from && !flags.cluster) return () => [];
  const { createKubeconfigLoader, requireEndpoint } = await import('../../kube/kubeconfig-loader.ts');
  const config = await createKubeconfigLoader(flags.kubeconfig)();
  const named = flags.cluster?.flatMap((pattern) => expandClusterName(pattern, config.names.toSorted()));

  function findServer(cluster: string): string | undefined {
    const context = parseClusterId(cluster).kind ? (flags.managementContext ?? config.current) : cluster;
    try {
      return context && requireEndpoint(config, context).cluster.server;
    } catch (error) {
      if (!(error instanceof MoonsieveError)) throw error;
      // A context with a fault fails by itself. An unknown name is more likely a typo.
      if (config.names.includes(context ?? '')) return undefined;
      throw new MoonsieveError(error.reason, `cluster ${cluster}: ${error.message}`);
    }
  }

  return (definition) => {
    const given = named ?? definition.clusters ?? [];
    const clusters = given.length > 0 ? [...new Set(given)] : config.current ? [config.current] : [];
    if (clusters.length === 0) {
      throw new MoonsieveError('NoTarget', 'no current kubeconfig context: add --cluster NAME or --from NAME=PATH');
    }
    for (const cluster of clusters) {
      if (folders.has(cluster)) throw new MoonsieveError('Invalid', `${cluster} is given by both --cluster and --from`);
      if (!origins.has(cluster)) origins.set(cluster, hashOrigin(['server', findServer(cluster)]));
    }
    return clusters;
  };
}

/**
 * Takes a Selection's own targets out of its document, since the submit names them, and has it watched unless it says
 * otherwise. Other projects' documents, and Argo CD's wildcards, have no `watch`.
 */
function adaptDocument({ definition, document }: FleetPolicy, { poll }: InputFlags): void {
  if (document.apiVersion !== 'moonsieve.dev/v1') return;
  // A copy of the spec would lose its file and lines.
  const spec = document.spec as Record<string, unknown>;
  delete spec.clusters;
  delete spec.clusterSelector;
  if (!definition.spec.resourceSelectors.some(hasWildcard)) spec.watch = poll ? false : (definition.watch ?? true);
}

/** Throws a MoonsieveError that names the cause for any input that cannot be used. It connects to nothing. */
export async function readInputs(paths: string[], flags: InputFlags): Promise<FleetInputs> {
  const given = await readReadOnlyPolicies(paths, flags);
  const folders = await checkFolders(flags);
  const origins = new Map(
    Array.from(folders, ([name, { paths }]) => [name, hashOrigin(['files', paths.map((it) => resolve(it)).sort()])]),
  );
  const chooseContexts = await createContextChooser(flags, { folders, origins });
  const policies = given.map((policy) => {
    if (policy.definition.exception) return { ...policy, clusters: [] };
    if (policy.definition.clusterSelector) {
      warn(
        `${definitionId(policy.definition)}: up ignores clusterSelector, and runs it on each cluster that it is given`,
      );
    }
    adaptDocument(policy, flags);
    return { ...policy, clusters: [...folders.keys(), ...chooseContexts(policy.definition)] };
  });
  return { policies, folders, origins };
}
