import { z } from 'zod';
import { clusterIdSchema } from '../../model/cluster.ts';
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
import { callForEachPolicy, findStoredPack } from '../stored-packs.ts';

export const removeCommand = defineCommand({
  usage: 'remove <name|pack>',
  summary: 'Remove a definition or a pack, or take it off some clusters',
  flags: {
    '--cluster <name>': { help: 'take it off this cluster only', type: z.array(clusterIdSchema) },
    '--forget': {
      help: 'also erase the record that an Action ran, so that a submit runs it again',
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
      const results = pack
        ? await callForEachPolicy(pack, async (id) =>
            toReportedResults(await client.remove(id, { ...options, onProgress: undefined })),
          )
        : toReportedResults(await client.remove(name, options));
      printResults(results, output, 'overview', { now: await readTimeForAges(client, results) });
      await explainWaiting(client, results.filter(awaitsWorker));
      // An overdue answer does not fail the command that removes it.
      return getExitCode(results.map(({ status, counts }) => ({ status, counts })));
    });
  },
});
