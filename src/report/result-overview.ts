import { formatClusterId } from '../model/cluster.ts';
import { groupBy } from '../model/group-by.ts';
import type { Status } from '../model/result.ts';
import { summarizeAction } from './actions.ts';
import { countMatches, formatDefinitionName, formatResultTitle, type ReportedResult } from './results.ts';
import { summarizeInventory } from './sync-sets.ts';
import { formatCount, formatTable, indent, joinParagraphs, type TableRow } from './text.ts';

// This is the table that `status`, `submit` and `remove` print: a row for each result, and then the warnings and the
// failures by their reason. It only counts matches, so summaries are all that it needs.

/** Past this many results, the table has a row for each definition and not for each result. */
const MAX_RESULT_ROWS = 50;
const SHOWN_NAMES = 5;
const SHOWN_MESSAGES = 3;

/** An answer that is not known is shown as `-`, and never as 0. */
function formatMatchCount(result: ReportedResult): string {
  const count = countMatches(result);
  if (count === undefined) return '-';
  return `${count}${result.stale ? ' (stale)' : result.partial ? ' (partial)' : ''}`;
}

function toResultRow(result: ReportedResult): TableRow {
  return {
    NAME: formatDefinitionName(result),
    CLUSTER: formatClusterId(result.cluster),
    STATUS: result.status,
    REASON: result.reason,
    MATCHES: (result.inventory ?? result.conditions) ? undefined : formatMatchCount(result),
    ACTION: result.conditions && summarizeAction(result),
    SYNCED: result.inventory && result.status !== 'Removed' ? summarizeInventory(result) : undefined,
    'LAST SUCCESS': result.lastSuccessTime?.replace(/\.\d+/, ''),
  };
}

function toDefinitionRow([name, results]: [string, ReportedResult[]]): TableRow {
  const countWithStatus = (...statuses: Status[]): number =>
    results.filter(({ status }) => statuses.includes(status)).length;
  const current = results.filter(({ status, partial }) => status === 'Provisioned' && !partial);
  const unknown = results.length - current.length - countWithStatus('Removed');
  const matches = current.reduce((sum, result) => sum + (countMatches(result) ?? 0), 0);
  return {
    NAME: name,
    CLUSTERS: results.length,
    PROVISIONED: countWithStatus('Provisioned'),
    FAILED: countWithStatus('Failed'),
    PENDING: countWithStatus('Provisioning', 'Removing'),
    REMOVED: countWithStatus('Removed') || undefined,
    MATCHES: results.some((it) => it.inventory ?? it.conditions)
      ? undefined
      : `${matches}${unknown > 0 ? `, and unknown on ${formatCount(unknown, 'cluster')}` : ''}`,
  };
}

function listFirstNames(names: readonly string[]): string {
  const distinct = [...new Set(names)];
  const more = distinct.length - SHOWN_NAMES;
  return `${distinct.slice(0, SHOWN_NAMES).join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
}

function formatFailureGroup([reason, failures]: [string | undefined, ReportedResult[]]): string[] {
  const examples = [...groupBy(failures, ({ failureMessage }) => failureMessage).values()]
    .slice(0, SHOWN_MESSAGES)
    .map(([first]) => `${formatResultTitle(first)}: ${first.failureMessage}`);
  return [
    `${reason}: ${formatCount(failures.length, 'result')}`,
    ...indent([
      `clusters: ${listFirstNames(failures.map(({ cluster }) => formatClusterId(cluster)))}`,
      `definitions: ${listFirstNames(failures.map(formatDefinitionName))}`,
      ...examples,
    ]),
  ];
}

/** Groups the failed results by their reason, and puts the commonest reason first. */
function formatFailures(results: readonly ReportedResult[]): string[] {
  const failures = results.filter(({ status }) => status === 'Failed');
  const groups = [...groupBy(failures, ({ reason }) => reason)].sort(([, a], [, b]) => b.length - a.length);
  return joinParagraphs(groups.map(formatFailureGroup));
}

function formatWarnings(results: readonly ReportedResult[]): string[] {
  const lines = results.flatMap((result) =>
    (result.warnings ?? []).map((warning) => `${formatResultTitle(result)}: ${warning}`),
  );
  const more = lines.length - SHOWN_MESSAGES;
  return [...lines.slice(0, SHOWN_MESSAGES), ...(more > 0 ? [`and ${more} more, which -o json lists`] : [])];
}

export function formatResultOverview(results: readonly ReportedResult[]): string[] {
  const rows =
    results.length > MAX_RESULT_ROWS
      ? [...groupBy(results, formatDefinitionName)].map(toDefinitionRow)
      : results.map(toResultRow);
  return joinParagraphs([formatTable(rows), formatWarnings(results), formatFailures(results)]);
}
