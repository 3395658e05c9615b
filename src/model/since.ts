import { type MatchPage, splitIntoPages } from './match-pages.ts';
import { findSortedIndex, objectKey } from './object.ts';
import type { Match, Result } from './result.ts';

// A worker gives each match its `since` just before it saves a result. The time comes from the result before, so it
// lasts for as long as that does.

/** A watch gives the very same pages from one change to the next, so only a page that has changed is dated again. */
const datedPages = new WeakMap<MatchPage, Match[]>();

/** Returns a function that finds objects in a sorted list. It must be asked for them in order, from `firstKey` on. */
function createFinder(sorted: readonly Match[], firstKey: string): (key: string) => Match | undefined {
  let at = findSortedIndex(sorted, firstKey);
  return (key) => {
    for (; at < sorted.length; at++) {
      const found = objectKey(sorted[at] as Match);
      if (found >= key) return found === key ? sorted[at] : undefined;
    }
    return undefined;
  };
}

function datePage(page: MatchPage, previous: Result | undefined, now: string): Match[] {
  const firstKey = objectKey(page[0] as Match);
  const findMatch = createFinder(previous?.matches ?? [], firstKey);
  const findExcepted = createFinder(previous?.excepted ?? [], firstKey);
  return page.map((match) => {
    const key = objectKey(match);
    const before = findMatch(key) ?? findExcepted(key);
    const isSameObject = before && (!before.uid || !match.uid || before.uid === match.uid);
    // A match that an earlier release stored has no time. All that is known is that it matched at that run.
    const since = isSameObject ? (before.since ?? previous?.lastSuccessTime) : undefined;
    return { ...match, since: since ?? now };
  });
}

function dateList(matches: readonly Match[], previous: Result | undefined, now: string): Match[] {
  // A watch comes here at every change, and overwriting a copy is faster than building a list.
  const all = matches.slice();
  let index = 0;
  for (const page of splitIntoPages(matches)) {
    const dated = datedPages.get(page) ?? datePage(page, previous, now);
    datedPages.set(page, dated);
    for (const match of dated) all[index++] = match;
  }
  return all;
}

/**
 * Returns the result with `since` on each of its matches and excepted objects. An object keeps the time that it has in
 * either list of `previous`, and a new or recreated one gets `now`, which is in epoch milliseconds.
 */
export function dateMatches(result: Result, previous: Result | undefined, now: number): Result {
  const { status, matches, excepted } = result;
  if (status !== 'Provisioned' || !matches) return result;
  const time = new Date(now).toISOString();
  return {
    ...result,
    matches: dateList(matches, previous, time),
    ...(excepted && { excepted: dateList(excepted, previous, time) }),
  };
}
