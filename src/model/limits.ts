/** What one policy may use. A breach fails its run with LimitExceeded. */
export interface Limits {
  /** Processor time for one script on one object. */
  objectTimeMs: number;
  /** Processor time for a script that is given all the selected objects at once. */
  aggregateTimeMs: number;
  /** The JSON of the objects that such a script is given. */
  aggregateInputMb: number;
  /** Memory that a script may take, beyond its input. */
  memoryMb: number;
  scriptBytes: number;
  matches: number;
  /** The JSON of a result's messages and collected objects. Only a worker sets it, since its results pass through Redis. */
  resultMb: number;
}

export const DEFAULT_LIMITS: Readonly<Limits> = {
  objectTimeMs: 1000,
  aggregateTimeMs: 30_000,
  aggregateInputMb: 256,
  memoryMb: 256,
  scriptBytes: 1024 * 1024,
  matches: 100_000,
  resultMb: Number.POSITIVE_INFINITY,
};
