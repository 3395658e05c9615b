import { MB } from '../sandbox/protocol.ts';
import { createScriptCache } from './script-cache.ts';

// An engine remembers which scripts are slow, so that cheap definitions need not wait for them. It goes by a script's
// text, so what it learns on one cluster holds at once for every other.

/** The time that a script has used counts half as much after this long. */
const HALF_LIFE_MS = 5000;

/** Other work overtakes slow scripts only while the objects that wait for those take less memory than this. */
const MAX_WAITING_BYTES = 128 * MB;

/** What is known of the speed of one script, or of the scripts and rules of one selector. */
export class ScriptCost {
  /** This is undefined until the script has run. */
  isSlow: boolean | undefined;
  #usedMs = 0;
  #usedAt = 0;

  addTime(ms: number): void {
    const now = performance.now();
    this.#usedMs = this.getRecentMs(now) + ms;
    this.#usedAt = now;
  }

  getRecentMs(now: number): number {
    return this.#usedMs * 0.5 ** ((now - this.#usedAt) / HALF_LIFE_MS);
  }
}

export class SlowScripts {
  readonly #costs = createScriptCache(() => new ScriptCost());
  #waitingBytes = 0;

  /** Whether more objects may be kept in memory for slow scripts. */
  get hasRoom(): boolean {
    return this.#waitingBytes < MAX_WAITING_BYTES;
  }

  getCost(code: string): ScriptCost {
    return this.#costs.memo(code);
  }

  /** Counts `bytes` of objects as waiting for a slow script, until the returned function is called. */
  reserve(bytes: number): () => void {
    this.#waitingBytes += bytes;
    return () => {
      this.#waitingBytes -= bytes;
    };
  }
}
