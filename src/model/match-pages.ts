import { crc32 } from 'node:zlib';
import { objectKey } from './object.ts';
import type { Match } from './result.ts';

// A watch changes one match among thousands. So that this costs little, matches are hashed and stored in pages, and the
// work that was done for a page is reused for as long as the page stays the same.

/** Some neighbouring matches of a sorted list. It is never empty. */
export type MatchPage = readonly Match[];

const AVERAGE_PAGE_CHARACTERS = 16_384;
/** The JSON of a match is about this long without its message and its object. */
const USUAL_MATCH_CHARACTERS = 200;

/**
 * A match ends a page by a chance that grows with its size, and that its object's name decides. So a page boundary does
 * not depend on the matches before it, and adding one match moves no other to another page.
 */
function endsPage(match: Match): boolean {
  const { message = '', resource } = match;
  const characters = USUAL_MATCH_CHARACTERS + message.length + (resource ? JSON.stringify(resource).length : 0);
  return crc32(objectKey(match)) / 2 ** 32 < characters / AVERAGE_PAGE_CHARACTERS;
}

const pagesByFirstMatch = new WeakMap<Match, { page: MatchPage; isFull: boolean }>();

function findKnownPage(matches: readonly Match[], start: number): MatchPage | undefined {
  const known = pagesByFirstMatch.get(matches[start] as Match);
  if (!known) return undefined;
  for (let index = 0; index < known.page.length; index++) {
    if (known.page[index] !== matches[start + index]) return undefined;
  }
  return known.isFull || start + known.page.length === matches.length ? known.page : undefined;
}

function buildPage(matches: readonly Match[], start: number): MatchPage {
  const page: Match[] = [];
  let isFull = false;
  while (!isFull && start + page.length < matches.length) {
    const match = matches[start + page.length] as Match;
    pagesByFirstMatch.delete(match);
    page.push(match);
    isFull = endsPage(match);
  }
  pagesByFirstMatch.set(page[0] as Match, { page, isFull });
  return page;
}

/**
 * Divides a sorted list of matches into pages. Where the list has the very same Match objects as an earlier one, it gets
 * the very same page objects, so a Match must never be changed in place.
 */
export function splitIntoPages(matches: readonly Match[]): MatchPage[] {
  const pages: MatchPage[] = [];
  for (let start = 0; start < matches.length; ) {
    const page = findKnownPage(matches, start) ?? buildPage(matches, start);
    pages.push(page);
    start += page.length;
  }
  return pages;
}
