import { type ChildProcess, fork, type Serializable } from 'node:child_process';
import type { Socket } from 'node:net';
import { MoonsieveError } from '../model/errors.ts';
import { DEFAULT_LIMITS, type Limits } from '../model/limits.ts';
import { locateBundle } from './precompiled.ts';
import { type LimitBreach, type SandboxMessage, type TaskMessage, type TaskResult, WATCHDOG_FD } from './protocol.ts';
import { type AnswerQuestion, answerQuestions, QUESTIONS_FD } from './questions.ts';

// The parent's side of one sandbox process: a child with no environment and no right to write files, which can be
// killed when a script hangs. The CLI imports this file before anything else, so it must not import zod or another
// large module.

const SILENT_SECONDS = 5;
const STARTING_SECONDS = 20;
const MAX_STDERR_LENGTH = 2000;

export interface ProcessOptions {
  /** V8's own limit on the heap. The watchdog is meant to act long before it is reached. */
  heapMb: number;
  /** A process that has grown by more than this is replaced after its task, which gives the memory back. */
  keptMb: number;
}

export function toProcessOptions({ memoryMb, aggregateInputMb }: Limits): ProcessOptions {
  return { keptMb: 256, heapMb: 1024 + 2 * memoryMb + 16 * aggregateInputMb };
}

function buildNodeFlags(heapMb: number): string[] {
  return [
    // The child can write no file, and can start no program or addon.
    process.allowedNodeEnvironmentFlags.has('--permission') ? '--permission' : '--experimental-permission',
    '--allow-fs-read=*',
    '--allow-worker',
    '--no-warnings',
    `--max-old-space-size=${Math.ceil(heapMb)}`,
    // New garbage takes three times this, and would count against the memory limit. More makes scripts no faster.
    '--max-semi-space-size=4',
  ];
}

interface PendingTask {
  resolve(ending: TaskResult): void;
  reject(error: MoonsieveError): void;
  notes: unknown[];
  answer?: AnswerQuestion;
}

/** One child process, which takes one task at a time. It keeps its parent alive only while it has a task. */
export class SandboxProcess {
  state: 'starting' | 'idle' | 'busy' | 'ending' = 'starting';
  /** Resolves when the process can take its first task, which may be never. */
  readonly ready: Promise<void>;
  /** Resolves when the process is gone, with the cause. */
  readonly ended: Promise<MoonsieveError>;
  readonly #child: ChildProcess;
  #pending?: PendingTask;
  #ticker?: NodeJS.Timeout;
  #silentSeconds = 0;
  #cause?: string;

