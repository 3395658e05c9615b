// This file imports nothing, because the CLI reads the default limits to start a sandbox process before it loads
// anything else.

/** The time, memory and sizes that one policy may use. A policy that exceeds one fails with LimitExceeded. */
export interface Limits {
  /** The processor time for one script on one object. */
  objectTimeMs: number;
  /** The processor time for a script that is given all the selected objects at once. */
  aggregateTimeMs: number;
  /** The size of the JSON of the objects that such a script is given. */
  aggregateInputMb: number;
  /** The size of the JSON of the objects that one policy's lookups hold, and of one list of Events for a Cleaner. */
  lookupMb: number;
  /** The memory that a script may take, beyond its input. */
  memoryMb: number;
  scriptBytes: number;
  matches: number;
  /**
   * The size of a result's messages and collected objects. Only a worker sets it, since its results pass through Redis.
   */
  resultMb: number;
}

export const DEFAULT_LIMITS: Readonly<Limits> = {
  objectTimeMs: 1000,
  aggregateTimeMs: 30_000,
  aggregateInputMb: 256,
  lookupMb: 512,
  memoryMb: 256,
  scriptBytes: 1024 * 1024,
  matches: 100_000,
  resultMb: Number.POSITIVE_INFINITY,
};
