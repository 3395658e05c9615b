import { formatClusterId } from '../model/cluster.ts';
import { definitionId } from '../model/definition.ts';
import { formatExceptionName } from '../model/exception.ts';
import { findGap } from '../model/gaps.ts';
import { groupBy } from '../model/group-by.ts';
import { DEFAULT_SEVERITY } from '../model/policy-info.ts';
import { shorten } from '../model/text.ts';
import { describeExcepted, summarizeAction } from './actions.ts';
import { type Breakdown, computeBreakdown } from './breakdown.ts';
import { needsAttention } from './exception-status.ts';
import { listGapRows } from './gap-rows.ts';
import { escapeMarkdown, escapeMarkdownLine } from './markdown.ts';
import { formatFindingTables, type PolicyResults } from './markdown-findings.ts';
import {
  formatFindingCount,
  formatFirstRows,
  formatGaps,
  formatMarkdownTotals,
  formatSection,
  MAX_MESSAGE_LENGTH,
} from './markdown-summary.ts';
import {
  type FleetContext,
  formatDefinitionName,
  formatLabels,
  formatResultTitle,
  formatStatus,
  listCaveats,
  type ReportedResult,
  type ResultFormat,
  reportsWrites,
} from './results.ts';
import {
  describeMissedClusters,
  describePreview,
  describeScheduledAction,
  describeUnlisted,
  isScheduled,
  toWaitingRow,
} from './schedules.ts';
import { summarizeInventory } from './sync-sets.ts';
import { formatFirstNames, formatTime, joinLines, joinParagraphs } from './text.ts';

// This is `-o markdown` of `select` and `status`, to paste in a pull request or a ticket. It has the gaps, the totals, and
// then each policy with its findings. Every table is cut at some length, and then says how much it leaves out.

const MAX_ROWS = 50;

/** A description may be wrapped, and only an empty line in it starts a paragraph. */
function formatProse(text = '', label = ''): string[] {
  const paragraphs = text.split(/\n\s*\n/).filter((paragraph) => paragraph.trim());
  const lines = paragraphs.map((paragraph) => escapeMarkdownLine(paragraph.replace(/\s+/g, ' ')));
  return joinParagraphs(lines.map((line, index) => [index === 0 ? label + line : line]));
}

function formatPolicy({ results, total }: PolicyResults, findings: string[], fleet: FleetContext): string[] {
  const [first] = results;
  const { description, remediation } = fleet.policies?.get(definitionId(first)) ?? {};
  const category = first.category ? ` Category: ${first.category}.` : '';
  const facts = `Severity: ${first.severity ?? DEFAULT_SEVERITY}.${category} Findings: ${formatFindingCount(total)}.`;
  return formatSection(
    escapeMarkdown(formatDefinitionName(first)),
    [escapeMarkdown(facts)],
    first.kind === 'Action' ? [`This is ${describePreview(first, fleet)}.`] : [],
    formatProse(description),
    formatProse(remediation, '**Remediation:** '),
    findings,
  );
}

/** The most severe come first. A policy without findings is only named, and only if none of its results has a gap. */
function formatPolicies(results: readonly ReportedResult[], { byPolicy }: Breakdown, fleet: FleetContext): string[][] {
  const byId = groupBy(results, definitionId);
  const policies = [...byPolicy].flatMap(([id, total]): PolicyResults[] => {
    const group = byId.get(id);
    return group ? [{ results: group, total }] : [];
  });
  const matching = policies.filter(({ total }) => total.findings > 0);
  const quiet = policies.filter(
    ({ total, results }) => total.findings + total.gaps === 0 && !results[0].classification,
  );
  const tables = formatFindingTables(matching);
  const names = quiet.map((policy) => formatDefinitionName(policy.results[0]));
  return [
    ...matching.map((policy, index) => formatPolicy(policy, tables[index] ?? [], fleet)),
    formatSection('Policies without findings', formatProse(names.join(', '))),
  ];
}

function formatClassifications(results: readonly ReportedResult[]): string[] {
  const rows = results.flatMap((result) => {
    if (!result.classification) return [];
    const { matching, labels, message = '' } = result.classification;
    const verdict = [matching ? 'yes' : 'no', ...listCaveats(result)].join(', ');
    return [[formatResultTitle(result), verdict, formatLabels(labels), shorten(message, MAX_MESSAGE_LENGTH)]];
  });
  const headings = ['Classifier', 'Cluster matches', 'Labels', 'Message'];
  return formatSection('Classifiers', formatFirstRows(headings, rows, MAX_ROWS, 'json'));
}

