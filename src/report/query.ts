import { formatClusterId } from '../model/cluster.ts';
import type { Json } from '../model/json.ts';
import type { QueryMatch, QueryResult } from '../model/query-result.ts';
import { formatCsv } from './csv.ts';
import { listGapRows } from './gap-rows.ts';
import { escapeMarkdown, formatMarkdownTable } from './markdown.ts';
import { formatPlace } from './results.ts';
import { alignColumns, formatCount, formatJson, joinLines, joinParagraphs } from './text.ts';
import { formatTotals } from './totals.ts';

// These are the formats of `query`. Each has one row for each match, whichever cluster it is from.

/** Returns all that goes to stdout. `columns` are the names that `--column` gave. */
type QueryFormat = (results: readonly QueryResult[], columns: readonly string[]) => string;

interface QueryRow {
  cluster: string;
  match: QueryMatch;
}

export const IDENTITY_HEADINGS = ['cluster', 'kind', 'namespace', 'name'];

function listRows(results: readonly QueryResult[]): QueryRow[] {
  return results.flatMap(({ cluster, matches = [] }) =>
    matches.map((match) => ({ cluster: formatClusterId(cluster), match })),
  );
}

/** A list of texts or numbers is joined by commas, as in kubectl's columns. Any other table is JSON. */
function formatValue(value: Json | undefined): string {
  if (value === undefined || value === null) return '';
  if (typeof value !== 'object') return String(value);
  const isPlain = (item: Json): boolean => typeof item !== 'object' && /^[^,]+$/.test(String(item));
  return Array.isArray(value) && value.every(isPlain) ? value.map(String).join(',') : JSON.stringify(value);
}

function listCells({ cluster, match }: QueryRow, columns: readonly string[]): (string | number)[] {
  const values = columns.map((name) => match.columns?.[name]);
  const cells = values.map((value) => (typeof value === 'number' ? value : formatValue(value)));
  return [cluster, match.kind, match.namespace ?? '', match.name || '(unnamed)', ...cells];
}

/** Returns a line for each cluster whose answer is missing or incomplete. They stand above the rows. */
function describeGaps(results: readonly QueryResult[]): string[] {
  return results.flatMap(({ cluster, status, reason, partial, counts }) => {
    const name = formatClusterId(cluster);
    if (status === 'Failed') return `No answer from ${name}: Failed (${reason})`;
    return partial ? `Only a part of the answer from ${name}: ${counts?.errors} not judged` : [];
  });
}

/** Returns what is said below the rows. An answer without rows is never left unsaid. */
function summarize(results: readonly QueryResult[]): string[] {
  const [only, other] = results;
  const isEmpty = !other && only?.matches?.length === 0 && !only.partial;
  const empty = isEmpty ? [`No match among ${formatCount(only.counts?.listed ?? 0, 'object')}`] : [];
  return [...empty, ...formatTotals(results)];
}

const formatQueryTable: QueryFormat = (results, names) => {
  const rows = listRows(results);
  const identity = Object.entries({
    CLUSTER: ({ cluster }: QueryRow) => results.length > 1 && cluster,
    KIND: ({ match }: QueryRow) => match.kind,
    NAMESPACE: ({ match }: QueryRow) => match.namespace,
    NAME: ({ match }: QueryRow) => match.name,
    OWNER: ({ match: { owner } }: QueryRow) => owner && `${owner.kind}/${owner.name}`,
    FILE: ({ match: { source } }: QueryRow) => source && formatPlace(source),
  }).filter(([, read]) => rows.some(read));
  const headings = [...identity.map(([heading]) => heading), ...names.map((name) => name.toUpperCase())];
  const lines = rows.map((row) => [
    ...identity.map(([, read]) => read(row) || ''),
    ...names.map((name) => formatValue(row.match.columns?.[name]) || '<none>'),
  ]);
  const table = rows.length > 0 ? alignColumns([headings, ...lines]) : [];
  return joinLines(joinParagraphs([describeGaps(results), table, summarize(results)]));
};

const formatQueryMarkdown: QueryFormat = (results, columns) => {
  const rows = listRows(results).map((row) => listCells(row, columns).map(String));
  const table = formatMarkdownTable([...IDENTITY_HEADINGS, ...columns], rows);
  const gaps = describeGaps(results).map((line) => [`**${escapeMarkdown(line)}**`]);
  return joinLines(joinParagraphs([...gaps, table, ...summarize(results).map((line) => [escapeMarkdown(line)])]));
};

/** The columns are fixed, so a gap is told in `kind`. Its row has no name, and so cannot pass for an object. */
const formatQueryCsv: QueryFormat = (results, columns) => {
  const blanks = ['', '', ...columns.map(() => '')];
  const gaps = listGapRows(results).map(({ cluster = '', state, message }) => [
    cluster,
    `${state}: ${message}`,
    ...blanks,
  ]);
  const rows = listRows(results).map((row) => listCells(row, columns));
  return formatCsv([[...IDENTITY_HEADINGS, ...columns], ...gaps, ...rows]);
};

/** Its keys are the choices of `-o` for `query`. */
export const QUERY_FORMATS = {
  table: formatQueryTable,
  json: (results) => formatJson({ results }),
  csv: formatQueryCsv,
  markdown: formatQueryMarkdown,
} satisfies Record<string, QueryFormat>;

export type QueryFormatName = keyof typeof QUERY_FORMATS;
