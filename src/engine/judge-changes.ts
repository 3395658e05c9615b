import { type KubeObject, objectKey, toObjectRef } from '../model/object.ts';
import type { CompletedOutcome } from '../model/result.ts';
import type { ListPage } from '../model/source.ts';
import type { ChangeTracker, ObjectChange } from './change-tracker.ts';
import { stringifyAnyDepth } from './deep-objects.ts';
import { createEvaluation, type Evaluation } from './evaluation.ts';
import { judgePage } from './judge-page.ts';
import type { ListRead } from './lists.ts';
import type { LookupDependents } from './lookups/dependents.ts';
import { checkLookupSize } from './lookups/reading.ts';
import { buildOutcome } from './outcome.ts';
import type { EngineCall } from './sandbox-call.ts';
import { ScanCompletion } from './scan-completion.ts';
import type { SelectionState } from './selection-state.ts';
import { checkSizeLimits } from './size-limits.ts';

// Works out what the events of a watch do to the results that follow it, without listing anything. The changed objects
// are judged again, and so are the objects whose scripts looked them up.

/** What some changed objects did to one result. `NeedsEvaluation` means that only a new `evaluate` can tell. */
export type ChangeEffect = Pick<Evaluation, 'outcome' | 'toResult'> | 'Unchanged' | 'NeedsEvaluation';

type Update = CompletedOutcome | 'Unchanged' | 'NeedsEvaluation';

interface ChangeListener {
  onPrint?: (index: number, text: string) => void;
  onEffect?: (index: number, effect: ChangeEffect) => void;
}

/** Returns the `objectKey` of every changed object, and a page of those that still exist, each as it last was. */
function summarizeChanges(changes: readonly ObjectChange[]): { keys: string[]; page?: ListPage } {
  const latest = new Map(changes.map((change) => [objectKey(toObjectRef(change.object)), change]));
  const items: KubeObject[] = [...latest.values()].filter(({ type }) => type !== 'DELETED').map(({ object }) => object);
  const [first] = items;
  const page = first && {
    apiVersion: first.apiVersion,
    kind: first.kind,
    json: Buffer.from(`{"items":[${items.map(stringifyAnyDepth).join(',')}]}`),
  };
  return { keys: [...latest.keys()], page };
}

async function judgeKeptObjects(
  dependents: LookupDependents,
  keys: Iterable<string>,
  selection: SelectionState,
  call: EngineCall,
): Promise<void> {
  for (const { list, page } of dependents.toPages(keys)) {
    const scans = selection.scans.filter((scan) => scan.list === list);
    await judgePage(page, 0, scans, call, { onJudged: () => {} });
    call.signal.throwIfAborted();
  }
}

/** An aggregate script takes all the objects at once, so after any change the whole selection runs again from memory. */
async function rerunAggregate(
  tracker: ChangeTracker,
  dependents: LookupDependents,
  { onPrint }: SelectionState,
  call: EngineCall,
): Promise<Update> {
  const selection = tracker.createSelection(undefined, onPrint);
  selection.isTracked = false;
  await judgeKeptObjects(dependents, dependents.listKeys(), selection, call);
  const outcome = await buildOutcome(selection, {}, call, false);
  call.signal.throwIfAborted();
  return 'reason' in outcome ? 'NeedsEvaluation' : tracker.addWarnings(outcome);
}

/** `judged` has run on the changed objects `keys`. This goes on with the objects that looked up one of `changedEntries`. */
async function updateWithLookups(
  tracker: ChangeTracker,
  dependents: LookupDependents,
  changedEntries: ReturnType<LookupDependents['applyChanges']>,
  keys: readonly string[],
  judged: SelectionState,
  call: EngineCall,
): Promise<Update> {
  const others = dependents.findDependents(tracker.runsWhole ? [] : changedEntries);
  for (const key of keys) others.delete(key);
  await judgeKeptObjects(dependents, others, judged, call);
  const hadAny = keys.some((key) => dependents.has(key));
  dependents.remember([...keys, ...others], judged);
  const { lookups, keptBytes } = dependents;
  if (judged.failure || checkLookupSize(lookups, call.limits) || checkSizeLimits({ keptBytes }, call.limits)) {
    return 'NeedsEvaluation';
  }
  if (!tracker.runsWhole) return tracker.update([...keys, ...others], judged);
  const hasChanged = changedEntries.length > 0 || hadAny || keys.some((key) => dependents.has(key));
  return hasChanged ? rerunAggregate(tracker, dependents, judged, call) : 'Unchanged';
}

/** Returns the effect of the changes of one list on each tracker's result, in order. */
export function judgeChanges(
  trackers: readonly ChangeTracker[],
  list: ListRead,
  changes: readonly ObjectChange[],
  call: EngineCall,
  { onPrint, onEffect }: ChangeListener,
): Promise<ChangeEffect[]> {
  const { keys, page } = summarizeChanges(changes);
  const completion = new ScanCompletion();
  const runs = trackers.map((tracker, index) => {
    // The lookups are updated first, so that a script which looks up its own kind sees the change too.
    const changedEntries = tracker.dependents?.applyChanges(list, changes) ?? [];
    const selection = tracker.createSelection(list, onPrint?.bind(undefined, index));
    return { tracker, changedEntries, selection, scans: selection.scans.filter((scan) => scan.list === list) };
  });
  const effects = runs.map(async ({ tracker, changedEntries, selection, scans }, index) => {
    if (page) await completion.waitFor(selection, scans.length);
    // An aborted page is only partly judged, and the rest of its objects must not be taken for deleted ones.
    call.signal.throwIfAborted();
    // An object that leaves a lookup's list may still be in the list of a selector.
    const judgedKeys = scans.length > 0 ? keys : [];
    const update = tracker.dependents
      ? await updateWithLookups(tracker, tracker.dependents, changedEntries, judgedKeys, selection, call)
      : tracker.update(judgedKeys, selection);
    const effect = typeof update === 'string' ? update : createEvaluation(tracker.identity, update);
    onEffect?.(index, effect);
    return effect;
  });
  const scans = runs.flatMap((run) => run.scans);
  if (page && scans.length > 0) void judgePage(page, 0, scans, call, { onJudged: (scan) => completion.finish(scan) });
  return Promise.all(effects);
}
