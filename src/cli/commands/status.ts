import { z } from 'zod';
import type { Client, DefinitionInfo, ExceptionStatus } from '../../client/index.ts';
import { clusterIdSchema } from '../../model/cluster.ts';
import { definitionId } from '../../model/definition.ts';
import { namespaceSchema } from '../../model/field-schemas.ts';
import { compareText } from '../../model/json.ts';
import { describeExceptionState, formatExceptionTable, needsAttention } from '../../report/exception-status.ts';
import { RESULT_FORMATS, STATUS_FORMATS, type StatusFormatName } from '../../report/formats.ts';
import type { DefinitionWithoutTarget, FleetContext, ReportedResult, ResultView } from '../../report/results.ts';
import { describeMissedClusters } from '../../report/schedules.ts';
import { defineCommand, type FlagSet, type FlagValues } from '../command.ts';
import { type PrintedResults, streamCsv } from '../csv-stream.ts';
import { awaitsWorker, explainWaiting } from '../diagnosis.ts';
import { textSchema } from '../flags.ts';
import { REDIS_FLAGS, withClient } from '../fleet.ts';
import { collectResults } from '../fleet-scan.ts';
import { declareOutputFlag, getExitCode, printResults, readTimeForAges, toReportedResults } from '../results.ts';
import { callForEachPolicy, findStoredPack, type StoredPack } from '../stored-packs.ts';
import { printError, printLines, printNote, warn } from '../terminal.ts';

const FLAGS = {
  '--cluster <name>': { help: 'show only this cluster; * matches any text', type: z.array(clusterIdSchema) },
  '-n, --namespace <name>': {
    help: 'show and count only the objects in this namespace',
    type: textSchema.pipe(namespaceSchema),
  },
  ...declareOutputFlag(STATUS_FORMATS),
  ...REDIS_FLAGS,
} satisfies FlagSet;

type StatusFlags = FlagValues<typeof FLAGS>;

/** It stands in a report for a definition that is not stored, so that the report does not read as one that found nothing. */
function toMissingDefinition(name: string): DefinitionWithoutTarget {
  return { kind: 'Selection', name, reason: 'NotFound', failureMessage: `no definition is called ${name}` };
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

/** Only whole results say which namespace each match is in, so `-n` reads them even for the overview. */
async function readResults(
  client: Client,
  names: string[] | undefined,
  { cluster: clusters, namespace, output }: StatusFlags,
): Promise<ReportedResult[]> {
  if (!names && namespace === undefined && STATUS_FORMATS[output].acceptsSummaries) {
    return toReportedResults(await client.summaries(undefined, { clusters }));
  }
  const scan = await client.scan(names, { clusters });
  // The table and JSON list every match.
  const results = await collectResults(scan, { namespace, isBounded: !(output in RESULT_FORMATS) });
  return results.sort((a, b) => compareText(definitionId(a), definitionId(b)));
}

function printStatus(
  results: readonly ReportedResult[],
  output: StatusFormatName,
  view: ResultView,
  fleet: FleetContext,
): void {
  const { withoutTarget = [], exceptions = [] } = fleet;
  if (output !== 'table' || exceptions.length === 0) return printResults(results, STATUS_FORMATS[output], view, fleet);
  const hasResults = results.length + withoutTarget.length > 0;
  if (hasResults) printResults(results, output, view, fleet);
  printLines([...(hasResults ? [''] : []), ...formatExceptionTable(exceptions)]);
}

/** Prints the results in the format that `-o` names, and returns what the command must still know of them. */
async function reportResults(
  client: Client,
  names: string[] | undefined,
  flags: StatusFlags,
  fleet: FleetContext,
): Promise<PrintedResults> {
  const { output, cluster: clusters, namespace } = flags;
  if (output === 'csv')
    return streamCsv(await client.scan(names, { clusters }), namespace, { ...fleet, now: await client.now() });
  const results = await readResults(client, names, flags);
  const now = await (output in RESULT_FORMATS ? readTimeForAges(client, results) : client.now());
  printStatus(results, output, names ? 'details' : 'overview', { ...fleet, now });
  const isNarrowedAway = results.every(({ matches = [] }) => matches.length === 0);
  const matchesElsewhere = isNarrowedAway
    ? results.reduce((sum, it) => sum + (it.narrowedTo?.matchesElsewhere ?? 0), 0)
    : 0;
  return {
    matchesElsewhere,
    count: results.length,
    waiting: results.filter(awaitsWorker),
    exitCode: getExitCode(results),
  };
}

export const statusCommand = defineCommand({
  usage: 'status [name|pack]',
  summary: 'Show the fleet, or the matches of one definition or pack',
  flags: FLAGS,
  examples: [
    'moonsieve status',
    'moonsieve status EventSource/big-claims -o json',
    "moonsieve status big-claims --cluster 'prod-*' -n shop",
    'moonsieve status recommended -o csv > findings.csv',
  ],
  run: ([name], flags) =>
    withClient(flags, async (client) => {
      const pack = name === undefined ? undefined : await findStoredPack(client, name);
      const definitions = await readDefinitions(client, name, pack);
      if (name !== undefined && definitions.length === 0) {
        const gap = toMissingDefinition(name);
        printResults([], STATUS_FORMATS[flags.output], 'details', {
          withoutTarget: flags.output in RESULT_FORMATS ? [] : [gap],
        });
        printError(`${gap.failureMessage}: moonsieve status lists them`);
        return 1;
      }
      const exceptions = await (pack ? readPackExceptions(client, pack) : client.exceptions(name));
      // A definition without a target is on no cluster, so the overview of some clusters leaves it out.
      const untargeted = (flags.cluster && name === undefined ? [] : definitions)
        .filter(({ hasTarget, reason }) => reason && !hasTarget)
        .map(({ description: _description, remediation: _remediation, ...definition }) => definition);
      const withoutTarget = [...untargeted, ...(pack?.missing.map(toMissingDefinition) ?? [])];
      const policies = new Map(definitions.map((definition) => [definitionId(definition), definition]));
      const names = name === undefined ? undefined : (pack?.ids ?? [name]);
      const printed = await reportResults(client, names, flags, { withoutTarget, exceptions, policies });
      for (const warning of describeMissedClusters({ policies })) warn(warning);
      if (pack?.missing.length) warn(`these policies of ${name} are not stored: ${pack.missing.join(', ')}`);
      if (printed.matchesElsewhere && !(flags.output in RESULT_FORMATS))
        warn(`no match is in namespace ${flags.namespace}, and ${printed.matchesElsewhere} are elsewhere`);
      if (printed.count + withoutTarget.length + exceptions.length === 0) printNote('No results: nothing is stored.');
      if (flags.output !== 'table')
        for (const it of exceptions.filter(needsAttention)) warn(describeExceptionState(it));
      await explainWaiting(client, printed.waiting);
      const isBroken = withoutTarget.length > 0 || exceptions.some(({ state }) => state === 'Unreadable');
      return isBroken ? 1 : printed.exitCode;
    }),
});
