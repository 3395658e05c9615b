import { splitIntoBatches } from '../../store/commands.ts';
import type { Database } from '../../store/database.ts';
import { confirmResults } from '../../store/overdue.ts';
import type { Target } from '../../store/targets.ts';
import { StallDetector } from './stalls.ts';

// A quiet watch saves nothing, so its result would go overdue. Every few seconds a worker therefore confirms all of its
// watched results together. That is also how it finds out that Redis no longer holds one of them.

export interface Confirmation {
  /** The target as the watch last saved it. */
  target: Target;
  overdueAt: number;
}

/** A saved result that a watch keeps current. */
export interface Confirmable {
  /** Returns undefined if nothing has been saved yet. `now` is the time on Redis' clock. */
  getConfirmation(now: number): Confirmation | undefined;
  /** It is called if the stored target is no longer `target`. */
  onUnconfirmed(target: Target): Promise<void> | void;
}

export class Confirmer {
  /** No result may be confirmed for a time in which the worker did not run. */
  readonly stalls = new StallDetector();
  readonly #db: Database;
  readonly #results = new Set<Confirmable>();

  constructor(db: Database) {
    this.#db = db;
  }

  /** Confirms the result from now on, until the returned function is called. */
  add(result: Confirmable): () => void {
    this.#results.add(result);
    return () => this.#results.delete(result);
  }

  async confirmAll(): Promise<void> {
    for (const batch of splitIntoBatches([...this.#results])) {
      const confirmations = batch.flatMap((result) => {
        const confirmation = this.#results.has(result) && result.getConfirmation(this.#db.now());
        return confirmation ? [{ ...confirmation, result }] : [];
      });
      const confirmed = await confirmResults(this.#db, confirmations);
      const refused = confirmations.filter((_, index) => !confirmed[index]);
      await Promise.all(refused.map(async ({ result, target }) => result.onUnconfirmed(target)));
    }
  }
}
