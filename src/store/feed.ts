import type { Change, ChangeEvent } from '../model/change.ts';
import { MoonsieveError } from '../model/errors.ts';
import type { Connection } from './connection.ts';
import type { Command, Database } from './database.ts';
import type { Keys } from './keys.ts';
import { decode, encode } from './records.ts';

const PAGE = 200;
const BLOCK_MS = 2000;

type Entry = [id: string, fields: [name: string, text: string]];

export function appendEvent(keys: Keys, change: Change): Command {
  return ['XADD', keys.feed, '*', 'event', encode(change)];
}

/** Keeps the newest `count` events. */
export async function trimFeed(db: Database, count: number): Promise<void> {
  await db.commit([{ guards: [], writes: [['XTRIM', db.keys.feed, 'MAXLEN', String(count)]] }]);
}

/**
 * The next events after `since`, or the oldest ones. A cursor is good for as long as its own event is kept: that one
 * test notices both trimming and a Redis that lost its data.
 */
export async function readEvents(db: Database, since: string | undefined): Promise<ChangeEvent[]> {
  if (since !== undefined && !/^\d{1,16}-\d{1,16}$/.test(since)) {
    throw new MoonsieveError('Invalid', `${JSON.stringify(since)} is not a cursor: use the cursor of an event`);
  }
  const [entries] = await db.read<[Entry[]]>(['XRANGE', db.keys.feed, since ?? '-', '+', 'COUNT', String(PAGE)]);
  if (since !== undefined && entries.shift()?.[0] !== since) {
    throw new MoonsieveError(
      'CursorExpired',
      `cursor ${since} is too old, or is from another Redis, so events may be missing: read the status again, then the feed without a cursor`,
    );
  }
  return entries.map(([cursor, [, text]]) => ({
    cursor,
    ...decode<Change>(text),
    time: new Date(Number.parseInt(cursor, 10)).toISOString(),
  }));
}

/** Returns when there is an event after `since`, or after a short while. It blocks `connection` meanwhile. */
export async function awaitEvent(connection: Connection, keys: Keys, since: string | undefined): Promise<void> {
  await connection.call((redis) => redis.xread('COUNT', 1, 'BLOCK', BLOCK_MS, 'STREAMS', keys.feed, since ?? '0'));
}
