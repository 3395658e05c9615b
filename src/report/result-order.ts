import { definitionId } from '../model/definition.ts';
import { findGap } from '../model/gaps.ts';
import { groupBy } from '../model/group-by.ts';
import { rankSeverity, SEVERITIES } from '../model/policy-info.ts';
import { formatDefinitionName, type ReportedResult } from './results.ts';

// A pack has dozens of policies, and most find nothing. This file puts the results that failed, are old or are
// incomplete first, then those with matches, the most severe on top, and folds those with nothing to say into one line.

export interface ArrangedResults {
  /** Each of these gets a paragraph, in this order. */
  shown: ReportedResult[];
  quiet: ReportedResult[];
}

export function hasMatches({ matches = [] }: ReportedResult): boolean {
  return matches.length > 0;
}

/** Whether it tells of writes, whose order is the user's own. */
function isAboutWrites({ plan, inventory, conditions }: ReportedResult): boolean {
  return Boolean(plan ?? inventory ?? conditions);
}

/** Whether it is a whole and current answer, and all that it says is that nothing matches. */
function isQuiet(result: ReportedResult): boolean {
  const { status, matches, counts, stale, overdue, partial, warnings = [], classification } = result;
  if (status !== 'Provisioned' || matches?.length !== 0 || !counts || isAboutWrites(result)) return false;
  return !(stale || overdue || partial || classification || counts.excepted || warnings.length > 0);
}

/** The higher the rank of one definition's results, the earlier they are shown. New matches outrank a baseline's. */
function rank(results: readonly ReportedResult[]): number {
  const found = results.find(hasMatches);
  if (!found) return -1;
  const hasNew = results.some(({ matches }) => matches?.some(({ baselined }) => !baselined));
  return rankSeverity(found.severity) + (hasNew ? SEVERITIES.length : 0);
}

export function arrangeResults(results: readonly ReportedResult[]): ArrangedResults {
  // One policy's own line says more than a folded one, and is no longer.
  const folds = groupBy(results.filter(isQuiet), definitionId).size > 1;
  const quiet = folds ? results.filter(isQuiet) : [];
  const shown = folds ? results.filter((result) => !isQuiet(result)) : [...results];
  if (shown.some(isAboutWrites)) return { shown, quiet };
  const ranked = [...groupBy(shown, definitionId).values()].sort((a, b) => rank(b) - rank(a)).flat();
  return { shown: [...ranked.filter(findGap), ...ranked.filter((result) => !findGap(result))], quiet };
}

/** Returns the line that stands for the quiet results. It tells apart a policy that is quiet on only some of its clusters. */
export function describeQuietResults(quiet: readonly ReportedResult[], all: readonly ReportedResult[]): string[] {
  if (quiet.length === 0) return [];
  const byDefinition = groupBy(all, formatDefinitionName);
  const names = Array.from(groupBy(quiet, formatDefinitionName), ([name, { length }]) => {
    const clusters = byDefinition.get(name)?.length ?? 0;
    return length < clusters ? `${name} (on ${length} of ${clusters} clusters)` : name;
  });
  const namespace = quiet[0]?.narrowedTo?.namespace;
  return [`No matches${namespace ? ` in namespace ${namespace}` : ''}: ${names.join(', ')}`];
}
