import { type Assignment, getDueTime, type ParsedAssignment, toStoredDefinitions } from './assignments.ts';
import type { JobContext } from './context.ts';
import { evaluateOnCluster } from './evaluation.ts';
import { saveResults, toFinishedRun } from './finished-runs.ts';
import type { RunToSave } from './full-redis.ts';

// Keeps track of the selections that one `reconcile` job is running, and saves each result without waiting for slow ones.

/** A result waits this long for those that began with it, so that in the usual case they are saved in one commit. */
const SAVE_DELAY_MS = 100;

interface RunningSelection extends Assignment {
  controller: AbortController;
}

/** Returns a string that changes whenever a run that has begun can no longer give the target's answer. */
export function formatVersion({ target, coverage }: Assignment): string {
  return `${target.desired.generation} ${coverage?.hash}`;
}

export class RunningSelections {
  /** The earliest time at which a selection is due that was saved since the caller last reset this. */
  nextDue = Number.POSITIVE_INFINITY;
  readonly #context: JobContext;
  readonly #cluster: string;
  /** The key is the definition's id. A selection stays here until its result is saved. */
  readonly #running = new Map<string, RunningSelection>();
  #failure?: { error: unknown };
  #wake?: () => void;

  constructor(context: JobContext, cluster: string) {
    this.#context = context;
    this.#cluster = cluster;
  }

  get isIdle(): boolean {
    return this.#running.size === 0;
  }

  /** Returns the `formatVersion` of each selection that is running, by the definition's id. */
  listVersions(): Map<string, string> {
    return new Map(Array.from(this.#running, ([id, selection]) => [id, formatVersion(selection)]));
  }

  /** Starts selections that impersonate the same user. `started` is when their runs began, by `performance.now`. */
  start(group: readonly ParsedAssignment[], token: number, started: number): void {
    const selections = group.map(({ assignment }) => ({ ...assignment, controller: new AbortController() }));
    for (const selection of selections) this.#running.set(selection.target.definition, selection);
    let unsaved = new Map<RunningSelection, RunToSave>();
    let unfinished = group.length;
    let timer: NodeJS.Timeout | undefined;
    const save = (): void => {
      clearTimeout(timer);
      this.#save(unsaved, started).catch((error) => this.#fail(error));
      [unsaved, timer] = [new Map(), undefined];
    };
    evaluateOnCluster(this.#context, this.#cluster, toStoredDefinitions(group), {
      abandonSignals: selections.map(({ controller }) => controller.signal),
      onEvaluation(index, evaluation) {
        const run = toFinishedRun(group[index]?.assignment as Assignment, token, evaluation);
        unsaved.set(selections[index] as RunningSelection, run);
        if (--unfinished === 0) save();
        else timer ??= setTimeout(save, SAVE_DELAY_MS);
      },
    }).catch((error) => this.#fail(error));
  }

  /** Stops a selection, whose result is then not saved. */
  abandon(definition: string): void {
    this.#running.get(definition)?.controller.abort();
    this.#running.delete(definition);
  }

  abandonAll(): void {
    for (const definition of this.#running.keys()) this.abandon(definition);
  }

  /**
   * Resolves when nothing is running any more, or at `deadline`, which is a number of milliseconds or a promise. Rejects
   * if a run could not be finished or saved.
   */
  async waitUntilIdle(deadline: number | Promise<unknown>): Promise<void> {
    let timer: NodeJS.Timeout | undefined;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
      if (typeof deadline === 'number') timer = setTimeout(resolve, deadline);
      else void deadline.then(() => resolve());
      if (this.isIdle || this.#failure) resolve();
    });
    clearTimeout(timer);
    if (this.#failure) throw this.#failure.error;
  }

  async #save(finished: ReadonlyMap<RunningSelection, RunToSave>, started: number): Promise<void> {
    const wanted = [...finished].filter(([{ controller }]) => !controller.signal.aborted);
    if (wanted.length === 0) return;
    const saved = await saveResults(
      this.#context,
      wanted.map(([, run]) => run),
      started,
    );
    for (const [{ target, coverage, controller }, run] of wanted) {
      const state = saved.get(run);
      // A run is refused when a concurrent job saved first. That job may yet fail to schedule the cluster, so this one does.
      const due = state ? getDueTime({ target: state, coverage }) : 0;
      this.nextDue = Math.min(this.nextDue, Math.max(due, this.#context.db.now()));
      if (!controller.signal.aborted) this.#running.delete(target.definition);
    }
    if (this.isIdle) this.#wake?.();
  }

  #fail(error: unknown): void {
    this.#failure ??= { error };
    this.#wake?.();
  }
}