  constructor({ heapMb, keptMb }: ProcessOptions) {
    const child = fork(locateBundle('sandbox-start'), {
      env: {},
      execArgv: buildNodeFlags(heapMb),
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe', 'ipc'],
    });
    this.#child = child;
    let report = '';
    let stderr = '';
    (child.stdio?.[WATCHDOG_FD] as Socket | undefined)?.setEncoding('utf8').on('data', (text: string) => {
      this.#silentSeconds = 0;
      report += text.trim();
    });
    const questions = child.stdio?.[QUESTIONS_FD] as Socket | undefined;
    if (questions) answerQuestions(questions, (question) => this.#answer(question));
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      stderr = (stderr + text).slice(0, MAX_STDERR_LENGTH);
    });
    child.on('error', (error) => this.#kill(`failed: ${error.message}`));
    this.ready = new Promise((resolve) => {
      child.on('message', (message: SandboxMessage) => this.#receive(message, keptMb, resolve));
    });
    child.on('exit', () => {
      this.state = 'ending';
    });
    this.ended = new Promise((resolve) => {
      child.on('close', (code, signal) => {
        const cause = this.#cause ?? (signal ? `was ended by ${signal}` : `exited with status ${code}`);
        const errorLine = /^.*error.*$/im.exec(stderr.replace(/^\s*throw .*$/gm, ''))?.[0];
        const lost = new MoonsieveError(
          'WorkerLost',
          `the sandbox process ${cause}${errorLine ? `: ${errorLine}` : ''}`,
        );
        const pending = this.#finish('ending');
        if (report) pending?.resolve({ notes: pending.notes, breach: JSON.parse(report) as LimitBreach });
        else pending?.reject(lost);
        resolve(lost);
      });
    });
    for (const handle of this.#listHandles()) handle?.unref();
    this.#killIfSilent(STARTING_SECONDS).unref();
  }

  /**
   * Runs one task. Rejects with WorkerLost if the process dies or freezes, unless that is because the task exceeded a
   * limit.
   */
  run(task: Serializable, answer?: AnswerQuestion, attachment?: Uint8Array): Promise<TaskResult> {
    this.state = 'busy';
    this.#killIfSilent(SILENT_SECONDS);
    return new Promise((resolve, reject) => {
      this.#pending = { resolve, reject, notes: [], answer };
      // A failed write means that the process has died, and its 'close' event says how.
      const message: TaskMessage<Serializable> = { task, attachedBytes: attachment?.byteLength ?? 0 };
      this.#child.send(message, () => {});
      if (attachment) (this.#child.stdio?.[QUESTIONS_FD] as Socket | undefined)?.write(attachment);
    });
  }

  async close(): Promise<void> {
    this.#kill('was closed');
    await this.ended;
  }

  #answer(question: unknown): Buffer {
    if (!this.#pending?.answer) throw new Error('the task takes no questions');
    return this.#pending.answer(question);
  }

  #listHandles(): ({ ref(): unknown; unref(): unknown } | null | undefined)[] {
    return [this.#child, this.#child.channel, ...((this.#child.stdio ?? []) as (Socket | null)[])];
  }

  #receive(message: SandboxMessage, keptMb: number, onReady: () => void): void {
    if (message.type === 'note') {
      this.#pending?.notes.push(message.note);
      return;
    }
    const pending = this.#finish(this.state === 'ending' ? 'ending' : 'idle');
    if (message.type === 'ready') onReady();
    else if (message.type === 'error') pending?.reject(new MoonsieveError('Internal', message.message));
    else {
      if (message.grownMb > keptMb) this.#kill('was replaced');
      pending?.resolve({ notes: pending.notes, reply: message.reply });
    }
  }

  #finish(state: 'idle' | 'ending'): PendingTask | undefined {
    const pending = this.#pending;
    this.state = state;
    this.#pending = undefined;
    clearInterval(this.#ticker);
    return pending;
  }

  /**
   * Kills the child if its watchdog sends no heartbeat for `seconds`. It counts ticks instead of reading a clock, so
   * that a pause of this process is not blamed on the child.
   */
  #killIfSilent(seconds: number): NodeJS.Timeout {
    this.#silentSeconds = 0;
    this.#ticker = setInterval(() => {
      if (++this.#silentSeconds > seconds) this.#kill(`gave no sign of life for ${seconds} s`);
    }, 1000);
    return this.#ticker;
  }

  #kill(cause: string): void {
    if (this.#cause) return;
    this.#cause = cause;
    this.state = 'ending';
    for (const handle of this.#listHandles()) handle?.ref();
    this.#child.kill('SIGKILL');
  }
}

const SPARE_OPTIONS = toProcessOptions(DEFAULT_LIMITS);

let spare: SandboxProcess | undefined;

/**
 * Starts a spare process with the default limits, and runs `work` meanwhile. The first pool that needs a process takes
 * the spare, which saves the time that starting one takes.
 */
export async function withSpareProcess<T>(work: () => Promise<T>): Promise<T> {
  spare = new SandboxProcess(SPARE_OPTIONS);
  try {
    return await work();
  } finally {
    await takeSpare()?.close();
  }
}

function takeSpare(): SandboxProcess | undefined {
  const taken = spare;
  spare = undefined;
  return taken;
}

/** Returns the spare process if it has these options, or else a new one. */
export function obtainProcess(options: ProcessOptions): SandboxProcess {
  const taken = takeSpare();
  if (taken && options.heapMb === SPARE_OPTIONS.heapMb && options.keptMb === SPARE_OPTIONS.keptMb) return taken;
  void taken?.close();
  return new SandboxProcess(options);
}
