import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { MAX_TIMER_MS } from '../../async/cancellation.ts';
import { raceTasks } from '../../async/race.ts';
import type { ObjectChange } from '../../engine/change-tracker.ts';
import type { Evaluation } from '../../engine/evaluation.ts';
import type { ListRead } from '../../engine/lists.ts';
import type { ClusterApi, WatchProgress } from '../../kube/clusters.ts';
import { parseClusterId } from '../../model/cluster.ts';
import { describeError, isRetryable, type Reason } from '../../model/errors.ts';
import { groupBy } from '../../model/group-by.ts';
import type { ListQuery, Source } from '../../model/source.ts';
import { type ParsedAssignment, toStoredDefinitions } from '../jobs/assignments.ts';
import type { JobContext } from '../jobs/context.ts';
import { toEngineOptions } from '../jobs/evaluation.ts';
import type { Confirmer } from './confirmer.ts';
import {
  confirmUntilOverwritten,
  evaluateAndSave,
  loadWatchedSelections,
  saveWatchedResults,
  type WatchedSelection,
  wasRejected,
} from './watched-selection.ts';

// A watch session evaluates some selections from new lists, watches the lists that the engine says it read, and saves a
// new result after each change. It ends for one of the reasons below, and the watch job then starts the next one.

export type WatchEndReason =
  /** A selection's interval has passed, or it is time to retry one that failed. */
  | 'IntervalDue'
  /** The store refused a result, because the definition was edited or another worker now owns this watch. */
  | 'ResultRejected'
  /** Redis no longer has a result that the watch saved. */
  | 'ResultOverwritten'
  /** The API server no longer has the history that a watch needs, so the objects must be listed again. */
  | 'WatchExpired'
  /** The API server refused a watch, or could not be reached for too long. */
  | 'WatchFailed'
  /** A new evaluation failed for a retryable reason, such as a timeout, and must be retried without waiting for a change. */
  | 'EvaluationFailed'
  /** A new evaluation read a list that is not being watched. */
  | 'ListsChanged'
  /** A selection that needed whole evaluations can have its changes judged one by one again. */
  | 'SelectionRecovered';

export interface WatchSessionEnd {
  reason: WatchEndReason;
  /**
   * A watch has failed, and has not been seen to work since. The next session must then try each watch before it saves a
   * success, or a selection that may list but not watch would keep looking healthy.
   */
  needsProbe: boolean;
}

interface WatchSession {
  context: JobContext;
  cluster: string;
  api: ClusterApi;
  /** The store's fencing token, which was taken before the lists were read. */
  token: number;
  selections: WatchedSelection[];
  /** These selections wait for a new evaluation. `events` emits `outdated` when one is added. */
  outdated: Set<WatchedSelection>;
  events: EventEmitter;
  progress: Map<ListRead, WatchProgress>;
  /** Batches of changes are applied one after another, because two lists may concern the same selection. */
  lastBatch: Promise<void>;
}

/** A change to an object can cure these failures. Any other failure waits for its retry. */
const CURABLE_BY_CHANGE: Reason[] = ['LuaError', 'CelError', 'LimitExceeded'];
const PROBE_MS = 1000;
const DEBOUNCE_MS = 100;
const MIN_EVALUATION_GAP_MS = 1000;
/** The gap between two evaluations is at least this many times as long as the first took. */
const EVALUATION_GAP_FACTOR = 9;

function waitsForRetry({ outcome }: Evaluation): boolean {
  return 'reason' in outcome && !CURABLE_BY_CHANGE.includes(outcome.reason);
}

