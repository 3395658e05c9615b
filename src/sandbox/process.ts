import { type ChildProcess, fork, type Serializable } from 'node:child_process';
import { createRequire } from 'node:module';
import type { Socket } from 'node:net';
import { MoonsieveError } from '../model/errors.ts';
import type { Limits } from '../model/limits.ts';
import { type Breach, type Ending, type Message, WATCHDOG_FD } from './protocol.ts';

const SILENT_SECONDS = 5;
const STARTING_SECONDS = 20;
const LAST_WORDS_LENGTH = 2000;

export interface ProcessOptions {
  /** V8's own ceiling. The watchdog is meant to act long before it. */
  heapMb: number;
  /** A process that has grown by more is replaced after its task, which gives the memory back. */
  keptMb: number;
}

export function toProcessOptions({ memoryMb, aggregateInputMb }: Limits): ProcessOptions {
  return { keptMb: 256, heapMb: 1024 + 2 * memoryMb + 16 * aggregateInputMb };
}

function pathOf(entry: string): string {
  return createRequire(import.meta.url).resolve(entry);
}

function nodeFlags(heapMb: number): string[] {
  return [
    // No file can be written, and no program or addon started.
    process.allowedNodeEnvironmentFlags.has('--permission') ? '--permission' : '--experimental-permission',
    '--allow-fs-read=*',
    '--allow-worker',
    '--no-warnings',
    `--max-old-space-size=${Math.ceil(heapMb)}`,
    // Node 20's default. Node 24 lets four times as much new garbage gather, and it would count against the memory limit.
    '--max-semi-space-size=16',
    `--require=${pathOf('#sandbox-preload')}`,
  ];
}

interface Wait {
  resolve(ending: Ending): void;
  reject(error: MoonsieveError): void;
  notes: unknown[];
}

/** One child process, which takes one task at a time. It keeps its parent alive only while it has one. */
export class SandboxProcess {
  state: 'starting' | 'idle' | 'busy' | 'ending' = 'starting';
  /** Resolves when it can take its first task, which may be never. */
  readonly ready: Promise<void>;
  /** Resolves when the process is gone, with the cause. */
  readonly ended: Promise<MoonsieveError>;
  readonly #child: ChildProcess;
  #wait?: Wait;
  #ticker?: NodeJS.Timeout;
  #silentSeconds = 0;
  #cause?: string;

  constructor({ heapMb, keptMb }: ProcessOptions) {
    const child = fork(pathOf('#sandbox-process'), {
      env: {},
      execArgv: nodeFlags(heapMb),
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'ipc'],
    });
    this.#child = child;
    let report = '';
    let lastWords = '';
    (child.stdio?.[WATCHDOG_FD] as Socket | undefined)?.setEncoding('utf8').on('data', (text: string) => {
      this.#silentSeconds = 0;
      report += text.trim();
    });
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      lastWords = (lastWords + text).slice(0, LAST_WORDS_LENGTH);
    });
    child.on('error', (error) => this.#kill(`failed: ${error.message}`));
    this.ready = new Promise((resolve) => {
      child.on('message', (message: Message) => this.#receive(message, keptMb, resolve));
    });
    child.on('exit', () => {
      this.state = 'ending';
    });
    this.ended = new Promise((resolve) => {
      child.on('close', (code, signal) => {
        const cause = this.#cause ?? (signal ? `was ended by ${signal}` : `exited with status ${code}`);
        const complaint = /^.*error.*$/im.exec(lastWords.replace(/^\s*throw .*$/gm, ''))?.[0];
        const lost = new MoonsieveError(
          'WorkerLost',
          `the sandbox process ${cause}${complaint ? `: ${complaint}` : ''}`,
        );
        const wait = this.#finish('ending');
        if (report) wait?.resolve({ notes: wait.notes, breach: JSON.parse(report) as Breach });
        else wait?.reject(lost);
        resolve(lost);
      });
    });
    for (const handle of this.#handles()) handle?.unref();
    this.#expectLife(STARTING_SECONDS).unref();
  }

  /** Rejects with WorkerLost if the process dies or freezes for any reason but a breach. */
  run(task: Serializable): Promise<Ending> {
    this.state = 'busy';
    this.#expectLife(SILENT_SECONDS);
    return new Promise((resolve, reject) => {
      this.#wait = { resolve, reject, notes: [] };
      // A failed write means that the process has died, and its 'close' event says how.
      this.#child.send(task, () => {});
    });
  }

  async close(): Promise<void> {
    this.#kill('was closed');
    await this.ended;
  }

  #handles(): ({ ref(): unknown; unref(): unknown } | null | undefined)[] {
    return [this.#child, this.#child.channel, ...((this.#child.stdio ?? []) as (Socket | null)[])];
  }

  #receive(message: Message, keptMb: number, onReady: () => void): void {
    if (message.type === 'note') {
      this.#wait?.notes.push(message.note);
      return;
    }
    const wait = this.#finish(this.state === 'ending' ? 'ending' : 'idle');
    if (message.type === 'ready') onReady();
    else if (message.type === 'error') wait?.reject(new MoonsieveError('Internal', message.message));
    else {
      if (message.grownMb > keptMb) this.#kill('was replaced');
      wait?.resolve({ notes: wait.notes, reply: message.reply });
    }
  }

  #finish(state: 'idle' | 'ending'): Wait | undefined {
    const wait = this.#wait;
    this.state = state;
    this.#wait = undefined;
    clearInterval(this.#ticker);
    return wait;
  }

  /** Counts ticks instead of reading a clock, so that a pause of this process is not blamed on the child. */
  #expectLife(seconds: number): NodeJS.Timeout {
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
    for (const handle of this.#handles()) handle?.ref();
    this.#child.kill('SIGKILL');
  }
}
