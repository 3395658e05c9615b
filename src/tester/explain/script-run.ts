import type { InputRead, ScriptTrace, TracedLookup } from '../../engine/traces.ts';
import type { Json } from '../../model/json.ts';
import { formatSelector, type LabelRequirement } from '../../model/labels.ts';
import type { ObjectRef } from '../../model/object.ts';
import { locateScriptLine, resolveScriptLine, type Script } from '../../model/origin.ts';
import { isSecret } from '../../secrets/find-secrets.ts';
import { MASK } from '../../secrets/masking.ts';
import { maskJson, maskKey } from '../../secrets/script-values.ts';
import { formatFieldPath } from '../check/field-paths.ts';
import { isSecretField, type SecretMasker } from '../secret-masker.ts';

// Turns the engine's trace of a script into what `--explain` shows: the lines that ran, the fields that were read and
// the returned value, with Secret values and other credentials masked.

/** One field of the object that a script read, and what it found there. */
export interface FieldRead {
  field: string;
  /** It is present if the line is in a module. */
  file?: string;
  line?: number;
  type: 'absent' | 'string' | 'number' | 'boolean' | 'list' | 'table';
  value?: string | number | boolean;
  /** It counts the items of a list or a table. */
  size?: number;
}

/** One distinct call of `ms.lookup`, and what it gave. */
export interface LookupCall extends Pick<FieldRead, 'file' | 'line'> {
  name: string;
  /** The selectors are written as kubectl takes them. */
  filter: { namespace?: string; name?: string; selector?: string; podSelector?: string };
  count: number;
  /** It has only the first objects of a long answer. */
  found: ObjectRef[];
}

/** What ran of the text of one script or module. */
export interface CodeRun {
  file: string;
  /** These are the lines that ran, in ascending order. */
  lines: { line?: number; hits: number; text: string }[];
}

/** What one script did with one object. Line numbers are those of the user's file. */
export interface ScriptRun extends CodeRun {
  field: string;
  /** It has each module that the script required. */
  modules?: (CodeRun & { name: string })[];
  /** For an aggregate script, these are the calls that it made for any object. */
  lookups?: LookupCall[];
  /** The fields are in the order in which the script first read them. */
  reads: FieldRead[];
  /** It is absent if the script raised an error, and for an aggregate script. */
  returned?: Json;
}

/** What an explanation must not show. */
export interface Masking {
  secrets: SecretMasker;
  /** These fields of the explained objects hold a credential in plain text. */
  credentialFields: Set<string>;
}

/** These fields are never masked. They are printed anyway, so a mask would only reveal that a Secret has that value. */
const IDENTITY_FIELDS = new Set(['apiVersion', 'kind', 'metadata.name', 'metadata.namespace']);

const MAX_FOUND_OBJECTS = 100;

function locateLine(script: Script, runLine: number): Pick<FieldRead, 'file' | 'line'> {
  const { file, line } = locateScriptLine(script, runLine);
  return resolveScriptLine(script, runLine).script === script ? { line } : { file, line };
}

/** `code` is the traced script itself, or one of its modules. */
function toCodeRun({ script, lines }: ScriptTrace, code: Script): CodeRun {
  const texts = code.lua.split('\n');
  return {
    file: locateScriptLine(code, undefined).file,
    lines: lines
      .toSorted(([a], [b]) => a - b)
      .map(([runLine, hits]) => ({ ...resolveScriptLine(script, runLine), hits }))
      .filter((it) => it.script === code)
      .map(({ line, hits }) => ({ line: locateScriptLine(code, line).line, hits, text: texts[line - 1] ?? '' })),
  };
}

/** A script may have taken any part of a filter from a Secret's value. */
function toLookupCall({ name, filter, line, found }: TracedLookup, script: Script, secrets: SecretMasker): LookupCall {
  const mask = (text: string | undefined): string | undefined => text && secrets.mask(text);
  const format = (labels: LabelRequirement[] | undefined): string | undefined => labels && mask(formatSelector(labels));
  return {
    name,
    ...locateLine(script, line),
    filter: {
      namespace: mask(filter.namespace),
      name: mask(filter.name),
      selector: format(filter.labels),
      podSelector: format(filter.podLabels),
    },
    count: found.length,
    found: found.slice(0, MAX_FOUND_OBJECTS),
  };
}

function toFieldRead(
  { path, line, value }: InputRead,
  { script }: ScriptTrace,
  object: ObjectRef,
  { secrets, credentialFields }: Masking,
): FieldRead {
  const place = locateLine(script, line);
  if (value === undefined) {
    // A key that the object lacks came from the script, which may have taken it from a Secret's value.
    const steps = path.map((step) => (typeof step === 'string' ? maskKey(step, script.lua, secrets) : step));
    return { field: formatFieldPath(steps), ...place, type: 'absent' };
  }
  const read = { field: formatFieldPath(path), ...place };
  if (typeof value === 'object') return { ...read, ...value };
  const type = typeof value as FieldRead['type'];
  const isSecretValue = isSecret({ apiVersion: object.apiVersion, kind: object.kind }) && isSecretField(path);
  if (isSecretValue || credentialFields.has(read.field)) return { ...read, type, value: MASK };
  return {
    ...read,
    type,
    value: typeof value === 'string' && !IDENTITY_FIELDS.has(read.field) ? secrets.mask(value) : value,
  };
}

/**
 * For an aggregate script, `positions` are the object's indexes in the input, and reads of other objects are left out.
 */
export function toScriptRun(trace: ScriptTrace, object: ObjectRef, masking: Masking, positions?: number[]): ScriptRun {
  const { secrets } = masking;
  const { script, returned } = trace;
  const modules = (script.scope?.modules ?? [])
    .map(({ name, script: module }) => ({ name, ...toCodeRun(trace, module) }))
    .filter(({ lines }) => lines.length > 0);
  const objectReads = positions
    ? trace.reads.flatMap(({ path: [index, ...path], ...read }) =>
        positions.includes(index as number) && path.length > 0 ? { ...read, path } : [],
      )
    : trace.reads;
  return {
    field: script.field,
    ...toCodeRun(trace, script),
    modules: modules.length > 0 ? modules : undefined,
    lookups: trace.lookups?.map((lookup) => toLookupCall(lookup, script, secrets)),
    reads: objectReads.map((read) => toFieldRead(read, trace, object, masking)),
    returned: returned === undefined ? undefined : maskJson(JSON.parse(returned) as Json, script.lua, secrets),
  };
}
