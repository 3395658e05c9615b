import type { ListPage } from '../../model/source.ts';
import { MB } from '../../sandbox/protocol.ts';
import type { ListRead } from '../lists.ts';

// When a lookup and some selectors need the same list, the lookup reads it and hands each page on through a feed. The
// selectors may have to wait for other lookups first, or for this very one, and meanwhile the feed keeps the pages.

/** The pages in all the feeds of one call may take this much memory. Selectors that fall further behind list again. */
const MAX_KEPT_BYTES = 64 * MB;

/** Once the selectors have begun, the lookup reads no further ahead than this, unless their scripts are slow. */
const PAGES_AHEAD = 1;

/** The feed has ended before the list did, so its selectors must forget what they found, and read a list of their own. */
export class BrokenFeedError extends Error {}

export class PageFeed {
  readonly list: ListRead;
  readonly #kept: { bytes: number };
  #pages: ListPage[] = [];
  #state: 'open' | 'complete' | 'broken' = 'open';
  #setsPace = false;
  #wakeReader?: () => void;
  #wakeWriter?: () => void;

  /** `kept` counts the bytes in all the feeds of a call. */
  constructor(list: ListRead, kept: { bytes: number }) {
    this.list = list;
    this.#kept = kept;
  }

  get isBroken(): boolean {
    return this.#state === 'broken';
  }

  /** Adds a page, and resolves when the next may be read. */
  async write(page: ListPage): Promise<void> {
    if (this.#state !== 'open') return;
    this.#pages.push(page);
    this.#kept.bytes += page.json.byteLength;
    if (this.#kept.bytes > MAX_KEPT_BYTES) return this.break();
    this.#wakeReader?.();
    while (this.#setsPace && this.#pages.length > PAGES_AHEAD) {
      await new Promise<void>((resolve) => (this.#wakeWriter = resolve));
    }
  }

  /** Says that the list has had its last page. */
  complete(): void {
    if (this.#state === 'open') this.#state = 'complete';
    this.#wakeReader?.();
  }

  /** Ends the feed, and lets go of its pages. */
  break(): void {
    for (const { json } of this.#pages) this.#kept.bytes -= json.byteLength;
    this.#pages = [];
    this.#state = 'broken';
    this.#wakeReader?.();
    this.#wakeWriter?.();
  }

  /** Lets the lookup read on without the selectors, until they next ask for a page. */
  releaseWriter(): void {
    this.#setsPace = false;
    this.#wakeWriter?.();
  }

  /** Gives each page once. Throws BrokenFeedError. The caller must call `break` when it has finished. */
  async *read(): AsyncGenerator<ListPage> {
    for (;;) {
      if (this.isBroken) throw new BrokenFeedError();
      this.#setsPace = true;
      const page = this.#pages.shift();
      if (page) {
        this.#kept.bytes -= page.json.byteLength;
        this.#wakeWriter?.();
        yield page;
      } else if (this.#state === 'complete') return;
      else await new Promise<void>((resolve) => (this.#wakeReader = resolve));
    }
  }
}
