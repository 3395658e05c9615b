import type { SelectionState, SelectorScan } from './selection-state.ts';

/** Lets each selection go on as soon as its own scans have ended, whatever those of the others are doing. */
export class ScanCompletion {
  readonly #waiting = new Map<SelectionState, { scans: number; resolve: () => void }>();

  /** Resolves when `finish` has been called for that many scans of the selection. Call it before any of them starts. */
  waitFor(selection: SelectionState, scans = selection.scans.length): Promise<void> {
    return new Promise((resolve) => (scans === 0 ? resolve() : this.#waiting.set(selection, { scans, resolve })));
  }

  finish({ selection }: SelectorScan): void {
    const waiting = this.#waiting.get(selection);
    if (waiting && --waiting.scans === 0) waiting.resolve();
  }
}
