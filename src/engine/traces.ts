import type { ObjectRef } from '../model/object.ts';
import type { Script } from '../model/origin.ts';
import type { LookupQuery, ScriptFault } from './tasks.ts';

// A trace tells what one run of a script did: the lines that it reached, the fields that it read, and what it returned.
// Coverage, `check` and `select --explain` are built on traces.

export interface TraceRequest {
  /** Records the fields that a script read, and what it returned for an object, as well as its lines. */
  fields?: boolean;
  /** Leaves out objects with another name, and their fields in an aggregate script's input. */
  only?: Pick<ObjectRef, 'namespace' | 'name'>;
}

/** The first time that a script read one field of its input. */
export interface InputRead {
  /** It consists of keys, and of indexes from 0. In an aggregate script it starts with the index of an object. */
  path: readonly (string | number)[];
  /** The script read the field on this line of its own text. */
  line: number;
  /** This is absent if the object has no such field. A list or table is given by its size. */
  value?: string | number | boolean | { type: 'list' | 'table'; size: number };
}

/** The first time that a script made one call of `ms.lookup`. */
export interface TracedLookup extends LookupQuery {
  line: number;
  found: ObjectRef[];
}

/** One run of one script. It is not masked: it may hold a Secret's values. */
export interface ScriptTrace {
  script: Script;
  /** The one object that the script was given, or all those of an aggregate script. */
  input: ObjectRef | ObjectRef[];
  /** The index of that one object in its page. */
  item?: number;
  /** How often the script came to each of its lines. `resolveScriptLine` tells which of a trace's lines are in a module. */
  lines: [line: number, hits: number][];
  reads: InputRead[];
  /** These are recorded along with the fields. */
  lookups?: TracedLookup[];
  /** What the script returned, as JSON. */
  returned?: string;
  /** What the script raised on its one object, or what was wrong with what it returned. */
  fault?: ScriptFault;
}

/** A trace as a sandbox process sends it. `from` is the index of its selector in the task. */
export interface SandboxTrace extends Omit<ScriptTrace, 'script'> {
  from: number;
  in?: 'health';
}

export interface TraceOptions extends TraceRequest {
  /** This is not called for a script that breaches a limit, nor for the others in the same slice of that page. */
  onTrace: (trace: ScriptTrace) => void;
}

/** What can be told of a script without running it. */
export interface ScriptOutline {
  /** The lines that a trace can report, in ascending order. */
  lines: number[];
  globalsRead: { name: string; line: number }[];
  globalsWritten: string[];
  /** The globals that every script starts with. */
  globalsProvided: string[];
}

/** Returns the options without their callback, so that they can be sent to a sandbox process. */
export function toTraceRequest(tracing: TraceOptions | undefined): TraceRequest | undefined {
  return tracing && { fields: tracing.fields, only: tracing.only };
}
