import type { WaitingObject } from '../model/action.ts';
import { DEFAULT_SEVERITY } from '../model/policy-info.ts';
import { formatCsv } from './csv.ts';
import { type GapRow, identifyResult, listGapRows } from './gap-rows.ts';
import { listCaveats, type ReportedMatch, type ReportedResult, type ResultFormat, reportsWrites } from './results.ts';

// This is `-o csv` of `select` and `status`: a header, a row for each gap, and a row for each match. People sort and filter
// the rows, so each says by itself whether its answer is current. Only a match's row has a name.

const COLUMNS = [
  'cluster',
  'policy',
  'severity',
  'answer',
  'kind',
  'namespace',
  'name',
  'owner',
  'message',
  'health',
  'file',
  'line',
  'since',
  'baselined',
  'category',
  'apiVersion',
] as const;

type CsvRow = Partial<Record<(typeof COLUMNS)[number], string | number>>;

function formatRows(rows: readonly CsvRow[]): string {
  return formatCsv(rows.map((row) => COLUMNS.map((column) => row[column] ?? '')));
}

export function formatCsvHeader(): string {
  return formatCsv([COLUMNS]);
}

export function formatCsvGaps(gaps: readonly GapRow[]): string {
  return formatRows(gaps.map((gap) => ({ ...gap, answer: gap.state })));
}

/** `changed` says that the result was replaced after its first rows had been written. */
export function formatCsvMatches(result: ReportedResult, matches: readonly ReportedMatch[], changed = false): string {
  const answer = [...listCaveats(result), ...(changed ? ['changed'] : [])].join(' ') || 'current';
  const {
    cluster,
    policy,
    category,
    severity = reportsWrites(result) ? '' : DEFAULT_SEVERITY,
  } = identifyResult(result);
  return formatRows(
    matches.map(({ apiVersion, kind, namespace, name, owner, message, health, source, since, baselined }) => ({
      cluster,
      policy,
      severity,
      answer,
      kind,
      namespace,
      // A manifest with only a generateName has no name, and its row must not pass for a gap.
      name: name || '(unnamed)',
      owner: owner && `${owner.kind}/${owner.name}`,
      message,
      health,
      file: source?.file,
      line: source?.line,
      since,
      baselined: baselined && 'true',
      category,
      apiVersion,
    })),
  );
}

/** An object that waits for a scheduled Action has a row too. Its `answer` keeps it from being counted as a finding. */
export function formatCsvWaiting(result: ReportedResult, waiting: readonly WaitingObject[]): string {
  const answer = ['waiting', ...listCaveats(result)].join(' ');
  return formatRows(
    waiting.map(({ occurrences, until, ...object }) => {
      const count = occurrences === undefined ? '' : `, occurrences: ${occurrences}`;
      return {
        ...identifyResult(result),
        ...object,
        answer,
        message: (until ? `until ${until}` : 'suspended') + count,
      };
    }),
  );
}

export const csvFormat: ResultFormat = {
  format: (results, _view, fleet) =>
    formatCsvHeader() +
    formatCsvGaps(listGapRows(results, fleet)) +
    results.map((result) => formatCsvMatches(result, result.matches ?? [])).join(''),
};
