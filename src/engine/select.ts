import pLimit, { type LimitFunction } from 'p-limit';
import { mapConcurrently } from '../async/concurrency.ts';
import { toFailure } from '../model/build-result.ts';
import { groupBy } from '../model/group-by.ts';
import { formatSelector, type LabelRequirement } from '../model/labels.ts';
import type { Outcome } from '../model/result.ts';
import { readsCluster, selectorReadsEventsOrLogs } from '../model/selection.ts';
import type { Source } from '../model/source.ts';
import { meetsVersion } from './classifier.ts';
import { readClusterFacts } from './cluster-facts.ts';
import { EventsAndLogsReader } from './events-and-logs/reading.ts';
import { getListsRead, type SharedList, shareLists } from './lists.ts';
import type { PageFeed } from './lookups/page-feed.ts';
import { LookupReader } from './lookups/reading.ts';
import { chooseNamespaces, createNamespaceCheck } from './namespaces.ts';
import { buildOutcome } from './outcome.ts';
import { createOwnerFinder } from './owners.ts';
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
// plan the lists, read the lookups and then the lists that wait for them, and build each selection's outcome.

/** Each list keeps a few pages in memory. One that only slow scripts still need does not count, while there is room. */
const LISTS_AT_ONCE = 4;

/** A selection that has run to its end. */
export interface FinishedSelection {
  selection: SelectionState;
  outcome: Outcome;
}

/** Fills in `ms.cluster` for the scripts that read it. As in Sveltos, a Classifier lists nothing on a cluster of the wrong version. */
async function checkVersions(selections: readonly SelectionState[], source: Source, call: EngineCall): Promise<void> {
  let version: Promise<string> | undefined;
  const serverVersion = (): Promise<string> => (version ??= source.serverVersion(call.signal));
  for (const selection of selections) {
    const { classifier } = selection.spec;
    try {
      if (readsCluster(selection.spec)) selection.cluster = await readClusterFacts({ serverVersion }, call.cluster);
      if (classifier?.versionConstraints) selection.wrongVersion = !meetsVersion(classifier, await serverVersion());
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

/** Gives a selection one scan for each of its selectors, or for each namespace that a selector is to be listed in. */
function planScans(selection: SelectionState, searches: Map<string, FinishedSelection | undefined>): void {
  for (const [index, selector] of selection.spec.resourceSelectors.entries()) {
    const search = selector.namespaceLabels && searches.get(formatSelector(selector.namespaceLabels));
    const namespaces = new Set<string | undefined>();
    if (search) {
      if ('reason' in search.outcome) return failSelection(selection, search.outcome);
      selection.consultedLists.push(...getListsRead(search.selection));
      for (const { name } of search.outcome.answer.matches) namespaces.add(name);
    }
    if (selector.namespace) namespaces.add(selector.namespace);
    else if (!search) for (const namespace of chooseNamespaces(selection)) namespaces.add(namespace);
    for (const namespace of namespaces) addScan(selection, index, { ...selector, namespace });
  }
}

/** Starts to read the lists that the scans need, a few at a time, each once the lookups of its scans are there. */
function startLists(
  scans: SelectorScan[],
  source: Source,
  call: EngineCall,
  { completion, lookups, limit }: { completion: ScanCompletion; lookups: LookupReader; limit: LimitFunction },
): void {
  const onScanned = (scan: SelectorScan): void => completion.finish(scan);
  function start(shared: SharedList): void {
    const read = (release: () => void): void =>
      void scanList(shared, source, call, { onScanned, onSlow: release, onLeftBehind: startAgain }).then(release);
    void limit(() => new Promise<void>(read));
  }
  /** The lookup that writes to the feed has taken the list's turn. */
  async function follow({ scans: followers }: SharedList, feed: PageFeed): Promise<void> {
    const listener = { onScanned, onSlow: () => feed.releaseWriter(), onLeftBehind: startAgain };
    await scanList({ list: feed.list, scans: followers }, { list: () => feed.read() }, call, listener);
    feed.break();
  }
  function startAgain(behind: SelectorScan[]): void {
    for (const shared of shareLists(behind)) start(shared);
  }
  for (const shared of shareLists(scans)) {
    const prepared = lookups.prepare(shared.list.key, shared.scans);
    if (prepared) void prepared.then((feed) => (feed ? follow(shared, feed) : start(shared)));
    else start(shared);
  }
}

/** Each of these scans reads a list of its own, and takes no turn from the other lists, since kubelets may be slow to answer. */
function startListsWithEventsAndLogs(
  scans: SelectorScan[],
  source: Source,
  call: EngineCall,
  { completion, lookups }: { completion: ScanCompletion; lookups: LookupReader },
): void {
  const reader = new EventsAndLogsReader(source, call);
  // A scan is left behind only by another one of its list.
  const listener = { onScanned: (scan: SelectorScan) => completion.finish(scan), onSlow() {}, onLeftBehind() {} };
  void mapConcurrently(scans, LISTS_AT_ONCE, async (scan) => {
    await lookups.waitFor(scan.selection);
    await scanList(shareLists([scan])[0] as SharedList, { list: (query) => reader.list(scan, query) }, call, listener);
  });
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
  const limit = pLimit(LISTS_AT_ONCE);
  const lookups = new LookupReader(scanning, source, call, limit);
  const scans = groupBy(
    scanning.flatMap((selection) => selection.scans),
    ({ selector }) => selectorReadsEventsOrLogs(selector),
  );
  startLists(scans.get(false) ?? [], source, call, { completion, lookups, limit });
  startListsWithEventsAndLogs(scans.get(true) ?? [], source, call, { completion, lookups });
  const findOuterOwners = createOwnerFinder(source, call.signal);
  const checkNamespaces = createNamespaceCheck(source, call.signal);
  return Promise.all(
    selections.map(async (selection) => {
      await scanned.get(selection);
      await lookups.waitFor(selection);
      await selection.compiled;
      if (!selection.failure) await checkNamespaces(selection);
      // A Result shows owners, and an Exception for a workload covers the objects that it owns.
      if (!selection.failure && (onFinished || selection.spec.exceptions)) await findOuterOwners(selection);
      // After an abort, the lists have been only partly judged.
      call.signal.throwIfAborted();
      const outcome = await buildOutcome(selection, source, call, keepListed).catch(toFailure);
      call.signal.throwIfAborted();
      onFinished?.({ selection, outcome });
      return { selection, outcome };
    }),
  );
}
