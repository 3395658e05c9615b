import { z } from 'zod';
import type { Client } from '../../client/index.ts';
import { clusterIdSchema, parseClusterId } from '../../model/cluster.ts';
import { MoonsieveError } from '../../model/errors.ts';
import type { ReportedResult } from '../../report/results.ts';
import { defineCommand } from '../command.ts';
import { awaitsWorker, explainWaiting } from '../diagnosis.ts';
import { switchSchema } from '../flags.ts';
import { REDIS_FLAGS, TIMEOUT_FLAG, toWaitOptions, withClient } from '../fleet.ts';
import {
  acceptsSummaries,
  getExitCode,
  printResults,
  RESULT_OUTPUT_FLAG,
  readTimeForAges,
  toReportedResults,
} from '../results.ts';
import { findSharedTargets, formatPackNames, listRunningClusters } from '../shared-policies.ts';
import { callForEachPolicy, findStoredPack, type StoredPack } from '../stored-packs.ts';
import { printNote } from '../terminal.ts';

export const removeCommand = defineCommand({
  usage: 'remove <name|pack>',
  summary: 'Remove a definition or a pack, or take it off some clusters',
  flags: {
    '--cluster <name>': { help: 'take it off this cluster only', type: z.array(clusterIdSchema) },
    '--forget': {
      help: 'also erase the history of an Action and the record that it ran, so that a submit runs it again',
      type: switchSchema,
    },
    '--orphan': { help: 'forget what it wrote to the clusters, and delete nothing', type: switchSchema },
    '--wait': { help: 'return when every result is Removed, or has failed', type: switchSchema },
    ...TIMEOUT_FLAG,
    ...RESULT_OUTPUT_FLAG,
    ...REDIS_FLAGS,
  },
  examples: ['moonsieve remove big-claims --wait'],
  async run([name], flags) {
    const { cluster: clusters, forget, orphan, wait, output } = flags;
    const summaries = acceptsSummaries(output);
    const options = { clusters, forget, orphan, wait, summaries, mustExist: true, ...toWaitOptions(flags) };
    return withClient(flags, async (client) => {
      const pack = forget ? undefined : await findStoredPack(client, name);
      const removePolicy: RemovePolicy = async (id, from) =>
        toReportedResults(await client.remove(id, { ...options, clusters: from, onProgress: undefined }));
      const results = pack
        ? await removePack(client, pack, clusters, removePolicy)
        : toReportedResults(await client.remove(name, options));
      printResults(results, output, 'overview', { now: await readTimeForAges(client, results) });
      await explainWaiting(client, results.filter(awaitsWorker));
      // An overdue answer does not fail the command that removes it.
      return getExitCode(results.map(({ status, counts }) => ({ status, counts })));
    });
  },
});

/** Takes a policy off these clusters, or without them removes it altogether. */
type RemovePolicy = (id: string, clusters: string[] | undefined) => Promise<ReportedResult[]>;

/** Removes the pack's policies, but leaves each on the clusters where another pack runs it too. */
async function removePack(
  client: Client,
  pack: StoredPack,
  clusters: string[] | undefined,
  removePolicy: RemovePolicy,
): Promise<ReportedResult[]> {
  const shared = await findSharedTargets(client, pack.ids);
  const removals = new Map<string, string[] | undefined>(pack.ids.map((id) => [id, clusters]));
  const kept = new Map<string, string[]>();
  for (const [id, packsByCluster] of shared) {
    const wanted = clusters ?? (await listRunningClusters(client, id));
    // A flag may give only the name of a cluster whose id also has a kind and a namespace.
    const packsByName = new Map([...packsByCluster].map(([cluster, other]) => [parseClusterId(cluster).name, other]));
    const findOtherPack = (cluster: string): string | undefined =>
      packsByCluster.get(cluster) ?? (clusters && packsByName.get(cluster));
    const free = wanted.filter((cluster) => !findOtherPack(cluster));
    if (free.length < wanted.length)
      kept.set(
        id,
        wanted.flatMap((cluster) => findOtherPack(cluster) ?? []),
      );
    if (free.length > 0) removals.set(id, free);
    else removals.delete(id);
  }
  const others = formatPackNames([...kept.values()].flat());
  if (removals.size === 0) {
    throw new MoonsieveError(
      'Invalid',
      `nothing was removed, because all of its policies also run as part of ${others}`,
    );
  }
  const results = await callForEachPolicy({ ids: [...removals.keys()] }, (id) => removePolicy(id, removals.get(id)));
  const names = [...kept.keys()].map((id) => id.replace('Selection/', '')).sort();
  if (names.length > 0) printNote(`These stay where they also run as part of ${others}: ${names.join(', ')}`);
  return results;
}
