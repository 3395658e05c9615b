/** Two numbers of the task's choosing that say which of its parts is running. */
export type Mark = readonly [number, number];

/** The watchdog's own pipe to the parent. V8 may write to the standard ones. */
export const WATCHDOG_FD = 3;

/** The watchdog's last words, as a line of JSON. Empty lines before it are signs of life. */
export interface Breach {
  limit: 'time' | 'memory';
  mark: Mark;
}

/** What a sandbox process sends over its IPC channel. */
export type Message =
  | { type: 'ready' }
  /** Sent while a task runs, so that it arrives even if the task ends in a breach. */
  | { type: 'note'; note: unknown }
  | { type: 'reply'; reply: unknown; grownMb: number }
  | { type: 'error'; message: string };

/** How one task ended, with the notes that it sent on the way. */
export type Ending<Reply = unknown, Note = unknown> = { notes: Note[] } & ({ reply: Reply } | { breach: Breach });

export const MB = 1024 * 1024;
