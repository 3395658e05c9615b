import type { ListRead } from '../../engine/lists.ts';
import type { ClusterApi, WatchProgress } from '../../kube/clusters.ts';
import type { ListQuery } from '../../model/source.ts';
import { covers, getVersion, isAfter, isOrdered, mergeQueries, Subscription } from './subscription.ts';

// All the selections that read one type in one namespace, as one user, share one Kubernetes watch, whenever each of them
// listed. If a newcomer needs more objects or earlier changes, the watch reconnects from the earliest version that anyone
// needs, and the others skip what they have already seen. So nobody else lists again, and nobody misses a change.

class SharedWatch {
  readonly #api: ClusterApi;
  readonly #onFailure: (error: unknown) => void;
  readonly #subscriptions = new Set<Subscription>();
  #connection?: { query: ListQuery; controller: AbortController };
  #progress: WatchProgress = {};
  /** Every change that is later than this version is still to come. */
  #lastChange = '';

  constructor(api: ClusterApi, onFailure: (error: unknown) => void) {
    this.#api = api;
    this.#onFailure = onFailure;
  }

  get isUnused(): boolean {
    return this.#subscriptions.size === 0;
  }

  get interruptedAt(): number | undefined {
    return this.#progress.interruptedAt;
  }

  add(subscription: Subscription): void {
    const version = subscription.list.resourceVersion ?? '';
    const canJoin =
      this.#connection && covers(this.#connection.query, subscription.query) && !isAfter(this.#lastChange, version);
    if (!canJoin) this.#disconnect();
    subscription.skipUpTo = version;
    this.#subscriptions.add(subscription);
    if (!canJoin) this.#connect();
  }

  delete(subscription: Subscription): void {
    if (this.#subscriptions.delete(subscription) && this.isUnused) this.#disconnect();
  }

  /** Closes the connection, and notes in each subscription how far it has got. */
  #disconnect(): void {
    this.#connection?.controller.abort();
    this.#connection = undefined;
    const { resourceVersion = '' } = this.#progress;
    for (const it of this.#subscriptions) {
      if (it.skipUpTo === undefined || isAfter(resourceVersion, it.skipUpTo)) it.skipUpTo = resourceVersion;
    }
  }

  #connect(): void {
    const subscriptions = [...this.#subscriptions];
    const from = subscriptions.map(({ skipUpTo = '' }) => skipUpTo).reduce((a, b) => (isAfter(a, b) ? b : a));
    for (const it of subscriptions) if (it.skipUpTo === from) it.skipUpTo = undefined;
    const query = subscriptions.map((it) => it.query).reduce(mergeQueries);
    const controller = new AbortController();
    this.#connection = { query, controller };
    this.#progress = { resourceVersion: from, interruptedAt: this.#progress.interruptedAt };
    this.#lastChange = from;
    void this.#follow(query, from, controller.signal);
  }

  async #follow(query: ListQuery, from: string, signal: AbortSignal): Promise<void> {
    try {
      for await (const events of this.#api.watch(query, from, signal, this.#progress)) {
        if (signal.aborted) return;
        this.#lastChange = events.map(getVersion).at(-1) || this.#lastChange;
        this.#progress.resourceVersion = this.#lastChange;
        for (const subscription of this.#subscriptions) subscription.receive(events);
      }
      if (!signal.aborted) this.#expire();
    } catch (error) {
      if (signal.aborted) return;
      this.#onFailure(error);
      this.#disconnect();
      this.#finish([...this.#subscriptions], 'WatchFailed');
    }
  }

  /** The server no longer has the history from where the watch stands. Subscriptions that are further on may not need it. */
  #expire(): void {
    this.#disconnect();
    const expired = [...this.#subscriptions].filter(({ skipUpTo }) => skipUpTo === this.#progress.resourceVersion);
    this.#finish(expired, 'WatchExpired');
    if (!this.isUnused) this.#connect();
  }

  #finish(subscriptions: readonly Subscription[], end: Subscription['end']): void {
    for (const subscription of subscriptions) {
      this.#subscriptions.delete(subscription);
      subscription.finish(end);
    }
  }
}

/** The watches that one user has on one cluster. */
export class SharedWatches {
  readonly #api: ClusterApi;
  readonly #onFailure: (error: unknown) => void;
  readonly #byList = new Map<string, SharedWatch>();
  readonly #bySubscription = new Map<Subscription, SharedWatch>();

  constructor(api: ClusterApi, onFailure: (error: unknown) => void) {
    this.#api = api;
    this.#onFailure = onFailure;
  }

  /** Returns a subscription to the changes that `list` did not see. */
  subscribe(list: ListRead, onNews: () => void): Subscription {
    const canShare = isOrdered(list.resourceVersion ?? '');
    const existing = canShare ? this.#byList.get(list.key) : undefined;
    const watch = existing && !existing.isUnused ? existing : new SharedWatch(this.#api, this.#onFailure);
    if (canShare) this.#byList.set(list.key, watch);
    const subscription = new Subscription(list, onNews);
    this.#bySubscription.set(subscription, watch);
    watch.add(subscription);
    return subscription;
  }

  unsubscribe(subscription: Subscription): void {
    this.#bySubscription.get(subscription)?.delete(subscription);
    this.#bySubscription.delete(subscription);
    const { key } = subscription.list;
    if (this.#byList.get(key)?.isUnused) this.#byList.delete(key);
  }

  /** Returns when the subscription's watch last had a working connection, or undefined if it has one now. */
  getInterruptionTime(subscription: Subscription): number | undefined {
    return subscription.end === 'WatchExpired' ? undefined : this.#bySubscription.get(subscription)?.interruptedAt;
  }
}
