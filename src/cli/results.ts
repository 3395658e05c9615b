import { z } from 'zod';
import type { Client, Result as ClientResult, ResultSummary } from '../client/index.ts';
import { RESULT_FORMATS, type ResultFormatName } from '../report/formats.ts';
import type { FleetContext, ReportedResult, ResultView } from '../report/results.ts';
import type { FlagSet } from './command.ts';
import { printText } from './terminal.ts';

// `select`, `submit`, `status` and `remove` print results in one of the formats of report/formats.ts.

export const RESULT_OUTPUT_FLAG = {
  '-o, --output <format>': {
    help: 'what to print',
    type: z.enum(Object.keys(RESULT_FORMATS) as ResultFormatName[]),
    default: 'table',
  },
} satisfies FlagSet;

/** Whether a command that shows no match may ask the client for summaries, which cost the same for any number. */
export function acceptsSummaries(output: ResultFormatName): boolean {
  return RESULT_FORMATS[output].acceptsSummaries ?? false;
}

/**
 * Returns the client's results as the CLI shows them. The client gives `matches` to every Provisioned result, so it
 * fills them in for an Action and for a SyncSet without `when`. Those two have no `counts`, and are shown without
 * matches, because an empty list would read as "nothing matched".
 */
export function toReportedResults(results: readonly (ClientResult | ResultSummary)[]): ReportedResult[] {
  return (results as readonly ReportedResult[]).map((result) =>
    result.status === 'Provisioned' && !result.counts
      ? { ...result, matches: undefined, matchCount: undefined }
      : result,
  );
}

/** Returns the time on Redis' clock if a table needs it, which is to show the age of an overdue result or of a match. */
export async function readTimeForAges(client: Client, results: readonly ReportedResult[]): Promise<Date | undefined> {
  const showsAge = results.some(({ overdue, matches }) => overdue || matches?.some(({ since }) => since));
  return showsAge ? client.now() : undefined;
}

export function printResults(
  results: readonly ReportedResult[],
  output: ResultFormatName,
  view: ResultView,
  fleet: FleetContext = {},
): void {
  printText(RESULT_FORMATS[output].format(results, view, fleet));
}

/** Script errors under `onError: Skip` do not fail the command, since the policy has asked for that. */
export function getExitCode(results: readonly Pick<ReportedResult, 'status' | 'counts' | 'overdue'>[]): number {
  return results.some(({ status, counts, overdue }) => status === 'Failed' || overdue || counts?.unjudged) ? 1 : 0;
}
