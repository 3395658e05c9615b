import { type ResultIdentity, toResultIdentity } from '../model/build-result.ts';
import { groupBy } from '../model/group-by.ts';
import type { Limits } from '../model/limits.ts';
import { findSortedIndex, type KubeObject, type ObjectRef, objectKey, splitObjectKey } from '../model/object.ts';
import {
  type CompletedOutcome,
  MAX_REPORTED_ERRORS,
  type Match,
  type Result,
  type ScriptFailure,
} from '../model/result.ts';
import { readsEventsOrLogs, type SelectionSpec } from '../model/selection.ts';
import { describeMissingNamespace } from '../model/source.ts';
import { hasWildcard } from '../model/type-match.ts';
import { collectFaults, collectListed, collectSelected, sortByKey, toObjectError } from './findings.ts';
import { getListsRead, type ListRead } from './lists.ts';
import { LookupDependents } from './lookups/dependents.ts';
import {
  createSelectionState,
  findAggregateScript,
  type SelectionState,
  type SelectorScan,
} from './selection-state.ts';
import { checkSizeLimits, measureErrors, measureJson, measureMatch, measureMatches } from './size-limits.ts';
import { createEmptyFindings } from './tasks.ts';

// A watch reports a few changed objects among thousands. If a selection judges each object by itself, only those are
// judged again, and a ChangeTracker puts their verdicts into the last answer. No step of that sorts, measures or even
// looks at the other objects, so a change costs about the same however large the answer is.

/** An event of a Kubernetes watch. The object has its `apiVersion` and `kind`. */
export interface ObjectChange {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: KubeObject;
}

type ObjectError = ScriptFailure & ObjectRef;

/** Whether the spec's verdict on an object depends on nothing but that object. */
export function judgesEachObject(spec: SelectionSpec): boolean {
  return !findAggregateScript(spec) && !spec.classifier && !readsEventsOrLogs(spec);
}

/**
 * Whether the events of the lists tell all there is to know. That is not so if the selection picks namespaces by label,
 * or has an aggregate script and keeps no objects. Nor is it if two lists of its selectors may hold one object, because an
 * object that leaves one list's filter is reported as deleted, though the other list may still hold it.
 */
function canJudgeChangesAlone(selection: SelectionState): boolean {
  const { spec, scans, consultedLists } = selection;
  if (!(judgesEachObject(spec) || spec.lookups) || consultedLists.length > 0) return false;
  if (
    getListsRead(selection).some(({ query, resourceVersion }) => hasWildcard(query) || resourceVersion === undefined)
  ) {
    return false;
  }
  const lists = new Set(scans.flatMap(({ list }) => list ?? []));
  return [...groupBy(lists, ({ query }) => `${query.group}/${query.kind}`).values()].every((ofKind) => {
    const namespaces = new Set(ofKind.map(({ query }) => query.namespace));
    return ofKind.length === 1 || (namespaces.size === ofKind.length && !namespaces.has(undefined));
  });
}

/**
 * Puts `next` in the place of the object `key` in a sorted array, or removes that object if `next` is undefined. Returns
 * undefined if the array already says the same, and then keeps its old element, which the hash and the store recognise.
 */
function replaceInSorted<T extends ObjectRef>(sorted: T[], key: string, next?: T): { previous?: T } | undefined {
  const at = findSortedIndex(sorted, key);
  const found = sorted[at];
  const previous = found && objectKey(found) === key ? found : undefined;
  if (JSON.stringify(previous) === JSON.stringify(next)) return undefined;
  sorted.splice(at, previous ? 1 : 0, ...(next ? [next] : []));
  return { previous };
}

