import { formatClusterId } from '../model/cluster.ts';
import { findGap, type Gap } from '../model/gaps.ts';
import { type FleetContext, formatDefinitionName, type ReportedResult } from './results.ts';

// CSV and Markdown begin with a row for each answer that is missing, old or incomplete.

export interface GapRow {
  /** NoTarget is a definition that runs nowhere. Incomplete means that the report itself lacks rows. */
  state: Gap['state'] | 'NoTarget' | 'Incomplete';
  message: string;
  cluster?: string;
  policy?: string;
  severity?: string;
  category?: string;
}

/** Returns the columns that name a result. */
export function identifyResult(result: ReportedResult): Omit<GapRow, 'state' | 'message'> {
  const { cluster, severity, category } = result;
  return { cluster: formatClusterId(cluster), policy: formatDefinitionName(result), severity, category };
}

export function listGapRows(results: readonly ReportedResult[], { withoutTarget = [] }: FleetContext = {}): GapRow[] {
  const untargeted = withoutTarget.map(
    (definition): GapRow => ({
      state: definition.reason === 'NoTarget' || definition.reason === 'NotFound' ? 'NoTarget' : 'Failed',
      policy: formatDefinitionName(definition),
      message:
        definition.reason === 'NotFound'
          ? 'It is not stored, so it was not checked.'
          : `It has no target: ${definition.failureMessage}`,
    }),
  );
  const incomplete = results.flatMap((result) => {
    const gap = findGap(result);
    return gap ? { ...identifyResult(result), ...gap } : [];
  });
  return [...untargeted, ...incomplete];
}
