import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import type { LimitFunction } from 'p-limit';
import { toFailure } from '../../model/build-result.ts';
import { hasReason } from '../../model/errors.ts';
import { groupBy } from '../../model/group-by.ts';
import type { Limits } from '../../model/limits.ts';
import type { Failure } from '../../model/result.ts';
import {
  findRejectingFilter,
  isOtherCoreVersion,
  type LookupSelector,
  listLookupSelectors,
} from '../../model/selection.ts';
import type { ListPage, Source } from '../../model/source.ts';
import { hasWildcard } from '../../model/type-match.ts';
import { MB } from '../../sandbox/protocol.ts';
import { buildQuery, type ListNeed, type ListRead, toListKey, toListNeed } from '../lists.ts';
import { openPageItems } from '../page-items.ts';
import type { EngineCall } from '../sandbox-call.ts';
import { failSelection, type LookupPart, type SelectionState, type SelectorScan } from '../selection-state.ts';
import { packJson } from './packed-json.ts';
import { PageFeed } from './page-feed.ts';
import { createEntryMaker, type LookupEntry, LookupTable } from './table.ts';

// Reads the lookups of some selections, before the scripts that use them run. All the lookups of one kind and namespace
// share one list. If selectors need that list too, its pages are handed on to them, so that it is still read only once.

/** On a cluster, the objects of a lookup are compressed once they are larger than this. */
const MAX_UNPACKED_BYTES = 4 * MB;

/** The objects of one lookup selector, which every selection that has the same selector shares. */
interface LookupContent {
  selector: LookupSelector;
  users: Set<SelectionState>;
  entries: LookupEntry[];
  bytes: number;
  warnings: Set<string>;
  failure?: Failure;
  table?: LookupTable;
  /** It is absent if the kind is optional, and the cluster does not serve it. */
  list?: ListRead;
}

const toContentKey = (selector: LookupSelector): string => JSON.stringify(selector);

function createTooLargeFailure({ lookupMb }: Limits): Failure {
  const advice = 'narrow them, set metadataOnly: true where that is enough, or raise --lookup-mb';
  return {
    reason: 'LimitExceeded',
    message: `the objects of the lookups are more than ${lookupMb} MB of JSON: ${advice}`,
  };
}

export function checkLookupSize(parts: readonly LookupPart[], limits: Limits): Failure | undefined {
  const bytes = [...new Set(parts.map(({ table }) => table))].reduce((sum, table) => sum + table.bytes, 0);
  return bytes > limits.lookupMb * MB ? createTooLargeFailure(limits) : undefined;
}

function addObjects(contents: readonly LookupContent[], page: ListPage): void {
  const items = openPageItems(page);
  for (let at = 0; at < items.length; at++) {
    const object = items.read(at);
    const makeEntry = createEntryMaker(object, { source: page.sources?.[at], namespaced: page.namespaced });
    for (const content of contents) {
      const { selector } = content;
      if (isOtherCoreVersion(selector, page.apiVersion) || findRejectingFilter(selector, object)) continue;
      const entry = makeEntry(selector);
      content.entries.push(entry);
      content.bytes += entry.json.length;
    }
  }
}

function addPage(contents: readonly LookupContent[], page: ListPage, limits: Limits): void {
  if (page.restarted) for (const content of contents) Object.assign(content, { entries: [], bytes: 0 });
  const earlierCounts = contents.map(({ entries }) => entries.length);
  addObjects(contents, page);
  for (const [index, content] of contents.entries()) {
    const { selector } = content;
    for (const warning of page.warnings ?? []) content.warnings.add(warning);
    // Files are in memory anyway, and are not in the order in which scripts read them.
    if (content.bytes > MAX_UNPACKED_BYTES && !page.sources) packJson(content.entries.slice(earlierCounts[index]));
    if (content.bytes > limits.lookupMb * MB)
      Object.assign(content, { failure: createTooLargeFailure(limits), entries: [] });
    if (page.clusterScoped) {
      const message = `${page.kind} is cluster-scoped, so none is in the namespace ${selector.namespace}: take the namespace out of the lookup`;
      content.failure = { reason: 'Invalid', message };
    }
  }
}

function toLookupNeed({ selector }: LookupContent): ListNeed {
  return { selector, metadataOnly: Boolean(selector.metadataOnly), checkNamespace: selector.namespace !== undefined };
}

const isWanted = ({ failure, users }: LookupContent): boolean =>
  !failure && [...users].some((selection) => !selection.failure && !selection.abandoned?.aborted);

