// Defines the messages that a sandbox process and its watchdog thread send to the parent. All three import this file,
// so it imports nothing.

/**
 * Two numbers that a task chooses to say which of its parts is running. They are reported if that part exceeds a limit.
 */
export type ProgressMark = readonly [number, number];

/** The watchdog has its own pipe to the parent, because V8 may write to the standard ones. */
export const WATCHDOG_FD = 3;

/**
 * The watchdog writes this as a line of JSON just before it kills the process. The empty lines before it are
 * heartbeats.
 */
export interface LimitBreach {
  limit: 'time' | 'memory';
  mark: ProgressMark;
}

/** What the parent sends over the IPC channel. The attachment itself follows on the pipe of questions.ts. */
export interface TaskMessage<Task> {
  task: Task;
  attachedBytes: number;
}

/** What a sandbox process sends over its IPC channel. */
export type SandboxMessage =
  | { type: 'ready' }
  /** A note is sent while a task runs, so that it arrives even if the task is then killed for exceeding a limit. */
  | { type: 'note'; note: unknown }
  | { type: 'reply'; reply: unknown; grownMb: number }
  | { type: 'error'; message: string };

/** How one task ended, with the notes that it sent on the way. */
export type TaskResult<Reply = unknown, Note = unknown> = { notes: Note[] } & (
  | { reply: Reply }
  | { breach: LimitBreach }
);

export const MB = 1024 * 1024;
