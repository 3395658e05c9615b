import { MoonsieveError } from './errors.ts';
import { describeObject, type ObjectRef } from './object.ts';
import type { ResultSummary } from './result.ts';

// An Action on a named object has no `excepted`, so only its failure says which Exception stopped it.

const describeCause = (exception: string): string => `nothing was written, because the Exception ${exception} covers `;

export function createExceptionRefusal(exception: string, object: ObjectRef): MoonsieveError {
  const advice = 'edit or remove it, and submit the Action again';
  return new MoonsieveError('Protected', `${describeCause(exception)}${describeObject(object).trimEnd()}: ${advice}`);
}

export function isRefusedByException(
  { status, reason, failureMessage = '' }: ResultSummary,
  exception: string,
): boolean {
  return status === 'Failed' && reason === 'Protected' && failureMessage.startsWith(describeCause(exception));
}
