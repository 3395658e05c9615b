import { groupBy } from '../model/group-by.ts';
import type { CaseReport, TestReport } from '../tester/suites/runner.ts';
import { explainFailure, type SourceTexts } from './tests.ts';
import { formatElement, formatTextElement, XML_DECLARATION } from './xml.ts';

// This is what `moonsieve test -o junit` prints: JUnit XML, which CI systems show as a list of tests.

function sumSeconds(cases: readonly CaseReport[]): string {
  return (cases.reduce((sum, { durationMs = 0 }) => sum + durationMs, 0) / 1000).toFixed(3);
}

function countTotals(cases: readonly CaseReport[]): Record<string, string | number> {
  const count = (isCounted: (each: CaseReport) => unknown): number => cases.filter(isCounted).length;
  return {
    tests: cases.length,
    failures: count(({ status, invalid }) => status === 'failed' && !invalid),
    errors: count(({ invalid }) => invalid),
    skipped: count(({ status }) => status === 'skipped'),
    time: sumSeconds(cases),
  };
}

/** Returns the `skipped`, `failure` or `error` element of a case. One that passed has none. */
function formatOutcome(report: CaseReport, sources: SourceTexts): string[] {
  const { status, invalid, message, differences: [first] = [] } = report;
  if (status !== 'failed') return status === 'skipped' ? formatElement('skipped', { message }) : [];
  const summary = first ? `${first.subject}: expected: ${first.expected}; actual: ${first.actual}` : message;
  return formatTextElement(invalid ? 'error' : 'failure', { message: summary }, explainFailure(report, sources));
}

/** Returns the lines of an XML document that has a `testsuite` for each test file. */
export function formatJunit({ cases }: TestReport, sources: SourceTexts): string[] {
  const formatTestCase = (each: CaseReport): string[] => {
    const { name, file, line } = each;
    const attributes = { name, classname: file, file, line, time: sumSeconds([each]) };
    return formatElement('testcase', attributes, formatOutcome(each, sources));
  };
  const suites = [...groupBy(cases, ({ file }) => file)].flatMap(([name, own]) =>
    formatElement('testsuite', { name, ...countTotals(own) }, own.flatMap(formatTestCase)),
  );
  return [XML_DECLARATION, ...formatElement('testsuites', { name: 'moonsieve', ...countTotals(cases) }, suites)];
}
