import { forwardAbort } from '../async/cancellation.ts';
import type { Client } from '../client/index.ts';
import type { ClusterApi } from '../kube/clusters.ts';
import { describeError, hasReason } from '../model/errors.ts';
import type { Activity, ControllerLog } from './activity.ts';
import type { ClusterInformers } from './cluster-registry.ts';
import { startFleetMonitor } from './fleet-monitor.ts';
import type { Informer } from './informer.ts';
import { getKindTraits, type ResourceKind } from './kinds.ts';
import { reconcile } from './reconcile.ts';
import type { ReconcileApi, ReconcileState } from './reconcile-context.ts';
import { GROUP, type ObjectMeta, VERSION } from './resource.ts';
import { type TaskOutcome, WorkQueue } from './work-queue.ts';

// This is the work of one term as leader. Each resource is reconciled when it changes and again at every resync. Nothing
// that is remembered here outlives the term, because another leader may act before the next one.

const POLL_MS = 2000;
const BUSY_REQUEUE_MS = 500;
/** With the Events' one request, this stays below the 16 that may be in flight to one API server. */
const MAX_CONCURRENT_RECONCILES = 12;
const SLOW_RECONCILE_MS = 1000;
/** When a term ends, requests get this long, so that an Action which was marked and not submitted can lose its mark. */
const WIND_DOWN_MS = 5000;

export interface LeaderOptions {
  client: Client;
  api: ClusterApi;
  namespace: string;
  resyncMs: number;
  resourceInformers: ReadonlyMap<ResourceKind, Informer>;
  clusterInformers: ClusterInformers;
  log: ControllerLog;
  activity: Activity;
  /** Throws unless this process still leads. It is called just before each write is sent. */
  permit: () => void;
  /** Aborts when the term ends. */
  signal: AbortSignal;
}

export interface Leader {
  /** Queues the resources that have changed since the informers were last looked at. */
  noticeResources(): void;
  noticeClusters(): void;
  measureOldestReconcileMs(): number;
  /** Starts nothing new, and resolves when all that was under way has ended. */
  drain(): Promise<void>;
}

/** The leader's record of one resource. */
interface WorkItem {
  kind: ResourceKind;
  metadata: ObjectMeta;
  state: ReconcileState;
  /** The message of the fault that the last reconcile ended with. The same one is not logged again. */
  lastFault?: string;
}

/** Returns a string that changes whenever a user changes the resource, and not when its status is written. */
function fingerprintMetadata({ generation, deletionTimestamp, labels, annotations }: ObjectMeta): string {
  return JSON.stringify([generation, deletionTimestamp, labels, annotations]);
}

function createState(): ReconcileState {
  return { noticedAt: performance.now(), inventoryDelivered: new Set(), statusTrustedUntil: 0 };
}

/** Returns the API for one reconcile, whose requests end with `signal` and whose writes need the leader's permit. */
function scopeApi({ api, permit }: LeaderOptions, signal: AbortSignal): ReconcileApi {
  const fence = { permit: async () => permit() };
  return {
    get: (ref) => api.get(ref, signal),
    list: (query) => api.list(query, signal),
    readClock: () => api.readClock(signal),
    create: (object) => api.create(object, { ...fence, signal }),
    patch: (ref, type, patch, options) => api.patch(ref, type, patch, { ...fence, ...options, signal }),
    // A delete is the last step for a resource that is already gone, so nobody would repeat one that was cancelled.
    delete: (ref) => api.delete(ref, fence),
  };
}

export function startLeader(options: LeaderOptions): Leader {
  const { client, namespace, resyncMs, resourceInformers, log, activity } = options;
  const items = new Map<string, WorkItem>();
  const draining = new AbortController();
  const queue = new WorkQueue({ handle, concurrency: MAX_CONCURRENT_RECONCILES, slowMs: SLOW_RECONCILE_MS });
  let hasPolled = false;
  const fleet = startFleetMonitor({
    client,
    informers: options.clusterInformers,
    log,
    periodMs: Math.min(POLL_MS, resyncMs),
    signal: draining.signal,
    onChange() {
      hasPolled = true;
      for (const uid of items.keys()) queue.add(uid);
      noticeResources();
    },
  });

  async function handle(uid: string, taskSignal: AbortSignal): Promise<TaskOutcome> {
    const item = items.get(uid) as WorkItem;
    const { kind, state, metadata } = item;
    const ref = { apiVersion: `${GROUP}/${VERSION}`, kind, name: metadata.name, uid };
    const onError = (error: unknown): void => log.error(error, { resource: `${kind}/${ref.name}` });
    const cancel = new AbortController();
    const stopForwarding = [
      forwardAbort(taskSignal, (reason) => cancel.abort(reason)),
      forwardAbort(options.signal, (reason) => setTimeout(() => cancel.abort(reason), WIND_DOWN_MS).unref()),
    ];
    const api = scopeApi(options, cancel.signal);
    state.isOrphaning ||= resourceInformers.get(kind)?.orphaned.has(uid);
    try {
      const isBusy = await reconcile(ref, { api, client, fleet, activity, state, namespace, onError });
      item.lastFault = undefined;
      return { requeueAfterMs: Math.min(isBusy ? BUSY_REQUEUE_MS : resyncMs, resyncMs) };
    } catch (error) {
      // Conflict and NotFound mean that someone else has changed or deleted the resource in the meantime.
      const isExpected = options.signal.aborted || hasReason(error, 'Conflict', 'NotFound');
      if (!isExpected && describeError(error) !== item.lastFault) onError(error);
      item.lastFault = describeError(error);
      const trustedMs = state.statusTrustedUntil - performance.now();
      return { failed: true, requeueAfterMs: trustedMs > 0 ? Math.min(trustedMs, resyncMs) : resyncMs };
    } finally {
      for (const stop of stopForwarding) stop();
    }
  }

  function noticeResources(): void {
    if (!hasPolled) return;
    const changedNames = new Set<string>();
    const changedKinds = new Set<ResourceKind>();
    for (const [uid, { kind, metadata }] of items) {
      // While a kind cannot be listed, its known resources go on being reconciled.
      if (resourceInformers.get(kind)?.objects?.has(uid) !== false) continue;
      items.delete(uid);
      queue.forget(uid);
      changedNames.add(metadata.name);
      changedKinds.add(kind);
    }
    for (const [kind, { objects = [] }] of resourceInformers) {
      for (const [uid, metadata] of objects) {
        const known = items.get(uid);
        if (known?.metadata === metadata) continue;
        const hasChanged = !known || fingerprintMetadata(known.metadata) !== fingerprintMetadata(metadata);
        if (known) known.metadata = metadata;
        else items.set(uid, { kind, metadata, state: createState() });
        if (!hasChanged) continue;
        queue.add(uid);
        changedNames.add(metadata.name);
        changedKinds.add(kind);
      }
    }
    const hasExceptionChanged = [...changedKinds].some((kind) => !getKindTraits(kind).hasTargets);
    for (const [uid, { state }] of items) {
      const hasUsedChanged = state.usedNames?.some((name) => changedNames.has(name));
      if (!hasUsedChanged && !(state.isScheduled && hasExceptionChanged)) continue;
      state.noticedAt = performance.now();
      queue.add(uid);
    }
  }

  return {
    noticeResources,
    noticeClusters: () => fleet.wake(),
    measureOldestReconcileMs: () => queue.measureOldestTaskMs(),
    async drain() {
      draining.abort();
      await Promise.all([queue.close(), fleet.stopped]);
    },
  };
}
