import { setTimeout as sleep } from 'node:timers/promises';
import { type Job, type JobJson, Worker } from 'bullmq';
import { describeError } from '../model/errors.ts';

const STAND_BACK_MS = 1000;

/** BullMQ's worker, with the few changes that only a subclass can make. */
export class BullWorker extends Worker {
  #standingBack?: { until: number; wakeAnother: () => Promise<unknown> };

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

  protected override async moveToActive(token: string, name?: string): Promise<Job> {
    const waitMs = (this.#standingBack?.until ?? 0) - performance.now();
    if (waitMs > 0) {
      await Promise.all([this.#standingBack?.wakeAnother(), sleep(waitMs)]);
      // BullMQ itself gives undefined when there is no job, though its type does not say so.
      if (this.closing) return undefined as unknown as Job;
    }
    return super.moveToActive(token, name);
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
