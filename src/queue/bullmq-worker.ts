import { setTimeout as sleep } from 'node:timers/promises';
import { type Job, type JobJson, Worker } from 'bullmq';
import { describeError } from '../model/errors.ts';

const STAND_BACK_MS = 1000;

/** BullMQ itself gives undefined when there is no job, though its types do not say so. */
const NO_JOB = undefined as unknown as Job;

/** BullMQ's worker, with the few changes that only a subclass can make. */
export class BullWorker extends Worker {
  #standingBack?: { until: number; wakeAnother: () => Promise<unknown> };
  /** This job has been taken from the queue and has not started, so nothing renews its lock. */
  #unstarted?: Job;

  /** Call this before putting a job back. BullMQ would otherwise report the lock as lost until the handler has returned. */
  stopRenewingLock({ id = '', token = '' }: Job): void {
    this.lockManager.untrackJob(id, token);
  }

  /**
   * Lets the other workers get to the queue first for a moment. A new job wakes only one worker, so if that is this one, it
   * calls `wakeAnother`.
   */
  standBack(wakeAnother: () => Promise<unknown>): void {
    this.#standingBack = { until: performance.now() + STAND_BACK_MS, wakeAnother };
  }

  /**
   * BullMQ starts no job until it has emptied the queue or reached its concurrency. If that takes longer than a lock lasts,
   * the first jobs stall and return to the queue, which then never empties. So each job is started before the next is taken.
   */
  protected override async moveToActive(token: string, name?: string): Promise<Job> {
    if (this.#unstarted) return NO_JOB;
    const waitMs = (this.#standingBack?.until ?? 0) - performance.now();
    if (waitMs > 0) {
      await Promise.all([this.#standingBack?.wakeAnother(), sleep(waitMs)]);
      if (this.closing) return NO_JOB;
    }
    this.#unstarted = await super.moveToActive(token, name);
    return this.#unstarted;
  }

  override processJob(...args: Parameters<Worker['processJob']>): ReturnType<Worker['processJob']> {
    if (args[0] === this.#unstarted) this.#unstarted = undefined;
    return super.processJob(...args);
  }

  /** BullMQ throws while it reads a job whose data is not JSON, so that the job stalls for ever. This makes it fail instead. */
  protected override createJob(stored: JobJson, id: string): Job {
    try {
      return super.createJob(stored, id);
    } catch (error) {
      const deferredFailure = `the job's data is not JSON: ${describeError(error)}`;
      return super.createJob({ ...stored, data: '{}', deferredFailure }, id);
    }
  }
}
