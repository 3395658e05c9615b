import { formatClusterId } from '../model/cluster.ts';
import { definitionId } from '../model/definition.ts';
import { findGap } from '../model/gaps.ts';
import { groupBy } from '../model/group-by.ts';
import { DEFAULT_SEVERITY, SEVERITIES } from '../model/policy-info.ts';
import type { Result } from '../model/result.ts';
import { countBaselined } from './gate.ts';
import { formatCount } from './text.ts';

// In `select` and `query`, a table of several results ends with one line of totals. That line always says how many failed, because the number of
// matches means little without it.

function sumMatches(results: readonly Result[]): number {
  return results.reduce((sum, { matches = [] }) => sum + matches.length, 0);
}

/** Returns ` (2 high, 5 low)`, or nothing if no policy states a severity. */
function describeSeverities(results: readonly Result[]): string {
  if (!results.some(({ severity }) => severity)) return '';
  const bySeverity = groupBy(results, ({ severity }) => severity ?? DEFAULT_SEVERITY);
  const parts = SEVERITIES.toReversed().flatMap((severity) => {
    const count = sumMatches(bySeverity.get(severity) ?? []);
    return count > 0 ? `${count} ${severity}` : [];
  });
  return parts.length > 0 ? ` (${parts.join(', ')})` : '';
}

/** Returns a line such as `Total: 7 matches, 3 clusters, 1 failed`, or no line for a single result. */
export function formatTotals(results: readonly Result[]): string[] {
  if (results.length < 2) return [];
  const policies = new Set(results.map(definitionId)).size;
  const clusters = new Set(results.map(({ cluster }) => formatClusterId(cluster))).size;
  const excepted = results.reduce((sum, { counts }) => sum + (counts?.excepted ?? 0), 0);
  const partial = results.filter((result) => result.partial && result.status !== 'Failed').length;
  const baselined = results.reduce((sum, result) => sum + countBaselined(result), 0);
  const matches = sumMatches(results);
  const isUnknown = matches === 0 && results.some(findGap);
  const parts = [
    isUnknown ? 'matches unknown' : formatCount(matches, 'match', 'matches') + describeSeverities(results),
    baselined > 0 && `${baselined} in the baseline`,
    excepted > 0 && `${excepted} excepted`,
    policies > 1 && `${policies} policies`,
    clusters > 1 && `${clusters} clusters`,
    `${results.filter(({ status }) => status === 'Failed').length} failed`,
    partial > 0 && `${partial} partial`,
  ];
  return [`Total: ${parts.filter(Boolean).join(', ')}`];
}
