import { MoonsieveError } from '../../model/errors.ts';
import type { Value } from './value.ts';

/** How deep calls, and tables that are turned into JSON, may nest. */
export const MAX_DEPTH = 500;

/** A Lua error in flight, which `pcall` may catch. Not an Error, since a JavaScript stack trace is slow and no use here. */
export class Fault {
  readonly value: Value;
  /** In the policy's own script. */
  readonly line: number | undefined;

  constructor(value: Value, line: number | undefined) {
    this.value = value;
    this.line = line;
  }
}

/** `pcall` does not catch this one: a breach of a limit always fails the run. */
export function tooDeep(what: string, line?: number): MoonsieveError {
  return new MoonsieveError('LimitExceeded', `stack overflow: ${what} nest more than ${MAX_DEPTH} deep`, { line });
}
