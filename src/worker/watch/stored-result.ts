import type { Evaluation } from '../../engine/evaluation.ts';
import type { Result } from '../../model/result.ts';
import { readTargetStates, type TargetState } from '../../store/target-state.ts';
import { readTargets, type Target } from '../../store/targets.ts';
import type { Assignment } from '../jobs/assignments.ts';
import type { JobContext } from '../jobs/context.ts';
import { saveResults, toFinishedRun } from '../jobs/finished-runs.ts';

/** What Redis holds for one watched selection, as far as its watch knows. */
export class StoredResult {
  readonly #context: JobContext;
  readonly #assigned: Target;
  #target?: TargetState;
  #undated?: Result;
  #isSaving = false;
  #isOwn = false;

  /** `target` is what was read of the assigned target just now. */
  constructor(context: JobContext, assigned: Target, target: TargetState | undefined) {
    this.#context = context;
    this.#assigned = assigned;
    this.#adopt(target);
  }

  /**
   * This is undefined once Redis turns out to hold something else. Either the definition was edited, or a stalled copy of
   * this job has written over the result, or Redis has lost its last writes.
   */
  get target(): TargetState | undefined {
    return this.#target;
  }

  /** The result, unless it is that of an earlier version of the definition. */
  get result(): Result | undefined {
    return this.#target?.state?.generation === this.#assigned.desired.generation ? this.#target.result : undefined;
  }

  /** The answer that was saved last, as the engine gave it. Its pages have been hashed and dated, so a tracker starts from it. */
  get undatedAnswer(): Result | undefined {
    return this.result?.status === 'Provisioned' ? this.#undated : undefined;
  }

  /** Whether this watch saved the result. One that it only read may be out of date. */
  get isOwn(): boolean {
    return this.#isOwn;
  }

  /** Reads the target again. It stays undefined if the definition has been edited or removed. */
  async reload(): Promise<void> {
    const [target] = await readTargetStates(this.#context.db, [this.#assigned]);
    this.#isOwn = false;
    this.#adopt(target);
  }

  /**
   * Saves a new result. The store may refuse it, and a full Redis saves a failure in its place. With `reread`, the result is
   * compared with what Redis really holds, and so replaces any part of that which has been damaged.
   */
  async save(
    assignment: Assignment,
    evaluation: Pick<Evaluation, 'outcome' | 'toResult'>,
    token: number,
    started: number,
    { reread = false } = {},
  ): Promise<void> {
    const target = this.#target;
    if (!target) return;
    const toResult = (previous?: Result): Result => {
      this.#undated = evaluation.toResult(previous);
      return this.#undated;
    };
    const run = toFinishedRun({ ...assignment, target }, token, { outcome: evaluation.outcome, toResult });
    this.#isSaving = true;
    try {
      this.#target = (await saveResults(this.#context, [run], started, reread ? [] : [target])).get(run);
      this.#isOwn = true;
    } finally {
      this.#isSaving = false;
    }
  }

  /** Finds out why `unconfirmed` could not be confirmed. If the definition was only submitted again, the result still holds. */
  async check(unconfirmed: Target): Promise<void> {
    const [stored] = await readTargets(this.#context.db, [unconfirmed]);
    const known = this.#target;
    // A save checks for itself what Redis holds.
    if (known !== unconfirmed || this.#isSaving) return;
    const isSameRun = stored?.state?.token === known.state?.token && stored?.state?.revision === known.state?.revision;
    this.#adopt(stored && isSameRun ? { ...known, ...stored } : undefined);
  }

  #adopt(target: TargetState | undefined): void {
    this.#target = target?.desired.generation === this.#assigned.desired.generation ? target : undefined;
  }
}
