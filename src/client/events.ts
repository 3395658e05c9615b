import { forwardAbort } from '../async/cancellation.ts';
import type { ChangeEvent } from '../model/change-events.ts';
import type { Connection } from '../store/connection.ts';
import { awaitEvent, readEvents } from '../store/feed.ts';
import type { FleetConnection } from './connection.ts';

export interface EventOptions {
  /** The cursor of the last event that you handled. Without it, the feed starts at its oldest event. */
  since?: string;
  /** Whether to wait for new events. The default is true. */
  follow?: boolean;
  /** Ends the iteration, as closing the client does. */
  signal?: AbortSignal;
}

/** Gives the events of the change feed in order, and then waits for new ones on a second connection. */
export async function* events(
  fleet: FleetConnection,
  { since, follow = true, signal }: EventOptions,
): AsyncGenerator<ChangeEvent> {
  fleet.connection.closed.throwIfAborted();
  const endings = [fleet.connection.closed, ...(signal ? [signal] : [])];
  const hasEnded = (): boolean => endings.some(({ aborted }) => aborted);
  let blocking: Connection | undefined;
  const hangUp = (): void => blocking?.close();
  const stopForwarding = endings.map((ending) => forwardAbort(ending, hangUp));
  try {
    for (let cursor = since; !hasEnded(); ) {
      const before = cursor;
      for (const event of await readEvents(fleet.db, cursor)) {
        if (hasEnded()) return;
        cursor = event.cursor;
        yield event;
      }
      if (cursor !== before) continue;
      if (!follow || hasEnded()) return;
      blocking ??= fleet.connection.duplicate();
      await awaitEvent(blocking, fleet.db.layout, cursor);
    }
  } catch (error) {
    if (!hasEnded()) throw error;
  } finally {
    for (const stop of stopForwarding) stop();
    hangUp();
  }
}
