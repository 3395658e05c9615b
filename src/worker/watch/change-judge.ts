import { untilAborted } from '../../async/cancellation.ts';
import type { ChangeTracker, ObjectChange } from '../../engine/change-tracker.ts';
import type { ChangeEffect } from '../../engine/engine.ts';
import type { ListRead } from '../../engine/lists.ts';
import type { JobContext } from '../jobs/context.ts';
import { toEngineOptions } from '../jobs/evaluation.ts';

interface Batch {
  list: ListRead;
  changes: readonly ObjectChange[];
  requests: { tracker: ChangeTracker; resolve: (effect: ChangeEffect) => void; reject: (error: unknown) => void }[];
}

/**
 * Judges changed objects for watched selections. A change wakes all the readers of a list at once, and those that ask about
 * the very same changes share one call to the sandbox. Each gets its effect as soon as that is known.
 */
export class ChangeJudge {
  readonly #context: JobContext;
  readonly #cluster: string;
  readonly #gathered: Batch[] = [];

  constructor(context: JobContext, cluster: string) {
    this.#context = context;
    this.#cluster = cluster;
  }

  judge(
    tracker: ChangeTracker,
    list: ListRead,
    changes: readonly ObjectChange[],
    signal: AbortSignal,
  ): Promise<ChangeEffect> {
    if (this.#gathered.length === 0) process.nextTick(() => this.#judgeGathered());
    const isSame = (it: Batch): boolean =>
      it.list === list && it.changes.length === changes.length && it.changes.every((one, at) => one === changes[at]);
    const batch = this.#gathered.find(isSame) ?? { list, changes, requests: [] };
    if (batch.requests.length === 0) this.#gathered.push(batch);
    return untilAborted(new Promise((resolve, reject) => batch.requests.push({ tracker, resolve, reject })), signal);
  }

  #judgeGathered(): void {
    for (const { list, changes, requests } of this.#gathered.splice(0)) {
      const trackers = requests.map(({ tracker }) => tracker);
      const identities = trackers.map(({ identity }) => identity);
      this.#context.engine
        .judgeChanges(trackers, list, changes, {
          ...toEngineOptions(this.#context, this.#cluster, identities),
          onEffect: (index, effect) => requests[index]?.resolve(effect),
        })
        .catch((error) => {
          for (const { reject } of requests) reject(error);
        });
    }
  }
}