function formatWrites(results: readonly ReportedResult[]): string[] {
  const rows = results.map((result) => [
    formatDefinitionName(result),
    formatClusterId(result.cluster),
    formatStatus(result, result.reason),
    result.conditions
      ? summarizeAction(result) + describeExcepted(result)
      : result.inventory
        ? summarizeInventory(result)
        : '',
  ]);
  const headings = ['Name', 'Cluster', 'Status', 'Written'];
  return formatSection('SyncSets and Actions', formatFirstRows(headings, rows, MAX_ROWS, 'json'));
}

/** Returns a table of the first rows, whose keys are its headings. A column that has no value is left out. */
function formatRecords(records: readonly Record<string, string>[]): string[] {
  const headings = Object.keys(records[0] ?? {}).filter((key) => records.some((record) => record[key]));
  const rows = records.map((record) => headings.map((key) => record[key] ?? ''));
  return formatFirstRows(headings, rows, MAX_ROWS, 'json');
}

function formatSchedules(results: readonly ReportedResult[], fleet: FleetContext): string[] {
  const scheduled = results.filter(isScheduled);
  const waiting = scheduled.flatMap((result) =>
    (result.waiting ?? []).map((object) => ({ Action: formatResultTitle(result), ...toWaitingRow(object, fleet.now) })),
  );
  const unlisted = scheduled.flatMap((result) => {
    const note = describeUnlisted(result);
    return note ? `${formatResultTitle(result)}: ${note}` : [];
  });
  return formatSection(
    'Scheduled Actions',
    formatRecords(
      scheduled.map((it) => ({ Action: formatResultTitle(it), ...describeScheduledAction(it, fleet.now) })),
    ),
    formatRecords(waiting),
    ...[...describeMissedClusters(fleet), ...unlisted].slice(0, MAX_ROWS).map((note) => [escapeMarkdownLine(note)]),
  );
}

function formatWarnings(results: readonly ReportedResult[]): string[] {
  const warnings = results.flatMap((result) => (result.warnings ?? []).map((warning) => ({ result, warning })));
  const rows = Array.from(
    groupBy(warnings, ({ warning }) => warning),
    ([warning, group]) => [
      formatFirstNames(group.map(({ result }) => formatClusterId(result.cluster))),
      formatFirstNames(group.map(({ result }) => formatDefinitionName(result))),
      shorten(warning, MAX_MESSAGE_LENGTH),
    ],
  );
  return formatSection('Warnings', formatFirstRows(['Cluster', 'Policy', 'Warning'], rows, MAX_ROWS, 'json'));
}

function formatExceptions({ exceptions = [] }: FleetContext): string[] {
  const rows = exceptions.filter(needsAttention).map((it) => [formatExceptionName(it), it.state, it.message ?? '']);
  const table = formatFirstRows(['Exception', 'State', 'Message'], rows, MAX_ROWS, 'json');
  return formatSection('Exceptions that need attention', table);
}

function formatReport(results: readonly ReportedResult[], fleet: FleetContext): string[] {
  const gaps = listGapRows(results, fleet);
  // A result that has been removed has neither matches nor a gap, and must not count as one that found nothing.
  const selections = results.filter((result) => !reportsWrites(result) && (result.matches ?? findGap(result)));
  const writes = results.filter(reportsWrites);
  const breakdown = computeBreakdown(selections, fleet);
  const isEmpty = gaps.length + selections.length + writes.length === 0;
  return joinParagraphs([
    ['# moonsieve report'],
    formatGaps(gaps),
    isEmpty ? ['There are no results, so nothing was checked.'] : [],
    formatMarkdownTotals(breakdown, results[0]?.narrowedTo?.namespace),
    formatWarnings(results),
    ...formatPolicies(selections, breakdown, fleet),
    formatClassifications(selections),
    formatWrites(writes),
    formatSchedules(writes, fleet),
    formatExceptions(fleet),
    fleet.now ? [`As of ${formatTime(fleet.now.toISOString())}.`] : [],
  ]);
}

export const markdownFormat: ResultFormat = {
  format: (results, _view, fleet) => joinLines(formatReport(results, fleet)),
};
