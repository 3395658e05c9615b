import type { Reason } from '../model/errors.ts';
import type { AppliedException } from '../model/exception.ts';
import type { Labels } from '../model/labels.ts';
import type { Limits } from '../model/limits.ts';
import type { KubeObject, ObjectRef } from '../model/object.ts';
import type { Script } from '../model/origin.ts';
import type { FilePlace, ManifestRef, Match, SelectedObject } from '../model/result.ts';
import type { LookupFilter, SelectionSpec, Selector } from '../model/selection.ts';
import type { ListPage, PodLogs } from '../model/source.ts';
import type { ScriptEvent } from './events-and-logs/events.ts';
import type { SandboxTrace, ScriptOutline, TraceRequest } from './traces.ts';

// The tasks that the engine sends to a sandbox process, and their replies. The code in child/ performs them. A task needs
// nothing from an earlier one, so any process can take it.

/** A fault in a script or CEL rule. `line` is within its own text. */
export interface ScriptFault {
  reason: Reason;
  message: string;
  line?: number;
  /** Says which part of a selector is at fault: its health script, or the CEL rule of this index. Absent for its `evaluate`. */
  in?: 'health' | number;
}

/** A line that a script printed. `from` is the index of its selector in the task. */
export interface PrintedLine {
  from: number;
  text: string;
}

/** One run of one selection may print this many characters. A task's `printRoom` is what is left, and below zero for none. */
export const PRINT_ROOM = 64 * 1024;

export const PRINT_NOTICE = 'print: a run may print 1,024 lines or 65,536 characters, so the rest is dropped';

/** Returns how much of `printRoom` a line uses. A short line counts as 64 characters, which bounds the number of lines too. */
export function measurePrintedLine(text: string): number {
  return Math.max(text.length, 64);
}

/** A selector's scripts are slow if they take this long over one page. */
export const SLOW_PAGE_MS = 100;

/** An aggregate script is slow if it takes this long. */
export const SLOW_AGGREGATE_MS = 250;

/** Returns the text of some scripts, and of the modules that they may load. */
export function joinScripts(...scripts: (Script | undefined)[]): string {
  const modules = scripts.find((script) => script?.scope)?.scope?.modules ?? [];
  return [...scripts, ...modules.map(({ script }) => script)].flatMap((script) => script?.lua ?? []).join('\n');
}

/** Returns the text of all the scripts and rules of a selector, which is empty if it has none. */
export function joinCode({ evaluate, evaluateCEL = [], health }: Selector): string {
  return [joinScripts(evaluate, health?.script), ...evaluateCEL.map(({ rule }) => rule)].filter(Boolean).join('\n');
}

/** What scripts see as `ms.cluster`. */
export type ClusterFacts = { name?: string; labels: Labels; version?: string };

/** One call of `ms.lookup`. */
export interface LookupQuery {
  name: string;
  filter: LookupFilter;
}

/**
 * What a running script asks the engine. `from` is the index of its selector in the task. A query is answered with
 * FoundEntries, and `objects` with a line of JSON for each of the first of those ids.
 */
export type LookupQuestion = (LookupQuery & { from: number; withRefs?: true }) | { objects: number[] };

export interface FoundEntries {
  /** Each stands for one object until the task ends. */
  ids: number[];
  /** The engine tested this many objects to find them. */
  tested: number;
  refs?: ObjectRef[];
}

/** Compiles a script or rule, to find out whether it can be run at all. */
export interface CheckTask {
  type: 'check';
  limits: Limits;
  language: 'Lua' | 'CEL';
  text: string;
}

/** Compiles a script, and lists its lines and globals. */
export interface OutlineTask {
  type: 'outline';
  limits: Limits;
  lua: string;
}

/** A selector, and what the engine wants to know of the objects that it selects. */
export interface PageSelector {
  selector: Selector;
  upstream: SelectionSpec['upstream'];
  /** Each match carries its object, with Secret values masked. */
  collectsResources: boolean;
  /** The selected objects are an aggregate script's input, so each comes with its JSON. */
  feedsAggregate: boolean;
  /** The selected objects are the result's matches, so their messages count against its size. */
  selectsMatches: boolean;
  /** Listed objects are named as well as counted. */
  namesListed: boolean;
  namespaces: SelectionSpec['namespaces'];
  exceptions?: AppliedException[];
  /** The names of the selection's lookups. */
  lookups: string[];
  cluster?: ClusterFacts;
  /** A watch will judge objects again without listing them: those whose scripts made a lookup, or all of them. */
  keeps?: 'dependents' | 'all';
  printRoom: number;
  /** The scripts have not run before, so they are interrupted if they take long over one object. */
  onTrial: boolean;
}

