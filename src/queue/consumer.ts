import { setTimeout as sleep } from 'node:timers/promises';
import { type Job, UnrecoverableError, WaitingError } from 'bullmq';
import type { Cluster, Redis } from 'ioredis';
import { withDeadline } from '../async/cancellation.ts';
import { describeError, hasReason, MoonsieveError } from '../model/errors.ts';
import { BullWorker } from './bullmq-worker.ts';
import { HandOver, Offers } from './offers.ts';
import { formatQueueName, type QueueName } from './payloads.ts';

// This file wraps a BullMQ worker. It gives each job an AbortSignal, and decides whether a job that throws is retried.

/** One attempt at one job, as its handler sees it. */
export interface JobDelivery {
  data: unknown;
  /** It is 1 for the first attempt. */
  attempt: number;
  /** The number of workers that died or lost Redis while they were running this job. */
  workersLost: number;
  /** Makes `workersLost` count from zero again. */
  onHealthy: () => Promise<void>;
  /** It aborts when this worker has lost the job's lock, or is stopping. */
  signal: AbortSignal;
  /** Tells whether the worker is waiting for its jobs to end. A job should then take on no more work. */
  isDraining: () => boolean;
  /** Waits, and then puts the job back in the queue. It always throws. */
  retryAfter: (ms: number) => Promise<never>;
  /** Stops counting this job against the concurrency, for as long as it goes on. */
  freeSlot: () => void;
}

export interface ConsumerOptions {
  /** The caller must close this connection. */
  redis: Redis | Cluster;
  prefix: string;
  /** Of a `notify` queue, this is the receiver's name. */
  pool: string;
  concurrency: number;
  /** A job whose worker has not renewed its lock for this long is delivered to another worker. */
  lockMs: number;
  onError: (error: unknown) => void;
  /** It is called when this worker finds a job whose lock has lapsed, and puts it back in the queue. */
  onStalled?: () => void;
}

export interface HandOverPlan {
  /** This many jobs are to go in all. */
  count: number;
  /** Only a worker that has fewer jobs than this may take one. */
  limit: number;
  /** At most this many may be on their way at once, including those of earlier calls. */
  atOnce: number;
}

/** This bounds the memory and sockets that runs can use while they wait for unreachable clusters. */
const MAX_FREED_SLOTS = 256;
const REQUEUE_DEADLINE_MS = 2000;
const REDIS_RETRY_MS = 1000;

/** It is a count alone, because BullMQ would judge an age by this machine's clock. */
const KEEP_FINISHED = { count: 10_000 };

/** Runs a handler for each job of a queue. What the handler returns is the job's return value. */
export class Consumer {
  readonly #worker: BullWorker;
  readonly #options: ConsumerOptions;
  readonly #running = new Map<Job, AbortController>();
  readonly #freed = new Set<Job>();
  /** Only the `watch` queue has offers, since other jobs end by themselves. */
  readonly #offers?: Offers;
  /** These running jobs have not been accepted, or are being handed over. */
  readonly #inTransit = new Set<Job>();
  /** These jobs came by an offer, which stands until they are healthy. */
  readonly #taken = new WeakSet<Job>();
  #lastBusy = performance.now();
  #isGraceOver = false;

