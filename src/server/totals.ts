import type { NamespaceCounts } from '../client/index.ts';
import { DEFAULT_SEVERITY, SEVERITIES, type Severity } from '../model/policy-info.ts';
import type { CensusDefinition } from './census.ts';
import type { ViewEntry } from './census-view.ts';
import type { Answer } from './schemas/routes.ts';

// A total adds up some results. It counts their gaps beside their findings, so that it is never taken for more than it is.

export type Total = Answer<'overview'>['total'];

export function createTotal(): Total {
  return {
    results: 0,
    answered: 0,
    findings: 0,
    findingsBySeverity: { critical: 0, high: 0, medium: 0, low: 0, info: 0 },
    matches: 0,
    excepted: 0,
    gaps: { Failed: 0, Overdue: 0, Pending: 0, Partial: 0 },
  };
}

export function addCounts(total: Total, severity: Severity | undefined, counts: NamespaceCounts): void {
  total.findings += counts.findings;
  total.findingsBySeverity[severity ?? DEFAULT_SEVERITY] += counts.findings;
  total.matches += counts.matches - counts.healthy;
  total.excepted += counts.excepted;
}

export function addEntry(total: Total, { definition, state, byNamespace }: ViewEntry): void {
  total.results++;
  if (state) total.gaps[state]++;
  if (!byNamespace) return;
  total.answered++;
  for (const counts of byNamespace) addCounts(total, definition.severity, counts);
}

export function sumEntries(entries: Iterable<ViewEntry>): Total {
  const total = createTotal();
  for (const entry of entries) addEntry(total, entry);
  return total;
}

export function countGaps({ gaps }: Total): number {
  return gaps.Failed + gaps.Overdue + gaps.Pending + gaps.Partial;
}

/** What has failed or is overdue comes first, since it may hide anything. Then the most severe findings do. */
export function compareWorstFirst(a: Total, b: Total): number {
  const severity = SEVERITIES.findLast((it) => a.findingsBySeverity[it] !== b.findingsBySeverity[it]);
  return (
    b.gaps.Failed + b.gaps.Overdue - a.gaps.Failed - a.gaps.Overdue ||
    (severity ? b.findingsBySeverity[severity] - a.findingsBySeverity[severity] : countGaps(b) - countGaps(a))
  );
}

/** Returns the fields by which a row of totals names its definition. */
export function identifyDefinition(
  definition: CensusDefinition,
): Omit<Answer<'overview'>['policies'][number], 'total'> {
  const { id, kind, namespace, name, type, severity = DEFAULT_SEVERITY, category } = definition;
  return { id, kind, namespace, name, type, severity, category };
}
