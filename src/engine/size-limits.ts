import type { Limits } from '../model/limits.ts';
import type { Failure, Match } from '../model/result.ts';
import { MB } from '../sandbox/protocol.ts';

// The limits on how large a run and its result may grow, and how their size is measured. A run that passes a limit fails
// as LimitExceeded. Nothing is ever cut short to fit.

/** A result is printed as one string of JSON, and V8's longest string has just under 512 MB. No flag raises this. */
const MAX_ANSWER_MB = 400;

/** A long string is escaped in pieces of this length, because all of it could take six times its own memory. */
const PIECE_LENGTH = 64 * 1024;

/** Matches a character that takes more than one byte in JSON: anything but printable ASCII, and also `"` and `\`. */
const WIDE_CHARACTER = /[^ !#-[\]-~]/;

function measureString(text: string, maxBytes: number): number {
  if (text.length > maxBytes || !WIDE_CHARACTER.test(text)) return text.length + 2;
  let bytes = 2;
  for (let start = 0; start < text.length && bytes <= maxBytes; ) {
    const last = start + PIECE_LENGTH - 1;
    // A piece must not end between the two halves of a surrogate pair, since JSON escapes a half that is alone.
    const end = last + ((text.codePointAt(last) ?? 0) > 0xffff ? 2 : 1);
    bytes += Buffer.byteLength(JSON.stringify(text.slice(start, end))) - 2;
    start = end;
  }
  return bytes;
}

/**
 * Returns the bytes that `value` takes as JSON in UTF-8, escapes included, without building that JSON. Once it has
 * counted more than `maxBytes` it stops, and returns what it has counted.
 */
export function measureJson(value: unknown, maxBytes = Number.POSITIVE_INFINITY): number {
  if (value === undefined) return 0;
  if (typeof value === 'string') return measureString(value, maxBytes);
  if (typeof value !== 'object' || value === null) return JSON.stringify(value).length;
  const isList = Array.isArray(value);
  let bytes = 1;
  for (const [key, part] of Object.entries(value)) {
    if (part === undefined) continue;
    if (!isList) bytes += measureString(key, maxBytes - bytes) + 1;
    // A comma or the closing bracket follows each part.
    bytes += measureJson(part, maxBytes - bytes) + 1;
    if (bytes > maxBytes) break;
  }
  return Math.max(bytes, 2);
}

/** Returns what a match of a listed object adds to `answerBytes`. Its name is not counted, since `limits.matches` bounds names. */
export function measureMatch({ message, resource }: Pick<Match, 'message' | 'resource'>, maxBytes?: number): number {
  return measureJson(message, maxBytes) + measureJson(resource, maxBytes);
}

export function measureMatches(matches: Iterable<Match>): number {
  let bytes = 0;
  for (const match of matches) bytes += measureMatch(match);
  return bytes;
}

/** Returns what the errors that a result reports add to `answerBytes`. */
export function measureErrors(errors: readonly { message: string }[]): number {
  return errors.reduce((bytes, { message }) => bytes + measureJson(message), 0);
}

/** Returns the most `answerBytes` that `checkSizeLimits` accepts. */
export function getMaxAnswerBytes({ resultMb, memoryMb }: Limits): number {
  return Math.min(resultMb, memoryMb, MAX_ANSWER_MB) * MB;
}

export interface RunSize {
  matches: number;
  /** The JSON of the objects that an aggregate script is to be given. */
  inputBytes: number;
  /** The JSON of what reaches the result: messages, collected objects, and objects that an aggregate script made up. */
  answerBytes: number;
  /**
   * The JSON of texts that the run keeps in memory but may not report, such as the errors past the first 100 and the
   * messages of selectors that only feed an aggregate script. These count against `memoryMb`, and not `resultMb`.
   */
  unreportedBytes: number;
  /** The JSON of the objects that a watch keeps, to judge them again when a looked-up object changes. */
  keptBytes: number;
}

/** Returns the failure of a run of this size, or undefined if it is within the limits. */
export function checkSizeLimits(size: Partial<RunSize>, limits: Limits): Failure | undefined {
  const { matches = 0, inputBytes = 0, answerBytes = 0, unreportedBytes = 0, keptBytes = 0 } = size;
  const refuse = (message: string): Failure => ({ reason: 'LimitExceeded', message });
  const answerIs = 'the messages and collected objects are more than';
  if (matches > limits.matches) {
    return refuse(`more than ${limits.matches} objects match: narrow the selection, or raise --max-matches`);
  }
  if (inputBytes > limits.aggregateInputMb * MB) {
    return refuse(
      `the objects for the aggregate script are more than ${limits.aggregateInputMb} MB of JSON: narrow the selectors, or raise --aggregate-input-mb`,
    );
  }
  if (keptBytes > limits.lookupMb * MB) {
    return refuse(
      `a watch would have to keep more than ${limits.lookupMb} MB of objects whose scripts use a lookup: narrow the selectors, take watch out, or raise --lookup-mb`,
    );
  }
  if (answerBytes > limits.resultMb * MB) {
    return refuse(
      `${answerIs} ${limits.resultMb} MB of JSON: shorten the messages, narrow the selection, or raise the workers' --result-mb`,
    );
  }
  if (answerBytes + unreportedBytes > limits.memoryMb * MB) {
    return refuse(`${answerIs} the memory limit of ${limits.memoryMb} MB (--memory-mb)`);
  }
  if (answerBytes > MAX_ANSWER_MB * MB) {
    return refuse(`${answerIs} ${MAX_ANSWER_MB} MB of JSON: shorten the messages, or narrow the selection`);
  }
  return undefined;
}
