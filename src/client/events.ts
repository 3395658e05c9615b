import { z } from 'zod';
import { forwardAbort } from '../async/cancellation.ts';
import type { ChangeEvent } from '../model/change-events.ts';
import { matchesDefinitionName } from '../model/definition.ts';
import { MoonsieveError } from '../model/errors.ts';
import { durationSchema } from '../model/field-schemas.ts';
import type { FeedPosition } from '../model/receivers.ts';
import type { Connection } from '../store/connection.ts';
import type { Database } from '../store/database.ts';
import { awaitEvent, findPosition, readEvents } from '../store/feed.ts';
import { readTime } from '../store/inspection.ts';
import { isOutage } from '../store/redis-errors.ts';
import type { FleetConnection } from './connection.ts';
import { outlastOutage } from './outages.ts';

export interface EventOptions {
  /**
   * The cursor of the last event that you handled, a time in RFC 3339, `now`, or a duration such as `15m`. The last two
   * count from the call of `events`, by Redis' clock. Without it, the feed starts at its oldest event.
   */
  since?: string;
  /** Gives only the events of the definitions with this name, or with any of these. In a name, `*` stands for any text. */
  name?: string | readonly string[];
  /** Whether to wait for new events. The default is true. */
  follow?: boolean;
  /** Ends the iteration, as closing the client does. */
  signal?: AbortSignal;
}

/** Returns what Redis' clock showed `ms` before this call. The time that it takes to connect does not count. */
async function findTimeAgo(db: Database, ms: number): Promise<number> {
  const called = performance.now();
  await readTime(db);
  const asked = performance.now();
  return Math.floor((await readTime(db)) - (asked - called) - ms);
}

async function findStart(db: Database, since: string | undefined): Promise<FeedPosition> {
  if (since === undefined || /^\d{1,16}-\d{1,16}$/.test(since)) return { cursor: since };
  if (since === 'now') return findPosition(db);
  if (z.iso.datetime({ offset: true }).safeParse(since).success)
    return findPosition(db, Math.max(Date.parse(since), 1));
  const duration = durationSchema.safeParse(since);
  if (duration.success) return findPosition(db, await findTimeAgo(db, duration.data));
  const choices =
    'use the cursor of an event, now, a time in RFC 3339, or a duration in h, m or s of at most 576h, such as 90s or 1h30m';
  throw new MoonsieveError('Invalid', `${JSON.stringify(since)} is not a cursor: ${choices}`);
}

/** Gives the events of the change feed in order, and then waits for new ones on a second connection. */
async function* iterateEvents(
  fleet: FleetConnection,
  start: Promise<FeedPosition>,
  { name, follow = true, signal }: EventOptions,
): AsyncGenerator<ChangeEvent> {
  fleet.connection.closed.throwIfAborted();
  const endings = [fleet.connection.closed, ...(signal ? [signal] : [])];
  const hasEnded = (): boolean => endings.some(({ aborted }) => aborted);
  let blocking: Connection | undefined;
  const hangUp = (): void => blocking?.close();
  const stopForwarding = endings.map((ending) => forwardAbort(ending, hangUp));
  // A follower that has reached Redis once waits out a failover.
  let hasRead = false;
  const shouldGiveUp = (): boolean => !follow || !hasRead || hasEnded();
  try {
    for (let position = await start; !hasEnded(); ) {
      const before = position;
      const page = await outlastOutage(() => readEvents(fleet.db, position), shouldGiveUp);
      hasRead = true;
      for (const event of page) {
        if (hasEnded()) return;
        position = { cursor: event.cursor };
        if (name === undefined || [name].flat().some((pattern) => matchesDefinitionName(pattern, event))) yield event;
      }
      if (position !== before) continue;
      if (!follow || hasEnded()) return;
      blocking ??= fleet.connection.duplicate();
      await awaitEvent(blocking, fleet.db.layout, position.cursor).catch((error) => {
        // The next read finds out whether Redis is really away.
        if (!isOutage(error)) throw error;
      });
    }
  } catch (error) {
    if (!hasEnded()) throw error;
  } finally {
    for (const stop of stopForwarding) stop();
    hangUp();
  }
}

/** The start is looked up at once, so that nothing is lost between this call and the beginning of the iteration. */
export function events(fleet: FleetConnection, options: EventOptions): AsyncIterable<ChangeEvent> {
  const start = findStart(fleet.db, options.since);
  // The iteration reports a failure, but it may never begin.
  start.catch(() => {});
  return iterateEvents(fleet, start, options);
}
