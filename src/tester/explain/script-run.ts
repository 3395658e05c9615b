import type { Read, Trace } from '../../engine/traces.ts';
import type { Json } from '../../model/json.ts';
import type { ObjectRef } from '../../model/object.ts';
import { placeInScript } from '../../model/origin.ts';
import { MASK } from '../../secrets/masking.ts';
import { isSecret } from '../../secrets/secrets.ts';
import { fieldName } from '../field-name.ts';
import { isSecretField, maskJson, maskKey, type Secrets } from '../secrets.ts';

export interface FieldRead {
  field: string;
  line?: number;
  type: 'absent' | 'string' | 'number' | 'boolean' | 'list' | 'table';
  value?: string | number | boolean;
  /** Of a list or table. */
  size?: number;
}

/** What one script did with one object. Lines are those of the user's file. */
export interface ScriptRun {
  field: string;
  file: string;
  /** Those that ran, ascending. */
  lines: { line?: number; hits: number; text: string }[];
  /** In the order of their first reading. */
  reads: FieldRead[];
  /** Absent if it raised an error, and for an aggregate script. */
  returned?: Json;
}

/** The object's identity is printed anyway, so masking it would only tell what a value is. */
const IDENTITY = new Set(['apiVersion', 'kind', 'metadata.name', 'metadata.namespace']);

function readOf({ path, line, value }: Read, { script }: Trace, object: ObjectRef, secrets: Secrets): FieldRead {
  const place = placeInScript(script, line).line;
  if (value === undefined) {
    // A key that the object lacks came from the script, which may have taken it from a value.
    const steps = path.map((step) => (typeof step === 'string' ? maskKey(step, script.lua, secrets) : step));
    return { field: fieldName(steps), line: place, type: 'absent' };
  }
  const read = { field: fieldName(path), line: place };
  if (typeof value === 'object') return { ...read, ...value };
  const type = typeof value as FieldRead['type'];
  if (isSecret({ apiVersion: object.apiVersion, kind: object.kind }) && isSecretField(path)) {
    return { ...read, type, value: MASK };
  }
  return { ...read, type, value: typeof value === 'string' && !IDENTITY.has(read.field) ? secrets.mask(value) : value };
}

/** Of an aggregate script's reads, it keeps those of the objects at `positions` in its input. */
export function scriptRunOf(trace: Trace, object: ObjectRef, secrets: Secrets, positions?: number[]): ScriptRun {
  const { script, returned } = trace;
  const texts = script.lua.split('\n');
  const own = positions
    ? trace.reads.flatMap(({ path: [index, ...path], ...read }) =>
        positions.includes(index as number) && path.length > 0 ? { ...read, path } : [],
      )
    : trace.reads;
  return {
    field: script.field,
    file: placeInScript(script, undefined).file,
    lines: trace.lines
      .toSorted(([a], [b]) => a - b)
      .map(([line, hits]) => ({ line: placeInScript(script, line).line, hits, text: texts[line - 1] ?? '' })),
    reads: own.map((read) => readOf(read, trace, object, secrets)),
    returned: returned === undefined ? undefined : maskJson(JSON.parse(returned) as Json, script.lua, secrets),
  };
}
