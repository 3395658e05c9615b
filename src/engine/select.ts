import pLimit from 'p-limit';
import { toFailure } from '../model/build-result.ts';
import { formatSelector, type LabelRequirement } from '../model/labels.ts';
import type { Outcome } from '../model/result.ts';
import type { Source } from '../model/source.ts';
import { meetsVersion } from './classifier.ts';
import { getListsRead, shareLists } from './lists.ts';
import { buildOutcome } from './outcome.ts';
import type { EngineCall } from './sandbox-call.ts';
import { scanList } from './scan.ts';
import { ScanCompletion } from './scan-completion.ts';
import {
  addScan,
  createSelectionState,
  failSelection,
  type SelectionState,
  type SelectorScan,
} from './selection-state.ts';

// The steps of running selections, in order: check the cluster's version, find the namespaces that are picked by label,
// plan the lists, read them, and build each selection's outcome.

/** Each list keeps a few pages in memory. One that only slow scripts still need does not count, while there is room. */
const LISTS_AT_ONCE = 4;

/** A selection that has run to its end. */
export interface FinishedSelection {
  selection: SelectionState;
  outcome: Outcome;
}

/** As in Sveltos, a Classifier lists nothing on a cluster of the wrong version. */
async function checkVersions(selections: readonly SelectionState[], source: Source, call: EngineCall): Promise<void> {
  let version: Promise<string> | undefined;
  for (const selection of selections) {
    const { classifier } = selection.spec;
    if (!classifier?.versionConstraints) continue;
    try {
      version ??= source.serverVersion(call.signal);
      selection.wrongVersion = !(await meetsVersion(classifier, await version));
    } catch (error) {
      failSelection(selection, toFailure(error));
    }
  }
}

/** Selects the Namespaces that each `namespaceLabels` picks, all from one list. The map's keys are selector strings. */
async function findNamespaces(
  selections: readonly SelectionState[],
  source: Source,
  call: EngineCall,
): Promise<Map<string, FinishedSelection | undefined>> {
  const labelsBySelector = new Map<string, LabelRequirement[]>();
  for (const { namespaceLabels } of selections.flatMap(({ spec }) => spec.resourceSelectors)) {
    if (namespaceLabels) labelsBySelector.set(formatSelector(namespaceLabels), namespaceLabels);
  }
  if (labelsBySelector.size === 0) return new Map();
  const searches = Array.from(labelsBySelector.values(), (labels) =>
    createSelectionState({ resourceSelectors: [{ group: '', version: 'v1', kind: 'Namespace', labels }] }, false),
  );
  const limits = { ...call.limits, matches: Number.POSITIVE_INFINITY };
  const finished = await runSelections(searches, source, { ...call, limits, onProgress: undefined }, false);
  return new Map(Array.from(labelsBySelector.keys(), (selector, index) => [selector, finished[index]]));
}

/** Gives a selection one scan for each of its selectors, or for each namespace that a selector picks by label. */
function planScans(selection: SelectionState, searches: Map<string, FinishedSelection | undefined>): void {
  for (const [index, selector] of selection.spec.resourceSelectors.entries()) {
    const search = selector.namespaceLabels && searches.get(formatSelector(selector.namespaceLabels));
    const namespaces = new Set<string | undefined>();
    if (search) {
      if ('reason' in search.outcome) return failSelection(selection, search.outcome);
      selection.consultedLists.push(...getListsRead(search.selection));
      for (const { name } of search.outcome.answer.matches) namespaces.add(name);
    }
    if (!search || selector.namespace) namespaces.add(selector.namespace);
    for (const namespace of namespaces) addScan(selection, index, { ...selector, namespace });
  }
}

/** Starts to read the lists that the scans need, a few at a time. */
function startLists(scans: SelectorScan[], source: Source, call: EngineCall, completion: ScanCompletion): void {
  const limit = pLimit(LISTS_AT_ONCE);
  const onScanned = (scan: SelectorScan): void => completion.finish(scan);
  function start(sharers: SelectorScan[]): void {
    for (const list of shareLists(sharers)) {
      const read = (release: () => void): void =>
        void scanList(list, source, call, { onScanned, onSlow: release, onLeftBehind: start }).then(release);
      void limit(() => new Promise<void>(read));
    }
  }
  start(scans);
}

/**
 * Runs selections over a source, sharing their lists, and returns them in order. Each is also passed to `onFinished` as soon
 * as it has ended. A failure is an outcome, and is not thrown.
 */
export async function runSelections(
  selections: readonly SelectionState[],
  source: Source,
  call: EngineCall,
  keepListed: boolean,
  onFinished?: (finished: FinishedSelection) => void,
): Promise<FinishedSelection[]> {
  await checkVersions(selections, source, call);
  const listing = selections.filter(({ failure, wrongVersion }) => !failure && !wrongVersion);
  const namespaces = await findNamespaces(listing, source, call);
  for (const selection of listing) planScans(selection, namespaces);
  const completion = new ScanCompletion();
  const scanning = listing.filter(({ failure }) => !failure);
  const scanned = new Map(scanning.map((selection) => [selection, completion.waitFor(selection)]));
  startLists(
    scanning.flatMap(({ scans }) => scans),
    source,
    call,
    completion,
  );
  return Promise.all(
    selections.map(async (selection) => {
      await scanned.get(selection);
      await selection.compiled;
      // After an abort, the lists have been only partly judged.
      call.signal.throwIfAborted();
      const outcome = await buildOutcome(selection, source, call, keepListed).catch(toFailure);
      call.signal.throwIfAborted();
      onFinished?.({ selection, outcome });
      return { selection, outcome };
    }),
  );
}
