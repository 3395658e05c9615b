import type { ChangeEvent } from '../model/change-events.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Connection } from './connection.ts';
import type { Database } from './database.ts';
import type { Layout } from './layout.ts';
import { readMaxMemory } from './memory.ts';

// The change feed is a Redis stream, and an event's cursor is the id of its entry. Events are appended by whatever
// writes a result, in the same transaction.

const EVENTS_PER_READ = 200;
const BLOCK_MS = 2000;

/** A reader's cursor is valid only while its own event is kept, so one huge event must not push out the one before it. */
const FEWEST_EVENTS = 2;

/** The feed must leave room for the results, which are the only copy of what they say. */
const MAX_SHARE_OF_MEMORY = 1 / 5;
const MEMORY_CHECK_MS = 10_000;

/**
 * Returns a function that drops the oldest events until at most `count` are left, and they take at most `bytes` as they
 * are stored. On a Redis with a small `maxmemory`, they take less.
 */
export function createFeedTrimmer(
  connection: Connection,
  db: Database,
  keep: { count: number; bytes: number },
): () => Promise<void> {
  const { feed } = db.layout;
  let bytes = keep.bytes;
  let nextMemoryCheck = 0;
  return async () => {
    if (performance.now() >= nextMemoryCheck) {
      bytes = Math.min(keep.bytes, Math.floor((await readMaxMemory(connection)) * MAX_SHARE_OF_MEMORY));
      nextMemoryCheck = performance.now() + MEMORY_CHECK_MS;
    }
    await db.commit([{ guards: [], writes: [feed.trimToCount(keep.count), feed.trimToBytes(bytes, FEWEST_EVENTS)] }]);
  };
}

/**
 * Gives the next events after the cursor `since`, or without one the oldest events. Throws CursorExpired if the cursor's
 * own event is gone: that one test notices both trimming and a Redis that has lost its data.
 */
export async function readEvents(db: Database, since: string | undefined): Promise<Iterable<ChangeEvent>> {
  if (since !== undefined && !/^\d{1,16}-\d{1,16}$/.test(since)) {
    throw new MoonsieveError('Invalid', `${JSON.stringify(since)} is not a cursor: use the cursor of an event`);
  }
  const [entries] = await db.read(db.layout.feed.listFrom(since, EVENTS_PER_READ));
  if (since !== undefined && entries.shift()?.id !== since) {
    throw new MoonsieveError(
      'CursorExpired',
      `cursor ${since} is too old, or is from another Redis, so events may be missing: read the status again, then the feed without a cursor`,
    );
  }
  function* decodeEach(): Generator<ChangeEvent> {
    for (const entry of entries) {
      yield { cursor: entry.id, ...entry.decode(), time: new Date(Number.parseInt(entry.id, 10)).toISOString() };
    }
  }
  return decodeEach();
}

/** Returns when there is an event after `since`, or after a short while. It blocks `connection` meanwhile. */
export async function awaitEvent(connection: Connection, { feed }: Layout, since: string | undefined): Promise<void> {
  await connection.call((redis) => redis.xread('COUNT', 1, 'BLOCK', BLOCK_MS, 'STREAMS', feed.key, since ?? '0'));
}
