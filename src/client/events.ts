import type { ChangeEvent } from '../model/change.ts';
import type { Connection } from '../store/connection.ts';
import { awaitEvent, readEvents } from '../store/feed.ts';
import type { Link } from './link.ts';

export interface EventOptions {
  /** The cursor of the last event that you handled. Without it, all that is retained. */
  since?: string;
  /** Whether to wait for new events. The default is true. */
  follow?: boolean;
  /** Ends the iteration, as closing the client does. */
  signal?: AbortSignal;
}

export async function* events(link: Link, { since, follow = true, signal }: EventOptions): AsyncGenerator<ChangeEvent> {
  link.connection.closed.throwIfAborted();
  const endings = [link.connection.closed, ...(signal ? [signal] : [])];
  const ended = (): boolean => endings.some(({ aborted }) => aborted);
  let blocking: Connection | undefined;
  const hangUp = (): void => blocking?.close();
  for (const ending of endings) ending.addEventListener('abort', hangUp);
  try {
    for (let cursor = since; !ended(); ) {
      const batch = await readEvents(link.db, cursor);
      for (const event of batch) {
        if (ended()) return;
        cursor = event.cursor;
        yield event;
      }
      if (batch.length > 0) continue;
      if (!follow || ended()) return;
      blocking ??= link.connection.duplicate();
      await awaitEvent(blocking, link.db.keys, cursor);
    }
  } catch (error) {
    if (!ended()) throw error;
  } finally {
    for (const ending of endings) ending.removeEventListener('abort', hangUp);
    hangUp();
  }
}
