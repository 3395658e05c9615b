import { groupIntoFindings, isProblem } from '../model/findings.ts';
import { findGap } from '../model/gaps.ts';
import { describeObject } from '../model/object.ts';
import { DEFAULT_SEVERITY, isAtLeast, rankSeverity, type Severity } from '../model/policy-info.ts';
import { shorten } from '../model/text.ts';
import type { BaselineComparison } from './baseline.ts';
import { formatPlace, formatResultTitle, type ReportedMatch, type ReportedResult } from './results.ts';
import { formatCount, formatFirstNames, indent } from './text.ts';

// The gate is `select --fail-on` and `--baseline`. This file says which matches count, and words the verdict.

export interface Gate {
  failOn?: Severity;
  baseline?: Omit<BaselineComparison, 'results'>;
}

const SHOWN_FINDINGS = 20;
const SHOWN_CAUSES = 3;
const MAX_MESSAGE_LENGTH = 300;

/** Returns the matches that no baseline excuses, whatever their severity. */
export function listNewMatches({ matches = [] }: ReportedResult): ReportedMatch[] {
  return matches.filter((match) => isProblem(match) && !match.baselined);
}

export function countBaselined({ matches = [] }: ReportedResult): number {
  return matches.filter(({ baselined }) => baselined).length;
}

/** Without `--fail-on`, every severity is reported as if it counted. */
export function reachesThreshold({ severity }: ReportedResult, { failOn = 'info' }: Gate): boolean {
  return isAtLeast(severity, failOn);
}

export function sortBySeverity(results: readonly ReportedResult[]): ReportedResult[] {
  return results.toSorted((a, b) => rankSeverity(b.severity) - rankSeverity(a.severity));
}

/** Returns a text such as `Pod shop/web-1: Degraded: it has restarted 9 times`. */
export function describeMatch(match: ReportedMatch): string {
  return [describeObject(match), match.health, match.message].filter(Boolean).join(': ');
}

function sum(results: readonly ReportedResult[], count: (result: ReportedResult) => number): number {
  return results.reduce((total, result) => total + count(result), 0);
}

/** Returns the exit code that `--fail-on` asks for. A gate that has not seen every object cannot pass. */
export function getGateExitCode(results: readonly ReportedResult[], gate: Gate): 0 | 1 | 3 {
  if (!gate.failOn) return 0;
  if (results.some(findGap)) return 1;
  return results.some((result) => reachesThreshold(result, gate) && listNewMatches(result).length > 0) ? 3 : 0;
}

/** Returns a line for each new finding. It names a workload's own manifest before any of its Pods. */
function describeNewFindings(result: ReportedResult): string[] {
  const policy = `${formatResultTitle(result)} (${result.severity ?? DEFAULT_SEVERITY})`;
  return groupIntoFindings(listNewMatches(result)).flatMap(({ kind, name, matches }) => {
    const own = matches.filter((match) => match.kind === kind && match.name === name);
    return (own.length > 0 ? own : [{ ...matches[0], kind, name }]).map((match) => {
      const place = match.source ? `${formatPlace(match.source)}: ` : '';
      return `${place}${policy}: ${shorten(describeMatch(match), MAX_MESSAGE_LENGTH)}`;
    });
  });
}

function describeBaseline(excused: number, { fixed, changed, notRun }: NonNullable<Gate['baseline']>): string[] {
  const entries = `${fixed} of its entries ${fixed === 1 ? 'is' : 'are'} now fixed`;
  return [
    `The baseline excused ${formatCount(excused, 'match', 'matches')}, and ${entries}.`,
    ...(changed > 0
      ? [`It has another message for ${changed} of those matches, so check that they are no worse.`]
      : []),
    ...(notRun > 0
      ? [`It has ${formatCount(notRun, 'entry', 'entries')} for policies or clusters that did not run.`]
      : []),
  ];
}

/** Returns the lines for stderr that say whether the gate passed, and which matches failed it. */
export function formatVerdict(results: readonly ReportedResult[], gate: Gate): string[] {
  const { failOn, baseline } = gate;
  if (!failOn && !baseline) return [];
  const describeCount = (count: number): string =>
    formatCount(count, baseline ? 'new match' : 'match', baseline ? 'new matches' : 'matches');
  const counted = sortBySeverity(results.filter((result) => reachesThreshold(result, gate)));
  const count = sum(counted, (result) => listNewMatches(result).length);
  const below = sum(results, (result) => listNewMatches(result).length) - count;
  const findings = counted.flatMap(describeNewFindings);
  const gaps = results.filter(findGap).map(formatResultTitle);
  const causes = new Set(results.flatMap((result) => findGap(result)?.message ?? []));

  const found = describeCount(count) + (failOn ? ` at or above ${failOn}` : '');
  const outcome = !failOn
    ? 'No gate, since --fail-on is not given'
    : `Gate ${count + gaps.length > 0 ? 'failed' : 'passed'}`;
  const incomplete = `${formatCount(gaps.length, 'result is', 'results are')} failed or partial (${formatFirstNames(gaps)})`;
  const summary = gaps.length === 0 ? found : incomplete + (count > 0 ? `, and the run found ${found}` : '');
  return [
    `${outcome}: ${summary}.`,
    ...indent([...causes].slice(0, SHOWN_CAUSES).map((cause) => shorten(cause, 2 * MAX_MESSAGE_LENGTH))),
    ...indent(findings.slice(0, SHOWN_FINDINGS)),
    ...indent(findings.length > SHOWN_FINDINGS ? [`and ${findings.length - SHOWN_FINDINGS} more`] : []),
    ...(below > 0 ? [`Below ${failOn}, and not counted: ${describeCount(below)}.`] : []),
    ...(baseline ? describeBaseline(sum(results, countBaselined), baseline) : []),
  ];
}