/** Throws if the cluster refuses the watch. A watch that it accepts may say nothing, so this takes a moment. */
async function probeWatch(api: ClusterApi, query: ListQuery, resourceVersion = ''): Promise<void> {
  const signal = AbortSignal.timeout(PROBE_MS);
  try {
    for await (const _ of api.watch(query, resourceVersion, signal)) return;
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}

/** Returns the cluster as a source in which a list fails if it cannot be watched. */
function requireWatchableLists(api: ClusterApi): Source {
  return {
    serverVersion: (signal) => api.serverVersion(signal),
    async *list(query, signal) {
      let isProbed = false;
      for await (const page of api.list(query, signal)) {
        if (!isProbed) await probeWatch(api, query, page.resourceVersion);
        isProbed = true;
        yield page;
      }
    },
  };
}

function markOutdated(session: WatchSession, selection: WatchedSelection): void {
  selection.tracker = undefined;
  session.outdated.add(selection);
  session.events.emit('outdated');
}

/** Judges one batch of changes for the selections that read its list, and saves the results that it moved. */
async function applyChanges(
  session: WatchSession,
  list: ListRead,
  readers: readonly WatchedSelection[],
  changes: readonly ObjectChange[],
): Promise<void> {
  const { context, cluster, token } = session;
  const started = performance.now();
  for (const selection of readers) if (!selection.tracker) markOutdated(session, selection);
  const tracked = readers.filter(({ tracker }) => tracker);
  if (tracked.length === 0) return;

  const trackers = tracked.flatMap(({ tracker }) => tracker ?? []);
  const options = toEngineOptions(context, cluster, toStoredDefinitions(tracked));
  const effects = await context.engine.judgeChanges(trackers, list, changes, options);
  const changed = new Map<WatchedSelection, Pick<Evaluation, 'toResult'>>();
  for (const [index, effect] of effects.entries()) {
    const selection = tracked[index] as WatchedSelection;
    if (effect === 'NeedsEvaluation') markOutdated(session, selection);
    else if (effect !== 'Unchanged') changed.set(selection, effect);
  }
  await saveWatchedResults(context, changed, token, started);
}

/** Watches one list, and applies its changes until the watch ends or a result is rejected. */
async function followList(
  session: WatchSession,
  list: ListRead,
  readers: readonly WatchedSelection[],
  signal: AbortSignal,
): Promise<WatchEndReason> {
  const progress: WatchProgress = {};
  session.progress.set(list, progress);
  const batches = session.api.watch(list.query, list.resourceVersion ?? '', signal, progress)[Symbol.asyncIterator]();
  try {
    for (;;) {
      // Only the watch's own errors are caught here. One from the store must fail the job.
      const next = await batches.next().catch((error) => {
        signal.throwIfAborted();
        session.context.onWarning(session.cluster, `a watch ended: ${describeError(error)}`);
      });
      if (!next) return 'WatchFailed';
      if (next.done) return 'WatchExpired';
      for (const reader of readers) reader.busySince ??= performance.now();
      session.lastBatch = session.lastBatch.then(() => applyChanges(session, list, readers, next.value));
      await session.lastBatch;
      for (const reader of readers) if (reader.tracker) reader.busySince = undefined;
      if (readers.some(wasRejected)) return 'ResultRejected';
    }
  } finally {
    await batches.return?.();
  }
}

/** Returns why a new session would serve a selection better than this one, given the evaluation that was just saved. */
function findReasonToRestart({ lists, saved }: WatchedSelection, evaluation: Evaluation): WatchEndReason | undefined {
  const { outcome } = evaluation;
  if ('reason' in outcome && isRetryable(outcome.reason)) return 'EvaluationFailed';
  const watchedKeys = new Set(lists.map(({ key }) => key));
  if (!waitsForRetry(evaluation) && evaluation.lists.some(({ key }) => !watchedKeys.has(key))) return 'ListsChanged';
  // A tracker must start from the very lists that are watched, and this evaluation made its own.
  return saved?.result && evaluation.track?.(saved.result) ? 'SelectionRecovered' : undefined;
}

/** Saves a new evaluation of each selection, and returns a reason to end the session if there is one. */
async function refreshSelections(
  context: JobContext,
  { cluster, api }: WatchSession,
  selections: readonly WatchedSelection[],
): Promise<WatchEndReason | undefined> {
  const evaluations = await evaluateAndSave(context, cluster, selections, await context.db.token(), api);
  if (selections.some(wasRejected)) return 'ResultRejected';
  return Array.from(evaluations, (entry) => findReasonToRestart(...entry)).find((reason) => reason !== undefined);
}

/** Evaluates the outdated selections again whenever there are some, but seldom enough to spare the API server. */
async function evaluateOutdated(session: WatchSession, signal: AbortSignal): Promise<WatchEndReason> {
  const context = { ...session.context, signal };
  for (;;) {
    if (session.outdated.size === 0) await once(session.events, 'outdated', { signal });
    await sleep(DEBOUNCE_MS, undefined, { signal });
    const selections = [...session.outdated];
    session.outdated.clear();
    const started = performance.now();
    const reason = await refreshSelections(context, session, selections);
    if (reason) return reason;
    for (const it of selections) it.busySince = session.outdated.has(it) ? started : undefined;
    const gapMs = Math.max(MIN_EVALUATION_GAP_MS, (performance.now() - started) * EVALUATION_GAP_FACTOR);
    await sleep(gapMs, undefined, { signal });
  }
}

function waitUntilDue({ context, selections }: WatchSession, signal: AbortSignal): Promise<WatchEndReason> {
  const due = selections.reduce((time, { saved }) => Math.min(time, saved?.state?.due ?? 0), Number.POSITIVE_INFINITY);
  return sleep(Math.min(Math.max(due - context.db.now(), 0), MAX_TIMER_MS), 'IntervalDue' as const, { signal });
}

/**
 * Saves a first result for each selection, and notes how to follow its changes. Returns whether any of them waits for a
 * retry. The evaluations are not returned, so that what they hold is freed while the session goes on.
 */
async function startSelections(
  { context, cluster, selections, token }: WatchSession,
  source: Source,
): Promise<boolean> {
  const evaluations = await evaluateAndSave(context, cluster, selections, token, source);
  for (const [selection, evaluation] of evaluations) {
    selection.lists = waitsForRetry(evaluation) ? [] : evaluation.lists;
    selection.tracker = selection.saved?.result && evaluation.track?.(selection.saved.result);
  }
  return [...evaluations.values()].some(waitsForRetry);
}

/** Runs one session for definitions that impersonate the same user. `previous` is how their last session ended. */
export async function runWatchSession(
  context: JobContext,
  cluster: string,
  assignments: readonly ParsedAssignment[],
  confirmer: Confirmer,
  previous?: WatchSessionEnd,
): Promise<WatchSessionEnd> {
  const { db } = context;
  const isProbing = previous?.needsProbe ?? false;
  const selections = await loadWatchedSelections(db, assignments);
  const api = context.clusters.connect(parseClusterId(cluster), selections[0]?.definition.impersonate);
  const session: WatchSession = {
    context,
    cluster,
    api,
    token: await db.token(),
    selections,
    outdated: new Set(),
    events: new EventEmitter(),
    progress: new Map(),
    lastBatch: Promise.resolve(),
  };
  const someWaitForRetry = await startSelections(session, isProbing ? requireWatchableLists(api) : api);
  if (selections.some(wasRejected)) return { reason: 'ResultRejected', needsProbe: isProbing };
  await context.onHealthy();

  const reads = selections.flatMap((selection) => selection.lists.map((list) => ({ list, selection })));
  const readsByList = groupBy(reads, ({ list }) => list);
  const getBehindSince = ({ lists, busySince = Infinity }: WatchedSelection): number =>
    Math.min(busySince, ...lists.map((list) => session.progress.get(list)?.interruptedAt ?? Infinity));
  const reason = await raceTasks<WatchEndReason>(context.signal, [
    (signal) => waitUntilDue(session, signal),
    (signal) => confirmUntilOverwritten(confirmer, selections, getBehindSince, signal),
    (signal) => evaluateOutdated(session, signal),
    ...Array.from(readsByList, ([list, ofList]) => {
      const readers = ofList.map(({ selection }) => selection);
      return (signal: AbortSignal) => followList(session, list, readers, signal);
    }),
  ]);
  return { reason, needsProbe: reason === 'WatchFailed' || (isProbing && someWaitForRetry) };
}
