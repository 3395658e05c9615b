import { definitionId } from '../model/definition.ts';
import { isProblem } from '../model/findings.ts';
import { findGap } from '../model/gaps.ts';
import { describeObject } from '../model/object.ts';
import { DEFAULT_SEVERITY, type PolicyInfo } from '../model/policy-info.ts';
import type { FilePlace, Match } from '../model/result.ts';
import { describeMatch, type Gate, reachesThreshold, sortBySeverity } from './gate.ts';
import { formatFaults } from './result-details.ts';
import { formatPlace, formatResultTitle, type ReportedMatch, type ReportedResult } from './results.ts';
import { joinLines } from './text.ts';
import { formatElement, formatTextElement, XML_DECLARATION, type XmlAttributes } from './xml.ts';

// This is what `select -o junit` prints. A first suite has an error for each result with a gap. Then each result has a
// suite, in which a match is a failure if it counts for the gate, and is skipped if it does not.

interface TestCase {
  classname: string;
  name: string;
  source?: FilePlace;
  /** A case that passed has none. */
  outcome?: { element: 'error' | 'failure' | 'skipped'; message: string; type?: string; details?: string[] };
}

function toGapCases(result: ReportedResult): TestCase[] {
  const gap = findGap(result);
  if (!gap) return [];
  const details = [gap.message, ...formatFaults(result)];
  const outcome = { element: 'error', message: `${gap.state}: ${gap.message}`, type: gap.state, details } as const;
  return [{ classname: formatResultTitle(result), name: 'judges every object', outcome }];
}

/** Returns why a match does not count, or undefined if it does. */
function findExcuse(match: ReportedMatch, result: ReportedResult, gate: Gate): string | undefined {
  if (match.exception) return `Excepted by ${match.exception}`;
  if (match.baselined) return 'In the baseline';
  return reachesThreshold(result, gate) ? undefined : `Below --fail-on ${gate.failOn}`;
}

function toMatchCases(result: ReportedResult, gate: Gate, policy: PolicyInfo = {}): TestCase[] {
  const classname = formatResultTitle(result);
  const problems = result.matches?.filter(isProblem) ?? [];
  const timesSeen = new Map<string, number>();
  // CI systems follow a case by its name, and merge those that share one. So it has no line, and namesakes are numbered.
  const nameCase = (match: Match): string => {
    const name = describeObject(match);
    const count = (timesSeen.get(name) ?? 0) + 1;
    timesSeen.set(name, count);
    return count > 1 ? `${name} (${count})` : name;
  };
  const advice = [policy.description, policy.remediation && `Remediation: ${policy.remediation}`];
  const adviceLines = advice.flatMap((text) => (text?.trim() ? ['', ...text.trim().split('\n')] : []));
  const cases = [...problems, ...(result.excepted ?? [])].map((match): TestCase => {
    const { source } = match;
    const message = (source ? `${formatPlace(source)}: ` : '') + describeMatch(match);
    const excuse = findExcuse(match, result, gate);
    const outcome: TestCase['outcome'] = excuse
      ? { element: 'skipped', message: `${excuse}: ${message}` }
      : { element: 'failure', message, type: result.severity ?? DEFAULT_SEVERITY, details: [message, ...adviceLines] };
    return { classname, name: nameCase(match), source, outcome };
  });
  if (problems.length > 0 || findGap(result)) return cases;
  const outcome =
    result.counts?.listed === 0 ? ({ element: 'skipped', message: 'It had no object to judge' } as const) : undefined;
  return [{ classname, name: 'has no matches', outcome }, ...cases];
}

function countTotals(cases: readonly TestCase[]): XmlAttributes {
  const count = (element: string): number => cases.filter(({ outcome }) => outcome?.element === element).length;
  return { tests: cases.length, failures: count('failure'), errors: count('error'), skipped: count('skipped') };
}

function formatOutcome({ element, message, type, details }: NonNullable<TestCase['outcome']>): string[] {
  return details ? formatTextElement(element, { message, type }, details) : formatElement(element, { message });
}

function formatTestCase({ classname, name, source, outcome }: TestCase): string[] {
  const attributes = { name, classname, file: source?.file, line: source?.line };
  return formatElement('testcase', attributes, outcome && formatOutcome(outcome));
}

export function formatResultsAsJunit(
  results: readonly ReportedResult[],
  gate: Gate,
  policies: ReadonlyMap<string, PolicyInfo>,
): string {
  const suites = [
    { name: 'Incomplete results', cases: results.flatMap(toGapCases) },
    ...sortBySeverity(results).map((result) => ({
      name: formatResultTitle(result),
      cases: toMatchCases(result, gate, policies.get(definitionId(result))),
    })),
  ].filter(({ cases }) => cases.length > 0);
  const lines = suites.flatMap(({ name, cases }) =>
    formatElement('testsuite', { name, ...countTotals(cases) }, cases.flatMap(formatTestCase)),
  );
  const totals = countTotals(suites.flatMap(({ cases }) => cases));
  return joinLines([XML_DECLARATION, ...formatElement('testsuites', { name: 'moonsieve', ...totals }, lines)]);
}
