import { describeError, hasReason } from '../model/errors.ts';
import type { FeedPosition, ReceiverProgress } from '../model/receivers.ts';
import type { Database } from '../store/database.ts';
import { compareCursors, findOldestCursor, findPosition, readEvents } from '../store/feed.ts';
import { readProgress, resetProgress, saveProgress } from '../store/receivers.ts';
import { alertmanagerSender } from './alertmanager.ts';
import type { Delivery, FeedStep, Sender } from './delivery.ts';
import { DeliveryError, type Endpoint } from './http.ts';
import type { Receiver } from './receivers-file.ts';
import { routeEvent } from './routing.ts';
import { slackSender } from './slack.ts';
import { webhookSender } from './webhook.ts';

// A `notify` job names a receiver and nothing else. It reads from Redis how far that receiver has got, and delivers what
// has waited for `groupWait`. Progress is saved only after the receiver has accepted a request, so a job that dies repeats
// a request and loses none.

export const SENDERS: Record<Receiver['type'], Sender> = {
  webhook: webhookSender,
  slack: slackSender,
  alertmanager: alertmanagerSender,
};

/** Slack takes one message a second, so the jobs of a receiver are never closer than this after a request. */
const MIN_PAUSE_MS = 1100;
const MAX_BACKOFF_MS = 30_000;

/** The feed keeps the events that a receiver has not moved past, so even one with a long `groupWait` looks this often. */
const MAX_IDLE_MS = 30_000;

/** What one worker has for one receiver, for as long as it runs. */
export interface ReceiverContext {
  db: Database;
  receiver: Receiver;
  endpoint: Endpoint;
  /** Returns when this worker started, on Redis' clock. */
  findStartTime: () => number;
  onDelivered(): void;
  onFailed(message: string, failures: number): void;
  onEventsLost(): void;
}

/** A worker that is newer than the record may have a corrected file, so it does not wait out a long pause. */
export function isDue({ db, findStartTime }: ReceiverContext, { due, savedAt }: ReceiverProgress): boolean {
  return db.now() >= (savedAt < findStartTime() ? Math.min(due, savedAt + MIN_PAUSE_MS) : due);
}

/**
 * Returns the receiver's progress, or undefined if it had none. It then gets the changes since this worker started, which
 * include the worker's own first results.
 */
export async function ensureProgress(context: ReceiverContext): Promise<ReceiverProgress | undefined> {
  const { db, receiver } = context;
  const stored = await readProgress(db, receiver.name);
  if (stored.value?.type === receiver.type) return stored.value;
  await resetProgress(db, receiver.name, stored, {
    type: receiver.type,
    position: stored.value?.position ?? (await findPosition(db, context.findStartTime())),
    ...(stored.unreadable !== undefined && { eventsLost: true }),
    savedAt: db.now(),
    due: 0,
  });
  return undefined;
}

/** Gives the events after `from`. Throws as `readEvents` does. */
async function* readSteps({ db, receiver }: ReceiverContext, from: FeedPosition): AsyncGenerator<FeedStep> {
  for (let [position, hasMore] = [from, true]; hasMore; ) {
    hasMore = false;
    for (const event of await readEvents(db, position)) {
      const step = { event: routeEvent(receiver.route, event), before: position, after: { cursor: event.cursor } };
      [position, hasMore] = [step.after, true];
      yield step;
    }
  }
}

const isBreakInFeed = (error: unknown): boolean => hasReason(error, 'CursorExpired', 'UnsupportedFormat');

/** Returns the position before the oldest event that is kept, or the one after the event that cannot be read. */
async function skipBreak(db: Database, position: FeedPosition, error: unknown): Promise<FeedPosition> {
  const isTrimmed = hasReason(error, 'CursorExpired');
  const cursor = !isTrimmed && position.isUnread ? position.cursor : await findOldestCursor(db, position.cursor);
  return cursor ? { cursor, ...(isTrimmed && { isUnread: true }) } : findPosition(db);
}

