import { asMoonsieveError, MoonsieveError } from '../model/errors.ts';
import type { ProcessOptions, SandboxProcess } from './process.ts';
import type { Ending } from './protocol.ts';
import { obtainProcess } from './spare.ts';

/** A process takes longer than this to start, so shorter queues are better served by those that are running. */
const GROW_AFTER_MS = 200;
const MAX_ATTEMPTS = 2;

export interface PoolOptions extends ProcessOptions {
  processes: number;
}

export interface Turn {
  /** Stands for the caller: callers take turns, and the tasks of one that has aborted are dropped. */
  caller: AbortSignal;
  /** The task cannot stop after a slice of time. Such tasks leave one process for the others. */
  indivisible?: boolean;
  /** The task may as well wait for its caller's others: a new process would cost more time and memory than it saves. */
  light?: boolean;
}

interface Job extends Turn {
  task: object;
  attempts: number;
  /** After a loss, the processes that were running then: whatever struck one may have struck them all. */
  suspects?: ReadonlySet<SandboxProcess>;
  resolve(ending: Ending): void;
  reject(error: unknown): void;
}

const closedError = (): MoonsieveError => new MoonsieveError('Cancelled', 'the sandbox was closed');

/** Sandbox processes, started as they are needed, and the queue for them. */
export class Pool {
  readonly #options: PoolOptions;
  readonly #processes = new Map<SandboxProcess, Job | undefined>();
  /** In the order in which callers are served next. */
  readonly #queues = new Map<AbortSignal, Job[]>();
  #growth?: NodeJS.Timeout;
  #failedStarts = 0;
  #closed = false;

  constructor(options: PoolOptions) {
    this.#options = options;
  }

  warm(): void {
    if (this.#processes.size === 0) this.#grow();
  }

  /** A task whose process is lost runs once more on a new one, and then rejects with WorkerLost. */
  run(task: object, turn: Turn): Promise<Ending> {
    return new Promise((resolve, reject) => this.#enqueue({ ...turn, task, attempts: 0, resolve, reject }));
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#growth);
    this.#rejectQueued(closedError());
    await Promise.all([...this.#processes.keys()].map((child) => child.close()));
  }

  #enqueue(job: Job): void {
    if (this.#closed) return job.reject(closedError());
    this.#queues.set(job.caller, [...(this.#queues.get(job.caller) ?? []), job]);
    this.#dispatch();
  }

  #rejectQueued(error: unknown): void {
    for (const job of [...this.#queues.values()].flat()) job.reject(error);
    this.#queues.clear();
  }

  #dispatch(): void {
    for (const child of this.#processes.keys()) {
      const job = child.state === 'idle' ? this.#take(child) : undefined;
      if (job) void this.#attempt(job, child);
    }
    if (this.#queues.size === 0) {
      this.#growth?.unref();
      return;
    }
    this.warm();
    if (!this.#growth) this.#growLater();
    this.#growth?.ref();
  }

  #take(child: SandboxProcess): Job | undefined {
    const held = [...this.#processes.values()].filter((job) => job?.indivisible).length;
    const full = held >= Math.max(1, this.#options.processes - 1);
    for (const [caller, jobs] of this.#queues) {
      if (caller.aborted) {
        this.#queues.delete(caller);
        for (const job of jobs) job.reject(caller.reason);
        continue;
      }
      const index = jobs.findIndex((job) => !(job.indivisible && full) && !job.suspects?.has(child));
      if (index < 0) continue;
      this.#queues.delete(caller);
      if (jobs.length > 1) this.#queues.set(caller, jobs.toSpliced(index, 1));
      return jobs[index];
    }
    return undefined;
  }

  async #attempt(job: Job, child: SandboxProcess): Promise<void> {
    const abandon = (): void => void child.close();
    if (job.indivisible) job.caller.addEventListener('abort', abandon);
    this.#processes.set(child, job);
    try {
      job.resolve(await child.run(job.task));
    } catch (error) {
      if (job.caller.aborted) job.reject(job.caller.reason);
      else if (asMoonsieveError(error).reason !== 'WorkerLost' || ++job.attempts >= MAX_ATTEMPTS) job.reject(error);
      else this.#enqueue({ ...job, suspects: new Set(this.#processes.keys()) });
    }
    if (job.indivisible) job.caller.removeEventListener('abort', abandon);
    if (this.#processes.get(child) === job) this.#processes.set(child, undefined);
    this.#dispatch();
  }

  /** While tasks wait, this timer is also what keeps the program alive. */
  #growLater(): void {
    clearTimeout(this.#growth);
    this.#growth = setTimeout(() => {
      this.#growth = undefined;
      if (this.#needsAnother()) this.#grow();
      this.#dispatch();
    }, GROW_AFTER_MS);
  }

  #needsAnother(): boolean {
    if ([...this.#processes.keys()].some((child) => child.state === 'starting')) return false;
    const served = new Set(Array.from(this.#processes.values(), (job) => job?.caller));
    return [...this.#queues.values()].flat().some((job) => !job.light || !served.has(job.caller) || job.suspects);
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
      if (!ready && ++this.#failedStarts >= MAX_ATTEMPTS) this.#giveUp(cause);
      this.#dispatch();
    });
  }

  /** When no process can be started, waiting tasks fail unless a running one can serve them. */
  #giveUp(cause: MoonsieveError): void {
    this.#failedStarts = 0;
    if (this.#processes.size === 0) return this.#rejectQueued(cause);
    for (const job of [...this.#queues.values()].flat()) job.suspects = undefined;
  }
}
