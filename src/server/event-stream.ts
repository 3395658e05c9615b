import type { SSEStreamingApi } from 'hono/streaming';
import { MoonsieveError } from '../model/errors.ts';
import type { OpenFeed } from './events.ts';
import type { ApiError } from './schemas/routes.ts';
import type { Viewer } from './tokens.ts';

// This file sends the feed as server-sent events. The next event is taken from Redis only when the reader has taken the one
// before, so a slow reader falls behind in the feed, and nothing piles up for it in the server.

const CHECK_MS = 5000;
const MAX_STALL_MS = 60_000;
const MAX_STREAMS = 200;
const MAX_STREAMS_OF_TOKEN = 50;

/** Each stream has a connection to Redis and a batch of events, so their number is limited. */
export class StreamLimit {
  readonly #open = new Set<{ name?: string }>();

  /** Counts a stream until the signal aborts. Throws Unavailable if there is no room for it. */
  admit({ name }: Viewer, closed: AbortSignal): void {
    closed.throwIfAborted();
    const own = name === undefined ? [] : [...this.#open].filter((it) => it.name === name);
    if (this.#open.size >= MAX_STREAMS || own.length >= MAX_STREAMS_OF_TOKEN) {
      const limits = `${MAX_STREAMS} at once, and ${MAX_STREAMS_OF_TOKEN} for one token`;
      throw new MoonsieveError('LimitExceeded', `too many streams of events are open: the server keeps ${limits}`);
    }
    const stream = { name };
    this.#open.add(stream);
    closed.addEventListener('abort', () => this.#open.delete(stream));
  }
}

export interface EventStreamOptions {
  /** Aborting it ends `events`. It is aborted when the connection closes. */
  ending: AbortController;
  /** It rejects if the stream must not go on: Redis is away, or the token has been withdrawn. */
  check: () => Promise<void>;
  describeFailure: (error: unknown) => ApiError;
  /** It closes the connection at once. */
  hangUp: () => void;
}

/** A quiet stream must not pass for "nothing has changed" when it is not known, so a failure ends it with an event. */
export async function sendEvents(
  stream: SSEStreamingApi,
  { events, startId }: OpenFeed,
  { ending, check, describeFailure, hangUp }: EventStreamOptions,
): Promise<void> {
  let failure: unknown;
  let writingSince: number | undefined;
  const checking = setInterval(() => {
    if (writingSince !== undefined && performance.now() - writingSince > MAX_STALL_MS) return hangUp();
    check().then(
      // A comment keeps proxies from closing a quiet connection.
      () => (writingSince === undefined ? stream.write(':\n\n') : undefined),
      (error) => {
        failure = error;
        ending.abort();
      },
    );
  }, CHECK_MS);
  ending.signal.addEventListener('abort', () => clearInterval(checking));
  try {
    await stream.write(startId ? `:\nid: ${startId}\n\n` : ':\n\n');
    for await (const event of events) {
      writingSince = performance.now();
      await stream.writeSSE({ id: event.cursor, data: JSON.stringify(event) });
      writingSince = undefined;
    }
  } catch (error) {
    failure = error;
  }
  clearInterval(checking);
  if (failure) await stream.writeSSE({ event: 'failure', data: JSON.stringify(describeFailure(failure)) });
}
