import { type ResultIdentity, toResultIdentity } from '../model/build-result.ts';
import { groupBy } from '../model/group-by.ts';
import type { Limits } from '../model/limits.ts';
import { type KubeObject, type ObjectRef, objectKey, splitObjectKey, toObjectRef } from '../model/object.ts';
import {
  type CompletedOutcome,
  MAX_REPORTED_ERRORS,
  type Match,
  type Result,
  type ScriptFailure,
} from '../model/result.ts';
import type { SelectionSpec } from '../model/selection.ts';
import { describeMissingNamespace, type ListPage } from '../model/source.ts';
import { hasWildcard } from '../model/type-match.ts';
import { stringifyAnyDepth } from './deep-objects.ts';
import { collectFaults, collectListed, collectSelected, sortByKey, toObjectError } from './findings.ts';
import { getListsRead, type ListRead } from './lists.ts';
import {
  addScan,
  createSelectionState,
  findAggregateScript,
  type SelectionState,
  type SelectorScan,
} from './selection-state.ts';
import { checkSizeLimits, measureErrors, measureJson, measureMatch, measureMatches } from './size-limits.ts';

// A watch reports a few changed objects among thousands. If a selection judges each object by itself, only those are
// judged again, and a ChangeTracker puts their verdicts into the last answer. No step of that sorts, measures or even
// looks at the other objects, so a change costs about the same however large the answer is.

/** An event of a Kubernetes watch. The object has its `apiVersion` and `kind`. */
export interface ObjectChange {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: KubeObject;
}

type ObjectError = ScriptFailure & ObjectRef;

/** Returns the `objectKey` of every changed object, and a page of those that still exist, each as it last was. */
export function summarizeChanges(changes: readonly ObjectChange[]): { keys: string[]; page?: ListPage } {
  const latest = new Map(changes.map((change) => [objectKey(toObjectRef(change.object)), change]));
  const items = [...latest.values()].filter(({ type }) => type !== 'DELETED').map(({ object }) => object);
  const [first] = items;
  const page = first && {
    apiVersion: first.apiVersion,
    kind: first.kind,
    json: Buffer.from(`{"items":[${items.map(stringifyAnyDepth).join(',')}]}`),
  };
  return { keys: [...latest.keys()], page };
}

/** Whether the spec's verdict on an object depends on no other object. */
export function judgesEachObject(spec: SelectionSpec): boolean {
  return !findAggregateScript(spec) && !spec.classifier;
}

/**
 * Whether one event of one list tells all there is to know about an object. That is not so if the selection consults
 * another list. Nor is it if two lists are of one kind, because an object that leaves one list's filter is reported as
 * deleted, though the other list may still hold it.
 */
function canJudgeChangesAlone(selection: SelectionState): boolean {
  if (!judgesEachObject(selection.spec) || selection.consultedLists.length > 0) return false;
  const lists = getListsRead(selection);
  if (lists.some(({ query, resourceVersion }) => hasWildcard(query) || resourceVersion === undefined)) return false;
  return new Set(lists.map(({ query }) => `${query.group}/${query.kind}`)).size === lists.length;
}

/**
 * Puts `next` in the place of the object `key` in a sorted array, or removes that object if `next` is undefined. Returns
 * undefined if the array already says the same, and then keeps its old element, which the hash and the store recognise.
 */
function replaceInSorted<T extends ObjectRef>(sorted: T[], key: string, next?: T): { previous?: T } | undefined {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (objectKey(sorted[middle] as T) < key) low = middle + 1;
    else high = middle;
  }
  const found = sorted[low];
  const previous = found && objectKey(found) === key ? found : undefined;
  if (JSON.stringify(previous) === JSON.stringify(next)) return undefined;
  sorted.splice(low, previous ? 1 : 0, ...(next ? [next] : []));
  return { previous };
}

/** The verdict of one selection on each listed object, kept so that single verdicts can be replaced. */
export class ChangeTracker {
  readonly identity: ResultIdentity;
  readonly #spec: SelectionSpec;
  readonly #limits: Limits;
  readonly #selectorsByList = new Map<ListRead | undefined, Pick<SelectorScan, 'selectorIndex' | 'selector'>[]>();
  /** Says of each listed object whether it was skipped as terminating. */
  readonly #listed: Map<string, boolean>;
  /** These are sorted by object. They include the last match of each object that a script now fails on. */
  readonly #matches: Match[];
  /** These are sorted by object. They are all kept, since any of them may become one of the first 100. */
  readonly #errors: ObjectError[];
  readonly #warnings: Set<string>;
  #terminating: number;
  #matchBytes: number;
  #errorBytes: number;

  /** Returns undefined if `result` is a failure, or if a change cannot be judged by itself. */
  static start(selection: SelectionState, result: Result, limits: Limits): ChangeTracker | undefined {
    const canTrack = result.status === 'Provisioned' && canJudgeChangesAlone(selection);
    return canTrack ? new ChangeTracker(selection, result, limits) : undefined;
  }

