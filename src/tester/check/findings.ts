import { asMoonsieveError, type MoonsieveError, type Place, prefixPlace } from '../../model/errors.ts';
import { compareText } from '../../model/json.ts';
import { describeObject } from '../../model/object.ts';
import type { ScriptFailure } from '../../model/result.ts';
import { formatFieldPath, isKnownOptional } from './field-paths.ts';
import type { NilCrash } from './nil-crashes.ts';

// The report of `moonsieve check`, and the wording of the findings that come from compiling or running a script.

const MAX_FIELDS_IN_MESSAGE = 3;

/** One problem in a policy. */
export interface CheckFinding extends Place {
  severity: 'error' | 'warning';
  rule:
    | 'invalid'
    | 'syntax'
    | 'missing-evaluate'
    | 'unknown-global'
    | 'unknown-module'
    | 'pattern-hyphen'
    | 'open-libs'
    | 'unknown-kind'
    | 'unknown-field'
    | 'unknown-key'
    | 'fixture-error'
    | 'nil-crash';
  message: string;
  /** For a nil crash, these are the fields whose absence makes the line fail. For an unknown field, it is that one. */
  fields?: string[];
}

/** `moonsieve check -o json` prints this. */
export interface CheckReport {
  errors: number;
  warnings: number;
  policies: number;
  scripts: number;
  /** It counts the runs with a field removed. */
  reruns: number;
  findings: CheckFinding[];
  /** These scripts were not searched for nil crashes, or not with every field, or were too complex to check their fields. */
  untried: (Place & { why: 'no fixtures' | 'too many fields' | 'too complex' })[];
  schemas: {
    /** The version of Kubernetes that the built-in schemas are from. */
    builtIn: string;
    /** These kinds have no schema, so only the fields of their `metadata` were checked. */
    missing: string[];
    /** It is present if a cluster was asked. It has no schema of these kinds, so they were checked as without one. */
    notOnCluster?: string[];
  };
}

/** Sorts findings by file and line, and drops duplicates. */
export function sortFindings(findings: readonly CheckFinding[]): CheckFinding[] {
  const distinct = new Map(findings.map((finding) => [JSON.stringify(finding), finding]));
  return [...distinct.values()].sort(
    (a, b) => compareText(a.file ?? '', b.file ?? '') || (a.line ?? 0) - (b.line ?? 0),
  );
}

/**
 * Turns the error of compiling a script or a rule into a finding. Rethrows an error that is not the fault of the
 * policy.
 */
export function toSyntaxFinding(thrown: unknown): CheckFinding {
  const error: MoonsieveError = asMoonsieveError(thrown);
  if (!['LuaError', 'CelError', 'LimitExceeded'].includes(error.reason)) throw error;
  const { file, line, message } = error;
  return { severity: 'error', file, line, rule: 'syntax', message: message.replace(prefixPlace('', error), '') };
}

/** Reports that a script fails on an unchanged fixture. */
export function toFixtureFinding({ file, line, message, kind, namespace, name = '' }: ScriptFailure): CheckFinding {
  const on = kind ? `on ${describeObject({ kind, namespace, name })}` : 'on the fixtures';
  return {
    severity: 'error',
    file,
    line,
    rule: / unknown key.* and no "/.test(message) ? 'unknown-key' : 'fixture-error',
    message: `fails ${on}: ${message}`,
  };
}

/** Combines the crashes of one line. The finding is an error if real objects are known to lack one of the fields. */
export function toNilCrashFinding(crashes: [NilCrash, ...NilCrash[]]): CheckFinding {
  const certain = crashes.filter(({ object, field }) => isKnownOptional(object, field));
  const [{ object, failure }] = [...certain, ...crashes] as [NilCrash];
  const fields = [...new Set([...certain, ...crashes].map(({ field }) => formatFieldPath(field)))];
  const more = fields.length > MAX_FIELDS_IN_MESSAGE ? ` or ${fields.length - MAX_FIELDS_IN_MESSAGE} more` : '';
  const message = `fails if the ${object.kind} has no ${fields.slice(0, MAX_FIELDS_IN_MESSAGE).join(' or ')}${more}: ${failure.message}`;
  const severity = certain.length > 0 ? 'error' : 'warning';
  return { severity, file: failure.file, line: failure.line, rule: 'nil-crash', message, fields };
}
