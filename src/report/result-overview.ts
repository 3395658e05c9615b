import { formatClusterId } from '../model/cluster.ts';
import { findGap } from '../model/gaps.ts';
import { groupBy } from '../model/group-by.ts';
import { compareText } from '../model/json.ts';
import type { Status } from '../model/result.ts';
import { describeFailedStep, summarizeAction } from './actions.ts';
import {
  countMatches,
  type DefinitionWithoutTarget,
  describeMissingTarget,
  type FleetContext,
  formatDefinitionName,
  formatLastSuccess,
  formatResultTitle,
  formatStatus,
  type ReportedResult,
} from './results.ts';
import { formatScheduleTable } from './schedules.ts';
import { summarizeInventory } from './sync-sets.ts';
import { formatCount, formatFirstNames, formatTable, indent, joinParagraphs, type TableRow } from './text.ts';

// This is the table that `status`, `submit` and `remove` print: a row for each result, and then the schedules, the warnings,
// the overdue results and the failures by their reason. The rows with a gap come first.
// It only counts matches, so summaries are all that it needs.

/** Past this many results, the table has a row for each definition and not for each result. */
const MAX_RESULT_ROWS = 50;
const SHOWN_MESSAGES = 3;

/** An answer that is not known is shown as `-`, and never as 0. */
function formatMatchCount(result: ReportedResult): string {
  const count = countMatches(result);
  if (count === undefined) return '-';
  const notes = [result.stale ? 'stale' : result.partial && 'partial', result.overdue && 'overdue'].filter(Boolean);
  return notes.length > 0 ? `${count} (${notes.join(', ')})` : String(count);
}

function toResultRow(result: ReportedResult, fleet: FleetContext): TableRow {
  const isSynced = result.inventory && result.status !== 'Removed';
  return {
    NAME: formatDefinitionName(result),
    CLUSTER: formatClusterId(result.cluster),
    STATUS: formatStatus(result),
    REASON: result.reason,
    SEVERITY: result.severity,
    MATCHES: (result.inventory ?? result.conditions) ? undefined : formatMatchCount(result),
    EXCEPTED: result.counts?.excepted ?? result.excepted?.length,
    ACTION: result.conditions && summarizeAction(result),
    SYNCED: isSynced ? `${summarizeInventory(result)}${result.overdue ? ' (overdue)' : ''}` : undefined,
    'LAST SUCCESS': formatLastSuccess(result, fleet),
  };
}

function findOldestSuccess(results: readonly ReportedResult[]): ReportedResult | undefined {
  const succeeded = results.filter(({ lastSuccessTime }) => lastSuccessTime);
  return succeeded.sort((a, b) => compareText(a.lastSuccessTime ?? '', b.lastSuccessTime ?? ''))[0];
}

function toDefinitionRow(name: string, results: readonly ReportedResult[], fleet: FleetContext): TableRow {
  const countWithStatus = (...statuses: Status[]): number =>
    results.filter(({ status }) => statuses.includes(status)).length;
  const provisioned = results.filter(({ status, overdue }) => status === 'Provisioned' && !overdue);
  const current = provisioned.filter(({ partial }) => !partial);
  const unknown = results.length - current.length - countWithStatus('Removed');
  const matches = current.reduce((sum, result) => sum + (countMatches(result) ?? 0), 0);
  const known = current.length > 0 ? `${matches}, and ` : '';
  const oldest = findOldestSuccess(results);
  return {
    NAME: name,
    SEVERITY: results[0]?.severity,
    CLUSTERS: results.length,
    PROVISIONED: provisioned.length,
    OVERDUE: results.filter(({ overdue }) => overdue).length || undefined,
    FAILED: countWithStatus('Failed'),
    PENDING: countWithStatus('Provisioning', 'Removing'),
    REMOVED: countWithStatus('Removed') || undefined,
    MATCHES: results.some((it) => it.inventory ?? it.conditions)
      ? undefined
      : unknown > 0
        ? `${known}unknown on ${formatCount(unknown, 'cluster')}`
        : matches,
    EXCEPTED: current.reduce((sum, { counts }) => sum + (counts?.excepted ?? 0), 0) || undefined,
    'OLDEST SUCCESS': oldest && formatLastSuccess(oldest, fleet),
  };
}

/** Returns its row in the table of results, or in that of definitions. */
function toUntargetedRow(definition: DefinitionWithoutTarget, isByDefinition: boolean): TableRow {
  const NAME = formatDefinitionName(definition);
  return isByDefinition
    ? { NAME, CLUSTERS: 'none', MATCHES: '-' }
    : { NAME, CLUSTER: '(none)', STATUS: '-', REASON: definition.reason, MATCHES: '-' };
}

/** Returns a paragraph that counts some results, and names their first clusters and definitions. */
function formatGroup(heading: string, results: readonly ReportedResult[], examples: string[] = []): string[] {
  if (results.length === 0) return [];
  return [
    `${heading}: ${formatCount(results.length, 'result')}`,
    ...indent([
      `clusters: ${formatFirstNames(results.map(({ cluster }) => formatClusterId(cluster)))}`,
      `definitions: ${formatFirstNames(results.map(formatDefinitionName))}`,
      ...examples,
    ]),
  ];
}

function formatFailureGroup([reason, failures]: [string | undefined, ReportedResult[]]): string[] {
  const examples = [...groupBy(failures, ({ failureMessage }) => failureMessage).values()]
    .slice(0, SHOWN_MESSAGES)
    .map(([first]) => `${formatResultTitle(first)}${describeFailedStep(first)}: ${first.failureMessage}`);
  return formatGroup(String(reason), failures, examples);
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

export function formatResultOverview(results: readonly ReportedResult[], fleet: FleetContext): string[] {
  const { withoutTarget = [] } = fleet;
  const isByDefinition = results.length > MAX_RESULT_ROWS;
  const ordered = [...results.filter(findGap), ...results.filter((result) => !findGap(result))];
  const rows = isByDefinition
    ? Array.from(groupBy(ordered, formatDefinitionName), ([name, group]) => toDefinitionRow(name, group, fleet))
    : ordered.map((result) => toResultRow(result, fleet));
  // The first row gives a table its columns.
  const blanks = Object.fromEntries(Object.keys(rows[0] ?? {}).map((heading) => [heading, undefined]));
  const untargeted = withoutTarget.map((definition) => ({ ...blanks, ...toUntargetedRow(definition, isByDefinition) }));
  const overdue = results.filter((result) => result.overdue);
  return joinParagraphs([
    formatTable([...untargeted, ...rows]),
    formatScheduleTable(ordered, isByDefinition, fleet),
    withoutTarget.map(describeMissingTarget),
    formatWarnings(results),
    formatGroup('Not confirmed by a worker in time, and so overdue', overdue),
    formatFailures(results),
  ]);
}
