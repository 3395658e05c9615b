import { describeFailure } from '../../engine/faults.ts';
import { decode, readInput } from '../../files/input.ts';
import { prefixPlace } from '../../model/errors.ts';
import { groupBy } from '../../model/groups.ts';
import type { ScriptFailure } from '../../model/result.ts';
import { type CaseReport, countCases, type TestReport } from '../../tester/runner.ts';
import type { Flags } from '../flags.ts';
import { junitLines } from './junit.ts';
import { indented, paragraphs } from './table.ts';
import { plural, printJson, printLines } from './terminal.ts';

const SHOWN_DIFFERENCES = 20;
const SHOWN_ERRORS = 3;
const SHOWN_COLUMNS = 200;

/** The failing line of the user's file, marked, between its neighbours. */
async function excerpt({ file, line }: ScriptFailure): Promise<string[]> {
  if (line === undefined) return [];
  // The file may have been moved since the run read it.
  const input = await readInput(file).catch(() => undefined);
  const lines = input
    ? decode(input)
        .text.trimEnd()
        .split(/\r\n?|\n/)
    : [];
  return [line - 1, line, line + 1].flatMap((number) => {
    const text = lines[number - 1]?.replaceAll('\t', '  ').slice(0, SHOWN_COLUMNS);
    const gutter = `${number === line ? '>' : ' '} ${String(number).padStart(String(line + 1).length)} |`;
    return text === undefined ? [] : `${gutter} ${text}`.trimEnd();
  });
}

/** Each line at which a script failed, once. */
async function errorLines(errors: readonly ScriptFailure[]): Promise<string[]> {
  const places = [...groupBy(errors, (error) => prefixPlace('', error)).values()].slice(0, SHOWN_ERRORS);
  const blocks = places.map(async ([error], index) => [
    // The first is the run's own message, which stands just above.
    ...(index > 0 ? [describeFailure(error)] : []),
    ...indented(await excerpt(error)),
  ]);
  return (await Promise.all(blocks)).flat();
}

/** Why a case did not pass. */
async function detailLines({ message, differences = [], result }: CaseReport): Promise<string[]> {
  if (message !== undefined) return message.split('\n');
  const [first = [], ...others] = differences
    .slice(0, SHOWN_DIFFERENCES)
    .map(({ subject, expected, actual }) => [subject, `  expected: ${expected}`, `  actual:   ${actual}`]);
  const more = differences.length - SHOWN_DIFFERENCES;
  return [
    ...first,
    ...(differences[0]?.subject === 'the run' ? await errorLines(result?.errors ?? []) : []),
    ...others.flat(),
    ...(more > 0 ? [`and ${plural(more, 'more difference')}`] : []),
  ];
}

function describeCounts(cases: readonly CaseReport[]): string {
  const counts = Object.entries(countCases(cases)).filter(([, count]) => count > 0);
  return counts.map(([status, count]) => `${count} ${status}`).join(', ');
}

function fileLine(file: string, cases: readonly CaseReport[]): string {
  const { passed, failed } = countCases(cases);
  const reasons = new Set(cases.filter(({ status }) => status === 'skipped').map(({ message }) => message));
  const word = failed > 0 ? 'FAIL' : passed > 0 ? 'ok' : 'skip';
  return `${word.padEnd(4)}  ${file}: ${describeCounts(cases)}${reasons.size > 0 ? ` (${[...reasons].join('; ')})` : ''}`;
}

function tableLines({ cases }: TestReport, details: ReadonlyMap<CaseReport, string[]>): string[] {
  return paragraphs([
    Array.from(
      groupBy(cases, ({ file }) => file),
      ([file, own]) => fileLine(file, own),
    ),
    ...Array.from(details, ([failure, lines]) => [
      `${failure.invalid ? 'ERROR' : 'FAIL'} ${prefixPlace(failure.name, failure)}`,
      ...indented(lines),
    ]),
    cases.length > 0 ? [describeCounts(cases)] : [],
  ]);
}

export async function printReport(report: TestReport, { output }: Flags): Promise<void> {
  if (output === 'json') return printJson(report);
  const details = new Map<CaseReport, string[]>();
  for (const each of report.cases) if (each.status === 'failed') details.set(each, await detailLines(each));
  printLines((output === 'junit' ? junitLines : tableLines)(report, details));
}
