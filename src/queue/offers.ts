import type { Cluster, Redis } from 'ioredis';

// BullMQ gives a waiting job to any worker. So a worker that hands a job over first makes an offer, which says how few jobs
// its taker must have, and any other worker puts the job back. A job without an offer, such as a dead worker's, is for anyone.

/** If nobody has taken an offer by now, the job goes to whoever gets it. */
const OFFER_MS = 5000;
/** A job that has been taken counts as under way until it is healthy, or for this long. */
const START_MS = 30_000;
const TAKEN = 'taken';

/** This is the reason with which a job's signal aborts when another worker is to carry on with the job. */
export class HandOver extends Error {}

/** The offers of one queue. Each is a key that expires, so Redis' clock alone times them. */
export class Offers {
  readonly #redis: Redis | Cluster;
  readonly #toKey: (jobId: string) => string;
  /** The jobs that this worker has offered, and that may not be running elsewhere yet. */
  #offered: string[] = [];

  constructor(redis: Redis | Cluster, toKey: (jobId: string) => string) {
    this.#redis = redis;
    this.#toKey = toKey;
  }

  /** Offers a job to the workers that have fewer than `limit` jobs. */
  async make(jobId: string, limit: number): Promise<void> {
    await this.#redis.set(this.#toKey(jobId), limit, 'PX', OFFER_MS);
    this.#offered.push(jobId);
  }

  /** Returns the limit of a job's offer, or undefined if the job is for anyone. */
  async readLimit(jobId: string): Promise<number | undefined> {
    const offer = await this.#redis.get(this.#toKey(jobId));
    return offer === null || offer === TAKEN ? undefined : Number(offer);
  }

  async take(jobId: string): Promise<void> {
    await this.#redis.set(this.#toKey(jobId), TAKEN, 'PX', START_MS);
  }

  async complete(jobId: string): Promise<void> {
    await this.#redis.del(this.#toKey(jobId));
  }

  /** Returns how many of the jobs that this worker has offered are not yet running in full elsewhere. */
  async countUnderWay(): Promise<number> {
    const offers = await Promise.all(this.#offered.map((id) => this.#redis.get(this.#toKey(id))));
    this.#offered = this.#offered.filter((_, index) => offers[index] !== null);
    return this.#offered.length;
  }
}
