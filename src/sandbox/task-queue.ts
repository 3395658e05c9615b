import type { SandboxProcess } from './process.ts';
import type { TaskResult } from './protocol.ts';
import type { AnswerQuestion } from './questions.ts';

// Decides which waiting task a free sandbox process takes. Quick tasks go first, and their callers take turns. Slow
// tasks share the time that is left.

/** Slow tasks leave one process free for this long after a quick task, because its caller usually has another. */
const KEEP_FREE_MS = 500;

/** When no slow task has run for this long, one goes first, so that a steady flow of quick ones cannot stop them all. */
const MAX_SLOW_PAUSE_MS = 250;

export interface TaskOptions {
  /**
   * The signal also identifies the caller. Callers are served in turn, and the tasks of one that has aborted are
   * dropped.
   */
  caller: AbortSignal;
  /** The task is known to be slow. Of such tasks, the one whose script has had the least time lately goes first. */
  slow?: { getRecentMs(now: number): number };
  /**
   * The task cannot stop after a slice of time and continue later. Such tasks always leave one process free for the
   * others.
   */
  indivisible?: boolean;
  /** A form of an indivisible task that gives up soon. It is run instead when only that last process is free. */
  trial?: object;
  /** This is called when an indivisible task has kept its process for a while, and may well keep it much longer. */
  onLongRun?: () => void;
  /** An indivisible task is stopped when this aborts, as it is when `caller` does. */
  abandoned?: AbortSignal;
  /**
   * The task is so small that it should wait for its caller's other tasks. A new process would cost more than it saves.
   */
  light?: boolean;
  /** The caller wants only all its answers together, so no process is kept free for its quick tasks. */
  batch?: boolean;
  /** If this returns true while the task waits, the task is not run, and rejects with OutdatedTaskError. */
  isOutdated?: () => boolean;
  /** These bytes are given to the task beside its message, which is much cheaper if they are many. */
  attachment?: Uint8Array;
  /** Answers the questions that the task asks while it runs. */
  answer?: AnswerQuestion;
  /** This is called before the process takes another task, so that what the caller learns counts in that choice. */
  onEnding?: (ending: TaskResult) => void;
}

export interface QueuedTask extends TaskOptions {
  task: object;
  attempts: number;
  /**
   * When a task's process dies, the retry avoids the processes that were running then, since the same cause may have
   * hit them all.
   */
  suspects?: ReadonlySet<SandboxProcess>;
  /** The task's `trial` is what runs. */
  onTrial?: boolean;
  resolve(ending: TaskResult): void;
  reject(error: unknown): void;
}

export class OutdatedTaskError extends Error {}

/** Rejects a task that its caller no longer wants. Returns whether it did. */
function rejectIfUnwanted(queued: QueuedTask): boolean {
  if (queued.caller.aborted) queued.reject(queued.caller.reason);
  else if (queued.isOutdated?.()) queued.reject(new OutdatedTaskError());
  else return false;
  return true;
}

const isIndivisible = ({ indivisible, onTrial }: QueuedTask): boolean => Boolean(indivisible) && !onTrial;

export class TaskQueue {
  /** This is all the processes but one. */
  readonly #slowProcesses: number;
  /** Each caller has a queue. The map is in the order in which the callers are served next. */
  readonly #quick = new Map<AbortSignal, QueuedTask[]>();
  #slow: QueuedTask[] = [];
  #quickEndedAt = Number.NEGATIVE_INFINITY;
  #slowEndedAt = Number.NEGATIVE_INFINITY;

  constructor(processes: number) {
    this.#slowProcesses = Math.max(1, processes - 1);
  }

  get isEmpty(): boolean {
    return this.#quick.size === 0 && this.#slow.length === 0;
  }

  list(): QueuedTask[] {
    return [...this.#quick.values(), this.#slow].flat();
  }

  add(queued: QueuedTask): void {
    const queue = queued.slow ? this.#slow : this.#quick.get(queued.caller);
    if (queue) queue.push(queued);
    else this.#quick.set(queued.caller, [queued]);
  }

  rejectAll(error: unknown): void {
    for (const queued of this.list()) queued.reject(error);
    this.#quick.clear();
    this.#slow = [];
  }

  /** A slow task may wait long for its turn, and keeps its objects in memory until it is dropped. */
  dropUnwantedSlowTasks(): void {
    this.#slow = this.#slow.filter((queued) => !rejectIfUnwanted(queued));
  }

  recordEnd({ slow, batch }: QueuedTask): void {
    if (slow) this.#slowEndedAt = performance.now();
    else if (!batch) this.#quickEndedAt = performance.now();
  }

  /** Removes and returns the task that `child` is to run, given those that the other processes are running. */
  take(child: SandboxProcess, running: readonly QueuedTask[]): QueuedTask | undefined {
    const isFull = running.filter(isIndivisible).length >= this.#slowProcesses;
    const canRun = ({ suspects, indivisible, trial }: QueuedTask): boolean =>
      !suspects?.has(child) && !(indivisible && isFull && !trial);
    const now = performance.now();
    const isSlowStarved =
      now - this.#slowEndedAt > MAX_SLOW_PAUSE_MS && !running.some(({ slow, indivisible }) => slow && !indivisible);
    const keepsFree =
      now - this.#quickEndedAt < KEEP_FREE_MS &&
      running.filter((queued) => queued.slow || isIndivisible(queued)).length >= this.#slowProcesses;
    const queued = isSlowStarved
      ? (this.#takeSlow(canRun, now) ?? this.#takeQuick(canRun))
      : (this.#takeQuick(canRun) ?? (keepsFree ? undefined : this.#takeSlow(canRun, now)));
    if (queued) queued.onTrial = queued.indivisible && isFull;
    return queued;
  }

  #takeQuick(canRun: (queued: QueuedTask) => boolean): QueuedTask | undefined {
    for (const [caller, queue] of this.#quick) {
      let taken: QueuedTask | undefined;
      for (let at = 0; !taken && at < queue.length; ) {
        if (rejectIfUnwanted(queue[at] as QueuedTask)) queue.splice(at, 1);
        else if (canRun(queue[at] as QueuedTask)) [taken] = queue.splice(at, 1);
        else at++;
      }
      if (taken || queue.length === 0) this.#quick.delete(caller);
      if (!taken) continue;
      if (queue.length > 0) this.#quick.set(caller, queue);
      return taken;
    }
    return undefined;
  }

  #takeSlow(canRun: (queued: QueuedTask) => boolean, now: number): QueuedTask | undefined {
    this.dropUnwantedSlowTasks();
    let best: { at: number; recentMs: number } | undefined;
    for (const [at, queued] of this.#slow.entries()) {
      const recentMs = queued.slow?.getRecentMs(now) ?? 0;
      if (canRun(queued) && (!best || recentMs < best.recentMs)) best = { at, recentMs };
    }
    return best && this.#slow.splice(best.at, 1)[0];
  }
}
