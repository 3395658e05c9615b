import { z } from 'zod';
import type { Client, Result as ClientResult, ResultSummary } from '../client/index.ts';
import { RESULT_FORMATS, type ResultFormatName } from '../report/formats.ts';
import type { FleetContext, ReportedResult, ResultFormat, ResultView } from '../report/results.ts';
import { printText } from './terminal.ts';

// `select`, `submit`, `status` and `remove` print results in one of the formats of report/formats.ts.

type OutputFlag<Name extends string> = {
  '-o, --output <format>': { help: string; type: z.ZodType<Name>; default: 'table' };
};

/** Declares `-o` with the keys of `formats` as its choices. */
export function declareOutputFlag<Name extends string>(formats: Record<Name, unknown>): OutputFlag<Name> {
  const type = z.enum(Object.keys(formats) as Name[]) as z.ZodType<Name>;
  return { '-o, --output <format>': { help: 'what to print', type, default: 'table' } };
}

export const RESULT_OUTPUT_FLAG = declareOutputFlag(RESULT_FORMATS);

/** Whether a command that shows no match may ask the client for summaries, which cost the same for any number. */
export function acceptsSummaries(output: ResultFormatName): boolean {
  return RESULT_FORMATS[output].acceptsSummaries ?? false;
}

/**
 * Returns a client's result as the CLI shows it. The client gives `matches` to every Provisioned result, so it
 * fills them in for an Action and for a SyncSet without `when`. Those two have no `counts`, and are shown without
 * matches, because an empty list would read as "nothing matched".
 */
export function toReportedResult(given: ClientResult | ResultSummary): ReportedResult {
  const result = given as ReportedResult;
  return result.status === 'Provisioned' && !result.counts
    ? { ...result, matches: undefined, matchCount: undefined }
    : result;
}

export function toReportedResults(results: readonly (ClientResult | ResultSummary)[]): ReportedResult[] {
  return results.map(toReportedResult);
}

/** Returns the time on Redis' clock if a table needs it, which is to show how far off a run or a match is, or an overdue result. */
export async function readTimeForAges(client: Client, results: readonly ReportedResult[]): Promise<Date | undefined> {
  const showsAge = results.some(
    ({ overdue, schedule, matches }) => overdue || schedule || matches?.some(({ since }) => since),
  );
  return showsAge ? client.now() : undefined;
}

/** `output` is a format, or the name of one of RESULT_FORMATS. */
export function printResults(
  results: readonly ReportedResult[],
  output: ResultFormat | ResultFormatName,
  view: ResultView,
  fleet: FleetContext = {},
): void {
  const format = typeof output === 'string' ? RESULT_FORMATS[output] : output;
  printText(format.format(results, view, fleet));
}

/** Script errors under `onError: Skip` do not fail the command, since the policy has asked for that. */
export function getExitCode(results: readonly Pick<ReportedResult, 'status' | 'counts' | 'overdue'>[]): number {
  return results.some(({ status, counts, overdue }) => status === 'Failed' || overdue || counts?.unjudged) ? 1 : 0;
}
