import { groupBy } from '../../model/groups.ts';
import { escapeText } from '../../model/text.ts';
import type { CaseReport, TestReport } from '../../tester/runner.ts';
import { indented } from './table.ts';

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** XML 1.0 cannot hold a control character, half a surrogate pair or U+FFFF, even as a reference. */
function escaped(text: string): string {
  return escapeText(text.toWellFormed()).replace(/[&<>"\ufffe\uffff]/g, (character) => ENTITIES[character] ?? '\ufffd');
}

function openTag(name: string, attributes: Record<string, string | number | undefined>): string {
  const given = Object.entries(attributes).filter(([, value]) => value !== undefined);
  return `<${name}${given.map(([key, value]) => ` ${key}="${escaped(String(value))}"`).join('')}>`;
}

function element(name: string, attributes: Parameters<typeof openTag>[1], children: string[] = []): string[] {
  const open = openTag(name, attributes);
  return children.length > 0 ? [open, ...indented(children), `</${name}>`] : [`${open.slice(0, -1)}/>`];
}

function seconds(cases: readonly CaseReport[]): string {
  return (cases.reduce((sum, { durationMs = 0 }) => sum + durationMs, 0) / 1000).toFixed(3);
}

function totals(cases: readonly CaseReport[]): Record<string, string | number> {
  const count = (holds: (each: CaseReport) => unknown): number => cases.filter(holds).length;
  return {
    tests: cases.length,
    failures: count(({ status, invalid }) => status === 'failed' && !invalid),
    errors: count(({ invalid }) => invalid),
    skipped: count(({ status }) => status === 'skipped'),
    time: seconds(cases),
  };
}

function verdict(
  { status, invalid, message, differences: [first] = [] }: CaseReport,
  details: string[] = [],
): string[] {
  if (status !== 'failed') return status === 'skipped' ? element('skipped', { message }) : [];
  const summary = first ? `${first.subject}: expected: ${first.expected}; actual: ${first.actual}` : message;
  const name = invalid ? 'error' : 'failure';
  return [`${openTag(name, { message: summary })}${details.map(escaped).join('&#10;')}</${name}>`];
}

/** A testsuite for each file. `details` has the text of each case that failed. */
export function junitLines({ cases }: TestReport, details: ReadonlyMap<CaseReport, string[]>): string[] {
  const testCase = (each: CaseReport): string[] => {
    const { name, file, line } = each;
    const attributes = { name, classname: file, file, line, time: seconds([each]) };
    return element('testcase', attributes, verdict(each, details.get(each)));
  };
  const suites = [...groupBy(cases, ({ file }) => file)].flatMap(([name, own]) =>
    element('testsuite', { name, ...totals(own) }, own.flatMap(testCase)),
  );
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    ...element('testsuites', { name: 'moonsieve', ...totals(cases) }, suites),
  ];
}
