import { createHash, randomUUID } from 'node:crypto';
import { Queue } from 'bullmq';
import type { Cluster, Redis } from 'ioredis';
import { MoonsieveError } from '../model/errors.ts';
import { groupBy } from '../model/group-by.ts';
import type { Result } from '../model/result.ts';
import { buildClusterPayload, type ClusterQueue, formatQueueName, type QueueName } from './payloads.ts';

const REMOVE_WHEN_FINISHED = { removeOnComplete: true, removeOnFail: true };

/** How long a finished `select` job that nobody collects is kept. */
const KEEP_FINISHED_MS = 600_000;

/** BullMQ's event for a finished job holds its whole result, and BullMQ itself keeps the last 10,000 events for ever. */
const KEEP_JOB_EVENTS_MS = 60_000;

/** A `select` job that has been added. */
export interface SelectJob {
  pool: string;
  id: string;
}

export interface Backlog {
  waiting: number;
  oldestMs: number;
  active: number;
}

/** Adds jobs to the BullMQ queues and inspects them. The caller must close the Redis connection. */
export class Producer {
  readonly #redis: Redis | Cluster;
  readonly #prefix: string;
  readonly #now: () => number;
  readonly #queues = new Map<string, Queue>();
  /** When each finished `select` job was first seen. BullMQ's own times come from the clock of whoever finished it. */
  #finishedSince = new Map<string, number>();

  /** `now` gives the time on Redis' clock. */
  constructor(redis: Redis | Cluster, prefix: string, now: () => number) {
    this.#redis = redis;
    this.#prefix = prefix;
    this.#now = now;
  }

  /**
   * Adds a job for each cluster to its pool's queue. At most one runs and one waits per cluster, and an add during a run is
   * never lost.
   */
  async addForClusters(name: ClusterQueue, poolsByCluster: ReadonlyMap<string, string>): Promise<void> {
    for (const [pool, clusters] of groupBy([...poolsByCluster], ([, pool]) => pool)) {
      const jobs = clusters.map(([cluster]) => {
        // The id becomes part of a Redis key, where a name such as `x:lock` could be taken for another key.
        const id = createHash('sha256').update(cluster).digest('base64url');
        const opts = { ...REMOVE_WHEN_FINISHED, timestamp: this.#now(), deduplication: { id, keepLastIfActive: true } };
        return { name, data: buildClusterPayload(cluster), opts };
      });
      await this.#getQueue(name, pool).addBulk(jobs);
    }
  }

  /** The job's id is random, so that no other job can get the same one after Redis has lost its data. */
  async addSelect(pool: string, payload: unknown): Promise<SelectJob> {
    const id = randomUUID();
    await this.#getQueue('select', pool).add('select', payload, { jobId: id, timestamp: this.#now() });
    return { pool, id };
  }

  /** Returns the result of a `select` job, or undefined if it has not finished. */
  async readSelectResult({ pool, id }: SelectJob): Promise<Result | undefined> {
    const job = await this.#getQueue('select', pool).getJob(id);
    if (!job) throw new MoonsieveError('Cancelled', 'the job vanished from Redis before its result was read');
    if (!job.finishedOn) return undefined;
    if (job.returnvalue) return job.returnvalue as Result;
    throw new MoonsieveError('Invalid', `the worker refused the job: ${job.failedReason}`);
  }

  /** Removes a `select` job, unless it is running. */
  async removeSelect({ pool, id }: SelectJob): Promise<void> {
    await this.#getQueue('select', pool).remove(id);
  }

  /** Removes a pool's finished `select` jobs that nobody has collected, and old events. Workers call it regularly. */
  async removeOldSelects(pool: string, keepMs = KEEP_FINISHED_MS): Promise<void> {
    await this.trimSelectEvents(pool, KEEP_JOB_EVENTS_MS);
    const ids = await this.#getQueue('select', pool).getRanges(['completed', 'failed'], 0, -1);
    const now = performance.now();
    this.#finishedSince = new Map(ids.map((id) => [id, this.#finishedSince.get(id) ?? now]));
    const old = [...this.#finishedSince].filter(([, since]) => now - since >= keepMs);
    await Promise.all(old.map(([id]) => this.removeSelect({ pool, id })));
  }

  /** Drops BullMQ's events about `select` jobs, apart from those of the last `keepMs`. */
  async trimSelectEvents(pool: string, keepMs: number): Promise<void> {
    await this.#redis.xtrim(this.#getQueue('select', pool).toKey('events'), 'MINID', Math.max(this.#now() - keepMs, 0));
  }

  /** Returns how many jobs wait in a queue, how long the oldest has waited, and how many are running. */
  async readBacklog(name: QueueName, pool: string): Promise<Backlog> {
    const queue = this.#getQueue(name, pool);
    const [{ waiting = 0, active = 0 }, [oldest]] = await Promise.all([
      queue.getJobCounts('waiting', 'active'),
      queue.getRanges(['waiting'], 0, 0, true),
    ]);
    // Only the time is read, because the job's data may be large, or may not be JSON.
    const added = oldest && (await this.#redis.hget(queue.toKey(oldest), 'timestamp'));
    return { waiting, active, oldestMs: added ? Math.max(0, this.#now() - Number(added)) : 0 };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#queues.values()].map((queue) => queue.close()));
  }

  #getQueue(name: QueueName, pool: string): Queue {
    const fullName = formatQueueName(name, pool);
    let queue = this.#queues.get(fullName);
    if (!queue) {
      // Only producers of `select` jobs listen to BullMQ's events.
      const streams = name === 'select' ? undefined : { events: { maxLen: 100 } };
      queue = new Queue(fullName, { connection: this.#redis, prefix: this.#prefix, streams, skipVersionCheck: true });
      // Each call reports its own failure, and without a listener BullMQ prints every reconnect.
      queue.on('error', () => {});
      this.#queues.set(fullName, queue);
    }
    return queue;
  }
}
