import type { Reason } from '../model/errors.ts';
import type { Limits } from '../model/limits.ts';
import type { KubeObject } from '../model/object.ts';
import type { FilePlace, ManifestRef, Match, SelectedObject } from '../model/result.ts';
import type { SelectionSpec, Selector } from '../model/selection.ts';
import type { Page } from '../model/source.ts';
import type { ScriptOutline, SentTrace, TraceRequest } from './traces.ts';

// What the engine asks of a sandbox process, and what it hears back. A task needs nothing from an earlier one.

/** A fault in a script or CEL rule. `line` is within its own text. */
export interface Fault {
  reason: Reason;
  message: string;
  line?: number;
  /** In a selector: its health script, or the index of a CEL rule. Absent for its `evaluate`. */
  in?: 'health' | number;
}

/** A line that a script printed. `from` is the index of its selector in the task. */
export interface Printed {
  from: number;
  text: string;
}

export interface CheckTask {
  type: 'check';
  limits: Limits;
  language: 'Lua' | 'CEL';
  text: string;
}

export interface OutlineTask {
  type: 'outline';
  limits: Limits;
  lua: string;
}

export interface PageSelector {
  selector: Selector;
  upstream: SelectionSpec['upstream'];
  /** Matches carry their object, masked. */
  collect: boolean;
  /** Matches come with their object's JSON, for a script that takes them all at once. */
  gather: boolean;
  /** Listed objects are named as well as counted. */
  name: boolean;
  printRoom: number;
}

/** Its mark is the index of a selector and the index of an item. */
export interface PageTask {
  type: 'page';
  limits: Limits;
  now: number;
  /** Lets a process that is asked to go on with the same page skip parsing it again. */
  pageId: number;
  page: Page;
  selectors: PageSelector[];
  /** Where the first selector resumes. */
  firstItem: number;
  trace?: TraceRequest;
}

/** It has more than `match` and `json` only when listed objects are named. */
export interface Selected extends SelectedObject {
  json?: string;
}

/** What one selector found in some objects. */
export interface Findings {
  listed: number;
  terminating: number;
  /** The `manifestKey` of each listed object, and whether it was skipped as terminating. */
  names: [string, boolean][];
  selected: Selected[];
  faults: { object: ManifestRef; fault: Fault }[];
  /** The size of every `json`. */
  inputBytes: number;
  /** The size of what scripts and `collectResources` add to the answer. */
  answerBytes: number;
}

export function noFindings(): Findings {
  return { listed: 0, terminating: 0, names: [], selected: [], faults: [], inputBytes: 0, answerBytes: 0 };
}

export interface PageReply {
  items: number;
  /** For the first selectors, as many as were begun. */
  findings: Findings[];
  /** When the slice of time ran out: the item at which the last of those resumes. */
  nextItem?: number;
}

export interface AggregateTask {
  type: 'aggregate';
  limits: Limits;
  now: number;
  lua: string;
  contract: 'selection' | 'health' | 'classification';
  upstream: SelectionSpec['upstream'];
  collect: boolean;
  printRoom: number;
  /** The JSON of each object. */
  resources: string[];
  /** From files: where each of them stands. */
  sources?: (FilePlace | undefined)[];
  trace?: TraceRequest;
}

export interface Aggregated {
  matches?: Match[];
  verdict?: { matching: boolean; message?: string };
  answerBytes: number;
}

export interface TransformTask {
  type: 'transform';
  limits: Limits;
  now: number;
  lua: string;
  printRoom: number;
  object: KubeObject;
}

export type Task = CheckTask | OutlineTask | PageTask | AggregateTask | TransformTask;

/** Any task may also end in a fault that concerns the whole of it. */
export interface Replies {
  check: { fault?: Fault };
  outline: ScriptOutline | { fault: Fault };
  transform: { json: string; message?: string } | { fault: Fault };
  page: (PageReply | { fault: Fault }) & { traces?: SentTrace[] };
  aggregate: (Aggregated | { fault: Fault }) & { traces?: SentTrace[] };
}
