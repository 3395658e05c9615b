import type { Place } from '../../model/errors.ts';
import { compareText } from '../../model/json.ts';

export interface Finding extends Place {
  severity: 'error' | 'warning';
  rule:
    | 'invalid'
    | 'syntax'
    | 'missing-evaluate'
    | 'unknown-global'
    | 'unknown-module'
    | 'pattern-hyphen'
    | 'open-libs'
    | 'unknown-key'
    | 'fixture-error'
    | 'nil-crash';
  message: string;
  /** Of a nil crash: the fields without which the line fails. */
  fields?: string[];
}

/** Each once, by file and line. */
export function inOrder(findings: readonly Finding[]): Finding[] {
  const distinct = new Map(findings.map((finding) => [JSON.stringify(finding), finding]));
  return [...distinct.values()].sort(
    (a, b) => compareText(a.file ?? '', b.file ?? '') || (a.line ?? 0) - (b.line ?? 0),
  );
}
