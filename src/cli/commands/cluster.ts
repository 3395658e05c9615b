import { z } from 'zod';
import type { RegisteredCluster, Relabelling } from '../../client/index.ts';
import { formatClusterId } from '../../model/cluster.ts';
import { MoonsieveError } from '../../model/errors.ts';
import { DEFAULT_POOL, findPool } from '../../model/workers.ts';
import { formatLabels } from '../../report/results.ts';
import { formatTable, indent } from '../../report/text.ts';
import { formatPoolName } from '../../report/workers.ts';
import { type AddCommand, defineCommand, type FlagSet } from '../command.ts';
import { warnOfUnservedPools } from '../diagnosis.ts';
import { OUTPUT_FLAG, switchSchema } from '../flags.ts';
import { REDIS_FLAGS, withClient } from '../fleet.ts';
import { printJson, printLines, printNote } from '../terminal.ts';

// These are the subcommands of `moonsieve cluster`, which keep the fleet's registry of clusters and their labels.

const DRY_RUN_FLAG = {
  '--dry-run': { help: 'change nothing: print which definitions the cluster would gain and lose', type: switchSchema },
} satisfies FlagSet;

/** Lists the definitions that a cluster gains and loses through its new labels. */
function formatTargetChanges({ gained, lost, pruned }: Relabelling, dryRun = false): string[] {
  const [gains, loses, are] = dryRun ? ['would gain', 'would lose', 'would be'] : ['gains', 'loses', 'are'];
  return indent([
    ...lost.map((id) => `${loses} ${id}${pruned.includes(id) ? `, whose objects there ${are} pruned` : ''}`),
    ...gained.map((id) => `${gains} ${id}`),
  ]);
}

const addCommand = defineCommand({
  usage: 'add <name...>',
  summary: 'Register clusters',
  flags: {
    '-l, --label <key=value>': {
      help: 'for clusterSelector to match',
      type: z.array(z.string().includes('=', 'is KEY=VALUE')),
    },
    '--replace': {
      help: "replace a registered cluster's labels, even if it loses labels or Sync sets by that",
      type: switchSchema,
    },
    ...DRY_RUN_FLAG,
    ...REDIS_FLAGS,
  },
  examples: [
    'moonsieve cluster add prod-1 --label env=prod --label region=eu',
    'moonsieve cluster add SveltosCluster:fleet/prod-2',
  ],
  run: ([names], flags) =>
    withClient(flags, async (client) => {
      // `env=prod` among the names is a label that lacks its flag, and would register a cluster of that name.
      const stray = names.find((name) => name.includes('='));
      if (stray) throw new MoonsieveError('Invalid', `${stray} looks like a label: write --label ${stray}`);
      const pairs = (flags.label ?? []).flatMap((label) => label.split(/,(?=[^,]*=)/));
      const labels = Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s, 2)));
      const { replace, dryRun } = flags;
      // The later clusters are tried first, so that a refusal of one does not leave the earlier ones changed.
      for (const name of names.slice(1)) await client.addCluster(name, { labels, replace, dryRun: true });
      for (const name of names) {
        const change = await client.addCluster(name, { labels, replace, dryRun });
        printLines([`${name} ${dryRun ? 'would be ' : ''}registered`, ...formatTargetChanges(change, dryRun)]);
      }
      await warnOfUnservedPools(client, [findPool(labels)]);
      return 0;
    }),
});

function parseLabelChange(change: string): [key: string, value: string | null] {
  const [key = '', value] = change.split(/=(.*)/s, 2);
  if (value !== undefined) return [key, value];
  if (key.endsWith('-')) return [key.slice(0, -1), null];
  throw new MoonsieveError('Invalid', `${JSON.stringify(change)} is neither KEY=VALUE nor KEY-`);
}

const labelCommand = defineCommand({
  usage: 'label <name> <change...>',
  summary: 'Set labels of a cluster with KEY=VALUE, or remove them with KEY-, and keep its others',
  flags: { ...DRY_RUN_FLAG, ...REDIS_FLAGS },
  examples: ['moonsieve cluster label prod-1 region=eu canary- --dry-run'],
  run: ([name, changes], { dryRun, ...flags }) =>
    withClient(flags, async (client) => {
      const change = await client.labelCluster(name, {
        labels: Object.fromEntries(changes.map(parseLabelChange)),
        dryRun,
      });
      const labels = formatLabels(change.labels) || 'no labels';
      printLines([`${name} ${dryRun ? 'would have' : 'has'} ${labels}`, ...formatTargetChanges(change, dryRun)]);
      await warnOfUnservedPools(client, [findPool(change.labels)]);
      return 0;
    }),
});

/** The column POOL appears only in a fleet that has pools. */
function formatClusters(clusters: readonly RegisteredCluster[], unserved: readonly string[]): string[] {
  const hasPools = clusters.some(({ labels }) => findPool(labels) !== DEFAULT_POOL);
  const formatPool = (pool: string): string => `${formatPoolName(pool)}${unserved.includes(pool) ? ', no worker' : ''}`;
  return formatTable(
    clusters.map((cluster) => ({
      NAME: formatClusterId(cluster),
      POOL: hasPools ? formatPool(findPool(cluster.labels)) : undefined,
      LABELS: formatLabels(cluster.labels),
    })),
  );
}

const listCommand = defineCommand({
  usage: 'list',
  summary: 'Show the registered clusters',
  flags: { ...OUTPUT_FLAG, ...REDIS_FLAGS },
  examples: ['moonsieve cluster list -o json'],
  run: (_args, flags) =>
    withClient(flags, async (client) => {
      const clusters = await client.listClusters();
      const pools = clusters.map(({ labels }) => findPool(labels));
      const unserved = await warnOfUnservedPools(client, pools);
      if (flags.output === 'json') printJson({ clusters });
      else if (clusters.length === 0) printNote('No cluster is registered.');
      else printLines(formatClusters(clusters, unserved));
      return 0;
    }),
});

const removeCommand = defineCommand({
  usage: 'remove <name...>',
  summary: 'Forget clusters and their results; nothing on them is deleted',
  flags: REDIS_FLAGS,
  examples: ['moonsieve cluster remove prod-1'],
  run: ([names], flags) =>
    withClient(flags, async (client) => {
      let code = 0;
      for (const name of names) {
        if (await client.removeCluster(name)) printLines([`${name} forgotten`]);
        else {
          printNote(`error: no cluster is called ${name}: moonsieve cluster list shows them`);
          code = 2;
        }
      }
      return code;
    }),
});

export const clusterCommand: AddCommand = (program, onExitCode) => {
  const parent = program.command('cluster').description('Manage the registry that clusterSelector picks from');
  for (const addSubcommand of [addCommand, labelCommand, listCommand, removeCommand]) addSubcommand(parent, onExitCode);
};
