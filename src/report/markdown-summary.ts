import { groupBy } from '../model/group-by.ts';
import { shorten } from '../model/text.ts';
import { type Breakdown, countIdlePolicies, type Total } from './breakdown.ts';
import type { GapRow } from './gap-rows.ts';
import { escapeMarkdown, formatMarkdownTable } from './markdown.ts';
import { formatCount, formatFirstNames, joinParagraphs } from './text.ts';

// A Markdown report begins with these sections: the gaps, and then the totals. A total that lacks an answer says so.

const MAX_GAP_ROWS = 50;
const MAX_TOTAL_ROWS = 30;
export const MAX_MESSAGE_LENGTH = 500;

/** Returns a table of the first rows, and below it how many more there are and which format has them. */
export function formatFirstRows(
  headings: readonly string[],
  rows: readonly (readonly string[])[],
  limit: number,
  wholeFormat: string,
): string[] {
  if (rows.length === 0) return [];
  const more = rows.length > limit ? [`And ${rows.length - limit} more. \`-o ${wholeFormat}\` has them all.`] : [];
  return joinParagraphs([formatMarkdownTable(headings, rows.slice(0, limit)), more]);
}

export function formatSection(heading: string, ...blocks: string[][]): string[] {
  return blocks.some((block) => block.length > 0) ? joinParagraphs([[`## ${heading}`], ...blocks]) : [];
}

/** The policies that have the same gap on one cluster share a row, so that a cluster which is down hides no other gap. */
export function formatGaps(gaps: readonly GapRow[]): string[] {
  if (gaps.length === 0) return [];
  const byState = groupBy(gaps, ({ state }) => state);
  const counts = Array.from(byState, ([state, { length }]) => `${length} ${state}`).join(', ');
  const groups = [...byState.values()].flatMap((alike) => [
    ...groupBy(alike, ({ cluster, message }) => `${cluster}\0${message}`).values(),
  ]);
  const rows = groups.map((group) => {
    const [{ state, cluster = '', message }] = group;
    const policies = formatFirstNames(group.map(({ policy = '' }) => policy));
    return [state, cluster, policies, shorten(message, MAX_MESSAGE_LENGTH)];
  });
  return formatSection(
    'Gaps',
    [`**This report is incomplete: ${counts}.** There may be matches that it does not show.`],
    formatFirstRows(['State', 'Cluster', 'Policy', 'Why'], rows, MAX_GAP_ROWS, 'csv'),
  );
}

/** Returns `7`, or with gaps `7 (incomplete)` or `unknown`. */
function qualifyCount(count: number, { gaps }: Total, old = 0): string {
  if (count === 0 && gaps > 0) return 'unknown';
  const notes = [old > 0 && `${old} old`, gaps > 0 && 'incomplete'].filter(Boolean);
  return notes.length > 0 ? `${count} (${notes.join(', ')})` : String(count);
}

export function formatFindingCount(total: Total): string {
  return qualifyCount(total.findings, total, total.old);
}

function formatTotalTable(heading: string, totals: Iterable<[string, Total]>): string[] {
  const rows = Array.from(totals, ([name, total]) => [
    name || '(none)',
    formatFindingCount(total),
    qualifyCount(total.matches, total),
  ]);
  return formatFirstRows([heading, 'Findings', 'Objects'], rows, MAX_TOTAL_ROWS, 'csv');
}

function describeTotal(breakdown: Breakdown, namespace: string | undefined): string {
  const { total, byPolicy, byCluster } = breakdown;
  const idle = countIdlePolicies(breakdown);
  const scope = `${formatCount(byPolicy.size, 'policy', 'policies')} on ${formatCount(byCluster.size, 'cluster')}`;
  return [
    `**Findings: ${formatFindingCount(total)}**, for ${scope}${namespace ? `, in namespace ${escapeMarkdown(namespace)} only` : ''}.`,
    ...(total.baselined > 0
      ? [`In the baseline: ${total.baselined}. New: ${qualifyCount(total.findings - total.baselined, total)}.`]
      : []),
    ...(idle > 0 ? [`${formatCount(idle, 'policy', 'policies')} had no object to judge.`] : []),
    ...(total.excepted > 0 ? [`Exceptions cover ${formatCount(total.excepted, 'more object')}.`] : []),
  ].join(' ');
}

/** `namespace` is the one that the results were narrowed to. */
export function formatMarkdownTotals(breakdown: Breakdown, namespace: string | undefined): string[] {
  const { total, bySeverity, byCluster, byNamespace } = breakdown;
  if (total.results === 0) return [];
  return formatSection(
    'Totals',
    [describeTotal(breakdown, namespace)],
    formatTotalTable(
      'Severity',
      [...bySeverity].filter(([, { results, gaps }]) => results + gaps > 0),
    ),
    formatTotalTable('Cluster', byCluster),
    formatTotalTable('Namespace', byNamespace),
  );
}
