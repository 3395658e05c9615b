import type { Client } from '../../client/index.ts';
import { type DefinitionIdentity, definitionId } from '../../model/definition.ts';
import { groupBy } from '../../model/group-by.ts';
import { formatDiffs } from '../../report/changes.ts';
import { formatDefinitionName } from '../../report/results.ts';
import { formatCount } from '../../report/text.ts';
import { addClusterSelector, CLUSTER_SELECTOR_FLAG } from '../cluster-selector.ts';
import { defineCommand } from '../command.ts';
import { KIND_FLAG, LUA_PATH_FLAG, OUTPUT_FLAG, PARAM_FLAG } from '../flags.ts';
import { EXTRA_TARGETS_FLAG, REDIS_FLAGS, TIMEOUT_FLAG, toWaitOptions, withClient } from '../fleet.ts';
import { readFleetPolicies, SCRIPT_BYTES_FLAG } from '../policies.ts';
import { getExitCode } from '../results.ts';
import { printJson, printLines, warn } from '../terminal.ts';

/** A diff's own run is fresh, but the stored matches that it is compared with may not be. */
async function warnOfOverdueResults(client: Client, definition: DefinitionIdentity): Promise<void> {
  const { kind, namespace = '', name } = definition;
  const stored = await client.summaries(`${kind}/${namespace}/${name}`);
  const overdue = stored.filter((result) => result.overdue);
  if (overdue.length === 0) return;
  const subject = `${formatDefinitionName(definition)} is overdue on ${formatCount(overdue.length, 'cluster')}`;
  warn(`${subject}, so these changes also include what has happened there since its last run`);
}

export const diffCommand = defineCommand({
  usage: 'diff <file|policy|pack...>',
  summary: 'Show which objects would enter or leave the match if this were submitted',
  flags: {
    ...EXTRA_TARGETS_FLAG,
    ...CLUSTER_SELECTOR_FLAG,
    ...TIMEOUT_FLAG,
    ...PARAM_FLAG,
    ...LUA_PATH_FLAG,
    ...KIND_FLAG,
    ...SCRIPT_BYTES_FLAG,
    ...OUTPUT_FLAG,
    ...REDIS_FLAGS,
  },
  examples: ['moonsieve diff policy.yaml'],
  async run([files], flags) {
    const policies = addClusterSelector(await readFleetPolicies(files, flags), flags);
    const options = { clusters: flags.cluster, ...toWaitOptions(flags) };
    const results = await withClient(flags, async (client) => {
      const diffs = await client.diff(
        policies.map(({ document }) => document),
        options,
      );
      const byDefinition = groupBy(diffs, definitionId);
      for (const { definition } of policies) {
        const own = byDefinition.get(definitionId(definition)) ?? [];
        if (definition.exception || own.some(({ status }) => status !== 'Removed')) continue;
        const why = 'no registered cluster matches the clusterSelector';
        warn(`${formatDefinitionName(definition)} would have no target: ${why}`);
      }
      for (const [first] of byDefinition.values()) await warnOfOverdueResults(client, first);
      return diffs;
    });
    if (flags.output === 'json') printJson({ results });
    else printLines(formatDiffs(results));
    return getExitCode(results);
  },
});
