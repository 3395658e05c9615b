import type { InputRead, ScriptTrace } from '../../engine/traces.ts';
import type { Json } from '../../model/json.ts';
import type { ObjectRef } from '../../model/object.ts';
import { locateScriptLine } from '../../model/origin.ts';
import { isSecret } from '../../secrets/find-secrets.ts';
import { MASK } from '../../secrets/masking.ts';
import { maskJson, maskKey } from '../../secrets/script-values.ts';
import { formatFieldPath } from '../check/field-paths.ts';
import { isSecretField, type SecretMasker } from '../secret-masker.ts';

// Turns the engine's trace of a script into what `--explain` shows: the lines that ran, the fields that were read and
// the returned value, with Secret values masked.

/** One field of the object that a script read, and what it found there. */
export interface FieldRead {
  field: string;
  line?: number;
  type: 'absent' | 'string' | 'number' | 'boolean' | 'list' | 'table';
  value?: string | number | boolean;
  /** It counts the items of a list or a table. */
  size?: number;
}

/** What one script did with one object. Line numbers are those of the user's file. */
export interface ScriptRun {
  field: string;
  file: string;
  /** These are the lines that ran, in ascending order. */
  lines: { line?: number; hits: number; text: string }[];
  /** The fields are in the order in which the script first read them. */
  reads: FieldRead[];
  /** It is absent if the script raised an error, and for an aggregate script. */
  returned?: Json;
}

/** These fields are never masked. They are printed anyway, so a mask would only reveal that a Secret has that value. */
const IDENTITY_FIELDS = new Set(['apiVersion', 'kind', 'metadata.name', 'metadata.namespace']);

function toFieldRead(
  { path, line, value }: InputRead,
  { script }: ScriptTrace,
  object: ObjectRef,
  secrets: SecretMasker,
): FieldRead {
  const place = locateScriptLine(script, line).line;
  if (value === undefined) {
    // A key that the object lacks came from the script, which may have taken it from a Secret's value.
    const steps = path.map((step) => (typeof step === 'string' ? maskKey(step, script.lua, secrets) : step));
    return { field: formatFieldPath(steps), line: place, type: 'absent' };
  }
  const read = { field: formatFieldPath(path), line: place };
  if (typeof value === 'object') return { ...read, ...value };
  const type = typeof value as FieldRead['type'];
  if (isSecret({ apiVersion: object.apiVersion, kind: object.kind }) && isSecretField(path)) {
    return { ...read, type, value: MASK };
  }
  return {
    ...read,
    type,
    value: typeof value === 'string' && !IDENTITY_FIELDS.has(read.field) ? secrets.mask(value) : value,
  };
}

/**
 * For an aggregate script, `positions` are the object's indexes in the input, and reads of other objects are left out.
 */
export function toScriptRun(
  trace: ScriptTrace,
  object: ObjectRef,
  secrets: SecretMasker,
  positions?: number[],
): ScriptRun {
  const { script, returned } = trace;
  const texts = script.lua.split('\n');
  const objectReads = positions
    ? trace.reads.flatMap(({ path: [index, ...path], ...read }) =>
        positions.includes(index as number) && path.length > 0 ? { ...read, path } : [],
      )
    : trace.reads;
  return {
    field: script.field,
    file: locateScriptLine(script, undefined).file,
    lines: trace.lines
      .toSorted(([a], [b]) => a - b)
      .map(([line, hits]) => ({ line: locateScriptLine(script, line).line, hits, text: texts[line - 1] ?? '' })),
    reads: objectReads.map((read) => toFieldRead(read, trace, object, secrets)),
    returned: returned === undefined ? undefined : maskJson(JSON.parse(returned) as Json, script.lua, secrets),
  };
}
