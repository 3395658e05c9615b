import { z } from 'zod';
import type { Client, ResultSummary } from '../../client/index.ts';
import { clusterIdSchema } from '../../model/cluster.ts';
import { definitionId, matchesDefinitionName } from '../../model/definition.ts';
import { HISTORY_FORMATS } from '../../report/history.ts';
import { formatResultTitle, formatStatus } from '../../report/results.ts';
import { formatMoment } from '../../report/text.ts';
import { defineCommand } from '../command.ts';
import { countSchema } from '../flags.ts';
import { REDIS_FLAGS, withClient } from '../fleet.ts';
import { declareOutputFlag } from '../results.ts';
import { printNote, printText } from '../terminal.ts';

const SHOWN_TARGETS = 10;

function describeFirstRun(summary: ResultSummary, now: Date): string {
  const { schedule, status, reason, overdue } = summary;
  const state = `it is ${formatStatus(summary, reason)}`;
  if (schedule?.suspended) return 'it is suspended';
  if (!schedule?.nextRunTime) return state;
  const due = `its first run is due at ${formatMoment(schedule.nextRunTime, now)}`;
  return status === 'Provisioned' && !overdue ? due : `${due}, but ${state}`;
}

/** Says on stderr that an Action has no run to show, and when that will change. */
async function explainEmptyHistory(client: Client, name: string, clusters: string[] | undefined): Promise<void> {
  // A Selection may have the same name.
  const action = (await client.definitions()).find(
    (it) => it.kind.endsWith('Action') && matchesDefinitionName(name, it),
  );
  const summaries = action?.hasTarget ? await client.summaries(definitionId(action), { clusters }) : [];
  if (summaries.length === 0) return printNote(`${name} has no run in its history, and no cluster to run on.`);
  const now = await client.now();
  for (const summary of summaries.slice(0, SHOWN_TARGETS)) {
    printNote(`${formatResultTitle(summary)} has not run yet: ${describeFirstRun(summary, now)}.`);
  }
  if (summaries.length > SHOWN_TARGETS) printNote(`Nor has it run on ${summaries.length - SHOWN_TARGETS} more.`);
}

export const historyCommand = defineCommand({
  usage: 'history <name>',
  summary: "Show what an Action's runs did to which object",
  flags: {
    '--cluster <name>': { help: 'show only this cluster; * matches any text', type: z.array(clusterIdSchema) },
    '--limit <runs>': {
      help: 'show only this many of the newest runs (default: all that are kept)',
      type: countSchema,
    },
    ...declareOutputFlag(HISTORY_FORMATS),
    ...REDIS_FLAGS,
  },
  examples: ['moonsieve history weekly-cleanup', 'moonsieve history weekly-cleanup --cluster prod-1 --limit 1 -o json'],
  run: ([name], flags) =>
    withClient(flags, async (client) => {
      const { cluster: clusters, limit, output } = flags;
      const runs = await client.history(name, { clusters, limit });
      printText(HISTORY_FORMATS[output](runs));
      if (runs.length === 0) await explainEmptyHistory(client, name, clusters);
      return 0;
    }),
});
