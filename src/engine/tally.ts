import type { Limits } from '../model/limits.ts';
import type { Script } from '../model/origin.ts';
import type { Failure } from '../model/result.ts';
import type { SelectionSpec, Selector } from '../model/selection.ts';
import { oversize } from './faults.ts';
import { PRINT_NOTICE, PRINT_ROOM, printCost } from './printing.ts';
import type { AggregateTask, Findings } from './tasks.ts';

/** One spec's progress through one call to the engine. */
export interface SelectionState {
  spec: SelectionSpec;
  parts: Part[];
  /** Listed objects are named: the caller wants them, or two selectors may list the same one. */
  named: boolean;
  /** Settles, and never rejects, once its scripts are known to compile or it has failed. */
  checked?: Promise<void>;
  /** Of a Classifier whose version constraints the cluster does not meet. */
  wrongVersion?: boolean;
  failure?: Failure;
  /** Where the failure stands in the order of selectors and then pages. */
  failedAt: number;
  /** Below zero when nothing more may be printed. */
  printRoom: number;
  onPrint?: (text: string) => void;
  warnings: Set<string>;
}

/** One selector's share of one list. A selector that picks namespaces by label has a part for each. */
export interface Part {
  tally: SelectionState;
  /** Of the selector in its spec. */
  index: number;
  selector: Selector;
  findings: Findings;
  unserved?: boolean;
}

export function tallyOf(spec: SelectionSpec, keepListed: boolean, onPrint: SelectionState['onPrint']): SelectionState {
  const kinds = new Set(spec.resourceSelectors.map(({ group, kind }) => `${group}/${kind}`));
  const named = keepListed || kinds.size < spec.resourceSelectors.length;
  const printRoom = onPrint ? PRINT_ROOM : -1;
  return { spec, parts: [], named, failedAt: Number.POSITIVE_INFINITY, printRoom, onPrint, warnings: new Set() };
}

export function findAggregateScript(
  spec: SelectionSpec,
): { script: Script; contract: AggregateTask['contract'] } | undefined {
  const classification = spec.classifier?.aggregatedClassification;
  if (classification) return { script: classification, contract: 'classification' };
  if (spec.evaluateHealth) return { script: spec.evaluateHealth, contract: 'health' };
  return spec.aggregatedSelection && { script: spec.aggregatedSelection, contract: 'selection' };
}

/** Whether what the selectors select is the answer's matches, and not merely a script's input. */
export function selectsMatches(spec: SelectionSpec): boolean {
  return !spec.aggregatedSelection && !spec.evaluateHealth;
}

const BEFORE_ALL = -1;

export function positionOf({ index }: Part, pageNumber: number): number {
  return index * 2 ** 32 + pageNumber;
}

/** The earliest failure stands, and not the first to arrive, so that a run fails the same way every time. */
export function fail(tally: SelectionState, failure: Failure, position = BEFORE_ALL): void {
  if (position >= tally.failedAt) return;
  tally.failure = failure;
  tally.failedAt = position;
}

/** Whether a page can still change the outcome of this part's spec. */
export function wants(part: Part, pageNumber: number): boolean {
  return positionOf(part, pageNumber) < part.tally.failedAt;
}

/** Adds what a part found, and fails its spec as soon as that is sure to be over a limit. */
export function add({ tally, index, findings }: Part, more: Findings, limits: Limits): void {
  findings.listed += more.listed;
  findings.terminating += more.terminating;
  findings.inputBytes += more.inputBytes;
  findings.answerBytes += more.answerBytes;
  for (const name of more.names) findings.names.push(name);
  for (const selected of more.selected) findings.selected.push(selected);
  for (const fault of more.faults) findings.faults.push(fault);

  const size = { matches: 0, inputBytes: 0, answerBytes: 0 };
  for (const part of tally.parts) {
    // Different selectors may match the same objects.
    if (part.index === index && selectsMatches(tally.spec)) size.matches += part.findings.selected.length;
    size.inputBytes += part.findings.inputBytes;
    size.answerBytes += part.findings.answerBytes;
  }
  const failure = oversize(size, limits);
  if (failure) fail(tally, failure);
}

export function print(tally: SelectionState, text: string): void {
  if (tally.printRoom < 0) return;
  if (tally.printRoom > 0) tally.onPrint?.(text.slice(0, tally.printRoom));
  tally.printRoom -= printCost(text);
  if (tally.printRoom < 0) tally.onPrint?.(PRINT_NOTICE);
}
