import { z } from 'zod';
import type { Client, DefinitionInfo, ExceptionStatus } from '../../client/index.ts';
import { clusterIdSchema } from '../../model/cluster.ts';
import { namespaceSchema } from '../../model/field-schemas.ts';
import { describeExceptionState, formatExceptionTable, needsAttention } from '../../report/exception-status.ts';
import type { ResultFormatName } from '../../report/formats.ts';
import { narrowToNamespace } from '../../report/namespace.ts';
import type { FleetContext, ReportedResult, ResultView } from '../../report/results.ts';
import { defineCommand, type FlagSet, type FlagValues } from '../command.ts';
import { awaitsWorker, explainWaiting } from '../diagnosis.ts';
import { textSchema } from '../flags.ts';
import { REDIS_FLAGS, withClient } from '../fleet.ts';
import {
  acceptsSummaries,
  getExitCode,
  printResults,
  RESULT_OUTPUT_FLAG,
  readTimeForAges,
  toReportedResults,
} from '../results.ts';
import { callForEachPolicy, findStoredPack, type StoredPack } from '../stored-packs.ts';
import { printError, printJson, printLines, printNote, warn } from '../terminal.ts';

const FLAGS = {
  '--cluster <name>': { help: 'show only this cluster; * matches any text', type: z.array(clusterIdSchema) },
  '-n, --namespace <name>': {
    help: 'show and count only the objects in this namespace',
    type: textSchema.pipe(namespaceSchema),
  },
  ...RESULT_OUTPUT_FLAG,
  ...REDIS_FLAGS,
} satisfies FlagSet;

/** Only whole results say which namespace each match is in, so `-n` reads them even for the overview. */
async function readResults(
  client: Client,
  name: string | undefined,
  { cluster: clusters, namespace, output }: FlagValues<typeof FLAGS>,
): Promise<ReportedResult[]> {
  const useSummaries = name === undefined && namespace === undefined && acceptsSummaries(output);
  const results = toReportedResults(
    await (useSummaries ? client.summaries(name, { clusters }) : client.status(name, { clusters })),
  );
  return namespace === undefined ? results : results.map((result) => narrowToNamespace(result, namespace));
}

async function readDefinitions(
  client: Client,
  name: string | undefined,
  pack: StoredPack | undefined,
): Promise<DefinitionInfo[]> {
  return pack ? callForEachPolicy(pack, (id) => client.definitions(id)) : client.definitions(name);
}

async function readPackExceptions(client: Client, { ids }: StoredPack): Promise<ExceptionStatus[]> {
  const all = await client.exceptions();
  return all.filter((it) => it.state === 'Unreadable' || it.definitions.some((id) => ids.includes(id)));
}

/** The table and JSON have a place for Exceptions. With any other format, those that need attention go to stderr. */
function printStatus(
  results: readonly ReportedResult[],
  exceptions: readonly ExceptionStatus[],
  output: ResultFormatName,
  view: ResultView,
  fleet: FleetContext,
): void {
  const { withoutTarget = [] } = fleet;
  if (exceptions.length === 0) return printResults(results, output, view, fleet);
  if (output === 'table') {
    const hasResults = results.length + withoutTarget.length > 0;
    if (hasResults) printResults(results, output, view, fleet);
    return printLines([...(hasResults ? [''] : []), ...formatExceptionTable(exceptions)]);
  }
  if (output === 'json') printJson({ results, ...(withoutTarget.length > 0 && { withoutTarget }), exceptions });
  else printResults(results, output, view, fleet);
  for (const exception of exceptions.filter(needsAttention)) warn(describeExceptionState(exception));
}

export const statusCommand = defineCommand({
  usage: 'status [name|pack]',
  summary: 'Show the fleet, or the matches of one definition or pack',
  flags: FLAGS,
  examples: [
    'moonsieve status',
    'moonsieve status EventSource/big-claims -o json',
    "moonsieve status big-claims --cluster 'prod-*' -n shop",
  ],
  run: ([name], flags) =>
    withClient(flags, async (client) => {
      const view = name === undefined ? 'overview' : 'details';
      const pack = name === undefined ? undefined : await findStoredPack(client, name);
      // A definition without a target is on no cluster, so the overview of some clusters leaves it out.
      const definitions = flags.cluster && name === undefined ? [] : await readDefinitions(client, name, pack);
      if (name !== undefined && definitions.length === 0) {
        printResults([], flags.output, view);
        printError(`no definition is called ${name}: moonsieve status lists them`);
        return 1;
      }
      const results = await (pack
        ? callForEachPolicy(pack, (id) => readResults(client, id, flags))
        : readResults(client, name, flags));
      const exceptions = await (pack ? readPackExceptions(client, pack) : client.exceptions(name));
      if (pack?.missing.length) warn(`these policies of ${name} are not stored: ${pack.missing.join(', ')}`);
      const withoutTarget = definitions.filter(({ hasTarget, reason }) => reason && !hasTarget);
      if (results.length + withoutTarget.length + exceptions.length === 0) printNote('No results: nothing is stored.');
      const fleet = { withoutTarget, now: await readTimeForAges(client, results) };
      printStatus(results, exceptions, flags.output, view, fleet);
      await explainWaiting(client, results.filter(awaitsWorker));
      const isBroken = withoutTarget.length > 0 || exceptions.some(({ state }) => state === 'Unreadable');
      return isBroken ? 1 : getExitCode(results);
    }),
});
