import { existsSync, fstatSync, statSync } from 'node:fs';
import { z } from 'zod';
import type { FileSource } from '../files/source.ts';
import type { Clusters } from '../kube/clusters.ts';
import { clusterIdSchema } from '../model/cluster.ts';
import type { Definition } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import type { Result } from '../model/result.ts';
import { describeType, matchesWildcard } from '../model/type-match.ts';
import { formatFirstNames } from '../report/text.ts';
import { type CLUSTER_ACCESS_FLAGS, openClusters } from './clusters.ts';
import type { FlagSet, FlagValues } from './command.ts';
import { FILE_FLAGS, switchSchema, textSchema } from './flags.ts';
import { closeOnStopSignal } from './signals.ts';
import { warn } from './terminal.ts';

// `select` and `query` read objects from files or from live clusters. They share these flags, and this way to find them.

/** A result from `--from` has this as the name of its cluster. */
export const FILES_CLUSTER = 'files';
export const CLUSTERS_AT_ONCE = 16;

export const SOURCE_FLAGS = {
  '--from <path>': {
    help: 'manifests, a kubectl dump, a folder, or - for stdin',
    type: z.array(textSchema),
    conflicts: 'cluster',
  },
  '--cluster <name>': {
    help: "a kubeconfig context, in which * matches any text; default: a policy's clusters, or the current context",
    type: z.array(clusterIdSchema),
  },
  '--all-clusters': { help: 'every context of the kubeconfig', type: switchSchema, conflicts: 'cluster' },
  ...FILE_FLAGS,
  '--kubernetes-version <version>': {
    help: 'of the cluster that --from stands for, for ms.cluster and for a Classifier',
    type: textSchema,
  },
} satisfies FlagSet;

export type SourceFlags = FlagValues<typeof SOURCE_FLAGS> & FlagValues<typeof CLUSTER_ACCESS_FLAGS>;

/** Throws Invalid for flags that would otherwise be ignored. */
export function checkSourceFlags({ from, allClusters, exclude, allowEmpty }: SourceFlags): void {
  if (from && allClusters) throw new MoonsieveError('Invalid', '--from cannot be used with --all-clusters');
  if (from || !(exclude || allowEmpty)) return;
  throw new MoonsieveError('Invalid', `--${exclude ? 'exclude' : 'allow-empty'} is about files, and needs --from`);
}

/**
 * The shell makes the file of `> baseline.json` before the command starts. In a folder of `--from`, that empty file would
 * look like the dump of a failed command, so it is left out.
 */
function createOutputFileTest(): ((path: string) => boolean) | undefined {
  const output = fstatSync(process.stdout.fd, { bigint: true });
  if (!output.isFile()) return undefined;
  return (path) => {
    const stats = existsSync(path) ? statSync(path, { bigint: true }) : undefined;
    return stats?.ino === output.ino && stats.dev === output.dev;
  };
}

export async function openSourceFiles(paths: string[], flags: SourceFlags): Promise<FileSource> {
  const { openFiles } = await import('../files/source.ts');
  const { exclude, allowEmpty, kubernetesVersion: serverVersion } = flags;
  return openFiles(paths, { exclude, allowEmpty, serverVersion, isOutputFile: createOutputFileTest() });
}

/** Returns the kinds of the definitions that find no object at all in the files, or nothing if there are none. */
function describeAbsentTypes(files: FileSource, definitions: readonly Definition[]): string[] {
  const absent = definitions.map(({ spec }) => files.findAbsentTypes([spec])).filter((types) => types.length > 0);
  if (absent.length === 0) return [];
  const share = `, so ${absent.length} of ${definitions.length} policies had nothing to judge`;
  return [formatFirstNames(absent.flat().map(describeType)) + (definitions.length > 1 ? share : '')];
}

/** Says each of the results' warnings once. Every policy of a pack may miss some kinds, so all of those share one line. */
export function printFileWarnings(
  files: FileSource,
  definitions: readonly Definition[],
  results: readonly Result[] = [],
): void {
  const missing: { types: string; purpose: string }[] = [];
  for (const warning of new Set(results.flatMap(({ warnings = [] }) => warnings))) {
    const [, types, purpose = ''] = /^the files hold no (.+?)( to look up)?$/.exec(warning) ?? [];
    if (types) missing.push({ types, purpose });
    else warn(warning);
  }
  const merged = Array.from(
    groupBy(missing, (it) => it.purpose),
    ([purpose, group]) => {
      const types = new Set(group.flatMap((it) => it.types.split(', ')));
      return [...types].join(', ') + purpose;
    },
  );
  const parts = [...describeAbsentTypes(files, definitions), ...merged];
  if (parts.length > 0) warn(`the files hold no ${parts.join('; and no ')}`);
}

/** The clusters that a command is to read. */
export interface ChosenClusters {
  clusters: Clusters;
  /** Those of `--cluster` or `--all-clusters`, each once. It is absent if neither was given. */
  named?: string[];
  /** Throws NoTarget if the kubeconfig has no current context. */
  requireCurrent: () => string;
}

/** A name without a wildcard is kept even if no context has it: it may be a managed cluster's, and otherwise its result fails. */
export function expandClusterName(pattern: string, contexts: readonly string[]): string[] {
  if (!pattern.includes('*') || contexts.includes(pattern)) return [pattern];
  const found = contexts.filter((name) => matchesWildcard(pattern, name));
  if (found.length > 0) return found;
  const known = contexts.length > 0 ? `its contexts are ${formatFirstNames(contexts)}` : 'it has none';
  throw new MoonsieveError('NoTarget', `--cluster ${pattern} matches no context of the kubeconfig: ${known}`);
}

/** Opens the clusters, and closes them when `work` has ended. Throws NoTarget if a glob or `--all-clusters` finds none. */
export async function withChosenClusters<T>(
  flags: SourceFlags,
  work: (chosen: ChosenClusters) => Promise<T>,
): Promise<T> {
  const clusters = await openClusters(flags);
  closeOnStopSignal(clusters);
  try {
    const { names, current } = await clusters.listContexts();
    const contexts = names.toSorted();
    const named = flags.allClusters ? contexts : flags.cluster?.flatMap((it) => expandClusterName(it, contexts));
    if (named?.length === 0) throw new MoonsieveError('NoTarget', '--all-clusters: the kubeconfig has no context');
    const requireCurrent = (): string => {
      if (current) return current;
      throw new MoonsieveError('NoTarget', 'no current kubeconfig context: add --cluster or --from');
    };
    return await work({ clusters, named: named && [...new Set(named)], requireCurrent });
  } finally {
    clusters.close();
  }
}
