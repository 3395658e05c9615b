import type { Limits } from '../model/limits.ts';
import type { Script } from '../model/origin.ts';
import { type Failure, manifestKey } from '../model/result.ts';
import type { LookupSelector, SelectionSpec, Selector } from '../model/selection.ts';
import type { ListRead } from './lists.ts';
import type { LookupTable } from './lookups/table.ts';
import type { OuterOwners } from './owners.ts';
import { checkSizeLimits, type RunSize } from './size-limits.ts';
import type { ScriptCost } from './slow-scripts.ts';
import {
  type AggregateTask,
  type ClusterFacts,
  createEmptyFindings,
  measurePrintedLine,
  PRINT_NOTICE,
  PRINT_ROOM,
  type SelectorFindings,
} from './tasks.ts';

// This file collects what one selection has found while its lists are read. A selection is the reading part of a
// definition, and has one selector for each entry of `resourceSelectors`. Pages arrive in any order. A fault is a script's
// error on one object, and a failure ends the whole selection.

/** One selection's progress through one call to the engine. */
export interface SelectionState {
  spec: SelectionSpec;
  scans: SelectorScan[];
  /** These lists of Namespaces told where to look for a selector that picks namespaces by label. */
  consultedLists: ListRead[];
  /** This is filled in before any of the selection's scripts runs. */
  lookups: LookupPart[];
  /** It is present if a script may read `ms.cluster`. */
  cluster?: ClusterFacts;
  outerOwners: OuterOwners;
  /** A watch will follow the selection, so the objects whose verdict rests on a lookup are kept. */
  isTracked?: boolean;
  /** Whether to keep the name of each listed object, and not only a count. The caller may want them, or two selectors may overlap. */
  namesListed: boolean;
  /** This settles, and never rejects, once the scripts are known to compile or the selection has failed. */
  compiled?: Promise<void>;
  /** This aborts when the caller no longer wants the selection's outcome. */
  abandoned?: AbortSignal;
  /** The definition is a Sveltos Classifier, and the cluster's Kubernetes version is outside its constraints. */
  wrongVersion?: boolean;
  failure?: Failure;
  /** The position, from `getPosition`, of the page that caused `failure`. */
  failurePosition: number;
  size: RunSize;
  /** Two selectors may match one object, which `size` must count once. This maps each object to the match that was counted. */
  countedMatches?: Map<string, { selectorIndex: number; bytes: number }>;
  /** This is below zero when nothing more may be printed. */
  printRoom: number;
  onPrint?: (text: string) => void;
  warnings: Set<string>;
}

/** The objects of one selector of a lookup. */
export interface LookupPart {
  name: string;
  selector: LookupSelector;
  table: LookupTable;
  /** It is absent if the kind is optional, and the cluster does not serve it. */
  list?: ListRead;
}

export const ABANDONED: Readonly<Failure> = { reason: 'Cancelled', message: 'the run was abandoned' };

/** One selector's pass over one list. A selector that picks namespaces by label has a scan for each namespace. */
export interface SelectorScan {
  selection: SelectionState;
  /** The selector stands at this index in its spec. */
  selectorIndex: number;
  selector: Selector;
  findings: SelectorFindings;
  /** This is set when the first page is judged, unless the selector has no script or rule. */
  cost?: ScriptCost;
  /** This is set once a page has arrived. */
  list?: ListRead;
  /** The selector is optional, and the cluster does not serve its kind. */
  unserved?: boolean;
}

const NO_SIZE: Readonly<RunSize> = { matches: 0, inputBytes: 0, answerBytes: 0, unreportedBytes: 0, keptBytes: 0 };

export function createSelectionState(
  spec: SelectionSpec,
  keepListed: boolean,
  onPrint?: SelectionState['onPrint'],
): SelectionState {
  const kinds = new Set(spec.resourceSelectors.map(({ group, kind }) => `${group}/${kind}`));
  const mayOverlap = kinds.size < spec.resourceSelectors.length;
  return {
    spec,
    scans: [],
    consultedLists: [],
    lookups: [],
    outerOwners: new Map(),
    namesListed: keepListed || mayOverlap,
    failurePosition: Number.POSITIVE_INFINITY,
    size: { ...NO_SIZE },
    countedMatches: mayOverlap ? new Map() : undefined,
    printRoom: onPrint ? PRINT_ROOM : -1,
    onPrint,
    warnings: new Set(),
  };
}

export function addScan(selection: SelectionState, selectorIndex: number, selector: Selector): void {
  selection.scans.push({ selection, selectorIndex, selector, findings: createEmptyFindings() });
}

