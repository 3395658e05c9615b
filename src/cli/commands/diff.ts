import type { Diff } from '../../client/index.ts';
import { formatDiffs } from '../../report/changes.ts';
import { defineCommand } from '../command.ts';
import { KIND_FLAG, OUTPUT_FLAG } from '../flags.ts';
import { EXTRA_TARGETS_FLAG, REDIS_FLAGS, TIMEOUT_FLAG, toWaitOptions, withClient } from '../fleet.ts';
import { readFleetPolicies, SCRIPT_BYTES_FLAG } from '../policies.ts';
import { getExitCode } from '../results.ts';
import { printJson, printLines, warn } from '../terminal.ts';

export const diffCommand = defineCommand({
  usage: 'diff <file...>',
  summary: 'Show which objects would enter or leave the match if this were submitted',
  flags: { ...EXTRA_TARGETS_FLAG, ...TIMEOUT_FLAG, ...KIND_FLAG, ...SCRIPT_BYTES_FLAG, ...OUTPUT_FLAG, ...REDIS_FLAGS },
  examples: ['moonsieve diff policy.yaml'],
  async run([files], flags) {
    const policies = await readFleetPolicies(files, flags);
    const options = { clusters: flags.cluster, ...toWaitOptions(flags) };
    const results: Diff[] = [];
    await withClient(flags, async (client) => {
      for (const { document } of policies) results.push(...(await client.diff(document, options)));
    });
    if (results.length === 0) warn('no registered cluster matches the clusterSelector');
    if (flags.output === 'json') printJson({ results });
    else printLines(formatDiffs(results));
    return getExitCode(results);
  },
});