/** The verdict of one selection on each listed object, kept so that single verdicts can be replaced. */
export class ChangeTracker {
  readonly identity: ResultIdentity;
  /** It is present if the selection has lookups. */
  readonly dependents?: LookupDependents;
  readonly #spec: SelectionSpec;
  readonly #limits: Limits;
  readonly #lists: Set<ListRead>;
  readonly #scans: Pick<SelectorScan, 'selectorIndex' | 'selector' | 'list'>[];
  readonly #context: Pick<SelectionState, 'cluster' | 'outerOwners'>;
  /** Says of each listed object whether it was skipped as terminating. */
  readonly #listed: Map<string, boolean>;
  /** These are sorted by object. They include the last match of each object that a script now fails on. */
  readonly #matches: Match[];
  readonly #excepted: Match[];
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
    this.#lists = new Set(getListsRead(selection));
    this.#scans = selection.scans.map(({ selectorIndex, selector, list }) => ({ selectorIndex, selector, list }));
    this.#context = { cluster: selection.cluster, outerOwners: selection.outerOwners };
    if (selection.spec.lookups) this.dependents = new LookupDependents(selection);
    this.#listed = collectListed(selection);
    this.#matches = [...(result.matches ?? [])];
    this.#excepted = [...(result.excepted ?? [])];
    this.#errors = sortByKey(collectFaults(selection)).map(([, fault]) => toObjectError(fault) as ObjectError);
    this.#warnings = new Set(result.warnings);
    this.#terminating = result.counts?.terminating ?? 0;
    this.#matchBytes = measureMatches([...this.#matches, ...this.#excepted]);
    this.#errorBytes = measureErrors(this.#errors);
  }

  /** Whether each change makes the whole selection run again from memory, as it does with an aggregate script. */
  get runsWhole(): boolean {
    return !judgesEachObject(this.#spec);
  }

  /** Returns a selection that has found nothing yet, with the lookups as they now are. Throws if it did not read `list`. */
  createSelection(list: ListRead | undefined, onPrint?: SelectionState['onPrint']): SelectionState {
    if (list && !this.#lists.has(list)) throw new Error(`${this.identity.name} did not read the list ${list.key}`);
    const selection = createSelectionState(this.#spec, true, onPrint);
    Object.assign(selection, this.#context, { isTracked: true, lookups: this.dependents?.lookups ?? [] });
    selection.scans = this.#scans.map((scan) => ({ ...scan, selection, findings: createEmptyFindings() }));
    return selection;
  }

  /** Adds the warnings of the lists to the outcome of a run from memory. */
  addWarnings(outcome: CompletedOutcome): CompletedOutcome {
    return this.#warnings.size > 0 ? { ...outcome, warnings: [...this.#warnings] } : outcome;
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
      const [fault, match] = [faults.get(key), matches.get(key)];
      const keepsLastVerdict = fault && !match;
      const changes = [
        this.#setListed(key, listed.get(key)),
        this.#setError(key, fault && (toObjectError(fault) as ObjectError)),
        !keepsLastVerdict && this.#setMatch(this.#matches, key, match?.exception ? undefined : match),
        !keepsLastVerdict && this.#setMatch(this.#excepted, key, match?.exception ? match : undefined),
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

  #setMatch(sorted: Match[], key: string, match: Match | undefined): boolean {
    const replaced = replaceInSorted(sorted, key, match);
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
      matches: this.#matches.length + this.#excepted.length,
      answerBytes: this.#matchBytes + reportedErrorBytes,
      unreportedBytes: this.#errorBytes - reportedErrorBytes,
    };
    if (checkSizeLimits(size, this.#limits)) return 'NeedsEvaluation';
    const excepted = this.#excepted.length;
    return this.addWarnings({
      // The store compares this array with the one before, so each outcome gets a copy.
      answer: { matches: this.#matches.slice(), ...(excepted > 0 && { excepted: this.#excepted.slice() }) },
      errors,
      counts: {
        listed: this.#listed.size,
        matched: this.#matches.length,
        ...(excepted > 0 && { excepted }),
        errors: this.#errors.length,
        ...(this.#terminating > 0 && { terminating: this.#terminating }),
      },
      // The matches already have the last verdict on each object that a script failed on.
      undecided: [],
    });
  }
}
