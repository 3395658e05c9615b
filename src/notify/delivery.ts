import type { ChangeEvent } from '../model/change-events.ts';
import type { FeedPosition, ReceiverProgress } from '../model/receivers.ts';
import type { Database } from '../store/database.ts';
import type { ToldUpdate } from '../store/receivers.ts';
import type { Receiver } from './receivers-file.ts';

// This is the contract between the job in job.ts and each type of receiver.

/** One event of the feed. */
export interface FeedStep {
  /** The part of it that the receiver gets, if there is one. */
  event?: ChangeEvent;
  /** The positions just before and just after it. */
  before: FeedPosition;
  after: FeedPosition;
}

/** One try at bringing one receiver up to date. */
export interface Delivery {
  db: Database;
  receiver: Receiver;
  /** It changes with each `save`. */
  readonly progress: ReceiverProgress;
  /** Gives the events after the saved position, up to the cursor `end`. It stops before one that is gone or cannot be read. */
  readFeed(end: string | undefined): AsyncIterable<FeedStep>;
  /** Throws if the receiver does not accept the request. The job then ends, and a later one starts from what was saved. */
  post(json: string, headers?: Record<string, string>): Promise<void>;
  save(changes: Partial<ReceiverProgress>, told?: readonly ToldUpdate[]): Promise<void>;
  /** Tells whether the worker is stopping. A long delivery should then end after its next `save`. */
  isDraining(): boolean;
}

/** A type of receiver. */
export interface Sender {
  /** Whether it is told from the stored results, and so also needs a job while the feed is quiet. */
  resyncs: boolean;
  /** Returns the URL to post to. */
  resolveUrl(given: URL): URL;
  /** Delivers what is in the feed now, and saves how far it got. */
  deliver(delivery: Delivery): Promise<void>;
}
