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
import { buildQuery, type ListRead, toListKey, toListNeed } from '../lists.ts';
import { parsePageItems } from '../page-items.ts';
import type { EngineCall } from '../sandbox-call.ts';
import { failSelection, type LookupPart, type SelectionState, type SelectorScan } from '../selection-state.ts';
import { type LookupEntry, LookupTable, toLookupEntry } from './table.ts';

// Reads the lookups of some selections, before the scripts that use them run. All the lookups of one kind and namespace
// share one list. If selectors need that list too, its pages are kept for them, so that it is still read only once.

/** The pages that one call keeps for its selectors may take this much memory. A longer list is read a second time. */
const MAX_KEPT_BYTES = 64 * MB;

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

/** A list that has been read to its end, and can be read again from memory. */
export interface KeptList {
  list: ListRead;
  pages: ListPage[];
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

function addPage(contents: readonly LookupContent[], page: ListPage, limits: Limits): void {
  const objects = parsePageItems(page);
  for (const content of contents) {
    const { selector } = content;
    if (page.restarted) Object.assign(content, { entries: [], bytes: 0 });
    for (const warning of page.warnings ?? []) content.warnings.add(warning);
    for (const [index, object] of objects.entries()) {
      if (isOtherCoreVersion(selector, page.apiVersion) || findRejectingFilter(selector, object)) continue;
      const entry = toLookupEntry(object, selector, { source: page.sources?.[index], namespaced: page.namespaced });
      content.entries.push(entry);
      content.bytes += entry.json.length;
    }
    if (content.bytes > limits.lookupMb * MB)
      Object.assign(content, { failure: createTooLargeFailure(limits), entries: [] });
    if (page.clusterScoped) {
      const message = `${page.kind} is cluster-scoped, so none is in the namespace ${selector.namespace}: take the namespace out of the lookup`;
      content.failure = { reason: 'Invalid', message };
    }
  }
}

const isWanted = ({ failure, users }: LookupContent): boolean =>
  !failure && [...users].some((selection) => !selection.failure && !selection.abandoned?.aborted);

/** Starts to read the lookups of some selections as soon as it is created. */
export class LookupReader {
  readonly #source: Source;
  readonly #call: EngineCall;
  readonly #contents = new Map<string, LookupContent>();
  readonly #reads = new Map<string, Promise<KeptList | undefined>>();
  readonly #filled = new Map<SelectionState, Promise<void>>();
  #keptBytes = 0;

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
    for (const [key, contents] of groupBy(this.#contents.values(), ({ selector }) => toListKey(selector))) {
      this.#reads.set(
        key,
        limit(() => this.#readList(key, contents, scansByKey.get(key) ?? [])),
      );
    }
    for (const selection of users) this.#filled.set(selection, this.#fill(selection));
  }

  /**
   * Resolves when these scans of one list can begin, because their selections have their lookups or have failed. It gives
   * the list's pages if a lookup has read them. Returns undefined if there is nothing to wait for.
   */
  prepare(key: string, scans: readonly SelectorScan[]): Promise<KeptList | undefined> | undefined {
    const read = this.#reads.get(key);
    const filled = scans.flatMap(({ selection }) => this.#filled.get(selection) ?? []);
    return read || filled.length > 0 ? Promise.all(filled).then(() => read) : undefined;
  }

  /** Resolves when the selection has its lookups, or has failed. */
  async waitFor(selection: SelectionState): Promise<void> {
    await this.#filled.get(selection);
  }

  async #readList(key: string, contents: LookupContent[], scans: SelectorScan[]): Promise<KeptList | undefined> {
    const needs = contents.map(({ selector }) => ({
      selector,
      metadataOnly: Boolean(selector.metadataOnly),
      checkNamespace: selector.namespace !== undefined,
    }));
    const list: ListRead = { key, query: buildQuery([...needs, ...scans.map(toListNeed)]) };
    // Only files have `audit`. On a cluster, `customResourcesInFiles` is empty.
    if (hasWildcard(list.query) && !this.#source.audit) {
      for (const content of contents) content.table = LookupTable.fromEntries([]);
      return undefined;
    }
    let pages: ListPage[] | undefined = scans.length > 0 ? [] : undefined;
    try {
      if (!contents.some(isWanted)) return undefined;
      for await (const page of this.#source.list(list.query, this.#call.signal)) {
        list.resourceVersion = page.resourceVersion;
        addPage(contents.filter(isWanted), page, this.#call.limits);
        pages = pages && this.#keep(pages, page);
        // Parsing a page blocks this process, and the pages of files come without a pause.
        await yieldToEventLoop();
        if (!contents.some(isWanted)) return undefined;
      }
    } catch (error) {
      for (const content of contents) {
        if (content.selector.optional && hasReason(error, 'KindNotServed')) content.table = LookupTable.fromEntries([]);
        else content.failure ??= toFailure(error);
      }
      return undefined;
    }
    for (const content of contents.filter(isWanted)) {
      Object.assign(content, { list, table: LookupTable.fromEntries(content.entries) });
    }
    return pages && { list, pages };
  }

  /** Returns the pages with one more, or undefined if they no longer fit. */
  #keep(pages: ListPage[], page: ListPage): ListPage[] | undefined {
    this.#keptBytes += page.json.byteLength;
    pages.push(page);
    if (this.#keptBytes <= MAX_KEPT_BYTES) return pages;
    for (const { json } of pages) this.#keptBytes -= json.byteLength;
    return undefined;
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
