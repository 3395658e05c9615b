import { setTimeout as sleep } from 'node:timers/promises';
import { mapConcurrently } from '../async/concurrency.ts';
import type { Client } from '../client/index.ts';
import type { ClusterApi } from '../kube/clusters.ts';
import { hasReason } from '../model/errors.ts';
import { type Following, mirrorKind } from './mirror.ts';
import { reconcile } from './reconcile.ts';
import { CLUSTER_KINDS, fillRegistry, type Registry } from './registry.ts';
import { GROUP, KINDS, type Kind, type Metadata, VERSION } from './resource.ts';
import type { Memory } from './visit.ts';

const RESYNC_MS = 10_000;
const MAX_PAUSE_MS = 1000;
const BUSY_MS = 500;
const AT_ONCE = 8;
/** Longer than any one request to the API server or to Redis. */
const STUCK_MS = 300_000;

export interface ControllerOptions {
  client: Client;
  /** The cluster that holds the resources. */
  api: ClusterApi;
  /** Where it keeps a Lease for each Sync set. The default is `default`. */
  namespace?: string;
  /** Of faults that it keeps trying to get past. `subject` is a resource, where there is one. */
  onError: (error: unknown, subject?: string) => void;
  /** How often a resource with no work under way is looked at. */
  resyncMs?: number;
}

export interface Controller {
  /** Why a restart would help, if it would. */
  stuck(): string | undefined;
  /** Why it cannot do its work, if it cannot. */
  unready(): string | undefined;
  /** Lets the resources in hand be finished. The client and the cluster are the caller's to close. */
  close(): Promise<void>;
}

interface Entry {
  memory: Memory;
  intent?: string;
  due: number;
}

/** All of a resource's metadata that its user can change. A write of its status changes none of it. */
function intentOf({ generation, deletionTimestamp, labels, annotations }: Metadata): string {
  return JSON.stringify([generation, deletionTimestamp, labels, annotations]);
}

/** Runs until it is closed, through any outage of Redis or of the API server. */
export function startController(options: ControllerOptions): Controller {
  const { client, api, namespace = 'default', onError, resyncMs = RESYNC_MS } = options;
  const closing = new AbortController();
  const { signal } = closing;
  let changed = new AbortController();
  let [heartbeat, redisAnswers] = [performance.now(), false];
  let entries = new Map<string, Entry>();

  const following: Following = { api, signal, retryMs: resyncMs, onChange: () => changed.abort(), onError };
  const resources = new Map(
    KINDS.map((kind) => [kind, mirrorKind({ group: GROUP, version: VERSION, kind }, following)]),
  );
  const unlessAbsent = (error: unknown): void => {
    if (!hasReason(error, 'KindNotServed')) onError(error);
  };
  const clusters = new Map(
    CLUSTER_KINDS.map((it) => [it.kind, mirrorKind(it, { ...following, onError: unlessAbsent })]),
  );

  async function visit(kind: Kind, metadata: Metadata, entry: Entry, registry: Registry): Promise<void> {
    const intent = intentOf(metadata);
    if (signal.aborted || (intent === entry.intent && performance.now() < entry.due)) return;
    const { name, uid } = metadata;
    const ref = { apiVersion: `${GROUP}/${VERSION}`, kind, name, uid };
    const { memory } = entry;
    const report = (error: unknown): void => onError(error, `${kind}/${name}`);
    memory.orphaning ||= resources.get(kind)?.orphaned.has(uid);
    const busy = await reconcile(api, ref, { client, registry, memory, namespace, onError: report }).catch(
      (error: unknown) => {
        // Someone else has changed or deleted the resource in the meantime.
        if (hasReason(error, 'Conflict', 'NotFound')) return true;
        report(error);
        return false;
      },
    );
    heartbeat = performance.now();
    Object.assign(entry, { intent, due: heartbeat + Math.min(busy ? BUSY_MS : resyncMs, resyncMs) });
  }

  async function pass(): Promise<void> {
    // What a definition targets depends on the registry, so that comes first.
    if (![...clusters.values()].every(({ tried }) => tried)) return;
    const registry = await fillRegistry(client, clusters);
    redisAnswers = true;
    const all = [...resources].flatMap(([kind, { objects }]) =>
      [...(objects?.values() ?? [])].map((metadata) => {
        const entry = entries.get(metadata.uid) ?? { memory: { handed: new Set<string>() }, due: 0 };
        return { kind, metadata, entry };
      }),
    );
    entries = new Map(all.map(({ metadata, entry }) => [metadata.uid, entry]));
    await mapConcurrently(all, AT_ONCE, ({ kind, metadata, entry }) => visit(kind, metadata, entry, registry));
  }

  async function run(): Promise<void> {
    while (!signal.aborted) {
      changed = new AbortController();
      await pass().catch((error: unknown) => {
        redisAnswers = false;
        if (!signal.aborted) onError(error);
      });
      heartbeat = performance.now();
      await sleep(Math.min(MAX_PAUSE_MS, resyncMs), undefined, { signal: changed.signal }).catch(() => {});
    }
  }

  const running = run();
  return {
    stuck: () => (performance.now() - heartbeat > STUCK_MS ? 'the controller has stopped making progress' : undefined),
    unready() {
      const unlisted = KINDS.find((kind) => !resources.get(kind)?.objects);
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
