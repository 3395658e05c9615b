import { once } from 'node:events';
import { withDeadline } from '../async/cancellation.ts';
import { connect, type FleetHealth } from '../client/index.ts';
import type { ClusterApi } from '../kube/clusters.ts';
import { describeError, hasReason } from '../model/errors.ts';
import { type ControllerLog, createActivity } from './activity.ts';
import { CLUSTER_KINDS } from './cluster-registry.ts';
import { createNotLeadingError, type Election, leadAlone, startElection } from './election.ts';
import { createEventRecorder } from './events.ts';
import { type InformerOptions, startInformer } from './informer.ts';
import { getKindTraits, RESOURCE_KINDS } from './kinds.ts';
import { type Leader, startLeader } from './leader.ts';
import { GROUP, VERSION } from './resource.ts';

// This file puts `moonsieve controller` together. Every replica watches the custom resources of the management cluster,
// so that a standby sees an orphaning deletion too, and the one that wins the election reconciles them.

const RESYNC_MS = 10_000;
const LEASE_DURATION_MS = 15_000;
/** On closing, this is long enough to submit an Action that has already been marked as started. */
const DRAIN_MS = 5000;
const FLUSH_EVENTS_MS = 1000;
/** This is shorter than Kubernetes' default probe timeout of 1 s. */
const PROBE_DEADLINE_MS = 800;
/**
 * The controller counts as stuck after this long without progress. No request to the API server or Redis takes so long.
 */
const STUCK_MS = 300_000;

export interface ControllerOptions {
  /** The URL of the fleet's Redis. */
  redis: string;
  prefix?: string;
  /** The management cluster, which holds the custom resources. */
  api: ClusterApi;
  /**
   * Without it, the controller leads at once. Its `api` is the management cluster again, over connections of its own, so
   * that a renewal never waits behind the requests of slow reconciles.
   */
  election?: { api: ClusterApi; leaseDurationMs?: number };
  /** The namespace of the leader's Lease, and of the Lease of each SyncSet in Sync mode. The default is `default`. */
  namespace?: string;
  log: ControllerLog;
  /** How often a resource with no work under way is reconciled. */
  resyncMs?: number;
}

export interface Controller {
  isLeading(): boolean;
  /** Returns undefined if Redis fails, or does not answer within `deadlineMs`. */
  readHealth(deadlineMs: number): Promise<FleetHealth | undefined>;
  /** Answers the liveness probe: returns the fault if a restart would help. */
  findLivenessFault(): string | undefined;
  /** Answers the readiness probe: returns the reason if the controller could not do its work as leader. */
  findReadinessFault(): Promise<string | undefined>;
  /** Lets the running reconciles finish, and hands over to a standby. The caller must close the cluster. */
  close(): Promise<void>;
}

/** Starts a controller, which runs through any outage of Redis or of the API server until it is closed. */
export function startController(options: ControllerOptions): Controller {
  const { redis, prefix, api, namespace = 'default', log, resyncMs = RESYNC_MS } = options;
  const client = connect({ redis, prefix, permit });
  const closing = new AbortController();
  const events = createEventRecorder(api, (cause) => log.warn({ cause }, 'Events are being dropped'));
  const activity = createActivity(log, events);
  let leader: Leader | undefined;
  let closed: Promise<void> | undefined;
  let lastRedisFault: string | undefined;

  const informerOptions: InformerOptions = {
    api,
    signal: closing.signal,
    retryMs: resyncMs,
    onChange: () => leader?.noticeResources(),
    onError: (error) => log.error(error),
  };
  const optionalKindOptions: InformerOptions = {
    ...informerOptions,
    onError: (error) => (hasReason(error, 'KindNotServed') ? undefined : log.error(error)),
  };
  const clusterOptions: InformerOptions = { ...optionalKindOptions, onChange: () => leader?.noticeClusters() };
  const resourceInformers = new Map(
    RESOURCE_KINDS.map((kind) => {
      const options = getKindTraits(kind).hasTargets ? informerOptions : optionalKindOptions;
      return [kind, startInformer({ group: GROUP, version: VERSION, kind }, options)];
    }),
  );
  const clusterInformers = new Map(CLUSTER_KINDS.map((it) => [it.kind, startInformer(it, clusterOptions)]));

  function permit(): void {
    if (!election.isLeading()) throw createNotLeadingError();
  }

  async function lead(signal: AbortSignal): Promise<void> {
    if (closed) return;
    const informers = { resourceInformers, clusterInformers };
    const started = startLeader({ client, api, namespace, resyncMs, ...informers, log, activity, permit, signal });
    leader = started;
    await once(signal, 'abort');
    leader = undefined;
    await started.drain();
  }

  const { api: leaseApi, leaseDurationMs: durationMs = LEASE_DURATION_MS } = options.election ?? {};
  const election: Election = leaseApi
    ? startElection({ api: leaseApi, namespace, prefix, durationMs, log, lead })
    : leadAlone(lead);

  /** The client waits for seconds before it reports a fault such as a replica, so a later probe gives that cause. */
  function findRedisFault(): Promise<string | undefined> {
    const asked = client.health().then(({ writeFault }) => writeFault, describeError);
    void asked.then((fault) => {
      lastRedisFault = fault;
    });
    return withDeadline(asked, PROBE_DEADLINE_MS, () => lastRedisFault ?? 'Redis does not answer');
  }

  async function close(): Promise<void> {
    if (leader) await withDeadline(leader.drain(), DRAIN_MS, () => {});
    closing.abort();
    await Promise.all([election.close(), withDeadline(events.flush(), FLUSH_EVENTS_MS, () => {})]);
    await client.close();
  }

  return {
    isLeading: () => election.isLeading(),
    readHealth: (deadlineMs) =>
      withDeadline(
        client.health().catch(() => undefined),
        deadlineMs,
        () => undefined,
      ),
    findLivenessFault() {
      const idleMs = Math.max(election.measureIdleMs(), leader?.measureOldestReconcileMs() ?? 0);
      return idleMs > STUCK_MS ? 'the controller has stopped making progress' : undefined;
    },
    async findReadinessFault() {
      if (closed) return 'stopping';
      const unlisted = RESOURCE_KINDS.find(
        (kind) => getKindTraits(kind).hasTargets && !resourceInformers.get(kind)?.objects,
      );
      if (unlisted) return `the ${unlisted} objects cannot be listed`;
      return election.findFault() ?? findRedisFault();
    },
    close() {
      closed ??= close();
      return closed;
    },
  };
}