/** Moves past the events that the receiver does not get, and those that are lost, to the first that waits for it. */
async function findWaitingEvent(
  context: ReceiverContext,
  progress: ReceiverProgress,
): Promise<Partial<ReceiverProgress>> {
  let { position } = progress;
  try {
    for await (const { event, after } of readSteps(context, position)) {
      if (event) return { position, waitingSince: Date.parse(event.time) };
      position = after;
    }
    return { position, waitingSince: undefined, groupEnd: undefined, sentObjects: undefined };
  } catch (error) {
    if (!isBreakInFeed(error)) throw error;
    if (!progress.eventsLost) context.onEventsLost();
    position = await skipBreak(context.db, position, error);
    const { waitingSince = context.db.now() } = progress;
    return { position, eventsLost: true, groupEnd: undefined, sentObjects: undefined, waitingSince };
  }
}

function openDelivery(
  context: ReceiverContext,
  stored: ReceiverProgress,
  { signal, isDraining }: { signal: AbortSignal; isDraining: () => boolean },
): Delivery & { hasPosted: boolean } {
  const { db, receiver, endpoint } = context;
  const delivery: Delivery & { hasPosted: boolean; progress: ReceiverProgress } = {
    db,
    receiver,
    progress: stored,
    hasPosted: false,
    isDraining,
    async *readFeed(end) {
      try {
        for await (const step of readSteps(context, delivery.progress.position)) {
          if (end === undefined || compareCursors(step.after.cursor as string, end) > 0) return;
          yield step;
        }
      } catch (error) {
        // The next job starts at the break, and deals with it.
        if (!isBreakInFeed(error)) throw error;
      }
    },
    async post(json, headers = {}) {
      await endpoint.post(json, headers, signal);
      delivery.hasPosted = true;
      context.onDelivered();
    },
    async save(changes, told = []) {
      const failures = delivery.hasPosted ? undefined : delivery.progress.failures;
      const after = { ...delivery.progress, failures, ...changes, savedAt: db.now() };
      await saveProgress(db, receiver.name, { before: delivery.progress, after }, told);
      delivery.progress = after;
    },
  };
  return delivery;
}

/** Returns when the receiver is next to be sent something, as far as the feed tells now. */
function computeDeliveryTime({ type, groupWaitMs }: Receiver, progress: ReceiverProgress): number {
  const { waitingSince, eventsLost, nextResync = 0 } = progress;
  if (eventsLost) return 0;
  if (waitingSince !== undefined) return waitingSince + groupWaitMs;
  return SENDERS[type].resyncs ? nextResync : Number.POSITIVE_INFINITY;
}

/** The pause doubles with each failure. It is a little random, so that fleets do not all return to a receiver at once. */
function computeBackoff(error: unknown, failures: number): number {
  const backoff = Math.min(MIN_PAUSE_MS * 2 ** (failures - 1), MAX_BACKOFF_MS) * (1 + Math.random() / 4);
  return Math.ceil(Math.max(backoff, error instanceof DeliveryError ? error.retryAfterMs : 0));
}

/** Runs one job. A failure is saved, with the time of the next try, and is not thrown unless it is Redis' own. */
export async function runNotifyJob(
  context: ReceiverContext,
  job: { signal: AbortSignal; isDraining: () => boolean },
): Promise<void> {
  const { db, receiver } = context;
  const stored = await ensureProgress(context);
  if (!stored || !isDue(context, stored)) return;
  const delivery = openDelivery(context, stored, job);
  try {
    await delivery.save(await findWaitingEvent(context, stored));
    if (db.now() >= computeDeliveryTime(receiver, delivery.progress)) {
      await SENDERS[receiver.type].deliver(delivery);
      await delivery.save(await findWaitingEvent(context, delivery.progress));
    }
    // The next job finds a change that comes just after this one before it has waited for longer than `groupWait`.
    const nextLook = db.now() + Math.min(receiver.groupWaitMs, MAX_IDLE_MS);
    const due = Math.min(computeDeliveryTime(receiver, delivery.progress), nextLook);
    await delivery.save({
      failures: undefined,
      due: Math.max(due, db.now() + (delivery.hasPosted ? MIN_PAUSE_MS : 0)),
    });
  } catch (error) {
    if (job.signal.aborted || hasReason(error, 'RedisUnavailable')) throw error;
    if (hasReason(error, 'Cancelled')) return;
    const failures = (delivery.hasPosted ? 0 : (stored.failures ?? 0)) + 1;
    context.onFailed(describeError(error), failures);
    await delivery.save({ failures, due: db.now() + computeBackoff(error, failures) });
  }
}
