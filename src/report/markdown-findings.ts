import { formatClusterId } from '../model/cluster.ts';
import { type Finding, getWorkload } from '../model/findings.ts';
import { shorten } from '../model/text.ts';
import { isBaselined, listFindings, type Total } from './breakdown.ts';
import { formatMarkdownRow, formatMarkdownTable } from './markdown.ts';
import { MAX_MESSAGE_LENGTH } from './markdown-summary.ts';
import { describeMembers } from './match-table.ts';
import { formatPlace, listCaveats, listPlaces, type ReportedResult } from './results.ts';
import { formatCount, formatFirstNames, formatTime, joinParagraphs } from './text.ts';

// These are the tables of findings in a Markdown report, one for each policy. A workload and its Pods share a row.

/** GitHub takes a comment of up to 65,536 characters, and this leaves room for the rest of a usual report. */
const MAX_CHARACTERS_OF_ROWS = 40_000;

/** The results of one policy, on all of its clusters. */
export interface PolicyResults {
  results: [ReportedResult, ...ReportedResult[]];
  total: Total;
}

interface ListedFinding extends Finding {
  result: ReportedResult;
}

const joinDistinct = (texts: readonly (string | undefined)[]): string[] =>
  [...new Set(texts)].flatMap((it) => it || []);

const COLUMNS: Record<string, (finding: ListedFinding) => string> = {
  Cluster: ({ result }) => formatClusterId(result.cluster),
  Kind: ({ kind }) => kind,
  Namespace: ({ namespace = '' }) => namespace,
  Name: ({ name }) => name,
  Note: (finding) => [...listCaveats(finding.result), ...(isBaselined(finding) ? ['baselined'] : [])].join(', '),
  Matched: ({ matches }) => (matches.some(getWorkload) ? describeMembers(matches) : ''),
  Health: ({ matches }) => joinDistinct(matches.map(({ health }) => health)).join(', '),
  File: ({ matches }) => formatFirstNames(matches.flatMap(listPlaces).map(formatPlace)),
  Since: ({ matches }) => formatTime(joinDistinct(matches.map(({ since }) => since)).sort()[0] ?? ''),
  Message: ({ matches }) => shorten(joinDistinct(matches.map(({ message }) => message)).join('; '), MAX_MESSAGE_LENGTH),
};

/** New findings come before those of the baseline, so that they are the last to be left out. */
function* listInOrder(results: readonly ReportedResult[]): Generator<ListedFinding> {
  for (const baselined of [false, true]) {
    for (const result of results) {
      for (const finding of listFindings(result)) if (isBaselined(finding) === baselined) yield { ...finding, result };
    }
  }
}

interface FindingTable {
  findings: Iterator<ListedFinding>;
  rows: string[][];
  /** The number of matches that no row stands for. */
  unlisted: number;
}

function formatFindingTable({ rows, unlisted }: FindingTable): string[] {
  const isUsed = Object.keys(COLUMNS).map((_, column) => rows.some((cells) => cells[column]));
  const keepUsed = (cells: readonly string[]): string[] => cells.filter((_, column) => isUsed[column]);
  return joinParagraphs([
    rows.length > 0 ? formatMarkdownTable(keepUsed(Object.keys(COLUMNS)), rows.map(keepUsed)) : [],
    unlisted > 0
      ? [`Not listed: ${formatCount(unlisted, 'more match', 'more matches')}. \`-o csv\` has them all.`]
      : [],
  ]);
}

/** Returns a table for each policy's results. The policies take a row in turn, so that one with many hides no other. */
export function formatFindingTables(policies: readonly PolicyResults[]): string[][] {
  const tables = policies.map(
    ({ results, total }): FindingTable => ({
      findings: listInOrder(results),
      rows: [],
      unlisted: total.matches,
    }),
  );
  const turns = [...tables];
  let room = MAX_CHARACTERS_OF_ROWS;
  for (let table = turns.shift(); table && room > 0; table = turns.shift()) {
    const { value: finding, done } = table.findings.next();
    if (done) continue;
    const cells = Object.values(COLUMNS).map((readCell) => readCell(finding));
    table.rows.push(cells);
    table.unlisted -= finding.matches.length;
    room -= formatMarkdownRow(cells.filter(Boolean)).length;
    turns.push(table);
  }
  return tables.map(formatFindingTable);
}