/** Returns the script that is given all the selected objects at once, if the spec has one. */
export function findAggregateScript(
  spec: SelectionSpec,
): { script: Script; contract: AggregateTask['contract'] } | undefined {
  const classification = spec.classifier?.aggregatedClassification;
  if (classification) return { script: classification, contract: 'classification' };
  if (spec.evaluateHealth) return { script: spec.evaluateHealth, contract: 'health' };
  return spec.aggregatedSelection && { script: spec.aggregatedSelection, contract: 'selection' };
}

/** Returns false if an aggregate script decides the matches, so that the selectors only gather its input. */
export function selectsMatches(spec: SelectionSpec): boolean {
  return !spec.aggregatedSelection && !spec.evaluateHealth;
}

/** A failure that belongs to no page, such as an exceeded size limit, wins over that of any page. */
const BEFORE_ALL_PAGES = -1;

function getPosition({ selectorIndex }: SelectorScan, pageNumber: number): number {
  return selectorIndex * 2 ** 32 + pageNumber;
}

/** Keeps the earliest failure in the order of selectors and pages, not the first to arrive, so a run always fails the same way. */
export function failSelection(selection: SelectionState, failure: Failure, position = BEFORE_ALL_PAGES): void {
  if (position >= selection.failurePosition) return;
  selection.failure = failure;
  selection.failurePosition = position;
}

export function failScan(scan: SelectorScan, pageNumber: number, failure: Failure): void {
  failSelection(scan.selection, failure, getPosition(scan, pageNumber));
}

/** Whether this page of a scan can still change the outcome of its selection. */
export function needsPage(scan: SelectorScan, pageNumber: number): boolean {
  return getPosition(scan, pageNumber) < scan.selection.failurePosition && !scan.selection.abandoned?.aborted;
}

/**
 * Adds findings to the size of their selection. If several selectors match an object, only the first one's match will be in
 * the answer. `unreportedBytes` is text that takes memory now but may never reach the answer, such as scripts' errors.
 */
function countFindings({ selection, selectorIndex }: SelectorScan, findings: SelectorFindings): void {
  const { spec, size, countedMatches } = selection;
  size.inputBytes += findings.inputBytes;
  size.unreportedBytes += findings.faultBytes;
  for (const { json } of findings.kept) size.keptBytes += json.length;
  for (const { match, bytes } of findings.selected) {
    const counted = countedMatches?.get(manifestKey(match));
    if (!selectsMatches(spec) || (counted && counted.selectorIndex <= selectorIndex)) {
      size.unreportedBytes += bytes;
      continue;
    }
    countedMatches?.set(manifestKey(match), { selectorIndex, bytes });
    if (!counted) size.matches++;
    size.answerBytes += bytes - (counted?.bytes ?? 0);
    size.unreportedBytes += counted?.bytes ?? 0;
  }
}

/** Adds what a scan found in part of a page, and fails its selection as soon as that is over a limit. */
export function addFindings(scan: SelectorScan, more: SelectorFindings, limits: Limits): void {
  const { selection, findings } = scan;
  findings.listed += more.listed;
  findings.terminating += more.terminating;
  findings.inputBytes += more.inputBytes;
  findings.faultBytes += more.faultBytes;
  for (const name of more.names) findings.names.push(name);
  for (const selected of more.selected) findings.selected.push(selected);
  for (const fault of more.faults) findings.faults.push(fault);
  for (const kept of more.kept) findings.kept.push(kept);
  countFindings(scan, more);
  const failure = checkSizeLimits(selection.size, limits);
  if (failure) failSelection(selection, failure);
}

/** Forgets what these scans have found, because their list has begun again or has failed. */
export function discardFindings(scans: readonly SelectorScan[]): void {
  const changed = new Set(scans.filter(({ findings }) => findings.listed > 0).map(({ selection }) => selection));
  for (const scan of scans) scan.findings = createEmptyFindings();
  for (const selection of changed) {
    selection.size = { ...NO_SIZE };
    selection.countedMatches?.clear();
    for (const scan of selection.scans) countFindings(scan, scan.findings);
  }
}

/** Passes on a line that a script printed, for as long as its selection may print. */
export function printLine(selection: SelectionState, text: string): void {
  if (selection.printRoom < 0) return;
  if (selection.printRoom > 0) selection.onPrint?.(text.slice(0, selection.printRoom));
  selection.printRoom -= measurePrintedLine(text);
  if (selection.printRoom < 0) selection.onPrint?.(PRINT_NOTICE);
}
