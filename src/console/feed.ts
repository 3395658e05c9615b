import { useEffect, useRef, useState } from 'preact/hooks';
import { type Answer, type Failure, formatApiUrl, LOST, type Parameters, send } from './api.ts';
import { POLL_MS } from './polling.ts';

// Follows the change feed. After a pause or a failure it goes on from the last event, and says so if it cannot.

export type FeedEvent = Answer<'events'>;

export interface Feed {
  /** The newest comes first. */
  events: FeedEvent[];
  isLive: boolean;
  /** The feed did not reach back far enough, so events may be missing. */
  hasSkipped?: boolean;
  failure?: Failure;
}

export const MAX_EVENTS = 200;

/** A burst of events is drawn once in this time. */
const BATCH_MS = 200;

function useIsVisible(): boolean {
  const [isVisible, setIsVisible] = useState(!document.hidden);
  useEffect(() => {
    const update = (): void => setIsVisible(!document.hidden);
    document.addEventListener('visibilitychange', update);
    return () => document.removeEventListener('visibilitychange', update);
  }, []);
  return isVisible;
}

/** The parameters must not change while the component lives. A hidden tab gives its connection back to the browser. */
export function useFeed(parameters: Parameters<'events'>, isPaused: boolean): Feed {
  const [feed, setFeed] = useState<Feed>({ events: [], isLive: false });
  const place = useRef<{ since?: string; nowAt?: number }>({ since: parameters.since });
  const isFollowing = useIsVisible() && !isPaused;

  useEffect(() => {
    if (!isFollowing) return undefined;
    const stopped = new AbortController();
    const update = (changes: Partial<Feed>): void => setFeed((before) => ({ ...before, ...changes }));
    let source: EventSource | undefined;
    let retry: ReturnType<typeof setTimeout> | undefined;
    let batch: FeedEvent[] = [];

    function flush(): void {
      const newest = batch.reverse();
      batch = [];
      setFeed((before) => ({ ...before, events: [...newest, ...before.events].slice(0, MAX_EVENTS) }));
    }

    function fail(failure: Failure | undefined): void {
      source?.close();
      if (stopped.signal.aborted) return;
      if (failure?.reason === 'CursorExpired') {
        const wasNow = place.current.since === 'now' && place.current.nowAt === undefined;
        place.current = { since: 'now' };
        update({ isLive: false, hasSkipped: true });
        retry = setTimeout(connect, wasNow ? POLL_MS : 0);
        return;
      }
      update({ isLive: false, failure });
      retry = setTimeout(connect, POLL_MS);
    }

    function connect(): void {
      // Until an event gives a cursor, asking for `now` again would skip what happened since it was first asked for.
      const { since, nowAt } = place.current;
      const missed = nowAt === undefined ? since : `${Math.max(1, Math.ceil((Date.now() - nowAt) / 1000))}s`;
      const url = formatApiUrl('events', { ...parameters, since: missed, objects: '10' });
      const askedAt = Date.now();
      source = new EventSource(url);
      source.onopen = () => {
        if (since === 'now') place.current.nowAt ??= askedAt;
        update({ isLive: true, failure: undefined });
      };
      source.onmessage = ({ data }) => {
        const event: FeedEvent = JSON.parse(data);
        place.current = { since: event.cursor };
        if (batch.push(event) === 1) setTimeout(flush, BATCH_MS);
      };
      source.addEventListener('failure', ({ data }) => fail({ ...LOST, status: 503, ...JSON.parse(data) }));
      source.onerror = async () => {
        source?.close();
        update({ isLive: false });
        // EventSource does not tell why it was refused, and fetch does.
        fail((await send(url, { signal: stopped.signal }, async ({ body }) => body?.cancel())).failure);
      };
    }

    connect();
    return () => {
      stopped.abort();
      clearTimeout(retry);
      source?.close();
      update({ isLive: false });
    };
  }, [isFollowing]);

  return feed;
}
