import type { ChangeEvent, NewEvent } from '../model/change-events.ts';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import type { FeedPosition } from '../model/receivers.ts';
import type { Query } from './commands.ts';
import type { Connection } from './connection.ts';
import type { Database } from './database.ts';
import type { Layout } from './layout.ts';
import { readMaxMemory } from './memory.ts';
import { listReceiverCursors } from './receivers.ts';

// The change feed is a Redis stream, and an event's cursor is the id of its entry. Events are appended by whatever
// writes a result, in the same transaction.

const EVENTS_PER_READ = 200;
const BLOCK_MS = 2000;

/** A reader's cursor is valid only while its own event is kept, so one huge event must not push out the one before it. */
const FEWEST_EVENTS = 2;

/** The feed must leave room for the results, which are the only copy of what they say. */
const MAX_SHARE_OF_MEMORY = 1 / 5;
const MEMORY_CHECK_MS = 10_000;

/** Sorts cursors in the order of their events. */
export function compareCursors(a: string, b: string): number {
  const [[timeA = 0, indexA = 0], [timeB = 0, indexB = 0]] = [a.split('-').map(Number), b.split('-').map(Number)];
  return timeA - timeB || indexA - indexB;
}

/**
 * Returns a function that drops the oldest events until at most `count` are left, and they take at most `bytes` as they
 * are stored. On a Redis with a small `maxmemory`, they take less. Only `bytes` drops an event that a receiver of
 * notifications has yet to get.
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
    const [firstNeeded] = (await listReceiverCursors(db)).sort(compareCursors);
    const writes = [feed.trimToCount(keep.count, firstNeeded), feed.trimToBytes(bytes, FEWEST_EVENTS)];
    await db.commit([{ guards: [], writes }]);
  };
}

type StreamEntry = [id: string, fields: string[]];

const toTimestamp = (cursor: string): string => new Date(Number.parseInt(cursor, 10)).toISOString();

/** Returns the position before the first event at `time` or later, or without a time the end of the feed. */
export async function findPosition(db: Database, time?: number): Promise<FeedPosition> {
  const last = time === undefined ? '+' : String(time - 1);
  const [cursor] = await db.read({
    commands: [['XREVRANGE', db.layout.feed.key, last, '-', 'COUNT', '1']],
    parse: ([entries]) => (entries as StreamEntry[])[0]?.[0],
  });
  return { cursor, time: time ?? db.now() };
}

/** Returns the cursor of the oldest event that is kept, or of the oldest after the cursor `after`. */
export async function findOldestCursor(db: Database, after: string | undefined): Promise<string | undefined> {
  const [[oldest]] = await db.read(db.layout.feed.listFrom(after && `(${after}`, 1));
  return oldest?.id;
}

/**
 * Tells whether no event has ever been dropped. The oldest entry's offset is the size of all that came before it. The query
 * gives undefined for an entry from before there were offsets.
 */
function queryIsWhole({ feed }: Layout): Query<boolean | undefined> {
  return {
    commands: [['XRANGE', feed.key, '-', '+', 'COUNT', '1']],
    parse([entries]) {
      const [oldest] = entries as StreamEntry[];
      const offset = oldest ? oldest[1][3] : '0';
      return offset === undefined ? undefined : offset === '0';
    },
  };
}

/** Tells the same from Redis' own count of the entries ever added. Redis 6 keeps none, so there it gives false. */
function queryHoldsAllAdded({ feed }: Layout): Query<boolean> {
  return {
    commands: [['XINFO', 'STREAM', feed.key]],
    parse([reply]) {
      const flat = reply as unknown[];
      const getField = (name: string): unknown => flat.find((_, index) => flat[index - 1] === name);
      return getField('entries-added') === getField('length');
    },
  };
}

function createGapError({ cursor, time }: FeedPosition): MoonsieveError {
  const message =
    time === undefined
      ? `cursor ${cursor} is too old, or is from another Redis, so events may be missing: read the status again, then the feed without a cursor`
      : `the feed has been trimmed and no longer reaches back to ${new Date(time).toISOString()}, so events may be missing: give a shorter duration, or none to read all that is kept`;
  return new MoonsieveError('CursorExpired', message);
}

function isEvent({ type, kind, name, cluster, added, removed, changed }: NewEvent): boolean {
  const texts = [type, kind, name, cluster?.name];
  return texts.every((text) => typeof text === 'string') && [added, removed, changed].every(Array.isArray);
}

function decodeEvent({ id, decode }: { id: string; decode: () => NewEvent }): ChangeEvent {
  let cause: unknown;
  try {
    const event = decode();
    if (isEvent(event)) return { cursor: id, ...event, time: toTimestamp(id) };
  } catch (error) {
    cause = error;
  }
  const why = hasReason(cause, 'UnsupportedFormat') ? cause.message : 'It is damaged';
  const advice = `To go on without it, read the status again, then the feed with --since ${id}`;
  throw new MoonsieveError('UnsupportedFormat', `the event at cursor ${id} cannot be read. ${why}. ${advice}`);
}

/**
 * Gives the next events after `position`. Throws CursorExpired if its cursor's own event is gone: that one test notices both
 * trimming and a Redis that has lost its data. It does the same if the position has only a time, and any event was dropped.
 */
export async function readEvents(db: Database, position: FeedPosition): Promise<Iterable<ChangeEvent>> {
  const { cursor, time } = position;
  const [entries] = await db.read(db.layout.feed.listFrom(cursor, EVENTS_PER_READ));
  if (cursor !== undefined && entries[0]?.id !== cursor) throw createGapError(position);
  if (cursor !== undefined && !position.isUnread) entries.shift();
  if (cursor === undefined && time !== undefined) {
    // A feed that is still whole now was whole when the entries were read.
    const [isWhole] = await db.read(queryIsWhole(db.layout));
    if (!(isWhole ?? (await db.read(queryHoldsAllAdded(db.layout)))[0])) throw createGapError(position);
  }
  function* decodeEach(): Generator<ChangeEvent> {
    for (const entry of entries) yield decodeEvent(entry);
  }
  return decodeEach();
}

/** Returns when there is an event after `since`, or after a short while. It blocks `connection` meanwhile. */
export async function awaitEvent(connection: Connection, { feed }: Layout, since: string | undefined): Promise<void> {
  await connection.call((redis) => redis.xread('COUNT', 1, 'BLOCK', BLOCK_MS, 'STREAMS', feed.key, since ?? '0'));
}