  constructor(
    name: QueueName | 'notify',
    handle: (delivery: JobDelivery) => Promise<unknown>,
    options: ConsumerOptions,
  ) {
    this.#options = options;
    this.#worker = new BullWorker(formatQueueName(name, options.pool), (job) => this.#deliver(job, handle), {
      connection: options.redis,
      prefix: options.prefix,
      concurrency: options.concurrency,
      lockDuration: options.lockMs,
      lockRenewTime: Math.round(options.lockMs / 3),
      stalledInterval: Math.round(options.lockMs / 3),
      // At its limit BullMQ would fail the job without calling the handler, and no result would say so. Handlers check
      // `workersLost` instead.
      maxStalledCount: Number.MAX_SAFE_INTEGER,
      runRetryDelay: 1000,
      removeOnComplete: KEEP_FINISHED,
      removeOnFail: KEEP_FINISHED,
      skipVersionCheck: true,
    });
    if (name === 'watch') this.#offers = new Offers(options.redis, (id) => this.#worker.toKey(`offer:${id}`));
    this.#worker.on('error', (error) => options.onError(error));
    this.#worker.on('stalled', () => options.onStalled?.());
    this.#worker.on('lockRenewalFailed', (ids) => this.#abortJobs(ids));
  }

  get isRunning(): boolean {
    return this.#worker.isRunning();
  }

  get activeJobs(): number {
    return this.#running.size - this.#inTransit.size;
  }

  /** The time since this consumer last had a job running. */
  get idleMs(): number {
    return this.#running.size > 0 ? 0 : performance.now() - this.#lastBusy;
  }

  /**
   * Takes no more jobs, gives running ones `graceMs` to finish, and puts the rest back in the queue. It returns even if
   * Redis is down, and closing the connection then ends whatever is left.
   */
  async close(graceMs: number): Promise<void> {
    const drained = this.#worker.close().then(() => true);
    if (await withDeadline(drained, graceMs, () => false)) return;
    this.#isGraceOver = true;
    const reason = new MoonsieveError('Cancelled', 'the worker is stopping');
    for (const controller of this.#running.values()) controller.abort(reason);
    await withDeadline(drained, REQUEUE_DEADLINE_MS, () => false);
  }

  /** Passes some of the longest-running jobs on to other workers. That does not count as a lost worker. */
  async handOver({ count, limit, atOnce }: HandOverPlan): Promise<void> {
    const offers = this.#offers;
    if (!offers) return;
    const room = atOnce - (await offers.countUnderWay());
    const held = [...this.#running].filter(([job, { signal }]) => !signal.aborted && !this.#inTransit.has(job));
    await Promise.all(
      held.slice(0, Math.max(Math.min(count, room), 0)).map(async ([job, controller]) => {
        // The new offer replaces any by which the job came here, and must outlast the job's becoming healthy.
        this.#taken.delete(job);
        await offers.make(job.id as string, limit);
        if (this.#running.has(job)) this.#inTransit.add(job);
        controller.abort(new HandOver('another worker takes this job over'));
      }),
    );
  }

  /** Decides whether to run a job. If Redis does not say, the job is for anyone. */
  async #admit(job: Job, offers: Offers): Promise<boolean> {
    this.#inTransit.add(job);
    const limit = await offers.readLimit(job.id as string).catch(() => undefined);
    if (limit !== undefined && this.activeJobs >= limit) return false;
    this.#inTransit.delete(job);
    if (limit === undefined) return true;
    this.#taken.add(job);
    await offers.take(job.id as string).catch(this.#options.onError);
    return true;
  }

  /** Idle workers wait for BullMQ's marker, which it sets like this whenever it adds a job. */
  #wakeAnotherWorker(): Promise<unknown> {
    return this.#options.redis.zadd(this.#worker.toKey('marker'), 0, '0').catch(this.#options.onError);
  }

  #abortJobs(ids: readonly (string | undefined)[]): void {
    for (const [job, controller] of this.#running) {
      if (ids.includes(job.id)) controller.abort(new MoonsieveError('Cancelled', 'this job has been delivered again'));
    }
  }

  async #deliver(job: Job, handle: (delivery: JobDelivery) => Promise<unknown>): Promise<unknown> {
    // A stalled job can come back to the worker that lost it. BullMQ then renews the new lock, and never reports the old one.
    this.#abortJobs([job.id]);
    const controller = new AbortController();
    this.#running.set(job, controller);
    const requeue = async (): Promise<never> => {
      this.#worker.stopRenewingLock(job);
      if (this.#inTransit.has(job)) this.#worker.standBack(() => this.#wakeAnotherWorker());
      // This fails if another worker has the job already, and then there is nothing to put back.
      await job.moveToWait(job.token).catch(() => {});
      throw new WaitingError();
    };
    // BullMQ's delayed jobs go by each worker's own clock, so a fast clock would park the job for as long as it is ahead.
    const retryAfter = async (ms: number): Promise<never> => {
      this.#freeSlot(job);
      await sleep(ms, undefined, { signal: controller.signal }).catch(() => {});
      return requeue();
    };
    try {
      // A job that was on its way from Redis when the others were aborted would run on, into a closed engine.
      if (this.#isGraceOver) return await requeue();
      if (this.#offers && !(await this.#admit(job, this.#offers))) return await requeue();
      return await handle({
        data: job.data,
        attempt: job.attemptsStarted,
        // The job's `progress` field stores how many stalls `onHealthy` has written off.
        workersLost: job.stalledCounter - (Number(job.progress) || 0),
        onHealthy: async () => {
          if (job.progress !== job.stalledCounter) await job.updateProgress(job.stalledCounter);
          if (this.#taken.delete(job)) await this.#offers?.complete(job.id as string);
        },
        signal: controller.signal,
        isDraining: () => this.#worker.closing !== undefined,
        retryAfter,
        freeSlot: () => this.#freeSlot(job),
      });
    } catch (error) {
      if (error instanceof WaitingError) throw error;
      if (controller.signal.aborted) return await requeue();
      this.#options.onError(error);
      if (hasReason(error, 'RedisUnavailable')) return await retryAfter(REDIS_RETRY_MS);
      throw new UnrecoverableError(describeError(error));
    } finally {
      this.#running.delete(job);
      this.#inTransit.delete(job);
      this.#lastBusy = performance.now();
      if (this.#freed.delete(job)) this.#worker.concurrency -= 1;
    }
  }

  #freeSlot(job: Job): void {
    if (!this.#running.has(job) || this.#freed.has(job) || this.#freed.size >= MAX_FREED_SLOTS) return;
    this.#freed.add(job);
    this.#worker.concurrency += 1;
    if (this.#running.size < this.#worker.concurrency - 1 || this.#worker.closing) return;
    // A full worker notices a new concurrency only when a job ends, or when it is resumed.
    Promise.all([this.#worker.pause(true), this.#worker.resume()]).catch((error) => this.#options.onError(error));
  }
}
