import { MoonsieveError } from '../model/errors.ts';

// This is a keyed work queue like client-go's: a key waits in it once however often it is added, is handled by one task at
// a time, and backs off by itself. In addition, a task that hangs gives up its place to a key that is waiting.

const MIN_BACKOFF_MS = 250;

export interface TaskOutcome {
  /** The key is handled again after a backoff, which doubles with each failure in a row. */
  failed?: boolean;
  /** The key is handled again after this long at the latest. */
  requeueAfterMs: number;
}

export interface WorkQueueOptions {
  /** It must not reject. `signal` aborts if the task has to give up its place. */
  handle: (key: string, signal: AbortSignal) => Promise<TaskOutcome>;
  concurrency: number;
  /** A task that has run this long may have to give up its place. The oldest third never do, so slow work still ends. */
  slowMs: number;
}

interface Task {
  controller: AbortController;
  startedAt: number;
  /** The key's last task failed. */
  isRetry: boolean;
  ended: Promise<void>;
}

interface KeyState {
  failures: number;
  timer?: NodeJS.Timeout;
  task?: Task;
  /** The key was added while its task was running. */
  isDirty?: boolean;
}

export class WorkQueue {
  readonly #options: WorkQueueOptions;
  readonly #keys = new Map<string, KeyState>();
  readonly #waiting = new Set<string>();
  /** The keys whose last task failed. While other keys are waiting, they take one place between them. */
  readonly #retrying = new Set<string>();
  /** Oldest first. */
  readonly #tasks = new Set<Task>();
  #dispatchTimer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(options: WorkQueueOptions) {
    this.#options = options;
  }

  /** Has the key handled as soon as there is room, and from then on again and again until it is forgotten. */
  add(key: string): void {
    if (this.#isClosed) return;
    const state = this.#keys.get(key) ?? { failures: 0 };
    this.#keys.set(key, state);
    clearTimeout(state.timer);
    if (state.task) state.isDirty = true;
    else (state.failures > 0 ? this.#retrying : this.#waiting).add(key);
    this.#dispatch();
  }

  /** Drops a key that will never be added again. Its task, if it has one, runs to its end. */
  forget(key: string): void {
    clearTimeout(this.#keys.get(key)?.timer);
    for (const keys of [this.#keys, this.#waiting, this.#retrying]) keys.delete(key);
  }

  /** Returns how long the oldest task has been running. */
  measureOldestTaskMs(): number {
    const [oldest] = this.#tasks;
    return oldest ? performance.now() - oldest.startedAt : 0;
  }

  /** Starts no more tasks, and resolves when the running ones have ended. */
  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#dispatchTimer);
    for (const key of this.#keys.keys()) this.forget(key);
    await Promise.all(Array.from(this.#tasks, ({ ended }) => ended));
  }

  #dispatch(): void {
    clearTimeout(this.#dispatchTimer);
    for (let key = this.#chooseNextKey(); key !== undefined; key = this.#chooseNextKey()) {
      if (!this.#makeRoom()) {
        this.#dispatchTimer = setTimeout(() => this.#dispatch(), this.#options.slowMs / 4);
        return;
      }
      for (const keys of [this.#waiting, this.#retrying]) keys.delete(key);
      this.#start(key, this.#keys.get(key) as KeyState);
    }
  }

  /**
   * One retry at a time goes ahead of the waiting keys, because in a busy queue there are always some. A retry that has
   * become slow no longer counts as that one, so a key that hangs cannot hold up the other retries.
   */
  #chooseNextKey(): string | undefined {
    const [[waiting], [retrying]] = [this.#waiting, this.#retrying];
    const isRetryUnderWay = [...this.#tasks].some((task) => task.isRetry && !this.#isSlow(task));
    return isRetryUnderWay ? (waiting ?? retrying) : (retrying ?? waiting);
  }

  #isSlow({ startedAt }: Task): boolean {
    return performance.now() - startedAt > this.#options.slowMs;
  }

  /** Returns true if a task may start, for which it may have to cancel a slow one. */
  #makeRoom(): boolean {
    const { concurrency } = this.#options;
    const running = [...this.#tasks].filter(({ controller }) => !controller.signal.aborted);
    if (running.length < concurrency) return true;
    const slow = running.slice(Math.ceil(concurrency / 3)).findLast((task) => this.#isSlow(task));
    slow?.controller.abort(new MoonsieveError('Timeout', 'it was slow while others waited, and is tried again later'));
    return slow !== undefined;
  }

  #start(key: string, state: KeyState): void {
    const controller = new AbortController();
    const ended = this.#options.handle(key, controller.signal).then(({ failed, requeueAfterMs }) => {
      this.#tasks.delete(task);
      const backoffMs = failed ? MIN_BACKOFF_MS * 2 ** state.failures : requeueAfterMs;
      const delayMs = state.isDirty ? 0 : Math.min(backoffMs, requeueAfterMs);
      Object.assign(state, { failures: failed ? state.failures + 1 : 0, task: undefined, isDirty: false });
      if (this.#keys.has(key)) state.timer = setTimeout(() => this.add(key), delayMs);
      this.#dispatch();
    });
    const task: Task = { controller, startedAt: performance.now(), isRetry: state.failures > 0, ended };
    state.task = task;
    this.#tasks.add(task);
  }
}
