/**
 * Lists every reason for a failure, and whether trying again soon can help. Programs branch on these names, so they are
 * stable.
 */
const RETRYABLE = {
  Invalid: false,
  Ambiguous: false,
  NoTarget: false,
  UnknownCluster: false,
  UnsupportedFormat: false,
  Forbidden: false,
  KindNotServed: false,
  LuaError: false,
  CelError: false,
  LimitExceeded: false,
  CursorExpired: false,
  Cancelled: false,
  Internal: false,
  Rejected: false,
  Protected: false,
  OutcomeUnknown: true,
  NotFound: true,
  Conflict: true,
  NotReady: true,
  Unauthorized: true,
  Unreachable: true,
  Unavailable: true,
  Timeout: true,
  WorkerLost: true,
  RedisUnavailable: true,
  WritesDisabled: true,
  SecretKeyMismatch: true,
} as const;

export type Reason = keyof typeof RETRYABLE;

export const REASONS = Object.keys(RETRYABLE) as Reason[];

/** The file and line of a user's input that an error refers to. */
export interface Place {
  file?: string;
  line?: number;
}

export interface ErrorDetails extends Place {
  cause?: unknown;
  mayHaveApplied?: boolean;
}

/**
 * The class of every failure that moonsieve reports. `message` already names the file and line, when they are known.
 */
export class MoonsieveError extends Error {
  override readonly name = 'MoonsieveError';
  readonly reason: Reason;
  readonly file?: string;
  readonly line?: number;
  /** The call had sent its change to Redis when it failed. Without this, a failed `submit` has stored nothing. */
  readonly mayHaveApplied?: boolean;

  constructor(reason: Reason, message: string, { file, line, cause, mayHaveApplied }: ErrorDetails = {}) {
    super(prefixPlace(message, { file, line }), cause === undefined ? undefined : { cause });
    this.reason = reason;
    this.file = file;
    this.line = line;
    if (mayHaveApplied) this.mayHaveApplied = true;
  }
}

/** Prefixes `file:line: `, the form that editors and terminals link. */
export function prefixPlace(message: string, { file, line }: Place): string {
  if (file === undefined) return message;
  return `${file}${line === undefined ? '' : `:${line}`}: ${message}`;
}

/** Returns an error's message without the file and line that it starts with. */
export function stripPlace(error: MoonsieveError): string {
  return error.message.slice(prefixPlace('', error).length);
}

export function isRetryable(reason: Reason): boolean {
  return RETRYABLE[reason];
}

export function hasReason(error: unknown, ...reasons: Reason[]): error is MoonsieveError {
  return error instanceof MoonsieveError && reasons.includes(error.reason);
}

export function describeError(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Wraps any other error as Internal, since it means a bug in moonsieve. */
export function asMoonsieveError(error: unknown): MoonsieveError {
  return error instanceof MoonsieveError
    ? error
    : new MoonsieveError('Internal', describeError(error), { cause: error });
}

/** Returns the same error, marked to say that the change which it interrupted may have been stored. */
export function markMayHaveApplied(error: unknown): MoonsieveError {
  const { reason, message, cause } = asMoonsieveError(error);
  return new MoonsieveError(reason, message, { cause, mayHaveApplied: true });
}
