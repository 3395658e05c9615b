import { prefixPlace } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import { describeFailure, type ScriptFailure } from '../model/result.ts';
import type { CaseReport, TestReport } from '../tester/suites/runner.ts';
import { formatCount, indent, joinParagraphs } from './text.ts';

// This is what `moonsieve test` prints: a line for each test file, why each failed case failed, and the totals.

/** The text of each file that `listQuotedFiles` names. A file that is missing from it is not quoted. */
export type SourceTexts = ReadonlyMap<string, string>;

const SHOWN_DIFFERENCES = 20;
const SHOWN_ERRORS = 3;
const SHOWN_COLUMNS = 200;

/** Returns the script errors to show under a case whose run failed: the first at each of a few lines. */
function listShownErrors({ differences, result }: CaseReport): ScriptFailure[] {
  const errors = differences?.[0]?.subject === 'the run' ? (result?.errors ?? []) : [];
  return [...groupBy(errors, (error) => prefixPlace('', error)).values()]
    .slice(0, SHOWN_ERRORS)
    .map(([first]) => first);
}

/** Returns the files from which the report quotes failing lines. The caller reads them. */
export function listQuotedFiles({ cases }: TestReport): string[] {
  const errors = cases.flatMap(listShownErrors).filter(({ line }) => line !== undefined);
  return [...new Set(errors.map(({ file }) => file))];
}

/** Returns the line at which a script failed, marked with `>`, between the lines before and after it. */
function quoteFailingLine({ file, line }: ScriptFailure, sources: SourceTexts): string[] {
  if (line === undefined) return [];
  const lines =
    sources
      .get(file)
      ?.trimEnd()
      .split(/\r\n?|\n/) ?? [];
  return [line - 1, line, line + 1].flatMap((number) => {
    const text = lines[number - 1]?.replaceAll('\t', '  ').slice(0, SHOWN_COLUMNS);
    const gutter = `${number === line ? '>' : ' '} ${String(number).padStart(String(line + 1).length)} |`;
    return text === undefined ? [] : `${gutter} ${text}`.trimEnd();
  });
}

function formatScriptErrors(report: CaseReport, sources: SourceTexts): string[] {
  return listShownErrors(report).flatMap((error, index) => [
    // The first error is also the run's failure message, which stands just above.
    ...(index > 0 ? [describeFailure(error)] : []),
    ...indent(quoteFailingLine(error, sources)),
  ]);
}

/** Returns the lines that say why a case failed. */
export function explainFailure(report: CaseReport, sources: SourceTexts): string[] {
  const { message, differences = [] } = report;
  if (message !== undefined) return message.split('\n');
  const [first = [], ...others] = differences
    .slice(0, SHOWN_DIFFERENCES)
    .map(({ subject, expected, actual }) => [subject, `  expected: ${expected}`, `  actual:   ${actual}`]);
  const more = differences.length - SHOWN_DIFFERENCES;
  return [
    ...first,
    ...formatScriptErrors(report, sources),
    ...others.flat(),
    ...(more > 0 ? [`and ${formatCount(more, 'more difference')}`] : []),
  ];
}

/** Returns a phrase such as `3 passed, 1 failed`. */
function summarizeCases(cases: readonly CaseReport[]): string {
  const byStatus = groupBy(cases, ({ status }) => status);
  return (['passed', 'failed', 'skipped'] as const)
    .filter((status) => byStatus.has(status))
    .map((status) => `${byStatus.get(status)?.length} ${status}`)
    .join(', ');
}

function summarizeFile([file, cases]: [string, CaseReport[]]): string {
  const byStatus = groupBy(cases, ({ status }) => status);
  const word = byStatus.has('failed') ? 'FAIL' : byStatus.has('passed') ? 'ok' : 'skip';
  const reasons = [...new Set(byStatus.get('skipped')?.map(({ message }) => message))];
  return `${word.padEnd(4)}  ${file}: ${summarizeCases(cases)}${reasons.length > 0 ? ` (${reasons.join('; ')})` : ''}`;
}

export function formatTestReport({ cases }: TestReport, sources: SourceTexts): string[] {
  const failures = cases.filter(({ status }) => status === 'failed');
  return joinParagraphs([
    [...groupBy(cases, ({ file }) => file)].map(summarizeFile),
    ...failures.map((failure) => [
      `${failure.invalid ? 'ERROR' : 'FAIL'} ${prefixPlace(failure.name, failure)}`,
      ...indent(explainFailure(failure, sources)),
    ]),
    cases.length > 0 ? [summarizeCases(cases)] : [],
  ]);
}
