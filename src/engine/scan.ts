import { toFailure } from '../model/build-result.ts';
import { hasReason } from '../model/errors.ts';
import type { ListPage, Source } from '../model/source.ts';
import { describeType } from '../model/type-match.ts';
import { MB } from '../sandbox/protocol.ts';
import { judgePage } from './judge-page.ts';
import type { SharedList } from './lists.ts';
import { BrokenFeedError } from './lookups/page-feed.ts';
import type { EngineCall } from './sandbox-call.ts';
import { discardFindings, failScan, needsPage, type SelectorScan } from './selection-state.ts';

// Reads one list page by page, for every selector that shares it. The list is read as fast as its quickest selector
// judges it: a slow one falls behind, and when too many pages wait for it, it is given a list of its own.

/** While a scan has this many pages to judge, one more is fetched. */
const PAGES_IN_FLIGHT = 2;

/** The pages of one list that wait for slow scans may take this much memory. */
const MAX_BACKLOG_BYTES = 32 * MB;

export interface ListListener {
  /** The scan has all its findings, or has failed. */
  onScanned(scan: SelectorScan): void;
  /** Only slow scans are left, so another list may be read meanwhile. */
  onSlow(): void;
  /** These scans have fallen too far behind. They have forgotten their findings, and need a new list. */
  onLeftBehind(scans: SelectorScan[]): void;
}

const isSlow = ({ cost }: SelectorScan): boolean => cost?.isSlow === true;

/** Passes on to a selection what a page says about its list as a whole. */
function applyListNotices({ kind, clusterScoped, warnings = [] }: ListPage, scan: SelectorScan): void {
  const { selection, selector } = scan;
  for (const warning of warnings) selection.warnings.add(warning);
  if (!clusterScoped) return;
  if (selection.spec.namespaces && selection.spec.resourceSelectors[scan.selectorIndex]?.namespace === undefined) {
    selection.warnings.add(`${kind} is cluster-scoped, so namespaces lets none match`);
    return;
  }
  const message = `${kind} is cluster-scoped, so none is in the namespace ${selector.namespace}: take the namespace out of the selector`;
  // Sveltos and k8s-cleaner read this as an empty list, so their documents only get a warning.
  if (selection.spec.upstream) selection.warnings.add(message);
  else failScan(scan, 0, { reason: 'Invalid', message });
}

class ListReader {
  readonly #list: SharedList['list'];
  readonly #call: EngineCall;
  readonly #listener: ListListener;
  /** Maps each scan that has not ended to the number of pages that it has yet to judge. */
  readonly #open: Map<SelectorScan, number>;
  #pageNumber = 0;
  #backlogBytes = 0;
  #hasEnded = false;
  #wake?: () => void;

  constructor({ list, scans }: SharedList, call: EngineCall, listener: ListListener) {
    this.#list = list;
    this.#call = call;
    this.#listener = listener;
    this.#open = new Map(scans.map((scan) => [scan, 0]));
  }

  async read(source: Pick<Source, 'list'>): Promise<void> {
    try {
      if (this.#isNeeded()) await this.#readPages(source);
    } catch (error) {
      if (error instanceof BrokenFeedError) this.#leaveBehind([...this.#open.keys()]);
      else this.#failScans(error);
    }
    this.#hasEnded = true;
    for (const scan of this.#open.keys()) this.#closeIfEnded(scan);
    while (this.#open.size > 0) await this.#waitForProgress();
  }

  async #readPages(source: Pick<Source, 'list'>): Promise<void> {
    for await (const page of source.list(this.#list.query, this.#call.signal)) {
      if (page.restarted) this.#discard([...this.#open.keys()]);
      this.#list.resourceVersion = page.resourceVersion;
      for (const scan of this.#open.keys()) {
        scan.list = this.#list;
        applyListNotices(page, scan);
      }
      while (!this.#makeRoomForPage()) await this.#waitForProgress();
      this.#judge(page);
      if (!this.#isNeeded()) break;
    }
  }

  #isNeeded(): boolean {
    return !this.#call.signal.aborted && [...this.#open.keys()].some((scan) => needsPage(scan, this.#pageNumber));
  }

  /** Returns false if the next page must wait. It need not wait for slow scans while another scan is ready for it. */
  #makeRoomForPage(): boolean {
    const behind = [...this.#open].filter(([, pages]) => pages >= PAGES_IN_FLIGHT).map(([scan]) => scan);
    if (behind.length === 0) return true;
    const isAwaited = [...this.#open].some(
      ([scan, pages]) => pages < PAGES_IN_FLIGHT && needsPage(scan, this.#pageNumber),
    );
    if (!this.#call.reportsEarly || !isAwaited || !behind.every(isSlow)) return false;
    if (this.#backlogBytes < MAX_BACKLOG_BYTES && this.#call.slowScripts.hasRoom) return true;
    this.#leaveBehind(behind);
    return true;
  }

  #leaveBehind(scans: SelectorScan[]): void {
    this.#discard(scans);
    for (const scan of scans) this.#open.delete(scan);
    this.#listener.onLeftBehind(scans);
  }

  #judge(page: ListPage): void {
    const scans = [...this.#open.keys()];
    const bytes = page.json.byteLength;
    this.#backlogBytes += bytes;
    for (const [scan, pages] of this.#open) this.#open.set(scan, pages + 1);
    const onJudged = (scan: SelectorScan): void => {
      this.#open.set(scan, (this.#open.get(scan) ?? 0) - 1);
      this.#closeIfEnded(scan);
      this.#wake?.();
    };
    const onSlow = (): void => this.#wake?.();
    void judgePage(page, this.#pageNumber++, scans, this.#call, { onJudged, onSlow }).then(() => {
      this.#backlogBytes -= bytes;
    });
  }

  #waitForProgress(): Promise<void> {
    const { reportsEarly, slowScripts } = this.#call;
    if (reportsEarly && slowScripts.hasRoom && [...this.#open.keys()].every(isSlow)) this.#listener.onSlow();
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  #closeIfEnded(scan: SelectorScan): void {
    if (this.#open.get(scan) !== 0 || (!this.#hasEnded && needsPage(scan, this.#pageNumber))) return;
    this.#open.delete(scan);
    this.#listener.onScanned(scan);
  }

  /** Makes scans forget what they have found, and the pages that they have yet to judge. */
  #discard(scans: readonly SelectorScan[]): void {
    discardFindings(scans);
    for (const scan of scans) this.#open.set(scan, 0);
  }

  #failScans(error: unknown): void {
    const scans = [...this.#open.keys()];
    for (const scan of scans) {
      scan.unserved = scan.selector.optional && hasReason(error, 'KindNotServed');
      if (!scan.unserved) failScan(scan, this.#pageNumber, toFailure(error));
      // Every selector of an upstream document is optional, so its author may not know that the kind is missing.
      else if (scan.selection.spec.upstream) {
        scan.selection.warnings.add(
          `${describeType(this.#list.query)} is not served, and counts as an empty list: check its group, version and kind`,
        );
      }
    }
    // A quick scan finishes the pages before the error, where it may find the failure that it is to report.
    this.#discard(scans.filter((scan) => scan.unserved || isSlow(scan)));
  }
}

/** Reads one list into the scans that share it. It never throws: whatever goes wrong fails their selections. */
export function scanList(
  list: SharedList,
  source: Pick<Source, 'list'>,
  call: EngineCall,
  listener: ListListener,
): Promise<void> {
  return new ListReader(list, call, listener).read(source);
}
