import { Queue } from 'bullmq';
import type { Cluster, Redis } from 'ioredis';
import { formatQueueName } from './payloads.ts';

// Each receiver of notifications has a queue of its own, `notify.NAME`. So only a worker that has the receiver in its file
// takes its jobs, and a receiver that does not answer holds up no other.

export interface NotifyQueue {
  /** Adds a job, unless one waits or runs already. `now` is the time on Redis' clock. */
  add(now: number): Promise<unknown>;
  close(): Promise<void>;
}

export function openNotifyQueue(connection: Redis | Cluster, prefix: string, receiver: string): NotifyQueue {
  const options = { connection, prefix, streams: { events: { maxLen: 100 } }, skipVersionCheck: true };
  const queue = new Queue(formatQueueName('notify', receiver), options);
  // Each call reports its own failure, and without a listener BullMQ prints every reconnect.
  queue.on('error', () => {});
  const jobOptions = { removeOnComplete: true, removeOnFail: true, deduplication: { id: 'notify' } };
  return {
    add: (timestamp) => queue.add('notify', { version: 1 }, { ...jobOptions, timestamp }),
    close: () => queue.close(),
  };
}
