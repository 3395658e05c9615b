import { mapConcurrently } from '../async/concurrency.ts';
import { toFailure } from '../model/build-result.ts';
import { formatSelector, type LabelRequirement } from '../model/labels.ts';
import type { Outcome } from '../model/result.ts';
import type { Source } from '../model/source.ts';
import { meetsVersion } from './classifier.ts';
import { getListsRead, shareLists } from './lists.ts';
import { buildOutcome } from './outcome.ts';
import type { EngineCall } from './sandbox-call.ts';
import { scanList } from './scan.ts';
import { addScan, createSelectionState, failSelection, type SelectionState } from './selection-state.ts';

// The steps of running selections, in order: check the cluster's version, find the namespaces that are picked by label,
// plan the lists, read them, and build each selection's outcome.

/** Each list keeps a few pages in memory at most. */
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

/** Runs selections over a source, sharing their lists, and returns them in order. A failure is an outcome, and is not thrown. */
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
  const scans = listing.flatMap((selection) => (selection.failure ? [] : selection.scans));
  await mapConcurrently(shareLists(scans), LISTS_AT_ONCE, (list) => scanList(list, source, call));
  return Promise.all(
    selections.map(async (selection) => {
      await selection.compiled;
      const finished = { selection, outcome: await buildOutcome(selection, source, call, keepListed).catch(toFailure) };
      // After an abort, the lists have been only partly judged.
      call.signal.throwIfAborted();
      onFinished?.(finished);
      return finished;
    }),
  );
}
