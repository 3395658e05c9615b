import { createHash, randomUUID } from 'node:crypto';
import { Queue } from 'bullmq';
import type { Cluster, Redis } from 'ioredis';
import type { Definition } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Result } from '../model/result.ts';
import { type ClusterQueue, clusterPayload, type DryRun, type QueueName, selectPayload } from './payloads.ts';

const TICK_MS = 500;
const FORGET = { removeOnComplete: true, removeOnFail: true };

/** How long a finished `select` job that nobody collects is kept, and how many of them. */
export const KEEP_FINISHED = { age: 600, count: 10_000 };

/** BullMQ's event for a finished job holds its whole result, and BullMQ itself keeps the last 10,000 events for ever. */
const KEEP_JOB_EVENTS_MS = 60_000;

/** Adds jobs and looks at queues, over a connection that stays the caller's. */
export class Producer {
  readonly #redis: Redis | Cluster;
  readonly #prefix: string;
  readonly #queues = new Map<QueueName, Queue>();

  constructor(redis: Redis | Cluster, prefix: string) {
    this.#redis = redis;
    this.#prefix = prefix;
  }

  /** At most one job runs and one waits for each cluster, and an add during a run is never lost. */
  async addForClusters(name: ClusterQueue, clusters: Iterable<string>): Promise<void> {
    const jobs = [...new Set(clusters)].map((cluster) => {
      // The id becomes part of a Redis key, where a name such as `x:lock` could be taken for another key.
      const id = createHash('sha256').update(cluster).digest('base64url');
      return {
        name,
        data: clusterPayload(cluster),
        opts: { ...FORGET, deduplication: { id, keepLastIfActive: true } },
      };
    });
    if (jobs.length > 0) await this.#queue(name).addBulk(jobs);
  }

  /** Gives the job's id. It is random, so that after Redis lost its data no other job can answer to it. */
  async addSelect(cluster: string, definition: Definition, dryRun?: DryRun): Promise<string> {
    const jobId = randomUUID();
    await this.#queue('select').add('select', selectPayload(cluster, definition, dryRun), { jobId });
    return jobId;
  }

  /** The result of a `select` job, or undefined while it has none. */
  async selectResult(id: string): Promise<Result | undefined> {
    const job = await this.#queue('select').getJob(id);
    if (!job) throw new MoonsieveError('Cancelled', 'the job vanished from Redis before its result was read');
    if (!job.finishedOn) return undefined;
    if (job.returnvalue) return job.returnvalue as Result;
    throw new MoonsieveError('Invalid', `the worker refused the job: ${job.failedReason}`);
  }

  /** Has no effect on a job that is running. */
  async removeSelect(id: string): Promise<void> {
    await this.#queue('select').remove(id);
  }

  /** Idempotent. Workers repeat it, since Redis can lose the schedule, and BullMQ ages jobs out only when one finishes. */
  async maintain(): Promise<void> {
    const schedule = this.#queue('schedule');
    await schedule.upsertJobScheduler('tick', { every: TICK_MS }, { opts: FORGET });
    const select = this.#queue('select');
    for (const state of ['completed', 'failed'] as const) {
      await select.clean(KEEP_FINISHED.age * 1000, 1000, state);
    }
    const [seconds] = await this.#redis.time();
    await this.#redis.xtrim(select.toKey('events'), 'MINID', Number(seconds) * 1000 - KEEP_JOB_EVENTS_MS);
  }

  /** How many jobs wait in a queue, and for how long the oldest has. */
  async backlog(name: QueueName): Promise<{ waiting: number; oldestMs: number }> {
    const queue = this.#queue(name);
    const [waiting, [oldest]] = await Promise.all([queue.getWaitingCount(), queue.getWaiting(0, 0)]);
    return { waiting, oldestMs: oldest ? Math.max(0, Date.now() - oldest.timestamp) : 0 };
  }

  async close(): Promise<void> {
    await Promise.all([...this.#queues.values()].map((queue) => queue.close()));
  }

  #queue(name: QueueName): Queue {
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
