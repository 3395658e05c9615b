import { defineCommand } from '../command.ts';
import { REDIS_FLAGS, withClient } from '../fleet.ts';
import { acceptsSummaries, getExitCode, printResults, RESULT_OUTPUT_FLAG, toReportedResults } from '../results.ts';
import { printNote } from '../terminal.ts';

export const statusCommand = defineCommand({
  usage: 'status [name]',
  summary: 'Show the fleet, or the matches of one definition',
  flags: { ...RESULT_OUTPUT_FLAG, ...REDIS_FLAGS },
  examples: ['moonsieve status', 'moonsieve status EventSource/big-claims -o json'],
  async run([name], flags) {
    const view = name === undefined ? 'overview' : 'details';
    const useSummaries = view === 'overview' && acceptsSummaries(flags.output);
    const results = await withClient(flags, async (client) =>
      toReportedResults(useSummaries ? await client.summaries() : await client.status(name)),
    );
    if (results.length === 0) {
      printNote(`No results${name === undefined ? '' : ` for ${name}`}: nothing is stored, or it has no target.`);
    }
    printResults(results, flags.output, view);
    return getExitCode(results);
  },
});
