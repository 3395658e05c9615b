import { createHash, randomUUID } from 'node:crypto';
import { Queue } from 'bullmq';
import type { Cluster, Redis } from 'ioredis';
import type { Definition } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Result } from '../model/result.ts';
import {
  buildClusterPayload,
  buildSelectPayload,
  type ClusterQueue,
  type DryRunMode,
  type QueueName,
} from './payloads.ts';

const TICK_MS = 500;
const REMOVE_WHEN_FINISHED = { removeOnComplete: true, removeOnFail: true };

/** How long a finished `select` job that nobody collects is kept, and how many of them. */
export const KEEP_FINISHED = { age: 600, count: 10_000 };

/** BullMQ's event for a finished job holds its whole result, and BullMQ itself keeps the last 10,000 events for ever. */
const KEEP_JOB_EVENTS_MS = 60_000;

/** Adds jobs to the BullMQ queues and inspects them. The caller must close the Redis connection. */
export class Producer {
  readonly #redis: Redis | Cluster;
  readonly #prefix: string;
  readonly #queues = new Map<QueueName, Queue>();

  constructor(redis: Redis | Cluster, prefix: string) {
    this.#redis = redis;
    this.#prefix = prefix;
  }

  /** Adds a job for each cluster. At most one runs and one waits per cluster, and an add during a run is never lost. */
  async addForClusters(name: ClusterQueue, clusters: Iterable<string>): Promise<void> {
    const jobs = [...new Set(clusters)].map((cluster) => {
      // The id becomes part of a Redis key, where a name such as `x:lock` could be taken for another key.
      const id = createHash('sha256').update(cluster).digest('base64url');
      return {
        name,
        data: buildClusterPayload(cluster),
        opts: { ...REMOVE_WHEN_FINISHED, deduplication: { id, keepLastIfActive: true } },
      };
    });
    if (jobs.length > 0) await this.#getQueue(name).addBulk(jobs);
  }

  /** Returns the job's id. It is random, so that no other job can get the same one after Redis has lost its data. */
  async addSelect(cluster: string, definition: Definition, dryRun?: DryRunMode): Promise<string> {
    const jobId = randomUUID();
    await this.#getQueue('select').add('select', buildSelectPayload(cluster, definition, dryRun), { jobId });
    return jobId;
  }

  /** Returns the result of a `select` job, or undefined if it has not finished. */
  async readSelectResult(id: string): Promise<Result | undefined> {
    const job = await this.#getQueue('select').getJob(id);
    if (!job) throw new MoonsieveError('Cancelled', 'the job vanished from Redis before its result was read');
    if (!job.finishedOn) return undefined;
    if (job.returnvalue) return job.returnvalue as Result;
    throw new MoonsieveError('Invalid', `the worker refused the job: ${job.failedReason}`);
  }

  /** Removes a `select` job, unless it is running. */
  async removeSelect(id: string): Promise<void> {
    await this.#getQueue('select').remove(id);
  }

  /**
   * Sets up the scheduler's tick, and removes old `select` jobs and their events. Workers call it regularly, because
   * Redis can lose the schedule, and BullMQ removes old jobs only when another one finishes.
   */
  async maintain(): Promise<void> {
    // This comes first, because it works on a full Redis and may be what makes room for the rest.
    await this.trimSelectEvents(KEEP_JOB_EVENTS_MS);
    const select = this.#getQueue('select');
    for (const state of ['completed', 'failed'] as const) {
      await select.clean(KEEP_FINISHED.age * 1000, 1000, state);
    }
    await this.#getQueue('schedule').upsertJobScheduler('tick', { every: TICK_MS }, { opts: REMOVE_WHEN_FINISHED });
  }

  /** Drops BullMQ's events about `select` jobs, apart from those of the last `keepMs`. */
  async trimSelectEvents(keepMs: number): Promise<void> {
    const [seconds, microseconds] = await this.#redis.time();
    const now = Number(seconds) * 1000 + Math.floor(Number(microseconds) / 1000);
    await this.#redis.xtrim(this.#getQueue('select').toKey('events'), 'MINID', now - keepMs);
  }

  /** Returns how many jobs wait in a queue, and for how long the oldest has waited. */
  async readBacklog(name: QueueName): Promise<{ waiting: number; oldestMs: number }> {
    const queue = this.#getQueue(name);
    const [waiting, [oldest]] = await Promise.all([queue.getWaitingCount(), queue.getWaiting(0, 0)]);
    return { waiting, oldestMs: oldest ? Math.max(0, Date.now() - oldest.timestamp) : 0 };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#queues.values()].map((queue) => queue.close()));
  }

  #getQueue(name: QueueName): Queue {
    let queue = this.#queues.get(name);
    if (!queue) {
      // Only producers of `select` jobs listen to BullMQ's events.
      const streams = name === 'select' ? undefined : { events: { maxLen: 100 } };
      queue = new Queue(name, { connection: this.#redis, prefix: this.#prefix, streams, skipVersionCheck: true });
      // Each call reports its own failure, and without a listener BullMQ prints every reconnect.
      queue.on('error', () => {});
      this.#queues.set(name, queue);
    }
    return queue;
  }
}