  private constructor(selection: SelectionState, result: Result, limits: Limits) {
    this.identity = toResultIdentity(result, result.cluster);
    this.#spec = selection.spec;
    this.#limits = limits;
    for (const [list, scans] of groupBy(selection.scans, (scan) => scan.list)) {
      const selectors = scans.map(({ selectorIndex, selector }) => ({ selectorIndex, selector }));
      this.#selectorsByList.set(list, selectors);
    }
    this.#listed = collectListed(selection);
    this.#matches = [...(result.matches ?? [])];
    this.#errors = sortByKey(collectFaults(selection)).map(([, fault]) => toObjectError(fault) as ObjectError);
    this.#warnings = new Set(result.warnings);
    this.#terminating = result.counts?.terminating ?? 0;
    this.#matchBytes = measureMatches(this.#matches);
    this.#errorBytes = measureErrors(this.#errors);
  }

  /** Returns an empty selection that has only the selectors that read `list`. Throws if the selection did not read it. */
  createSelection(list: ListRead, onPrint?: SelectionState['onPrint']): SelectionState {
    const selectors = this.#selectorsByList.get(list);
    if (!selectors) throw new Error(`${this.identity.name} did not read the list ${list.key}`);
    const selection = createSelectionState(this.#spec, true, onPrint);
    for (const { selectorIndex, selector } of selectors) addScan(selection, selectorIndex, selector);
    return selection;
  }

  /**
   * Replaces the verdicts on the objects `keys` with those of `judged`, a selection from `createSelection` that has been
   * run on them. Returns what a run over all the objects would now give. After `NeedsEvaluation` the tracker is spent.
   */
  update(keys: readonly string[], judged: SelectionState): CompletedOutcome | 'Unchanged' | 'NeedsEvaluation' {
    const faults = collectFaults(judged);
    // A failed result says things about all the objects, such as its first error, so it takes a whole evaluation.
    if (judged.failure || (faults.size > 0 && this.#spec.onError !== 'Skip')) return 'NeedsEvaluation';
    const [listed, matches] = [collectListed(judged), collectSelected(judged)];
    let hasChanged = false;
    for (const key of keys) {
      const fault = faults.get(key);
      const keepsLastVerdict = fault && !matches.has(key);
      const changes = [
        this.#setListed(key, listed.get(key)),
        this.#setError(key, fault && (toObjectError(fault) as ObjectError)),
        !keepsLastVerdict && this.#setMatch(key, matches.get(key)),
        // A namespace that holds an object has been created since the list.
        this.#warnings.delete(describeMissingNamespace(splitObjectKey(key).namespace)),
      ];
      hasChanged ||= changes.includes(true);
    }
    return hasChanged ? this.#buildOutcome() : 'Unchanged';
  }

  #setListed(key: string, isTerminating: boolean | undefined): boolean {
    const wasTerminating = this.#listed.get(key);
    if (isTerminating === undefined) this.#listed.delete(key);
    else this.#listed.set(key, isTerminating);
    this.#terminating += Number(isTerminating ?? false) - Number(wasTerminating ?? false);
    return isTerminating !== wasTerminating;
  }

  #setMatch(key: string, match: Match | undefined): boolean {
    const replaced = replaceInSorted(this.#matches, key, match);
    if (replaced) this.#matchBytes += measureMatch(match ?? {}) - measureMatch(replaced.previous ?? {});
    return replaced !== undefined;
  }

  #setError(key: string, error: ObjectError | undefined): boolean {
    const replaced = replaceInSorted(this.#errors, key, error);
    if (replaced) this.#errorBytes += measureJson(error?.message) - measureJson(replaced.previous?.message);
    return replaced !== undefined;
  }

  #buildOutcome(): CompletedOutcome | 'NeedsEvaluation' {
    const errors = this.#errors.slice(0, MAX_REPORTED_ERRORS);
    const reportedErrorBytes = measureErrors(errors);
    const size = {
      matches: this.#matches.length,
      answerBytes: this.#matchBytes + reportedErrorBytes,
      unreportedBytes: this.#errorBytes - reportedErrorBytes,
    };
    if (checkSizeLimits(size, this.#limits)) return 'NeedsEvaluation';
    return {
      // The store compares this array with the one before, so each outcome gets a copy.
      answer: { matches: this.#matches.slice() },
      errors,
      counts: {
        listed: this.#listed.size,
        matched: this.#matches.length,
        errors: this.#errors.length,
        ...(this.#terminating > 0 && { terminating: this.#terminating }),
      },
      // The matches already have the last verdict on each object that a script failed on.
      undecided: [],
      ...(this.#warnings.size > 0 && { warnings: [...this.#warnings] }),
    };
  }
}