/** What a selector's `includeEvents` and `logSource` give its script for one object. */
export interface EventsAndLogs {
  events?: ScriptEvent[];
  logs?: PodLogs;
}

/** A page as the sandbox gets it. If its selector reads Events or logs, it has those of each item that the script runs on. */
export interface JudgedPage extends ListPage {
  eventsAndLogs?: (EventsAndLogs | undefined)[];
}

/** Runs selectors over one page of a list. If it breaches a limit, the mark is the index of a selector and of an item. */
export interface PageTask {
  type: 'page';
  limits: Limits;
  now: number;
  /** Its `json` is the task's attachment. */
  page: Omit<JudgedPage, 'json'>;
  selectors: PageSelector[];
  /** Each selector begins or resumes at this item. */
  firstItems: number[];
  /** The selectors are known to be slow, so none need stop to say that it is. */
  isSlow: boolean;
  trace?: TraceRequest;
}

/** An object that a selector selected. It has the object's version and state only when listed objects are named. */
export interface SelectedItem extends SelectedObject {
  /** The object's JSON, which is present only for an aggregate script. */
  json?: string;
  /** The size of the match, by `measureMatch`. */
  bytes: number;
  /** An aggregate script is given the object, but `namespaces` does not let it match. */
  isOutside?: true;
}

/** An object that a watch may have to judge again, and the lookups that its verdict rests on. */
export interface KeptObject extends Pick<ObjectRef, 'apiVersion' | 'kind'> {
  key: string;
  json: string;
  queries: LookupQuery[];
}

/** What one selector found in some objects. */
export interface SelectorFindings {
  listed: number;
  terminating: number;
  /** The `manifestKey` of each listed object, and whether it was skipped as terminating. */
  names: [string, boolean][];
  selected: SelectedItem[];
  faults: { object: ManifestRef; fault: ScriptFault }[];
  kept: KeptObject[];
  /** The bytes of every `json` together. */
  inputBytes: number;
  /** The bytes of the messages of `faults` together. */
  faultBytes: number;
}

export function createEmptyFindings(): SelectorFindings {
  return { listed: 0, terminating: 0, names: [], selected: [], faults: [], kept: [], inputBytes: 0, faultBytes: 0 };
}

/** What one selector did in one slice of time. */
export interface SelectorReply {
  findings: SelectorFindings;
  /** It has done the items before this one. */
  nextItem: number;
  /** It was on trial, and took too long over that item. */
  interrupted?: boolean;
  /** The processor time that it used. */
  spentMs: number;
}

export interface PageReply {
  /** The page has this many items. */
  items: number;
  /** There is one for each selector, in the task's order. */
  selectors: SelectorReply[];
}

/** Runs a script on all the selected objects at once. */
export interface AggregateTask {
  type: 'aggregate';
  limits: Limits;
  now: number;
  script: Script;
  lookups: string[];
  cluster?: ClusterFacts;
  contract: 'selection' | 'health' | 'classification';
  upstream: SelectionSpec['upstream'];
  collectsResources: boolean;
  printRoom: number;
  /** The JSON of each object. */
  resources: string[];
  /** If the objects are from files, this says where each of them stands. */
  sources?: (FilePlace | undefined)[];
  /** The script is interrupted if it turns out slow. */
  onTrial?: boolean;
  trace?: TraceRequest;
}

export interface AggregateReply {
  matches?: Match[];
  verdict?: { matching: boolean; message?: string };
  /** The size of what the script returned. If that is over the limit, nothing else is sent. */
  answerBytes: number;
}

/** Runs a script's `transform` on one object. */
export interface TransformTask {
  type: 'transform';
  limits: Limits;
  now: number;
  script: Script;
  cluster?: ClusterFacts;
  printRoom: number;
  object: KubeObject;
}

export type SandboxTask = CheckTask | OutlineTask | PageTask | AggregateTask | TransformTask;

/** The reply to each type of task. Any task may end in a fault that concerns the whole of it. */
export interface SandboxReplies {
  check: { fault?: ScriptFault };
  outline: ScriptOutline | { fault: ScriptFault };
  transform: { json: string; message?: string } | { fault: ScriptFault };
  page: (PageReply | { fault: ScriptFault }) & { traces?: SandboxTrace[] };
  aggregate: (AggregateReply | { fault: ScriptFault; object?: ManifestRef } | { interrupted: true }) & {
    traces?: SandboxTrace[];
    spentMs?: number;
  };
}
