import { createHash } from 'node:crypto';
import { hasReason, MoonsieveError } from '../model/errors.ts';
import type { CollectionRequester } from './collection.ts';

// This file bounds a paged list. It sizes the pages so that each fits in memory, and ends a list that would never end.

const MAX_PAGE_SIZE = 500;
const MAX_PAGE_MB = 32;
/** Pages are sized for half of the limit, so that larger objects further on seldom cost a second request. */
const TARGET_PAGE_BYTES = (MAX_PAGE_MB / 2) * 1024 * 1024;
/** The most by which the page size changes in one step. Two steps down reach objects of the largest size that etcd takes. */
const RESIZE_FACTOR = 8;

/** In full pages, this is five million objects. */
const MAX_PAGES = 10_000;
/** A server that filters after it has paged may send empty pages, but not for ever. */
const MAX_EMPTY_PAGES_IN_A_ROW = 500;

export type PageReply = Awaited<ReturnType<CollectionRequester>>;

/**
 * Returns a function that fetches the page at a continue token, or the first page. It gives up on a page that is too
 * large and asks for fewer objects, and asks for more again once they are smaller.
 */
export function createPager(
  requestCollection: CollectionRequester,
  signal: AbortSignal,
): (token?: string) => Promise<PageReply> {
  let limit = MAX_PAGE_SIZE;
  function scaleLimit(factor: number): void {
    limit = Math.max(1, Math.min(Math.floor(limit * factor), MAX_PAGE_SIZE));
  }

  return async (token) => {
    for (;;) {
      // A server that ignores `limit` ends up here too, and may then send as much as any other answer may hold.
      const isSmallest = limit === 1;
      const parameters = { limit: `${limit}`, ...(token && { continue: token }) };
      try {
        const reply = await requestCollection(parameters, signal, isSmallest ? undefined : MAX_PAGE_MB);
        if (reply.status === 200) scaleLimit(Math.min(TARGET_PAGE_BYTES / reply.body.length, RESIZE_FACTOR));
        return reply;
      } catch (error) {
        if (isSmallest || !hasReason(error, 'LimitExceeded')) throw error;
        scaleLimit(1 / RESIZE_FACTOR);
      }
    }
  };
}

const digest = (data: string | Buffer): string => createHash('sha256').update(data).digest('base64');

/**
 * Returns a function to call with each page that has a continue token. It throws once the list is seen to make no
 * progress. A list that starts again needs a new one.
 */
export function createProgressCheck(): (page: PageReply, token: string) => void {
  const [seenTokens, seenItems] = [new Set<string>(), new Set<string>()];
  let emptyInARow = 0;

  return ({ body, action }, token) => {
    function fail(symptom: string): never {
      const advice = 'check the server of that API, and any proxy in front of it';
      throw new MoonsieveError('Unavailable', `the request to ${action} never ends, since ${symptom}: ${advice}`);
    }

    const tokenDigest = digest(token);
    if (seenTokens.has(tokenDigest)) fail('the server repeats a continue token');
    seenTokens.add(tokenDigest);
    if (seenTokens.size >= MAX_PAGES) {
      const message = `the request to ${action} has not ended after ${MAX_PAGES} pages: select by namespace or label`;
      throw new MoonsieveError('LimitExceeded', message);
    }

    // The items are the only array in the envelope.
    const start = body.indexOf('[');
    const items = body.subarray(start, start < 0 ? start : body.lastIndexOf(']'));
    if (!items.includes('{')) {
      if (++emptyInARow >= MAX_EMPTY_PAGES_IN_A_ROW) fail('the server sends only empty pages with a continue token');
      return;
    }
    emptyInARow = 0;
    const itemsDigest = digest(items);
    if (seenItems.has(itemsDigest)) fail('the server repeats a page under a new continue token');
    seenItems.add(itemsDigest);
  };
}
