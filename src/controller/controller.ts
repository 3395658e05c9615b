import { setTimeout as sleep } from 'node:timers/promises';
import { mapConcurrently } from '../async/concurrency.ts';
import type { Client } from '../client/index.ts';
import type { ClusterApi } from '../kube/clusters.ts';
import { hasReason } from '../model/errors.ts';
import { CLUSTER_KINDS, type RegistrySnapshot, syncClusterRegistry } from './cluster-registry.ts';
import { type InformerOptions, startInformer } from './informer.ts';
import { RESOURCE_KINDS, type ResourceKind } from './kinds.ts';
import { reconcile } from './reconcile.ts';
import type { ReconcileState } from './reconcile-context.ts';
import { GROUP, type ObjectMeta, VERSION } from './resource.ts';

// This is the control loop of `moonsieve controller`. Informers watch the custom resources of the management cluster,
// and each resource is reconciled when it changes and again at every resync.

const RESYNC_MS = 10_000;
const MAX_PAUSE_MS = 1000;
const BUSY_REQUEUE_MS = 500;
const MAX_CONCURRENT_RECONCILES = 8;
/**
 * The controller counts as stuck after this long without progress. No request to the API server or Redis takes so long.
 */
const STUCK_MS = 300_000;

export interface ControllerOptions {
  client: Client;
  /** The management cluster, which holds the custom resources. */
  api: ClusterApi;
  /** The namespace in which the controller keeps a Lease for each SyncSet in Sync mode. The default is `default`. */
  namespace?: string;
  /** It is called for each fault, which the controller then retries. `subject` names the resource, if there is one. */
  onError: (error: unknown, subject?: string) => void;
  /** How often a resource with no work under way is reconciled. */
  resyncMs?: number;
}

export interface Controller {
  /** Answers the liveness probe: returns the fault if a restart would help. */
  findLivenessFault(): string | undefined;
  /** Answers the readiness probe: returns the reason if the controller cannot do its work. */
  findReadinessFault(): string | undefined;
  /** Stops once the running reconciles have finished. The caller must close the client and the cluster. */
  close(): Promise<void>;
}

/** The loop's record of one resource. */
interface WorkItem {
  state: ReconcileState;
  /** The fingerprint of the resource's metadata at its last reconcile. */
  fingerprint?: string;
  /** When the resource is next reconciled if it does not change, by `performance.now()`. */
  dueAt: number;
}

/** Returns a string that changes whenever a user changes the resource, and not when its status is written. */
function fingerprintMetadata({ generation, deletionTimestamp, labels, annotations }: ObjectMeta): string {
  return JSON.stringify([generation, deletionTimestamp, labels, annotations]);
}

/** Starts a controller, which runs through any outage of Redis or of the API server until it is closed. */
export function startController(options: ControllerOptions): Controller {
  const { client, api, namespace = 'default', onError, resyncMs = RESYNC_MS } = options;
  const closing = new AbortController();
  const { signal } = closing;
  let changed = new AbortController();
  let [lastProgressAt, redisAnswers] = [performance.now(), false];
  let workItems = new Map<string, WorkItem>();

  const informerOptions: InformerOptions = { api, signal, retryMs: resyncMs, onChange: () => changed.abort(), onError };
  const resourceInformers = new Map(
    RESOURCE_KINDS.map((kind) => [kind, startInformer({ group: GROUP, version: VERSION, kind }, informerOptions)]),
  );
  const reportUnlessNotServed = (error: unknown): void => {
    if (!hasReason(error, 'KindNotServed')) onError(error);
  };
  const clusterInformers = new Map(
    CLUSTER_KINDS.map((it) => [it.kind, startInformer(it, { ...informerOptions, onError: reportUnlessNotServed })]),
  );

  async function reconcileIfDue(
    kind: ResourceKind,
    metadata: ObjectMeta,
    item: WorkItem,
    registry: RegistrySnapshot,
  ): Promise<void> {
    const fingerprint = fingerprintMetadata(metadata);
    if (signal.aborted || (fingerprint === item.fingerprint && performance.now() < item.dueAt)) return;
    const { name, uid } = metadata;
    const ref = { apiVersion: `${GROUP}/${VERSION}`, kind, name, uid };
    const { state } = item;
    const reportError = (error: unknown): void => onError(error, `${kind}/${name}`);
    state.isOrphaning ||= resourceInformers.get(kind)?.orphaned.has(uid);
    const isBusy = await reconcile(api, ref, { client, registry, state, namespace, onError: reportError }).catch(
      (error: unknown) => {
        // Someone else has changed or deleted the resource in the meantime.
        if (hasReason(error, 'Conflict', 'NotFound')) return true;
        reportError(error);
        return false;
      },
    );
    lastProgressAt = performance.now();
    Object.assign(item, {
      fingerprint,
      dueAt: lastProgressAt + Math.min(isBusy ? BUSY_REQUEUE_MS : resyncMs, resyncMs),
    });
  }

  async function reconcileAll(): Promise<void> {
    // A definition's targets depend on the registry, so nothing is reconciled before the cluster objects are listed.
    if (![...clusterInformers.values()].every(({ hasSettled }) => hasSettled)) return;
    const registry = await syncClusterRegistry(client, clusterInformers);
    redisAnswers = true;
    const all = [...resourceInformers].flatMap(([kind, { objects }]) =>
      [...(objects?.values() ?? [])].map((metadata) => {
        const item = workItems.get(metadata.uid) ?? { state: { inventoryDelivered: new Set<string>() }, dueAt: 0 };
        return { kind, metadata, item };
      }),
    );
    workItems = new Map(all.map(({ metadata, item }) => [metadata.uid, item]));
    await mapConcurrently(all, MAX_CONCURRENT_RECONCILES, ({ kind, metadata, item }) =>
      reconcileIfDue(kind, metadata, item, registry),
    );
  }

  async function run(): Promise<void> {
    while (!signal.aborted) {
      changed = new AbortController();
      await reconcileAll().catch((error: unknown) => {
        redisAnswers = false;
        if (!signal.aborted) onError(error);
      });
      lastProgressAt = performance.now();
      await sleep(Math.min(MAX_PAUSE_MS, resyncMs), undefined, { signal: changed.signal }).catch(() => {});
    }
  }

  const running = run();
  return {
    findLivenessFault: () =>
      performance.now() - lastProgressAt > STUCK_MS ? 'the controller has stopped making progress' : undefined,
    findReadinessFault() {
      const unlisted = RESOURCE_KINDS.find((kind) => !resourceInformers.get(kind)?.objects);
      if (unlisted) return `the ${unlisted} objects cannot be listed`;
      return redisAnswers ? undefined : 'Redis does not answer';
    },
    close() {
      closing.abort();
      changed.abort();
      return running;
    },
  };
}