/** Starts to read the lookups of some selections as soon as it is created. */
export class LookupReader {
  readonly #source: Source;
  readonly #call: EngineCall;
  readonly #contents = new Map<string, LookupContent>();
  readonly #reads = new Map<string, Promise<void>>();
  readonly #feeds = new Map<string, PageFeed>();
  readonly #filled = new Map<SelectionState, Promise<void>>();

  constructor(selections: readonly SelectionState[], source: Source, call: EngineCall, limit: LimitFunction) {
    this.#source = source;
    this.#call = call;
    const users = selections.filter(({ spec }) => spec.lookups);
    if (users.length === 0) return;
    for (const selection of users) {
      for (const selector of listLookupSelectors(selection.spec)) {
        const blank = {
          selector,
          users: new Set<SelectionState>(),
          entries: [],
          bytes: 0,
          warnings: new Set<string>(),
        };
        const content = this.#contents.get(toContentKey(selector)) ?? blank;
        content.users.add(selection);
        this.#contents.set(toContentKey(selector), content);
      }
    }
    const scansByKey = groupBy(
      selections.flatMap(({ scans }) => scans),
      ({ selector }) => toListKey(selector),
    );
    const kept = { bytes: 0 };
    for (const [key, contents] of groupBy(this.#contents.values(), ({ selector }) => toListKey(selector))) {
      const scans = scansByKey.get(key) ?? [];
      const list: ListRead = { key, query: buildQuery([...contents.map(toLookupNeed), ...scans.map(toListNeed)]) };
      if (scans.length > 0) this.#feeds.set(key, new PageFeed(list, kept));
      this.#reads.set(
        key,
        limit(() => this.#readList(list, contents)),
      );
    }
    for (const selection of users) this.#filled.set(selection, this.#fill(selection));
  }

  /**
   * Resolves when these scans of one list can begin, because their selections have their lookups or have failed. It gives
   * the feed of the list's pages if a lookup reads them. Returns undefined if there is nothing to wait for.
   */
  prepare(key: string, scans: readonly SelectorScan[]): Promise<PageFeed | undefined> | undefined {
    const feed = this.#feeds.get(key);
    const filled = scans.flatMap(({ selection }) => this.#filled.get(selection) ?? []);
    if (!feed && filled.length === 0) return undefined;
    return Promise.all(filled).then(() => (feed?.isBroken ? undefined : feed));
  }

  /** Resolves when the selection has its lookups, or has failed. */
  async waitFor(selection: SelectionState): Promise<void> {
    await this.#filled.get(selection);
  }

  async #readList(list: ListRead, contents: LookupContent[]): Promise<void> {
    const feed = this.#feeds.get(list.key);
    // Only files have `audit`. On a cluster, `customResourcesInFiles` is empty.
    if (hasWildcard(list.query) && !this.#source.audit) {
      for (const content of contents) content.table = LookupTable.fromEntries([]);
      return feed?.break();
    }
    try {
      if (!contents.some(isWanted)) return feed?.break();
      for await (const page of this.#source.list(list.query, this.#call.signal)) {
        list.resourceVersion = page.resourceVersion;
        await feed?.write(page);
        // Parsing a page blocks this process, so the sandbox is first given the chance to get it.
        await yieldToEventLoop();
        addPage(contents.filter(isWanted), page, this.#call.limits);
        if (!contents.some(isWanted) && (!feed || feed.isBroken)) return;
      }
    } catch (error) {
      for (const content of contents) {
        if (content.selector.optional && hasReason(error, 'KindNotServed')) content.table = LookupTable.fromEntries([]);
        else content.failure ??= toFailure(error);
      }
      return feed?.break();
    }
    feed?.complete();
    for (const content of contents.filter(isWanted)) {
      Object.assign(content, { list, table: LookupTable.fromEntries(content.entries) });
    }
  }

  /** Gives a selection its lookups. The first of them that could not be read fails it. */
  async #fill(selection: SelectionState): Promise<void> {
    for (const [name, selectors] of Object.entries(selection.spec.lookups ?? {})) {
      for (const selector of selectors) {
        await this.#reads.get(toListKey(selector));
        const { failure, table, list, warnings } = this.#contents.get(toContentKey(selector)) as LookupContent;
        if (failure) return failSelection(selection, { ...failure, message: `the lookup ${name}: ${failure.message}` });
        // A list is given up only when all its users have failed or been abandoned.
        if (!table) return;
        for (const warning of warnings) selection.warnings.add(warning);
        selection.lookups.push({ name, selector, list, table });
      }
    }
    const tooLarge = checkLookupSize(selection.lookups, this.#call.limits);
    if (tooLarge) failSelection(selection, tooLarge);
  }
}
