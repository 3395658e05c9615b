import type { ClusterApi } from '../../kube/clusters.ts';
import { describeType, type TypeQuery } from '../../model/type-match.ts';

// An optional kind that a cluster does not serve cannot be watched, yet its CRD may be installed at any time. Watching CRDs
// takes a right that a policy need not have, so this asks discovery instead, once for all the selections of a cluster.

const POLL_MS = 10_000;

interface Waiter {
  types: readonly TypeQuery[];
  onServed: () => void;
}

export class NewKindDetector {
  readonly #api: ClusterApi;
  readonly #signal: AbortSignal;
  readonly #waiters = new Set<Waiter>();
  #isPolling = false;

  constructor(api: ClusterApi, signal: AbortSignal) {
    this.#api = api;
    this.#signal = signal;
  }

  /** Calls `onServed` once the cluster serves any of these types. Returns the function that stops waiting. */
  waitFor(types: readonly TypeQuery[], onServed: () => void): () => void {
    const waiter = { types, onServed };
    if (types.length > 0) this.#waiters.add(waiter);
    this.#schedule();
    return () => void this.#waiters.delete(waiter);
  }

  #schedule(): void {
    if (this.#isPolling || this.#waiters.size === 0) return;
    this.#isPolling = true;
    setTimeout(() => void this.#poll(), POLL_MS).unref();
  }

  async #poll(): Promise<void> {
    const waiters = [...this.#waiters];
    const wanted = waiters.flatMap(({ types }) => types);
    // A cluster that cannot be reached shows in its watches, so a failure here only waits for the next try.
    const served = wanted.length > 0 ? await this.#api.findListable(wanted, this.#signal).catch(() => []) : [];
    const names = new Set(served.map(describeType));
    for (const waiter of waiters) {
      if (waiter.types.some((type) => names.has(describeType(type))) && this.#waiters.delete(waiter)) waiter.onServed();
    }
    this.#isPolling = false;
    this.#schedule();
  }
}
