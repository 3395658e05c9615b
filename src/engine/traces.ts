import type { ObjectRef } from '../model/object.ts';
import type { Script } from '../model/origin.ts';
import type { Fault } from './tasks.ts';

export interface TraceRequest {
  /** Also the fields that a script read, and what it returned for an object. */
  fields?: boolean;
  /** Leaves out objects with another name, and their fields in an aggregate script's input. */
  only?: Pick<ObjectRef, 'namespace' | 'name'>;
}

/** The first reading of one field of a script's input. */
export interface Read {
  /** Keys, and indexes from 0. In an aggregate script it starts with the index of an object. */
  path: readonly (string | number)[];
  /** The script's line. */
  line: number;
  /** Absent when the field is. A list or table is given by its size. */
  value?: string | number | boolean | { type: 'list' | 'table'; size: number };
}

/** One run of one script. It is not masked: it may hold a Secret's values. */
export interface Trace {
  script: Script;
  /** The one object that the script was given, or all those of an aggregate script. */
  input: ObjectRef | ObjectRef[];
  /** The index of that one object in its page. */
  item?: number;
  /** How often the script came to each of its lines. */
  lines: [line: number, hits: number][];
  reads: Read[];
  /** As JSON. */
  returned?: string;
  /** What the script raised on its one object, or what was wrong with what it returned. */
  fault?: Fault;
}

/** As a sandbox process sends it. `from` is the index of its selector in the task. */
export interface SentTrace extends Omit<Trace, 'script'> {
  from: number;
  in?: 'health';
}

export interface Tracing extends TraceRequest {
  /** A run that breaches a limit leaves no trace, and nor do the others in its slice of a page. */
  onTrace: (trace: Trace) => void;
}

/** What can be told of a script without running it. */
export interface ScriptOutline {
  /** The lines that a trace can report, ascending. */
  lines: number[];
  globalsRead: { name: string; line: number }[];
  globalsWritten: string[];
  /** The globals that every script starts with. */
  globalsProvided: string[];
}

/** The part of a request that can be sent to a sandbox process. */
export function requestOf(tracing: Tracing | undefined): TraceRequest | undefined {
  return tracing && { fields: tracing.fields, only: tracing.only };
}
