import { groupBy } from '../model/group-by.ts';
import { escapeText } from '../model/text.ts';
import type { CaseReport, TestReport } from '../tester/suites/runner.ts';
import { explainFailure, type SourceTexts } from './tests.ts';
import { indent } from './text.ts';

// This is what `moonsieve test -o junit` prints: JUnit XML, which CI systems show as a list of tests.

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** XML 1.0 cannot hold a control character, half a surrogate pair or U+FFFF, even as a reference. */
function escapeXml(text: string): string {
  return escapeText(text.toWellFormed()).replace(/[&<>"\ufffe\uffff]/g, (character) => ENTITIES[character] ?? '\ufffd');
}

function formatOpeningTag(name: string, attributes: Record<string, string | number | undefined>): string {
  const given = Object.entries(attributes).filter(([, value]) => value !== undefined);
  return `<${name}${given.map(([key, value]) => ` ${key}="${escapeXml(String(value))}"`).join('')}>`;
}

function formatElement(
  name: string,
  attributes: Parameters<typeof formatOpeningTag>[1],
  children: string[] = [],
): string[] {
  const open = formatOpeningTag(name, attributes);
  return children.length > 0 ? [open, ...indent(children), `</${name}>`] : [`${open.slice(0, -1)}/>`];
}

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
  const details = explainFailure(report, sources);
  const name = invalid ? 'error' : 'failure';
  return [`${formatOpeningTag(name, { message: summary })}${details.map(escapeXml).join('&#10;')}</${name}>`];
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
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    ...formatElement('testsuites', { name: 'moonsieve', ...countTotals(cases) }, suites),
  ];
}
