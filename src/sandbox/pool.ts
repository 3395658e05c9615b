import { forwardAbort } from '../async/cancellation.ts';
import { asMoonsieveError, MoonsieveError } from '../model/errors.ts';
import { obtainProcess, type ProcessOptions, type SandboxProcess } from './process.ts';
import type { TaskResult } from './protocol.ts';

// Queues tasks for the sandbox, the child processes in which policies run. The pool starts processes as they are
// needed, serves its callers in turn so that one slow policy does not starve the others, and retries a task whose
// process died.

/** A process takes longer than this to start, so shorter queues are better served by those that are running. */
const GROW_AFTER_MS = 200;
const MAX_ATTEMPTS = 2;

export interface PoolOptions extends ProcessOptions {
  processes: number;
}

export interface TaskOptions {
  /**
   * The signal also identifies the caller. Callers are served in turn, and the tasks of one that has aborted are
   * dropped.
   */
  caller: AbortSignal;
  /**
   * The task cannot stop after a slice of time and continue later. Such tasks always leave one process free for the
   * others.
   */
  indivisible?: boolean;
  /**
   * The task is so small that it should wait for its caller's other tasks. A new process would cost more than it saves.
   */
  light?: boolean;
}

interface QueuedTask extends TaskOptions {
  task: object;
  attempts: number;
  /**
   * When a task's process dies, the retry avoids the processes that were running then, since the same cause may have
   * hit them all.
   */
  suspects?: ReadonlySet<SandboxProcess>;
  resolve(ending: TaskResult): void;
  reject(error: unknown): void;
}

const createClosedError = (): MoonsieveError => new MoonsieveError('Cancelled', 'the sandbox was closed');

export class SandboxPool {
  readonly #options: PoolOptions;
  readonly #processes = new Map<SandboxProcess, QueuedTask | undefined>();
  /** Each caller has a queue. The map is in the order in which the callers are served next. */
  readonly #queues = new Map<AbortSignal, QueuedTask[]>();
  #growTimer?: NodeJS.Timeout;
  #failedStarts = 0;
  #closed = false;

  constructor(options: PoolOptions) {
    this.#options = options;
  }

  /** Starts the first process, so that it is ready by the time that a task arrives. */
  warm(): void {
    if (this.#processes.size === 0) this.#grow();
  }

  /**
   * Runs a task. If its process dies, it runs once more on a new one, and if that dies too, it rejects with WorkerLost.
   */
  run(task: object, options: TaskOptions): Promise<TaskResult> {
    return new Promise((resolve, reject) => this.#enqueue({ ...options, task, attempts: 0, resolve, reject }));
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#growTimer);
    this.#rejectQueued(createClosedError());
    await Promise.all([...this.#processes.keys()].map((child) => child.close()));
  }

  #enqueue(queued: QueuedTask): void {
    if (this.#closed) return queued.reject(createClosedError());
    this.#queues.set(queued.caller, [...(this.#queues.get(queued.caller) ?? []), queued]);
    this.#dispatch();
  }

  #rejectQueued(error: unknown): void {
    for (const queued of [...this.#queues.values()].flat()) queued.reject(error);
    this.#queues.clear();
  }

  #dispatch(): void {
    for (const child of this.#processes.keys()) {
      const queued = child.state === 'idle' ? this.#takeNextTask(child) : undefined;
      if (queued) void this.#attempt(queued, child);
    }
    if (this.#queues.size === 0) {
      this.#growTimer?.unref();
      return;
    }
    this.warm();
    if (!this.#growTimer) this.#growLater();
    this.#growTimer?.ref();
  }

  #takeNextTask(child: SandboxProcess): QueuedTask | undefined {
    const indivisibleCount = [...this.#processes.values()].filter((queued) => queued?.indivisible).length;
    const isFull = indivisibleCount >= Math.max(1, this.#options.processes - 1);
    for (const [caller, queue] of this.#queues) {
      if (caller.aborted) {
        this.#queues.delete(caller);
        for (const queued of queue) queued.reject(caller.reason);
        continue;
      }
      const index = queue.findIndex((queued) => !(queued.indivisible && isFull) && !queued.suspects?.has(child));
      if (index < 0) continue;
      this.#queues.delete(caller);
      if (queue.length > 1) this.#queues.set(caller, queue.toSpliced(index, 1));
      return queue[index];
    }
    return undefined;
  }

  async #attempt(queued: QueuedTask, child: SandboxProcess): Promise<void> {
    const stopForwarding = forwardAbort(queued.indivisible ? queued.caller : undefined, () => void child.close());
    this.#processes.set(child, queued);
    try {
      queued.resolve(await child.run(queued.task));
    } catch (error) {
      if (queued.caller.aborted) queued.reject(queued.caller.reason);
      else if (asMoonsieveError(error).reason !== 'WorkerLost' || ++queued.attempts >= MAX_ATTEMPTS)
        queued.reject(error);
      else this.#enqueue({ ...queued, suspects: new Set(this.#processes.keys()) });
    }
    stopForwarding();
    if (this.#processes.get(child) === queued) this.#processes.set(child, undefined);
    this.#dispatch();
  }

  /** While tasks wait, this timer is also what keeps the program alive. */
  #growLater(): void {
    clearTimeout(this.#growTimer);
    this.#growTimer = setTimeout(() => {
      this.#growTimer = undefined;
      if (this.#needsAnother()) this.#grow();
      this.#dispatch();
    }, GROW_AFTER_MS);
  }

  #needsAnother(): boolean {
    if ([...this.#processes.keys()].some((child) => child.state === 'starting')) return false;
    const served = new Set(Array.from(this.#processes.values(), (queued) => queued?.caller));
    return [...this.#queues.values()]
      .flat()
      .some((queued) => !queued.light || !served.has(queued.caller) || queued.suspects);
  }

  #grow(): void {
    if (this.#closed || this.#processes.size >= this.#options.processes) return;
    let ready = false;
    const child = obtainProcess(this.#options);
    void child.ready.then(() => {
      ready = true;
      this.#failedStarts = 0;
      this.#growLater();
      this.#dispatch();
    });
    this.#processes.set(child, undefined);
    void child.ended.then((cause) => {
      this.#processes.delete(child);
      if (!ready && ++this.#failedStarts >= MAX_ATTEMPTS) this.#handleFailedStarts(cause);
      this.#dispatch();
    });
  }

  /** When no process can be started, waiting tasks fail unless a running one can serve them. */
  #handleFailedStarts(cause: MoonsieveError): void {
    this.#failedStarts = 0;
    if (this.#processes.size === 0) return this.#rejectQueued(cause);
    for (const queued of [...this.#queues.values()].flat()) queued.suspects = undefined;
  }
}
