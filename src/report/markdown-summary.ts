import { formatClusterId } from '../model/cluster.ts';
import { definitionId } from '../model/definition.ts';
import { findGap } from '../model/gaps.ts';
import { groupBy } from '../model/group-by.ts';
import { DEFAULT_SEVERITY, SEVERITIES } from '../model/policy-info.ts';
import { shorten } from '../model/text.ts';
import type { GapRow } from './gap-rows.ts';
import { escapeMarkdown, formatMarkdownTable } from './markdown.ts';
import { countMatches, listCaveats, type ReportedResult } from './results.ts';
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

/** Some of one result's matches. */
interface Share {
  result: ReportedResult;
  count: number;
}

const toShare = (result: ReportedResult): Share => ({ result, count: countMatches(result) ?? 0 });

const sumShares = (shares: readonly Share[]): number => shares.reduce((sum, { count }) => sum + count, 0);

/** Returns `7`, or with gaps `7 (2 old, incomplete)` or `unknown`. */
function formatTotal(shares: readonly Share[], isIncomplete: boolean): string {
  const total = sumShares(shares);
  if (total === 0 && isIncomplete) return 'unknown';
  const old = sumShares(shares.filter(({ result }) => result.stale || result.overdue));
  const notes = [old > 0 && `${old} old`, isIncomplete && 'incomplete'].filter(Boolean);
  return notes.length > 0 ? `${total} (${notes.join(', ')})` : String(total);
}

const hasGap = ({ result }: Share): boolean => findGap(result) !== undefined || listCaveats(result).length > 0;

export function formatMatchTotal(results: readonly ReportedResult[]): string {
  const shares = results.map(toShare);
  return formatTotal(shares, shares.some(hasGap));
}

function splitByNamespace(result: ReportedResult): (Share & { namespace: string })[] {
  const counts = new Map(result.omittedMatches);
  for (const { namespace = '' } of result.matches ?? []) counts.set(namespace, (counts.get(namespace) ?? 0) + 1);
  return Array.from(counts, ([namespace, count]) => ({ result, namespace, count }));
}

function formatLargestTotals(heading: string, groups: Map<string, Share[]>, isIncomplete: boolean): string[] {
  const rows = [...groups]
    .sort(([, a], [, b]) => sumShares(b) - sumShares(a))
    .map(([name, shares]) => [name, formatTotal(shares, isIncomplete || shares.some(hasGap))]);
  return formatFirstRows([heading, 'Matches'], rows, MAX_TOTAL_ROWS, 'csv');
}

function describeTotal(results: readonly ReportedResult[], hasGaps: boolean): string {
  const total = sumShares(results.map(toShare));
  const found = total === 0 && hasGaps ? 'The number of matches is unknown' : formatCount(total, 'match', 'matches');
  const namespace = results[0]?.narrowedTo?.namespace;
  const baselined = results.flatMap(({ matches = [] }) => matches.filter((match) => match.baselined)).length;
  const excepted = results.reduce((sum, { counts }) => sum + (counts?.excepted ?? 0), 0);
  const policies = formatCount(new Set(results.map(definitionId)).size, 'policy', 'policies');
  const clusters = formatCount(new Set(results.map(({ cluster }) => formatClusterId(cluster))).size, 'cluster');
  return [
    `**${found}${total > 0 && hasGaps ? ' known' : ''}**${namespace ? ` in namespace ${escapeMarkdown(namespace)}` : ''},`,
    `for ${policies} on ${clusters}.`,
    ...(baselined > 0 ? [`${baselined} in the baseline, ${total - baselined} new.`] : []),
    ...(excepted > 0 ? [`Exceptions cover ${formatCount(excepted, 'more object')}.`] : []),
  ].join(' ');
}

/** `hasGaps` also counts a definition without a target, which has no result. */
export function formatMarkdownTotals(results: readonly ReportedResult[], hasGaps: boolean): string[] {
  if (results.length === 0) return [];
  const shares = results.map(toShare);
  const bySeverity = groupBy(results, ({ severity }) => severity ?? DEFAULT_SEVERITY);
  const severities = SEVERITIES.toReversed().flatMap((severity) => {
    const group = bySeverity.get(severity);
    return group ? [[severity, formatMatchTotal(group)]] : [];
  });
  const byCluster = groupBy(shares, ({ result }) => formatClusterId(result.cluster));
  const byNamespace = groupBy(results.flatMap(splitByNamespace), ({ namespace }) => namespace || '(none)');
  return formatSection(
    'Totals',
    [describeTotal(results, hasGaps)],
    formatMarkdownTable(['Severity', 'Matches'], severities),
    formatLargestTotals('Cluster', byCluster, false),
    // Nobody knows which namespaces a missing answer would have had matches in.
    formatLargestTotals('Namespace', byNamespace, hasGaps),
  );
}
