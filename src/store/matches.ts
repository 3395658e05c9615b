import { diffMatches, type MatchChanges } from '../model/change-events.ts';
import { describeError } from '../model/errors.ts';
import { type MatchPage, splitIntoPages } from '../model/match-pages.ts';
import { objectKey, sortByObject } from '../model/object.ts';
import type { Match } from '../model/result.ts';
import { type Command, combineQueries, mapQuery, type Query, type RedisOrderedMap } from './commands.ts';
import type { Layout, TargetId } from './layout.ts';

// A target's matches are stored as compressed pages, in the order of their objects. A reader can start at any object,
// and a writer replaces only the pages that have changed.

/** The matches of one target, and how Redis holds them. */
export interface StoredMatches {
  /** They are sorted by object. */
  matches: Match[];
  /** There are none if the matches are still stored in format 1. */
  pages: readonly MatchPage[];
  /** It says why the matches cannot be read. They then count as none, and the next write replaces them all. */
  damage?: string;
}

export const NO_STORED_MATCHES: StoredMatches = { matches: [], pages: [] };

/** Redis sorts by bytes and JavaScript by UTF-16 code units. The two agree on this spelling of an `objectKey`. */
function toSortableName(key: string): string {
  return Buffer.from(key, 'utf16le').swap16().toString('hex');
}

const namePage = (page: MatchPage): string => toSortableName(objectKey(page.at(-1) as Match));

/**
 * Reads the matches whose `objectKey` sorts after `after`, from at most `maxPages` pages. Matches of format 1 have no
 * pages, and are all read at once.
 */
export function queryMatches(layout: Layout, id: TargetId, after = '', maxPages?: number): Query<StoredMatches> {
  const query = combineQueries(
    layout.matchPages(id).listAfter(toSortableName(after), maxPages),
    layout.format1Matches(id).getAll(),
  );
  const stored = mapQuery(query, ([pages, unpaged]) => {
    const matches = unpaged.size > 0 ? sortByObject(unpaged.values()) : pages.flat();
    return { matches: after ? matches.filter((match) => objectKey(match) > after) : matches, pages };
  });
  return catchDamage(stored);
}

/**
 * Works like `queryMatches`, but leaves the pages compressed, which makes them many times smaller. Each function returns the
 * matches of one page, or throws if it is damaged.
 */
export function queryCompressedMatches(
  layout: Layout,
  id: TargetId,
  after: string,
  maxPages: number,
): Query<(() => readonly Match[])[]> {
  const paged = layout.matchPages(id).listAfter(toSortableName(after), maxPages);
  const unpaged = layout.format1Matches(id).getAll();
  const keepLater = (matches: readonly Match[]): readonly Match[] =>
    after ? matches.filter((match) => objectKey(match) > after) : matches;
  return {
    commands: [...paged.commands, ...unpaged.commands],
    parse(replies) {
      const [pages, fields] = replies as [string[], string[]];
      if (fields.length > 0) return [() => keepLater(sortByObject(unpaged.parse([fields]).values()))];
      return pages.map((page) => () => keepLater(paged.parse([[page]])[0] ?? []));
    },
  };
}

/** Reads all the objects that Exceptions took out of a target's matches. */
export function queryExcepted(layout: Layout, id: TargetId): Query<StoredMatches> {
  return catchDamage(mapQuery(layout.exceptedPages(id).listAfter(''), (pages) => ({ matches: pages.flat(), pages })));
}

function catchDamage(stored: Query<StoredMatches>): Query<StoredMatches> {
  return {
    commands: stored.commands,
    parse(replies) {
      try {
        return stored.parse(replies);
      } catch (error) {
        return { ...NO_STORED_MATCHES, damage: `Its matches are damaged (${describeError(error)})` };
      }
    },
  };
}

/** How the matches of a target are replaced. */
export interface MatchReplacement {
  writes: Command[];
  after: StoredMatches;
  changes: MatchChanges;
}

function replacePages(
  storedPages: RedisOrderedMap<MatchPage>,
  before: StoredMatches,
  matches: Match[],
): MatchReplacement {
  const pages = splitIntoPages(matches);
  // A watch keeps the very same pages from one change to the next, which spares comparing their content.
  const [pagesBefore, pagesAfter] = [new Set(before.pages), new Set(pages)];
  const outdated = new Map(before.pages.filter((page) => !pagesAfter.has(page)).map((page) => [namePage(page), page]));
  const added: MatchPage[] = [];
  for (const page of pages.filter((it) => !pagesBefore.has(it))) {
    const stored = outdated.get(namePage(page));
    if (stored && JSON.stringify(stored) === JSON.stringify(page)) outdated.delete(namePage(page));
    else added.push(page);
  }
  return {
    writes: [
      ...(before.damage ? [storedPages.clear()] : []),
      ...Array.from(outdated.keys(), (name) => storedPages.remove(name)),
      ...added.map((page) => storedPages.add(namePage(page), page)),
    ],
    after: { matches, pages },
    changes: diffMatches([...outdated.values()].flat(), added.flat()),
  };
}

/** Plans the writes that replace a target's matches. `matches` must be sorted by object. */
export function replaceMatches(
  layout: Layout,
  id: TargetId,
  before: StoredMatches,
  matches: Match[],
): MatchReplacement {
  const replaced = replacePages(layout.matchPages(id), before, matches);
  const isFormat1 = before.pages.length === 0 && before.matches.length > 0;
  if (!isFormat1 && !before.damage) return replaced;
  const writes = [layout.format1Matches(id).clear(), layout.matchPages(id).clear(), ...replaced.writes];
  return { ...replaced, writes, changes: diffMatches(before.matches, matches) };
}

/** Plans the writes that replace a target's excepted objects, which must be sorted too. */
export function replaceExcepted(
  layout: Layout,
  id: TargetId,
  before: StoredMatches,
  excepted: Match[] = [],
): MatchReplacement {
  return replacePages(layout.exceptedPages(id), before, excepted);
}
