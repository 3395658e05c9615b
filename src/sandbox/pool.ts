import { forwardAbort } from '../async/cancellation.ts';
import { asMoonsieveError, MoonsieveError } from '../model/errors.ts';
import { obtainProcess, type ProcessOptions, type SandboxProcess } from './process.ts';
import type { TaskResult } from './protocol.ts';
import { type QueuedTask, type TaskOptions, TaskQueue } from './task-queue.ts';

// Runs tasks in the sandbox, the child processes in which policies run. The pool starts processes as they are needed,
// gives them tasks in the order that task-queue.ts decides, and retries a task whose process died.

/** A process takes longer than this to start, so shorter queues are better served by those that are running. */
const GROW_AFTER_MS = 200;
const LONG_RUN_MS = 250;
const MAX_ATTEMPTS = 2;

export interface PoolOptions extends ProcessOptions {
  processes: number;
}

const createClosedError = (): MoonsieveError => new MoonsieveError('Cancelled', 'the sandbox was closed');

export class SandboxPool {
  readonly #options: PoolOptions;
  readonly #processes = new Map<SandboxProcess, QueuedTask | undefined>();
  readonly #queue: TaskQueue;
  #growTimer?: NodeJS.Timeout;
  #failedStarts = 0;
  #closed = false;

  constructor(options: PoolOptions) {
    this.#options = options;
    this.#queue = new TaskQueue(options.processes);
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
    this.#queue.rejectAll(createClosedError());
    await Promise.all([...this.#processes.keys()].map((child) => child.close()));
  }

  #enqueue(queued: QueuedTask): void {
    if (this.#closed) return queued.reject(createClosedError());
    this.#queue.add(queued);
    this.#dispatch();
  }

  #listRunning(): QueuedTask[] {
    return [...this.#processes.values()].filter((queued) => queued !== undefined);
  }

  #dispatch(): void {
    for (const [child, current] of this.#processes) {
      const queued = child.state === 'idle' && !current ? this.#queue.take(child, this.#listRunning()) : undefined;
      if (queued) void this.#attempt(queued, child);
    }
    if (this.#queue.isEmpty) {
      this.#growTimer?.unref();
      return;
    }
    this.warm();
    if (!this.#growTimer) this.#growLater();
    this.#growTimer?.ref();
  }

  async #attempt(queued: QueuedTask, child: SandboxProcess): Promise<void> {
    const signals = queued.indivisible ? [queued.caller, queued.abandoned] : [];
    const forwardings = signals.map((signal) => forwardAbort(signal, () => void child.close()));
    const timer = queued.onLongRun && setTimeout(() => this.#handleLongRun(queued), LONG_RUN_MS);
    this.#processes.set(child, queued);
    try {
      const ending = await child.run((queued.onTrial && queued.trial) || queued.task, queued.answer, queued.attachment);
      queued.onEnding?.(ending);
      queued.resolve(ending);
    } catch (error) {
      if (queued.caller.aborted) queued.reject(queued.caller.reason);
      else if (asMoonsieveError(error).reason !== 'WorkerLost' || ++queued.attempts >= MAX_ATTEMPTS)
        queued.reject(error);
      else this.#enqueue({ ...queued, suspects: new Set(this.#processes.keys()) });
    }
    clearTimeout(timer);
    for (const stopForwarding of forwardings) stopForwarding();
    this.#queue.recordEnd(queued);
    if (this.#processes.get(child) === queued) this.#processes.set(child, undefined);
    this.#dispatch();
  }

  /** The caller may now start other work, which should not have to wait for a process to start. */
  #handleLongRun(queued: QueuedTask): void {
    queued.onLongRun?.();
    if ([...this.#processes.values()].every((running) => running?.indivisible)) this.#grow();
  }

  /** While tasks wait, this timer is also what keeps the program alive. */
  #growLater(): void {
    clearTimeout(this.#growTimer);
    this.#growTimer = setTimeout(() => {
      this.#growTimer = undefined;
      this.#queue.dropUnwantedSlowTasks();
      if (this.#needsAnother()) this.#grow();
      this.#dispatch();
    }, GROW_AFTER_MS);
  }

  #needsAnother(): boolean {
    if ([...this.#processes.keys()].some((child) => child.state === 'starting')) return false;
    const running = this.#listRunning();
    const isServed = ({ caller, slow }: QueuedTask): boolean =>
      running.some((other) => other.caller === caller && other.slow === slow && !other.indivisible);
    return this.#queue.list().some((queued) => !queued.light || !isServed(queued) || queued.suspects);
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
    if (this.#processes.size === 0) return this.#queue.rejectAll(cause);
    for (const queued of this.#queue.list()) queued.suspects = undefined;
  }
}
