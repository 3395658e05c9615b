import type { Client } from '../client/index.ts';
import type { GapRow } from '../report/gap-rows.ts';
import { formatCsvGaps, formatCsvHeader, formatCsvMatches } from '../report/result-csv.ts';
import { formatDefinitionName } from '../report/results.ts';
import type { CensusView, ViewEntry } from './census-view.ts';
import { readFindings } from './findings.ts';
import { readGaps } from './gaps.ts';
import { describeGap, isPartialIn, type ShownGap } from './narrowing.ts';

// This file writes /findings.csv, a few rows at a time. As in `status -o csv`, the gaps come first.

function formatGap({ definition }: ViewEntry, { cluster, state, message }: ShownGap): string {
  const { severity, category } = definition;
  const row: GapRow = { cluster, policy: formatDefinitionName(definition), severity, category, state, message };
  return formatCsvGaps([cluster === undefined ? { ...row, state: 'NoTarget' } : row]);
}

export async function* formatFindingsCsv(
  client: Client,
  view: CensusView,
  search: string | undefined,
): AsyncGenerator<string> {
  yield formatCsvHeader();
  if (!view.selections.some((definition) => !view.listEntries(definition).next().done)) {
    yield formatCsvGaps([
      { state: 'Incomplete', message: 'No policy runs on what was asked for, so nothing was checked.' },
    ]);
  }
  const entries = view.listGaps(view.selections);
  let index = 0;
  for await (const gap of readGaps(client, view, entries)) yield formatGap(entries[index++] as ViewEntry, gap);
  for await (const { entry, summary, findings } of readFindings(client, view, search)) {
    const gap = describeGap(view.scope, entry.definition, summary);
    if (gap && gap.state !== entry.state) yield formatGap(entry, gap);
    const result = { ...summary, partial: isPartialIn(view.scope, entry.definition, summary) || undefined };
    yield formatCsvMatches(
      result,
      findings.flatMap(({ matches }) => matches),
    );
  }
}
