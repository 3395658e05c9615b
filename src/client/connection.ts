import { withDeadline } from '../async/cancellation.ts';
import { hasReason } from '../model/errors.ts';
import type { Producer } from '../queue/producer.ts';
import { Connection, type RedisSettings } from '../store/connection.ts';
import { type Database, openDatabase } from '../store/database.ts';
import { readClusterPools } from '../store/registry.ts';

const CLOSE_DEADLINE_MS = 1000;

/** A client's connection to the store and the queues in Redis. */
export class FleetConnection {
  readonly connection: Connection;
  readonly db: Database;
  readonly #lastChanges = new Map<string, Promise<unknown>>();
  #producer: Promise<Producer> | undefined;

  constructor(settings: RedisSettings, permit?: () => void) {
    this.connection = new Connection(settings);
    const db = openDatabase(this.connection);
    this.db = {
      ...db,
      async commit(transactions) {
        if (transactions.some(({ writes }) => writes.length > 0)) permit?.();
        return db.commit(transactions);
      },
    };
  }

  /** Runs `work` with the producer of jobs. BullMQ is loaded on first use, so a program that only reads never loads it. */
  async produce<T>(work: (producer: Producer) => Promise<T>): Promise<T> {
    const { redis, prefix, closed } = this.connection;
    closed.throwIfAborted();
    this.#producer ??= import('../queue/producer.ts').then(
      ({ Producer }) => new Producer(redis, prefix, () => this.db.now()),
    );
    const producer = await this.#producer;
    return this.connection.call(() => work(producer));
  }

  /** Enqueues a `reconcile` job for each cluster. If Redis fails now, the stored due times make the workers do so later. */
  async wakeClusters(clusters: readonly string[]): Promise<void> {
    try {
      const pools = await readClusterPools(this.db, clusters);
      await this.produce((producer) => producer.addForClusters('reconcile', pools));
    } catch (error) {
      if (!hasReason(error, 'RedisUnavailable')) throw error;
    }
  }

  /** Changes that share a name take effect in the order of their calls, awaited or not, so that the last one wins. */
  applyInOrder<T>(names: readonly string[], change: () => Promise<T>): Promise<T> {
    const applied = Promise.all(names.flatMap((name) => this.#lastChanges.get(name) ?? [])).then(change);
    const release = (): void => {
      for (const name of names) if (this.#lastChanges.get(name) === done) this.#lastChanges.delete(name);
    };
    const done = applied.then(release, release);
    for (const name of names) this.#lastChanges.set(name, done);
    return applied;
  }

  /** Lets changes that are under way be stored, and cancels every wait. */
  async close(): Promise<void> {
    await Promise.all(this.#lastChanges.values());
    const producer = await this.#producer;
    if (producer) await withDeadline(producer.close(), CLOSE_DEADLINE_MS, () => {});
    this.connection.close();
  }
}
